//! An answer reaches the prompt that it names, and no other.

use super::outbox::Sender;
use super::{Action, Context, Session};
use crate::Refusal;
use crate::agent::{AgentCommand, Answer};

impl Session {
    pub(super) fn answer(
        &mut self,
        sender: Sender,
        named: Option<&str>,
        answer: Answer,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        self.tell_answer(named, answer, cx)?;
        self.reply_or_wait(sender, cx);
        Ok(())
    }

    /// An answer to a prompt that takes a message becomes one. Any other message answers all such prompts.
    pub(super) fn answering_by_message(&mut self, action: Action, cx: &mut Context) -> Action {
        // A message that will be refused must leave the prompts open.
        let may_send = self.may_spend(cx).is_ok();
        let Some(process) = self.process.as_mut().filter(|_| self.external.is_none()) else {
            return action;
        };
        match &action {
            Action::Send { .. } if may_send => process.prompts.retain(|prompt| !prompt.by_message),
            Action::Answer {
                prompt,
                answer,
                wait,
            } => {
                let open = process
                    .find_prompt(prompt.as_deref())
                    .ok()
                    .map(|index| &process.prompts[index]);
                if let Some(text) = open
                    .filter(|open| open.by_message)
                    .and_then(|open| open.message(answer))
                    && (!may_send
                        || self
                            .tell_answer(prompt.as_deref(), answer.clone(), cx)
                            .is_ok())
                {
                    return Action::Send {
                        message: text.into(),
                        wait: *wait,
                    };
                }
            }
            _ => {}
        }
        action
    }

    fn tell_answer(
        &mut self,
        named: Option<&str>,
        answer: Answer,
        cx: &mut Context,
    ) -> Result<(), Refusal> {
        let process = self
            .process
            .as_mut()
            .filter(|process| process.hosting)
            .ok_or(Refusal::NoPrompt)?;
        let index = process.find_prompt(named)?;
        process.prompts[index].accepts(&answer)?;
        let prompt = process.prompts.remove(index).id;
        self.tell(AgentCommand::Answer { prompt, answer }, cx);
        Ok(())
    }
}
