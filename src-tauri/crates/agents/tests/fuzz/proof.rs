//! Verifies and repairs arbitrary bytes with both agents. Each must reach a verdict, and a repaired
//! copy must never be damaged.

use std::io::Read;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use smoor_agents::{Agent, Claude, Codex, RepairRequest, TranscriptPart, TranscriptVerdict};
use smoor_testkit::{Rollout, Transcript};

use crate::mutation::{mutate, mutations, splice};
use crate::recording::recording;

/// How long the proof of one fuzzed file may take. The limit only turns a hang into a failure, and
/// is not a measure of speed.
const HANG_TIMEOUT: Duration = Duration::from_secs(60);

/// Both agents' verdicts on one fuzzed file.
#[derive(Debug)]
struct Verdicts {
    claude: TranscriptVerdict,
    codex: TranscriptVerdict,
    /// Claude Code's verdict on its repaired copy of the file.
    claude_copy: TranscriptVerdict,
}

/// Verifies and repairs a file with both agents, and asserts that neither repaired copy is damaged.
fn verify_and_repair(name: String, bytes: Vec<u8>) -> Verdicts {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let claude = Claude::new("/h".into(), None);
        let codex = Codex::new("/h".into(), None);
        let codex_copy = verify(&codex, "b", &repair(&codex, &name, &bytes));
        let claude_copy = verify(&claude, &name, &repair(&claude, &name, &bytes));
        assert!(!is_damaged(&codex_copy), "Codex's copy: {codex_copy:?}");
        assert!(
            !is_damaged(&claude_copy),
            "Claude Code's copy: {claude_copy:?}"
        );

        // The file is also tried as its own base.
        let (mut base, mut fork) = (&bytes[..], &bytes[..]);
        let mut parts = [part(&name, &mut base), part(&name, &mut fork)];
        codex.verifier().verify(&mut parts).unwrap();

        let verdicts = Verdicts {
            claude: verify(&claude, &name, &bytes),
            codex: verify(&codex, &name, &bytes),
            claude_copy,
        };
        sender.send(verdicts).unwrap();
    });
    let verdicts = receiver.recv_timeout(HANG_TIMEOUT);
    verdicts.expect("a proof or a repair panicked or hung")
}

fn part<'a>(name: &'a str, input: &'a mut dyn Read) -> TranscriptPart<'a> {
    TranscriptPart { name, input }
}

fn verify(agent: &dyn Agent, name: &str, mut bytes: &[u8]) -> TranscriptVerdict {
    agent
        .verifier()
        .verify(&mut [part(name, &mut bytes)])
        .unwrap()
}

fn repair(agent: &dyn Agent, name: &str, mut bytes: &[u8]) -> Vec<u8> {
    let request = RepairRequest {
        original: "a".into(),
        copy: "b".into(),
        title: "t".into(),
        known_loss: None,
    };
    let repairer = agent.verifier().repairer().unwrap();
    repairer
        .repair(&mut [part(name, &mut bytes)], &request)
        .unwrap()
}

fn is_damaged(verdict: &TranscriptVerdict) -> bool {
    matches!(verdict, TranscriptVerdict::Damaged(_))
}

fn is_verified(verdict: &TranscriptVerdict) -> bool {
    matches!(verdict, TranscriptVerdict::Verified(..))
}

