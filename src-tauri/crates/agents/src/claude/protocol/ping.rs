//! Keep-warm pings.
//!
//! A ping is a *side question*: a model request that reads the conversation from the cache but is
//! not added to it. Claude Code's reply to a side question has no usage, so the ping's usage is
//! measured as the increase in the process's token totals from before the question to after it.

use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::usage::UsageCounts;
use smoor_core::warm::{PING_TEXT, PingOutcome};

use super::control::{self, ControlRequest, ControlRequests};
use super::frames::ControlResponse;
use super::notices::warn;
use crate::CodecOutput;
use crate::common::json::{array_or_empty, str_or_empty};

const UNAUTHORIZED: u16 = 401;

/// The control requests that make up a ping, in order.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PingRequestStep {
    CheckMcpServers,
    ReadTotalsBefore,
    AskQuestion,
    ReadTotalsAfter,
}

/// Sends keep-warm pings to Claude Code one at a time, and reports exactly one outcome for each
/// ping.
#[derive(Default)]
pub(super) struct Pinger {
    current: Option<RunningPing>,
}

#[derive(Default)]
struct RunningPing {
    number: u64,
    question: QuestionState,
    totals_before: UsageCounts,
    /// Whether a turn or a subagent has also used tokens since the ping began, so that the growth
    /// of the process's totals is not the ping's alone.
    has_other_usage: bool,
}

#[derive(Default)]
enum QuestionState {
    #[default]
    NotSent,
    Sent {
        request_id: String,
    },
    Answered,
    Failed,
}

/// What a keep-warm ping does next, after Claude Code has replied to one of the ping's control
/// requests.
enum AfterStage {
    Continue(PingRequestStep),
    Finish(PingOutcome),
}

impl PingRequestStep {
    pub(super) fn request_body(self) -> Value {
        match self {
            Self::CheckMcpServers => json!({"subtype": "mcp_status"}),
            Self::ReadTotalsBefore | Self::ReadTotalsAfter => {
                json!({"subtype": "get_usage", "skip_behaviors": true})
            }
            Self::AskQuestion => json!({"subtype": "side_question", "question": PING_TEXT}),
        }
    }
}

impl Pinger {
    /// Starts a ping, and abandons any ping that is still running.
    pub(super) fn start(
        &mut self,
        number: u64,
        requests: &mut ControlRequests,
        out: &mut CodecOutput,
    ) {
        self.finish(PingOutcome::Unknown, out);
        self.current = Some(RunningPing {
            number,
            ..RunningPing::default()
        });
        requests.send(
            ControlRequest::Ping(number, PingRequestStep::CheckMcpServers),
            out,
        );
    }

    /// Cancels a ping. A ping that the model has already answered is left to finish, so that its
    /// token usage is measured.
    pub(super) fn cancel(&mut self, number: u64, out: &mut CodecOutput) {
        let Some(ping) = self.current.as_ref().filter(|ping| ping.number == number) else {
            return;
        };
        match ping.question {
            QuestionState::NotSent => self.finish(PingOutcome::Refused, out),
            QuestionState::Sent { .. } => self.finish(PingOutcome::Unknown, out),
            QuestionState::Answered | QuestionState::Failed => {}
        }
    }

    /// Notes that a turn or a subagent has used the model during a ping, so that the increase in
    /// the process's token totals is not the ping's alone.
    pub(super) fn note_other_usage(&mut self) {
        if let Some(ping) = &mut self.current {
            ping.has_other_usage = true;
        }
    }

    /// Ends the ping if Claude Code is about to retry the ping's model request. Left alone, Claude
    /// Code would try ten times, until long after the cache has expired.
    pub(super) fn note_retry(
        &mut self,
        request_id: &str,
        http_status: Option<u16>,
        out: &mut CodecOutput,
    ) {
        if self.current.as_ref().and_then(RunningPing::question_id) != Some(request_id) {
            return;
        }
        if http_status == Some(UNAUTHORIZED) {
            let text = "A keep-warm ping failed because Claude Code is not signed in. Run \
                        \"claude auth login\" in a terminal.";
            warn(text, out);
        }
        // A request that got an HTTP error was not billed. A request that got no response may be.
        let outcome = match http_status {
            Some(_) => PingOutcome::Refused,
            None => PingOutcome::Unknown,
        };
        self.finish(outcome, out);
    }

    /// Handles the reply to one stage of a ping, and starts the next stage or ends the ping.
    pub(super) fn advance(
        &mut self,
        number: u64,
        stage: PingRequestStep,
        reply: &ControlResponse,
        requests: &mut ControlRequests,
        out: &mut CodecOutput,
    ) {
        let Some(ping) = self.current.as_mut().filter(|ping| ping.number == number) else {
            return;
        };
        match ping.handle_reply(stage, reply, out) {
            AfterStage::Continue(next) => {
                let request_id = requests.send_cancellable(ControlRequest::Ping(number, next), out);
                if next == PingRequestStep::AskQuestion {
                    ping.question = QuestionState::Sent { request_id };
                }
            }
            AfterStage::Finish(outcome) => self.finish(outcome, out),
        }
    }

