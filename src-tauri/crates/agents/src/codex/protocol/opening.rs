//! The requests from a bare process to an open thread. Each is sent when the one before is answered.

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Opening};
use smoor_core::usage::Speed;
use smoor_core::{Refusal, SessionId};

use super::modes::OwnSettings;
use super::wire::write;
use super::{Protocol, Proved, Purpose, offers};
use crate::CodecOutput;
use crate::codex::{NAME, files, pending};
use crate::common::json::string_or_empty;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Greet,
    SignIn,
    /// Asks where an archived thread is, before Codex moves its file.
    Locate,
    Unarchive,
    Goal,
    Queue,
    /// Reads the user's settings, on which a chosen mode builds.
    Settings,
    Open,
    /// Asks which efforts a model has, after the session was given that model while it had no process.
    Efforts,
    /// Asks where the thread is, after Codex has refused the proved path.
    Explain,
}

impl Protocol {
    pub(super) fn take(&mut self, step: Step, out: &mut CodecOutput) {
        let thread = json!({"threadId": self.launch.id});
        let (method, params) = match step {
            Step::Greet => ("initialize", greeting()),
            Step::SignIn => ("account/read", json!({})),
            Step::Locate | Step::Explain => ("thread/read", thread),
            Step::Unarchive => ("thread/unarchive", thread),
            Step::Goal => ("thread/goal/get", thread),
            Step::Queue => ("thread/queue/list", thread),
            Step::Settings => return self.read_settings(Purpose::Opening(step), out),
            Step::Open => self.open_request(),
            Step::Efforts => return self.list_efforts(Purpose::Opening(step), out),
        };
        self.wire.ask(Purpose::Opening(step), method, params, out);
    }

    /// Without a mode, Codex applies the user's settings to a new thread and restores those of a resumed one.
    fn open_request(&self) -> (&'static str, Value) {
        let mode = self.mode.zip(self.own_settings.as_ref());
        let Opening::Resume { may_start_work } = self.launch.opening else {
            // The thread takes the process's folder. Given a `cwd`, Codex can write its trust into config.toml.
            let mut params = mode.map_or(json!({}), |(mode, own)| mode.start_params(own));
            params["model"] = json!(self.launch.model);
            return ("thread/start", params);
        };
        let mut params = mode.map_or(json!({}), |(mode, own)| mode.resume_params(own));
        (params["threadId"], params["excludeTurns"]) = (json!(self.launch.id), json!(true));
        params["cwd"] = json!(self.launch.folder);
        // Codex opens this path or refuses it. By the id alone it would open what its database names.
        params["path"] = json!(
            self.proved
                .as_ref()
                .and_then(|proved| proved.path().to_str())
        );
        // Naming a model makes Codex forget the thread's effort, so the model waits for a turn if it can.
        if may_start_work {
            params["model"] = json!(self.launch.model);
        }
        ("thread/resume", params)
    }

