//! Generates a heavy user's history, which is the same on every run. Two thirds of it are Claude
//! Code's and one third is Codex's. Most bytes are tool output, and there are subagents, forks and
//! a few very long sessions.

mod text;

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use smoor_testkit::Home;

use self::text::TextGenerator;

/// The word that the search benchmark looks for, which occurs only in the first message of one
/// session.
pub(crate) const NEEDLE: &str = "zyzzyva";
/// The size in bytes of the history that most measurements use.
pub(crate) const LARGE: usize = 1_000_000_000;
/// The number of days over which the sessions are spread.
const DAYS: i64 = 180;

/// The usage that the history really contains, counted as each request is generated.
#[derive(Debug, Default, PartialEq, Clone, Copy)]
pub(crate) struct UsageTotals {
    pub requests: u64,
    pub output: u64,
}

impl UsageTotals {
    /// Adds up the rows that `smoorctl spend --json` printed.
    pub(crate) fn from_spend_report(json: &[u8]) -> Self {
        let rows: Vec<Value> = serde_json::from_slice(json).unwrap();
        let sum = |field| rows.iter().map(|row| row[field].as_u64().unwrap()).sum();
        Self {
            requests: sum("requests"),
            output: sum("output"),
        }
    }
}

struct CorpusWriter<'a> {
    home: &'a Path,
    generator: TextGenerator,
    time: Timestamp,
    totals: UsageTotals,
}

/// Creates a home with a history of about this many bytes.
pub(crate) fn new_home(bytes: usize) -> (Home, UsageTotals) {
    let home = Home::empty();
    let totals = write(&home.path(""), bytes);
    // Otherwise Smoor's first commit would wait for the whole history to reach the disk.
    rustix::fs::sync();
    (home, totals)
}

/// Writes a history of about this many bytes into a home folder.
pub(crate) fn write(home: &Path, bytes: usize) -> UsageTotals {
    write_sessions(home, bytes, 300_000)
}

/// Writes a history whose sessions are typically `median_size` bytes long.
pub(crate) fn write_sessions(home: &Path, bytes: usize, median_size: usize) -> UsageTotals {
    let mut corpus = CorpusWriter {
        home,
        generator: TextGenerator::new(1),
        time: Timestamp::UNIX_EPOCH,
        totals: UsageTotals::default(),
    };
    let (mut claude, mut codex) = (0, 0);
    while claude + codex < bytes {
        let minutes = corpus.generator.rng.i64(0..DAYS * 24 * 60);
        corpus.time = "2026-06-01T00:00:00Z".parse::<Timestamp>().unwrap()
            + SignedDuration::from_mins(minutes);
        let folder = format!(
            "/home/dev/code/project-{}",
            corpus.generator.rng.usize(..40)
        );
        let is_first = claude == 0 || codex == 0;
        let size = if is_first {
            bytes / 16
        } else {
            corpus.generator.size(median_size).min(bytes / 50)
        };
        if claude <= 2 * codex {
            claude += corpus.claude_session(&folder, size, if claude == 0 { NEEDLE } else { "" });
        } else {
            codex += corpus.codex_thread(&folder, size);
        }
    }
    corpus.totals
}

/// Writes one Claude Code or Codex session of about this many bytes, and returns its id.
pub(crate) fn write_one(home: &Path, is_claude: bool, bytes: usize) -> String {
    let time = "2026-06-01T00:00:00Z".parse().unwrap();
    let mut corpus = CorpusWriter {
        home,
        generator: TextGenerator::new(2),
        time,
        totals: UsageTotals::default(),
    };
    let folder = home.to_str().unwrap().trim_end_matches('/');
    if is_claude {
        let id = corpus.generator.id();
        let text = corpus.claude_lines(folder, &id, bytes, "", false);
        corpus.save(format!(".claude/projects/one/{id}.jsonl").into(), &text);
    } else {
        corpus.codex_thread(folder, bytes);
    }
    // The session's id is the first thing that was generated from this seed.
    TextGenerator::new(2).id()
}

