//! The model and the effort that the user chooses in the terminal UI. They are reported so that the
//! session's next process starts with the same ones.

use serde_json::Value;
use smoor_core::agent::{AgentEvent, Choice};

use super::wire::CommandRun;
use crate::CodecOutput;
use crate::claude::protocol::may_invalidate_cache;

const EFFORT_LEVELS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];

/// Follows the effort, which Claude Code reports only with each model request.
#[derive(Default)]
pub(super) struct EffortTracker {
    /// The effort of the latest model request.
    latest: Option<String>,
    /// Whether the user has opened a menu that offers efforts since that request.
    was_menu_opened: bool,
}

impl EffortTracker {
    /// Reports what a slash command has changed.
    pub(super) fn note_command(&mut self, run: &CommandRun, out: &mut CodecOutput) {
        if may_invalidate_cache(&format!("/{}", run.command)) {
            out.events.push(AgentEvent::PrefixChanged);
        }
        let level = run.args.trim().to_lowercase();
        if run.command == "effort" && EFFORT_LEVELS.contains(&level.as_str()) {
            self.latest = Some(level.clone());
            out.events
                .push(AgentEvent::ChoiceApplied(Choice::Effort(level)));
        } else if run.command == "effort" || run.command == "model" {
            self.was_menu_opened = true;
            // The menu has saved its effort as the user's default, which the next process reads.
            if run.efforts_before != run.efforts_after {
                out.events
                    .push(AgentEvent::ChoiceApplied(Choice::DefaultEffort));
            }
        }
    }

    /// Reports the effort of a model request, if the user has just chosen it from a menu.
    pub(super) fn note_request(&mut self, effort: &Value, out: &mut CodecOutput) {
        let effort = effort.as_str().map(str::to_owned);
        if self.was_menu_opened && effort != self.latest {
            let choice = effort.clone().map_or(Choice::DefaultEffort, Choice::Effort);
            out.events.push(AgentEvent::ChoiceApplied(choice));
        }
        self.was_menu_opened = false;
        self.latest = effort;
    }
}

/// Reports a change of model, unless Claude Code made the change by itself. `model` is the name by
/// which the user asked for the model, or else the model's id.
pub(super) fn report_model(model: String, source: &str, out: &mut CodecOutput) {
    if matches!(source, "command" | "picker" | "sdk") {
        out.events
            .push(AgentEvent::ChoiceApplied(Choice::Model(model)));
    } else {
        out.events.push(AgentEvent::PrefixChanged);
    }
}
