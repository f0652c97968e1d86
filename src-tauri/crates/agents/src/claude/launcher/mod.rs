//! Starts Claude Code: for a hosted session, in a terminal, or briefly to ask it a question.

mod checkup;
mod command;
mod sign_in;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use smoor_core::agent::{Launch, Opening};
use smoor_core::catalog::{Catalog, Payer};
use smoor_core::checkup::{Check, CheckLevel};
use smoor_core::{Refusal, SessionId};

use self::command::CommandBuilder;
use super::layout::ClaudeLayout;
use super::protocol::{ClaudeCodec, CodecOptions};
use super::{HOME_VARIABLE, ID, NAME, agent_info, modes, options};
use crate::common::program;
use crate::{AgentLauncher, Codec, Environment, open_transcript};

const INSTALL_COMMAND: &str = "npm install -g @anthropic-ai/claude-code";

/// The [`AgentLauncher`] of one Claude Code home.
#[derive(Debug)]
pub(super) struct ClaudeLauncher {
    home: PathBuf,
    /// The executable's path, if the user has set one.
    configured_program: Option<PathBuf>,
    pay_with: Option<Payer>,
}

impl ClaudeLauncher {
    pub(super) fn new(home: PathBuf, configured_program: Option<PathBuf>) -> Self {
        Self {
            home,
            configured_program,
            pay_with: None,
        }
    }

    pub(super) fn paying_with(self, pay_with: Option<Payer>) -> Self {
        Self { pay_with, ..self }
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    /// Returns the command that opens a hosted session in Claude Code's terminal UI, as a user with
    /// this `environment` would run it.
    pub(super) fn hosted_terminal_command(
        &self,
        launch: &Launch,
        environment: &Environment,
    ) -> Result<Command, Refusal> {
        self.command_in(environment, |builder| builder.for_hosted_terminal(launch))
    }

    /// Builds a command that will run in `environment`, whose `PATH` decides the executable.
    fn command_in(
        &self,
        environment: &Environment,
        build: impl FnOnce(CommandBuilder) -> Command,
    ) -> Result<Command, Refusal> {
        let variable = |name: &str| environment.get(OsStr::new(name)).map(OsString::as_os_str);
        let configured = self.configured_program.as_deref();
        let program = program::locate_on(
            variable("PATH"),
            &agent_info(),
            ID,
            configured,
            INSTALL_COMMAND,
        )?;
        let mut command = build(self.command_builder_for(program)?);
        command::set_home(&mut command, &self.home, variable(HOME_VARIABLE));
        Ok(command)
    }

    fn command_builder(&self) -> Result<CommandBuilder<'_>, Refusal> {
        self.command_builder_for(self.program()?)
    }

    /// Decides whether to hide the API key from the executable. The key is hidden only if the user
    /// wants a subscription to pay and there is a subscription that can.
    fn command_builder_for(&self, program: PathBuf) -> Result<CommandBuilder<'_>, Refusal> {
        let hides_api_key = self.pay_with == Some(Payer::Subscription)
            && sign_in::has_subscription(command::in_home(&program, &self.home)).map_err(
                |error| Refusal::AgentRefused {
                    cause: format!("it did not report how it is signed in ({error})"),
                },
            )?;
        Ok(CommandBuilder {
            program,
            home: &self.home,
            hides_api_key,
        })
    }

    fn codec_options(&self) -> CodecOptions {
        CodecOptions {
            home: self.home.clone(),
            pay_with: self.pay_with,
            ..CodecOptions::default()
        }
    }

    /// Runs Claude Code briefly, without a conversation, and ends it once it has passed the startup
    /// checks and reported its models and commands.
    fn trial_start(&self, options: CodecOptions) -> Result<Catalog, Refusal> {
        let command = self.command_builder()?.for_catalog();
        program::catalog(command, ClaudeCodec::new(options))
    }
}

