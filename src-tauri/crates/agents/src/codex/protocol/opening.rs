//! The requests from a bare process to an open thread. Each is sent when the one before is answered.

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Choice, Opening};
use smoor_core::usage::Speed;
use smoor_core::{Refusal, SessionId};

use super::sending::PLAN_MODE;
use super::wire::write;
use super::{Protocol, Proved, Purpose, offers};
use crate::Translation;
use crate::codex::{NAME, files, pending};

#[derive(Clone, Copy)]
pub(super) enum Step {
    Greet,
    SignIn,
    /// Asks where an archived thread is, before Codex moves its file.
    Locate,
    Unarchive,
    Goal,
    Queue,
    Open,
    /// Asks where the thread is, after Codex has refused the proved path.
    Explain,
}

impl Protocol {
    pub(super) fn take(&mut self, step: Step, out: &mut Translation) {
        let thread = json!({"threadId": self.launch.id});
        let (method, params) = match step {
            Step::Greet => ("initialize", greeting()),
            Step::SignIn => ("account/read", json!({})),
            Step::Locate | Step::Explain => ("thread/read", thread),
            Step::Unarchive => ("thread/unarchive", thread),
            Step::Goal => ("thread/goal/get", thread),
            Step::Queue => ("thread/queue/list", thread),
            Step::Open => {
                let mode = self.approvals();
                let mut params = json!({"cwd": self.launch.folder, "approvalPolicy": mode, "model": self.launch.model});
                if self.launch.opening == Opening::New {
                    ("thread/start", params)
                } else {
                    (params["threadId"], params["excludeTurns"]) = (json!(self.launch.id), json!(true));
                    // Codex opens this path or refuses it. By the id alone it would open what its database names.
                    params["path"] = json!(self.proved.as_ref().and_then(|proved| proved.path().to_str()));
                    ("thread/resume", params)
                }
            }
        };
        self.wire.ask(Purpose::Opening(step), method, params, out);
    }

    pub(super) fn taken(
        &mut self,
        step: Step,
        outcome: Result<Value, String>,
        out: &mut Translation,
    ) -> Result<(), Refusal> {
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
                let name = self.proved.as_ref().and_then(|proved| files::name_of(proved.path()));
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
                return no_work(Some(format!("any goal or queued input, as Codex cannot read those ({cause})")));
            }
            (_, Err(cause)) => return Err(Refusal::AgentRefused { cause }),
        };
        out.events.extend(matches!(step, Step::SignIn).then(|| AgentEvent::Pays(offers::payer(&reply))));
        if let (Step::Unarchive, Some(proved)) = (step, &mut self.proved) {
            proved.follow_unarchive(&reply)?;
        }
        let looks_first = self.launch.opening == Opening::Resume { may_start_work: false };
        let next = match step {
            Step::Greet => {
                write(json!({"method": "initialized"}), out);
                Step::SignIn
            }
            // It would take a turn, and send the request with no key.
            Step::SignIn if reply["account"].is_null() && reply["requiresOpenaiAuth"] == true => {
                let advice = "Run `codex login` in a terminal, then try again.".to_owned();
                return Err(Refusal::NotSignedIn { agent: NAME.to_owned(), advice });
            }
            Step::SignIn if self.proved.as_ref().is_some_and(Proved::is_archived) => Step::Locate,
            Step::Locate => self.confirm_path(&reply).map(|()| Step::Unarchive)?,
            Step::SignIn | Step::Unarchive if looks_first => Step::Goal,
            Step::SignIn | Step::Unarchive => Step::Open,
            Step::Goal => {
                let goal = reply["goal"]["objective"].as_str().filter(|_| reply["goal"]["status"] == "active");
                no_work(goal.map(pending::goal)).map(|()| Step::Queue)?
            }
            Step::Queue => {
                no_work(pending::queued(reply["data"].as_array().map_or(0, Vec::len))).map(|()| Step::Open)?
            }
            Step::Open => return self.opened(&reply, out),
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
        self.proved.as_ref().map_or(Ok(()), |proved| proved.confirm(reply))
    }

    fn opened(&mut self, reply: &Value, out: &mut Translation) -> Result<(), Refusal> {
        let unnamed = || Refusal::AgentRefused { cause: "it did not say which thread it opened".to_owned() };
        let id: SessionId = reply["thread"]["id"].as_str().ok_or_else(unnamed)?.into();
        match &self.proved {
            None => out.events.push(AgentEvent::Named(id.clone())),
            Some(_) if id != self.launch.id => return Err(Refusal::opened_another(&id)),
            Some(proved) => proved.confirm(reply)?,
        }
        self.launch.id = id;
        self.model = reply["model"].as_str().unwrap_or_default().to_owned();
        self.speed = Speed::named(reply["serviceTier"].as_str().unwrap_or_default());
        self.has_full_access = reply["sandbox"]["type"] == "dangerFullAccess";
        self.has_planned = reply["collaborationMode"]["mode"] == "plan";
        if self.has_planned && self.launch.permission_mode.is_none() {
            self.choose(Choice::Mode(PLAN_MODE.to_owned()), out);
        }
        if let (None, Some(effort)) = (&self.launch.effort, reply["reasoningEffort"].as_str()) {
            self.choose(Choice::Effort(effort.to_owned()), out);
        }
        out.events.push(AgentEvent::Ready { pid: self.pid });
        self.ask_what_goes_on(out);
        Ok(())
    }
}

pub(super) fn greeting() -> Value {
    let client = json!({"name": "smoor", "version": env!("CARGO_PKG_VERSION")});
    json!({"clientInfo": client, "capabilities": {"experimentalApi": true}})
}

fn no_work(work: Option<String>) -> Result<(), Refusal> {
    work.map_or(Ok(()), |work| Err(Refusal::WouldStartWork { work: vec![work] }))
}
