//! The checks that a process must pass before it is sent a message: first its settings, and then
//! its sign-in, its payer and its scheduled prompts.

use serde_json::Value;
use smoor_core::Refusal;
use smoor_core::agent::AgentEvent;
use smoor_core::catalog::Payer;

use super::control::{ControlRequest, ControlRequests};
use super::frames::ProcessStatus;
use super::{CodecOptions, notices, settings};
use crate::CodecOutput;
use crate::claude::{API_KEY_VARIABLE, NAME};

/// Decides whether a new Claude Code process is ready for messages, or must be stopped with a
/// refusal.
pub(super) struct Startup {
    options: CodecOptions,
    phase: StartupPhase,
    /// Whether Claude Code's settings turn the sandbox on.
    wants_sandbox: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum StartupPhase {
    AwaitingSettings {
        /// Whether Claude Code's status arrived before its settings had been checked, so that the
        /// status must be requested again.
        missed_status: bool,
    },
    AwaitingStatus,
    Ready,
    Refused,
}

/// The result of [`Startup::check_status`].
pub(super) enum StartupProgress {
    /// The process is not ready: its settings have yet to be checked, or its start has been
    /// refused.
    Incomplete,
    /// The last startup check has passed, and the process is ready for messages.
    BecameReady,
    AlreadyReady,
}

impl Startup {
    pub(super) fn new(options: CodecOptions) -> Self {
        Self {
            options,
            phase: StartupPhase::AwaitingSettings {
                missed_status: false,
            },
            wants_sandbox: false,
        }
    }

    pub(super) fn is_ready(&self) -> bool {
        self.phase == StartupPhase::Ready
    }

    /// Checks the reply to a settings request, which is `None` if Claude Code is too old to answer.
    /// If Claude Code ignores an invalid settings file, Smoor refuses a process that is starting,
    /// and only warns about one that is already ready.
    pub(super) fn check_settings(
        &mut self,
        reply: Option<&Value>,
        requests: &mut ControlRequests,
        out: &mut CodecOutput,
    ) {
        match reply {
            Some(reply) => self.report_settings_problems(reply, out),
            None => {
                let text = format!(
                    "This version of {NAME} cannot report whether its settings are valid. Run \
                     \"claude update\" in a terminal."
                );
                notices::warn_persistently(&text, out);
            }
        }
        if let StartupPhase::AwaitingSettings { missed_status } = self.phase {
            self.phase = StartupPhase::AwaitingStatus;
            if missed_status {
                requests.send(ControlRequest::Status, out);
            }
        }
    }

    /// Checks Claude Code's first status, which is the last step before a new process counts as
    /// ready.
    pub(super) fn check_status(
        &mut self,
        status: &ProcessStatus,
        out: &mut CodecOutput,
    ) -> StartupProgress {
        match self.phase {
            StartupPhase::AwaitingSettings { .. } => {
                self.phase = StartupPhase::AwaitingSettings {
                    missed_status: true,
                };
                StartupProgress::Incomplete
            }
            StartupPhase::AwaitingStatus => match self.validate(status) {
                Ok(()) => {
                    self.phase = StartupPhase::Ready;
                    StartupProgress::BecameReady
                }
                Err(refusal) => {
                    self.refuse(refusal, out);
                    StartupProgress::Incomplete
                }
            },
            StartupPhase::Ready => StartupProgress::AlreadyReady,
            StartupPhase::Refused => StartupProgress::Incomplete,
        }
    }

    /// Reports that the process cannot be used and must be stopped.
    pub(super) fn refuse(&mut self, refusal: Refusal, out: &mut CodecOutput) {
        self.phase = StartupPhase::Refused;
        out.events.push(AgentEvent::Unusable(refusal));
    }

    pub(super) fn warn_if_sandbox_is_missing(&self, status: &ProcessStatus, out: &mut CodecOutput) {
        if self.wants_sandbox && status.sandbox_enabled == Some(false) {
            let text = format!(
                "The sandbox is turned on in {NAME}'s settings but could not start, so commands \
                 run without it. Run /sandbox in {NAME} in a terminal to see what is missing."
            );
            notices::warn(&text, out);
        }
    }

    fn report_settings_problems(&mut self, reply: &Value, out: &mut CodecOutput) {
        let problems = settings::find_problems(reply, &self.options.home, &self.options.folder);
        let is_starting = matches!(self.phase, StartupPhase::AwaitingSettings { .. });
        let has_ignored_file = !problems.ignored_files.is_empty();
        if is_starting && has_ignored_file && !self.options.ignores_invalid_settings {
            let refusal = Refusal::InvalidAgentSettings {
                agent: NAME.to_owned(),
                problems: problems.ignored_files,
            };
            self.refuse(refusal, out);
            return;
        }
        for problem in problems.ignored_files {
            let text = format!(
                "{NAME} is ignoring a whole settings file, including its deny rules, until you \
                 correct this error: {problem}"
            );
            notices::warn_persistently(&text, out);
        }
        for warning in problems.warnings {
            notices::warn_persistently(&warning, out);
        }
        self.wants_sandbox = reply["effective"]["sandbox"]["enabled"] == true;
    }

    fn validate(&self, status: &ProcessStatus) -> Result<(), Refusal> {
        if status.account.is_signed_out() {
            return Err(Refusal::NotSignedIn {
                agent: NAME.to_owned(),
                advice: "Run \"claude auth login\" in a terminal, then try again.".to_owned(),
            });
        }
        if status.account.key_overrides_subscription() {
            self.require_consent_to_api_key()?;
        }
        if self.options.refuses_scheduled_prompts && status.work_in_flight.session_crons > 0 {
            return Err(Refusal::WouldStartWork {
                work: vec!["a scheduled prompt".to_owned()],
            });
        }
        Ok(())
    }

    /// Refuses to bill an API key in place of a subscription, unless the user has chosen the key.
    fn require_consent_to_api_key(&self) -> Result<(), Refusal> {
        match self.options.pay_with {
            Some(Payer::ApiKey) => Ok(()),
            // Smoor hid the key at launch. Only managed settings can override that.
            Some(Payer::Subscription) => Err(Refusal::AgentRefused {
                cause: format!(
                    "it would bill the API key in {API_KEY_VARIABLE}, although you chose to pay \
                     with your subscription (remove the key from {NAME}'s managed settings, or \
                     choose the API key in Smoor's settings)"
                ),
            }),
            _ => Err(Refusal::PayerUnclear {
                agent: NAME.to_owned(),
                variable: API_KEY_VARIABLE.to_owned(),
            }),
        }
    }
}
