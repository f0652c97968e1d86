//! A builder for Codex's history files.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

/// A Codex rollout, which is its transcript format, built line by line.
#[derive(Debug, Clone)]
pub struct Rollout {
    id: String,
    lines: Vec<Value>,
    time: Timestamp,
    /// The number of the first line, or `None` for the legacy format, whose lines are not numbered.
    first_ordinal: Option<usize>,
    /// The number of requests that the running token total includes.
    total: u64,
}

impl Rollout {
    /// The cost of each request: 300 uncached input tokens at $8 a million, 600 cache reads at
    /// $0.40, 100 cache writes at $10, and 50 output tokens at $40.
    pub const USD_PER_REQUEST: f64 = 0.005_64;
    pub const MODEL: &str = "gpt-6.3-astra";

    /// Returns the token counters for this many requests together.
    pub fn usage(requests: u64) -> Value {
        json!({
            "input_tokens": 1_000 * requests, "cached_input_tokens": 600 * requests,
            "cache_write_input_tokens": 100 * requests, "output_tokens": 50 * requests,
            "reasoning_output_tokens": 20 * requests, "total_tokens": 1_050 * requests,
        })
    }

    /// Starts a rollout for a thread that runs in `folder`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self::with_header(
            "2026-03-01T12:00:00Z".parse().unwrap(),
            json!({"cwd": folder.as_ref()}),
        )
    }

    /// Starts a rollout whose header has the fields of `header` in addition to the usual ones.
    pub fn with_header(time: Timestamp, header: Value) -> Self {
        let id = Uuid::new_v4().to_string();
        let mut fields = json!({
            "id": id,
            "timestamp": time,
            "originator": "codex-tui",
            "cli_version": "0.177.3",
            "source": "cli",
            "git": {"branch": "main"},
        });
        fields
            .as_object_mut()
            .unwrap()
            .extend(header.as_object().unwrap().clone());
        Self {
            id,
            lines: Vec::new(),
            time,
            first_ordinal: Some(0),
            total: 0,
        }
        .line("session_meta", fields)
        .model(Self::MODEL)
    }

    /// Starts a thread a day later in the same folder. `link` has the header fields that tie the
    /// new thread to this one.
    pub fn child(&self, mut link: Value) -> Self {
        link["cwd"] = self.lines[0]["payload"]["cwd"].clone();
        Self::with_header(self.time + SignedDuration::from_hours(24), link)
    }

    /// Starts a fork that inherits all of this rollout's lines by pointing to them.
    pub fn fork(&self) -> Self {
        let end = self.first_ordinal.unwrap() + self.lines.len();
        let base = json!({
            "thread_id": self.id,
            "end_ordinal_exclusive": end,
            "end_byte_offset": self.text().len(),
        });
        Self {
            first_ordinal: Some(end),
            ..self.child(json!({"forked_from_id": self.id, "history_base": base}))
        }
    }

    /// Switches to the legacy format, whose lines are not numbered.
    pub fn unnumbered(self) -> Self {
        Self {
            first_ordinal: None,
            ..self
        }
    }

    /// Appends all the lines of `parent` with new timestamps, as forks did in older Codex versions.
    pub fn replaying(self, parent: &Self) -> Self {
        let mut rollout = Self {
            total: parent.total,
            ..self
        };
        for line in &parent.lines {
            rollout = rollout.line(line["type"].as_str().unwrap(), line["payload"].clone());
        }
        rollout
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Returns the file name.
    pub fn name(&self) -> String {
        format!("rollout-2026-03-01T12-00-00-{}.jsonl", self.id)
    }

    /// Returns the file's path relative to Codex's home.
    pub fn relative_path(&self) -> PathBuf {
        Path::new("sessions/2026/03/01").join(self.name())
    }

    /// Returns the file's contents, with each line's keys in the order that Codex writes them.
    pub fn text(&self) -> String {
        let text = |(index, line): (usize, &Value)| {
            let (time, kind, payload) = (&line["timestamp"], &line["type"], &line["payload"]);
            let ordinal = self
                .first_ordinal
                .map(|first| format!("\"ordinal\":{},", first + index))
                .unwrap_or_default();
            format!("{{\"timestamp\":{time},{ordinal}\"type\":{kind},\"payload\":{payload}}}\n")
        };
        self.lines.iter().enumerate().map(text).collect()
    }

    /// Sets the time from which later lines are dated.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time, ..self }
    }

    /// Appends a user message, a reply that is the message in capitals, and one request's usage in
    /// both of Codex's formats.
    pub fn turn(self, prompt: &str) -> Self {
        self.message("user", prompt)
            .message("assistant", &prompt.to_uppercase())
            .usage_record()
            .token_count()
    }

    /// Appends a turn context that selects this model.
    pub fn model(self, model: &str) -> Self {
        self.line("turn_context", json!({"model": model}))
    }

    pub fn message(self, role: &str, text: &str) -> Self {
        let kind = if role == "assistant" {
            "output_text"
        } else {
            "input_text"
        };
        self.line(
            "response_item",
            json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]}),
        )
    }

    /// Appends a shell command's call and its output.
    pub fn command(self, command: &str, output: &str) -> Self {
        let arguments = json!({"cmd": command}).to_string();
        let id = format!("call_{}", self.lines.len());
        let call = json!({
            "type": "function_call",
            "call_id": id,
            "name": "exec_command",
            "arguments": arguments,
        });
        let result = json!({"type": "function_call_output", "call_id": id, "output": output});
        self.line("response_item", call)
            .line("response_item", result)
    }

    /// Appends one request as a usage record, which Codex has written since about version 0.152.
    pub fn usage_record(self) -> Self {
        let record = json!({
            "thread_id": self.id,
            "response_id": Uuid::new_v4().to_string(),
            "usage": Self::usage(1),
        });
        self.line("token_usage_record", record)
    }

    /// Appends one request as an increase of the running token total.
    pub fn token_count(mut self) -> Self {
        self.total += 1;
        self.repeated_count()
    }

    /// Appends the running token total without increasing it.
    pub fn repeated_count(self) -> Self {
        let info = json!({
            "total_token_usage": Self::usage(self.total),
            "last_token_usage": Self::usage(1),
        });
        self.event(json!({"type": "token_count", "info": info}))
    }

    /// Makes the running token total continue from this many requests.
    pub fn counting_from(self, total: u64) -> Self {
        Self { total, ..self }
    }

    pub fn event(self, payload: Value) -> Self {
        self.line("event_msg", payload)
    }

    /// Appends a record of any kind, one second after the previous record.
    pub fn line(mut self, kind: &str, payload: Value) -> Self {
        self.time += SignedDuration::from_secs(1);
        self.lines.push(
            json!({"timestamp": format!("{:.3}", self.time), "type": kind, "payload": payload}),
        );
        self
    }
}
