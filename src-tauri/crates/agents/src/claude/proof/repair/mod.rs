//! Makes a transcript that resumes whole out of what a damaged one still holds.

mod plan;
mod salvage;

use std::io::{self, Read};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use uuid::Uuid;

use self::plan::Plan;
use self::salvage::Salvage;
use super::chain::{Chain, LinkId};
use crate::RepairRequest;
use crate::claude::transcript::Kind;
use crate::common::repair_report;

const LOST_RESULT: &str = "This result is not in the transcript. The tool may or may not have run.";
const LOST_OPENING: &str = "The beginning of this conversation was lost.";

/// With its keys in their order, since Claude Code finds a transcript by how its lines begin.
type Fields = IndexMap<String, Box<RawValue>>;

struct Copy<'a> {
    names: &'a RepairRequest,
    text: Vec<u8>,
    last: Option<String>,
    has_message: bool,
}

pub(crate) fn repair(damaged: &mut dyn Read, names: &RepairRequest) -> io::Result<Vec<u8>> {
    let salvage = Salvage::of(damaged)?;
    let mut chain = Chain::of(salvage.records.iter().map(|(_, record)| record.as_str()));
    let plan = Plan::of(&mut chain);
    let mut copy = Copy {
        names,
        text: Vec::new(),
        last: None,
        has_message: false,
    };
    for &link in &plan.links {
        let (_, record) = &salvage.records[chain[link].latest_line as usize - 1];
        copy.add(serde_json::from_str(record)?, link, &chain, &plan)?;
    }
    copy.write(
        &json!({"type": "custom-title", "customTitle": names.title, "sessionId": names.copy}),
    )?;
    let mut account = account(&salvage, &chain, &plan, names);
    account.extend(names.known_loss.clone());
    copy.write(&json!({"type": "smoor-repair", "account": account}))?;
    Ok(copy.text)
}

impl Copy<'_> {
    fn add(
        &mut self,
        mut fields: Fields,
        id: LinkId,
        chain: &Chain,
        plan: &Plan,
    ) -> io::Result<()> {
        let link = &chain[id];
        set(&mut fields, "sessionId", &self.names.copy)?;
        // As in a fork, this keeps the cost with the session that had it.
        if link.kind == Kind::Assistant && !fields.contains_key("requestSessionId") {
            set(&mut fields, "requestSessionId", &self.names.original)?;
        }
        if link.compaction.is_some() {
            (self.last, self.has_message) = (None, false);
        }
        if let Some((_, kept)) = plan
            .compaction
            .as_ref()
            .filter(|(boundary, _)| *boundary == id && plan.has_lost_kept)
        {
            keep_only(
                &mut fields,
                &Vec::from_iter(kept.iter().map(|&link| &*chain[link].uuid)),
            )?;
        }
        let is_resumed = plan.is_resumed(id);
        if is_resumed
            && link
                .results()
                .iter()
                .any(|call| plan.unasked.contains(call))
            && !drop_unasked(&mut fields, plan)?
        {
            return Ok(());
        }
        if link.kind == Kind::Assistant && !self.has_message {
            self.stand_in(&fields, json!(LOST_OPENING))?;
        }
        self.has_message |= link.is_message();
        self.link(&mut fields, link.uuid.to_string())?;
        for call in link
            .calls()
            .iter()
            .filter(|call| is_resumed && plan.unanswered.contains(*call))
        {
            let result = json!({"type": "tool_result", "tool_use_id": call, "is_error": true, "content": LOST_RESULT});
            self.stand_in(&fields, json!([result]))?;
        }
        Ok(())
    }

    /// A message in the user's name, at the time and place of `neighbour`.
    fn stand_in(&mut self, neighbour: &Fields, content: Value) -> io::Result<()> {
        let mut fields = neighbour.clone();
        fields.retain(|key, _| {
            [
                "parentUuid",
                "isSidechain",
                "timestamp",
                "sessionId",
                "cwd",
                "version",
            ]
            .contains(&&**key)
        });
        set(&mut fields, "type", "user")?;
        set(&mut fields, "isMeta", &content.is_string())?;
        set(
            &mut fields,
            "message",
            &json!({"role": "user", "content": content}),
        )?;
        self.link(&mut fields, Uuid::new_v4().to_string())
    }

    fn link(&mut self, fields: &mut Fields, uuid: String) -> io::Result<()> {
        set(fields, "uuid", &uuid)?;
        fields.shift_insert(
            0,
            "parentUuid".to_owned(),
            to_raw_value(&self.last.replace(uuid))?,
        );
        self.write(fields)
    }

    fn write(&mut self, record: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.text, record)?;
        self.text.push(b'\n');
        Ok(())
    }
}

