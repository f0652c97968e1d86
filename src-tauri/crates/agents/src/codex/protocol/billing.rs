//! Who pays for Codex's requests, and how much of a subscription's usage limits is used.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::catalog::{Payer, UsageWindow};

use crate::common::json::string_or_empty;

const MINUTES_PER_DAY: u64 = 24 * 60;

/// Reads who is billed for Codex's requests from the reply to `account/read`.
pub(super) fn payer(reply: &Value) -> Payer {
    let uses_openai = reply["requiresOpenaiAuth"] == true;
    match reply["account"]["type"].as_str() {
        Some("chatgpt") if uses_openai => Payer::Subscription,
        Some("apiKey") if uses_openai => Payer::ApiKey,
        _ => Payer::Provider,
    }
}

/// Infers whether paid credits are being spent. Codex reports only whether the account has credits,
/// and it spends them once a usage window is full.
#[derive(Default)]
pub(super) struct Credits {
    /// Whether the account has credits, or `None` until Codex has reported that.
    are_available: Option<bool>,
    /// Whether Codex is still making requests although a usage limit is used up, by the limit's id.
    is_exceeded: HashMap<String, bool>,
}

impl Credits {
    /// Applies an update of the rate limits, which may omit what has not changed. Returns whether
    /// credits are being spent, or `None` if Codex has not yet reported on credits.
    pub(super) fn update(&mut self, limits: &Value) -> Option<bool> {
        let credits = &limits["credits"];
        if credits.is_object() {
            self.are_available =
                Some(credits["hasCredits"] == true || credits["unlimited"] == true);
        }
        let fullest_window = usage_windows(limits)
            .filter_map(|window| window.used_percent)
            .reduce(f64::max);
        if let Some(used_percent) = fullest_window {
            let is_stopped =
                limits["rateLimitReachedType"].is_string() || limits["spendControlReached"] == true;
            let is_exceeded = used_percent >= 100.0 && !is_stopped;
            self.is_exceeded
                .insert(string_or_empty(&limits["limitId"]), is_exceeded);
        }
        Some(self.are_available? && self.is_exceeded.values().any(|&is_exceeded| is_exceeded))
    }
}

/// Returns the windows of one usage limit, such as five hours and seven days.
pub(super) fn usage_windows(limits: &Value) -> impl Iterator<Item = UsageWindow> {
    ["primary", "secondary"]
        .into_iter()
        .filter_map(|name| usage_window(&limits[name], limits["limitName"].as_str()))
}

fn usage_window(window: &Value, limit_name: Option<&str>) -> Option<UsageWindow> {
    let length = match window["windowDurationMins"].as_u64()? {
        minutes if minutes > MINUTES_PER_DAY => format!("{} days", minutes / MINUTES_PER_DAY),
        minutes if minutes > 60 => format!("{} hours", minutes / 60),
        minutes => format!("{minutes} minutes"),
    };
    Some(UsageWindow {
        label: match limit_name {
            Some(name) => format!("{length}, {name}"),
            None => length,
        },
        used_percent: window["usedPercent"].as_f64(),
        resets_at: window["resetsAt"]
            .as_i64()
            .and_then(|second| Timestamp::from_second(second).ok()),
    })
}
