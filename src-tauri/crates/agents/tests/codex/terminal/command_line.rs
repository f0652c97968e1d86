//! Which command lines Smoor hosts, and what it makes of their arguments.

use pretty_assertions::assert_eq;
use smoor_agents::{Agent, Codex, InteractiveUse, Invocation, ResumeTarget};
use smoor_testkit::Home;

fn classify(home: &Home, line: &str) -> Invocation {
    let codex = Codex::new(home.path(".codex"), None);
    codex
        .terminal()
        .classify(&shlex::split(line).unwrap(), "/work".as_ref())
}

#[track_caller]
fn hosted(home: &Home, line: &str) -> InteractiveUse {
    match classify(home, line) {
        Invocation::Interactive(usage) => usage,
        _ => panic!("\"{line}\" is not hosted"),
    }
}

#[test]
fn whatever_smoor_cannot_host_in_full_goes_straight_to_codex() {
    let home = Home::empty();
    home.write(
        ".codex/keyed.config.toml",
        "mcp_servers.tickets.env.KEY = 'made-up'",
    );
    home.write(
        ".codex/argued.config.toml",
        "mcp_servers.a.args = ['made-up']",
    );
    for line in [
        "-p argued",
        "-c mcp_servers.a.env.KEY=made-up",
        "-c 'mcp_servers.a={env={KEY=\"made-up\"}}'",
        "-c openai_base_url=https://me:made-up@localhost",
        "exec --json resume abc",
        "resume abc --version",
        "exec 'fix it'",
        "e",
        "-m gpt-6-sol login",
        "app-server",
        "mcp list",
        "help",
        "--help",
        "resume -h",
        "--version",
        "--remote unix://",
        "resume --last --remote=ws://localhost:1",
        "--cloud",
        "--oss",
        "--a-flag-of-a-later-version",
        "-s nonsense",
        "-s read-only --yolo",
        "one two",
        "resume --last one two",
        "-p missing",
        "-p keyed",
        "-C elsewhere -i relative.png",
    ] {
        assert_eq!(classify(&home, line), Invocation::Direct, "{line}");
    }
}

#[test]
fn a_resume_names_its_conversation_and_a_fork_or_a_prompt_starts_a_new_one() {
    let home = Home::empty();
    let named = Some(ResumeTarget::Named("my task".into()));
    for (line, resume, prompt) in [
        ("", None, &[][..]),
        ("'exec the plan'", None, &["--text=exec the plan"]),
        (
            "-i a.png,b.png -- -1",
            None,
            &["--image=a.png", "--image=b.png", "--text=-1"],
        ),
        ("resume", Some(ResumeTarget::Picker), &[]),
        ("resume 'my task' go", named, &["--text=go"]),
        (
            "resume --last go",
            Some(ResumeTarget::Latest),
            &["--text=go"],
        ),
        (
            "fork --last go",
            None,
            &["--fork=fork", "--fork=--last", "--text=go"],
        ),
    ] {
        let usage = hosted(&home, line);
        assert_eq!(usage.resume, resume, "{line}");
        assert_eq!(usage.prompt, prompt, "{line}");
    }
    assert_eq!(
        hosted(&home, "fork --last").fork,
        Some(ResumeTarget::Latest)
    );
    for line in [
        "resume abc --oss",
        "--oss resume --local-provider ollama abc",
        "resume abc --unknown value",
        "resume --unknown=value abc",
        "-c mcp_servers.a.env.KEY=made-up resume abc",
    ] {
        let expected = Invocation::Unhosted(InteractiveUse {
            resume: Some(ResumeTarget::Named("abc".into())),
            ..InteractiveUse::default()
        });
        assert_eq!(classify(&home, line), expected, "{line}");
    }
}

#[test]
fn flags_on_both_sides_of_a_subcommand_are_kept_and_the_later_one_wins() {
    let home = Home::empty();
    let line = "-mold -c a=1 -s workspace-write --no-daemon resume --last --all -C shop --model=new \
                -c model_reasoning_effort='\"high\"' -c b=2 -s read-only --search --add-dir ./docs";
    let expected = InteractiveUse {
        resume: Some(ResumeTarget::Latest),
        resumes_any_folder: true,
        folder: Some("shop".into()),
        model: Some("new".into()),
        effort: Some("high".into()),
        permission_mode: Some("default".into()),
        is_mode_from_options: true,
        options: [
            "--config=a=1",
            "--config=b=2",
            "--sandbox=read-only",
            "--add-dir=/work/shop/docs",
            "--search",
        ]
        .map(String::from)
        .into(),
        ..InteractiveUse::default()
    };
    assert_eq!(hosted(&home, line), expected);

    home.write(".codex/strict.config.toml", "sandbox_mode = 'read-only'");
    for (line, sets_permissions) in [
        ("-p strict", true),
        ("-c sandbox_workspace_write.network_access=false", true),
        ("--search -c tui.animations=false", false),
    ] {
        let mode = hosted(&home, line).permission_mode;
        assert_eq!(mode.is_some(), sets_permissions, "{line}");
    }
}
