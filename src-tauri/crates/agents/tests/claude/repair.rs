//! What a repair saves, and how its report describes the rest. The end-to-end tests check that the
//! real Claude Code resumes a repaired copy.

use pretty_assertions::assert_eq;
use serde_json::{Deserializer, Value, json};
use smoor_agents::{Agent, EntryFilter, RepairRequest, TranscriptPart, TranscriptVerdict};
use smoor_core::conversation::Entry;

use crate::{claude, prove, turns};

/// Repairs a damaged transcript, and returns the records of the copy. Asserts that the copy is
/// verified, that its messages are `saved`, and that the sentences of its report contain
/// `expected_report`, in order.
#[track_caller]
fn assert_repair(
    damaged: impl AsRef<[u8]>,
    saved: &[&str],
    expected_report: &[&str],
) -> Vec<Value> {
    let is_damaged = matches!(prove(&damaged), TranscriptVerdict::Damaged(_));
    assert!(is_damaged, "the transcript needs no repair");
    let copy = repair(damaged.as_ref());
    assert_eq!(message_texts(&copy), saved);

    let verdict = prove(&copy);
    let TranscriptVerdict::Verified(verified, _) = &verdict else {
        panic!("{verdict:?}")
    };
    let (opening, report) = verified.notes.split_first().unwrap();
    assert!(
        opening.contains("repaired copy of session old"),
        "{opening}"
    );
    assert_eq!(report.len(), expected_report.len(), "{report:?}");
    for (sentence, expected) in report.iter().zip(expected_report) {
        assert!(
            sentence.contains(expected),
            "{expected:?} is not in {sentence:?}"
        );
    }
    let records = Deserializer::from_slice(&copy).into_iter();
    records.map(Result::unwrap).collect()
}

fn repair(mut damaged: &[u8]) -> Vec<u8> {
    let request = RepairRequest {
        original: "old".into(),
        copy: "new".into(),
        title: "t".into(),
        known_loss: None,
    };
    let part = TranscriptPart {
        name: "old",
        input: &mut damaged,
    };
    let claude = claude();
    let repairer = claude.verifier().repairer().unwrap();
    repairer.repair(&mut [part], &request).unwrap()
}

fn message_texts(mut transcript: &[u8]) -> Vec<String> {
    let mut texts = Vec::new();
    let mut collect = |entry: Entry| texts.push(entry.text);
    claude()
        .reader()
        .read_entries(&mut transcript, EntryFilter::Searchable, &mut collect)
        .unwrap();
    texts
}

#[test]
fn both_sides_of_a_gap_are_joined() {
    let damaged = turns(&["one", "two", "three"]).truncated("TWO").text();
    assert_repair(
        damaged,
        &["one", "ONE", "two", "three", "THREE"],
        &["unreadable data at line 4.", "before the record at line 5."],
    );
}

#[test]
fn a_record_that_follows_zeros_or_another_record_on_its_line_is_recovered() {
    let two = turns(&["one", "two"]);
    // Claude Code writes `parentUuid` first, and the repair looks for that to find a record's
    // start.
    let ordered: Vec<String> = two
        .text()
        .lines()
        .map(|line| {
            let mut record: Value = line.parse().unwrap();
            let parent = record
                .as_object_mut()
                .unwrap()
                .remove("parentUuid")
                .unwrap();
            format!("{{\"parentUuid\":{parent},{}", &record.to_string()[1..])
        })
        .collect();
    let all = ["one", "ONE", "two", "TWO"];
    assert_repair(
        format!(
            "{}\n\0\0\0{}\n{}\n{}\n",
            ordered[0], ordered[1], ordered[2], ordered[3]
        ),
        &all,
        &["unreadable data at line 2."],
    );
    assert_repair(
        format!(
            "{}\n{}{}\n{}\n",
            ordered[0], ordered[1], ordered[2], ordered[3]
        ),
        &all,
        &[],
    );
}

#[test]
fn a_loop_and_a_second_start_lose_nothing() {
    let (two, all) = (turns(&["one", "two"]), ["one", "ONE", "two", "TWO"]);
    let last = two.uuid("TWO");
    assert_repair(
        two.clone()
            .edited("\"two\"", |record| record["parentUuid"] = last.into())
            .text(),
        &all,
        &["line 3"],
    );
    assert_repair(
        two.edited("\"two\"", |record| record["parentUuid"] = json!(null))
            .text(),
        &all,
        &[],
    );
}

#[test]
fn a_message_that_has_lost_its_uuid_is_saved() {
    let damaged = turns(&["one", "two"]).edited("ONE", |record| record["uuid"] = json!(null));
    assert_repair(damaged.text(), &["one", "ONE", "two", "TWO"], &["line 3"]);
}

#[test]
fn an_abandoned_branch_stays_abandoned() {
    let damaged = turns(&["one", "two"])
        .after("ONE")
        .turn("better")
        .turn("last")
        .truncated("LAST")
        .text();
    assert_repair(
        damaged,
        &["one", "ONE", "better", "BETTER", "last"],
        &["line 8", "left behind at lines 3, 4."],
    );
}

#[test]
fn a_lost_result_gets_a_placeholder_and_a_result_without_its_call_is_dropped() {
    let calls = turns(&[])
        .prompt("one")
        .call("r", "a")
        .result("a")
        .reply("done");
    assert_repair(
        calls.clone().without("ran a").text(),
        &["one", "Bash run a", "done"],
        &["line 3", "result of the tool call at line 2"],
    );
    assert_repair(
        calls.without("run a").text(),
        &["one", "done"],
        &["line 2", "no matching call at line 2"],
    );
}

