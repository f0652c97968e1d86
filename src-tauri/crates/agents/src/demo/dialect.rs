//! What the demo's scripted stand-in needs in order to pass for Claude Code or for Codex.

use std::cmp::Ordering;
use std::io;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::claude::ClaudeDialect;
use super::codex::CodexDialect;
use super::conversation::{Conversation, UserMessage};
use super::script::Tool;

/// Expresses what happens in a conversation as one agent's protocol frames and transcript records.
/// It is the counterpart of a [`Codec`](crate::Codec), on the agent's side of the pipes.
pub(super) trait Dialect {
    /// The agent's models. The first is the default.
    fn models(&self) -> &'static [DemoModel];

    /// Starts the transcript of a new conversation, and returns the transcript's path.
    fn create_transcript(&self, chat: &mut Conversation) -> PathBuf;

    /// Acts on the agent's command-line arguments.
    fn start(&mut self, chat: &mut Conversation, arguments: &[String]) -> io::Result<Mode>;

    /// Handles a frame from Smoor, and returns anything in it that affects a turn.
    fn receive(&mut self, chat: &mut Conversation, frame: &Value) -> io::Result<Option<Input>>;

    fn begin_turn(&mut self, chat: &mut Conversation);

    /// Adds a message from the user to the conversation.
    fn read_message(&mut self, chat: &mut Conversation, message: &UserMessage);

    fn begin_thinking(&mut self, chat: &mut Conversation);

    fn end_thinking(&mut self, chat: &mut Conversation);

    fn begin_reply(&mut self, chat: &mut Conversation);

    /// Streams the next words of a reply.
    fn stream_reply(&mut self, chat: &mut Conversation, words: &str);

    /// Ends a reply whose whole text is `text`. After a final reply, the turn ends.
    fn end_reply(&mut self, chat: &mut Conversation, text: &str, is_final: bool);

    fn begin_call(&mut self, chat: &mut Conversation, tool: Tool);

    /// Asks the user to allow the current call, or to answer it if it is a question.
    fn ask_user(&mut self, chat: &mut Conversation, tool: Tool);

    fn end_call(&mut self, chat: &mut Conversation, tool: Tool, end: &StepEnd);

    fn end_turn(&mut self, chat: &mut Conversation, end: TurnEnd);
}

/// A model that a demo agent offers.
pub(super) struct DemoModel {
    pub id: &'static str,
    pub name: &'static str,
}

/// What an agent's command-line arguments ask for.
pub(super) enum Mode {
    /// The demo agent is to speak its protocol on the standard input and output.
    Protocol,
    /// The demo agent is to print this report of its sign-in.
    SignIn(&'static str),
    /// The demo agent is asked to open its terminal UI.
    Terminal,
}

/// Something that the user has done during a demo session, such as sending a message or answering a
/// prompt.
pub(super) enum Input {
    Message(UserMessage),
    /// The user has answered a prompt. The value says how the tool call that was waiting for the
    /// answer ends.
    Answer(StepEnd),
    Interrupt,
}

/// How a step of a script ends, such as a tool call.
#[derive(PartialEq)]
pub(super) enum StepEnd {
    Done,
    /// The call was a question, and this is the user's answer.
    Answered(String),
    Denied,
    Interrupted,
}

/// How a turn ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TurnEnd {
    Completed,
    Interrupted,
    Failed(&'static str),
}

/// Returns the demo's imitation of the protocol and the transcripts of the agent with this id.
pub(super) fn for_agent(id: &str) -> io::Result<Box<dyn Dialect>> {
    match id {
        crate::claude::ID => Ok(Box::<ClaudeDialect>::default()),
        crate::codex::ID => Ok(Box::<CodexDialect>::default()),
        _ => Err(io::Error::other(format!("the demo has no agent \"{id}\""))),
    }
}

/// Lists a plan's steps as both agents do, each with its status and with its text in `text_field`.
pub(super) fn plan_items(steps: &[&str], current: usize, text_field: &str) -> Value {
    let item = |(index, text): (usize, &&str)| {
        let status = match index.cmp(&current) {
            Ordering::Less => "completed",
            Ordering::Equal => "in_progress",
            Ordering::Greater => "pending",
        };
        json!({text_field: text, "status": status})
    };
    steps.iter().enumerate().map(item).collect()
}

/// Lists a question's options as both agents do.
pub(super) fn question_options(options: &[(&str, &str)]) -> Value {
    let option =
        |(label, description): &(&str, &str)| json!({"label": label, "description": description});
    options.iter().map(option).collect()
}
