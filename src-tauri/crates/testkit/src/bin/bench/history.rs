//! Writes a heavy user's history: two thirds Claude Code's and one third Codex's, most of it the
//! output of tools, with subagents, forks and a few very long sessions.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::prose::Writer;

/// In the first prompt of exactly one session.
pub(crate) const NEEDLE: &str = "zyzzyva";
const DAYS: i64 = 180;

/// What was billed, as noted when each request was invented.
#[derive(Debug, Default, PartialEq, Clone, Copy)]
pub(crate) struct Truth {
    pub requests: u64,
    pub output: u64,
}

impl Truth {
    pub(crate) fn in_spend(json: &[u8]) -> Self {
        let rows: Vec<Value> = serde_json::from_slice(json).unwrap();
        let sum = |field| rows.iter().map(|row| row[field].as_u64().unwrap()).sum();
        Self {
            requests: sum("requests"),
            output: sum("output"),
        }
    }
}

struct Author<'a> {
    home: &'a Path,
    writer: Writer,
    time: Timestamp,
    truth: Truth,
}

pub(crate) fn write(home: &Path, bytes: usize) -> Truth {
    write_sessions(home, bytes, 300_000)
}

pub(crate) fn write_sessions(home: &Path, bytes: usize, usual_size: usize) -> Truth {
    let mut author = Author {
        home,
        writer: Writer::new(1),
        time: Timestamp::UNIX_EPOCH,
        truth: Truth::default(),
    };
    let (mut claude, mut codex) = (0, 0);
    while claude + codex < bytes {
        let minutes = author.writer.dice.i64(0..DAYS * 24 * 60);
        author.time = "2026-06-01T00:00:00Z".parse::<Timestamp>().unwrap()
            + SignedDuration::from_mins(minutes);
        let folder = format!("/home/dev/code/project-{}", author.writer.dice.usize(..40));
        let is_first = claude == 0 || codex == 0;
        let size = if is_first {
            bytes / 16
        } else {
            author.writer.size(usual_size).min(bytes / 50)
        };
        if claude <= 2 * codex {
            claude += author.claude_session(&folder, size, if claude == 0 { NEEDLE } else { "" });
        } else {
            codex += author.codex_thread(&folder, size);
        }
    }
    author.truth
}

/// One session of about this size, as Claude Code or else as Codex writes it. Returns its id.
pub(crate) fn write_one(home: &Path, is_claude: bool, bytes: usize) -> String {
    let time = "2026-06-01T00:00:00Z".parse().unwrap();
    let mut author = Author {
        home,
        writer: Writer::new(2),
        time,
        truth: Truth::default(),
    };
    let folder = home.to_str().unwrap().trim_end_matches('/');
    if is_claude {
        let id = author.writer.id();
        let text = author.claude_lines(folder, &id, bytes, "", false);
        author.save(format!(".claude/projects/one/{id}.jsonl").into(), &text);
    } else {
        author.codex_thread(folder, bytes);
    }
    Writer::new(2).id()
}