#[test]
fn a_compaction_without_its_summary_is_undone() {
    let compacted = turns(&["one"]).compaction("so far", &["ONE"]).turn("two");
    assert_repair(
        compacted.clone().without("so far").text(),
        &["one", "ONE", "two", "TWO"],
        &["line 4", "lost summary"],
    );
    let saved = ["one", "The conversation was compacted", "two", "TWO"];
    assert_repair(
        compacted.without("ONE").text(),
        &saved,
        &["kept by the compaction at line 2"],
    );
}

/// The string at a JSON pointer in each record that has a uuid.
fn field_of_each_link<'a>(records: &'a [Value], pointer: &str) -> Vec<Option<&'a str>> {
    let links = records.iter().filter(|record| record["uuid"].is_string());
    links
        .map(|record| record.pointer(pointer)?.as_str())
        .collect()
}

#[test]
fn each_reply_stays_billed_to_the_session_that_requested_it() {
    let forked = turns(&["one", "two", "three"])
        .edited("ONE", |record| record["requestSessionId"] = "older".into());
    let copy = assert_repair(
        forked.truncated("THREE").text(),
        &["one", "ONE", "two", "TWO", "three"],
        &["line 6"],
    );
    assert_eq!(
        field_of_each_link(&copy, "/requestSessionId"),
        [None, Some("older"), None, Some("old"), None]
    );
}

#[test]
fn a_copy_that_would_begin_with_a_reply_gets_a_placeholder_prompt() {
    let damaged = turns(&["one", "two"]).without("\"one\"").text();
    let copy = assert_repair(damaged, &["ONE", "two", "TWO"], &["line 1"]);
    assert_eq!(
        field_of_each_link(&copy, "/type"),
        ["user", "assistant", "user", "assistant"].map(Some)
    );
}

#[test]
fn text_beside_a_result_that_has_lost_its_call_is_saved() {
    let content =
        json!([{"type": "tool_result", "tool_use_id": "a"}, {"type": "text", "text": "two"}]);
    let damaged = turns(&["one"])
        .link(json!({"type": "user", "message": {"role": "user", "content": content}}));
    assert_repair(
        damaged.text(),
        &["one", "ONE", "two"],
        &["no matching call at line 3"],
    );
}

#[test]
fn a_compaction_keeps_its_surviving_messages_and_earlier_calls_are_not_changed() {
    let calls = turns(&["one"])
        .prompt("go")
        .call("r", "cut off")
        .prompt("again")
        .call("q", "b")
        .result("b")
        .reply("done");
    let compacted = calls
        .compaction("so far", &["run b", "ran b", "done"])
        .turn("two");
    let said = [
        "one",
        "ONE",
        "go",
        "Bash run cut off",
        "again",
        "Bash run b",
        "done",
    ];
    let saved = [&said[..], &["The conversation was compacted", "two"]].concat();
    let kept = |copy: &[Value]| {
        copy.iter().find_map(|record| {
            record
                .pointer("/compactMetadata/preservedMessages/uuids")
                .cloned()
        })
    };

    let copy = assert_repair(
        compacted.clone().truncated("TWO").text(),
        &saved,
        &["line 12"],
    );
    assert_eq!(
        (kept(&copy), field_of_each_link(&copy, "/type").len()),
        (kept(&[compacted.record("compact_boundary")]), 11)
    );

    let mut saved = saved;
    saved.retain(|text| *text != "Bash run b");
    saved.push("TWO");
    let copy = assert_repair(
        compacted.clone().without("run b").text(),
        &saved,
        &["line 6", "kept by the compaction"],
    );
    assert_eq!(kept(&copy), Some(json!([compacted.uuid("done")])));
}

#[test]
fn the_report_lists_five_lines_and_counts_the_rest() {
    for (count, named) in [
        (4, "lines 3, 4, 5, 6, 7."),
        (5, "lines 3, 4, 5, 6, 7 and 1 more."),
    ] {
        let damaged = (0..count)
            .fold(turns(&["one"]), |transcript, _| transcript.line("garbage"))
            .prompt("two")
            .truncated("two");
        assert_repair(damaged.text(), &["one", "ONE"], &[named]);
    }
}

#[test]
fn a_result_that_has_its_call_is_saved_beside_one_that_has_not() {
    let content = json!([
        {"type": "tool_result", "tool_use_id": "lost"},
        {"type": "tool_result", "tool_use_id": "a"},
    ]);
    let results = json!({"type": "user", "message": {"role": "user", "content": content}});
    let damaged = turns(&[])
        .prompt("one")
        .call("r", "a")
        .link(results)
        .reply("done");
    assert_repair(
        damaged.text(),
        &["one", "Bash run a", "done"],
        &["no matching call at line 3"],
    );
}

#[test]
fn a_branch_that_was_abandoned_before_a_gap_stays_abandoned() {
    let damaged = turns(&["one", "two"])
        .after("ONE")
        .turn("better")
        .turn("last")
        .without("BETTER")
        .text();
    assert_repair(
        damaged,
        &["one", "ONE", "better", "last", "LAST"],
        &["line 6", "left behind at lines 3, 4."],
    );
}
