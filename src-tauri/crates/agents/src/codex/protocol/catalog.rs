//! The models, slash commands and skills that Codex offers.

use serde_json::{Value, json};
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent};
use smoor_core::catalog::{Catalog, Model, SlashCommand};
use smoor_core::conversation::headline;

use super::rpc::{self, Incoming, RpcClient};
use crate::common::json::{array_or_empty, str_or_empty, string_or_empty};
use crate::{Codec, CodecOutput};

/// The slash commands that work in a hosted session. The rest exist only in Codex's terminal UI.
const COMMANDS: [(&str, &str); 2] = [
    ("/compact", "Summarise the conversation to free up context"),
    ("/review", "Review the uncommitted changes"),
];

/// Builds a catalog from the replies to `model/list` and `skills/list`. The default model is listed
/// first. A skill is listed as `$name`, which invokes that skill anywhere in a message.
pub(super) fn build(models: &Value, skills: &Value) -> Catalog {
    let mut models: Vec<&Value> = array_or_empty(&models["data"]).iter().collect();
    models.sort_by_key(|model| model["isDefault"] != true);

    let commands = COMMANDS.map(|(name, description)| command(name.to_owned(), description));
    let skills = array_or_empty(&skills["data"][0]["skills"])
        .iter()
        .filter(|skill| skill["enabled"] != false)
        .map(|skill| {
            let name = format!("${}", str_or_empty(&skill["name"]));
            command(name, str_or_empty(&skill["description"]))
        });
    Catalog {
        models: models.into_iter().map(model).collect(),
        commands: commands.into_iter().chain(skills).collect(),
    }
}

fn model(model: &Value) -> Model {
    Model {
        id: string_or_empty(&model["model"]),
        resolves_to: string_or_empty(&model["model"]),
        label: string_or_empty(&model["displayName"]),
        description: string_or_empty(&model["description"]),
        efforts: array_or_empty(&model["supportedReasoningEfforts"])
            .iter()
            .map(|effort| string_or_empty(&effort["reasoningEffort"]))
            .collect(),
    }
}

fn command(name: String, description: &str) -> SlashCommand {
    SlashCommand {
        name,
        aliases: Vec::new(),
        description: headline(description),
    }
}

/// The codec of a short-lived Codex process that is only asked for its models.
pub(crate) struct CatalogDialogue(RpcClient<QueryStep>);

enum QueryStep {
    Initialize,
    ListModels,
}

impl CatalogDialogue {
    pub(crate) fn new() -> Self {
        Self(RpcClient::new())
    }
}

impl Codec for CatalogDialogue {
    fn open(&mut self, _pid: u32, out: &mut CodecOutput) {
        let params = rpc::initialize_params();
        self.0
            .request(QueryStep::Initialize, "initialize", params, out);
    }

    fn encode(&mut self, _: AgentCommand, _: &mut CodecOutput) {}

    fn decode(&mut self, line: &[u8], out: &mut CodecOutput) {
        let Some(Incoming::Reply { purpose, result }) = self.0.read(line, out) else {
            return;
        };
        match (purpose, result) {
            (QueryStep::Initialize, Ok(_)) => {
                self.0
                    .request(QueryStep::ListModels, "model/list", json!({}), out)
            }
            (QueryStep::ListModels, Ok(models)) => out
                .events
                .push(AgentEvent::Catalog(build(&models, &Value::Null))),
            (_, Err(cause)) => out
                .events
                .push(AgentEvent::Unusable(Refusal::AgentRefused { cause })),
        }
    }
}