impl Author<'_> {
    fn claude_session(&mut self, folder: &str, size: usize, opening: &str) -> usize {
        let (id, project) = (
            self.writer.id(),
            Path::new(".claude/projects").join(folder.replace('/', "-")),
        );
        let text = self.claude_lines(folder, &id, size, opening, false);
        let mut written = self.save(project.join(format!("{id}.jsonl")), &text);
        for _ in 0..size / 600_000 {
            let (size, name) = (self.writer.size(90_000), self.writer.id());
            let aside = self.claude_lines(folder, &id, size, "", true);
            written += self.save(
                project.join(format!("{id}/subagents/agent-{name}.jsonl")),
                &aside,
            );
        }
        if opening.is_empty() && self.writer.dice.usize(..10) == 0 {
            let fork = self.writer.id();
            let own = self.claude_lines(folder, &fork, size / 2, "", false);
            written += self.save(
                project.join(format!("{fork}.jsonl")),
                &(text.replace(&id, &fork) + &own),
            );
        }
        written
    }

    fn claude_lines(
        &mut self,
        folder: &str,
        session: &str,
        size: usize,
        opening: &str,
        is_aside: bool,
    ) -> String {
        let (mut text, mut parent, mut context) = (String::new(), json!(null), 20_000);
        while text.len() < size {
            let prompt = format!(
                "{} {}",
                if text.is_empty() { opening } else { "" },
                self.writer.prose(200)
            );
            let mut bodies = vec![format!(
                r#""type":"user","message":{{"role":"user","content":{}}}"#,
                json!(prompt)
            )];
            for steps_left in (0..self.writer.size(5).min(30)).rev() {
                context = 20_000 + (context + 900) % 150_000;
                bodies.extend(self.claude_step(folder, context, steps_left == 0));
            }
            for body in bodies {
                let (uuid, time) = (self.writer.id(), self.tick());
                text += &format!(
                    r#"{{"parentUuid":{parent},"isSidechain":{is_aside},{body},"uuid":"{uuid}","timestamp":"{time}","userType":"external","cwd":"{folder}","sessionId":"{session}","version":"2.1.358","gitBranch":"main"}}"#
                );
                text.push('\n');
                parent = json!(uuid);
            }
        }
        text
    }

    /// One response, with a line for each of its blocks, and the result of its tool.
    fn claude_step(&mut self, folder: &str, context: u64, is_last: bool) -> Vec<String> {
        let (id, output) = (self.writer.id().replace('-', ""), self.bill());
        let mut blocks = Vec::new();
        if is_last || self.writer.dice.bool() {
            blocks.push(format!(
                r#"{{"type":"text","text":{}}}"#,
                json!(self.writer.prose(if is_last { 600 } else { 120 }))
            ));
        }
        let (tool, input, printed) = match self.writer.dice.bool() {
            true => (
                "Bash",
                json!({"command": self.writer.code(90)}),
                self.writer.code(400),
            ),
            false => (
                "Read",
                json!({"file_path": format!("{folder}/src/{}.rs", self.writer.word())}),
                self.writer.code(2_300),
            ),
        };
        blocks.extend((!is_last).then(|| {
            format!(r#"{{"type":"tool_use","id":"toolu_{id}","name":"{tool}","input":{input}}}"#)
        }));
        let usage = format!(
            r#"{{"input_tokens":3,"cache_creation_input_tokens":900,"cache_read_input_tokens":{context},"cache_creation":{{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":900}},"output_tokens":{output},"server_tool_use":{{"web_search_requests":0,"web_fetch_requests":0}},"service_tier":"standard","speed":"standard"}}"#
        );
        let stop = if is_last { "end_turn" } else { "tool_use" };
        let line = |block| {
            format!(
                r#""message":{{"model":"claude-opus-5","id":"msg_{id}","type":"message","role":"assistant","content":[{block}],"stop_reason":"{stop}","usage":{usage}}},"requestId":"req_{id}","type":"assistant""#
            )
        };
        let printed = json!(printed);
        let result = format!(
            r#""type":"user","message":{{"role":"user","content":[{{"tool_use_id":"toolu_{id}","type":"tool_result","content":{printed}}}]}},"toolUseResult":{{"stdout":{printed}}}"#
        );
        blocks
            .iter()
            .map(line)
            .chain((!is_last).then_some(result))
            .collect()
    }

    fn codex_thread(&mut self, folder: &str, size: usize) -> usize {
        let (id, began) = (self.writer.id(), self.time);
        let header = json!({
            "id": id, "timestamp": began, "cwd": folder, "originator": "codex-tui", "cli_version": "0.177.3", "source": "cli",
            "model_provider": "openai", "base_instructions": {"text": self.writer.prose(15_000)},
        });
        let (mut text, mut lines, mut ordinal, mut total) = (
            String::new(),
            vec![("session_meta", header.to_string())],
            0,
            [0; 3],
        );
        let counters = |[input, cached, output]: [u64; 3]| {
            let all = input + output;
            json!({"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output, "total_tokens": all})
        };
        let message = |role: &str, kind: &str, text: &str| {
            (
                "response_item",
                format!(
                    r#"{{"type":"message","role":"{role}","content":[{{"type":"{kind}","text":{}}}]}}"#,
                    json!(text)
                ),
            )
        };
        let item = |item: String| {
            (
                "event_msg",
                format!(r#"{{"type":"item_completed","thread_id":"{id}","item":{item}}}"#),
            )
        };
        while text.len() < size {
            let (prompt, reply) = (self.writer.prose(160), self.writer.prose(700));
            lines.push(("event_msg", r#"{"type":"task_started"}"#.to_owned()));
            lines.push((
                "turn_context",
                json!({"cwd": folder, "model": "gpt-5.6-sol"}).to_string(),
            ));
            lines.push(message("user", "input_text", &prompt));
            lines.push(item(format!(
                r#"{{"type":"UserMessage","content":[{{"type":"text","text":{}}}]}}"#,
                json!(prompt)
            )));
            for _ in 0..self.writer.size(6).min(30) {
                let (call, printed) = (self.writer.id(), json!(self.writer.code(1_400)));
                let arguments = json!(json!({"cmd": self.writer.code(60)}).to_string());
                let last = [30_000 + ordinal % 100_000, 28_000, self.bill()];
                total = [0, 1, 2].map(|index| total[index] + last[index]);
                let info = json!({"total_token_usage": counters(total), "last_token_usage": counters(last)});
                lines.extend([
                    ("response_item", format!(r#"{{"type":"function_call","name":"exec_command","arguments":{arguments},"call_id":"{call}"}}"#)),
                    ("token_usage_record", json!({"thread_id": id, "response_id": call, "usage": counters(last)}).to_string()),
                    item(format!(r#"{{"type":"CommandExecution","id":"{call}","aggregated_output":{printed}}}"#)),
                    ("response_item", format!(r#"{{"type":"function_call_output","call_id":"{call}","output":{printed}}}"#)),
                    ("event_msg", format!(r#"{{"type":"token_count","info":{info}}}"#)),
                ]);
            }
            lines.push(message("assistant", "output_text", &reply));
            lines.push(("event_msg", r#"{"type":"task_complete"}"#.to_owned()));
            for (kind, payload) in lines.drain(..) {
                text += &format!(
                    "{{\"timestamp\":\"{}\",\"ordinal\":{ordinal},\"type\":\"{kind}\",\"payload\":{payload}}}\n",
                    self.tick()
                );
                ordinal += 1;
            }
        }
        self.save(
            format!(
                ".codex/sessions/{}-{id}.jsonl",
                began.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S")
            )
            .into(),
            &text,
        )
    }

    /// Notes one request, and returns its output tokens.
    fn bill(&mut self) -> u64 {
        let output = self.writer.size(200) as u64;
        self.truth.requests += 1;
        // About every fourth turn follows a pause that outlasts a short cache.
        if self.truth.requests.is_multiple_of(25) {
            self.time += SignedDuration::from_mins(6 + (self.truth.requests % 90).cast_signed());
        }
        self.truth.output += output;
        output
    }

    fn tick(&mut self) -> String {
        self.time += SignedDuration::from_millis(self.writer.size(2_000) as i64);
        format!("{:.3}", self.time)
    }

    fn save(&self, relative: PathBuf, text: &str) -> usize {
        let path = self.home.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        text.len()
    }
}
