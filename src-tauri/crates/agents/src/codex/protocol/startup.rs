//! The handshake that takes a new process to an open thread. Each request is sent when the previous
//! one has been answered, and any failure refuses the start before a message is sent.

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Launch, Opening};
use smoor_core::session::Interface;
use smoor_core::{Refusal, SessionId};

use super::client::{RequestPurpose, ThreadClient};
use super::permissions::{ConfiguredPermissions, Mode};
use super::rpc::{self, RpcResult};
use super::{VerifiedRollout, billing};
use crate::CodecOutput;
use crate::codex::trust::TrustLevel;
use crate::codex::{NAME, layout, pending_work};
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

/// One request of the handshake with a new Codex process. The steps run in this order, and most
/// starts skip some of them.
#[derive(Clone, Copy)]
pub(super) enum StartupStep {
    Initialize,
    /// Checks that Codex is signed in, and finds out who pays.
    ReadAccount,
    /// Checks the path of an archived thread, before Codex moves its file.
    LocateArchived,
    Unarchive,
    /// Checks that no active goal would make the resumed thread start working by itself.
    CheckGoal,
    /// Checks that no queued message would make the resumed thread start working by itself.
    CheckQueue,
    /// Reads the user's configuration, on which a chosen permission mode is based.
    ReadConfig,
    /// Starts or resumes the thread.
    OpenThread,
    /// Asks where Codex expects the thread's file to be, after Codex has refused to resume from the
    /// file that Smoor verified. The answer is used to explain the refusal.
    ExplainStalePath,
    /// Lists each model's efforts, if the session's model was changed while it had no process.
    ListModels,
}

/// How far the handshake has come after a reply.
pub(super) enum StartupProgress {
    /// The handshake continues, and its next request has been sent.
    Continuing,
    /// The handshake has ended without a thread, because the terminal UI opens a new thread itself.
    AwaitingUi { is_signed_in: bool },
    /// The thread is open. The value is Codex's reply, which has the thread's settings.
    ThreadOpened(Value),
    /// The list of models that [`Startup::list_models`] asked Codex for has arrived.
    ModelsListed(Value),
}

/// The state of the handshake with a new Codex process.
pub(super) struct Startup {
    launch: Launch,
    /// The file that Codex must open, or `None` for a new thread.
    rollout: Option<VerifiedRollout>,
    /// The permission mode in which to open the thread, if the user has chosen one.
    mode: Option<Mode>,
    trust: Option<TrustLevel>,
    /// The permissions in the user's configuration. They are read only if `mode` is set.
    configured: Option<ConfiguredPermissions>,
    /// Why Codex could not load its configuration, if it has reported that.
    config_error: Option<String>,
}

impl Startup {
    pub(super) fn new(
        launch: &Launch,
        rollout: Option<VerifiedRollout>,
        mode: Option<Mode>,
        trust: Option<TrustLevel>,
    ) -> Self {
        Self {
            launch: launch.clone(),
            rollout,
            mode,
            trust,
            configured: None,
            config_error: None,
        }
    }

    pub(super) fn launch(&self) -> &Launch {
        &self.launch
    }

    pub(super) fn begin(&self, client: &mut ThreadClient, out: &mut CodecOutput) {
        self.send(StartupStep::Initialize, client, out);
    }

    /// Asks Codex for its models as a last step of the handshake, which then ends in
    /// [`StartupProgress::ModelsListed`].
    pub(super) fn list_models(&self, client: &mut ThreadClient, out: &mut CodecOutput) {
        self.send(StartupStep::ListModels, client, out);
    }

    pub(super) fn on_config_warning(&mut self, params: &Value) {
        if str_or_empty(&params["summary"]).starts_with("Invalid configuration") {
            self.config_error = Some(string_or_empty(&params["details"]));
        }
    }