impl AgentLauncher for ClaudeLauncher {
    fn program(&self) -> Result<PathBuf, Refusal> {
        let configured = self.configured_program.as_deref();
        program::locate(&agent_info(), ID, configured, INSTALL_COMMAND)
    }

    fn check_up(&self) -> Vec<Check> {
        let mut checks = program::check_installation(
            NAME,
            &self.home,
            self.program(),
            |program| command::in_home(program, &self.home),
            checkup::check_sign_in,
        );
        let has_problem = checks
            .iter()
            .any(|check| check.level == CheckLevel::Problem);
        if !has_problem && self.home.is_dir() && self.program().is_ok() {
            let refusal = self.trial_start(self.codec_options()).err();
            checks.extend(checkup::check_trial_start(refusal));
        }
        if ClaudeLayout::new(&self.home).projects_folder().is_dir() {
            checks.push(checkup::check_retention(&self.home));
        }
        checks
    }

    /// Asks Claude Code for its models and commands. That runs no tool and costs nothing, so it
    /// needs neither valid settings nor the user's choice of account.
    fn catalog(&self) -> Result<Catalog, Refusal> {
        self.trial_start(CodecOptions {
            ignores_invalid_settings: true,
            pay_with: Some(Payer::ApiKey),
            ..self.codec_options()
        })
    }

    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
        environment: &Environment,
    ) -> Result<(Command, Box<dyn Codec>), Refusal> {
        check_needs_no_worktree(launch)?;
        let chosen_mode = launch.permission_mode.as_deref();
        let restored_mode = match (chosen_mode, transcript) {
            (None, Some(transcript)) => mode_to_restore(transcript)?,
            _ => None,
        };
        let mode = chosen_mode.or(restored_mode.as_deref());
        let command = self.command_in(environment, |builder| builder.for_hosting(launch, mode))?;
        let refuses_scheduled_prompts = match launch.opening {
            Opening::New => false,
            Opening::Resume { may_start_work } => !may_start_work,
        };
        let codec = ClaudeCodec::new(CodecOptions {
            folder: launch.folder.clone(),
            refuses_scheduled_prompts,
            ignores_invalid_settings: launch.ignores_invalid_settings,
            trusts_folder: launch.trusts_folder,
            was_bypass_chosen: chosen_mode == Some(modes::BYPASS),
            restored_mode,
            ..self.codec_options()
        });
        Ok((command, Box::new(codec)))
    }

    fn prepare_terminal(
        &self,
        id: &SessionId,
        _transcript: &Path,
        folder: &Path,
        mode: Option<&str>,
        options: &[String],
    ) -> Result<Command, Refusal> {
        Ok(self
            .command_builder()?
            .for_terminal(id, folder, mode, options))
    }

    fn attach_command(&self, job: &str) -> Result<Option<Command>, Refusal> {
        let mut command = command::in_home(&self.program()?, &self.home);
        command.args(["attach", job]);
        Ok(Some(command))
    }
}

/// Fails if a conversation that is to begin in Claude Code's own worktree would begin in chat.
/// Smoor can follow only the terminal UI into that worktree, so the agent would otherwise work in
/// the very checkout that the user wanted to protect.
fn check_needs_no_worktree(launch: &Launch) -> Result<(), Refusal> {
    if launch.opening == Opening::New && options::wants_worktree(&launch.terminal_options) {
        return Err(Refusal::Unsupported(
            "This session is to work in a worktree, which Claude Code enters only in the \
             terminal. Switch to the terminal and send the first message there. After that, you \
             can use Chat."
                .to_owned(),
        ));
    }
    Ok(())
}

fn mode_to_restore(transcript: &Path) -> Result<Option<String>, Refusal> {
    open_transcript(transcript)
        .and_then(|mut input| modes::mode_to_restore(&mut input))
        .map_err(|error| Refusal::AgentRefused {
            cause: format!("{} could not be read ({error})", transcript.display()),
        })
}
