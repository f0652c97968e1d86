//! The codec of Claude Code's terminal UI.
//!
//! It has two sources: the lines of Smoor's plugin, and the UI's status reports. Only the reports
//! tell of the dialogs before the plugin loads, and of a session that has no plugin.
//! [`TerminalCodec`] passes each input to the part that owns the state concerned, and then reports
//! whatever has changed.

mod background;
mod choices;
mod input_box;
mod messages;
mod ping;
mod prompts;
mod status;
mod status_only;
mod turn;
mod usage_limit;
mod wire;

use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use smoor_core::agent::{AgentCommand, AgentEvent, Launch, Opening};
use smoor_core::notices::Notice;
use smoor_core::session::Hold;
use smoor_core::tasks::TaskStatus;
use smoor_core::warm::{PING_TEXT, PingOutcome};
use smoor_core::{Refusal, SessionId};

use self::background::BackgroundWork;
use self::choices::EffortTracker;
use self::input_box::InputBox;
use self::messages::MessageQueue;
use self::prompts::OpenPrompts;
use self::status::{StatusReport, UiState};
use self::status_only::{MISSING_FEATURES, StatusOnlySession};
use self::turn::Turns;
use self::usage_limit::{UsageLimit, WAIT_COMMAND};
use self::wire::{Command, Outcome, Report, Row, SessionState, Status, StatusPurpose};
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

/// What the engine was last told.
#[derive(Default)]
struct Reported {
    is_busy: bool,
    /// The amount of background work with which the session was reported idle.
    background: Option<u32>,
    holds: Vec<Hold>,
    is_ui_ready: bool,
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

    fn handle_report(&mut self, report: Report, out: &mut CodecOutput) {
        match report {
            Report::Connected { pid } => self.pid = pid.unwrap_or(self.pid),
            Report::Hello { id, mode } => self.handle_hello(id.into(), mode, out),
            Report::Done(outcome) => self.handle_outcome(&outcome, out),
            Report::State(state) => self.set_state(state, out),
            Report::SessionOpened { session_id, source } => {
                self.open_conversation(session_id.into(), source == "clear", out);
            }
            Report::HistoryReplaced {} => {
                out.events.push(AgentEvent::PrefixChanged);
                out.events.push(AgentEvent::TranscriptOnly);
            }
            Report::Row(row) => self.handle_row(&row, out),
            Report::Measured(measurement) => {
                let size = measurement.context["window"].as_u64();
                out.events.extend(size.map(AgentEvent::ContextSize));
                self.usage_limit
                    .report_windows(measurement.rate_limits, out);
            }

            Report::TurnStarted(turn) => {
                if turn.agent_id.is_none() {
                    self.usage_limit.set_waiting(false);
                    // A budget must hear of a turn that follows another without a pause.
                    self.report_busy(out);
                }
                self.turns.start(turn, out);
            }
            Report::Requesting { model, effort } => {
                let id = self.id.clone();
                out.events.push(AgentEvent::TurnInfo { id, model });
                self.effort.note_request(&effort, out);
                self.turns.note_request(out);
            }
            Report::Text { text } => self.turns.note_text(text, out),
            Report::Responded { stop_reason, usage } => {
                self.turns
                    .note_response(stop_reason.as_deref(), &usage, out);
            }
            Report::StepAdded { tool_response } => turn::report_added_step(&tool_response, out),
            Report::Compacting { agent_id: None } if self.state.is_busy() => {
                self.report_busy(out);
                self.turns.begin_compaction(out);
            }
            Report::Stopped {
                background_tasks,
                session_crons,
            } => {
                self.background
                    .replace(background_tasks, &session_crons, out);
            }
            Report::Failed(failure) if failure.agent_id.is_none() => {
                self.usage_limit.report_failure(failure, out);
            }
            Report::Interrupted { source } if source == "user" => {
                self.messages.return_waiting(out);
                out.events.push(AgentEvent::TurnInterrupted);
            }
            Report::TurnEnded(turn) => self.turns.end(&turn, out),
            Report::Compacting { .. } | Report::Failed(_) | Report::Interrupted { .. } => {}

            Report::CallNeedsApproval(call) => self.prompts.note_call(call),
            Report::PermissionRequested(request) => {
                self.prompts
                    .add_request(*request, self.permissions.mode(), out);
            }
            Report::Notified { notification_type } => {
                self.usage_limit.note_notification(&notification_type);
            }

            Report::ModeChanged { value } => self.permissions.note_reported_mode(value, out),
            Report::ModelSwitched {
                to_model,
                requested_model,
                source,
            } => {
                choices::report_model(requested_model.unwrap_or(to_model), &source, out);
            }
            Report::CommandRan(run) => {
                self.effort.note_command(&run, out);
                if run.command == WAIT_COMMAND {
                    self.usage_limit.set_waiting(true);
                }
            }

            Report::InputChanged { text, origin } => {
                self.input_box
                    .note_change(text, origin.kind == "clear", out);
            }
            Report::InputEdited { text } => self.input_box.set_text(text, out),
            Report::ShellMode {} => self.input_box.note_shell_mode(),
            Report::StashKey {} => self.input_box.note_stash_key(),
            Report::EscapeKey {} => self.usage_limit.note_escape_key(),
        }
    }

