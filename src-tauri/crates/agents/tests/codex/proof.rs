//! Each rule of Codex's proof, with the damage that it must catch and the oddities that it must
//! allow.

use std::fs;

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_agents::{Agent, Codex, TranscriptPart, TranscriptVerdict};
use smoor_core::{ResumeLoss, Verified};
use smoor_testkit::Rollout;

use crate::fixtures::{damaged, replace, turns};

/// Proves a thread from its files, oldest first. Each file has a rollout's name and the given text.
fn prove_all(files: &[(&Rollout, &[u8])]) -> TranscriptVerdict {
    let mut files: Vec<(String, &[u8])> = files
        .iter()
        .map(|(rollout, text)| (rollout.name(), *text))
        .collect();
    let mut parts: Vec<TranscriptPart> = files
        .iter_mut()
        .map(|(name, input)| TranscriptPart { name, input })
        .collect();
    Codex::new("/home/u/.codex".into(), None)
        .verifier()
        .verify(&mut parts)
        .unwrap()
}

fn prove(rollout: &Rollout) -> TranscriptVerdict {
    prove_edited(rollout, |_| ())
}

/// Proves the rollout after `edit` has changed its lines, which are counted from 0.
fn prove_edited(rollout: &Rollout, edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> TranscriptVerdict {
    prove_all(&[(rollout, &damaged(rollout, edit))])
}

#[track_caller]
fn assert_verified(verdict: TranscriptVerdict, turns: u32, expected_notes: &[&str]) {
    let TranscriptVerdict::Verified(
        Verified {
            turns: actual,
            notes,
            ..
        },
        _,
    ) = &verdict
    else {
        panic!("{verdict:?}")
    };
    assert_eq!(
        (*actual, notes.len()),
        (turns, expected_notes.len()),
        "{notes:?}"
    );
    assert!(
        notes
            .iter()
            .zip(expected_notes)
            .all(|(note, part)| note.contains(part)),
        "{notes:?}"
    );
}

#[track_caller]
fn assert_damaged(verdict: TranscriptVerdict, line: u64, what: &str) -> ResumeLoss {
    match verdict {
        TranscriptVerdict::Damaged(damage) if damage.line == line && damage.what.contains(what) => {
            damage.loss
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_first_line_is_a_complete_header_of_this_thread() {
    let rollout = turns(&["one"]);
    assert_eq!(
        assert_damaged(
            prove_edited(&rollout, |lines| {
                lines.remove(0);
            }),
            1,
            "not begin with a header"
        ),
        ResumeLoss::Total
    );
    assert_damaged(
        prove_edited(&rollout, |lines| {
            replace(&mut lines[0], "originator", b"other")
        }),
        1,
        "a header",
    );
    assert_damaged(
        prove_edited(&rollout, |lines| {
            replace(&mut lines[0], "{", "\u{feff}{".as_bytes())
        }),
        1,
        "byte order mark",
    );
    assert_damaged(
        prove_all(&[(&turns(&[]), rollout.text().as_bytes())]),
        1,
        "another session",
    );
}

#[test]
fn other_line_ends_blank_lines_and_new_kinds_of_record_change_nothing() {
    let rollout = turns(&["one"])
        .line("novelty", json!([1]))
        .line("response_item", json!({"type": "novelty"}))
        .turn("two");
    assert_verified(
        prove_all(&[(
            &rollout,
            rollout.text().replace('\n', "\r\n\r\n").as_bytes(),
        )]),
        2,
        &[],
    );
}

#[test]
fn ordinals_must_be_consecutive() {
    let rollout = turns(&["one", "two"]);
    assert_damaged(
        prove_edited(&rollout, |lines| {
            lines.drain(3..6);
        }),
        4,
        "3 records are missing",
    );
    assert_damaged(
        prove_edited(&rollout, |lines| lines.push(lines[2].clone())),
        11,
        "out of order",
    );
    assert_damaged(
        prove_edited(&rollout, |lines| {
            replace(&mut lines[4], "ordinal", b"other")
        }),
        5,
        "no sequence number",
    );
    assert_verified(
        prove_edited(&rollout, |lines| lines.insert(5, lines[4].clone())),
        2,
        &["the sequence number of an earlier line"],
    );
}

#[test]
fn a_lost_prompt_is_counted_by_the_event_that_showed_it() {
    let shown = json!({"type": "item_completed", "item": {"type": "UserMessage"}});
    let rollout = turns(&["one"])
        .event(shown.clone())
        .turn("two")
        .event(shown);
    let loss = assert_damaged(
        prove_edited(&rollout, |lines| lines[2].truncate(90)),
        3,
        "1 record is missing",
    );
    assert_eq!(loss, ResumeLoss::Silent { lost: 1, turns: 2 });
}

#[test]
fn text_that_javascript_would_take_is_unreadable_to_codex() {
    let rollout = turns(&["one", "two"]);
    assert_damaged(
        prove_edited(&rollout, |lines| replace(&mut lines[2], "one", b"\xff")),
        3,
        "cannot be read",
    );
    assert_damaged(
        prove_edited(&rollout, |lines| replace(&mut lines[2], "one", br"\ud83d")),
        3,
        "cannot be read",
    );
    assert_verified(
        prove_edited(&rollout, |lines| {
            replace(&mut lines[2], "one", br"\ud83d\ude00")
        }),
        2,
        &[],
    );
}

#[test]
fn a_file_without_numbers_is_valid_utf8_throughout() {
    let rollout = turns(&["one"]).unnumbered();
    assert_verified(prove(&rollout), 1, &[]);
    assert_eq!(
        assert_damaged(
            prove_edited(&rollout, |lines| lines.push(b"\xff".into())),
            7,
            "UTF-8"
        ),
        ResumeLoss::Total
    );
}

#[test]
fn an_unreadable_line_is_skipped_if_no_ordinal_is_missing() {
    assert_verified(
        prove_edited(&turns(&["one"]), |lines| lines.insert(3, b"rubbish".into())),
        1,
        &["1 unreadable line that"],
    );
}

#[test]
fn without_numbers_only_a_display_event_that_was_cut_off_is_skipped() {
    let rollout = turns(&["one", "two"]).unnumbered();
    assert_verified(
        prove_edited(&rollout, |lines| lines[5].truncate(80)),
        2,
        &["1 unreadable line that"],
    );
    assert_damaged(
        prove_edited(&rollout, |lines| lines[5][80..].fill(0)),
        6,
        "may hold a message",
    );
    assert_damaged(
        prove_edited(&rollout, |lines| lines.insert(3, b"rubbish".into())),
        4,
        "may hold a message",
    );
    assert_damaged(
        prove_edited(&rollout, |lines| lines[3].truncate(80)),
        4,
        "may hold a message",
    );
}

#[test]
fn a_truncated_last_line_is_skipped_unless_it_may_be_a_message() {
    assert_verified(
        prove_edited(&turns(&["one"]), |lines| lines[5].truncate(90)),
        1,
        &["1 unreadable line that"],
    );
    for rollout in [
        turns(&["one"]).message("user", "two"),
        turns(&["one"]).line("compacted", json!({"message": "so far"})),
    ] {
        assert_damaged(
            prove_edited(&rollout, |lines| lines[6].truncate(90)),
            7,
            "last message is incomplete",
        );
    }
}

#[test]
fn a_base_must_end_at_the_fork_point_and_pass_the_same_rules() {
    let parent = turns(&["one", "two"]);
    let (fork, text) = (parent.fork().turn("three"), parent.text());
    let with_base =
        |base: &str| prove_all(&[(&parent, base.as_bytes()), (&fork, fork.text().as_bytes())]);
    assert_verified(with_base(&text), 3, &[]);
    let grown = text.replace("\"one\"", "\"one!\"");
    assert_damaged(
        with_base(&grown),
        10,
        &format!(
            "in {}, which holds this session's earlier history, the file does not",
            parent.name()
        ),
    );
    assert_eq!(
        assert_damaged(
            with_base(&text[..text.trim_end().rfind('\n').unwrap() + 1]),
            9,
            "does not end where"
        ),
        ResumeLoss::Total
    );
    assert_damaged(
        with_base(&text.replace("\"one\"", "\"one ")),
        3,
        &format!("in {}, which holds", parent.name()),
    );
}

#[test]
fn every_message_has_a_role_known_parts_and_a_known_phase() {
    let part = json!([{"type": "input_text", "text": "two"}]);
    for message in [
        json!({"type": "message", "content": part}),
        json!({"type": "message", "role": "user", "content": "two"}),
        json!({"type": "message", "role": "user", "content": [{"type": "novelty"}]}),
        json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": 2}]}),
        json!({"type": "message", "role": "assistant", "content": part, "phase": "novelty"}),
        json!({"type": "massage", "role": "user", "content": part}),
        json!({"type": "message", "role": "user", "content": part, "id": 7}),
        json!({"type": "function_call_output", "call_id": "a", "output": [{"type": "input_text"}]}),
        json!({"type": "function_call", "call_id": "a", "arguments": "{}"}),
        json!({"type": "custom_tool_call", "call_id": "a", "name": "exec"}),
        json!({"type": "reasoning", "internal_chat_message_metadata_passthrough": {"turn_id": 7}}),
    ] {
        assert_damaged(
            prove(&turns(&["one"]).line("response_item", message)),
            7,
            "malformed",
        );
    }
    assert_damaged(
        prove_edited(&turns(&["one"]), |lines| {
            replace(&mut lines[3], "response_item", b"response_iten")
        }),
        4,
        "malformed",
    );
}

#[test]
fn an_output_that_no_longer_names_its_call_is_damage() {
    let rollout = turns(&["one"]).command("ls", "files");
    for (old, new) in [
        ("call_6", "call_9"),
        ("call_id", "call_it"),
        ("function_call_output", "function_call_outpun"),
    ] {
        assert_damaged(
            prove_edited(&rollout, |lines| {
                replace(&mut lines[7], old, new.as_bytes())
            }),
            8,
            "does not match its tool call",
        );
    }
}

#[test]
fn metadata_may_gain_or_lose_a_field_but_not_be_corrupted() {
    let with = |source: &str| {
        let metadata = format!(r#""metadata":{{"retained_source":{source}}},"payload""#);
        prove_edited(&turns(&["one"]), |lines| {
            replace(&mut lines[2], "\"payload\"", metadata.as_bytes())
        })
    };
    assert_verified(with(r#"{"id":{},"revision":"r"}"#), 1, &[]);
    assert_verified(
        with(r#"{"id":{},"revision":"r","complete":true,"novelty":1}"#),
        1,
        &[],
    );
    assert_damaged(
        with(r#"{"id":{},"revision":"r","complote":true}"#),
        3,
        "malformed",
    );
    assert_damaged(
        with(r#"{"id":{"role":7},"revision":"r","complete":true}"#),
        3,
        "malformed",
    );
}

#[test]
fn a_conversation_needs_a_user_message_or_a_valid_compaction() {
    assert_eq!(
        [
            prove(&turns(&[])),
            prove(&turns(&[]).message("assistant", "hello"))
        ],
        [TranscriptVerdict::Empty, TranscriptVerdict::Empty]
    );
    assert_verified(
        prove(&turns(&[]).line("compacted", json!({"message": "so far"}))),
        0,
        &[],
    );
    let malformed =
        json!({"message": "", "replacement_history": [{"type": "message", "role": "user"}]});
    assert_damaged(
        prove(&turns(&[]).line("compacted", malformed)),
        3,
        "compaction is malformed",
    );
}

#[test]
fn unpaired_calls_and_turns_rolled_back_since_the_last_compaction_are_notes() {
    let rollout = turns(&["one", "two"])
        .command("ls", "paired")
        .line(
            "response_item",
            json!({"type": "function_call_output", "call_id": "b", "output": ""}),
        )
        .line(
            "response_item",
            json!({"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": ""}),
        )
        .event(json!({"type": "thread_rolled_back", "num_turns": 1}));
    assert_verified(
        prove(&rollout),
        1,
        &["1 turn was rolled back", "no matching call", "interrupted"],
    );
    assert_verified(
        prove(&rollout.line("compacted", json!({"message": "so far"}))),
        1,
        &[],
    );
}

#[test]
fn an_unknown_provider_is_allowed_but_an_unreadable_goal_counts_as_pending_work() {
    let home = tempfile::tempdir().unwrap();
    let rollout = Rollout::with_header(
        Timestamp::UNIX_EPOCH,
        json!({"cwd": "/", "model_provider": "gcp"}),
    )
    .turn("one");
    let TranscriptVerdict::Verified(_, scheduled) = prove(&rollout) else {
        panic!()
    };
    let codex = Codex::new(home.path().into(), None);
    let pending_work = || {
        codex.verifier().pending_work_on_resume(
            &rollout.id().into(),
            &scheduled,
            home.path(),
            Timestamp::UNIX_EPOCH,
        )
    };
    assert_eq!(pending_work(), Ok(vec![]));
    fs::write(
        home.path().join("config.toml"),
        "\u{feff}sqlite_home = 'data'\r\n",
    )
    .unwrap();
    fs::create_dir(home.path().join("data")).unwrap();
    fs::write(home.path().join("data/goals_1.sqlite"), "no database").unwrap();
    assert!(pending_work().unwrap()[0].starts_with("any goal"));
}

#[test]
fn a_line_over_the_size_limit_is_reported_as_too_long() {
    let verdict = prove_edited(&turns(&["one", "two"]), |lines| {
        lines[3] = vec![b'x'; smoor_agents::MAX_LINE_BYTES + 1]
    });
    assert_damaged(verdict, 4, "64 MB");
}

#[test]
fn records_that_only_resemble_damage_are_allowed() {
    let output = json!([{"type": "input_text", "text": "files"}, {"type": "novelty"}]);
    let rollout = turns(&["one"])
        .line("novelty", json!({"type": "novelty"}))
        .line(
            "response_item",
            json!({
                "type": "reasoning",
                "internal_chat_message_metadata_passthrough": {"turn_id": "t"},
            }),
        )
        .line(
            "response_item",
            json!({"type": "novelty", "output": "its own"}),
        )
        .line(
            "response_item",
            json!({
                "type": "function_call",
                "call_id": "a",
                "name": "exec",
                "arguments": "{}",
            }),
        )
        .line(
            "response_item",
            json!({
                "type": "function_call_output",
                "call_id": "a",
                "output": output,
            }),
        );
    assert_verified(prove(&rollout), 1, &[]);
}

#[test]
fn an_unknown_record_may_mention_a_call_or_a_role_or_have_no_payload() {
    let rollout = turns(&["one"])
        .line(
            "retained_context",
            json!({"type": "verified_answer", "call_id": "a"}),
        )
        .line("novelty", json!({"type": "message", "role": "user"}))
        .line("novelty", json!(null))
        .line(
            "response_item",
            json!({"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": ""}),
        )
        .line(
            "response_item",
            json!({"type": "function_call_output", "name": "notify", "output": "news"}),
        )
        .line(
            "response_item",
            json!({"type": "custom_tool_call_output", "call_id": "a", "output": ""}),
        );
    assert_verified(prove(&rollout), 1, &[]);
    assert_verified(
        prove_edited(&rollout, |lines| {
            replace(&mut lines[8], ",\"payload\":null", b"")
        }),
        1,
        &[],
    );
    assert_damaged(
        prove_edited(&rollout, |lines| {
            replace(&mut lines[2], "payload", b"paylord")
        }),
        3,
        "cannot be read",
    );
}
