//! The prompts with which an agent asks the user for permission or information, and their answers.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Refusal;
use crate::conversation::FileChange;
use crate::fallback::or_fallback;

/// A request from the agent that waits for the user's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Prompt {
    pub id: String,
    #[serde(deserialize_with = "or_fallback")]
    pub kind: PromptKind,
    /// A summary of what the agent wants, such as "Wants to run a command".
    pub title: String,
    /// The exact action that would be allowed, or the text of the questions.
    pub text: String,
    pub questions: Vec<Question>,
    /// Whether the agent continues without waiting for this prompt, and takes the user's next
    /// message as the answer.
    #[serde(default)]
    pub by_message: bool,
    /// The diffs of the file changes that the agent asks permission for.
    #[serde(default)]
    pub changes: Vec<FileChange>,
    /// Whether the prompt asks for approval of a plan, whose text is Markdown. A denial's reason
    /// then tells the agent what to change in the plan.
    #[serde(default)]
    pub is_plan: bool,
    /// Whether a subagent is asking, rather than the main conversation.
    #[serde(default)]
    pub is_of_subagent: bool,
    /// The purpose of the action, as the model or an MCP server states it.
    #[serde(default)]
    pub reason: Option<String>,
    /// The reasons why the agent is asking, such as a dangerous command, a hook's message, or
    /// access outside the sandbox.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Everything that the answer `always` grants in addition to `allow`. The list is empty if the
    /// two answers are equivalent.
    #[serde(default)]
    pub always_grants: Vec<String>,
    /// A URL that the user is asked to open, for example to sign in.
    #[serde(default)]
    pub link: Option<String>,
    /// Whether the agent wants this prompt protected from approval by a stray key press or click.
    #[serde(default)]
    pub defaults_to_no: bool,
    /// Whether `text` is prose that asks for the user's consent, rather than a command or a tool's
    /// input. The agent takes no feedback with a denial of such a prompt.
    #[serde(default)]
    pub is_consent: bool,
    /// Whether `text` is a shell command and `title` says nothing more than that, so that a client
    /// can show the command without the title.
    #[serde(default)]
    pub is_plain_command: bool,
}

/// Whether a prompt asks the user for permission, or asks questions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    Permission,
    Question,
    /// A dialog of the agent's terminal UI, which can be answered only there.
    Terminal,
}

/// One question of a prompt.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    /// A description for each of the question's options. The list is empty if the options have
    /// none.
    #[serde(default)]
    pub descriptions: Vec<String>,
    /// Whether a reply can name several options, separated by commas.
    #[serde(default)]
    pub takes_several: bool,
    #[serde(default, deserialize_with = "or_fallback")]
    pub format: ReplyFormat,
    /// Whether the user may leave this question unanswered.
    #[serde(default)]
    pub is_optional: bool,
    /// Whether the reply must be masked as it is typed. Smoor never shows or logs such a reply.
    #[serde(default)]
    pub is_secret: bool,
}

/// The form that the reply to a question must have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ReplyFormat {
    /// The reply can be any text, and the question's options are only suggestions.
    #[default]
    Text,
    Integer,
    Number,
    /// The reply must name one or more of the question's options, and nothing else.
    Choice,
}

impl Question {
    /// Returns the options that a reply names, ignoring case. Returns `None` if the reply contains
    /// anything else, or names several options where only one is allowed.
    pub fn chosen_options(&self, reply: &str) -> Option<Vec<&str>> {
        let reply = reply.trim().to_lowercase();
        let mut rest = reply.as_str();
        let mut chosen = Vec::new();
        while !rest.is_empty() {
            // An option can contain a comma, so the longest option that matches is taken.
            let (option, after) = self
                .options
                .iter()
                .filter_map(|option| Some((option, strip_option(rest, option)?)))
                .min_by_key(|(_, after)| after.len())?;
            chosen.push(option.as_str());
            rest = after;
        }
        (self.takes_several || chosen.len() <= 1).then_some(chosen)
    }

