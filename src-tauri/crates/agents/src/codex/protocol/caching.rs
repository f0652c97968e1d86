//! Reports what the thread's requests have cached, and sends keep-warm pings.
//!
//! A ping is a `thread/sample` request, which runs the model on the conversation without adding to
//! it. Codex cannot cancel a sample once it has been sent.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Value, json};
use smoor_core::agent::AgentEvent;
use smoor_core::notices::Notice;
use smoor_core::usage::{ResponseKey, Speed, UnixMillis, UsageCounts, UsageRecord};
use smoor_core::warm::{PING_TEXT, PingOutcome};
use uuid::Uuid;

use super::client::{RequestPurpose, ThreadClient};
use super::rpc::RpcResult;
use super::turn::TurnState;
use crate::CodecOutput;
use crate::common::json::{str_or_empty, token_count};

/// Matches the errors which mean that Codex's sign-in or key was not accepted.
static SIGNED_OUT_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)status:? 401|unauthorized|(sign|log) in again").expect("the pattern is tested")
});

/// Matches the errors which mean that a request was refused before it could be billed.
static UNBILLED_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?i)status:? [45]\d\d|invalid_request_error|",
        "usage limit|high demand|source turn must be"
    );
    Regex::new(pattern).expect("the pattern is tested")
});

/// Turns Codex's running token totals into one usage event for each request.
#[derive(Default)]
pub(super) struct UsageTracker {
    /// The model of the latest turn. A model that is chosen during a turn does not affect that
    /// turn.
    model: String,
    speed: Speed,
    /// The running token total that Codex last reported, kept because Codex repeats it after a
    /// resume and after an interrupt.
    last_total: Value,
}

impl UsageTracker {
    pub(super) fn on_settings_reported(&mut self, settings: &Value) {
        self.speed = Speed::named(str_or_empty(&settings["serviceTier"]));
    }

    pub(super) fn on_turn_started(&mut self, model: &str) {
        model.clone_into(&mut self.model);
    }

    pub(super) fn on_usage_updated(
        &mut self,
        params: &Value,
        turn: &TurnState,
        out: &mut CodecOutput,
    ) {
        let total = &params["tokenUsage"]["total"];
        if self.last_total == *total {
            return;
        }
        self.last_total = total.clone();

        let last = &params["tokenUsage"]["last"];
        let all_input = token_count(&last["inputTokens"]);
        if all_input == 0 || !turn.is_conversation_turn(params["turnId"].as_str()) {
            return;
        }
        let cache_read = token_count(&last["cachedInputTokens"]);
        let cache_write = token_count(&last["cacheWriteInputTokens"]);
        let counts = UsageCounts {
            input: all_input
                .saturating_sub(cache_read)
                .saturating_sub(cache_write),
            output: token_count(&last["outputTokens"]),
            cache_read,
            cache_write,
            ..UsageCounts::default()
        };
        let key = ResponseKey::of(Uuid::new_v4());
        let request = UsageRecord {
            speed: self.speed,
            ..UsageRecord::complete(key, UnixMillis::UNKNOWN, counts)
        };
        out.events.push(AgentEvent::Usage {
            model: self.model.clone(),
            request,
        });
        // Codex never says when it sends a request. The next one is sent no earlier than now.
        out.events.push(AgentEvent::Requesting);
    }
}

/// Sends keep-warm pings. A ping has to name the thread's latest turn, so a process that has not
/// yet run a turn first asks Codex for that turn's id.
#[derive(Default)]
pub(super) struct Pinger {
    /// The number of the ping that has not been sent yet, because the id of the thread's latest
    /// turn is still being looked up. A ping can be cancelled only at this stage.
    unsent: Option<u64>,
}

impl Pinger {
    pub(super) fn ping(
        &mut self,
        number: u64,
        latest_turn: Option<&str>,
        client: &mut ThreadClient,
        out: &mut CodecOutput,
    ) {
        if let Some(turn) = latest_turn {
            send_sample(number, turn, client, out);
        } else {
            self.unsent = Some(number);
            let params = json!({"threadId": client.thread(), "limit": 1});
            client.request(RequestPurpose::LatestTurn, "thread/turns/list", params, out);
        }
    }

    pub(super) fn cancel(&mut self, number: u64, out: &mut CodecOutput) {
        if self.unsent == Some(number) {
            self.unsent = None;
            out.events
                .push(AgentEvent::PingFinished(number, PingOutcome::Refused));
        }
    }

    pub(super) fn on_turns_listed(
        &mut self,
        turns: &Value,
        client: &mut ThreadClient,
        out: &mut CodecOutput,
    ) {
        let Some(number) = self.unsent.take() else {
            return;
        };
        match turns["data"][0]["id"].as_str() {
            Some(turn) => send_sample(number, turn, client, out),
            None => out
                .events
                .push(AgentEvent::PingFinished(number, PingOutcome::Unsupported)),
        }
    }
}

fn send_sample(number: u64, turn: &str, client: &mut ThreadClient, out: &mut CodecOutput) {
    let params = json!({"threadId": client.thread(), "expectedTurnId": turn, "prompt": PING_TEXT});
    client.request(RequestPurpose::Ping(number), "thread/sample", params, out);
}

/// Reports how a ping ended.
pub(super) fn finish_ping(number: u64, result: RpcResult, out: &mut CodecOutput) {
    let outcome = match result {
        Ok(usage) => sample_usage(&usage),
        Err(cause) if SIGNED_OUT_ERROR.is_match(&cause) => {
            // The cause is not shown, because a provider can quote the API key in its error.
            let text = "A keep-warm ping was refused because Codex is not signed in. Run \
                        \"codex login\" in a terminal, or check your provider's API key.";
            out.events.push(AgentEvent::Notice(Notice::warning(text)));
            PingOutcome::Refused
        }
        Err(cause) if cause.contains("unknown variant") => PingOutcome::Unsupported,
        Err(cause) if UNBILLED_ERROR.is_match(&cause) => PingOutcome::Refused,
        Err(_) => PingOutcome::Unknown,
    };
    out.events.push(AgentEvent::PingFinished(number, outcome));
}

/// Reads the token usage of a ping's model request. Codex does not report cache writes for such a
/// request, so all input that was not read from the cache counts as written.
fn sample_usage(usage: &Value) -> PingOutcome {
    let all_input = token_count(&usage["inputTokens"]);
    if all_input == 0 {
        return PingOutcome::Unaccounted;
    }
    let cache_read = token_count(&usage["cachedInputTokens"]);
    PingOutcome::Used(UsageCounts {
        cache_read,
        cache_write: all_input.saturating_sub(cache_read),
        output: token_count(&usage["outputTokens"]),
        ..UsageCounts::default()
    })
}
