//! The arguments and environment with which Smoor runs Claude Code. Whatever Smoor adds applies to
//! one launch only: no settings file is changed.

use std::env;
use std::ffi::OsStr;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use smoor_core::SessionId;
use smoor_core::agent::{Launch, Opening};

use crate::claude::{
    API_KEY_VARIABLE, CHECKPOINTS_VARIABLE, HOME_VARIABLE, ID, USUAL_HOME, modes, options,
};
use crate::common::program;

const HEADLESS_ARGUMENTS: [&str; 4] = [
    "-p",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
];
/// The time for which Smoor tells Claude Code to keep transcripts: 100 years. Any Claude Code
/// process may delete old transcripts, and a process that Smoor started must never be the one that
/// does.
const NEVER_CLEAN_UP_DAYS: u32 = 36_500;

/// Builds the commands that run Claude Code in one home.
pub(super) struct CommandBuilder<'a> {
    pub program: PathBuf,
    pub home: &'a Path,
    /// Whether to hide any API key from Claude Code, so that the subscription pays.
    pub hides_api_key: bool,
}

impl CommandBuilder<'_> {
    /// The command for a hosted session. With no `mode`, Claude Code follows its own settings. The
    /// flags with which the session was started in a terminal hold here too, because they can
    /// restrict it and shape its cache.
    pub(super) fn for_hosting(&self, launch: &Launch, mode: Option<&str>) -> Command {
        let options = options::for_chat(&launch.terminal_options);
        let mut command = self.for_launch(launch, mode, &options);
        command.args(HEADLESS_ARGUMENTS);
        command.args(["--include-partial-messages", "--include-hook-events"]);
        // Without this, every request for permission is denied before the user sees it.
        command.arg("--permission-prompt-tool=stdio");
        command.env("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS", "1");
        // This matches the terminal's default. The codec undoes it if the user's settings differ.
        command.env(CHECKPOINTS_VARIABLE, "1");
        // A headless session is hidden from the terminal's resume picker unless it names its host.
        command.env("CLAUDE_CODE_ENTRYPOINT", "smoor");
        command
    }

    /// The command for a hosted session in Claude Code's terminal UI, which restores a resumed
    /// session's permission mode by itself.
    pub(super) fn for_hosted_terminal(&self, launch: &Launch) -> Command {
        let options = match launch.opening {
            Opening::New => launch.terminal_options.clone(),
            Opening::Resume { .. } => options::for_resume(&launch.terminal_options),
        };
        self.for_launch(launch, launch.permission_mode.as_deref(), &options)
    }

    /// The command for a process that only reports its status. The process runs none of the user's
    /// hooks or MCP servers, and saves nothing.
    pub(super) fn for_catalog(&self) -> Command {
        let mut command = self.with_settings(json!({"disableAllHooks": true}));
        command.args(HEADLESS_ARGUMENTS);
        command.args(["--strict-mcp-config", "--no-session-persistence"]);
        // The settings may name a mode in which Claude Code refuses to start.
        add_option(&mut command, "--permission-mode", Some(modes::MANUAL));
        command.env_remove("CLAUDECODE");
        command
    }

    /// The command that resumes a session in Claude Code's terminal UI.
    pub(super) fn for_terminal(
        &self,
        id: &SessionId,
        folder: &Path,
        mode: Option<&str>,
        options: &[String],
    ) -> Command {
        let mut command = self.for_session(folder, &options::for_resume(options));
        add_option(&mut command, "--permission-mode", mode);
        add_option(&mut command, "--resume", Some(id.as_str()));
        command
    }

    /// The part of a hosted session's command that is the same with and without a terminal.
    fn for_launch(&self, launch: &Launch, mode: Option<&str>, options: &[String]) -> Command {
        let mut command = self.for_session(&launch.folder, options);
        add_option(&mut command, "--permission-mode", mode);
        add_option(&mut command, "--model", launch.model.as_deref());
        add_option(&mut command, "--effort", launch.effort.as_deref());
        let id_option = match launch.opening {
            Opening::New => "--session-id",
            Opening::Resume { .. } => "--resume",
        };
        add_option(&mut command, id_option, Some(launch.id.as_str()));
        if launch.caches_an_hour {
            command.env("CLAUDE_CODE_PROMPT_CACHE_TTL", "1h");
        }
        command
    }

    fn for_session(&self, folder: &Path, options: &[String]) -> Command {
        let (settings, other_options) = options::split_inline_settings(options);
        let mut command = self.with_settings(settings);
        command.args(other_options).current_dir(folder);
        // These variables mark a process as an agent's child, and can turn its transcript off.
        command.env_remove("CLAUDECODE");
        command.env_remove("CLAUDE_CODE_CHILD_SESSION");
        command
    }

    /// Adds Smoor's settings for this launch to a command. Claude Code uses only the last
    /// `--settings` argument, so all of the settings go into one.
    fn with_settings(&self, mut settings: Value) -> Command {
        let mut command = in_home(&self.program, self.home);
        settings["cleanupPeriodDays"] = NEVER_CLEAN_UP_DAYS.into();
        if self.hides_api_key {
            command.env_remove(API_KEY_VARIABLE);
            // The user's settings files can set the variable too.
            let mut variables = settings["env"].as_object().cloned().unwrap_or_default();
            variables.insert(API_KEY_VARIABLE.to_owned(), "".into());
            settings["env"] = variables.into();
        }
        command.arg(format!("--settings={settings}"));
        command
    }
}

/// A command without arguments that runs `program` with `home` as Claude Code's home.
pub(super) fn in_home(program: &Path, home: &Path) -> Command {
    let mut command = program::command(program, ID);
    set_home(&mut command, home, env::var_os(HOME_VARIABLE).as_deref());
    command
}

/// Makes a command use `home` as Claude Code's home. `users_choice` is the value that the variable
/// for the home has in the user's environment.
pub(super) fn set_home(command: &mut Command, home: &Path, users_choice: Option<&OsStr>) {
    let is_default_home = env::home_dir().is_some_and(|user| user.join(USUAL_HOME) == home);
    let is_named_by_user = users_choice
        .and_then(|named| path::absolute(named).ok())
        .is_some_and(|named| named == home);
    // Naming the default home would make Claude Code look for `.claude.json` in another place, and
    // so sign the user out.
    if is_default_home && !is_named_by_user {
        command.env_remove(HOME_VARIABLE);
    } else {
        command.env(HOME_VARIABLE, home);
    }
}

/// Adds an option if it has a value. The two are joined by `=`, so that the value can never be
/// taken for an option itself.
fn add_option(command: &mut Command, name: &str, value: Option<&str>) {
    if let Some(value) = value {
        command.arg(format!("{name}={value}"));
    }
}