    fn finish(&mut self, outcome: PingOutcome, out: &mut CodecOutput) {
        let Some(ping) = self.current.take() else {
            return;
        };
        if let Some(request_id) = ping.question_id() {
            control::cancel(request_id, out);
        }
        out.events
            .push(AgentEvent::PingFinished(ping.number, outcome));
    }
}

impl RunningPing {
    /// Returns the id of the control request that sent the ping to the model, while that request
    /// awaits its reply.
    fn question_id(&self) -> Option<&str> {
        match &self.question {
            QuestionState::Sent { request_id } => Some(request_id),
            _ => None,
        }
    }

    fn handle_reply(
        &mut self,
        stage: PingRequestStep,
        reply: &ControlResponse,
        out: &mut CodecOutput,
    ) -> AfterStage {
        let body = reply.body();
        if stage == PingRequestStep::AskQuestion {
            self.question = QuestionState::Answered;
        }
        match stage {
            // While a server is connecting, the request's tools would differ from the cached ones.
            PingRequestStep::CheckMcpServers if has_pending_server(body) => {
                AfterStage::Finish(PingOutcome::Refused)
            }
            PingRequestStep::CheckMcpServers => {
                AfterStage::Continue(PingRequestStep::ReadTotalsBefore)
            }
            _ if reply.error_code.as_deref() == Some("unsupported_request") => {
                AfterStage::Finish(PingOutcome::Unsupported)
            }
            PingRequestStep::ReadTotalsBefore if reply.error.is_some() => {
                AfterStage::Finish(PingOutcome::Refused)
            }
            PingRequestStep::ReadTotalsBefore => {
                self.totals_before = token_totals(body);
                self.has_other_usage = false;
                AfterStage::Continue(PingRequestStep::AskQuestion)
            }
            PingRequestStep::AskQuestion => {
                // A synthetic reply is an error message that Claude Code wrote in the model's
                // place.
                if reply.error.is_some() || body["synthetic"] == true {
                    self.question = QuestionState::Failed;
                    let error = reply.error.as_deref();
                    let cause = error.unwrap_or(str_or_empty(&body["response"]));
                    warn(&format!("A keep-warm ping failed. {cause}"), out);
                }
                AfterStage::Continue(PingRequestStep::ReadTotalsAfter)
            }
            PingRequestStep::ReadTotalsAfter => AfterStage::Finish(self.measured_outcome(reply)),
        }
    }

    fn measured_outcome(&self, totals_reply: &ControlResponse) -> PingOutcome {
        if self.has_other_usage || totals_reply.error.is_some() {
            return PingOutcome::Unaccounted;
        }
        let used = increase(self.totals_before, token_totals(totals_reply.body()));
        if used.tokens().prompt() > 0 {
            PingOutcome::Used(used)
        } else if matches!(self.question, QuestionState::Failed) {
            PingOutcome::Refused
        } else {
            PingOutcome::Unaccounted
        }
    }
}

fn has_pending_server(mcp_status: &Value) -> bool {
    let servers = array_or_empty(&mcp_status["mcpServers"]);
    servers.iter().any(|server| server["status"] == "pending")
}

/// The process's token totals over all models. The sums wrap, since only differences matter.
fn token_totals(usage: &Value) -> UsageCounts {
    let by_model = usage["session"]["model_usage"].as_object();
    let sum = |name: &str| {
        let models = by_model.into_iter().flat_map(|models| models.values());
        let counts = models.filter_map(|model| model[name].as_u64());
        counts.fold(0, u64::wrapping_add) as u32
    };
    UsageCounts {
        input: sum("inputTokens"),
        output: sum("outputTokens"),
        cache_read: sum("cacheReadInputTokens"),
        cache_write: sum("cacheCreationInputTokens"),
        cache_write_1h: sum("cacheCreationEphemeral1hInputTokens"),
        web_searches: 0,
    }
}

/// Returns how much each of the process's token totals has grown. A total that has fallen counts as
/// no growth.
fn increase(before: UsageCounts, after: UsageCounts) -> UsageCounts {
    let growth = |before: u32, after: u32| {
        let change = after.wrapping_sub(before).cast_signed();
        change.max(0).cast_unsigned()
    };
    UsageCounts {
        input: growth(before.input, after.input),
        output: growth(before.output, after.output),
        cache_read: growth(before.cache_read, after.cache_read),
        cache_write: growth(before.cache_write, after.cache_write),
        cache_write_1h: growth(before.cache_write_1h, after.cache_write_1h),
        web_searches: 0,
    }
}
