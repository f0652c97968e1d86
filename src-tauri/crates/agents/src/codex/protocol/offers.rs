//! What Codex says of its models, its skills and who pays.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent};
use smoor_core::catalog::{Catalog, Model, Payer, SlashCommand, UsageWindow};
use smoor_core::conversation::headline;

use super::opening::greeting;
use super::wire::{Incoming, Wire};
use crate::common::json::{array_or_empty, string_or_empty};
use crate::{Codec, CodecOutput};

pub(super) const MODELS: &str = "model/list";
pub(super) const SKILLS: &str = "skills/list";

/// Its terminal's other commands are no part of its protocol.
const COMMANDS: [(&str, &str); 2] = [
    ("/compact", "Summarise the conversation, to free context"),
    ("/review", "Review the changes that are not committed"),
];

/// Speaks with a Codex that is only asked for its models.
pub(crate) struct Enquiry(Wire<&'static str>);

impl Enquiry {
    pub(crate) fn new() -> Self {
        Self(Wire::new())
    }
}

impl Codec for Enquiry {
    fn open(&mut self, _: u32, out: &mut CodecOutput) {
        self.0.ask("initialize", "initialize", greeting(), out);
    }

    fn encode(&mut self, _: AgentCommand, _: &mut CodecOutput) {}

    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        match self.0.read(line, out) {
            Some(Incoming::Reply {
                outcome: Err(cause),
                ..
            }) => out
                .events
                .push(AgentEvent::Unusable(Refusal::AgentRefused { cause })),
            Some(Incoming::Reply {
                purpose: MODELS,
                outcome: Ok(models),
            }) => {
                out.events
                    .push(AgentEvent::Catalog(catalog(&models, &Value::Null)));
            }
            Some(Incoming::Reply { .. }) => self.0.ask(MODELS, MODELS, json!({}), out),
            _ => {}
        }
    }
}

/// A skill is called by a `$` and its name, anywhere in a message.
pub(super) fn catalog(models: &Value, skills: &Value) -> Catalog {
    let model = |model: &Value| Model {
        id: string_or_empty(&model["model"]),
        resolves_to: string_or_empty(&model["model"]),
        label: string_or_empty(&model["displayName"]),
        description: string_or_empty(&model["description"]),
        efforts: array_or_empty(&model["supportedReasoningEfforts"])
            .iter()
            .map(|it| string_or_empty(&it["reasoningEffort"]))
            .collect(),
    };
    let mut models = Vec::from_iter(array_or_empty(&models["data"]));
    models.sort_by_key(|model| model["isDefault"] != true);
    let skills = array_or_empty(&skills["data"][0]["skills"])
        .iter()
        .filter(|skill| skill["enabled"] != false);
    let skills = skills.map(|skill| {
        (
            format!("${}", string_or_empty(&skill["name"])),
            string_or_empty(&skill["description"]),
        )
    });
    let commands = COMMANDS
        .map(|(name, what)| (name.to_owned(), what.to_owned()))
        .into_iter()
        .chain(skills);
    let command = |(name, what): (String, String)| SlashCommand {
        name,
        aliases: Vec::new(),
        description: headline(&what),
    };
    Catalog {
        models: models.into_iter().map(model).collect(),
        commands: commands.map(command).collect(),
    }
}

pub(super) fn payer(account: &Value) -> Payer {
    match account["account"]["type"]
        .as_str()
        .filter(|_| account["requiresOpenaiAuth"] == true)
    {
        Some("chatgpt") => Payer::Subscription,
        Some("apiKey") => Payer::ApiKey,
        _ => Payer::Provider,
    }
}

/// Tells whether paid credits are in use. Codex does not say so itself: it reports whether the account has
/// credits, and spends them once a limit's window is used up.
#[derive(Default)]
pub(super) struct Credits {
    are_available: Option<bool>,
    /// By the id of each limit, whether requests go on beyond it.
    is_exceeded: HashMap<String, bool>,
}

impl Credits {
    /// Takes an update, which can leave out what has not changed. Returns `None` until Codex has reported credits.
    pub(super) fn update(&mut self, limits: &Value) -> Option<bool> {
        let credits = &limits["credits"];
        if credits.is_object() {
            self.are_available =
                Some(credits["hasCredits"] == true || credits["unlimited"] == true);
        }
        if let Some(used) = usage_windows(limits)
            .filter_map(|window| window.used_percent)
            .reduce(f64::max)
        {
            let is_stopped =
                limits["rateLimitReachedType"].is_string() || limits["spendControlReached"] == true;
            self.is_exceeded.insert(
                string_or_empty(&limits["limitId"]),
                used >= 100.0 && !is_stopped,
            );
        }
        Some(self.are_available? && self.is_exceeded.values().any(|&is_exceeded| is_exceeded))
    }
}

pub(super) fn usage_windows(limits: &Value) -> impl Iterator<Item = UsageWindow> {
    const A_DAY: u64 = 24 * 60;
    let window = |window: &Value| {
        let length = match window["windowDurationMins"].as_u64()? {
            minutes if minutes > A_DAY => format!("{} days", minutes / A_DAY),
            minutes if minutes > 60 => format!("{} hours", minutes / 60),
            minutes => format!("{minutes} minutes"),
        };
        Some(UsageWindow {
            label: limits["limitName"]
                .as_str()
                .map_or(length.clone(), |name| format!("{length}, {name}")),
            used_percent: window["usedPercent"].as_f64(),
            resets_at: window["resetsAt"]
                .as_i64()
                .and_then(|second| Timestamp::from_second(second).ok()),
        })
    };
    ["primary", "secondary"]
        .into_iter()
        .filter_map(move |name| window(&limits[name]))
}
