//! A request to the model, with accessors that work the same for both agents.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use smoor_core::Tokens;

use super::cache::CacheBlock;

/// A request that an agent sent to the model.
#[derive(Debug, Clone)]
pub struct ModelRequest {
    body: Value,
    pub arrived: Instant,
    /// The usage that the prompt cache computed. `None` if the model has no cache, or answered with
    /// an error.
    pub charged: Option<Tokens>,
}

impl ModelRequest {
    pub(super) fn from_messages_api(body: Value) -> Self {
        Self {
            body,
            arrived: Instant::now(),
            charged: None,
        }
    }

    /// Converts a request from Codex into the shape of Claude Code's, so that one set of accessors
    /// serves both.
    pub(super) fn from_responses_api(mut body: Value) -> Self {
        let message = |item: &Value| match item["type"].as_str().unwrap_or("message") {
            "message" => item.clone(),
            kind if kind.ends_with("call_output") => {
                json!({
                    "role": "user",
                    "content": [{"type": "tool_result", "content": item["output"]}],
                })
            }
            kind if kind.ends_with("call") || kind == "agent_message" => {
                json!({"role": "assistant", "content": [item]})
            }
            _ => json!({"role": "developer", "content": [], "effort": item["reasoning"]["effort"]}),
        };
        body["messages"] = body["input"]
            .take()
            .as_array()
            .unwrap()
            .iter()
            .map(message)
            .collect();
        Self::from_messages_api(body)
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap()
    }

    /// Returns the reasoning effort. Codex can also send a change of effort as an input item.
    pub fn effort(&self) -> &str {
        let changed = self
            .messages()
            .iter()
            .rev()
            .find_map(|message| message["effort"].as_str());
        changed
            .or(self.body["output_config"]["effort"].as_str())
            .or(self.body["reasoning"]["effort"].as_str())
            .unwrap()
    }

    /// Returns the number of images that the user sent.
    pub fn images(&self) -> usize {
        blocks(self.messages(), "user")
            .filter(|block| block["type"] == "image" || block["type"] == "input_image")
            .count()
    }

    /// Returns all that the user typed, oldest first, without the context that the agent adds.
    pub fn prompts(&self) -> Vec<String> {
        texts(self.messages(), "user")
    }

    /// Returns the model's earlier replies, oldest first.
    pub fn replies(&self) -> Vec<String> {
        texts(self.messages(), "assistant")
    }

    /// Returns each tool result as JSON, since a result is either text or a list of blocks.
    pub fn tool_results(&self) -> Vec<String> {
        let results =
            blocks(self.messages(), "user").filter(|block| block["type"] == "tool_result");
        results
            .map(|result| result["content"].to_string())
            .collect()
    }

    /// Whether `text` occurs anywhere in the conversation.
    pub fn mentions(&self, text: &str) -> bool {
        self.conversation().contains(text)
    }

    /// Whether the model may call the tool with this name.
    pub fn offers_tool(&self, name: &str) -> bool {
        let mut tools = self.body["tools"].as_array().into_iter().flatten();
        tools.any(|tool| tool["name"] == name)
    }

    /// Returns all messages as JSON.
    pub fn conversation(&self) -> String {
        self.body["messages"].to_string()
    }

    /// Returns the message that the model has to answer, or `None` if neither the user nor a parent
    /// agent has said anything since the model last spoke.
    pub fn newest_prompt(&self) -> Option<String> {
        if let Some(task) = self
            .messages()
            .iter()
            .rfind(|message| message["role"] != "developer")
            .and_then(subagent_task)
        {
            return Some(task);
        }
        let unanswered = self
            .messages()
            .rsplit(|message| message["role"] == "assistant")
            .next()?;
        texts(unanswered, "user").pop()
    }

    /// Returns the request's blocks in the order in which the prompt cache sees them.
    pub(super) fn cache_blocks(&self) -> Vec<CacheBlock> {
        let listed = |name: &str| self.body[name].as_array().cloned().unwrap_or_default();
        let conversation = self.messages().iter().flat_map(|message| {
            blocks(
                std::slice::from_ref(message),
                message["role"].as_str().unwrap(),
            )
        });
        let mut cache_blocks: Vec<CacheBlock> = [json!({"model": self.model()})]
            .into_iter()
            .chain(listed("tools"))
            .chain(listed("system"))
            .chain([json!({"effort": self.effort()})])
            .chain(conversation)
            .map(CacheBlock::new)
            .filter(|block| !block.text.contains("x-anthropic-billing-header"))
            .collect();
        // OpenAI caches the whole prompt without being asked.
        if self.body["prompt_cache_key"].is_string() {
            cache_blocks.last_mut().unwrap().breakpoint = Some(Duration::from_mins(30));
        }
        cache_blocks
    }

    fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }
}

/// Returns the task that the message gives to a Codex subagent, if it gives one.
fn subagent_task(message: &Value) -> Option<String> {
    let given = Some(&message["content"][0])
        .filter(|item| item["type"] == "agent_message" && item["author"] == "/root")?;
    let last = given["content"].as_array()?.last()?;
    Some(
        last["text"]
            .as_str()
            .or(last["encrypted_content"].as_str())?
            .lines()
            .last()?
            .to_owned(),
    )
}

/// Returns the texts that `role` sent, without the context that the agents add.
fn texts(messages: &[Value], role: &str) -> Vec<String> {
    let texts =
        blocks(messages, role).filter_map(|block| Some(block["text"].as_str()?.trim().to_owned()));
    let added = [
        "<system-reminder>",
        "<environment_context>",
        "<turn_aborted>",
    ];
    texts
        .filter(|text| !added.iter().any(|tag| text.starts_with(tag)))
        .collect()
}

fn blocks(messages: &[Value], role: &str) -> impl Iterator<Item = Value> {
    messages
        .iter()
        .filter(move |message| message["role"] == role)
        .flat_map(|message| match &message["content"] {
            Value::Array(blocks) => blocks.clone(),
            text => vec![json!({"type": "text", "text": text})],
        })
}
