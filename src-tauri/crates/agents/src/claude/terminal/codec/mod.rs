//! The codec of Claude Code's terminal UI.
//!
//! It has two sources: the lines of Smoor's plugin, and the UI's status reports. Only the reports
//! tell of the dialogs before the plugin loads, and of a session that has no plugin.
//! [`TerminalCodec`] passes each input to the part that owns the state concerned, and then reports
//! the [`changes`].

mod background;
mod changes;
mod choices;
mod input_box;
mod messages;
mod ping;
mod prompts;
mod reports;
mod status;
mod status_only;
mod turn;
mod usage_limit;
mod wire;

use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use smoor_core::agent::{AgentCommand, AgentEvent, Launch, Opening};
use smoor_core::warm::{PING_TEXT, PingOutcome};
use smoor_core::{Refusal, SessionId};

use self::background::BackgroundWork;
use self::changes::Reported;
use self::choices::EffortTracker;
use self::input_box::InputBox;
use self::messages::MessageQueue;
use self::prompts::OpenPrompts;
use self::status::{StatusReport, UiState};
use self::status_only::{MISSING_FEATURES, StatusOnlySession};
use self::turn::Turns;
use self::usage_limit::UsageLimit;
use self::wire::{Command, SessionState, StatusPurpose};
use crate::claude::modes;
use crate::claude::protocol::PermissionTracker;
use crate::common::json;
use crate::{Codec, CodecOutput, TerminalEvent};

/// How long a UI that has begun to draw may report nothing before it is taken to show a dialog. The
/// dialogs about signing in, API keys, MCP servers and invalid settings are not reported.
const SILENT_START_TIMEOUT: Duration = Duration::from_secs(3);
/// How long to wait for a plugin that should load, after the UI has started.
const PLUGIN_TIMEOUT: Duration = Duration::from_secs(15);
/// How long to wait for a plugin that the user's settings seem to turn off.
const DISABLED_PLUGIN_TIMEOUT: Duration = Duration::from_millis(100);
/// How long to wait for the report that explains a state: the request that a dialog shows, or the
/// turn for which the UI has become busy.
const EXPLANATION_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the plugin has to answer a probe. Claude Code is frozen while the user is in an
/// external editor, and that must count neither as idle nor as a hang.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// The [`Codec`] for one process of Claude Code's terminal UI.
pub(super) struct TerminalCodec {
    /// The conversation that the process has open.
    id: SessionId,
    folder: PathBuf,
    pid: u32,
    link: Link,
    /// How long to wait for the plugin once the UI has started.
    plugin_timeout: Duration,
    state: SessionState,
    dialog: Option<Dialog>,
    /// Whether the UI has stayed busy outside any turn, as with a command typed after `!`.
    runs_users_command: bool,
    unanswered_probes: usize,
    is_confirming_idle: bool,
    reported: Reported,

    turns: Turns,
    messages: MessageQueue,
    prompts: OpenPrompts,
    background: BackgroundWork,
    input_box: InputBox,
    usage_limit: UsageLimit,
    permissions: PermissionTracker,
    effort: EffortTracker,
    status_only: StatusOnlySession,
}

/// How far the process has got in starting, and whether its plugin has connected.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// The UI has not shown its input box yet.
    Starting,
    AwaitingPlugin,
    Plugin,
    /// The plugin has not loaded, so only the UI's status reports arrive.
    StatusOnly,
}

/// A dialog that blocks the session.
struct Dialog {
    description: String,
    /// Whether the plugin may still report the dialog as a request that Smoor can answer.
    awaits_request: bool,
}