    /// Handles the first line of the plugin. The plugin is loaded again when Claude Code restarts
    /// itself, and then knows nothing of the commands that it was carrying out.
    fn handle_hello(&mut self, id: SessionId, mode: Option<String>, out: &mut CodecOutput) {
        match mem::replace(&mut self.link, Link::Plugin) {
            Link::Starting | Link::AwaitingPlugin if id != self.id => {
                out.events
                    .push(AgentEvent::Unusable(Refusal::opened_another(&id)));
                return;
            }
            Link::Starting | Link::AwaitingPlugin => {
                out.events.push(AgentEvent::Ready { pid: self.pid });
            }
            Link::StatusOnly => out.events.push(AgentEvent::FeaturesOff(Vec::new())),
            Link::Plugin => {
                self.turns = Turns::default();
                self.state = SessionState::default();
                self.is_confirming_idle = false;
                self.input_box.abandon_restoring();
                self.messages.return_submitted(out);
                self.prompts.close_all_requests(out);
            }
        }
        self.open_conversation(id, false, out);
        if let Some(mode) = mode {
            self.permissions.set_mode(mode, out);
        }
        self.input_box.restore(out);
    }

    fn open_conversation(&mut self, id: SessionId, is_new: bool, out: &mut CodecOutput) {
        if id == self.id {
            return;
        }
        self.id = id.clone();
        self.usage_limit.set_waiting(false);
        self.reported.background = None;
        if is_new {
            out.events.push(AgentEvent::Cleared(id));
        } else {
            self.background.forget_schedule();
            out.events.push(AgentEvent::Switched(id));
        }
    }

    fn set_state(&mut self, state: SessionState, out: &mut CodecOutput) {
        if self.state.shows_request() && !state.shows_request() {
            self.prompts.close_shown_requests(out);
            self.await_request(out);
        }
        if !state.is_busy() {
            self.runs_users_command = false;
            self.turns.end_compaction(out);
        } else if !self.state.is_busy() {
            out.timeout = Some(EXPLANATION_TIMEOUT);
        }
        if !state.is_waiting() {
            self.input_box.restore(out);
        }
        self.state = state;
    }

    fn handle_row(&mut self, row: &Row, out: &mut CodecOutput) {
        for call_id in row.block_fields("tool_use_id") {
            self.prompts.finish_call(call_id, out);
        }
        if row.agent_id.is_some() {
            return;
        }
        match (row.door.as_str(), row.origin.kind.as_str()) {
            ("prompt", "composer") => self.input_box.note_submission(),
            ("queue", _) => self.background.note_notification(row.text(), out),
            ("notice", _) => self.usage_limit.note_notice(),
            _ => {}
        }
        for tool in row.block_fields("name") {
            self.background.note_tool_call(tool);
        }
        self.turns.report_row(row, out);
    }

    fn handle_outcome(&mut self, outcome: &Outcome, out: &mut CodecOutput) {
        out.is_control_reply = true;
        match &outcome.command {
            Command::Status { purpose } => self.handle_status(*purpose, outcome, out),
            Command::Submit { .. } | Command::RunSlash { .. } => {
                self.messages.finish_submission(outcome, out);
            }
            Command::Fill { .. } => self.input_box.finish_restoring(&outcome.result, out),
            Command::Ping { number, .. } => ping::report(*number, outcome, out),
            Command::ListCrons => self.background.set_schedule(&outcome.result, out),
            Command::StopTask { task } => {
                let result = &outcome.result;
                if outcome.error.is_none() && result["isError"] != true && result["deny"].is_null()
                {
                    self.background.finish_task(task, TaskStatus::Stopped, out);
                } else {
                    let text = "Claude Code did not stop the task. Run /tasks in its terminal.";
                    out.events.push(AgentEvent::Notice(Notice::warning(text)));
                }
            }
            // An abort fails only if its turn has ended already.
            Command::Abort { .. } | Command::Answer { .. } | Command::CancelPing { .. } => {}
        }
    }

