//! The codec for `codex app-server`, which speaks JSON-RPC on its standard input and output.
//!
//! Codex calls a conversation a *thread*. Each process hosts the session's own thread, and the
//! threads of any subagents that it starts. Notifications about all of them arrive on the same
//! stream, so a handler checks which thread is meant before it changes the session's state.
//!
//! [`Protocol`] only routes commands, replies and notifications. The state is in its parts:
//!
//! | Part | What it tracks |
//! |---|---|
//! | [`ThreadClient`] | the thread's id, and what each unanswered request was for |
//! | [`Startup`] | the handshake, from a new process to an open thread |
//! | [`TurnState`] | the running turn, and the messages that Codex has not read yet |
//! | [`ModelSettings`] | the model and effort of the next turn |
//! | [`PermissionState`] | the chosen permission mode, and the permissions in force |
//! | [`OpenPrompts`] | the approvals and questions that wait for the user |
//! | [`BackgroundTasks`] | the commands and subagents that outlive a turn |
//! | [`UsageTracker`], [`Pinger`] | the prompt cache's use, and keep-warm pings |
//!
//! A server that also has a terminal UI needs more, which [`SharedProtocol`] adds.
//!
//! Every request from Codex gets a reply, because a turn would otherwise wait for ever. Unknown
//! notifications are ignored, because each version of Codex adds some.

mod activity;
mod billing;
mod caching;
mod catalog;
mod client;
mod commands;
mod message;
mod notices;
mod path_check;
mod permissions;
mod prompts;
mod rpc;
mod settings;
mod shared;
mod startup;
mod tasks;
mod turn;

use serde_json::{Value, json};
use smoor_core::activity::{ActivityEvent, PlanChange};
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Launch};
use smoor_core::conversation::{Entry, Role};
use smoor_core::notices::Notice;
use smoor_core::session::Interface;
use smoor_core::{Message, Refusal, SessionId};

pub(super) use self::catalog::CatalogDialogue;
pub(super) use self::path_check::{PathCheck, VerifiedRollout};
pub(super) use self::permissions::{CONFIGURED_MODE, permission_modes, terminal_arguments};
pub(super) use self::shared::{SharedProtocol, Stage, ThreadOverrides, UiAction};

use self::billing::Credits;
use self::caching::{Pinger, UsageTracker};
use self::client::{RequestPurpose, ThreadClient};
use self::message::MessageKind;
use self::permissions::PermissionState;
use self::prompts::{AnswerEffect, OpenPrompts};
use self::rpc::{Incoming, RpcResult};
use self::settings::ModelSettings;
use self::startup::{Startup, StartupProgress, StartupStep};
use self::tasks::BackgroundTasks;
use self::turn::TurnState;
use super::trust::Trust;
use crate::common::json::{str_or_empty, string_or_empty, take};
use crate::common::todos::parse_todos;
use crate::{Codec, CodecOutput};

/// The codec of one hosted Codex session.
pub(super) struct Protocol {
    pid: u32,
    stage: Stage,
    trust: Trust,
    client: ThreadClient,
    startup: Startup,
    turn: TurnState,
    settings: ModelSettings,
    permissions: PermissionState,
    prompts: OpenPrompts,
    tasks: BackgroundTasks,
    usage: UsageTracker,
    pinger: Pinger,
    credits: Credits,
}

impl Codec for Protocol {
    fn open(&mut self, pid: u32, out: &mut CodecOutput) {
        self.pid = pid;
        self.prompts = OpenPrompts::for_process(pid);
        self.startup.begin(&mut self.client, out);
    }

    fn encode(&mut self, command: AgentCommand, out: &mut CodecOutput) {
        match command {
            AgentCommand::Send(message) => self.send(&message, out),
            AgentCommand::Choose(choice) => self.choose(choice, out),
            AgentCommand::Answer { prompt, answer } => self.answer(&prompt, answer, out),
            AgentCommand::Interrupt => self.interrupt(out),
            AgentCommand::StopTask(id) => self.tasks.stop(&id, &mut self.client, out),
            AgentCommand::Probe => self.tasks.probe(&mut self.client, out),
            AgentCommand::Ping(number) => {
                let latest_turn = self.turn.last_ended();
                self.pinger.ping(number, latest_turn, &mut self.client, out);
            }
            AgentCommand::CancelPing(number) => self.pinger.cancel(number, out),
        }
    }

    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        match self.client.read(line, out) {
            Some(Incoming::Reply { purpose, result }) => self.on_reply(purpose, result, out),
            Some(Incoming::Notification { method, params }) => {
                self.on_notification(&method, params, out)
            }
            Some(Incoming::Request { id, method, params }) => {
                self.on_request(id, &method, params, out)
            }
            None => {}
        }
    }
}

