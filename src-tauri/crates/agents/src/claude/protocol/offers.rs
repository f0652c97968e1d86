//! What Claude Code says of its models, its commands and a subscription's limits.

use jiff::Timestamp;
use serde_json::Value;
use smoor_core::catalog::{Catalog, Model, SlashCommand, UsageWindow};
use smoor_core::conversation::headline;

use crate::common::json::{array_or_empty, string_or_empty};

pub(super) fn catalog(status: &Value) -> Catalog {
    let model = |model: &Value| Model {
        id: string_or_empty(&model["value"]),
        resolves_to: string_or_empty(&model["resolvedModel"]),
        label: string_or_empty(&model["displayName"]),
        description: string_or_empty(&model["description"]),
        efforts: array_or_empty(&model["supportedEffortLevels"])
            .iter()
            .map(string_or_empty)
            .collect(),
    };
    let typed = |name: &Value| format!("/{}", string_or_empty(name));
    let command = |command: &Value| SlashCommand {
        name: typed(&command["name"]),
        aliases: array_or_empty(&command["aliases"])
            .iter()
            .map(typed)
            .collect(),
        description: headline(&string_or_empty(&command["description"])),
    };
    let commands = array_or_empty(&status["commands"])
        .iter()
        .map(command)
        .filter(|it| !it.name.starts_with("/__"));
    Catalog {
        models: array_or_empty(&status["models"])
            .iter()
            .map(model)
            .collect(),
        commands: commands.collect(),
    }
}

/// Whether a subscription's requests are being billed as extra usage, if the event says.
pub(super) fn is_in_overage(limit: &Value) -> Option<bool> {
    ["isUsingOverage", "overageInUse"]
        .iter()
        .filter_map(|name| limit[name].as_bool())
        .max()
}

pub(super) fn usage_window(limit: &Value) -> Option<UsageWindow> {
    let label = match limit["rateLimitType"].as_str()? {
        "five_hour" => "5 hours".to_owned(),
        other => other.replace("seven_day", "7 days").replace('_', ", "),
    };
    Some(UsageWindow {
        label,
        used_percent: limit["utilization"]
            .as_f64()
            .map(|part| part * 100.0)
            .or((limit["status"] == "rejected").then_some(100.0)),
        resets_at: limit["resetsAt"]
            .as_i64()
            .and_then(|second| Timestamp::from_second(second).ok()),
    })
}
