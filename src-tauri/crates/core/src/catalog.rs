//! The models and slash commands that an agent offers, and how its requests are billed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};
use ts_rs::TS;

use crate::agent::{AgentInfo, Choice};
use crate::{AgentId, Refusal};

/// The percentage of a usage limit that must be used before the account counts as near that limit.
const NEAR_LIMIT_PERCENT: f64 = 90.0;

/// The models and slash commands that an agent reports for one folder.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Catalog {
    /// The available models, starting with the default.
    pub models: Vec<Model>,
    pub commands: Vec<SlashCommand>,
}

/// A model that an agent offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Model {
    /// The name by which the model is chosen, which can be an alias.
    pub id: String,
    /// The model's full name, as transcripts record it.
    pub resolves_to: String,
    pub label: String,
    pub description: String,
    /// The effort levels that the model supports, if any.
    pub efforts: Vec<String>,
}

/// A command that the user can type in place of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct SlashCommand {
    /// The command as it is typed, including its `/`.
    pub name: String,
    pub aliases: Vec<String>,
    pub description: String,
}

/// The account to which an agent's requests are billed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Payer {
    Subscription,
    ApiKey,
    /// The requests are billed to a cloud platform, or to a provider that the user has configured.
    Provider,
}

/// The agent, model and other options that the user chose for the latest new session in a folder. A
/// choice that is `None` follows the agent's settings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ProjectChoices {
    pub agent: AgentId,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<String>,
    pub worktree: bool,
}

/// One of a subscription's usage limits, such as the weekly limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct UsageWindow {
    pub label: String,
    pub used_percent: Option<f64>,
    #[ts(type = "string | null")]
    pub resets_at: Option<Timestamp>,
}

impl UsageWindow {
    pub fn is_near_its_limit(&self) -> bool {
        self.used_percent
            .is_some_and(|used| used >= NEAR_LIMIT_PERCENT)
    }
}

impl Catalog {
    /// Returns the effort levels of a model, or `None` if the catalog does not list that model.
    pub fn efforts_of(&self, name: &str) -> Option<&[String]> {
        let by_id = self.models.iter().find(|model| model.id == name);
        let model = by_id.or_else(|| self.models.iter().find(|model| model.resolves_to == name))?;
        Some(&model.efforts)
    }

    /// Checks that the agent offers `choice` to a session that uses `model`. Without this check,
    /// the agent would try an unknown name against the API, at a cost, or fail at the next turn.
    pub fn validate(
        &self,
        choice: &Choice,
        model: Option<&str>,
        agent: &AgentInfo,
    ) -> Result<(), Refusal> {
        let models = self.models.iter();
        let is_full_name = |name: &str| {
            agent
                .model_prefix
                .as_ref()
                .is_some_and(|prefix| name.starts_with(prefix))
        };
        let (what, value, mut choices): (_, _, Vec<&String>) = match choice {
            Choice::DefaultEffort => return Ok(()),
            Choice::Model(id) if self.efforts_of(id).is_some() || is_full_name(id) => return Ok(()),
            Choice::Model(id) => ("model", id, models.map(|model| &model.id).collect()),
            Choice::Effort(id) => match model.and_then(|model| self.efforts_of(model)) {
                Some([]) => {
                    return Err(Refusal::Unsupported(
                        "This model does not support effort levels.".to_owned(),
                    ));
                }
                Some(efforts) => ("effort", id, efforts.iter().collect()),
                None => (
                    "effort",
                    id,
                    models.flat_map(|model| &model.efforts).collect(),
                ),
            },
            Choice::Mode(id) => (
                "permission mode",
                id,
                agent.permission_modes.iter().map(|mode| &mode.id).collect(),
            ),
        };
        if choices.contains(&value) {
            return Ok(());
        }
        let mut seen = BTreeSet::new();
        choices.retain(|choice| seen.insert(*choice));
        Err(Refusal::NotOffered {
            what,
            value: value.clone(),
            choices: choices.into_iter().cloned().collect(),
        })
    }
}
