//! A turn of several tool calls, which a test lets through one at a time.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Gate, ModelRequest, Reply};

/// The model's replies for one turn: a reply for each tool call, and then
/// [`ScriptedTurn::FINAL_REPLY`].
///
/// Each reply is held until the test releases it. Whatever the agent does between the release of
/// one reply and its request for the next therefore belongs to that one call.
#[derive(Clone)]
pub struct ScriptedTurn {
    prompt: String,
    replies: Vec<(Gate, Reply)>,
    /// The tool results in the agent's request that got furthest through the scripted turn, or
    /// `None` before the first request.
    results: Arc<Mutex<Option<Vec<String>>>>,
}

impl ScriptedTurn {
    pub const FINAL_REPLY: &str = "The script has ended.";

    pub(super) fn new(prompt: &str, calls: Vec<Reply>) -> Self {
        let held = |gate: &Gate, end: &str| Reply::Held {
            beginning: "Next. ".into(),
            gate: gate.clone(),
            end: end.into(),
        };
        let mut replies = Vec::new();
        for call in calls {
            let gate = Gate::default();
            replies.push((
                gate.clone(),
                Reply::Several(vec![held(&gate, "A call."), call]),
            ));
        }
        let gate = Gate::default();
        replies.push((gate.clone(), held(&gate, Self::FINAL_REPLY)));
        Self {
            prompt: prompt.to_owned(),
            replies,
            results: Arc::default(),
        }
    }

    /// Whether the agent has requested the reply with this index, and so has finished every call
    /// before that reply.
    pub fn has_reached(&self, index: usize) -> bool {
        self.results
            .lock()
            .as_ref()
            .is_some_and(|results| results.len() >= index)
    }

    /// Lets the model finish the reply with this index.
    pub fn release(&self, index: usize) {
        self.replies[index].0.open();
    }

    /// Returns what the model was told about each finished call, as JSON.
    pub fn results(&self) -> Vec<String> {
        self.results.lock().clone().unwrap_or_default()
    }

    /// Returns the reply to a request, or `None` if the request is outside the turn, such as a
    /// terminal UI's request for a title.
    pub(super) fn reply_to(&self, request: &ModelRequest) -> Option<Reply> {
        if !request.prompts().contains(&self.prompt) {
            return None;
        }
        let results = request.tool_results();
        let (_, reply) = self.replies.get(results.len())?;
        if !self.has_reached(results.len()) {
            *self.results.lock() = Some(results);
        }
        Some(reply.clone())
    }
}
