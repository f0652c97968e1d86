//! Reads what Claude Code is doing from the lines of its transcript.

use smoor_core::activity::ActivityEvent;

use super::view::retry_reason;
use super::{Record, RecordType};
use crate::LineActivity;
use crate::claude::activity::message_events;
use crate::common::json;

pub(super) fn line_activity(line: &[u8]) -> Option<LineActivity> {
    let line = json::sanitize(line);
    let record = Record::parse(&line).filter(|record| !record.is_sidechain())?;
    let events = match (record.kind, record.subtype.as_deref()) {
        (RecordType::System, Some("turn_duration")) => vec![ActivityEvent::TurnEnded],
        (RecordType::System, Some("api_error")) => {
            vec![ActivityEvent::Retrying(retry_reason(&line))]
        }
        (RecordType::User, _) if begins_turn(&record) => vec![ActivityEvent::TurnStarted],
        (RecordType::User | RecordType::Assistant, _) => message_events(&record),
        _ => return None,
    };
    Some(LineActivity {
        at: record.time()?,
        events,
    })
}

/// Whether a `user` record ends whatever the agent was doing, as a new message or an interrupt
/// does. A message that is sent during a turn is recorded as an attachment instead.
fn begins_turn(record: &Record) -> bool {
    let blocks = record.message().and_then(|message| message.content);
    let is_result = blocks
        .iter()
        .flatten()
        .any(|block| block.kind == "tool_result");
    !is_result && !record.is_meta() && !record.is_compact_summary()
}
