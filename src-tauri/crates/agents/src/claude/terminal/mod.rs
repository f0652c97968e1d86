//! Claude Code's own terminal UI as a hosted process.
//!
//! The terminal UI has no protocol for a host, so Smoor gives it a plugin for one launch. The
//! plugin forwards Claude Code's events to the codec and carries out the codec's commands. If the
//! user's settings keep the plugin from loading, the codec works from the UI's status reports.

mod arguments;
mod codec;
mod plugin;

use std::path::Path;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{Launch, Opening};

use self::arguments::{SETTINGS_FLAG, WORKTREE_FLAG, is_flag, value_of};
use self::codec::TerminalCodec;
use super::launcher::ClaudeLauncher;
use crate::common::json::strip_byte_order_mark;
use crate::{Invocation, TerminalContext, TerminalLauncher, TerminalPlan};

/// The environment variable that turns off Claude Code's agent view. Opening that view, as the left
/// arrow key does, moves the conversation to a daemon that Smoor does not control.
const NO_AGENT_VIEW_VARIABLE: &str = "CLAUDE_CODE_DISABLE_AGENT_VIEW";

impl TerminalLauncher for ClaudeLauncher {
    fn classify(&self, arguments: &[String]) -> Invocation {
        arguments::classify(arguments)
    }

    fn host(
        &self,
        launch: &Launch,
        _transcript: Option<&Path>,
        context: &TerminalContext,
    ) -> Result<TerminalPlan, Refusal> {
        let mut options = launch.terminal_options.clone();
        if launch.opening != Opening::New {
            // A resumed conversation returns to its worktree without being told.
            options.retain(|option| !is_flag(option, WORKTREE_FLAG));
        }
        let expects_plugin = plugin::is_expected_to_load(self.home(), launch, context);
        let settings = take_inline_settings(&mut options);

        let mut ui = self.hosted_terminal_command(launch, &context.environment, settings)?;
        ui.env(NO_AGENT_VIEW_VARIABLE, "1");
        plugin::add_to(&mut ui, context).map_err(|error| Refusal::AgentRefused {
            cause: format!("Smoor could not write its plugin for the session ({error})"),
        })?;
        ui.args(options).args(&context.prompt);

        let codec = TerminalCodec::new(launch, context.draft.clone(), expects_plugin);
        let codec = Box::new(codec);
        Ok(TerminalPlan::Plugin { ui, codec })
    }
}

/// Removes the user's `--settings` from the options if it is inline JSON, and returns the settings,
/// so that Smoor's own can be added to them: Claude Code uses only the last such option.
///
/// A settings file stays in the options, and so replaces Smoor's settings. A copy of the file would
/// not be equivalent, because the paths in its permission rules are relative to its location.
fn take_inline_settings(options: &mut Vec<String>) -> Value {
    match users_settings(options).and_then(parse_settings) {
        Some(settings) => {
            options.retain(|option| !is_flag(option, SETTINGS_FLAG));
            settings
        }
        None => json!({}),
    }
}

/// The value of the user's `--settings` option, which is either JSON or the path of a file.
fn users_settings(options: &[String]) -> Option<&str> {
    let mut last_first = options.iter().rev();
    last_first.find_map(|option| value_of(option, SETTINGS_FLAG))
}

fn parse_settings(text: &str) -> Option<Value> {
    let settings = serde_json::from_str(strip_byte_order_mark(text)).ok();
    settings.filter(Value::is_object)
}
