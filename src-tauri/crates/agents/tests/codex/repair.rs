//! What a repair saves from a damaged Codex rollout, and what its report says.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_agents::{Agent, Codex, EntryFilter, RepairRequest, TranscriptPart, TranscriptVerdict};
use smoor_core::Verified;

use crate::fixtures::{damaged, replace, turns};

/// Repairs these files, oldest first. Checks the texts of the copy's entries, and that each
/// sentence of its report contains the corresponding part of `report`.
#[track_caller]
fn assert_repair(files: &[&[u8]], saved: &[&str], report: &[&str]) {
    let codex = Codex::new("/home/u/.codex".into(), None);
    let request = RepairRequest {
        original: "old".into(),
        copy: "new".into(),
        title: "t".into(),
        known_loss: None,
    };
    let mut files = files.to_vec();
    let mut parts: Vec<TranscriptPart> = files
        .iter_mut()
        .map(|input| TranscriptPart {
            name: "base.jsonl",
            input,
        })
        .collect();
    let copy = codex
        .verifier()
        .repairer()
        .unwrap()
        .repair(&mut parts, &request)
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

    let verdict = codex
        .verifier()
        .verify(&mut [TranscriptPart {
            name: "new",
            input: &mut &copy[..],
        }])
        .unwrap();
    let TranscriptVerdict::Verified(Verified { notes, .. }, _) = verdict else {
        panic!("{verdict:?}")
    };
    assert!(
        notes[0].contains("repaired copy of session old") && notes.len() == report.len() + 1,
        "{notes:?}"
    );
    assert!(
        notes[1..]
            .iter()
            .zip(report)
            .all(|(note, part)| note.contains(part)),
        "{notes:?}"
    );
}

#[test]
fn a_repair_keeps_every_readable_message_and_names_the_lines_that_it_could_not_save() {
    for rollout in [turns(&["one", "two"]), turns(&["one", "two"]).unnumbered()] {
        let truncated = damaged(&rollout, |lines| lines[3].truncate(70));
        assert_repair(
            &[&truncated],
            &["one", "two", "TWO"],
            &["unreadable text at line 4."],
        );
        let without_header = damaged(&rollout, |lines| lines[0].truncate(70));
        assert_repair(
            &[&without_header],
            &["one", "ONE", "two", "TWO"],
            &[
                "unreadable text at line 1.",
                "A new header",
                "the copy uses \"openai\"",
            ],
        );
    }
    let calling = turns(&["one"]).command("ls", "files");
    let without_call = damaged(&calling, |lines| {
        lines.remove(6);
    });
    assert_repair(
        &[&without_call],
        &["one", "ONE"],
        &[
            "before the record at line 7.",
            "without its tool call at line 7.",
        ],
    );
}

#[test]
fn a_repair_recovers_glued_swapped_repeated_and_mislabelled_records() {
    let (rollout, all) = (turns(&["one", "two"]), ["one", "ONE", "two", "TWO"]);
    let glued = damaged(&rollout, |lines| {
        lines[3].splice(..0, *b"\0\0{\"timest");
    });
    assert_repair(&[&glued], &all, &["unreadable text at line 4."]);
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
        let truncated = damaged(&rollout, |lines| lines[line].truncate(70));
        assert_repair(
            &[&truncated],
            &["one", "ONE"],
            &[&format!("the damaged message at line {}.", line + 1)],
        );
    }
    // The numbers show that more than the message is missing here.
    let longer = rollout.turn("two").turn("three");
    let truncated = damaged(&longer, |lines| {
        lines[5].truncate(70);
        lines.remove(6);
    });
    assert_repair(
        &[&truncated],
        &["one", "ONE", "TWO", "three", "THREE"],
        &["unreadable text", "was rebuilt"],
    );
}

#[test]
fn a_repaired_fork_holds_what_is_left_of_its_base() {
    let base = turns(&["one"]);
    let (fork, truncated) = (
        base.fork().turn("two").text(),
        damaged(&base, |lines| lines[3].truncate(70)),
    );
    assert_repair(
        &[&truncated, fork.as_bytes()],
        &["one", "two", "TWO"],
        &["unreadable text in base.jsonl at line 4."],
    );
    assert_repair(
        &[fork.as_bytes()],
        &["two", "TWO"],
        &["a file that no longer exists", "provider is not known"],
    );
}

#[test]
fn a_repair_says_that_a_fork_has_lost_its_inherited_history_with_its_header() {
    let fork = turns(&["one"]).fork().turn("two");
    let (lost, provider) = (
        "all the history that it took from another file",
        "provider is not known",
    );
    let truncated = damaged(&fork, |lines| lines[0].truncate(70));
    assert_repair(
        &[&truncated],
        &["two", "TWO"],
        &[lost, "unreadable text at line 1.", "A new header", provider],
    );
    let misspelt = damaged(&fork, |lines| {
        replace(&mut lines[0], "history_base", b"history_bass")
    });
    assert_repair(&[&misspelt], &["two", "TWO"], &[lost, provider]);
}

#[test]
fn a_reply_whose_prompt_is_lost_is_still_saved() {
    let reply_only = damaged(&turns(&["one"]), |lines| {
        lines.remove(2);
    });
    assert_repair(
        &[&reply_only],
        &["The beginning of this conversation was lost.", "ONE"],
        &["record at line 3."],
    );
}
