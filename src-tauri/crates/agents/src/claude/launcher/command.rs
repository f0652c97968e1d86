use std::env;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use smoor_core::SessionId;
use smoor_core::agent::{Launch, Opening};

use super::payer::KEY_VARIABLE;
use super::{HOME_VARIABLE, USUAL_HOME, modes};

const HEADLESS: [&str; 4] = [
    "-p",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
];

/// Claude Code's executable, and whose credentials it is to use.
pub(super) struct Program<'a> {
    pub path: PathBuf,
    pub home: &'a Path,
    /// A subscription is to pay, so Claude Code must not see an API key.
    pub hides_key: bool,
}

/// With no `mode`, Claude Code follows its own settings.
pub(super) fn command(program: &Program, launch: &Launch, mode: Option<&str>) -> Command {
    let mut command = for_a_session(program, &launch.folder);
    command
        .args(HEADLESS)
        .args(["--include-partial-messages", "--include-hook-events"]);
    // Without this every prompt is denied unseen.
    command.arg("--permission-prompt-tool=stdio");
    // Each value is joined to its flag, so that none can be taken for a flag itself.
    command.args(mode.map(|mode| format!("--permission-mode={mode}")));
    command.args(launch.model.iter().map(|model| format!("--model={model}")));
    command.args(
        launch
            .effort
            .iter()
            .map(|effort| format!("--effort={effort}")),
    );
    command.arg(match launch.opening {
        Opening::New => format!("--session-id={}", launch.id),
        Opening::Resume { .. } => format!("--resume={}", launch.id),
    });

    command.envs(
        launch
            .caches_an_hour
            .then_some(("CLAUDE_CODE_PROMPT_CACHE_TTL", "1h")),
    );
    command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
    // The terminal UI saves the checkpoints that /rewind needs by default. This overrides fileCheckpointingEnabled.
    command.env("CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING", "1");
    // Headless sessions are hidden from the terminal's resume picker unless they name their host.
    command.env("CLAUDE_CODE_ENTRYPOINT", "smoor");
    command
}

/// It runs none of the user's hooks or servers, and saves nothing.
pub(super) fn for_a_catalog(program: &Program) -> Command {
    let mut command = with_settings(program, json!({"disableAllHooks": true}));
    command
        .args(HEADLESS)
        .args(["--strict-mcp-config", "--no-session-persistence"]);
    // The mode in the settings may be one that Claude Code refuses to start in.
    command
        .arg(format!("--permission-mode={}", modes::MANUAL))
        .env_remove("CLAUDECODE");
    command
}

pub(super) fn in_terminal(
    program: &Program,
    id: &SessionId,
    folder: &Path,
    mode: Option<&str>,
) -> Command {
    let mut command = for_a_session(program, folder);
    command.args(mode.map(|mode| format!("--permission-mode={mode}")));
    command.arg(format!("--resume={id}"));
    command
}

fn for_a_session(program: &Program, folder: &Path) -> Command {
    let mut command = with_settings(program, json!({}));
    command.current_dir(folder);
    // These mark an agent's own children, and can turn the transcript off.
    command
        .env_remove("CLAUDECODE")
        .env_remove("CLAUDE_CODE_CHILD_SESSION");
    command
}

/// Claude Code heeds only the last `--settings`, so all of Smoor's go into one.
fn with_settings(program: &Program, mut settings: Value) -> Command {
    let mut command = in_home(&program.path, program.home);
    // Any Claude Code process may delete month-old transcripts. Smoor's must not be the one.
    settings["cleanupPeriodDays"] = 36_500.into();
    if program.hides_key {
        command.env_remove(KEY_VARIABLE);
        // The user's settings can set the variable too.
        settings["env"] = json!({KEY_VARIABLE: ""});
    }
    command.arg(format!("--settings={settings}"));
    command
}

pub(super) fn in_home(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    // Naming the usual home would move the agent's `.claude.json`, and so sign it out.
    let is_usual = env::home_dir().is_some_and(|user| user.join(USUAL_HOME) == home);
    let was_named = env::var_os(HOME_VARIABLE)
        .is_some_and(|named| path::absolute(named).is_ok_and(|it| it == home));
    if is_usual && !was_named {
        command.env_remove(HOME_VARIABLE);
    } else {
        command.env(HOME_VARIABLE, home);
    }
    command
}
