use std::env;
use std::path::Path;
use std::process::Command;

use smoor_core::agent::{Launch, Opening, PermissionMode};

pub(super) const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

const ASKING_MODE: &str = "default";

pub(super) fn permission_modes() -> Vec<PermissionMode> {
    let modes = [
        (ASKING_MODE, "Ask before acting"),
        ("acceptEdits", "Accept edits"),
        ("plan", "Plan first"),
        ("auto", "Let Claude Code decide"),
        ("dontAsk", "Deny what is not allowed"),
    ];
    modes.map(|(id, label)| PermissionMode { id: id.to_owned(), label: label.to_owned() }).into()
}

pub(super) fn command(program: &Path, home: &Path, launch: &Launch) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&launch.folder);
    command.args(["-p", "--verbose", "--include-partial-messages"]);
    command.args(["--input-format=stream-json", "--output-format=stream-json"]);
    // Without this every prompt is denied unseen.
    command.arg("--permission-prompt-tool=stdio");
    // Any Claude Code process may delete month-old transcripts. Smoor's must not be the one.
    command.arg(r#"--settings={"cleanupPeriodDays":36500}"#);
    // Each value is joined to its flag, so that none can be taken for a flag itself.
    command.arg(format!("--permission-mode={}", launch.permission_mode.as_deref().unwrap_or(ASKING_MODE)));
    command.args(launch.model.iter().map(|model| format!("--model={model}")));
    command.arg(match launch.opening {
        Opening::New => format!("--session-id={}", launch.id),
        Opening::Resume => format!("--resume={}", launch.id),
    });

    command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    // Headless sessions are hidden from the terminal's resume picker unless they name their host.
    command.env("CLAUDE_CODE_ENTRYPOINT", "smoor");
    // These mark an agent's own children, and can turn the transcript off.
    command.env_remove("CLAUDECODE").env_remove("CLAUDE_CODE_CHILD_SESSION");
    // A relative home would mean another folder to the child. Naming the default one would move
    // the agent's `.claude.json`.
    if env::var_os(HOME_VARIABLE).is_some() {
        command.env(HOME_VARIABLE, home);
    }
    command
}
