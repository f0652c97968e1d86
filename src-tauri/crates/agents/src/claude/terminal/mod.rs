//! Claude Code's own terminal UI as a hosted process.
//!
//! The terminal UI has no protocol for a host, so Smoor gives it a plugin for one launch. The
//! plugin forwards Claude Code's events to the codec and carries out the codec's commands. If the
//! user's settings keep the plugin from loading, the codec works from the UI's status reports.

mod arguments;
mod codec;
mod plugin;

use std::path::Path;

use smoor_core::Refusal;
use smoor_core::agent::Launch;

use self::codec::TerminalCodec;
use super::launcher::ClaudeLauncher;
use crate::{Invocation, TerminalContext, TerminalLauncher, TerminalPlan};

/// The environment variable that turns off Claude Code's agent view. Opening that view, as the left
/// arrow key does, moves the conversation to a daemon that Smoor does not control.
const NO_AGENT_VIEW_VARIABLE: &str = "CLAUDE_CODE_DISABLE_AGENT_VIEW";

impl TerminalLauncher for ClaudeLauncher {
    fn classify(&self, arguments: &[String], cwd: &Path) -> Invocation {
        arguments::classify(arguments, cwd)
    }

    fn host(
        &self,
        launch: &Launch,
        _transcript: Option<&Path>,
        context: &TerminalContext,
    ) -> Result<TerminalPlan, Refusal> {
        let expects_plugin = plugin::is_expected_to_load(self.home(), launch, context);
        let mut ui = self.hosted_terminal_command(launch, &context.environment)?;
        ui.env(NO_AGENT_VIEW_VARIABLE, "1");
        plugin::add_to(&mut ui, context).map_err(|error| Refusal::AgentRefused {
            cause: format!("Smoor could not write its plugin for the session ({error})"),
        })?;
        ui.args(&context.prompt);

        let codec = TerminalCodec::new(launch, context.draft.clone(), expects_plugin);
        let codec = Box::new(codec);
        Ok(TerminalPlan::Plugin { ui, codec })
    }
}
