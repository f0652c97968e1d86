//! Each rule of the proof, with the damage that it must catch and the oddity that it must let by.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, TranscriptPart, TranscriptVerdict};
use smoor_core::{Damage, ResumeLoss, Verified};
use smoor_testkit::Transcript;

use crate::claude;

const REWIND_MARK: &str = "00000000-0000-0000-0000-000000000000";

pub(crate) fn turns(prompts: &[&str]) -> Transcript {
    Transcript::of("/shop", prompts)
}

pub(crate) fn prove(bytes: impl AsRef<[u8]>) -> TranscriptVerdict {
    claude()
        .verifier()
        .verify(&mut [TranscriptPart {
            name: "s.jsonl",
            input: &mut bytes.as_ref(),
        }])
        .unwrap()
}

fn pointer(leaf: &str) -> Value {
    json!({"type": "last-prompt", "leafUuid": leaf})
}

/// Asserts that it is whole, with a note for each of `noted`.
#[track_caller]
fn assert_whole(transcript: &Transcript, turns: u32, noted: &[&str]) {
    let proof = prove(transcript.text());
    let TranscriptVerdict::Verified(
        Verified {
            turns: actual,
            notes,
            ..
        },
        _,
    ) = &proof
    else {
        panic!("{proof:?}")
    };
    assert_eq!((*actual, notes.len()), (turns, noted.len()), "{notes:?}");
    assert!(
        notes
            .iter()
            .zip(noted)
            .all(|(note, part)| note.contains(part)),
        "{notes:?}"
    );
}

#[track_caller]
fn assert_damaged(transcript: &Transcript, line: u64, what: &str) {
    let proof = prove(transcript.text());
    assert!(
        matches!(&proof, TranscriptVerdict::Damaged(it) if it.line == line && it.what.contains(what)),
        "{proof:?}"
    );
}

