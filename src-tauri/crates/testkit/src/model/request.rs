use std::time::{Duration, Instant};

use serde_json::{Value, json};
use smoor_core::Tokens;

/// What an agent sent to the model.
#[derive(Debug, Clone)]
pub struct ModelRequest {
    body: Value,
    pub arrived: Instant,
    /// By a model that has a cache, unless it turned the request away.
    pub charged: Option<Tokens>,
}

impl ModelRequest {
    pub(super) fn new(body: Value) -> Self {
        Self {
            body,
            arrived: Instant::now(),
            charged: None,
        }
    }

    /// Puts its items into the shape of Claude Code's messages.
    pub(super) fn of_codex(mut body: Value) -> Self {
        let message = |item: &Value| match item["type"].as_str().unwrap_or("message") {
            "message" => item.clone(),
            kind if kind.ends_with("call_output") => {
                json!({"role": "user", "content": [{"type": "tool_result", "content": item["output"]}]})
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
        Self::new(body)
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap()
    }

    /// Codex can also send a change of it as an item.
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

    pub fn images(&self) -> usize {
        blocks(self.messages(), "user")
            .filter(|block| block["type"] == "image" || block["type"] == "input_image")
            .count()
    }

    /// All that the user typed, oldest first, without the context that the agent adds.
    pub fn prompts(&self) -> Vec<String> {
        texts(self.messages(), "user")
    }

    pub fn replies(&self) -> Vec<String> {
        texts(self.messages(), "assistant")
    }

    /// As JSON, since a result is either text or a list of blocks.
    pub fn tool_results(&self) -> Vec<String> {
        let results =
            blocks(self.messages(), "user").filter(|block| block["type"] == "tool_result");
        results
            .map(|result| result["content"].to_string())
            .collect()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.conversation().contains(text)
    }

    /// As JSON.
    pub fn conversation(&self) -> String {
        self.body["messages"].to_string()
    }

    /// `None` if neither the user nor a parent agent has said anything since the model last spoke.
    pub fn newest_prompt(&self) -> Option<String> {
        if let Some(task) = self
            .messages()
            .iter()
            .rfind(|it| it["role"] != "developer")
            .and_then(task_of)
        {
            return Some(task);
        }
        let unanswered = self
            .messages()
            .rsplit(|message| message["role"] == "assistant")
            .next()?;
        texts(unanswered, "user").pop()
    }

    /// Its blocks in the cache's order, each with the lifetime of an entry that is to end there.
    pub(super) fn cacheable(&self) -> Vec<(String, Option<Duration>)> {
        let listed = |name: &str| self.body[name].as_array().cloned().unwrap_or_default();
        let said = self.messages().iter().flat_map(|message| {
            blocks(
                std::slice::from_ref(message),
                message["role"].as_str().unwrap(),
            )
        });
        let all = [json!({"model": self.model()})]
            .into_iter()
            .chain(listed("tools"))
            .chain(listed("system"));
        let all = all.chain([json!({"effort": self.effort()})]).chain(said);
        let unmarked = |mut block: Value| {
            let mark = block.as_object_mut().unwrap().remove("cache_control");
            (
                block.to_string(),
                mark.map(|mark| Duration::from_mins(if mark["ttl"] == "1h" { 60 } else { 5 })),
            )
        };
        let mut all: Vec<_> = all
            .map(unmarked)
            .filter(|(text, _)| !text.contains("x-anthropic-billing-header"))
            .collect();
        if self.body["prompt_cache_key"].is_string() {
            all.last_mut().unwrap().1 = Some(Duration::from_mins(30));
        }
        all
    }

    fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }
}

/// What a Codex subagent was given to do.
fn task_of(message: &Value) -> Option<String> {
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
