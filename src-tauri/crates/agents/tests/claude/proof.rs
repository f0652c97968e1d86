//! Each rule of the proof, with the damage that it must catch and the irregularity that it must
//! allow.
//!
//! A transcript's helpers find a record by a piece of its text: `"ONE"` is the reply to the message
//! "one".

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::TranscriptVerdict;
use smoor_core::{Damage, ResumeLoss};
use smoor_testkit::Transcript;

use crate::{prove, turns};

const REWIND_MARK: &str = "00000000-0000-0000-0000-000000000000";

fn leaf_pointer(leaf: &str) -> Value {
    json!({"type": "last-prompt", "leafUuid": leaf})
}

/// Asserts that a transcript is verified with this many turns, and that its notes contain the
/// `expected_notes`, in order.
#[track_caller]
fn assert_verified(transcript: &Transcript, turns: u32, expected_notes: &[&str]) {
    let verdict = prove(transcript.text());
    let TranscriptVerdict::Verified(verified, _) = &verdict else {
        panic!("{verdict:?}")
    };
    let notes = &verified.notes;
    assert_eq!(verified.turns, turns);
    assert_eq!(notes.len(), expected_notes.len(), "{notes:?}");
    for (note, expected) in notes.iter().zip(expected_notes) {
        assert!(note.contains(expected), "{expected:?} is not in {note:?}");
    }
}

#[track_caller]
fn assert_damaged(transcript: &Transcript, line: u64, fault: &str) {
    let verdict = prove(transcript.text());
    let TranscriptVerdict::Damaged(damage) = &verdict else {
        panic!("{verdict:?}")
    };
    assert_eq!(damage.line, line, "{damage:?}");
    assert!(damage.what.contains(fault), "{damage:?}");
}

#[test]
fn a_file_needs_a_message_outside_sidechains() {
    let summary = turns(&[]).line(json!({"type": "summary", "summary": "s", "leafUuid": "x"}));
    let subagent = turns(&[])
        .prompt("one")
        .edited("one", |record| record["isSidechain"] = true.into());
    for text in [String::new(), summary.text(), subagent.text()] {
        assert_eq!(prove(text), TranscriptVerdict::Empty);
    }
    assert_damaged(
        &turns(&[]).line("garbage"),
        1,
        "no message in the file can be read",
    );
}

#[test]
fn a_byte_order_mark_other_line_ends_and_bad_utf8_change_nothing() {
    let text = turns(&["caf?", "two"]).text();
    let latin1: Vec<u8> = text
        .bytes()
        .map(|byte| if byte == b'?' { 0xe9 } else { byte })
        .collect();
    for saved in [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n\r\n").into(),
        text.trim().into(),
        latin1,
    ] {
        assert_eq!(prove(saved), prove(&text));
    }
}