impl Codec for TerminalCodec {
    fn open(&mut self, pid: u32, _out: &mut CodecOutput) {
        self.pid = pid;
    }

    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        if self.link == Link::Plugin {
            self.encode_for_plugin(command, out);
        } else {
            self.encode_without_plugin(command, out);
        }
        self.report_changes(out);
    }

    /// Decodes one line from the plugin. A line that does not parse is ignored, because a new
    /// version of Claude Code can change its events.
    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        if let Ok(report) = serde_json::from_str(&json::sanitize(line)) {
            self.handle_report(report, out);
            self.report_changes(out);
        }
    }

    fn observe(&mut self, event: TerminalEvent, out: &mut CodecOutput) {
        match event {
            TerminalEvent::Status(payload) => {
                if let Some(report) = StatusReport::parse(&payload) {
                    self.handle_status_report(report, out);
                } else if payload == status::QUERY && self.link == Link::Starting {
                    out.timeout = Some(SILENT_START_TIMEOUT);
                }
            }
            TerminalEvent::Typed(_) if self.link == Link::Starting => {}
            TerminalEvent::Typed(keys) => self.status_only.note_keys(&keys),
        }
        self.report_changes(out);
    }

    fn restore_draft(&mut self, draft: String, out: &mut CodecOutput) {
        self.input_box.add_stored(&draft);
        self.input_box.restore(out);
    }

    fn handle_timeout(&mut self, out: &mut CodecOutput) {
        match self.link {
            Link::Starting => {
                self.dialog.get_or_insert_with(|| Dialog {
                    description: "Claude Code has not finished starting. It may be asking you to \
                                  sign in, or to confirm something."
                        .to_owned(),
                    awaits_request: false,
                });
            }
            Link::AwaitingPlugin => {
                self.link = Link::StatusOnly;
                out.events
                    .push(AgentEvent::FeaturesOff(MISSING_FEATURES.to_vec()));
                out.events.push(AgentEvent::Ready { pid: self.pid });
            }
            Link::Plugin => {
                if let Some(dialog) = &mut self.dialog {
                    dialog.awaits_request = false;
                }
                self.note_users_command();
                self.answer_probes(true, out);
            }
            Link::StatusOnly => {}
        }
        self.report_changes(out);
    }

    fn prepare_to_stop(&mut self, out: &mut CodecOutput) {
        if self.link == Link::Plugin {
            request_status(StatusPurpose::Stop, out);
        } else {
            out.may_stop = true;
        }
    }
}

impl TerminalCodec {
    /// Creates the codec. `draft` is the text to put back into the input box.
    pub(super) fn new(launch: &Launch, draft: String, expects_plugin: bool) -> Self {
        let was_bypass_chosen = launch.permission_mode.as_deref() == Some(modes::BYPASS);
        let may_start_work = matches!(
            launch.opening,
            Opening::Resume {
                may_start_work: true
            }
        );
        Self {
            id: launch.id.clone(),
            folder: launch.folder.clone(),
            pid: 0,
            link: Link::Starting,
            plugin_timeout: if expects_plugin {
                PLUGIN_TIMEOUT
            } else {
                DISABLED_PLUGIN_TIMEOUT
            },
            state: SessionState::default(),
            dialog: None,
            runs_users_command: false,
            unanswered_probes: 0,
            is_confirming_idle: false,
            reported: Reported::default(),
            turns: Turns::default(),
            messages: MessageQueue::default(),
            prompts: OpenPrompts::new(launch.folder.clone()),
            background: BackgroundWork::new(may_start_work),
            input_box: InputBox::new(draft),
            usage_limit: UsageLimit::default(),
            permissions: PermissionTracker::new(was_bypass_chosen, None),
            effort: EffortTracker::default(),
            status_only: StatusOnlySession::default(),
        }
    }

    fn encode_for_plugin(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        match command {
            AgentCommand::Send(message) => self.messages.add(message, out),
            AgentCommand::Answer { prompt, answer } => {
                self.prompts.answer(&prompt, answer, out);
                self.await_request(out);
            }
            AgentCommand::Interrupt => {
                self.messages.return_waiting(out);
                self.turns.interrupt(out);
                let is_turn_coming = !self.messages.is_empty() && !self.turns.is_main_running();
                self.turns.set_interrupt_due(is_turn_coming);
            }
            AgentCommand::StopTask(task) => Command::StopTask { task }.send(out),
            AgentCommand::Ping(number) => {
                let text = PING_TEXT.to_owned();
                Command::Ping { number, text }.send(out);
            }
            AgentCommand::CancelPing(number) => Command::CancelPing { number }.send(out),
            AgentCommand::Probe => {
                self.unanswered_probes += 1;
                request_status(StatusPurpose::Probe, out);
                out.timeout = Some(PROBE_TIMEOUT);
            }
            // A plugin cannot set the mode, and `/model` and `/effort` edit the user's settings.
            AgentCommand::Choose(choice) => out.events.push(AgentEvent::ChoiceNeedsRestart(choice)),
        }
    }

