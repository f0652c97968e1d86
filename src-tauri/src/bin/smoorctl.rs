fn main() -> std::process::ExitCode {
    smoor_cli::main()
}
