//! A builder for Claude Code's history files.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

/// A Claude Code transcript, built line by line. Each record is the child of the previous one,
/// unless [`after`](Self::after) says otherwise.
///
/// Methods that take a `name` identify a line by any text that only that line contains.
#[derive(Debug, Clone)]
pub struct Transcript {
    id: String,
    folder: PathBuf,
    /// The working directory of the next record.
    cwd: PathBuf,
    lines: Vec<String>,
    /// The uuid of the last record, which the next record will name as its parent.
    last: Option<String>,
    time: Timestamp,
}

impl Transcript {
    /// The cost of each reply: 1,000 input tokens at $4 a million and 2,000 output tokens at $20.
    pub const USD_PER_REPLY: f64 = 0.044;
    pub const MODEL: &str = "claude-opus-5-6";

    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            id: Uuid::new_v4().to_string(),
            folder: folder.as_ref().into(),
            cwd: folder.as_ref().into(),
            lines: Vec::new(),
            last: None,
            time: "2026-03-01T12:00:00Z".parse().unwrap(),
        }
    }

    /// Builds a transcript with one turn for each of these user messages.
    pub fn of(folder: impl AsRef<Path>, prompts: &[&str]) -> Self {
        prompts
            .iter()
            .fold(Self::new(folder), |transcript, prompt| {
                transcript.turn(prompt)
            })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Returns the file's path relative to Claude Code's home.
    pub fn relative_path(&self) -> PathBuf {
        let project = self
            .folder
            .to_str()
            .unwrap()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        format!("projects/{project}/{}.jsonl", self.id).into()
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }

    /// Sets the time from which later records are dated.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time, ..self }
    }

    /// Sets the working directory of later records. The file stays in its first project's folder.
    pub fn working_in(self, folder: impl AsRef<Path>) -> Self {
        Self {
            cwd: folder.as_ref().into(),
            ..self
        }
    }

    /// Gives the same lines a new session id, as a fork does.
    pub fn copied(self) -> Self {
        let id = Uuid::new_v4().to_string();
        Self {
            lines: self
                .lines
                .iter()
                .map(|line| line.replace(&self.id, &id))
                .collect(),
            id,
            ..self
        }
    }

    /// Appends a user message and its reply. The reply is the message in capitals, so that a test
    /// can identify either line by its text.
    pub fn turn(self, prompt: &str) -> Self {
        self.prompt(prompt).reply(&prompt.to_uppercase())
    }

    pub fn prompt(self, text: &str) -> Self {
        self.link(json!({"type": "user", "message": {"role": "user", "content": text}}))
    }

    pub fn reply(self, text: &str) -> Self {
        self.reply_line(
            &Uuid::new_v4().to_string(),
            json!([{"type": "text", "text": text}]),
        )
    }

    /// Appends a tool call with the id `call`, as part of the reply with the id `reply`.
    pub fn call(self, reply: &str, call: &str) -> Self {
        let input = json!({"command": format!("run {call}")});
        self.reply_line(
            reply,
            json!([{"type": "tool_use", "id": call, "name": "Bash", "input": input}]),
        )
    }

    /// Appends the result of the tool call with this id.
    pub fn result(self, call: &str) -> Self {
        let content =
            json!([{"type": "tool_result", "tool_use_id": call, "content": format!("ran {call}")}]);
        self.link(json!({"type": "user", "message": {"role": "user", "content": content}}))
    }

    /// Appends one line of the reply with the id `reply`.
    pub fn reply_line(self, reply: &str, content: Value) -> Self {
        let message = json!({
            "id": format!("msg_{reply}"),
            "type": "message",
            "role": "assistant",
            "model": Self::MODEL,
            "content": content,
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1_000, "output_tokens": 2_000},
        });
        self.link(
            json!({"type": "assistant", "requestId": format!("req_{reply}"), "message": message}),
        )
    }

    /// Appends a reply whose only usage is this many tokens read from and written to the cache.
    pub fn cached_reply(self, read: u32, written: u32) -> Self {
        let id = Uuid::new_v4().to_string();
        let usage = json!({
            "input_tokens": 0,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        });
        let message = json!({
            "id": id,
            "role": "assistant",
            "model": Self::MODEL,
            "content": [{"type": "text", "text": "ok"}],
            "stop_reason": "end_turn",
            "usage": usage,
        });
        self.link(json!({"type": "assistant", "requestId": id, "message": message}))
    }

    /// Appends a compaction that keeps the lines which contain the given texts, followed by its
    /// summary.
    pub fn compaction(self, summary: &str, kept: &[&str]) -> Self {
        let uuids: Vec<String> = kept.iter().map(|name| self.uuid(name)).collect();
        let metadata = json!({"trigger": "manual", "preservedMessages": {"uuids": uuids}});
        let boundary =
            json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": metadata});
        let message = json!({"role": "user", "content": summary});
        self.without_parent()
            .link(boundary)
            .link(json!({"type": "user", "isCompactSummary": true, "message": message}))
    }

    /// Appends a record whose parent is the previous record. The fields of `record` override the
    /// usual ones.
    pub fn link(mut self, record: Value) -> Self {
        self.time += SignedDuration::from_secs(1);
        let uuid = Uuid::new_v4().to_string();
        let mut link = json!({
            "parentUuid": self.last.replace(uuid.clone()),
            "uuid": uuid,
            "isSidechain": false,
            "sessionId": self.id,
            "timestamp": format!("{:.3}", self.time),
            "cwd": self.cwd,
            "gitBranch": "main",
            "version": "2.1.358",
        });
        link.as_object_mut()
            .unwrap()
            .extend(record.as_object().unwrap().clone());
        self.line(link)
    }

    /// Appends a line that has no parent and is no other record's parent, such as a title.
    pub fn line(mut self, line: impl ToString) -> Self {
        self.lines.push(line.to_string());
        self
    }

    /// Makes the line that contains the text `name` the parent of the next record.
    pub fn after(self, name: &str) -> Self {
        Self {
            last: Some(self.uuid(name)),
            ..self
        }
    }

    /// Makes the next record have no parent, so that it starts a new conversation in the same file.
    pub fn without_parent(self) -> Self {
        Self { last: None, ..self }
    }

    /// Removes the transcript line that contains the text `name`.
    pub fn without(mut self, name: &str) -> Self {
        self.lines.remove(self.position(name));
        self
    }

    /// Cuts short the transcript line that contains the text `name`, as a full disk would.
    pub fn truncated(mut self, name: &str) -> Self {
        let position = self.position(name);
        self.lines[position].pop();
        self
    }

    /// Applies `edit` to the transcript line that contains the text `name`.
    pub fn edited(mut self, name: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let (position, mut record) = (self.position(name), self.record(name));
        edit(&mut record);
        self.lines[position] = record.to_string();
        self
    }

    /// Returns the transcript line that contains the text `name`, as JSON.
    pub fn record(&self, name: &str) -> Value {
        serde_json::from_str(&self.lines[self.position(name)]).unwrap()
    }

    /// Returns the uuid of the transcript line that contains the text `name`.
    pub fn uuid(&self, name: &str) -> String {
        self.record(name)["uuid"].as_str().unwrap().to_owned()
    }

    fn position(&self, name: &str) -> usize {
        let positions: Vec<usize> = (0..self.lines.len())
            .filter(|&line| self.lines[line].contains(name))
            .collect();
        assert_eq!(positions.len(), 1, "{name:?} must name exactly one line");
        positions[0]
    }
}