    fn encode_without_plugin(&self, command: AgentCommand, out: &mut CodecOutput) {
        let event = match command {
            AgentCommand::Send(_) => AgentEvent::Rejected(Refusal::Unsupported(
                "Claude Code has not loaded Smoor's plugin. Type the message in the terminal."
                    .to_owned(),
            )),
            AgentCommand::Choose(choice) => AgentEvent::ChoiceNeedsRestart(choice),
            AgentCommand::Ping(number) => AgentEvent::PingFinished(number, PingOutcome::Refused),
            AgentCommand::Probe => AgentEvent::Probed {
                has_work: self.has_work(),
            },
            _ => return,
        };
        out.events.push(event);
    }

    fn handle_status_report(&mut self, report: StatusReport, out: &mut CodecOutput) {
        match (&report.task, report.state) {
            (Some(task), UiState::Working | UiState::Blocked) => {
                // Unlike Esc, a plugin's abort moves the running command to the background, where
                // its end would start another turn.
                if self.turns.is_aborting() && !self.background.is_running(task) {
                    Command::StopTask { task: task.clone() }.send(out);
                }
                self.background.start_task(task.clone(), report.text, out);
            }
            (Some(task), _) => self.background.end_task(task),
            (None, state) => {
                if matches!(self.link, Link::Starting | Link::AwaitingPlugin) {
                    // The board must hear nothing of a turn before the process is ready.
                    self.status_only
                        .note_status(&report, &mut CodecOutput::default());
                } else if self.link == Link::StatusOnly {
                    self.status_only.note_status(&report, out);
                }
                // A UI that has started is at its ordinary prompt when it finds itself signed out.
                let is_signing_in = state == UiState::SignedOut && self.link == Link::Starting;
                self.dialog = (state == UiState::Blocked || is_signing_in).then_some(Dialog {
                    description: report.text,
                    awaits_request: false,
                });
                self.await_request(out);
                self.follow_start(state, out);
            }
        }
    }

    /// Follows the UI from its first dialogs to its input box.
    fn follow_start(&mut self, state: UiState, out: &mut CodecOutput) {
        match (self.link, state) {
            (Link::Starting, UiState::Blocked | UiState::SignedOut) => {}
            (Link::Starting, UiState::Clear) => out.timeout = Some(SILENT_START_TIMEOUT),
            (Link::Starting, _) => {
                self.link = Link::AwaitingPlugin;
                out.timeout = Some(self.plugin_timeout);
            }
            _ => {}
        }
    }

    /// Gives the plugin some time to report the open dialog as a request for permission.
    fn await_request(&mut self, out: &mut CodecOutput) {
        if let Some(dialog) = self.dialog.as_mut().filter(|_| self.link == Link::Plugin) {
            dialog.awaits_request = true;
            out.timeout = Some(EXPLANATION_TIMEOUT);
        }
    }

    /// Takes a UI that is busy without a turn to be running one of the user's own commands.
    fn note_users_command(&mut self) {
        self.runs_users_command = self.state.is_busy() && !self.is_working();
    }

    fn answer_probes(&mut self, has_work: bool, out: &mut CodecOutput) {
        for _ in 0..mem::take(&mut self.unanswered_probes) {
            out.events.push(AgentEvent::Probed { has_work });
        }
    }

    /// Whether a turn is running, or a message is waiting to start one.
    fn is_working(&self) -> bool {
        if self.link == Link::Plugin {
            self.turns.is_any_running() || !self.messages.is_empty()
        } else {
            self.status_only.is_working()
        }
    }

    fn has_work(&self) -> bool {
        self.reported.is_busy() || self.dialog.is_some() || self.background_count() > 0
    }

    fn background_count(&self) -> u32 {
        let users_commands = u32::from(self.runs_users_command);
        self.background.count().saturating_add(users_commands)
    }
}

fn request_status(purpose: StatusPurpose, out: &mut CodecOutput) {
    Command::Status { purpose }.send(out);
}