/// Generates a Claude Code record. There are few uuids to choose from, so that they repeat, form
/// loops and go missing.
fn record() -> impl Strategy<Value = Value> {
    let uuid = || {
        select(vec![
            json!("a"),
            json!("b"),
            json!("c"),
            json!("d"),
            json!("e"),
            json!("f"),
            json!(null),
        ])
    };
    let message = |role: &str, content: Value| {
        let message = json!({"id": "m", "role": role, "content": content});
        json!({"type": role, "message": message})
    };
    let compaction = |kept: Value| {
        let subtype = "compact_boundary";
        json!({"type": "system", "subtype": subtype, "compactMetadata": kept})
    };
    let summary = json!({"role": "user", "content": "so far"});
    let kinds = vec![
        message("user", json!("text")),
        message("user", json!([{"type": "tool_result", "tool_use_id": "t"}])),
        message("assistant", json!([{"type": "text", "text": "text"}])),
        message(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": "CronCreate"}]),
        ),
        message("assistant", json!(null)),
        json!({"type": "user", "isCompactSummary": true, "message": summary}),
        compaction(json!({"preservedMessages": {"uuids": ["a", "b"]}})),
        compaction(json!({"preservedSegment": {"headUuid": "a", "tailUuid": "c"}})),
        json!({"type": "attachment"}),
        json!({"type": "progress"}),
        json!({"type": "summary"}),
        json!({"type": "last-prompt", "explicit": true}),
    ];
    (select(kinds), uuid(), uuid(), prop::bool::weighted(0.1)).prop_map(
        |(mut record, own, other, is_sidechain)| {
            record["uuid"] = own;
            record["parentUuid"] = other.clone();
            record["leafUuid"] = other;
            record["isSidechain"] = is_sidechain.into();
            record
        },
    )
}

proptest! {
    #![proptest_config(crate::fixed_cases(2_000))]

    #[test]
    fn random_bytes_are_never_verified(bytes in prop::collection::vec(any::<u8>(), 0..300)) {
        let Verdicts { claude, codex, claude_copy } = verify_and_repair(String::new(), bytes);
        prop_assert!(![claude, codex, claude_copy].iter().any(is_verified));
    }

    #[test]
    fn any_tree_of_records_is_repaired_without_damage(
        records in prop::collection::vec(record(), 0..12),
    ) {
        let text: String = records.iter().map(|record| format!("{record}\n")).collect();
        verify_and_repair(String::new(), text.into());
    }

    #[test]
    fn a_transcript_with_changed_bytes_is_repaired_without_damage(
        is_codex: bool,
        splices in prop::collection::vec((any::<Index>(), splice()), 1..6),
    ) {
        let rollout = Rollout::new("/shop").turn("one").command("ls", "x").fork().turn("two");
        let transcript = Transcript::of("/shop", &["one"])
            .call("r", "a")
            .result("a")
            .compaction("so far", &["ONE"])
            .turn("two");
        let mut bytes = if is_codex { rollout.text() } else { transcript.text() }.into_bytes();
        for (start, (length, insert)) in splices {
            let start = start.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length), insert);
        }
        verify_and_repair(rollout.name(), bytes);
    }
}

proptest! {
    #![proptest_config(crate::fixed_cases(100))]

    #[test]
    fn a_real_transcript_with_any_mutation_is_repaired_without_damage(
        is_codex: bool,
        mutations in mutations(),
    ) {
        let recording = recording(is_codex);
        let name = recording.agent.layout().stable_name(&recording.path).unwrap();
        verify_and_repair(name, mutate(&recording.transcript, &mutations).join(&b'\n'));
    }
}

#[test]
fn deeply_nested_json_gets_a_verdict() {
    let nesting = "{\"parentUuid\":".repeat(20_000);
    let line = format!("{{\"type\":\"user\",\"uuid\":\"a\",\"message\":{nesting}");
    let verdicts = verify_and_repair(String::new(), line.into());
    assert!(
        is_damaged(&verdicts.claude) && is_damaged(&verdicts.codex),
        "{verdicts:?}"
    );
    assert_eq!(verdicts.claude_copy, TranscriptVerdict::Empty);
}

#[test]
fn a_long_loop_gets_a_verdict_and_is_repaired() {
    const LENGTH: u32 = 20_000;
    let line = |number: u32| {
        let record = json!({
            "type": "user",
            "uuid": number.to_string(),
            "parentUuid": ((number + 1) % LENGTH).to_string(),
            "message": {"role": "user", "content": "x"},
        });
        format!("{record}\n")
    };
    let text: String = (0..LENGTH).map(line).collect();
    let verdicts = verify_and_repair(String::new(), text.into());
    assert!(
        is_damaged(&verdicts.claude) && is_damaged(&verdicts.codex),
        "{verdicts:?}"
    );
    assert!(is_verified(&verdicts.claude_copy), "{verdicts:?}");
}
