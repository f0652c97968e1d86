//! The models and slash commands that Claude Code offers.

use serde_json::Value;
use smoor_core::catalog::{Catalog, Model, SlashCommand};
use smoor_core::conversation::headline;

use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};

/// The prefix of commands that are for Claude Code's internal use.
const INTERNAL_COMMAND_PREFIX: &str = "/__";

/// Reads the models and commands that Claude Code offers from its reply to a status request.
pub(super) fn from_status(status: &Value) -> Catalog {
    let models = array_or_empty(&status["models"]).iter().map(model);
    let commands = array_or_empty(&status["commands"])
        .iter()
        .map(command)
        .filter(|command| !command.name.starts_with(INTERNAL_COMMAND_PREFIX));
    Catalog {
        models: models.collect(),
        commands: commands.collect(),
    }
}

fn model(model: &Value) -> Model {
    let efforts = array_or_empty(&model["supportedEffortLevels"]);
    Model {
        id: string_or_empty(&model["value"]),
        resolves_to: string_or_empty(&model["resolvedModel"]),
        label: string_or_empty(&model["displayName"]),
        description: string_or_empty(&model["description"]),
        efforts: efforts.iter().map(string_or_empty).collect(),
    }
}

fn command(command: &Value) -> SlashCommand {
    let with_slash = |name: &Value| format!("/{}", str_or_empty(name));
    let aliases = array_or_empty(&command["aliases"]);
    SlashCommand {
        name: with_slash(&command["name"]),
        aliases: aliases.iter().map(with_slash).collect(),
        description: headline(str_or_empty(&command["description"])),
    }
}