#[test]
fn a_file_needs_a_message_outside_sidechains() {
    let summary = turns(&[]).line(json!({"type": "summary", "summary": "s", "leafUuid": "x"}));
    let subagent = turns(&[])
        .prompt("one")
        .edited("one", |it| it["isSidechain"] = true.into());
    assert_eq!(
        [prove(""), prove(summary.text()), prove(subagent.text())],
        [
            TranscriptVerdict::Empty,
            TranscriptVerdict::Empty,
            TranscriptVerdict::Empty
        ]
    );
    assert_damaged(
        &turns(&[]).line("rubbish"),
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
    assert_whole(
        &turns(&["one"])
            .line("rubbish")
            .turn("two")
            .line(r#"{"type":"last-pr"#),
        2,
        &["not need: 2"],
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
        &transcript.edited("\"one\"", |it| it["parentUuid"] = last.into()),
        1,
        "loop",
    );
}

#[test]
fn the_end_is_not_a_sidechain_a_progress_record_or_a_repeated_ancestor() {
    let transcript = turns(&["one", "two"]);
    let repeat = transcript.record("ONE");
    assert_whole(&transcript.clone().line(repeat), 2, &[]);
    assert_whole(
        &transcript
            .clone()
            .after("ONE")
            .link(json!({"type": "progress"})),
        2,
        &[],
    );
    assert_whole(
        &transcript
            .without_parent()
            .prompt("aside")
            .edited("aside", |it| it["isSidechain"] = true.into()),
        2,
        &[],
    );
}

#[test]
fn a_leaf_pointer_must_name_a_record_unless_it_is_cancelled() {
    let dangling = turns(&["one"]).line(pointer("lost"));
    assert_damaged(&dangling, 3, "names as its end");
    assert_whole(&dangling.clone().line(pointer(REWIND_MARK)), 1, &[]);
    assert_whole(&dangling.compaction("so far", &[]), 1, &[]);
}

#[test]
fn an_old_pointer_is_passed_over_but_an_explicit_one_moves_the_end() {
    let transcript = turns(&["one", "two"]);
    let mut early = pointer(&transcript.uuid("ONE"));
    assert_whole(&transcript.clone().line(&early), 2, &[]);
    early["explicit"] = true.into();
    assert_damaged(
        &transcript.line(early),
        3,
        "newest messages are off the chain",
    );
}

#[test]
fn only_a_file_that_opens_with_a_summary_may_lack_its_first_parent() {
    let opening = json!({"type": "summary", "summary": "s", "leafUuid": "elsewhere"});
    let beheaded = |start: Transcript| {
        start
            .turn("one")
            .edited("\"one\"", |it| it["parentUuid"] = "elsewhere".into())
    };
    assert_whole(
        &beheaded(turns(&[]).line(opening)),
        1,
        &["continues an older session"],
    );
    assert_damaged(&beheaded(turns(&[])), 1, "broken");
}

#[test]
fn a_compaction_needs_its_summary_and_what_it_kept_and_nothing_else() {
    let compacted = turns(&["one", "two"])
        .compaction("so far", &["\"two\"", "TWO"])
        .turn("three");
    assert_whole(&compacted.clone().without("ONE"), 3, &[]);
    assert_damaged(
        &compacted.clone().without("TWO"),
        4,
        "a message that a compaction kept",
    );
    assert_damaged(
        &compacted.edited("so far", |it| it["isCompactSummary"] = false.into()),
        5,
        "lost its summary",
    );
}

#[test]
fn every_message_is_well_formed_and_none_is_torn_off_the_end() {
    let transcript = turns(&["one", "two"]);
    for content in [json!(null), json!([]), json!(7), json!([{"type": "text"}])] {
        assert_damaged(
            &transcript
                .clone()
                .edited("ONE", |it| it["message"]["content"] = content),
            2,
            "malformed",
        );
    }
    assert_damaged(&transcript.truncated("TWO"), 4, "last message is torn");
}

#[test]
fn parallel_calls_branch_and_are_all_sent() {
    let calls = turns(&[]).prompt("one").call("r", "a").call("r", "b");
    assert_whole(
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
    assert_whole(
        &turns(&["one", "two"]).after("ONE").turn("better"),
        2,
        &["not resumed: 2"],
    );
}

#[test]
fn a_branch_that_begins_with_a_reply_or_is_the_newer_one_is_a_loss() {
    assert_damaged(
        &turns(&["one"]).after("\"one\"").turn("two"),
        2,
        "a message is off the chain",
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
fn a_second_start_needs_a_rewind_mark_or_a_version_from_before_those() {
    let restarted = turns(&["one"]).without_parent().prompt("better");
    assert_damaged(&restarted, 1, "a message is off the chain");
    assert_whole(
        &restarted.clone().line(pointer(REWIND_MARK)),
        1,
        &["not resumed: 2"],
    );
    assert_whole(
        &restarted.edited("better", |it| it["version"] = "2.0.14".into()),
        1,
        &["not resumed: 2"],
    );
}

#[test]
fn every_result_has_its_call() {
    assert_damaged(
        &turns(&["one"]).result("a").reply("done"),
        3,
        "lost its call",
    );
}

#[test]
fn a_call_may_lack_its_result_only_if_it_was_interrupted() {
    let calling = turns(&[]).prompt("one").call("r", "a");
    assert_whole(&calling, 1, &["interrupted before their result: 1"]);
    assert_whole(&calling.clone().turn("two"), 2, &["interrupted"]);
    assert_damaged(&calling.reply("done"), 2, "lost its result");
}

#[test]
fn text_that_shares_a_line_with_an_unanswered_call_would_be_dropped() {
    let blocks = json!([{"type": "text", "text": "First,"}, {"type": "tool_use", "id": "a", "name": "Bash"}]);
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
fn a_parallel_call_that_is_torn_and_takes_its_result_with_it_is_refused() {
    let calls = Transcript::new("/shop")
        .prompt("go")
        .call("r", "first")
        .call("r", "second")
        .result("second");
    let whole = calls.after("run first").result("first").reply("done");
    let glued = whole.text().replace(
        &format!("{}\n", whole.record("run second")),
        "{\"parentUuid\":",
    );
    let proof = crate::claude()
        .verifier()
        .verify(&mut [TranscriptPart {
            name: "t",
            input: &mut glued.as_bytes(),
        }])
        .unwrap();
    assert!(
        matches!(&proof, TranscriptVerdict::Damaged(damage) if damage.what.contains("lost its call")),
        "{proof:?}"
    );
}

#[test]
fn thinking_a_meta_note_and_an_error_line_are_no_loss_when_they_are_off_the_chain() {
    let thinking = turns(&["one"]).reply_line("r", json!([{"type": "thinking", "thinking": "hm"}]));
    let note = turns(&["one"])
        .prompt("note")
        .edited("note", |it| it["isMeta"] = true.into());
    let error = turns(&["one"])
        .reply("failed")
        .edited("failed", |it| it["message"]["model"] = "<synthetic>".into());
    for transcript in [thinking, note, error] {
        assert_whole(&transcript.after("ONE").turn("two"), 2, &[]);
    }
}

#[test]
fn an_empty_pointer_is_none_and_a_repeated_line_keeps_its_place_and_its_rewind_mark() {
    assert_whole(&turns(&["one"]).line(pointer("")), 1, &[]);

    let edited = turns(&["one", "two"]).after("ONE").turn("better");
    assert_whole(
        &edited.clone().line(edited.record("TWO")).turn("three"),
        3,
        &["not resumed: 2"],
    );
    let restarted = turns(&["one"])
        .without_parent()
        .prompt("better")
        .line(pointer(REWIND_MARK));
    assert_whole(
        &restarted.clone().line(restarted.record("better")),
        1,
        &["not resumed: 2"],
    );
}

#[test]
fn a_compaction_can_name_what_it_kept_by_the_two_ends() {
    let before = turns(&["one", "two", "three"]);
    let kept = json!({"preservedSegment": {"headUuid": before.uuid("\"two\""), "tailUuid": before.uuid("\"three\"")}});
    let compacted = before
        .compaction("so far", &[])
        .edited("compact_boundary", |it| it["compactMetadata"] = kept);
    assert_whole(&compacted, 3, &[]);
    assert_damaged(
        &compacted.without("TWO"),
        6,
        "a message that a compaction kept",
    );
}

#[test]
fn an_unreadable_line_before_the_first_record_may_have_been_its_parent() {
    let opening =
        turns(&[]).line(json!({"type": "summary", "summary": "s", "leafUuid": "elsewhere"}));
    let beheaded = |start: Transcript| {
        start
            .turn("one")
            .edited("\"one\"", |it| it["parentUuid"] = "elsewhere".into())
    };
    assert_damaged(&beheaded(opening.clone().line("rubbish")), 2, "broken");
    assert_whole(
        &beheaded(opening).line("rubbish"),
        1,
        &["continues an older session", "not need: 1"],
    );
}

#[test]
fn a_torn_result_from_before_a_compaction_does_not_matter() {
    assert_whole(
        &turns(&["one"])
            .line(r#"{"tool_use_id":"a""#)
            .compaction("so far", &[]),
        1,
        &[],
    );
}

#[test]
fn a_parallel_result_is_sent_only_if_it_hangs_from_what_is_sent() {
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
    assert_whole(
        &finish(calls.clone().link(json!({"type": "progress"}))),
        1,
        &[],
    );
    assert_damaged(&finish(calls.without_parent()), 4, "off the chain");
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
        let mut mark = pointer(&start.uuid(leaf));
        assert_whole(&finish(start.clone(), mark.clone()), 2, &[]);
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
    let mark = pointer(&branch.uuid("hook"));
    assert_damaged(
        &branch.line(mark).after("TWO").turn("three"),
        3,
        "off the chain",
    );
}

#[test]
fn unknown_bookkeeping_is_no_damage_whatever_its_fields() {
    let odd =
        json!({"type": "novelty", "parentUuid": ["a", "b"], "subtype": 7, "explicit": "very"});
    assert_whole(&turns(&["one"]).line(&odd).turn("two").line(&odd), 2, &[]);
    assert_whole(
        &turns(&["one"])
            .line(json!({"type": "novelty", "uuid": "mark"}))
            .line(pointer("mark")),
        1,
        &[],
    );

    let garbled = turns(&["one"]).edited("ONE", |line| line["type"] = "assistanu".into());
    let mark = pointer(&garbled.uuid("ONE"));
    assert_damaged(&garbled.line(mark), 3, "names as its end");
}
