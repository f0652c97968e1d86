//! Answering the agent's permission requests and questions.
//!
//! Most prompts take a direct answer. Some, such as a proposed plan, are answered by the user's
//! next message instead.

use super::{budget, messages};
use crate::Refusal;
use crate::agent::{AgentCommand, Answer};
use crate::board::session::Sender;
use crate::board::{Action, Context, Session};

/// Serves a request to answer the prompt with the id `prompt`, or the only open prompt.
pub(super) fn answer(
    session: &mut Session,
    sender: Sender,
    prompt: Option<&str>,
    answer: Answer,
    cx: &mut Context,
) {
    match send_answer(session, prompt, answer, cx) {
        Ok(()) => messages::reply_or_wait(session, sender, cx),
        Err(refusal) => cx.refuse(sender.caller, refusal),
    }
}

/// Handles the prompts that do not hold up the agent, and take the user's next message as their
/// answer. Returns the action to carry out in place of `action`.
///
/// An answer to such a prompt becomes a message, and any other message closes all such prompts. If
/// a budget is going to refuse the message, the prompts stay open.
pub(super) fn resolve_message_prompts(
    session: &mut Session,
    action: Action,
    cx: &mut Context,
) -> Action {
    if session.external().is_open() {
        return action;
    }
    let may_send = budget::check_may_spend(session, cx).is_ok();
    match &action {
        Action::Send { .. } if may_send => {
            if let Some(process) = session.process_mut() {
                process.prompts_mut().close_answered_by_message();
            }
            action
        }
        Action::Answer {
            prompt,
            answer,
            wait,
        } => {
            let Some(text) = answer_as_message(session, prompt.as_deref(), answer) else {
                return action;
            };
            if may_send && send_answer(session, prompt.as_deref(), answer.clone(), cx).is_err() {
                return action;
            }
            Action::Send {
                message: text.into(),
                wait: *wait,
            }
        }
        _ => action,
    }
}

/// Returns the user's answer as the text of a message, if the prompt takes the user's next message
/// as its answer.
fn answer_as_message(session: &Session, prompt: Option<&str>, answer: &Answer) -> Option<String> {
    let prompt = session.process()?.prompts().find(prompt).ok()?;
    prompt.message(answer).filter(|_| prompt.by_message)
}

fn send_answer(
    session: &mut Session,
    prompt: Option<&str>,
    answer: Answer,
    cx: &mut Context,
) -> Result<(), Refusal> {
    let process = session
        .process_mut()
        .filter(|process| process.has_started())
        .ok_or(Refusal::NoPrompt)?;
    let prompt = process.prompts_mut().answer(prompt, &answer)?;
    process.send(AgentCommand::Answer { prompt, answer }, cx);
    Ok(())
}
