//! Each rule of Codex's proof, with the damage that it must catch and the oddity that it must let by.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_agents::{Agent, Codex, Part, Proof};
use smoor_core::{Loss, Whole};
use smoor_testkit::Rollout;

/// The lines are the header, the turn's context, and then four for each turn.
fn turns(prompts: &[&str]) -> Rollout {
    prompts.iter().fold(Rollout::new("/shop"), |rollout, prompt| rollout.turn(prompt))
}

fn prove_all(files: &[(&Rollout, &[u8])]) -> Proof {
    let mut files: Vec<(String, &[u8])> = files.iter().map(|(rollout, text)| (rollout.name(), *text)).collect();
    let mut parts: Vec<Part> = files.iter_mut().map(|(name, input)| Part { name, input }).collect();
    Codex::new("/home/u/.codex".into(), None).prove(&mut parts).unwrap()
}

fn prove(rollout: &Rollout) -> Proof {
    edited(rollout, |_| ())
}

/// With its lines, counted from 0, changed by `edit`.
fn edited(rollout: &Rollout, edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> Proof {
    let mut lines: Vec<Vec<u8>> = rollout.text().lines().map(Vec::from).collect();
    edit(&mut lines);
    prove_all(&[(rollout, &lines.join(&b'\n'))])
}

fn replace(line: &mut Vec<u8>, old: &str, new: &[u8]) {
    let at = str::from_utf8(line).unwrap().find(old).unwrap();
    line.splice(at..at + old.len(), new.iter().copied());
}

#[track_caller]
fn assert_whole(proof: Proof, turns: u32, noted: &[&str]) {
    let Proof::Whole(Whole { turns: actual, notes, .. }, _) = &proof else { panic!("{proof:?}") };
    assert_eq!((*actual, notes.len()), (turns, noted.len()), "{notes:?}");
    assert!(notes.iter().zip(noted).all(|(note, part)| note.contains(part)), "{notes:?}");
}

#[track_caller]
fn assert_damaged(proof: Proof, line: u64, what: &str) -> Loss {
    match proof {
        Proof::Damaged(damage) if damage.line == line && damage.what.contains(what) => damage.loss,
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_first_line_is_a_complete_header_of_this_thread() {
    let rollout = turns(&["one"]);
    assert_eq!(
        assert_damaged(edited(&rollout, |lines| drop(lines.remove(0))), 1, "not begin with a header"),
        Loss::Total
    );
    assert_damaged(edited(&rollout, |lines| replace(&mut lines[0], "originator", b"other")), 1, "a header");
    assert_damaged(edited(&rollout, |lines| replace(&mut lines[0], "{", "\u{feff}{".as_bytes())), 1, "byte order mark");
    assert_damaged(prove_all(&[(&turns(&[]), rollout.text().as_bytes())]), 1, "another thread");
}

#[test]
fn other_line_ends_blank_lines_and_new_kinds_of_record_change_nothing() {
    let rollout =
        turns(&["one"]).line("novelty", json!([1])).line("response_item", json!({"type": "novelty"})).turn("two");
    assert_whole(prove_all(&[(&rollout, rollout.text().replace('\n', "\r\n\r\n").as_bytes())]), 2, &[]);
}

#[test]
fn numbers_have_no_gap_and_never_fall() {
    let rollout = turns(&["one", "two"]);
    assert_damaged(edited(&rollout, |lines| drop(lines.drain(3..6))), 4, "3 record(s) are missing");
    assert_damaged(edited(&rollout, |lines| lines.push(lines[2].clone())), 11, "out of order");
    assert_damaged(edited(&rollout, |lines| replace(&mut lines[4], "ordinal", b"other")), 5, "lost its number");
    assert_whole(edited(&rollout, |lines| lines.insert(5, lines[4].clone())), 2, &["repeat a number"]);
}

#[test]
fn a_lost_prompt_is_counted_by_the_event_that_showed_it() {
    let shown = json!({"type": "item_completed", "item": {"type": "UserMessage"}});
    let rollout = turns(&["one"]).event(shown.clone()).turn("two").event(shown);
    let loss = assert_damaged(edited(&rollout, |lines| lines[2].truncate(90)), 3, "1 record(s)");
    assert_eq!(loss, Loss::Silent { lost: 1, turns: 2 });
}

#[test]
fn text_that_javascript_would_take_is_unreadable_to_codex() {
    let rollout = turns(&["one", "two"]);
    assert_damaged(edited(&rollout, |lines| replace(&mut lines[2], "one", b"\xff")), 3, "cannot be read");
    assert_damaged(edited(&rollout, |lines| replace(&mut lines[2], "one", br"\ud83d")), 3, "cannot be read");
    assert_whole(edited(&rollout, |lines| replace(&mut lines[2], "one", br"\ud83d\ude00")), 2, &[]);
}

#[test]
fn a_file_without_numbers_is_valid_utf8_throughout() {
    let rollout = turns(&["one"]).unnumbered();
    assert_whole(prove(&rollout), 1, &[]);
    assert_eq!(assert_damaged(edited(&rollout, |lines| lines.push(b"\xff".into())), 7, "UTF-8"), Loss::Total);
}

#[test]
fn an_unreadable_line_is_skipped_if_the_numbers_run_on_across_it() {
    assert_whole(edited(&turns(&["one"]), |lines| lines.insert(3, b"rubbish".into())), 1, &["not need: 1"]);
}

#[test]
fn without_numbers_only_a_display_event_that_was_cut_off_is_skipped() {
    let rollout = turns(&["one", "two"]).unnumbered();
    assert_whole(edited(&rollout, |lines| lines[5].truncate(80)), 2, &["not need: 1"]);
    assert_damaged(edited(&rollout, |lines| lines[5][80..].fill(0)), 6, "may hold a message");
    assert_damaged(edited(&rollout, |lines| lines.insert(3, b"rubbish".into())), 4, "may hold a message");
    assert_damaged(edited(&rollout, |lines| lines[3].truncate(80)), 4, "may hold a message");
}

#[test]
fn a_torn_end_is_skipped_unless_it_shows_signs_of_the_conversation() {
    assert_whole(edited(&turns(&["one"]), |lines| lines[5].truncate(90)), 1, &["not need: 1"]);
    for rollout in
        [turns(&["one"]).says("user", "two"), turns(&["one"]).line("compacted", json!({"message": "so far"}))]
    {
        assert_damaged(edited(&rollout, |lines| lines[6].truncate(90)), 7, "last message is torn");
    }
}

#[test]
fn a_base_reaches_the_cut_off_and_passes_the_same_rules() {
    let parent = turns(&["one", "two"]);
    let (fork, text) = (parent.fork().turn("three"), parent.text());
    let with_base = |base: &str| prove_all(&[(&parent, base.as_bytes()), (&fork, fork.text().as_bytes())]);
    assert_whole(with_base(&text), 3, &[]);
    let grown = text.replace("\"one\"", "\"one!\"");
    assert_damaged(
        with_base(&grown),
        10,
        &format!("in {}, from which it carries on, the file does not", parent.name()),
    );
    assert_eq!(
        assert_damaged(with_base(&text[..text.trim_end().rfind('\n').unwrap() + 1]), 9, "not reach"),
        Loss::Total
    );
    assert_damaged(with_base(&text.replace("\"one\"", "\"one ")), 3, &format!("in {}, from which", parent.name()));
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
        assert_damaged(prove(&turns(&["one"]).line("response_item", message)), 7, "malformed");
    }
    assert_damaged(
        edited(&turns(&["one"]), |lines| replace(&mut lines[3], "response_item", b"response_iten")),
        4,
        "malformed",
    );
}

#[test]
fn an_output_that_no_longer_names_its_call_is_damage() {
    let rollout = turns(&["one"]).command("ls", "files");
    for (old, new) in [("call_6", "call_9"), ("call_id", "call_it"), ("function_call_output", "function_call_outpun")] {
        assert_damaged(
            edited(&rollout, |lines| replace(&mut lines[7], old, new.as_bytes())),
            8,
            "no longer name each other",
        );
    }
}

#[test]
fn bookkeeping_may_gain_or_lose_a_field_but_not_be_garbled() {
    let with = |source: &str| {
        let metadata = format!(r#""metadata":{{"retained_source":{source}}},"payload""#);
        edited(&turns(&["one"]), |lines| replace(&mut lines[2], "\"payload\"", metadata.as_bytes()))
    };
    assert_whole(with(r#"{"id":{},"revision":"r"}"#), 1, &[]);
    assert_whole(with(r#"{"id":{},"revision":"r","complete":true,"novelty":1}"#), 1, &[]);
    assert_damaged(with(r#"{"id":{},"revision":"r","complote":true}"#), 3, "malformed");
    assert_damaged(with(r#"{"id":{"role":7},"revision":"r","complete":true}"#), 3, "malformed");
}

#[test]
fn there_is_a_user_message_or_a_whole_compaction() {
    assert_eq!([prove(&turns(&[])), prove(&turns(&[]).says("assistant", "hello"))], [Proof::Empty, Proof::Empty]);
    assert_whole(prove(&turns(&[]).line("compacted", json!({"message": "so far"}))), 0, &[]);
    let hollow = json!({"message": "", "replacement_history": [{"type": "message", "role": "user"}]});
    assert_damaged(prove(&turns(&[]).line("compacted", hollow)), 3, "compaction is malformed");
}

#[test]
fn unpaired_calls_and_turns_rolled_back_since_the_last_compaction_are_notes() {
    let rollout = turns(&["one", "two"])
        .command("ls", "paired")
        .line("response_item", json!({"type": "function_call_output", "call_id": "b", "output": ""}))
        .line("response_item", json!({"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": ""}))
        .event(json!({"type": "thread_rolled_back", "num_turns": 1}));
    assert_whole(prove(&rollout), 1, &["rolled back, and are not resumed: 1", "have no call", "interrupted"]);
    assert_whole(prove(&rollout.line("compacted", json!({"message": "so far"}))), 1, &[]);
}

#[test]
fn the_provider_that_the_thread_last_used_is_built_in_or_still_configured() {
    let home = tempfile::tempdir().unwrap();
    let foresee = |rollout: &Rollout| {
        let Proof::Whole(_, needs) = prove(rollout) else { panic!() };
        Codex::new(home.path().into(), None).foresee(&rollout.id().into(), &needs, home.path(), Timestamp::UNIX_EPOCH)
    };
    let built_in = Rollout::begun(Timestamp::UNIX_EPOCH, json!({"cwd": "/", "model_provider": "openai"})).turn("one");
    assert_eq!(foresee(&built_in), Ok(vec![]));
    let moved =
        built_in.event(json!({"type": "thread_settings_applied", "thread_settings": {"model_provider_id": "work"}}));
    assert!(foresee(&moved).unwrap_err().to_string().contains("provider \"work\" is no longer in"));
    fs::write(home.path().join("config.toml"), "\u{feff}[model_providers.work]\r\nname = 'w'\r\n").unwrap();
    assert_eq!(foresee(&moved), Ok(vec![]));

    fs::write(home.path().join("goals_1.sqlite"), "no database").unwrap();
    assert!(foresee(&moved).unwrap()[0].starts_with("any goal"), "what cannot be ruled out is asked about");
}

#[test]
fn a_line_past_the_limit_is_named_as_that() {
    let proof = edited(&turns(&["one", "two"]), |lines| lines[3] = vec![b'x'; smoor_agents::MAX_LINE_BYTES + 1]);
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