    pub(super) fn taken(
        &mut self,
        step: Step,
        outcome: Result<Value, String>,
        out: &mut CodecOutput,
    ) -> Result<(), Refusal> {
        // Codex has fallen back to its defaults, and whatever it says next would hide the real cause.
        if let Some(error) = self.config_error.take() {
            return Err(Refusal::AgentRefused {
                cause: format!("its settings cannot be loaded ({error})"),
            });
        }
        let reply = match (step, outcome) {
            (_, Ok(reply)) => reply,
            // A Codex without goals or a queue starts no such work.
            (Step::Goal | Step::Queue, Err(cause))
                if cause.contains("unknown variant") || cause.contains("feature is disabled") =>
            {
                Value::Null
            }
            // The vault puts a file back where it last saw it, and Codex's database can know better.
            (Step::Queue | Step::Open, Err(cause)) if cause.contains("is archived") => {
                let name = self
                    .proved
                    .as_ref()
                    .and_then(|proved| files::name_of(proved.path()));
                let name = name.as_deref().unwrap_or("its rollout");
                return Err(Refusal::Unsupported(format!(
                    "Codex has this thread on record as archived. Move {name} from sessions/ to archived_sessions/ in \
                     Codex's home, then try again."
                )));
            }
            (Step::Open, Err(cause)) if cause.contains("stale path") => {
                self.take(Step::Explain, out);
                return Ok(());
            }
            (Step::Goal | Step::Queue, Err(cause)) => {
                return no_work(Some(format!(
                    "any goal or queued input, as Codex cannot read those ({cause})"
                )));
            }
            (_, Err(cause)) => return Err(Refusal::AgentRefused { cause }),
        };
        out.events
            .extend(matches!(step, Step::SignIn).then(|| AgentEvent::Payer(offers::payer(&reply))));
        if let (Step::Unarchive, Some(proved)) = (step, &mut self.proved) {
            proved.follow_unarchive(&reply)?;
        }
        let looks_first = self.launch.opening
            == Opening::Resume {
                may_start_work: false,
            };
        let open = if self.mode.is_some() {
            Step::Settings
        } else {
            Step::Open
        };
        let next = match step {
            Step::Greet => {
                write(json!({"method": "initialized"}), out);
                Step::SignIn
            }
            // It would take a turn, and send the request with no key.
            Step::SignIn if reply["account"].is_null() && reply["requiresOpenaiAuth"] == true => {
                let advice = "Run `codex login` in a terminal, then try again.".to_owned();
                return Err(Refusal::NotSignedIn {
                    agent: NAME.to_owned(),
                    advice,
                });
            }
            Step::SignIn if self.proved.as_ref().is_some_and(Proved::is_archived) => Step::Locate,
            Step::Locate => self.confirm_path(&reply).map(|()| Step::Unarchive)?,
            Step::SignIn | Step::Unarchive if looks_first => Step::Goal,
            Step::SignIn | Step::Unarchive => open,
            Step::Goal => {
                let goal = reply["goal"]["objective"]
                    .as_str()
                    .filter(|_| reply["goal"]["status"] == "active");
                no_work(goal.map(pending::goal)).map(|()| Step::Queue)?
            }
            Step::Queue => no_work(pending::queued(
                reply["data"].as_array().map_or(0, Vec::len),
            ))
            .map(|()| open)?,
            Step::Settings => {
                self.own_settings = Some(OwnSettings::new(&reply, self.trust.level()));
                Step::Open
            }
            Step::Open => return self.opened(&reply, out),
            Step::Efforts => {
                self.drop_unsupported_effort(&reply);
                self.become_ready(out);
                return Ok(());
            }
            Step::Explain => {
                self.confirm_path(&reply)?;
                return Err(Refusal::AgentRefused {
                    cause: "it calls the path of the proved rollout stale".to_owned(),
                });
            }
        };
        self.take(next, out);
        Ok(())
    }

    fn confirm_path(&self, reply: &Value) -> Result<(), Refusal> {
        self.proved
            .as_ref()
            .map_or(Ok(()), |proved| proved.confirm(reply))
    }

    fn opened(&mut self, reply: &Value, out: &mut CodecOutput) -> Result<(), Refusal> {
        let unnamed = || Refusal::AgentRefused {
            cause: "it did not say which thread it opened".to_owned(),
        };
        let id: SessionId = reply["thread"]["id"].as_str().ok_or_else(unnamed)?.into();
        match &self.proved {
            None => out.events.push(AgentEvent::IdAssigned(id.clone())),
            Some(_) if id != self.launch.id => return Err(Refusal::opened_another(&id)),
            Some(proved) => proved.confirm(reply)?,
        }
        self.launch.id = id;
        let thread_model = string_or_empty(&reply["model"]);
        self.model = self
            .launch
            .model
            .clone()
            .unwrap_or_else(|| thread_model.clone());
        self.effort = self
            .launch
            .effort
            .clone()
            .or_else(|| reply["reasoningEffort"].as_str().map(str::to_owned));
        self.speed = Speed::named(reply["serviceTier"].as_str().unwrap_or_default());
        self.permissions.update(reply);
        let was_planning = reply["collaborationMode"]["mode"] == "plan";
        self.is_planning |= was_planning && self.launch.permission_mode.is_none();
        self.names_collaboration_mode = was_planning;
        if self.model != thread_model && self.effort != self.launch.effort {
            self.take(Step::Efforts, out);
        } else {
            self.become_ready(out);
        }
        Ok(())
    }

    fn become_ready(&mut self, out: &mut CodecOutput) {
        self.report_permissions(out);
        out.events
            .extend(self.trust.notice().map(AgentEvent::Notice));
        out.events.push(AgentEvent::Ready { pid: self.pid });
        self.ask_what_goes_on(out);
        self.wire.ask(
            Purpose::Hooks,
            "hooks/list",
            json!({"cwds": [self.launch.folder]}),
            out,
        );
    }
}

pub(super) fn greeting() -> Value {
    let client = json!({"name": "smoor", "version": env!("CARGO_PKG_VERSION")});
    json!({"clientInfo": client, "capabilities": {"experimentalApi": true}})
}

fn no_work(work: Option<String>) -> Result<(), Refusal> {
    work.map_or(Ok(()), |work| {
        Err(Refusal::WouldStartWork { work: vec![work] })
    })
}
