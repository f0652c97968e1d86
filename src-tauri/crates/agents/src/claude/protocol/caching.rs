//! What the conversation's requests have cached, and pings. A ping is a side question, whose reply has
//! no usage: that is the rise of the process's totals across it.

use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::usage::{ResponseKey, Speed, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{PING_TEXT, PingOutcome};

use super::frames::{Response, StreamEvent};
use super::notices::warn;
use super::{Protocol, Purpose, write};
use crate::CodecOutput;
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty, token_count};

const UNAUTHORIZED: u16 = 401;
/// Any other command may change the tools or the system prompt.
const HARMLESS_COMMANDS: [&str; 7] = [
    "/color", "/context", "/cost", "/help", "/rename", "/status", "/usage",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Servers,
    Before,
    Question,
    After,
}

#[derive(Default)]
pub(super) struct Flight {
    number: u64,
    /// The id of its question, from when that is sent until it is answered.
    question: Option<String>,
    is_sent: bool,
    before: UsageCounts,
    has_failed: bool,
    /// A turn or a subagent has added to the totals meanwhile.
    pub is_shared: bool,
}

pub(super) fn may_change_prefix(text: &str) -> bool {
    text.split_whitespace()
        .next()
        .is_some_and(|word| word.starts_with('/') && !HARMLESS_COMMANDS.contains(&word))
}

impl Step {
    pub(super) fn request(self) -> Value {
        match self {
            Self::Servers => json!({"subtype": "mcp_status"}),
            Self::Before | Self::After => json!({"subtype": "get_usage", "skip_behaviors": true}),
            Self::Question => json!({"subtype": "side_question", "question": PING_TEXT}),
        }
    }
}