fn set(fields: &mut Fields, key: &str, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    fields.insert(key.to_owned(), to_raw_value(value)?);
    Ok(())
}

fn get(fields: &Fields, key: &str) -> io::Result<Value> {
    Ok(fields
        .get(key)
        .map_or(Ok(Value::Null), |value| serde_json::from_str(value.get()))?)
}

/// Has a compaction keep these messages and no others.
fn keep_only(boundary: &mut Fields, uuids: &[&str]) -> io::Result<()> {
    let Value::Object(mut metadata) = get(boundary, "compactMetadata")? else {
        return Ok(());
    };
    let (list, stretch) = (
        metadata.remove("preservedMessages"),
        metadata.remove("preservedSegment"),
    );
    if let (Some(head), Some(tail)) = (uuids.first(), uuids.last()) {
        let anchor = list
            .iter()
            .chain(&stretch)
            .find_map(|kept| kept.get("anchorUuid"));
        metadata.insert(
            "preservedMessages".to_owned(),
            json!({"anchorUuid": anchor, "uuids": uuids}),
        );
        metadata.insert(
            "preservedSegment".to_owned(),
            json!({"anchorUuid": anchor, "headUuid": head, "tailUuid": tail}),
        );
    }
    set(boundary, "compactMetadata", &metadata)
}

/// Takes out the results that have no call. False if nothing is left of the message.
fn drop_unasked(fields: &mut Fields, plan: &Plan) -> io::Result<bool> {
    let mut message = get(fields, "message")?;
    let Some(blocks) = message.get_mut("content").and_then(Value::as_array_mut) else {
        return Ok(false);
    };
    let is_unasked = |block: &Value| {
        plan.unasked
            .contains(block["tool_use_id"].as_str().unwrap_or_default())
    };
    blocks.retain(|block| block["type"] != "tool_result" || !is_unasked(block));
    let is_left = !blocks.is_empty();
    set(fields, "message", &message).map(|()| is_left)
}

/// What could not be saved, by the lines of the damaged file.
fn account(salvage: &Salvage, chain: &Chain, plan: &Plan, names: &RepairRequest) -> Vec<String> {
    let lines = |links: &[LinkId]| {
        links
            .iter()
            .map(|&link| salvage.records[chain[link].line as usize - 1].0)
            .collect()
    };
    let resumed = || {
        plan.links
            .iter()
            .copied()
            .filter(|&link| plan.is_resumed(link))
    };
    let unanswered: Vec<_> = resumed()
        .filter(|&it| {
            chain[it]
                .calls()
                .iter()
                .any(|it| plan.unanswered.contains(it))
        })
        .collect();
    let unasked: Vec<_> = resumed()
        .filter(|&it| {
            chain[it]
                .results()
                .iter()
                .any(|it| plan.unasked.contains(it))
        })
        .collect();
    let short_of_kept = Vec::from_iter(
        plan.compaction
            .iter()
            .filter(|_| plan.has_lost_kept)
            .map(|(boundary, _)| *boundary),
    );
    let losses: [(&str, Vec<u64>); 8] = [
        (
            "Not saved: what could not be read",
            salvage.unreadable.clone(),
        ),
        (
            "Not saved: what was missing just before the record",
            lines(&plan.after_gaps),
        ),
        ("Not saved: a malformed message", lines(&plan.malformed)),
        (
            "Not saved: a message on a branch that an edit or a second terminal left behind",
            lines(&plan.abandoned),
        ),
        (
            "Not saved: a tool result that has lost its call",
            lines(&unasked),
        ),
        ("Not saved: the result of the tool call", lines(&unanswered)),
        (
            "Not saved: a message that was kept by the compaction",
            lines(&short_of_kept),
        ),
        (
            "Resumed from the earlier messages, in place of the lost summary of the compaction",
            lines(&plan.undone),
        ),
    ];
    let sentences = losses
        .iter()
        .filter_map(|(what, lines)| repair_report::at_lines(what, lines));
    [repair_report::opening(names)]
        .into_iter()
        .chain(sentences)
        .collect()
}