    /// Checks that a reply has the required format. The refusal never repeats the reply, which can
    /// be a secret.
    fn accepts(&self, reply: &str) -> Result<(), Refusal> {
        let typed = reply.trim();
        let (is_valid, expected) = match self.format {
            _ if typed.is_empty() => (self.is_optional, "a reply".to_owned()),
            ReplyFormat::Text => return Ok(()),
            ReplyFormat::Integer => (typed.parse::<i64>().is_ok(), "a whole number".to_owned()),
            ReplyFormat::Number => (
                typed.parse().is_ok_and(f64::is_finite),
                "a number, such as 7.5".to_owned(),
            ),
            ReplyFormat::Choice => {
                let how_many = if self.takes_several { "any" } else { "one" };
                (
                    self.chosen_options(typed).is_some(),
                    format!("{how_many} of: {}", self.options.join(", ")),
                )
            }
        };
        if is_valid {
            Ok(())
        } else {
            Err(Refusal::InvalidReply {
                question: self.text.clone(),
                expected,
            })
        }
    }
}

/// Removes `option` and the comma after it from the start of a lowercase reply. Returns `None` if
/// the reply does not start with that option.
fn strip_option<'a>(reply: &'a str, option: &str) -> Option<&'a str> {
    let rest = reply
        .strip_prefix(&option.trim().to_lowercase())?
        .trim_start();
    if rest.is_empty() {
        return Some(rest);
    }
    Some(rest.strip_prefix(',')?.trim_start())
}

/// The user's answer to a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    /// Allows the action, and also grants what the prompt lists in `always_grants` for as long as
    /// the agent's process runs.
    Always,
    Deny,
    /// Denies the action, and passes the user's reason on to the model.
    DenyBecause(String),
    /// Gives one reply for each of the prompt's questions, in order.
    Replies(Vec<String>),
}

impl Prompt {
    /// Creates a prompt that asks for permission to do what `text` describes.
    pub fn permission(id: String, title: &str, text: String) -> Self {
        Self {
            id,
            kind: PromptKind::Permission,
            title: title.to_owned(),
            text,
            questions: Vec::new(),
            by_message: false,
            changes: Vec::new(),
            is_plan: false,
            is_of_subagent: false,
            reason: None,
            warnings: Vec::new(),
            always_grants: Vec::new(),
            link: None,
            defaults_to_no: false,
            is_consent: false,
            is_plain_command: false,
        }
    }

    /// Creates a prompt that asks the user to approve a plan.
    pub fn plan(id: String, text: String) -> Self {
        Self {
            is_plan: true,
            ..Self::permission(id, "Wants its plan approved", text)
        }
    }

    /// Creates a prompt that stands for a dialog of the agent's terminal UI.
    pub fn terminal(id: String, title: &str, text: String) -> Self {
        Self {
            kind: PromptKind::Terminal,
            ..Self::permission(id, title, text)
        }
    }

    /// Creates a prompt that asks the user these questions.
    pub fn questions(id: String, questions: Vec<Question>) -> Self {
        let text = questions
            .iter()
            .map(|question| question.text.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        Self {
            kind: PromptKind::Question,
            questions,
            ..Self::permission(id, "Asks a question", text)
        }
    }

    /// Turns the user's answer into the text of a message, for a prompt that is answered [by
    /// message](Self::by_message). Each reply follows its quoted question. A denial without a
    /// reason needs no message.
    pub fn message(&self, answer: &Answer) -> Option<String> {
        match answer {
            Answer::Allow | Answer::Always => Some("Implement the plan.".to_owned()),
            Answer::Deny => None,
            Answer::DenyBecause(reason) => Some(reason.clone()),
            Answer::Replies(replies) => {
                let pairs = self
                    .questions
                    .iter()
                    .zip(replies)
                    .map(|(question, reply)| format!("> {}\n{reply}", question.text));
                Some(pairs.collect::<Vec<_>>().join("\n\n"))
            }
        }
    }

    /// Checks that `answer` fits this kind of prompt, and that each reply fits its question.
    pub(crate) fn accepts(&self, answer: &Answer) -> Result<(), Refusal> {
        let questions = self.questions.len();
        match (self.kind, answer) {
            (PromptKind::Terminal, _) => Err(Refusal::AnswerInTerminal),
            (_, Answer::Deny | Answer::DenyBecause(_))
            | (PromptKind::Permission, Answer::Allow | Answer::Always) => Ok(()),
            (PromptKind::Question, Answer::Replies(replies)) if replies.len() == questions => self
                .questions
                .iter()
                .zip(replies)
                .try_for_each(|(question, reply)| question.accepts(reply)),
            (PromptKind::Question, _) => Err(Refusal::NeedsReplies { questions }),
            (PromptKind::Permission, Answer::Replies(_)) => Err(Refusal::NeedsDecision),
        }
    }
}
