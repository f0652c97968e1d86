//! What the thread's requests have cached, and pings. A ping is a sample, which cannot be called back.

use std::mem;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::usage::{ResponseKey, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{PING_TEXT, PingOutcome};

use super::{Protocol, Purpose};
use crate::CodecOutput;
use crate::common::json::token_count;

impl Protocol {
    /// Codex repeats its last usage after a resume and an interrupt, and never says when a request is
    /// sent. That is no earlier than the end of the one before.
    pub(super) fn note_usage(&mut self, params: &Value, out: &mut CodecOutput) {
        let (total, last) = (
            &params["tokenUsage"]["total"],
            &params["tokenUsage"]["last"],
        );
        let is_new = mem::replace(&mut self.total_usage, total.clone()) != *total;
        let [all, cache_read, cache_write, output] = [
            "inputTokens",
            "cachedInputTokens",
            "cacheWriteInputTokens",
            "outputTokens",
        ]
        .map(|name| token_count(&last[name]));
        if is_new
            && all > 0
            && self.turn.as_deref() == params["turnId"].as_str()
            && !self.is_compacting
        {
            let input = all.saturating_sub(cache_read).saturating_sub(cache_write);
            let counts = UsageCounts {
                input,
                output,
                cache_read,
                cache_write,
                ..UsageCounts::default()
            };
            let request = UsageRecord {
                speed: self.speed,
                ..UsageRecord::complete(
                    ResponseKey::of(uuid::Uuid::new_v4()),
                    UnixMillis::UNKNOWN,
                    counts,
                )
            };
            out.events.extend([
                AgentEvent::Usage {
                    model: self.turn_model.clone(),
                    request,
                },
                AgentEvent::Requesting,
            ]);
        }
    }

    /// A sample names the latest turn, which a process that has resumed must ask for.
    pub(super) fn ping(&mut self, number: u64, out: &mut CodecOutput) {
        match self.ended_turn.clone() {
            Some(turn) => self.sample(number, &turn, out),
            None => {
                let params = json!({"threadId": self.launch.id, "limit": 1});
                self.unsent_ping = Some(number);
                self.wire
                    .ask(Purpose::LatestTurn, "thread/turns/list", params, out);
            }
        }
    }

    pub(super) fn cancel_ping(&mut self, number: u64, out: &mut CodecOutput) {
        let unsent = self.unsent_ping.take_if(|unsent| *unsent == number);
        out.events
            .extend(unsent.map(|number| AgentEvent::PingFinished(number, PingOutcome::Refused)));
    }

    pub(super) fn latest_turn_known(&mut self, turns: &Value, out: &mut CodecOutput) {
        match (self.unsent_ping.take(), turns["data"][0]["id"].as_str()) {
            (Some(number), Some(turn)) => self.sample(number, turn, out),
            (Some(number), None) => out
                .events
                .push(AgentEvent::PingFinished(number, PingOutcome::Unsupported)),
            (None, _) => {}
        }
    }

    fn sample(&mut self, number: u64, turn: &str, out: &mut CodecOutput) {
        let params =
            json!({"threadId": self.launch.id, "expectedTurnId": turn, "prompt": PING_TEXT});
        self.wire
            .ask(Purpose::Ping(number), "thread/sample", params, out);
    }
}

/// Reports how a ping ended.
pub(super) fn finish_ping(number: u64, reply: Result<Value, String>, out: &mut CodecOutput) {
    static SIGNED_OUT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)status:? 401|unauthorized|(sign|log) in again")
            .expect("the pattern is tested")
    });
    // The cause is not shown, because a provider can quote the key in it.
    if reply
        .as_ref()
        .is_err_and(|cause| SIGNED_OUT.is_match(cause))
    {
        let text = "A keep-warm ping was refused because Codex is not signed in. Run `codex login` in a terminal, or \
                    check your provider's key.";
        out.events.extend([
            AgentEvent::Notice(Notice::warning(text)),
            AgentEvent::PingFinished(number, PingOutcome::Refused),
        ]);
    } else {
        out.events
            .push(AgentEvent::PingFinished(number, outcome(reply)));
    }
}

/// A sample does not say what it wrote to the cache, so all that it did not read counts as written.
fn outcome(reply: Result<Value, String>) -> PingOutcome {
    static UNBILLED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)status:? [45]\d\d|invalid_request_error|usage limit|high demand|source turn must be";
        Regex::new(pattern).expect("the pattern is tested")
    });
    match reply {
        Ok(usage) => match ["inputTokens", "cachedInputTokens", "outputTokens"]
            .map(|name| token_count(&usage[name]))
        {
            [0, ..] => PingOutcome::Unaccounted,
            [all, cache_read, output] => PingOutcome::Used(UsageCounts {
                cache_read,
                cache_write: all.saturating_sub(cache_read),
                output,
                ..UsageCounts::default()
            }),
        },
        Err(cause) if cause.contains("unknown variant") => PingOutcome::Unsupported,
        Err(cause) if UNBILLED.is_match(&cause) => PingOutcome::Refused,
        Err(_) => PingOutcome::Unknown,
    }
}