    /// Checks the reply to `step`, and sends the next request if there is one.
    pub(super) fn on_reply(
        &mut self,
        step: StartupStep,
        result: RpcResult,
        client: &mut ThreadClient,
        out: &mut CodecOutput,
    ) -> Result<StartupProgress, Refusal> {
        // Codex has fallen back to its defaults, so any later error would hide the real cause.
        if let Some(error) = self.config_error.take() {
            let cause = format!("Codex's settings could not be loaded ({error})");
            return Err(Refusal::AgentRefused { cause });
        }
        let reply = match (step, result) {
            (_, Ok(reply)) => reply,
            (StartupStep::CheckGoal | StartupStep::CheckQueue, Err(cause))
                if is_missing_feature(&cause) =>
            {
                Value::Null
            }
            (StartupStep::OpenThread, Err(cause)) if cause.contains("stale path") => {
                self.send(StartupStep::ExplainStalePath, client, out);
                return Ok(StartupProgress::Continuing);
            }
            (_, Err(cause)) => return Err(self.refusal(step, cause)),
        };
        let next = match step {
            StartupStep::Initialize => {
                rpc::write(json!({"method": "initialized"}), out);
                StartupStep::ReadAccount
            }
            StartupStep::ReadAccount => {
                out.events.push(AgentEvent::Payer(billing::payer(&reply)));
                let sign_in = require_sign_in(&reply);
                let launch = &self.launch;
                if (launch.interface, launch.opening) == (Interface::Terminal, Opening::New) {
                    let is_signed_in = sign_in.is_ok();
                    return Ok(StartupProgress::AwaitingUi { is_signed_in });
                }
                sign_in?;
                if self
                    .rollout
                    .as_ref()
                    .is_some_and(VerifiedRollout::is_archived)
                {
                    StartupStep::LocateArchived
                } else {
                    self.first_check()
                }
            }
            StartupStep::LocateArchived => {
                self.check_path(&reply)?;
                StartupStep::Unarchive
            }
            StartupStep::Unarchive => {
                if let Some(rollout) = &mut self.rollout {
                    rollout.follow_unarchive(&reply)?;
                }
                self.first_check()
            }
            StartupStep::CheckGoal => {
                let goal = &reply["goal"];
                if let Some(objective) = goal["objective"].as_str()
                    && goal["status"] == "active"
                {
                    return Err(would_start(pending_work::describe_goal(objective)));
                }
                StartupStep::CheckQueue
            }
            StartupStep::CheckQueue => {
                if let Some(queue) =
                    pending_work::describe_queue(array_or_empty(&reply["data"]).len())
                {
                    return Err(would_start(queue));
                }
                self.step_after_checks()
            }
            StartupStep::ReadConfig => {
                self.configured = Some(ConfiguredPermissions::new(&reply, self.trust));
                StartupStep::OpenThread
            }
            StartupStep::OpenThread => {
                client.set_thread(self.check_opened_thread(&reply, out)?);
                return Ok(StartupProgress::ThreadOpened(reply));
            }
            StartupStep::ExplainStalePath => {
                self.check_path(&reply)?;
                let cause =
                    "Codex expects the transcript at a path other than the one that Smoor verified";
                return Err(Refusal::AgentRefused {
                    cause: cause.to_owned(),
                });
            }
            StartupStep::ListModels => return Ok(StartupProgress::ModelsListed(reply)),
        };
        self.send(next, client, out);
        Ok(StartupProgress::Continuing)
    }

    /// Returns the handshake's first step that checks whether a goal or a queued message would make
    /// a resumed session start working by itself, or the step after those checks if they are not
    /// needed.
    fn first_check(&self) -> StartupStep {
        match self.launch.opening {
            Opening::Resume {
                may_start_work: false,
            } => StartupStep::CheckGoal,
            _ => self.step_after_checks(),
        }
    }

    fn step_after_checks(&self) -> StartupStep {
        match self.mode {
            Some(_) => StartupStep::ReadConfig,
            None => StartupStep::OpenThread,
        }
    }

    fn send(&self, step: StartupStep, client: &mut ThreadClient, out: &mut CodecOutput) {
        let purpose = RequestPurpose::Startup(step);
        let thread = json!({"threadId": self.launch.id});
        let (method, params) = match step {
            StartupStep::Initialize => ("initialize", rpc::initialize_params()),
            StartupStep::ReadAccount => ("account/read", json!({})),
            StartupStep::LocateArchived | StartupStep::ExplainStalePath => ("thread/read", thread),
            StartupStep::Unarchive => ("thread/unarchive", thread),
            StartupStep::CheckGoal => ("thread/goal/get", thread),
            StartupStep::CheckQueue => ("thread/queue/list", thread),
            StartupStep::ReadConfig => return client.read_config(purpose, out),
            StartupStep::OpenThread => match self.launch.opening {
                Opening::New => ("thread/start", self.start_params()),
                Opening::Resume { may_start_work } => {
                    ("thread/resume", self.resume_params(may_start_work))
                }
            },
            StartupStep::ListModels => return client.list_all_models(purpose, out),
        };
        client.request(purpose, method, params, out);
    }

