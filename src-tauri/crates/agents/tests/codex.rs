//! Each rule of Codex's proof, with the damage that it must catch and the oddity that it must let by.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_agents::{Agent, Codex, EntryFilter, RepairRequest, TranscriptPart, TranscriptVerdict};
use smoor_core::{ResumeLoss, Verified};
use smoor_testkit::Rollout;

/// The lines are the header, the turn's context, and then four for each turn.
fn turns(prompts: &[&str]) -> Rollout {
    let start = Rollout::with_header(
        Timestamp::UNIX_EPOCH,
        json!({"cwd": "/shop", "model_provider": "work"}),
    );
    prompts
        .iter()
        .fold(start, |rollout, prompt| rollout.turn(prompt))
}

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
    edited(rollout, |_| ())
}

/// With its lines, counted from 0, changed by `edit`.
fn edited(rollout: &Rollout, edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> TranscriptVerdict {
    let mut lines: Vec<Vec<u8>> = rollout.text().lines().map(Vec::from).collect();
    edit(&mut lines);
    prove_all(&[(rollout, &lines.join(&b'\n'))])
}

fn replace(line: &mut Vec<u8>, old: &str, new: &[u8]) {
    let at = str::from_utf8(line).unwrap().find(old).unwrap();
    line.splice(at..at + old.len(), new.iter().copied());
}

#[track_caller]
fn assert_whole(proof: TranscriptVerdict, turns: u32, noted: &[&str]) {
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
fn assert_damaged(proof: TranscriptVerdict, line: u64, what: &str) -> ResumeLoss {
    match proof {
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
            edited(&rollout, |lines| drop(lines.remove(0))),
            1,
            "not begin with a header"
        ),
        ResumeLoss::Total
    );
    assert_damaged(
        edited(&rollout, |lines| {
            replace(&mut lines[0], "originator", b"other")
        }),
        1,
        "a header",
    );
    assert_damaged(
        edited(&rollout, |lines| {
            replace(&mut lines[0], "{", "\u{feff}{".as_bytes())
        }),
        1,
        "byte order mark",
    );
    assert_damaged(
        prove_all(&[(&turns(&[]), rollout.text().as_bytes())]),
        1,
        "another thread",
    );
}

#[test]
fn other_line_ends_blank_lines_and_new_kinds_of_record_change_nothing() {
    let rollout = turns(&["one"])
        .line("novelty", json!([1]))
        .line("response_item", json!({"type": "novelty"}))
        .turn("two");
    assert_whole(
        prove_all(&[(
            &rollout,
            rollout.text().replace('\n', "\r\n\r\n").as_bytes(),
        )]),
        2,
        &[],
    );
}

#[test]
fn numbers_have_no_gap_and_never_fall() {
    let rollout = turns(&["one", "two"]);
    assert_damaged(
        edited(&rollout, |lines| drop(lines.drain(3..6))),
        4,
        "3 records are missing",
    );
    assert_damaged(
        edited(&rollout, |lines| lines.push(lines[2].clone())),
        11,
        "out of order",
    );
    assert_damaged(
        edited(&rollout, |lines| {
            replace(&mut lines[4], "ordinal", b"other")
        }),
        5,
        "lost its number",
    );
    assert_whole(
        edited(&rollout, |lines| lines.insert(5, lines[4].clone())),
        2,
        &["repeat a number"],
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
        edited(&rollout, |lines| lines[2].truncate(90)),
        3,
        "1 record is missing",
    );
    assert_eq!(loss, ResumeLoss::Silent { lost: 1, turns: 2 });
}

#[test]
fn text_that_javascript_would_take_is_unreadable_to_codex() {
    let rollout = turns(&["one", "two"]);
    assert_damaged(
        edited(&rollout, |lines| replace(&mut lines[2], "one", b"\xff")),
        3,
        "cannot be read",
    );
    assert_damaged(
        edited(&rollout, |lines| replace(&mut lines[2], "one", br"\ud83d")),
        3,
        "cannot be read",
    );
    assert_whole(
        edited(&rollout, |lines| {
            replace(&mut lines[2], "one", br"\ud83d\ude00")
        }),
        2,
        &[],
    );
}

#[test]
fn a_file_without_numbers_is_valid_utf8_throughout() {
    let rollout = turns(&["one"]).unnumbered();
    assert_whole(prove(&rollout), 1, &[]);
    assert_eq!(
        assert_damaged(
            edited(&rollout, |lines| lines.push(b"\xff".into())),
            7,
            "UTF-8"
        ),
        ResumeLoss::Total
    );
}

#[test]
fn an_unreadable_line_is_skipped_if_the_numbers_run_on_across_it() {
    assert_whole(
        edited(&turns(&["one"]), |lines| lines.insert(3, b"rubbish".into())),
        1,
        &["not need: 1"],
    );
}

#[test]
fn without_numbers_only_a_display_event_that_was_cut_off_is_skipped() {
    let rollout = turns(&["one", "two"]).unnumbered();
    assert_whole(
        edited(&rollout, |lines| lines[5].truncate(80)),
        2,
        &["not need: 1"],
    );
    assert_damaged(
        edited(&rollout, |lines| lines[5][80..].fill(0)),
        6,
        "may hold a message",
    );
    assert_damaged(
        edited(&rollout, |lines| lines.insert(3, b"rubbish".into())),
        4,
        "may hold a message",
    );
    assert_damaged(
        edited(&rollout, |lines| lines[3].truncate(80)),
        4,
        "may hold a message",
    );
}

#[test]
fn a_torn_end_is_skipped_unless_it_shows_signs_of_the_conversation() {
    assert_whole(
        edited(&turns(&["one"]), |lines| lines[5].truncate(90)),
        1,
        &["not need: 1"],
    );
    for rollout in [
        turns(&["one"]).message("user", "two"),
        turns(&["one"]).line("compacted", json!({"message": "so far"})),
    ] {
        assert_damaged(
            edited(&rollout, |lines| lines[6].truncate(90)),
            7,
            "last message is torn",
        );
    }
}

#[test]
fn a_base_reaches_the_cut_off_and_passes_the_same_rules() {
    let parent = turns(&["one", "two"]);
    let (fork, text) = (parent.fork().turn("three"), parent.text());
    let with_base =
        |base: &str| prove_all(&[(&parent, base.as_bytes()), (&fork, fork.text().as_bytes())]);
    assert_whole(with_base(&text), 3, &[]);
    let grown = text.replace("\"one\"", "\"one!\"");
    assert_damaged(
        with_base(&grown),
        10,
        &format!(
            "in {}, from which it carries on, the file does not",
            parent.name()
        ),
    );
    assert_eq!(
        assert_damaged(
            with_base(&text[..text.trim_end().rfind('\n').unwrap() + 1]),
            9,
            "not reach"
        ),
        ResumeLoss::Total
    );
    assert_damaged(
        with_base(&text.replace("\"one\"", "\"one ")),
        3,
        &format!("in {}, from which", parent.name()),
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
        edited(&turns(&["one"]), |lines| {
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
            edited(&rollout, |lines| {
                replace(&mut lines[7], old, new.as_bytes())
            }),
            8,
            "no longer name each other",
        );
    }
}

#[test]
fn bookkeeping_may_gain_or_lose_a_field_but_not_be_garbled() {
    let with = |source: &str| {
        let metadata = format!(r#""metadata":{{"retained_source":{source}}},"payload""#);
        edited(&turns(&["one"]), |lines| {
            replace(&mut lines[2], "\"payload\"", metadata.as_bytes())
        })
    };
    assert_whole(with(r#"{"id":{},"revision":"r"}"#), 1, &[]);
    assert_whole(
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
fn there_is_a_user_message_or_a_whole_compaction() {
    assert_eq!(
        [
            prove(&turns(&[])),
            prove(&turns(&[]).message("assistant", "hello"))
        ],
        [TranscriptVerdict::Empty, TranscriptVerdict::Empty]
    );
    assert_whole(
        prove(&turns(&[]).line("compacted", json!({"message": "so far"}))),
        0,
        &[],
    );
    let hollow =
        json!({"message": "", "replacement_history": [{"type": "message", "role": "user"}]});
    assert_damaged(
        prove(&turns(&[]).line("compacted", hollow)),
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
    assert_whole(
        prove(&rollout),
        1,
        &[
            "rolled back, and are not resumed: 1",
            "have no call",
            "interrupted",
        ],
    );
    assert_whole(
        prove(&rollout.line("compacted", json!({"message": "so far"}))),
        1,
        &[],
    );
}

#[test]
fn a_provider_is_left_to_codex_but_a_goal_that_cannot_be_ruled_out_is_asked_about() {
    let home = tempfile::tempdir().unwrap();
    let rollout = Rollout::with_header(
        Timestamp::UNIX_EPOCH,
        json!({"cwd": "/", "model_provider": "gcp"}),
    )
    .turn("one");
    let TranscriptVerdict::Verified(_, needs) = prove(&rollout) else {
        panic!()
    };
    let codex = Codex::new(home.path().into(), None);
    let foresee = || {
        codex.verifier().pending_work_on_resume(
            &rollout.id().into(),
            &needs,
            home.path(),
            Timestamp::UNIX_EPOCH,
        )
    };
    assert_eq!(foresee(), Ok(vec![]));
    fs::write(
        home.path().join("config.toml"),
        "\u{feff}sqlite_home = 'data'\r\n",
    )
    .unwrap();
    fs::create_dir(home.path().join("data")).unwrap();
    fs::write(home.path().join("data/goals_1.sqlite"), "no database").unwrap();
    assert!(foresee().unwrap()[0].starts_with("any goal"));
}

#[test]
fn a_line_past_the_limit_is_named_as_that() {
    let proof = edited(&turns(&["one", "two"]), |lines| {
        lines[3] = vec![b'x'; smoor_agents::MAX_LINE_BYTES + 1]
    });
    assert_damaged(proof, 4, "64 MB");
}

#[test]
fn what_only_resembles_damage_is_let_by() {
    let output = json!([{"type": "input_text", "text": "files"}, {"type": "novelty"}]);
    let rollout = turns(&["one"])
        .line("novelty", json!({"type": "novelty"}))
        .line(
            "response_item",
            json!({"type": "reasoning", "internal_chat_message_metadata_passthrough": {"turn_id": "t"}}),
        )
        .line("response_item", json!({"type": "novelty", "output": "its own"}))
        .line("response_item", json!({"type": "function_call", "call_id": "a", "name": "exec", "arguments": "{}"}))
        .line("response_item", json!({"type": "function_call_output", "call_id": "a", "output": output}));
    assert_whole(prove(&rollout), 1, &[]);
}

#[test]
fn unknown_bookkeeping_may_name_a_call_or_a_role_or_have_no_payload() {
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
    assert_whole(prove(&rollout), 1, &[]);
    assert_whole(
        edited(&rollout, |lines| {
            replace(&mut lines[8], ",\"payload\":null", b"")
        }),
        1,
        &[],
    );
    assert_damaged(
        edited(&rollout, |lines| {
            replace(&mut lines[2], "payload", b"paylord")
        }),
        3,
        "cannot be read",
    );
}

/// Repairs these files, oldest first. Asserts the copy's entries, and a part of each line of its account.
#[track_caller]
fn assert_repair(files: &[&[u8]], saved: &[&str], account: &[&str]) {
    let codex = Codex::new("/home/u/.codex".into(), None);
    let names = RepairRequest {
        original: "old".into(),
        copy: "new".into(),
        title: "t".into(),
        known_loss: None,
    };
    let mut files = files.to_vec();
    let mut parts = Vec::from_iter(files.iter_mut().map(|input| TranscriptPart {
        name: "base.jsonl",
        input,
    }));
    let copy = codex
        .verifier()
        .repairer()
        .unwrap()
        .repair(&mut parts, &names)
        .unwrap();
    let mut texts = Vec::new();
    codex
        .reader()
        .read_entries(&mut &copy[..], EntryFilter::Conversation, &mut |entry| {
            texts.push(entry.text)
        })
        .unwrap();
    assert_eq!(texts, saved);
    assert_eq!(
        codex
            .reader()
            .summarize("new.jsonl".as_ref(), &mut &copy[..], None)
            .unwrap()
            .usage
            .groups,
        []
    );

    let proof = codex
        .verifier()
        .verify(&mut [TranscriptPart {
            name: "new",
            input: &mut &copy[..],
        }])
        .unwrap();
    let TranscriptVerdict::Verified(Verified { notes, .. }, _) = proof else {
        panic!("{proof:?}")
    };
    assert!(
        notes[0].contains("repaired copy of session old") && notes.len() == account.len() + 1,
        "{notes:?}"
    );
    assert!(
        notes[1..]
            .iter()
            .zip(account)
            .all(|(note, part)| note.contains(part)),
        "{notes:?}"
    );
}

/// The rollout's text after `edit` has changed its lines, which are counted from 0.
fn damaged(rollout: &Rollout, edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = rollout.text().lines().map(Vec::from).collect();
    edit(&mut lines);
    lines.join(&b'\n')
}

#[test]
fn a_repair_keeps_every_readable_message_and_names_the_lines_that_it_could_not_save() {
    for rollout in [turns(&["one", "two"]), turns(&["one", "two"]).unnumbered()] {
        let torn = damaged(&rollout, |lines| lines[3].truncate(70));
        assert_repair(
            &[&torn],
            &["one", "two", "TWO"],
            &["could not be read at line 4."],
        );
        let beheaded = damaged(&rollout, |lines| lines[0].truncate(70));
        assert_repair(
            &[&beheaded],
            &["one", "ONE", "two", "TWO"],
            &[
                "read at line 1.",
                "A new header",
                "the copy uses \"openai\"",
            ],
        );
    }
    let calling = turns(&["one"]).command("ls", "files");
    let without_call = damaged(&calling, |lines| drop(lines.remove(6)));
    assert_repair(
        &[&without_call],
        &["one", "ONE"],
        &["before the record at line 7.", "lost its call at line 7."],
    );
}

#[test]
fn a_repair_recovers_glued_swapped_repeated_and_mislabelled_records() {
    let (rollout, all) = (turns(&["one", "two"]), ["one", "ONE", "two", "TWO"]);
    let glued = damaged(&rollout, |lines| {
        drop(lines[3].splice(..0, *b"\0\0{\"timest"))
    });
    assert_repair(&[&glued], &all, &["could not be read at line 4."]);
    assert_repair(&[&damaged(&rollout, |lines| lines.swap(2, 3))], &all, &[]);
    assert_repair(
        &[&damaged(&rollout, |lines| {
            lines.insert(5, lines[2].clone())
        })],
        &all,
        &[],
    );
    assert_repair(
        &[&damaged(&rollout, |lines| {
            replace(&mut lines[3], "response_item", b"response_iten")
        })],
        &all,
        &[],
    );
    assert_repair(
        &[&damaged(&rollout, |lines| {
            replace(&mut lines[3], "message", b"mess\xffge")
        })],
        &all,
        &[],
    );
    let garbled = br#""metadata":{"history_sequence":"x"},"payload""#;
    assert_repair(
        &[&damaged(&rollout, |lines| {
            replace(&mut lines[3], "\"payload\"", garbled)
        })],
        &all,
        &[],
    );
}

#[test]
fn a_repair_rebuilds_a_lost_message_from_its_event() {
    let rollout = turns(&[])
        .message("user", "one")
        .event(json!({"type": "user_message", "message": "one"}))
        .event(json!({"type": "agent_message", "message": "ONE"}))
        .message("assistant", "ONE");
    for line in [2, 5] {
        let torn = damaged(&rollout, |lines| lines[line].truncate(70));
        assert_repair(
            &[&torn],
            &["one", "ONE"],
            &[&format!("the damaged message at line {}.", line + 1)],
        );
    }
    // The numbers show that more than the message is missing here.
    let longer = rollout.turn("two").turn("three");
    let torn = damaged(&longer, |lines| {
        lines[5].truncate(70);
        lines.remove(6);
    });
    assert_repair(
        &[&torn],
        &["one", "ONE", "TWO", "three", "THREE"],
        &["could not be read", "was rebuilt"],
    );
}

#[test]
fn a_repaired_fork_holds_what_is_left_of_its_base() {
    let base = turns(&["one"]);
    let (fork, torn) = (
        base.fork().turn("two").text(),
        damaged(&base, |lines| lines[3].truncate(70)),
    );
    assert_repair(
        &[&torn, fork.as_bytes()],
        &["one", "two", "TWO"],
        &["read in base.jsonl at line 4."],
    );
    assert_repair(
        &[fork.as_bytes()],
        &["two", "TWO"],
        &["a file which is gone", "provider is not known"],
    );
}

#[test]
fn a_repair_says_that_a_fork_has_lost_its_inherited_history_with_its_header() {
    let fork = turns(&["one"]).fork().turn("two");
    let (lost, provider) = (
        "all the history that it took from another file",
        "provider is not known",
    );
    let torn = damaged(&fork, |lines| lines[0].truncate(70));
    assert_repair(
        &[&torn],
        &["two", "TWO"],
        &[lost, "read at line 1.", "A new header", provider],
    );
    let misspelt = damaged(&fork, |lines| {
        replace(&mut lines[0], "history_base", b"history_bass")
    });
    assert_repair(&[&misspelt], &["two", "TWO"], &[lost, provider]);
}

#[test]
fn a_reply_whose_prompt_is_lost_is_still_saved() {
    let reply_only = damaged(&turns(&["one"]), |lines| drop(lines.remove(2)));
    assert_repair(
        &[&reply_only],
        &["The beginning of this conversation was lost.", "ONE"],
        &["record at line 3."],
    );
}