    /// Handles the reply to a status request. The plugin's lines arrive in order, so every event
    /// from before the reply has been handled.
    fn handle_status(&mut self, purpose: StatusPurpose, reply: &Outcome, out: &mut CodecOutput) {
        let status = Status::deserialize(&reply.result).ok();
        let is_known = status.is_some();
        if let Some(status) = status {
            // The folder is reported only after a turn, because a session that has had none starts
            // over in its original folder when it is woken.
            if self.reported.is_busy
                && let Some(folder) = status.folder.filter(|folder| *folder != self.folder)
            {
                self.folder.clone_from(&folder);
                out.events.push(AgentEvent::FolderChanged(folder));
            }
            self.input_box.set_text(status.draft, out);
            self.set_state(status.state, out);
        }
        match purpose {
            StatusPurpose::ConfirmIdle => {
                self.is_confirming_idle = false;
                if !self.is_working() && !self.state.is_busy() {
                    self.report_idle(out);
                }
            }
            StatusPurpose::Probe => {
                self.note_users_command();
                self.report_changes(out);
                self.answer_probes(!is_known || self.has_work(), out);
            }
            StatusPurpose::Stop => out.may_stop = true,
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

    /// Takes whatever step has become possible, and tells the engine what has changed.
    fn report_changes(&mut self, out: &mut CodecOutput) {
        if matches!(self.link, Link::Plugin | Link::StatusOnly) {
            self.report_activity(out);
            self.report_holds(out);
        }
        self.report_prompts(out);
        if !self.turns.is_main_running() {
            self.messages.submit_next(out);
        }
        self.report_ui_ready(out);
    }

    fn report_activity(&mut self, out: &mut CodecOutput) {
        if self.is_working() {
            if !self.reported.is_busy {
                self.report_busy(out);
            }
        } else if !self.reported.is_busy || self.link == Link::StatusOnly {
            self.report_idle(out);
        } else if !self.state.is_busy() && !mem::replace(&mut self.is_confirming_idle, true) {
            // A turn's last events come in no fixed order, and another turn may follow at once.
            request_status(StatusPurpose::ConfirmIdle, out);
        }
    }

    fn report_busy(&mut self, out: &mut CodecOutput) {
        self.reported.is_busy = true;
        self.reported.background = None;
        out.events.push(AgentEvent::Busy);
    }

    fn report_idle(&mut self, out: &mut CodecOutput) {
        if mem::take(&mut self.reported.is_busy) {
            self.turns.set_interrupt_due(false);
            self.prompts.close_all_requests(out);
            self.background.report_ended_tasks(out);
        }
        if self.link == Link::Plugin {
            self.background.refresh_schedule(out);
        }
        let background = self.background_count();
        if self.reported.background.replace(background) != Some(background) {
            out.events.push(AgentEvent::Idle { background });
        }
    }

    fn report_holds(&mut self, out: &mut CodecOutput) {
        let (has_input, waits_for_limit) = if self.link == Link::Plugin {
            let has_panel = self.state.is_waiting() && !self.is_working();
            let has_input = has_panel || self.input_box.holds_unsaved_input();
            (has_input, self.usage_limit.is_waiting())
        } else {
            let session = &self.status_only;
            (session.may_have_draft(), session.may_wait_for_limit())
        };
        let mut holds = Vec::new();
        if has_input {
            holds.push(Hold::UnsentDraft);
        }
        if waits_for_limit {
            holds.push(Hold::UsageLimitWait);
        }
        if holds != self.reported.holds {
            self.reported.holds.clone_from(&holds);
            out.events.push(AgentEvent::Holds(holds));
        }
    }

    fn report_prompts(&mut self, out: &mut CodecOutput) {
        if self.state.shows_request() {
            self.prompts.show_requests(out);
        }
        let is_answerable = self.prompts.shows_request();
        let dialog =
            (self.dialog.as_ref()).filter(|dialog| !is_answerable && !dialog.awaits_request);
        let description = dialog.map(|dialog| dialog.description.as_str());
        self.prompts.set_dialog(description, out);
    }

    fn report_ui_ready(&mut self, out: &mut CodecOutput) {
        let is_ready = matches!(self.link, Link::Plugin | Link::StatusOnly)
            && self.dialog.is_none()
            && !self.state.is_waiting()
            && !self.input_box.is_restoring();
        if is_ready && !mem::replace(&mut self.reported.is_ui_ready, true) {
            out.is_ui_ready = true;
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
        self.reported.is_busy || self.dialog.is_some() || self.background_count() > 0
    }

    fn background_count(&self) -> u32 {
        let users_commands = u32::from(self.runs_users_command);
        self.background.count().saturating_add(users_commands)
    }
}

fn request_status(purpose: StatusPurpose, out: &mut CodecOutput) {
    Command::Status { purpose }.send(out);
}