/// Whether the codec acts on Codex's request or notification with this method.
pub(super) fn is_handled(method: &str) -> bool {
    prompts::is_supported(method)
        || notification_handler(method).is_some()
        || notices::formatter(method).is_some()
}

type NotificationHandler = fn(&mut Protocol, Value, &mut CodecOutput);

/// Returns the handler of a notification that does more than show a notice.
fn notification_handler(method: &str) -> Option<NotificationHandler> {
    Some(match method {
        "turn/started" => Protocol::on_turn_started,
        "turn/completed" => Protocol::on_turn_completed,
        "turn/plan/updated" => Protocol::on_plan_updated,
        "item/started" => Protocol::on_item_started,
        "item/completed" => Protocol::on_item_completed,
        "item/commandExecution/outputDelta" => Protocol::on_command_output,
        "item/agentMessage/delta" => Protocol::on_text_delta,
        "serverRequest/resolved" => Protocol::on_request_resolved,
        "error" => Protocol::on_error,
        "hook/completed" => Protocol::on_hook_completed,
        "thread/settings/updated" => Protocol::on_settings_updated,
        "thread/tokenUsage/updated" => Protocol::on_usage_updated,
        "account/rateLimits/updated" => Protocol::on_limits_updated,
        _ => return None,
    })
}

impl Protocol {
    /// Creates the codec for a Codex process that is being launched. For a resume, `rollout` is the
    /// file that Codex must open. Fails if the launch names a permission mode that Codex does not
    /// have.
    pub(super) fn new(
        launch: &Launch,
        rollout: Option<VerifiedRollout>,
        trust: Trust,
    ) -> Result<Self, Refusal> {
        let permissions = PermissionState::new(launch)?;
        Ok(Self {
            pid: 0,
            stage: Stage::Connecting,
            client: ThreadClient::new(launch),
            startup: Startup::new(launch, rollout, permissions.chosen_mode(), trust.level()),
            trust,
            turn: TurnState::default(),
            settings: ModelSettings::default(),
            permissions,
            prompts: OpenPrompts::default(),
            tasks: BackgroundTasks::default(),
            usage: UsageTracker::default(),
            pinger: Pinger::default(),
            credits: Credits::default(),
        })
    }

    // Commands from Smoor

    fn send(&mut self, message: &Message, out: &mut CodecOutput) {
        let kind = match MessageKind::of(message, self.turn.is_idle()) {
            Ok(kind) => kind,
            Err(refusal) => {
                out.events.push(AgentEvent::Rejected(refusal));
                self.refresh_tasks(out);
                return;
            }
        };
        let (method, mut params) = match &kind {
            MessageKind::Prompt => {
                let mut params = match self.startup.launch().interface {
                    Interface::Chat => self.settings.turn_params(self.permissions.is_planning()),
                    // The thread has the settings, which the UI may have changed a moment ago.
                    Interface::Terminal => json!({}),
                };
                params["input"] = message::input(message);
                ("turn/start", params)
            }
            MessageKind::Review { target } => ("review/start", json!({"target": target})),
            MessageKind::Compact => ("thread/compact/start", json!({})),
        };
        params["threadId"] = json!(self.client.thread());
        let purpose = self.turn.begin_send(message, &kind);
        self.client.request(purpose, method, params, out);
    }

    fn choose(&mut self, choice: Choice, out: &mut CodecOutput) {
        if let Choice::Mode(id) = &choice {
            self.permissions
                .choose(id, &self.turn, &mut self.client, out);
        } else if self.settings.needs_model_list(&choice) {
            self.client
                .list_all_models(RequestPurpose::ModelsForChoice(choice), out);
        } else {
            self.settings.apply(choice, &Value::Null, &self.turn, out);
        }
    }