    /// The parameters of `thread/start`. Without a mode, Codex applies the user's configuration.
    ///
    /// The thread inherits the process's folder. A `cwd` is left out on purpose, because Codex
    /// could then write its trust in that folder into `config.toml`.
    fn start_params(&self) -> Value {
        let mut params = match (self.mode, &self.configured) {
            (Some(mode), Some(configured)) => mode.start_params(configured),
            _ => json!({}),
        };
        params["model"] = json!(self.launch.model);
        params
    }

    /// The parameters of `thread/resume`. Without a mode, Codex restores the thread's permissions.
    fn resume_params(&self, may_start_work: bool) -> Value {
        let mut params = match (self.mode, &self.configured) {
            (Some(mode), Some(configured)) => mode.resume_params(configured),
            _ => json!({}),
        };
        params["threadId"] = json!(self.launch.id);
        params["excludeTurns"] = json!(true);
        params["cwd"] = json!(self.launch.folder);
        // Codex either opens this path or fails. Given only the id, it would open whichever file
        // its database names.
        let path = self.rollout.as_ref().map(VerifiedRollout::path);
        params["path"] = json!(path.and_then(|path| path.to_str()));
        // Naming a model here makes Codex forget the thread's effort. So the model is left to the
        // first turn, unless the thread may start working before that turn.
        if may_start_work {
            params["model"] = json!(self.launch.model);
        }
        params
    }

    fn check_path(&self, reply: &Value) -> Result<(), Refusal> {
        match &self.rollout {
            Some(rollout) => rollout.check_path(reply),
            None => Ok(()),
        }
    }

    /// Returns the id of the thread that Codex opened. A resume must have opened the verified file.
    fn check_opened_thread(
        &self,
        reply: &Value,
        out: &mut CodecOutput,
    ) -> Result<SessionId, Refusal> {
        let Some(id) = reply["thread"]["id"].as_str().map(SessionId::from) else {
            let cause = "Codex did not report which session it opened".to_owned();
            return Err(Refusal::AgentRefused { cause });
        };
        match &self.rollout {
            None => out.events.push(AgentEvent::IdAssigned(id.clone())),
            Some(_) if id != self.launch.id => return Err(Refusal::opened_another(&id)),
            Some(rollout) => rollout.check_path(reply)?,
        }
        Ok(id)
    }

    /// Turns Codex's error for `step` into the refusal that the user sees.
    fn refusal(&self, step: StartupStep, cause: String) -> Refusal {
        match step {
            // The vault puts a file back where it last saw that file, but the thread may have been
            // archived since then.
            StartupStep::CheckQueue | StartupStep::OpenThread if cause.contains("is archived") => {
                let path = self.rollout.as_ref().map(VerifiedRollout::path);
                let name = path.and_then(layout::stable_name);
                let name = name.as_deref().unwrap_or("its transcript");
                Refusal::Unsupported(format!(
                    "Codex lists this session as archived. In Codex's home folder, move {name} \
                     from sessions/ to archived_sessions/, then try again."
                ))
            }
            StartupStep::CheckGoal | StartupStep::CheckQueue => would_start(format!(
                "any goal or queued message (Codex could not check for them: {cause})"
            )),
            _ => Refusal::AgentRefused { cause },
        }
    }
}

/// Whether an error means that this version of Codex lacks goals or queued messages, so that
/// neither can make a resumed session start working by itself.
fn is_missing_feature(cause: &str) -> bool {
    cause.contains("unknown variant") || cause.contains("feature is disabled")
}

/// Refuses a Codex that is not signed in, which would accept a turn and send it without a key.
fn require_sign_in(account: &Value) -> Result<(), Refusal> {
    if account["account"].is_null() && account["requiresOpenaiAuth"] == true {
        return Err(Refusal::NotSignedIn {
            agent: NAME.to_owned(),
            advice: "Run \"codex login\" in a terminal, then try again.".to_owned(),
        });
    }
    Ok(())
}

fn would_start(work: String) -> Refusal {
    Refusal::WouldStartWork { work: vec![work] }
}