impl CorpusWriter<'_> {
    /// Writes a session with its subagents and sometimes a fork, and returns the bytes written.
    fn claude_session(&mut self, folder: &str, size: usize, first_words: &str) -> usize {
        let (id, project) = (
            self.generator.id(),
            Path::new(".claude/projects").join(folder.replace('/', "-")),
        );
        let text = self.claude_lines(folder, &id, size, first_words, false);
        let mut written = self.save(project.join(format!("{id}.jsonl")), &text);
        for _ in 0..size / 600_000 {
            let (size, name) = (self.generator.size(90_000), self.generator.id());
            let subagent = self.claude_lines(folder, &id, size, "", true);
            written += self.save(
                project.join(format!("{id}/subagents/agent-{name}.jsonl")),
                &subagent,
            );
        }
        if first_words.is_empty() && self.generator.rng.usize(..10) == 0 {
            let fork = self.generator.id();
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
        first_words: &str,
        is_subagent: bool,
    ) -> String {
        let (mut text, mut parent, mut context) = (String::new(), json!(null), 20_000);
        while text.len() < size {
            let prompt = format!(
                "{} {}",
                if text.is_empty() { first_words } else { "" },
                self.generator.prose(200)
            );
            let mut bodies = vec![format!(
                r#""type":"user","message":{{"role":"user","content":{}}}"#,
                json!(prompt)
            )];
            for steps_left in (0..self.generator.size(5).min(30)).rev() {
                context = 20_000 + (context + 900) % 150_000;
                bodies.extend(self.claude_response(folder, context, steps_left == 0));
            }
            for body in bodies {
                let (uuid, time) = (self.generator.id(), self.tick());
                text += &format!(
                    "{{\"parentUuid\":{parent},\"isSidechain\":{is_subagent},{body},\
                     \"uuid\":\"{uuid}\",\"timestamp\":\"{time}\",\"userType\":\"external\",\
                     \"cwd\":\"{folder}\",\"sessionId\":\"{session}\",\"version\":\"2.1.358\",\
                     \"gitBranch\":\"main\"}}"
                );
                text.push('\n');
                parent = json!(uuid);
            }
        }
        text
    }

    /// Returns the lines of one response, one for each block, followed by its tool's result.
    fn claude_response(&mut self, folder: &str, context: u64, is_last: bool) -> Vec<String> {
        let (id, output) = (self.generator.id().replace('-', ""), self.record_request());
        let mut blocks = Vec::new();
        if is_last || self.generator.rng.bool() {
            blocks.push(format!(
                r#"{{"type":"text","text":{}}}"#,
                json!(self.generator.prose(if is_last { 600 } else { 120 }))
            ));
        }
        let (tool, input, printed) = match self.generator.rng.bool() {
            true => (
                "Bash",
                json!({"command": self.generator.code(90)}),
                self.generator.code(400),
            ),
            false => (
                "Read",
                json!({"file_path": format!("{folder}/src/{}.rs", self.generator.word())}),
                self.generator.code(2_300),
            ),
        };
        if !is_last {
            blocks.push(format!(
                r#"{{"type":"tool_use","id":"toolu_{id}","name":"{tool}","input":{input}}}"#
            ));
        }
        let usage = format!(
            "{{\"input_tokens\":3,\"cache_creation_input_tokens\":900,\
             \"cache_read_input_tokens\":{context},\
             \"cache_creation\":{{\"ephemeral_5m_input_tokens\":0,\
             \"ephemeral_1h_input_tokens\":900}},\"output_tokens\":{output},\
             \"server_tool_use\":{{\"web_search_requests\":0,\"web_fetch_requests\":0}},\
             \"service_tier\":\"standard\",\"speed\":\"standard\"}}"
        );
        let stop = if is_last { "end_turn" } else { "tool_use" };
        let line = |block| {
            format!(
                "\"message\":{{\"model\":\"claude-opus-5\",\"id\":\"msg_{id}\",\
                 \"type\":\"message\",\"role\":\"assistant\",\"content\":[{block}],\
                 \"stop_reason\":\"{stop}\",\"usage\":{usage}}},\"requestId\":\"req_{id}\",\
                 \"type\":\"assistant\""
            )
        };
        let printed = json!(printed);
        let result = format!(
            "\"type\":\"user\",\"message\":{{\"role\":\"user\",\
             \"content\":[{{\"tool_use_id\":\"toolu_{id}\",\"type\":\"tool_result\",\
             \"content\":{printed}}}]}},\"toolUseResult\":{{\"stdout\":{printed}}}"
        );
        blocks
            .iter()
            .map(line)
            .chain((!is_last).then_some(result))
            .collect()
    }

    /// Writes a Codex thread, and returns the bytes written.
    fn codex_thread(&mut self, folder: &str, size: usize) -> usize {
        let (id, began) = (self.generator.id(), self.time);
        let header = json!({
            "id": id,
            "timestamp": began,
            "cwd": folder,
            "originator": "codex-tui",
            "cli_version": "0.177.3",
            "source": "cli",
            "model_provider": "openai",
            "base_instructions": {"text": self.generator.prose(15_000)},
        });
        let mut text = String::new();
        let mut lines = vec![("session_meta", header.to_string())];
        let mut ordinal = 0;
        let mut total = [0; 3];
        let counters = |[input, cached, output]: [u64; 3]| {
            let all = input + output;
            json!({
                "input_tokens": input,
                "cached_input_tokens": cached,
                "output_tokens": output,
                "total_tokens": all,
            })
        };
        let message = |role: &str, kind: &str, text: &str| {
            (
                "response_item",
                format!(
                    "{{\"type\":\"message\",\"role\":\"{role}\",\
                     \"content\":[{{\"type\":\"{kind}\",\"text\":{}}}]}}",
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
            let (prompt, reply) = (self.generator.prose(160), self.generator.prose(700));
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
            for _ in 0..self.generator.size(6).min(30) {
                let (call, printed) = (self.generator.id(), json!(self.generator.code(1_400)));
                let arguments = json!(json!({"cmd": self.generator.code(60)}).to_string());
                let last = [30_000 + ordinal % 100_000, 28_000, self.record_request()];
                total = [0, 1, 2].map(|index| total[index] + last[index]);
                let info = json!({
                    "total_token_usage": counters(total),
                    "last_token_usage": counters(last),
                });
                let record = json!({"thread_id": id, "response_id": call, "usage": counters(last)});
                lines.extend([
                    (
                        "response_item",
                        format!(
                            "{{\"type\":\"function_call\",\"name\":\"exec_command\",\
             \"arguments\":{arguments},\"call_id\":\"{call}\"}}"
                        ),
                    ),
                    ("token_usage_record", record.to_string()),
                    item(format!(
                        "{{\"type\":\"CommandExecution\",\"id\":\"{call}\",\
         \"aggregated_output\":{printed}}}"
                    )),
                    (
                        "response_item",
                        format!(
                            "{{\"type\":\"function_call_output\",\"call_id\":\"{call}\",\
             \"output\":{printed}}}"
                        ),
                    ),
                    (
                        "event_msg",
                        format!(r#"{{"type":"token_count","info":{info}}}"#),
                    ),
                ]);
            }
            lines.push(message("assistant", "output_text", &reply));
            lines.push(("event_msg", r#"{"type":"task_complete"}"#.to_owned()));
            for (kind, payload) in lines.drain(..) {
                text += &format!(
                    "{{\"timestamp\":\"{}\",\"ordinal\":{ordinal},\"type\":\"{kind}\",\
                     \"payload\":{payload}}}\n",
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

    /// Adds one request to the totals, and returns its output tokens.
    fn record_request(&mut self) -> u64 {
        let output = self.generator.size(200) as u64;
        self.totals.requests += 1;
        // About every fourth turn follows a pause that outlasts a short cache.
        if self.totals.requests.is_multiple_of(25) {
            self.time += SignedDuration::from_mins(6 + (self.totals.requests % 90).cast_signed());
        }
        self.totals.output += output;
        output
    }

    /// Advances the clock, and returns the timestamp for the next line.
    fn tick(&mut self) -> String {
        self.time += SignedDuration::from_millis(self.generator.size(2_000) as i64);
        format!("{:.3}", self.time)
    }

    fn save(&self, relative: PathBuf, text: &str) -> usize {
        let path = self.home.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        text.len()
    }
}