impl Protocol {
    pub(super) fn note_usage(&mut self, event: &StreamEvent, out: &mut CodecOutput) {
        let usage = &event.message["usage"];
        if usage.is_object() {
            let hour = token_count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]);
            let counts = UsageCounts {
                input: token_count(&usage["input_tokens"]),
                cache_read: token_count(&usage["cache_read_input_tokens"]),
                cache_write: token_count(&usage["cache_creation_input_tokens"]).max(hour),
                cache_write_1h: hour,
                ..UsageCounts::default()
            };
            let request = UsageRecord {
                speed: Speed::named(str_or_empty(&usage["speed"])),
                is_regional: usage["inference_geo"] == "us",
                // A gateway can use a message's id again.
                ..UsageRecord::complete(
                    ResponseKey::of(uuid::Uuid::new_v4()),
                    UnixMillis::UNKNOWN,
                    counts,
                )
            };
            self.request = Some((string_or_empty(&event.message["model"]), request));
        } else if let Some((_, request)) = self.request.as_mut().filter(|_| event.usage.is_object())
        {
            let counts = &mut request.counts;
            counts.output = token_count(&event.usage["output_tokens"]);
            // Some gateways know these only at the end.
            counts.cache_read = counts
                .cache_read
                .max(token_count(&event.usage["cache_read_input_tokens"]));
            counts.cache_write = counts
                .cache_write
                .max(token_count(&event.usage["cache_creation_input_tokens"]));
        } else {
            return;
        }
        out.events.extend(
            self.request
                .clone()
                .map(|(model, request)| AgentEvent::Usage { model, request }),
        );
    }

    pub(super) fn ping(&mut self, number: u64, out: &mut CodecOutput) {
        self.end_ping(PingOutcome::Unknown, out);
        self.ping = Some(Flight {
            number,
            ..Flight::default()
        });
        self.ask(Purpose::Ping(number, Step::Servers), out);
    }

    /// One that has its answer is left to fetch its usage.
    pub(super) fn cancel_ping(&mut self, number: u64, out: &mut CodecOutput) {
        match self.ping.as_ref().filter(|ping| ping.number == number) {
            Some(Flight { is_sent: false, .. }) => self.end_ping(PingOutcome::Refused, out),
            Some(Flight {
                question: Some(_), ..
            }) => self.end_ping(PingOutcome::Unknown, out),
            _ => {}
        }
    }

    /// Left alone, it would try ten times, long past the cache's end. An error with a status is not billed.
    pub(super) fn ping_is_retried(
        &mut self,
        question: &str,
        status: Option<u16>,
        out: &mut CodecOutput,
    ) {
        if self
            .ping
            .as_ref()
            .is_some_and(|ping| ping.question.as_deref() == Some(question))
        {
            if status == Some(UNAUTHORIZED) {
                warn(
                    "A keep-warm ping was refused for want of a sign-in. Run `claude auth login` in a terminal.",
                    out,
                );
            }
            self.end_ping(
                if status.is_some() {
                    PingOutcome::Refused
                } else {
                    PingOutcome::Unknown
                },
                out,
            );
        }
    }

    pub(super) fn ping_moved(
        &mut self,
        number: u64,
        step: Step,
        reply: Response,
        out: &mut CodecOutput,
    ) {
        let Some(ping) = self.ping.as_mut().filter(|ping| ping.number == number) else {
            return;
        };
        ping.question.take_if(|_| step == Step::Question);
        let answer = reply.response.unwrap_or_default();
        let next = match step {
            // Its tools would not be those that are cached.
            Step::Servers
                if array_or_empty(&answer["mcpServers"])
                    .iter()
                    .any(|server| server["status"] == "pending") =>
            {
                Err(PingOutcome::Refused)
            }
            Step::Servers => Ok(Step::Before),
            _ if reply.error_code.as_deref() == Some("unsupported_request") => {
                Err(PingOutcome::Unsupported)
            }
            Step::Before if reply.error.is_some() => Err(PingOutcome::Refused),
            Step::Before => {
                (ping.before, ping.is_shared, ping.is_sent) = (totals(&answer), false, true);
                Ok(Step::Question)
            }
            Step::Question => {
                ping.has_failed = reply.error.is_some() || answer["synthetic"] == true;
                if ping.has_failed {
                    let cause = reply
                        .error
                        .as_deref()
                        .unwrap_or(str_or_empty(&answer["response"]));
                    warn(&format!("A keep-warm ping failed. {cause}"), out);
                }
                Ok(Step::After)
            }
            Step::After => Err(match rise(ping.before, totals(&answer)) {
                _ if ping.is_shared || reply.error.is_some() => PingOutcome::Unaccounted,
                used if used.tokens().prompt() > 0 => PingOutcome::Used(used),
                _ if ping.has_failed => PingOutcome::Refused,
                _ => PingOutcome::Unaccounted,
            }),
        };
        match next {
            Ok(step) => {
                let id = self.ask_under_id(Purpose::Ping(number, step), out);
                self.ping
                    .iter_mut()
                    .filter(|_| step == Step::Question)
                    .for_each(|ping| ping.question = Some(id.clone()));
            }
            Err(outcome) => self.end_ping(outcome, out),
        }
    }

    fn end_ping(&mut self, outcome: PingOutcome, out: &mut CodecOutput) {
        let Some(Flight {
            number, question, ..
        }) = self.ping.take()
        else {
            return;
        };
        if let Some(question) = question {
            write(
                json!({"type": "control_cancel_request", "request_id": question}),
                out,
            );
        }
        out.events.push(AgentEvent::PingFinished(number, outcome));
    }
}

/// Over all models. They wrap, since only differences matter.
fn totals(usage: &Value) -> UsageCounts {
    let sum = |name: &str| {
        let models = usage["session"]["model_usage"]
            .as_object()
            .into_iter()
            .flat_map(|models| models.values());
        models
            .filter_map(|model| model[name].as_u64())
            .fold(0, u64::wrapping_add) as u32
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

/// A total that has fallen has not risen.
fn rise(before: UsageCounts, after: UsageCounts) -> UsageCounts {
    let rise = |count: fn(&UsageCounts) -> u32| {
        count(&after)
            .wrapping_sub(count(&before))
            .cast_signed()
            .max(0)
            .cast_unsigned()
    };
    UsageCounts {
        input: rise(|it| it.input),
        output: rise(|it| it.output),
        cache_read: rise(|it| it.cache_read),
        cache_write: rise(|it| it.cache_write),
        cache_write_1h: rise(|it| it.cache_write_1h),
        web_searches: 0,
    }
}
