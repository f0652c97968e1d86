//! The checks that a process must pass before it gets a message, and the permissions that are in force in it.

use std::path::PathBuf;

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentEvent, Choice, Permissions};
use smoor_core::catalog::Payer;
use smoor_core::notices::Notice;

use super::frames::Status;
use super::prompts::OVERAGE_DIALOG;
use super::{Protocol, Purpose, settings};
use crate::CodecOutput;
use crate::claude::payer::KEY_VARIABLE;
use crate::claude::{NAME, modes};

/// What the codec knows of how its process was started.
#[derive(Default)]
pub(in crate::claude) struct Setup {
    pub home: PathBuf,
    pub folder: PathBuf,
    /// The user has not agreed to any timers that come back with the conversation.
    pub refuses_timers: bool,
    pub ignores_invalid_settings: bool,
    /// The user has trusted the folder in Smoor. In an untrusted folder Claude Code drops the project's allow rules.
    pub trusts_folder: bool,
    /// The user has chosen in Smoor to bypass the checks.
    pub was_bypass_chosen: bool,
    /// The user's answer to which should pay, when there is both a key and a subscription.
    pub pay_with: Option<Payer>,
    /// The mode that the process was given because its transcript was left in it.
    pub left_in_mode: Option<String>,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub(super) enum Phase {
    #[default]
    AwaitsSettings,
    /// The status came before the settings, and must be asked for again.
    MissedStatus,
    AwaitsStatus,
    Ready,
    Refused,
}

impl Protocol {
    pub(super) fn check_settings(&mut self, answer: Option<&Value>, out: &mut CodecOutput) {
        let is_starting = matches!(self.phase, Phase::AwaitsSettings | Phase::MissedStatus);
        if let Some(answer) = answer {
            let mistakes = settings::mistakes(answer, &self.setup.home, &self.setup.folder);
            let problems = mistakes.skipped_files;
            if is_starting && !problems.is_empty() && !self.setup.ignores_invalid_settings {
                return self.refuse(
                    Refusal::InvalidAgentSettings {
                        agent: NAME.to_owned(),
                        problems,
                    },
                    out,
                );
            }
            let skipped = |problem| {
                format!(
                    "{NAME} is ignoring a whole settings file, with its deny rules, until you correct it. {problem}"
                )
            };
            let warnings = problems.into_iter().map(skipped).chain(mistakes.warnings);
            out.events
                .extend(warnings.map(Notice::persistent).map(AgentEvent::Notice));
            self.wants_sandbox = answer["effective"]["sandbox"]["enabled"] == true;
        } else {
            let text = format!(
                "This {NAME} cannot say whether its settings are valid. Run `claude update`."
            );
            out.events
                .push(AgentEvent::Notice(Notice::persistent(text)));
        }
        if self.phase == Phase::MissedStatus {
            self.ask(Purpose::Status, out);
        }
        if is_starting {
            self.phase = Phase::AwaitsStatus;
        }
    }

    /// Finishes the start if it is this status that the start waits for. Returns whether the process is ready.
    pub(super) fn finish_start(&mut self, status: &Status, out: &mut CodecOutput) -> bool {
        match self.phase {
            Phase::AwaitsSettings => self.phase = Phase::MissedStatus,
            Phase::AwaitsStatus => match self.check_status(status) {
                Ok(()) => self.become_ready(status, out),
                Err(refusal) => self.refuse(refusal, out),
            },
            Phase::MissedStatus | Phase::Ready | Phase::Refused => {}
        }
        self.phase == Phase::Ready
    }

    pub(super) fn refuse(&mut self, refusal: Refusal, out: &mut CodecOutput) {
        self.phase = Phase::Refused;
        out.events.push(AgentEvent::Unusable(refusal));
    }