    fn answer(&mut self, prompt: &str, answer: Answer, out: &mut CodecOutput) {
        match self.prompts.answer(prompt, answer, &mut self.client, out) {
            Some(AnswerEffect::PlanApproved) => self.permissions.finish_planning(&self.turn, out),
            Some(AnswerEffect::AccessGranted) => self.permissions.note_grant(),
            None => {}
        }
    }

    /// Interrupts the running turn and every subagent's turn, which would otherwise keep spending.
    fn interrupt(&mut self, out: &mut CodecOutput) {
        self.turn.interrupt(&mut self.client, out);
        self.tasks.interrupt_subagents(&mut self.client, out);
    }

    /// Asks Codex which commands are still running, unless a turn is running. The session is
    /// reported as idle once the answer has arrived.
    fn refresh_tasks(&mut self, out: &mut CodecOutput) {
        if self.turn.is_idle() {
            self.tasks.list_commands(&mut self.client, out);
        }
    }

    // Replies to Smoor's requests

    fn on_reply(&mut self, purpose: RequestPurpose, result: RpcResult, out: &mut CodecOutput) {
        out.is_control_reply = true;
        match purpose {
            RequestPurpose::Startup(step) => self.on_startup_reply(step, result, out),
            RequestPurpose::Message { steering } => {
                self.turn.on_message_reply(steering, &result, out);
                if result.is_ok() && self.turn.has_deferred_interrupt() {
                    self.interrupt(out);
                }
                self.refresh_tasks(out);
            }
            RequestPurpose::DenialReason { denial } => rpc::write(denial, out),
            RequestPurpose::ConfigForMode(mode) => {
                self.permissions
                    .on_config_read(mode, result, &mut self.client, out)
            }
            RequestPurpose::ModeChange { mode, settings } => self
                .permissions
                .on_mode_changed(mode, &settings, result, &self.turn, out),
            RequestPurpose::ModelsForChoice(choice) => match result {
                Ok(models) => self.settings.apply(choice, &models, &self.turn, out),
                Err(cause) => out.events.push(AgentEvent::ChoiceRejected(choice, cause)),
            },
            RequestPurpose::Hooks => {
                let notice = notices::skipped_hooks(&result.unwrap_or_default());
                out.events.extend(notice.map(AgentEvent::Notice));
            }
            RequestPurpose::Ping(number) => caching::finish_ping(number, result, out),
            RequestPurpose::LatestTurn => {
                let turns = result.unwrap_or_default();
                self.pinger.on_turns_listed(&turns, &mut self.client, out);
            }
            RequestPurpose::CatalogModels => {
                if let Ok(models) = result {
                    let params = json!({"cwds": [self.client.folder()]});
                    let purpose = RequestPurpose::CatalogSkills { models };
                    self.client.request(purpose, "skills/list", params, out);
                }
            }
            RequestPurpose::CatalogSkills { models } => {
                let catalog = catalog::build(&models, &result.unwrap_or_default());
                out.events.push(AgentEvent::Catalog(catalog));
            }
            RequestPurpose::Commands { thread } => {
                let is_idle = self.turn.is_idle();
                self.tasks
                    .on_commands_listed(&thread, result, is_idle, &self.client, out);
            }
            RequestPurpose::Stop => {}
            // `SharedProtocol` sends these requests, and handles their replies.
            RequestPurpose::Join(_) | RequestPurpose::Account | RequestPurpose::Unawaited => {}
        }
    }

    fn on_startup_reply(&mut self, step: StartupStep, result: RpcResult, out: &mut CodecOutput) {
        match self.startup.on_reply(step, result, &mut self.client, out) {
            Ok(StartupProgress::Continuing) => {}
            Ok(StartupProgress::AwaitingUi { is_signed_in: true }) => {
                self.stage = Stage::AwaitingThread
            }
            Ok(StartupProgress::AwaitingUi { .. }) => self.stage = Stage::SignedOut,
            Ok(StartupProgress::ThreadOpened(reply)) => {
                self.adopt_thread_settings(&reply);
                let launch = self.startup.launch();
                if self.settings.has_effort_of_other_model(launch, &reply) {
                    self.startup.list_models(&mut self.client, out);
                } else {
                    self.become_ready(out);
                }
            }
            Ok(StartupProgress::ModelsListed(models)) => {
                self.settings.drop_unsupported_effort(&models);
                self.become_ready(out);
            }
            Err(refusal) => out.events.push(AgentEvent::Unusable(refusal)),
        }
    }

