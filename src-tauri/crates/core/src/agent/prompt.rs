//! What an agent asks the user, and the answers that it takes.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Refusal;
use crate::conversation::FileChange;
use crate::fallback::or_fallback;

/// Something the agent waits on the user for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Prompt {
    pub id: String,
    #[serde(deserialize_with = "or_fallback")]
    pub kind: PromptKind,
    /// What the agent wants, as in "Wants to run a command".
    pub title: String,
    /// Exactly what would be allowed, or the questions.
    pub text: String,
    pub questions: Vec<Question>,
    /// The agent goes on meanwhile, and takes the next message for its answer.
    #[serde(default)]
    pub by_message: bool,
    /// What `text` says of files, as diffs.
    #[serde(default)]
    pub changes: Vec<FileChange>,
    /// `text` is a plan, in Markdown. A reason for denying it says what to change.
    #[serde(default)]
    pub is_plan: bool,
    #[serde(default)]
    pub is_of_subagent: bool,
    /// What the model, or an MCP server, says that this is for.
    #[serde(default)]
    pub reason: Option<String>,
    /// Why the agent stops to ask, such as a dangerous command, a hook's reason, or leaving the sandbox.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Everything that the answer `always` grants beyond `allow`. It is empty if that answer would grant no more.
    #[serde(default)]
    pub always_grants: Vec<String>,
    /// An address that the user is asked to open, to sign in for example.
    #[serde(default)]
    pub link: Option<String>,
    /// The agent wants this not to be approved by a stray key or click.
    #[serde(default)]
    pub defaults_to_no: bool,
    /// Whether `text` is prose that asks for the user's consent, rather than a command or a tool's
    /// input. The agent takes no feedback with a denial of such a prompt.
    #[serde(default)]
    pub is_consent: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PromptKind {
    Permission,
    Question,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, TS)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
    /// Of each option, if they have any.
    #[serde(default)]
    pub descriptions: Vec<String>,
    /// A reply can name several, with commas between them.
    #[serde(default)]
    pub takes_several: bool,
    #[serde(default, deserialize_with = "or_fallback")]
    pub format: ReplyFormat,
    /// The reply may be empty.
    #[serde(default)]
    pub is_optional: bool,
    /// The reply must be masked as it is typed, and is never shown or stored.
    #[serde(default)]
    pub is_secret: bool,
}

/// What a reply must look like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ReplyFormat {
    /// Any text. Options are only suggestions.
    #[default]
    Text,
    Integer,
    Number,
    /// Nothing but the question's options.
    Choice,
}

impl Question {
    /// The options that a reply names, in either case. `None` if it has anything else in it.
    pub fn chosen_options(&self, reply: &str) -> Option<Vec<&str>> {
        let (reply, mut chosen) = (reply.trim().to_lowercase(), Vec::new());
        let mut rest = reply.as_str();
        while !rest.is_empty() {
            // An option can have a comma in it, so the longest one that fits is taken.
            let after = |option: &String| {
                let after = rest
                    .strip_prefix(&option.trim().to_lowercase())?
                    .trim_start();
                if after.is_empty() {
                    Some(after)
                } else {
                    after.strip_prefix(',').map(str::trim_start)
                }
            };
            let fitting = self
                .options
                .iter()
                .filter_map(|option| Some((option, after(option)?)));
            let (option, after) = fitting.min_by_key(|(_, after)| after.len())?;
            chosen.push(option.as_str());
            rest = after;
        }
        (self.takes_several || chosen.len() <= 1).then_some(chosen)
    }

    /// The refusal never repeats the reply, which can be a secret.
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    /// Allow, and also grant what the prompt lists in `always_grants` while this process runs.
    Always,
    Deny,
    /// The model is told why.
    DenyBecause(String),
    /// One reply for each of the prompt's questions, in order.
    Replies(Vec<String>),
}

impl Prompt {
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
        }
    }

    pub fn plan(id: String, text: String) -> Self {
        Self {
            is_plan: true,
            ..Self::permission(id, "Wants its plan approved", text)
        }
    }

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

    /// The answer as a message, unless it is a bare denial. Each reply stands under its question.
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
                    .map(|(it, reply)| format!("> {}\n{reply}", it.text));
                Some(pairs.collect::<Vec<_>>().join("\n\n"))
            }
        }
    }

    pub(crate) fn accepts(&self, answer: &Answer) -> Result<(), Refusal> {
        let questions = self.questions.len();
        match (self.kind, answer) {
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
