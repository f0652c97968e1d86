//! Records with all that a view shows of them: thinking, diffs, images, retries and whole results.

use serde::Deserialize;
use serde_json::Value;
use smoor_core::conversation::{CallOutcome, ContextUse, Detail, Entry, Role};

use super::entries::{entries_by, entry_id, of_block, result_text};
use super::user_text::UserText;
use super::{Block, Kind, Record, SYNTHETIC_MODEL, hooks, rejection};
use crate::Viewer;
use crate::claude::tools;
use crate::common::ansi::strip_ansi;
use crate::common::json;

/// The fields that only a view needs.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Extras {
    content: Value,
    error: Value,
    retry_attempt: Value,
    is_api_error_message: Value,
}

/// Each line of a Claude Code transcript can be shown without those before it.
pub(crate) struct TranscriptViewer {
    is_subagent: bool,
}

impl TranscriptViewer {
    pub(crate) fn new(is_subagent: bool) -> Self {
        Self { is_subagent }
    }
}

impl Viewer for TranscriptViewer {
    fn view(&mut self, line: &[u8], _: u64) -> Vec<Entry> {
        view(line, self.is_subagent)
    }
}

/// The entries for a log. Their only detail is the outcome of a call that did not succeed.
pub(super) fn plain(record: &Record, line: &str) -> Vec<Entry> {
    let mut entries = entries_by(record, &|block, speaker| {
        let (role, text) = of_block(block, speaker)?;
        let outcome = bare_outcome(block, line).filter(|outcome| outcome.is_error);
        Some((role, text, outcome.map(Detail::Outcome)))
    });
    entries.extend(of_hook(record, line));
    if record.subtype.as_deref() == Some("local_command") {
        entries.extend(of_system(
            record,
            serde_json::from_str(line).unwrap_or_default(),
        ));
    }
    entries
}

fn view(line: &[u8], is_subagent: bool) -> Vec<Entry> {
    let line = json::sanitize(line);
    let Some(record) = Record::parse(&line).filter(|record| is_subagent || !record.is_sidechain())
    else {
        return Vec::new();
    };
    let extras = || serde_json::from_str::<Extras>(&line).unwrap_or_default();
    let mut entries = entries_by(&record, &|block, speaker| {
        in_detail(block, speaker, &record, &line)
    });
    entries.extend(of_hook(&record, &line));
    if record.is_compact_boundary() {
        entries
            .iter_mut()
            .for_each(|entry| entry.detail = Some(Detail::Compaction));
    } else if record.kind == Kind::System {
        entries.extend(of_system(&record, extras()));
    } else if record.kind == Kind::Assistant
        && entries.iter().any(|it| it.role == Role::Notice)
        && extras().is_api_error_message == true
    {
        entries
            .iter_mut()
            .for_each(|entry| entry.detail = Some(Detail::Error));
    }
    entries
}

pub(crate) fn context_in(line: &[u8]) -> Option<ContextUse> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Line {
        is_sidechain: Option<bool>,
        message: Option<Reply>,
        compact_metadata: Option<Value>,
    }
    #[derive(Deserialize)]
    struct Reply {
        model: String,
        usage: Value,
    }
    let line = json::parse_object::<Line>(line, &mut String::new())
        .filter(|line| line.is_sidechain != Some(true))?;
    let counters = [
        "input_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "output_tokens",
    ];
    let used = match line.message.filter(|reply| reply.model != SYNTHETIC_MODEL) {
        Some(reply) => counters
            .iter()
            .filter_map(|name| reply.usage[name].as_u64())
            .fold(0, u64::saturating_add),
        None => line.compact_metadata?["postTokens"].as_u64()?,
    };
    Some(ContextUse { used, size: None })
}

fn in_detail(
    block: &Block,
    speaker: Role,
    record: &Record,
    line: &str,
) -> Option<(Role, String, Option<Detail>)> {
    if block.kind == "thinking" {
        return Some((Role::Thinking, block.thinking()?, None));
    }
    let (role, text) = of_block(block, speaker)?;
    Some(match block.kind.as_str() {
        "image" => (role, text, block.image().map(|url| Detail::Image { url })),
        "tool_use" => {
            let input = serde_json::from_str(block.input?.get()).ok()?;
            (
                role,
                text,
                Some(Detail::Call(tools::call(
                    block.id.as_deref()?,
                    block.name.as_deref()?,
                    &input,
                ))),
            )
        }
        "tool_result" => (
            role,
            strip_ansi(&result_text(block)),
            Some(Detail::Outcome(outcome(block, record, line)?)),
        ),
        _ if role == Role::Notice => (role, strip_ansi(&text), None),
        _ => (role, text, None),
    })
}

fn bare_outcome(block: &Block, line: &str) -> Option<CallOutcome> {
    let (call, is_error) = (block.tool_use_id.clone()?, block.is_error());
    let rejection = if is_error {
        rejection::of_error(line, &result_text(block))
    } else {
        None
    };
    Some(CallOutcome {
        call,
        is_error,
        rejection,
        ..CallOutcome::default()
    })
}

fn outcome(block: &Block, record: &Record, line: &str) -> Option<CallOutcome> {
    let result: Value = record
        .tool_use_result
        .and_then(|it| serde_json::from_str(it.get()).ok())
        .unwrap_or_default();
    Some(CallOutcome {
        images: block.parts().iter().filter_map(Block::image).collect(),
        changes: tools::changes_made(&result),
        subagent: result["agentId"].as_str().map(str::to_owned),
        ..bare_outcome(block, line)?
    })
}

fn of_hook(record: &Record, line: &str) -> Option<Entry> {
    let text = strip_ansi(&hooks::block_notice(record, line)?);
    let at = record
        .timestamp
        .as_deref()
        .and_then(|time| time.parse().ok());
    Some(Entry {
        at,
        ..Entry::new(entry_id(record.uuid.as_deref()?, 0), Role::Notice, text)
    })
}

fn of_system(
    record: &Record,
    Extras {
        content,
        error,
        retry_attempt,
        ..
    }: Extras,
) -> Option<Entry> {
    let (role, text, detail) = match (
        record.subtype.as_deref()?,
        content.as_str().map(UserText::of),
    ) {
        ("local_command", Some(UserText::Notice(text))) => (Role::Notice, strip_ansi(&text), None),
        ("local_command", Some(UserText::LocalCommand(text))) => (Role::User, text, None),
        // Each retry has a record. The first stands for them all.
        ("api_error", _) if retry_attempt == 1 => {
            let words = [
                &error["formatted"],
                &error["error"]["error"]["message"],
                &error["message"],
                &error["cause"]["code"],
            ];
            let cause = words
                .into_iter()
                .find_map(Value::as_str)
                .unwrap_or("no answer");
            (
                Role::Notice,
                format!("The request failed ({cause}), and the agent retried it."),
                Some(Detail::Error),
            )
        }
        _ => return None,
    };
    let at = record
        .timestamp
        .as_deref()
        .and_then(|time| time.parse().ok());
    let id = entry_id(record.uuid.as_deref()?, 0);
    (!text.trim().is_empty()).then(|| Entry {
        at,
        detail,
        ..Entry::new(id, role, text)
    })
}