    /// Combines the launch's choices with the settings of the process's first thread, which Codex
    /// describes in `reply`.
    fn adopt_thread_settings(&mut self, reply: &Value) {
        let launch = self.startup.launch();
        self.settings = ModelSettings::new(launch, reply);
        self.usage.on_settings_reported(reply);
        self.permissions.on_thread_opened(launch, reply);
    }

    /// Forgets the session's thread, whose turn continues as background work if it has one.
    fn leave_thread(&mut self, out: &mut CodecOutput) {
        self.prompts.withdraw_answered_by_message(out);
        if let Some(turn) = self.turn.leave() {
            self.tasks.keep_turn(self.client.thread().to_string(), turn);
        }
    }

    /// Makes the thread that Codex describes in `reply` the session's own.
    fn enter_thread(&mut self, id: &SessionId, reply: &Value) {
        self.client.set_thread(id.clone());
        self.client.set_folder(str_or_empty(&reply["cwd"]).into());
        self.tasks.on_thread_entered(id.as_str());
        self.usage.on_settings_reported(reply);
    }

    fn become_ready(&mut self, out: &mut CodecOutput) {
        self.stage = Stage::Ready;
        self.permissions.report(&self.turn, out);
        out.events
            .extend(self.trust.notice().map(AgentEvent::Notice));
        out.events.push(AgentEvent::Ready { pid: self.pid });
        self.refresh_tasks(out);
        let params = json!({"cwds": [self.client.folder()]});
        self.client
            .request(RequestPurpose::Hooks, "hooks/list", params, out);
    }

    // Requests and notifications from Codex

    fn on_request(&mut self, id: Value, method: &str, params: Value, out: &mut CodecOutput) {
        let is_sandboxed = self.permissions.is_sandboxed();
        self.prompts
            .on_request(id, method, params, is_sandboxed, &self.client, out);
    }

    fn on_notification(&mut self, method: &str, params: Value, out: &mut CodecOutput) {
        if method == "configWarning" {
            self.startup.on_config_warning(&params);
        }
        if let Some(handle) = notification_handler(method) {
            handle(self, params, out);
        } else if let Some(format) = notices::formatter(method) {
            out.events.extend(format(&params).map(AgentEvent::Notice));
        }
    }

    fn on_turn_started(&mut self, params: Value, out: &mut CodecOutput) {
        let turn = string_or_empty(&params["turn"]["id"]);
        if !self.client.is_own_thread(&params) {
            self.tasks
                .on_subagent_started(string_or_empty(&params["threadId"]), turn, out);
            self.refresh_tasks(out);
            return;
        }
        self.turn.on_started(turn);
        self.usage.on_turn_started(self.settings.model());
        let info = AgentEvent::TurnInfo {
            id: self.client.thread().clone(),
            model: self.settings.model().to_owned(),
        };
        out.events
            .extend([AgentEvent::Busy, info, AgentEvent::Requesting]);
    }

    fn on_turn_completed(&mut self, params: Value, out: &mut CodecOutput) {
        let turn = &params["turn"];
        if self.client.is_own_thread(&params) {
            // The models are listed after the first turn, so that listing them cannot delay a wake.
            if self.turn.last_ended().is_none() {
                self.client
                    .request(RequestPurpose::CatalogModels, "model/list", json!({}), out);
            }
            self.settings.on_turn_completed(out);
            self.turn.on_completed(turn, out);
            self.permissions.report(&self.turn, out);
        } else {
            self.tasks
                .on_subagent_ended(string_or_empty(&params["threadId"]), turn, out);
        }
        self.refresh_tasks(out);
    }

    /// Handles the start of an item, such as a message, a command or a patch. These items differ
    /// from those in the rollout, where a single script can stand for several commands.
    fn on_item_started(&mut self, mut params: Value, out: &mut CodecOutput) {
        let is_own = self.client.is_own_thread(&params);
        let mut item = take(&mut params, "item");
        if is_own && let Some(action) = activity::action_of(&item) {
            out.events
                .push(AgentEvent::Activity(ActivityEvent::Started(action)));
        }
        let id = string_or_empty(&item["id"]);
        match str_or_empty(&item["type"]) {
            "agentMessage" if is_own => self.turn.on_reply_started(out),
            "fileChange" => self
                .prompts
                .on_patch_started(id, take(&mut item, "changes")),
            "commandExecution" => self
                .tasks
                .commands()
                .on_started(str_or_empty(&params["threadId"]), &id),
            _ => {}
        }
        if is_own {
            out.events.push(AgentEvent::TranscriptOnly);
        }
    }