#[test]
fn an_unreadable_line_that_the_chain_does_not_need_is_a_note() {
    assert_verified(
        &turns(&["one"])
            .line("garbage")
            .turn("two")
            .line(r#"{"type":"last-pr"#),
        2,
        &["2 unreadable lines"],
    );
}

#[test]
fn a_gap_is_found_at_the_line_that_is_lost_and_measured_in_turns() {
    let damage = Damage {
        line: 4,
        what: "the chain of messages is broken".into(),
        loss: ResumeLoss::Silent { lost: 2, turns: 3 },
    };
    assert_eq!(
        prove(turns(&["one", "two", "three"]).truncated("TWO").text()),
        TranscriptVerdict::Damaged(damage)
    );
    assert_damaged(&turns(&["one", "two"]).without("ONE"), 2, "broken");
}

#[test]
fn a_loop_is_damage() {
    let transcript = turns(&["one", "two"]);
    let last = transcript.uuid("TWO");
    assert_damaged(
        &transcript.edited("\"one\"", |record| record["parentUuid"] = last.into()),
        1,
        "loop",
    );
}

#[test]
fn the_end_is_not_a_sidechain_a_progress_record_or_a_repeated_ancestor() {
    let transcript = turns(&["one", "two"]);
    let repeat = transcript.record("ONE");
    assert_verified(&transcript.clone().line(repeat), 2, &[]);
    assert_verified(
        &transcript
            .clone()
            .after("ONE")
            .link(json!({"type": "progress"})),
        2,
        &[],
    );
    assert_verified(
        &transcript
            .without_parent()
            .prompt("aside")
            .edited("aside", |record| record["isSidechain"] = true.into()),
        2,
        &[],
    );
}

#[test]
fn a_leaf_pointer_must_name_a_record_unless_it_is_cancelled() {
    let dangling = turns(&["one"]).line(leaf_pointer("lost"));
    assert_damaged(&dangling, 3, "marks the end of the conversation");
    assert_verified(&dangling.clone().line(leaf_pointer(REWIND_MARK)), 1, &[]);
    assert_verified(&dangling.compaction("so far", &[]), 1, &[]);
}

#[test]
fn an_outdated_pointer_is_ignored_but_an_explicit_pointer_moves_the_end() {
    let transcript = turns(&["one", "two"]);
    let mut early = leaf_pointer(&transcript.uuid("ONE"));
    assert_verified(&transcript.clone().line(&early), 2, &[]);
    early["explicit"] = true.into();
    assert_damaged(
        &transcript.line(early),
        3,
        "newest messages are disconnected",
    );
}

#[test]
fn only_a_file_that_opens_with_a_summary_may_lack_its_first_parent() {
    let opening = json!({"type": "summary", "summary": "s", "leafUuid": "elsewhere"});
    let with_missing_parent = |start: Transcript| {
        start.turn("one").edited("\"one\"", |record| {
            record["parentUuid"] = "elsewhere".into()
        })
    };
    assert_verified(
        &with_missing_parent(turns(&[]).line(opening)),
        1,
        &["continues an older session"],
    );
    assert_damaged(&with_missing_parent(turns(&[])), 1, "broken");
}

#[test]
fn a_compaction_needs_its_summary_and_what_it_kept_and_nothing_else() {
    let compacted = turns(&["one", "two"])
        .compaction("so far", &["\"two\"", "TWO"])
        .turn("three");
    assert_verified(&compacted.clone().without("ONE"), 3, &[]);
    assert_damaged(
        &compacted.clone().without("TWO"),
        4,
        "kept when the conversation was compacted",
    );
    assert_damaged(
        &compacted.edited("so far", |record| record["isCompactSummary"] = false.into()),
        5,
        "summary of a compaction is missing",
    );
}

#[test]
fn a_malformed_message_or_an_incomplete_last_message_is_damage() {
    let transcript = turns(&["one", "two"]);
    for content in [json!(null), json!([]), json!(7), json!([{"type": "text"}])] {
        assert_damaged(
            &transcript
                .clone()
                .edited("ONE", |record| record["message"]["content"] = content),
            2,
            "malformed",
        );
    }
    assert_damaged(
        &transcript.truncated("TWO"),
        4,
        "last message is incomplete",
    );
}

#[test]
fn parallel_calls_branch_and_are_all_sent() {
    let calls = turns(&[]).prompt("one").call("r", "a").call("r", "b");
    assert_verified(
        &calls
            .after("run a")
            .result("a")
            .after("run b")
            .result("b")
            .reply("done"),
        1,
        &[],
    );
}

#[test]
fn a_branch_left_by_an_edited_prompt_is_a_note() {
    assert_verified(
        &turns(&["one", "two"]).after("ONE").turn("better"),
        2,
        &["2 messages were left behind"],
    );
}

#[test]
fn a_branch_that_begins_with_a_reply_or_is_the_newer_one_is_a_loss() {
    assert_damaged(
        &turns(&["one"]).after("\"one\"").turn("two"),
        2,
        "a message is disconnected",
    );
    let earlier = "2026-01-01T00:00:00Z".parse().unwrap();
    assert_damaged(
        &turns(&["one", "two"])
            .after("ONE")
            .at(earlier)
            .turn("better"),
        3,
        "newest messages",
    );
}

#[test]
fn a_second_start_needs_a_rewind_mark_unless_its_version_wrote_none() {
    let restarted = turns(&["one"]).without_parent().prompt("better");
    assert_damaged(&restarted, 1, "a message is disconnected");
    assert_verified(
        &restarted.clone().line(leaf_pointer(REWIND_MARK)),
        1,
        &["2 messages were left behind"],
    );
    assert_verified(
        &restarted.edited("better", |record| record["version"] = "2.0.14".into()),
        1,
        &["2 messages were left behind"],
    );
}

#[test]
fn every_result_has_its_call() {
    assert_damaged(
        &turns(&["one"]).result("a").reply("done"),
        3,
        "no matching call",
    );
}

#[test]
fn a_call_may_lack_its_result_only_if_it_was_interrupted() {
    let calling = turns(&[]).prompt("one").call("r", "a");
    assert_verified(
        &calling,
        1,
        &["1 tool call was interrupted before its result"],
    );
    assert_verified(&calling.clone().turn("two"), 2, &["interrupted"]);
    assert_damaged(
        &calling.reply("done"),
        2,
        "result of a tool call is missing",
    );
}

#[test]
fn text_that_shares_a_line_with_an_unanswered_call_would_be_dropped() {
    let blocks = json!([
        {"type": "text", "text": "First,"},
        {"type": "tool_use", "id": "a", "name": "Bash"},
    ]);
    assert_damaged(
        &turns(&[]).prompt("one").reply_line("r", blocks).turn("two"),
        2,
        "dropped along with",
    );
}

#[test]
fn a_block_of_zeros_anywhere_in_the_chain_is_damage() {
    let text = turns(&["one", "two", "three"]).text().into_bytes();
    let last_line = text
        .trim_ascii_end()
        .iter()
        .rposition(|&byte| byte == b'\n')
        .unwrap();
    for (from, length) in (0..last_line)
        .step_by(7)
        .flat_map(|from| [(from, 1), (from, 64), (from, 512)])
    {
        let mut damaged = text.clone();
        damaged[from..last_line.min(from + length)].fill(0);
        assert!(
            matches!(prove(damaged), TranscriptVerdict::Damaged(_)),
            "{length} zeros at {from}"
        );
    }
}

#[test]
fn losing_a_parallel_call_together_with_its_result_is_damage() {
    let calls = Transcript::new("/shop")
        .prompt("go")
        .call("r", "first")
        .call("r", "second")
        .result("second");
    let complete = calls.after("run first").result("first").reply("done");
    let second_call = format!("{}\n", complete.record("run second"));
    // The start of the call's record is left in front of its result, which makes both unreadable.
    let verdict = prove(complete.text().replace(&second_call, "{\"parentUuid\":"));
    let TranscriptVerdict::Damaged(damage) = &verdict else {
        panic!("{verdict:?}")
    };
    assert!(damage.what.contains("no matching call"), "{damage:?}");
}

#[test]
fn disconnected_thinking_meta_notes_and_error_messages_are_not_damage() {
    let thinking = turns(&["one"]).reply_line("r", json!([{"type": "thinking", "thinking": "hm"}]));
    let note = turns(&["one"])
        .prompt("note")
        .edited("note", |record| record["isMeta"] = true.into());
    let error = turns(&["one"]).reply("failed").edited("failed", |record| {
        record["message"]["model"] = "<synthetic>".into()
    });
    for transcript in [thinking, note, error] {
        assert_verified(&transcript.after("ONE").turn("two"), 2, &[]);
    }
}

#[test]
fn an_empty_pointer_is_ignored_and_a_repeated_line_keeps_its_place_and_rewind_mark() {
    assert_verified(&turns(&["one"]).line(leaf_pointer("")), 1, &[]);

    let edited = turns(&["one", "two"]).after("ONE").turn("better");
    assert_verified(
        &edited.clone().line(edited.record("TWO")).turn("three"),
        3,
        &["2 messages were left behind"],
    );
    let restarted = turns(&["one"])
        .without_parent()
        .prompt("better")
        .line(leaf_pointer(REWIND_MARK));
    assert_verified(
        &restarted.clone().line(restarted.record("better")),
        1,
        &["2 messages were left behind"],
    );
}

#[test]
fn a_compaction_can_name_its_kept_messages_by_the_first_and_the_last() {
    let before = turns(&["one", "two", "three"]);
    let (head, tail) = (before.uuid("\"two\""), before.uuid("\"three\""));
    let kept = json!({"preservedSegment": {"headUuid": head, "tailUuid": tail}});
    let compacted = before
        .compaction("so far", &[])
        .edited("compact_boundary", |record| {
            record["compactMetadata"] = kept
        });
    assert_verified(&compacted, 3, &[]);
    assert_damaged(
        &compacted.without("TWO"),
        6,
        "kept when the conversation was compacted",
    );
}

#[test]
fn an_unreadable_line_before_the_first_record_may_have_been_its_parent() {
    let opening =
        turns(&[]).line(json!({"type": "summary", "summary": "s", "leafUuid": "elsewhere"}));
    let with_missing_parent = |start: Transcript| {
        start.turn("one").edited("\"one\"", |record| {
            record["parentUuid"] = "elsewhere".into()
        })
    };
    assert_damaged(
        &with_missing_parent(opening.clone().line("garbage")),
        2,
        "broken",
    );
    assert_verified(
        &with_missing_parent(opening).line("garbage"),
        1,
        &["continues an older session", "1 unreadable line"],
    );
}

#[test]
fn an_unreadable_result_from_before_a_compaction_is_not_damage() {
    assert_verified(
        &turns(&["one"])
            .line(r#"{"tool_use_id":"a""#)
            .compaction("so far", &[]),
        1,
        &[],
    );
}

#[test]
fn a_parallel_result_is_sent_only_if_its_parent_is_sent() {
    let calls = turns(&[])
        .prompt("one")
        .call("r", "a")
        .call("r", "b")
        .after("run a");
    let finish = |transcript: Transcript| {
        transcript
            .result("a")
            .after("run b")
            .result("b")
            .reply("done")
    };
    assert_verified(
        &finish(calls.clone().link(json!({"type": "progress"}))),
        1,
        &[],
    );
    assert_damaged(&finish(calls.without_parent()), 4, "disconnected");
}

#[test]
fn a_pointer_written_during_parallel_calls_does_not_move_the_end() {
    let pears = turns(&[])
        .prompt("count")
        .call("r", "apples")
        .call("r", "pears")
        .result("pears");
    let hook = pears
        .clone()
        .link(json!({"type": "attachment", "attachment": {"type": "hook"}}));
    let finish = |start: Transcript, mark: Value| {
        start
            .line(mark)
            .after("run apples")
            .result("apples")
            .reply("seven")
            .turn("thanks")
    };
    for (start, leaf) in [
        (&pears, "ran pears"),
        (&pears, "run pears"),
        (&hook, "hook"),
    ] {
        let mut mark = leaf_pointer(&start.uuid(leaf));
        assert_verified(&finish(start.clone(), mark.clone()), 2, &[]);
        mark["explicit"] = true.into();
        assert!(
            matches!(
                prove(finish(start.clone(), mark).text()),
                TranscriptVerdict::Damaged(_)
            ),
            "{leaf}"
        );
    }
}

#[test]
fn a_pointer_to_a_branch_without_messages_still_moves_the_end() {
    let branch = turns(&["one", "two"])
        .after("ONE")
        .link(json!({"type": "attachment", "attachment": {"type": "hook"}}));
    let mark = leaf_pointer(&branch.uuid("hook"));
    assert_damaged(
        &branch.line(mark).after("TWO").turn("three"),
        3,
        "disconnected",
    );
}

#[test]
fn a_record_of_an_unknown_type_without_a_message_is_not_damage() {
    let odd =
        json!({"type": "novelty", "parentUuid": ["a", "b"], "subtype": 7, "explicit": "very"});
    assert_verified(&turns(&["one"]).line(&odd).turn("two").line(&odd), 2, &[]);
    assert_verified(
        &turns(&["one"])
            .line(json!({"type": "novelty", "uuid": "mark"}))
            .line(leaf_pointer("mark")),
        1,
        &[],
    );

    let garbled = turns(&["one"]).edited("ONE", |line| line["type"] = "assistanu".into());
    let mark = leaf_pointer(&garbled.uuid("ONE"));
    assert_damaged(&garbled.line(mark), 3, "marks the end of the conversation");
}
