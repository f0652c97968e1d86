//! What a repair saves, and what it says of the rest. That the real agent sends it is tested end to end.

use pretty_assertions::assert_eq;
use serde_json::{Deserializer, Value, json};
use smoor_agents::{Agent, EntryFilter, RepairRequest, TranscriptPart, TranscriptVerdict};

use crate::claude;
use crate::proof::{prove, turns};

/// Asserts the copy's messages, and a part of each line of its account. Returns its records.
#[track_caller]
fn assert_repair(damaged: impl AsRef<[u8]>, saved: &[&str], account: &[&str]) -> Vec<Value> {
    assert!(
        matches!(prove(&damaged), TranscriptVerdict::Damaged(_)),
        "it needs no repair"
    );
    let names = RepairRequest {
        original: "old".into(),
        copy: "new".into(),
        title: "t".into(),
        known_loss: None,
    };
    let copy = claude()
        .verifier()
        .repairer()
        .unwrap()
        .repair(
            &mut [TranscriptPart {
                name: "old",
                input: &mut damaged.as_ref(),
            }],
            &names,
        )
        .unwrap();
    let mut texts = Vec::new();
    claude()
        .reader()
        .read_entries(&mut &copy[..], EntryFilter::Searchable, &mut |entry| {
            texts.push(entry.text)
        })
        .unwrap();
    assert_eq!(texts, saved);
    let TranscriptVerdict::Verified(whole, _) = prove(&copy) else {
        panic!("{:?}", prove(&copy))
    };
    assert!(
        whole.notes[0].contains("repaired copy of session old")
            && whole.notes.len() == account.len() + 1,
        "{whole:?}"
    );
    assert!(
        whole.notes[1..]
            .iter()
            .zip(account)
            .all(|(note, part)| note.contains(part)),
        "{whole:?}"
    );
    Deserializer::from_slice(&copy)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

#[test]
fn both_sides_of_a_gap_are_joined() {
    let damaged = turns(&["one", "two", "three"]).truncated("TWO").text();
    assert_repair(
        damaged,
        &["one", "ONE", "two", "three", "THREE"],
        &["not be read at line 4.", "before the record at line 5."],
    );
}

#[test]
fn a_record_with_zeros_or_another_glued_to_its_front_is_got_back() {
    let two = turns(&["one", "two"]);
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
        &["read at line 2."],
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
            .edited("\"two\"", |it| it["parentUuid"] = last.into())
            .text(),
        &all,
        &["line 3"],
    );
    assert_repair(
        two.edited("\"two\"", |it| it["parentUuid"] = json!(null))
            .text(),
        &all,
        &[],
    );
}

#[test]
fn a_message_that_has_lost_its_uuid_is_saved() {
    let damaged = turns(&["one", "two"]).edited("ONE", |it| it["uuid"] = json!(null));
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
fn a_call_gets_a_stand_in_for_its_result_and_a_result_goes_with_its_call() {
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
        &["line 2", "lost its call at line 2"],
    );
}

#[test]
fn a_compaction_without_its_summary_gives_way_to_what_it_replaced() {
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

fn field<'a>(records: &'a [Value], pointer: &str) -> Vec<Option<&'a str>> {
    let links = records.iter().filter(|record| record["uuid"].is_string());
    links
        .map(|record| record.pointer(pointer)?.as_str())
        .collect()
}

#[test]
fn each_reply_stays_the_spend_of_the_session_that_had_it() {
    let forked =
        turns(&["one", "two", "three"]).edited("ONE", |it| it["requestSessionId"] = "older".into());
    let copy = assert_repair(
        forked.truncated("THREE").text(),
        &["one", "ONE", "two", "TWO", "three"],
        &["line 6"],
    );
    assert_eq!(
        field(&copy, "/requestSessionId"),
        [None, Some("older"), None, Some("old"), None]
    );
}

#[test]
fn a_copy_that_would_begin_with_a_reply_gets_one_opening() {
    let damaged = turns(&["one", "two"]).without("\"one\"").text();
    let copy = assert_repair(damaged, &["ONE", "two", "TWO"], &["line 1"]);
    assert_eq!(
        field(&copy, "/type"),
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
        &["lost its call at line 3"],
    );
}

#[test]
fn a_compaction_goes_on_keeping_what_is_left_and_calls_from_before_it_are_let_be() {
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
        copy.iter().find_map(|it| {
            it.pointer("/compactMetadata/preservedMessages/uuids")
                .cloned()
        })
    };

    let copy = assert_repair(
        compacted.clone().truncated("TWO").text(),
        &saved,
        &["line 12"],
    );
    assert_eq!(
        (kept(&copy), field(&copy, "/type").len()),
        (kept(&[compacted.record("compact_boundary")]), 11)
    );

    let saved = Vec::from_iter(
        saved
            .into_iter()
            .filter(|text| *text != "Bash run b")
            .chain(["TWO"]),
    );
    let copy = assert_repair(
        compacted.clone().without("run b").text(),
        &saved,
        &["line 6", "kept by the compaction"],
    );
    assert_eq!(kept(&copy), Some(json!([compacted.uuid("done")])));
}

#[test]
fn the_account_names_five_lines_and_counts_the_rest() {
    for (count, named) in [
        (4, "lines 3, 4, 5, 6, 7."),
        (5, "lines 3, 4, 5, 6, 7 and 1 more."),
    ] {
        let damaged = (0..count)
            .fold(turns(&["one"]), |it, _| it.line("rubbish"))
            .prompt("two")
            .truncated("two");
        assert_repair(damaged.text(), &["one", "ONE"], &[named]);
    }
}

#[test]
fn a_result_that_has_its_call_is_saved_beside_one_that_has_not() {
    let content = json!([{"type": "tool_result", "tool_use_id": "lost"}, {"type": "tool_result", "tool_use_id": "a"}]);
    let results = json!({"type": "user", "message": {"role": "user", "content": content}});
    let damaged = turns(&[])
        .prompt("one")
        .call("r", "a")
        .link(results)
        .reply("done");
    assert_repair(
        damaged.text(),
        &["one", "Bash run a", "done"],
        &["lost its call at line 3"],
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
