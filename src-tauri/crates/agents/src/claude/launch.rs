use std::env;
use std::path::{self, Path};
use std::process::Command;

use smoor_core::SessionId;
use smoor_core::agent::{Launch, Opening, PermissionMode};

use super::{HOME_VARIABLE, USUAL_HOME};

const ASKING_MODE: &str = "default";
const HEADLESS: [&str; 4] = ["-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"];

pub(super) fn permission_modes() -> Vec<PermissionMode> {
    let modes = [
        (ASKING_MODE, "Ask before acting"),
        ("acceptEdits", "Accept edits"),
        ("plan", "Plan first"),
        ("auto", "Let Claude Code decide"),
        ("dontAsk", "Deny what is not allowed"),
    ];
    modes.map(|(id, label)| PermissionMode::new(id, label)).into()
}

pub(super) fn command(program: &Path, home: &Path, launch: &Launch) -> Command {
    let mut command = for_a_session(program, home, &launch.folder);
    command.args(HEADLESS).arg("--include-partial-messages");
    // Without this every prompt is denied unseen.
    command.arg("--permission-prompt-tool=stdio");
    // Each value is joined to its flag, so that none can be taken for a flag itself.
    command.arg(format!("--permission-mode={}", launch.permission_mode.as_deref().unwrap_or(ASKING_MODE)));
    command.args(launch.model.iter().map(|model| format!("--model={model}")));
    command.args(launch.effort.iter().map(|effort| format!("--effort={effort}")));
    command.arg(match launch.opening {
        Opening::New => format!("--session-id={}", launch.id),
        Opening::Resume { .. } => format!("--resume={}", launch.id),
    });

    command.envs(launch.caches_an_hour.then_some(("CLAUDE_CODE_PROMPT_CACHE_TTL", "1h")));
    command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    // Headless sessions are hidden from the terminal's resume picker unless they name their host.
    command.env("CLAUDE_CODE_ENTRYPOINT", "smoor");
    command
}

/// It runs none of the user's hooks or servers, and saves nothing.
pub(super) fn for_a_catalog(program: &Path, home: &Path) -> Command {
    let mut command = in_home(program, home);
    command.args(HEADLESS).args(["--strict-mcp-config", "--no-session-persistence"]);
    command.arg(r#"--settings={"cleanupPeriodDays":36500,"disableAllHooks":true}"#).env_remove("CLAUDECODE");
    command
}

pub(super) fn in_terminal(program: &Path, home: &Path, id: &SessionId, folder: &Path) -> Command {
    let mut command = for_a_session(program, home, folder);
    command.arg(format!("--resume={id}"));
    command
}

fn for_a_session(program: &Path, home: &Path, folder: &Path) -> Command {
    let mut command = in_home(program, home);
    command.current_dir(folder);
    // Any Claude Code process may delete month-old transcripts. Smoor's must not be the one.
    command.arg(r#"--settings={"cleanupPeriodDays":36500}"#);
    // These mark an agent's own children, and can turn the transcript off.
    command.env_remove("CLAUDECODE").env_remove("CLAUDE_CODE_CHILD_SESSION");
    command
}

pub(super) fn in_home(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    // Naming the usual home would move the agent's `.claude.json`, and so sign it out.
    let is_usual = env::home_dir().is_some_and(|user| user.join(USUAL_HOME) == home);
    let was_named = env::var_os(HOME_VARIABLE).is_some_and(|named| path::absolute(named).is_ok_and(|it| it == home));
    if is_usual && !was_named {
        command.env_remove(HOME_VARIABLE);
    } else {
        command.env(HOME_VARIABLE, home);
    }
    command
}