    /// Reports the permissions in force, if they have changed.
    pub(super) fn note_permissions(&mut self, mode: String, out: &mut CodecOutput) {
        // The sandbox holds only shell commands, so it does not make up for bypassing the checks.
        let sandbox = self.has_sandbox.then(|| "shell commands only".to_owned());
        let permissions = Permissions {
            skips_checks: mode == modes::BYPASS,
            mode,
            sandbox,
        };
        if self.permissions.as_ref() != Some(&permissions) {
            self.permissions = Some(permissions.clone());
            out.events.push(AgentEvent::Permissions(permissions));
        }
    }

    /// Handles a change of mode in a running process, which the next process is to keep. A return to a bypass that
    /// came from the settings is not kept, or it would outlast those settings with no confirmation.
    pub(super) fn change_mode(&mut self, mode: String, out: &mut CodecOutput) {
        self.note_permissions(mode.clone(), out);
        let is_kept = mode != modes::BYPASS || self.setup.was_bypass_chosen;
        out.events.push(if is_kept {
            AgentEvent::ChoiceApplied(Choice::Mode(mode))
        } else {
            AgentEvent::ModeCleared
        });
    }

    /// The request that opens the session. It can be repeated, and its reply is the status.
    pub(super) fn initialize_request(&self) -> Value {
        let mut request =
            json!({"subtype": "initialize", "supportedDialogKinds": [OVERAGE_DIALOG]});
        if self.setup.trusts_folder && self.phase != Phase::Ready {
            request["workspaceTrust"] =
                json!({"accepted": true, "directory": self.setup.folder.to_string_lossy()});
        }
        request
    }

    pub(super) fn mode(&self) -> Option<&str> {
        self.permissions
            .as_ref()
            .map(|permissions| permissions.mode.as_str())
    }

    fn check_status(&self, status: &Status) -> Result<(), Refusal> {
        if status.account.is_signed_out() {
            let advice = "Run `claude auth login` in a terminal, then try again.".to_owned();
            return Err(Refusal::NotSignedIn {
                agent: NAME.to_owned(),
                advice,
            });
        }
        if status.account.key_overrides_subscription() {
            match self.setup.pay_with {
                Some(Payer::ApiKey) => {}
                Some(Payer::Subscription) => {
                    let cause = format!(
                        "it uses {KEY_VARIABLE} although agents.claude.pay_with is \"subscription\" (remove that key \
                         from its managed settings, or change pay_with)"
                    );
                    return Err(Refusal::AgentRefused { cause });
                }
                Some(Payer::Provider) | None => {
                    return Err(Refusal::PayerUnclear {
                        agent: NAME.to_owned(),
                        variable: KEY_VARIABLE.to_owned(),
                    });
                }
            }
        }
        if self.setup.refuses_timers && status.work_in_flight.session_crons > 0 {
            return Err(Refusal::WouldStartWork {
                work: vec!["a scheduled prompt".to_owned()],
            });
        }
        Ok(())
    }

    fn become_ready(&mut self, status: &Status, out: &mut CodecOutput) {
        self.phase = Phase::Ready;
        self.note_status(status, out);
        let kept_mode = self
            .setup
            .left_in_mode
            .take()
            .filter(|mode| self.mode() == Some(mode));
        out.events
            .extend(kept_mode.map(Choice::Mode).map(AgentEvent::ChoiceApplied));
        if self.wants_sandbox && status.sandbox_enabled == Some(false) {
            out.events.push(AgentEvent::Notice(Notice::warning(format!(
                "The sandbox is turned on in {NAME}'s settings, but could not start, so commands run without it. Run \
                 /sandbox in a terminal to see what is missing."
            ))));
        }
        out.events.extend([
            AgentEvent::Payer(status.account.payer()),
            AgentEvent::Ready { pid: status.pid },
        ]);
        self.ask(Purpose::Servers, out);
    }

    pub(super) fn note_status(&mut self, status: &Status, out: &mut CodecOutput) {
        self.has_sandbox = status.sandbox_enabled == Some(true);
        if let Some(mode) = &status.current_permission_mode {
            self.note_permissions(mode.clone(), out);
        }
    }
}
