//! Recognizes the errors that an agent's sandbox causes.

/// Whether a failed command's output has the error that a sandbox causes on Linux or macOS.
pub(crate) fn is_sandbox_error(output: &str) -> bool {
    [
        "Read-only file system",
        "Operation not permitted",
        "failed in sandbox",
    ]
    .iter()
    .any(|error| output.contains(error))
}
