use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

/// A Codex rollout, built line by line.
#[derive(Debug, Clone)]
pub struct Rollout {
    id: String,
    lines: Vec<Value>,
    time: Timestamp,
    /// `None` for the legacy form, whose lines have no numbers.
    first_ordinal: Option<usize>,
    /// The number of requests in the running total.
    total: u64,
}

impl Rollout {
    /// Each request has 300 plain input tokens at $8 a million, 600 cached at $0.40, 100 written
    /// at $10, and 50 of output at $40.
    pub const USD_PER_REQUEST: f64 = 0.005_64;
    pub const MODEL: &str = "gpt-6.3-astra";

    /// The counters of this many requests together.
    pub fn usage(requests: u64) -> Value {
        json!({
            "input_tokens": 1_000 * requests, "cached_input_tokens": 600 * requests,
            "cache_write_input_tokens": 100 * requests, "output_tokens": 50 * requests,
            "reasoning_output_tokens": 20 * requests, "total_tokens": 1_050 * requests,
        })
    }

    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self::with_header(
            "2026-03-01T12:00:00Z".parse().unwrap(),
            json!({"cwd": folder.as_ref()}),
        )
    }

    /// `header` joins the fields that every header has.
    pub fn with_header(time: Timestamp, header: Value) -> Self {
        let id = Uuid::new_v4().to_string();
        let mut fields = json!({
            "id": id, "timestamp": time, "originator": "codex-tui", "cli_version": "0.177.3", "source": "cli",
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

    /// A thread begun a day later, whose header has `link` to tie it to this one.
    pub fn child(&self, mut link: Value) -> Self {
        link["cwd"] = self.lines[0]["payload"]["cwd"].clone();
        Self::with_header(self.time + SignedDuration::from_hours(24), link)
    }

    /// A fork that points to all of this one's lines.
    pub fn fork(&self) -> Self {
        let end = self.first_ordinal.unwrap() + self.lines.len();
        let base = json!({"thread_id": self.id, "end_ordinal_exclusive": end, "end_byte_offset": self.text().len()});
        Self {
            first_ordinal: Some(end),
            ..self.child(json!({"forked_from_id": self.id, "history_base": base}))
        }
    }

    pub fn unnumbered(self) -> Self {
        Self {
            first_ordinal: None,
            ..self
        }
    }

    /// Copies all the lines of `parent` with new times, as forks did before they became pointers.
    pub fn replaying(self, parent: &Self) -> Self {
        let copy = |own: Self, line: &Value| {
            own.line(line["type"].as_str().unwrap(), line["payload"].clone())
        };
        Self {
            total: parent.total,
            ..parent.lines.iter().fold(self, copy)
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn name(&self) -> String {
        format!("rollout-2026-03-01T12-00-00-{}.jsonl", self.id)
    }

    /// Relative to Codex's home.
    pub fn relative_path(&self) -> PathBuf {
        Path::new("sessions/2026/03/01").join(self.name())
    }

    /// With the keys in Codex's order.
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

    /// Later lines are written from this time on.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time, ..self }
    }

    /// One request, recorded both ways. The reply is the prompt in capitals.
    pub fn turn(self, prompt: &str) -> Self {
        self.message("user", prompt)
            .message("assistant", &prompt.to_uppercase())
            .usage_record()
            .token_count()
    }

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

    pub fn command(self, command: &str, output: &str) -> Self {
        let arguments = json!({"cmd": command}).to_string();
        let call = format!("call_{}", self.lines.len());
        self.line(
            "response_item",
            json!({"type": "function_call", "call_id": call, "name": "exec_command", "arguments": arguments}),
        )
        .line("response_item", json!({"type": "function_call_output", "call_id": call, "output": output}))
    }

    /// One request, as versions since about 0.152 record it.
    pub fn usage_record(self) -> Self {
        let record = json!({"thread_id": self.id, "response_id": Uuid::new_v4().to_string(), "usage": Self::usage(1)});
        self.line("token_usage_record", record)
    }

    /// One request, as a move of the running total.
    pub fn token_count(mut self) -> Self {
        self.total += 1;
        self.repeated_count()
    }

    pub fn repeated_count(self) -> Self {
        let info = json!({"total_token_usage": Self::usage(self.total), "last_token_usage": Self::usage(1)});
        self.event(json!({"type": "token_count", "info": info}))
    }

    /// The running total goes on from this many requests.
    pub fn counting_from(self, total: u64) -> Self {
        Self { total, ..self }
    }

    pub fn event(self, payload: Value) -> Self {
        self.line("event_msg", payload)
    }

    pub fn line(mut self, kind: &str, payload: Value) -> Self {
        self.time += SignedDuration::from_secs(1);
        self.lines.push(
            json!({"timestamp": format!("{:.3}", self.time), "type": kind, "payload": payload}),
        );
        self
    }
}