    fn on_item_completed(&mut self, params: Value, out: &mut CodecOutput) {
        let is_own = self.client.is_own_thread(&params);
        let item = &params["item"];
        let id = string_or_empty(&item["id"]);
        if is_own {
            out.events
                .push(AgentEvent::Activity(ActivityEvent::Ended(id.clone())));
        }
        match str_or_empty(&item["type"]) {
            "agentMessage" if is_own => {
                self.prompts.on_agent_message(item, out);
                let reply = Entry::new(id, Role::Assistant, string_or_empty(&item["text"]));
                out.events.push(AgentEvent::Entry(reply));
                return;
            }
            "userMessage" if is_own => self.turn.on_message_read(item, out),
            "plan" if is_own => {
                let (text, interface) = (
                    string_or_empty(&item["text"]),
                    self.startup.launch().interface,
                );
                self.prompts.on_plan(id, text, interface, out);
            }
            "contextCompaction" if is_own => out
                .events
                .extend([AgentEvent::Compacted, AgentEvent::Requesting]),
            "fileChange" => self.prompts.on_patch_ended(&id),
            "commandExecution" => {
                if is_own && self.turn.is_running() {
                    out.events.push(AgentEvent::Requesting);
                }
                self.tasks.commands().on_ended(item, out);
                self.refresh_tasks(out);
            }
            _ => {}
        }
        if is_own {
            out.events.push(AgentEvent::TranscriptOnly);
        }
    }

    fn on_plan_updated(&mut self, params: Value, out: &mut CodecOutput) {
        if self.client.is_own_thread(&params) {
            let change = PlanChange::Replaced(parse_todos(&params["plan"], "step"));
            out.events
                .push(AgentEvent::Activity(ActivityEvent::Plan(change)));
        }
    }

    fn on_command_output(&mut self, params: Value, out: &mut CodecOutput) {
        self.tasks.commands().on_output(
            str_or_empty(&params["itemId"]),
            str_or_empty(&params["delta"]),
            out,
        );
    }

    fn on_text_delta(&mut self, params: Value, out: &mut CodecOutput) {
        if self.client.is_own_thread(&params) {
            out.events
                .push(AgentEvent::TextDelta(string_or_empty(&params["delta"])));
        }
    }

    fn on_request_resolved(&mut self, params: Value, out: &mut CodecOutput) {
        self.prompts.withdraw(&params["requestId"], out);
    }

    /// Reports the session's retries and its subagents' failures. An error that ends the session's
    /// own turn is left out here, because Codex repeats that error with the end of the turn.
    fn on_error(&mut self, params: Value, out: &mut CodecOutput) {
        let error = &params["error"];
        let is_own = self.client.is_own_thread(&params);
        let will_retry = params["willRetry"] == true;
        if is_own && will_retry {
            out.events.push(AgentEvent::ReplyAborted);
            out.events.push(AgentEvent::Notice(notices::retry(error)));
        } else if !is_own && !will_retry {
            let text = format!("A subagent failed. {}", str_or_empty(&error["message"]));
            out.events.push(AgentEvent::Notice(Notice::warning(text)));
        }
    }

    fn on_hook_completed(&mut self, params: Value, out: &mut CodecOutput) {
        let is_own = self.client.is_own_thread(&params);
        self.turn
            .on_hook_completed(notices::hook_result(&params["run"]), is_own, out);
    }

    fn on_settings_updated(&mut self, params: Value, out: &mut CodecOutput) {
        if self.client.is_own_thread(&params) {
            self.permissions
                .on_settings_updated(&params["threadSettings"], &self.turn, out);
        }
    }

    fn on_usage_updated(&mut self, params: Value, out: &mut CodecOutput) {
        if self.client.is_own_thread(&params) {
            self.usage.on_usage_updated(&params, &self.turn, out);
        }
    }

    fn on_limits_updated(&mut self, params: Value, out: &mut CodecOutput) {
        let limits = &params["rateLimits"];
        out.events
            .extend(billing::usage_windows(limits).map(AgentEvent::UsageWindow));
        out.events
            .extend(self.credits.update(limits).map(AgentEvent::Overage));
    }
}
