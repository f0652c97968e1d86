//! The requests from a bare process to an open thread. Each is sent when the one before is answered.

use std::path::Path;

use serde_json::{Value, json};
use smoor_core::agent::{AgentEvent, Choice, Opening};
use smoor_core::usage::Speed;
use smoor_core::{Refusal, SessionId};

use super::sending::PLAN_MODE;
use super::wire::write;
use super::{Protocol, Purpose, offers};
use crate::Translation;
use crate::codex::{NAME, files, pending};

#[derive(Clone, Copy)]
pub(super) enum Step {
    Greet,
    SignIn,
    Unarchive,
    Goal,
    Queue,
    Open,
}

/// The rollout that was proved.
pub(crate) struct Proved {
    pub name: Option<String>,
    pub is_archived: bool,
}

impl Protocol {
    pub(super) fn take(&mut self, step: Step, out: &mut Translation) {
        let thread = json!({"threadId": self.launch.id});
        let (method, params) = match step {
            Step::Greet => ("initialize", greeting()),
            Step::SignIn => ("account/read", json!({})),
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
                let name = self.proved.as_ref().and_then(|proved| proved.name.as_deref()).unwrap_or("its rollout");
                return Err(Refusal::Unsupported(format!(
                    "Codex has this thread on record as archived. Move {name} from sessions/ to archived_sessions/ in \
                     Codex's home, then try again."
                )));
            }
            (Step::Goal | Step::Queue, Err(cause)) => {
                return no_work(Some(format!("any goal or queued input, as Codex cannot read those ({cause})")));
            }
            (_, Err(cause)) => return Err(Refusal::AgentRefused { cause }),
        };
        out.events.extend(matches!(step, Step::SignIn).then(|| AgentEvent::Pays(offers::payer(&reply))));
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
            Step::SignIn if self.proved.as_ref().is_some_and(|proved| proved.is_archived) => Step::Unarchive,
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
        };
        self.take(next, out);
        Ok(())
    }

    fn opened(&mut self, reply: &Value, out: &mut Translation) -> Result<(), Refusal> {
        let unnamed = || Refusal::AgentRefused { cause: "it did not say which thread it opened".to_owned() };
        let id: SessionId = reply["thread"]["id"].as_str().ok_or_else(unnamed)?.into();
        let path = reply["thread"]["path"].as_str().unwrap_or_default();
        match &self.proved {
            None => out.events.push(AgentEvent::Named(id.clone())),
            Some(_) if id != self.launch.id => return Err(Refusal::opened_another(&id)),
            Some(proved) if files::name_of(Path::new(path)) != proved.name => {
                return Err(Refusal::AgentRefused {
                    cause: format!("it opened {path}, which is not the file that was proved"),
                });
            }
            Some(_) => {}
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
