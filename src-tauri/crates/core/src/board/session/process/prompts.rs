//! The permission requests and questions that wait for the user.

use jiff::Timestamp;

use crate::Refusal;
use crate::agent::{Answer, Prompt, PromptKind};
use crate::session::Attention;

/// The permission prompts and questions that a process has open, oldest first. An answer reaches
/// only the prompt whose id it gives.
#[derive(Debug, Default)]
pub(crate) struct OpenPrompts {
    prompts: Vec<Prompt>,
    /// When the agent began to wait for the user.
    since: Option<Timestamp>,
}

impl OpenPrompts {
    pub(crate) fn all(&self) -> &[Prompt] {
        &self.prompts
    }

    /// Whether the agent's work is held up by an open prompt. A prompt that takes the user's next
    /// message as its answer does not stop the agent.
    pub(super) fn hold_up_work(&self) -> bool {
        self.prompts.iter().any(|prompt| !prompt.by_message)
    }

    /// Whether the terminal UI shows a dialog that can be answered only there.
    pub(crate) fn has_terminal_dialog(&self) -> bool {
        let mut prompts = self.prompts.iter();
        prompts.any(|prompt| prompt.kind == PromptKind::Terminal)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.prompts.is_empty()
    }

    /// What the oldest prompt needs from the user, and since when the agent has been waiting.
    pub(crate) fn attention(&self) -> Option<(Attention, Timestamp)> {
        let attention = match self.prompts.first()?.kind {
            PromptKind::Permission | PromptKind::Terminal => Attention::Permission,
            PromptKind::Question => Attention::Question,
        };
        Some((attention, self.since?))
    }

    pub(crate) fn open(&mut self, prompt: Prompt, now: Timestamp) {
        if self.is_empty() {
            self.since = Some(now);
        }
        self.prompts.push(prompt);
    }

    pub(crate) fn withdraw(&mut self, id: &str) {
        self.prompts.retain(|prompt| prompt.id != id);
    }

    /// Closes the open prompts that take the user's next message as their answer.
    pub(crate) fn close_answered_by_message(&mut self) {
        self.prompts.retain(|prompt| !prompt.by_message);
    }

    /// Finds the prompt with this id. Without an id, exactly one prompt must be open.
    pub(crate) fn find(&self, id: Option<&str>) -> Result<&Prompt, Refusal> {
        Ok(&self.prompts[self.index_of(id)?])
    }

    /// Closes the prompt with this id, or else the only open prompt, provided that `answer` fits
    /// the prompt. Returns the prompt's id.
    pub(crate) fn answer(&mut self, id: Option<&str>, answer: &Answer) -> Result<String, Refusal> {
        let index = self.index_of(id)?;
        self.prompts[index].accepts(answer)?;
        Ok(self.prompts.remove(index).id)
    }

    fn index_of(&self, id: Option<&str>) -> Result<usize, Refusal> {
        match (id, self.all()) {
            (Some(id), prompts) => prompts
                .iter()
                .position(|prompt| prompt.id == id)
                .ok_or(Refusal::NoPrompt),
            (None, []) => Err(Refusal::NoPrompt),
            (None, [_]) => Ok(0),
            (None, prompts) => Err(Refusal::SeveralPrompts {
                prompts: prompts.iter().map(|prompt| prompt.id.clone()).collect(),
            }),
        }
    }
}
