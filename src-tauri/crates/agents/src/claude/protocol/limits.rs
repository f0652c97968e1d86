//! A subscription's usage limits, as Claude Code reports them in its rate-limit events.

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::agent::AgentEvent;
use smoor_core::catalog::UsageWindow;

use crate::CodecOutput;

/// Reports how much of a subscription's usage limit is used, and whether requests are being billed
/// as extra usage.
pub(super) fn report(limit: &Value, out: &mut CodecOutput) {
    if let Some(window) = usage_window(limit) {
        out.events.push(AgentEvent::UsageWindow(window));
    }
    if let Some(is_billed) = is_billed_as_extra_usage(limit) {
        out.events.push(AgentEvent::Overage(is_billed));
    }
}

/// Whether a rate-limit event says that requests are billed as extra usage, or `None` if the event
/// does not say.
fn is_billed_as_extra_usage(limit: &Value) -> Option<bool> {
    ["isUsingOverage", "overageInUse"]
        .iter()
        .filter_map(|name| limit[name].as_bool())
        .max()
}

fn usage_window(limit: &Value) -> Option<UsageWindow> {
    let used_percent = match limit["utilization"].as_f64() {
        Some(fraction) => Some(fraction * 100.0),
        None if limit["status"] == "rejected" => Some(100.0),
        None => None,
    };
    let reset_second = limit["resetsAt"].as_i64();
    Some(UsageWindow {
        label: limit_label(limit["rateLimitType"].as_str()?),
        used_percent,
        resets_at: reset_second.and_then(|second| Timestamp::from_second(second).ok()),
    })
}

/// Returns the name under which a subscription's usage limit is shown. An unknown limit keeps
/// Claude Code's own name for it.
pub(in crate::claude) fn limit_label(limit_type: &str) -> String {
    let label = match limit_type {
        "five_hour" => "5 hours",
        "seven_day" => "7 days",
        "seven_day_opus" => "7 days, Opus",
        "seven_day_sonnet" => "7 days, Sonnet",
        // The plan's weekly allowance for a model that is billed as extra usage beyond it.
        "seven_day_overage_included" => "7 days, premium models",
        "overage" => "Extra usage",
        other => return other.replace("seven_day", "7 days").replace('_', " "),
    };
    label.to_owned()
}
