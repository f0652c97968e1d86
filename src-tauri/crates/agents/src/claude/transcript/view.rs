//! Turns lines into entries for display. The conversation view gets every detail: thinking, diffs,
//! images, retries and whole tool results. A log gets plain text.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::conversation::{CallOutcome, Detail, Entry, Role};

use super::entries::{EntryContent, entries_with, plain_content};
use super::user_text::UserText;
use super::{Block, Record, RecordType, hooks, rejection};
use crate::Viewer;
use crate::claude::tools;
use crate::common::ansi::strip_ansi;
use crate::common::json;

/// The [`Viewer`] for a Claude Code transcript. Each line can be shown without those before it.
pub(super) struct TranscriptViewer {
    is_subagent: bool,
}

/// The fields of a record that are needed only for display, and so are not in [`Record`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DisplayFields {
    content: Value,
    error: Value,
    retry_attempt: Value,
    is_api_error_message: Value,
}

impl TranscriptViewer {
    pub(super) fn new(is_subagent: bool) -> Self {
        Self { is_subagent }
    }
}

impl Viewer for TranscriptViewer {
    fn view(&mut self, line: &[u8], _offset: u64) -> Vec<Entry> {
        let line = json::sanitize(line);
        match Record::parse(&line) {
            Some(record) if self.is_subagent || !record.is_sidechain() => {
                detailed_entries(&record, &line)
            }
            _ => Vec::new(),
        }
    }
}

impl DisplayFields {
    fn parse(line: &str) -> Self {
        serde_json::from_str(line).unwrap_or_default()
    }
}

/// The entries of a line of the main conversation, for a log. The only detail that they have is the
/// outcome of a tool call that did not succeed.
pub(super) fn log_entries(line: &[u8]) -> Vec<Entry> {
    let line = json::sanitize(line);
    let Some(record) = Record::parse(&line).filter(|record| !record.is_sidechain()) else {
        return Vec::new();
    };
    let mut entries = entries_with(&record, |block, author| {
        let failure = call_status(block, &line).filter(|outcome| outcome.is_error);
        Some(EntryContent {
            detail: failure.map(Detail::Outcome),
            ..plain_content(block, author)?
        })
    });
    entries.extend(hook_entry(&record, &line, None));
    if record.subtype.as_deref() == Some("local_command") {
        entries.extend(system_entry(&record, &line));
    }
    entries
}

fn detailed_entries(record: &Record, line: &str) -> Vec<Entry> {
    let mut entries = entries_with(record, |block, author| {
        detailed_content(block, author, record, line)
    });
    let hook_detail = hooks::is_blocked_prompt(record).then_some(Detail::Error);
    entries.extend(hook_entry(record, line, hook_detail));

    let is_api_error = record.kind == RecordType::Assistant
        && entries.iter().any(|entry| entry.role == Role::Notice)
        && DisplayFields::parse(line).is_api_error_message == true;
    if record.is_compact_boundary() {
        set_detail(&mut entries, &Detail::Compaction);
    } else if is_api_error {
        set_detail(&mut entries, &Detail::Error);
    } else if record.kind == RecordType::System {
        entries.extend(system_entry(record, line));
    }
    for entry in entries.iter_mut().filter(|entry| is_markdown_report(entry)) {
        entry.detail = Some(Detail::Markdown);
    }
    entries
}

/// Whether an entry is a report in Markdown, as that of `/context` is. Such a report begins with a
/// heading. The output of other local commands is laid out for a terminal.
fn is_markdown_report(entry: &Entry) -> bool {
    entry.role == Role::Notice && entry.detail.is_none() && entry.text.starts_with("## ")
}

fn set_detail(entries: &mut [Entry], detail: &Detail) {
    for entry in entries {
        entry.detail = Some(detail.clone());
    }
}

fn detailed_content(
    block: &Block,
    author: Role,
    record: &Record,
    line: &str,
) -> Option<EntryContent> {
    if block.kind == "thinking" {
        return Some(EntryContent::new(Role::Thinking, block.thinking()?));
    }
    let mut content = plain_content(block, author)?;
    match block.kind.as_str() {
        "image" => content.detail = block.image_url().map(|url| Detail::Image { url }),
        "tool_use" => {
            let (id, tool) = (block.id.as_deref()?, block.name.as_deref()?);
            let call = tools::describe_call(id, tool, &block.parsed_input()?);
            content.detail = Some(Detail::Call(call));
        }
        "tool_result" => {
            content.text = strip_ansi(&block.result_text());
            content.detail = Some(Detail::Outcome(call_outcome(block, record, line)?));
        }
        _ if content.role == Role::Notice => content.text = strip_ansi(&content.text),
        _ => {}
    }
    Some(content)
}

/// The part of a tool result's outcome that says whether the call succeeded, failed or was
/// rejected.
fn call_status(result: &Block, line: &str) -> Option<CallOutcome> {
    let mut outcome = CallOutcome {
        call: result.tool_use_id.clone()?,
        is_error: result.is_error(),
        ..CallOutcome::default()
    };
    if outcome.is_error {
        outcome.rejection = rejection::classify(line, &result.result_text());
    }
    Some(outcome)
}

fn call_outcome(result: &Block, record: &Record, line: &str) -> Option<CallOutcome> {
    let structured_result: Value = record
        .tool_use_result
        .and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default();
    let blocks = result.result_blocks();
    Some(CallOutcome {
        images: blocks.iter().filter_map(Block::image_url).collect(),
        changes: tools::applied_changes(&structured_result),
        subagent: structured_result["agentId"].as_str().map(str::to_owned),
        ..call_status(result, line)?
    })
}

/// The entry for a record which says that a hook blocked something.
fn hook_entry(record: &Record, line: &str, detail: Option<Detail>) -> Option<Entry> {
    let content = EntryContent {
        role: Role::Notice,
        text: strip_ansi(&hooks::block_notice(record, line)?),
        detail,
    };
    content.into_entry(record, record.uuid.as_deref()?, 0)
}

/// The entry for a `system` record of a local command or of a failed request.
fn system_entry(record: &Record, line: &str) -> Option<Entry> {
    let fields = DisplayFields::parse(line);
    let content = match record.subtype.as_deref()? {
        "local_command" => match UserText::classify(fields.content.as_str()?) {
            UserText::Notice(output) => EntryContent::new(Role::Notice, strip_ansi(&output)),
            UserText::LocalCommand(command) => EntryContent::new(Role::User, command),
            UserText::Prompt(_) | UserText::Hidden => return None,
        },
        // Each retry has a record. The first stands for them all.
        "api_error" if fields.retry_attempt == 1 => EntryContent {
            role: Role::Notice,
            text: format!(
                "The request failed ({}), and the agent retried it.",
                error_cause(&fields.error)
            ),
            detail: Some(Detail::Error),
        },
        _ => return None,
    };
    content.into_entry(record, record.uuid.as_deref()?, 0)
}

/// The most readable description that an `api_error` record has of its error.
fn error_cause(error: &Value) -> &str {
    let candidates = [
        &error["formatted"],
        &error["error"]["error"]["message"],
        &error["message"],
        &error["cause"]["code"],
    ];
    let cause = candidates.into_iter().find_map(Value::as_str);
    cause.unwrap_or("no response")
}

/// Says why the request of an `api_error` record is being retried.
pub(super) fn retry_reason(line: &str) -> String {
    let error = DisplayFields::parse(line).error;
    format!("The request failed ({}).", error_cause(&error))
}
