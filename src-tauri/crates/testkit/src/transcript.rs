use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

/// A Claude Code transcript, built line by line. Each line follows the one before unless
/// [`after`](Self::after) says otherwise, and a line is named by any text that it alone contains.
#[derive(Debug, Clone)]
pub struct Transcript {
    id: String,
    folder: PathBuf,
    /// The `cwd` of the next link.
    cwd: PathBuf,
    lines: Vec<String>,
    last: Option<String>,
    time: Timestamp,
}

impl Transcript {
    /// Each reply has 1,000 input tokens and 2,000 output tokens, at $4 and $20 a million.
    pub const USD_PER_REPLY: f64 = 0.044;
    pub const MODEL: &str = "claude-opus-5-6";

    pub fn new(folder: impl AsRef<Path>) -> Self {
        let (id, time) = (
            Uuid::new_v4().to_string(),
            "2026-03-01T12:00:00Z".parse().unwrap(),
        );
        Self {
            id,
            folder: folder.as_ref().into(),
            cwd: folder.as_ref().into(),
            lines: Vec::new(),
            last: None,
            time,
        }
    }

    /// A turn for each prompt.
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

    /// Relative to Claude Code's home.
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

    /// Later lines are written from this time on.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time, ..self }
    }

    /// Later links have this `cwd`. The file stays under its first project.
    pub fn working_in(self, folder: impl AsRef<Path>) -> Self {
        Self {
            cwd: folder.as_ref().into(),
            ..self
        }
    }

    /// The same lines under a new id, as a fork has them.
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

    /// The reply is the prompt in capitals, so that each names one line.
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

    /// One line of the reply `reply`, in which the model calls a tool.
    pub fn call(self, reply: &str, call: &str) -> Self {
        let input = json!({"command": format!("run {call}")});
        self.reply_line(
            reply,
            json!([{"type": "tool_use", "id": call, "name": "Bash", "input": input}]),
        )
    }

    pub fn result(self, call: &str) -> Self {
        let content =
            json!([{"type": "tool_result", "tool_use_id": call, "content": format!("ran {call}")}]);
        self.link(json!({"type": "user", "message": {"role": "user", "content": content}}))
    }

    pub fn reply_line(self, reply: &str, content: Value) -> Self {
        let message = json!({
            "id": format!("msg_{reply}"), "type": "message", "role": "assistant", "model": Self::MODEL,
            "content": content, "stop_reason": "end_turn", "usage": {"input_tokens": 1_000, "output_tokens": 2_000},
        });
        self.link(
            json!({"type": "assistant", "requestId": format!("req_{reply}"), "message": message}),
        )
    }

    /// A reply that has read and written this many tokens of the cache, and has no others.
    pub fn cached_reply(self, read: u32, written: u32) -> Self {
        let id = Uuid::new_v4().to_string();
        let usage = json!({"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": written});
        let message = json!({
            "id": id, "role": "assistant", "model": Self::MODEL, "content": [{"type": "text", "text": "ok"}],
            "stop_reason": "end_turn", "usage": usage,
        });
        self.link(json!({"type": "assistant", "requestId": id, "message": message}))
    }

    /// A compaction that keeps the named lines, and its summary.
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

    /// A record in the chain. Its own fields win over those that every link has.
    pub fn link(mut self, record: Value) -> Self {
        self.time += SignedDuration::from_secs(1);
        let uuid = Uuid::new_v4().to_string();
        let mut link = json!({
            "parentUuid": self.last.replace(uuid.clone()), "uuid": uuid, "isSidechain": false, "sessionId": self.id,
            "timestamp": format!("{:.3}", self.time), "cwd": self.cwd, "gitBranch": "main", "version": "2.1.358",
        });
        link.as_object_mut()
            .unwrap()
            .extend(record.as_object().unwrap().clone());
        self.line(link)
    }

    /// A line outside the chain.
    pub fn line(mut self, line: impl ToString) -> Self {
        self.lines.push(line.to_string());
        self
    }

    /// The next link's parent is the named line.
    pub fn after(self, name: &str) -> Self {
        Self {
            last: Some(self.uuid(name)),
            ..self
        }
    }

    /// The next link has no parent.
    pub fn without_parent(self) -> Self {
        Self { last: None, ..self }
    }

    pub fn without(mut self, name: &str) -> Self {
        self.lines.remove(self.position(name));
        self
    }

    /// Cuts the named line short, as a full disk would.
    pub fn truncated(mut self, name: &str) -> Self {
        let position = self.position(name);
        self.lines[position].pop();
        self
    }

    pub fn edited(mut self, name: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let (position, mut record) = (self.position(name), self.record(name));
        edit(&mut record);
        self.lines[position] = record.to_string();
        self
    }

    pub fn record(&self, name: &str) -> Value {
        serde_json::from_str(&self.lines[self.position(name)]).unwrap()
    }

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
