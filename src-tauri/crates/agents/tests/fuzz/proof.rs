use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use smoor_agents::{Agent, Claude, Codex, RepairRequest, TranscriptPart, TranscriptVerdict};
use smoor_testkit::{Rollout, Transcript};

use crate::mangling::{mangled, manglings, splice};
use crate::recording::recording;

/// It only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

/// The proof by each agent, and that of Claude Code's repair. Codex's repair must never give a damaged copy.
fn prove(name: String, bytes: Vec<u8>) -> [TranscriptVerdict; 3] {
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || {
        let (claude, codex) = (
            Claude::new("/h".into(), None),
            Codex::new("/h".into(), None),
        );
        let names = RepairRequest {
            original: "a".into(),
            copy: "b".into(),
            title: "t".into(),
            known_loss: None,
        };
        let repair = |agent: &dyn Agent| {
            agent
                .verifier()
                .repairer()
                .unwrap()
                .repair(
                    &mut [TranscriptPart {
                        name: &name,
                        input: &mut &bytes[..],
                    }],
                    &names,
                )
                .unwrap()
        };
        let repaired = repair(&claude);
        let of_codex = codex
            .verifier()
            .verify(&mut [TranscriptPart {
                name: "b",
                input: &mut &repair(&codex)[..],
            }])
            .unwrap();
        assert!(
            !matches!(of_codex, TranscriptVerdict::Damaged(_)),
            "Codex's repaired copy is damaged: {of_codex:?}"
        );
        let proof = |agent: &dyn Agent, mut text: &[u8]| {
            agent
                .verifier()
                .verify(&mut [TranscriptPart {
                    name: &name,
                    input: &mut text,
                }])
                .unwrap()
        };
        codex
            .verifier()
            .verify(&mut [
                TranscriptPart {
                    name: &name,
                    input: &mut &bytes[..],
                },
                TranscriptPart {
                    name: &name,
                    input: &mut &bytes[..],
                },
            ])
            .unwrap();
        done.send([
            proof(&claude, &bytes),
            proof(&codex, &bytes),
            proof(&claude, &repaired),
        ])
        .is_ok()
    });
    outcome.recv_timeout(PATIENCE).expect("it panicked or hung")
}

/// Few uuids, so that they repeat, loop and dangle.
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
    let message = |role: &str, content| json!({"type": role, "message": {"id": "m", "role": role, "content": content}});
    let kinds = vec![
        message("user", json!("text")),
        message("user", json!([{"type": "tool_result", "tool_use_id": "t"}])),
        message("assistant", json!([{"type": "text", "text": "text"}])),
        message(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": "CronCreate"}]),
        ),
        message("assistant", json!(null)),
        json!({"type": "user", "isCompactSummary": true, "message": {"role": "user", "content": "so far"}}),
        json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preservedMessages": {"uuids": ["a", "b"]}}}),
        json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preservedSegment": {"headUuid": "a", "tailUuid": "c"}}}),
        json!({"type": "attachment"}),
        json!({"type": "progress"}),
        json!({"type": "summary"}),
        json!({"type": "last-prompt", "explicit": true}),
    ];
    (select(kinds), uuid(), uuid(), prop::bool::weighted(0.1)).prop_map(
        |(mut record, own, other, is_sidechain)| {
            (record["uuid"], record["parentUuid"], record["leafUuid"]) =
                (own, other.clone(), other);
            record["isSidechain"] = is_sidechain.into();
            record
        },
    )
}

proptest! {
    #![proptest_config(crate::usually(2_000))]

    #[test]
    fn noise_is_never_whole(bytes in prop::collection::vec(any::<u8>(), 0..300)) {
        prop_assert!(!prove(String::new(), bytes).iter().any(|proof| matches!(proof, TranscriptVerdict::Verified(..))));
    }

    #[test]
    fn any_tangle_of_records_is_repaired_into_one_that_is_not_damaged(records in prop::collection::vec(record(), 0..12)) {
        let [.., repaired] = prove(String::new(), records.iter().map(|it| format!("{it}\n")).collect::<String>().into());
        prop_assert!(!matches!(repaired, TranscriptVerdict::Damaged(_)), "{repaired:?}");
    }

    #[test]
    fn mangled_files_of_either_agent_get_a_verdict(is_codex: bool, splices in prop::collection::vec((any::<Index>(), splice()), 1..6)) {
        let rollout = Rollout::new("/shop").turn("one").command("ls", "x").fork().turn("two");
        let transcript = Transcript::of("/shop", &["one"]).call("r", "a").result("a").compaction("so far", &["ONE"]).turn("two");
        let mut bytes = if is_codex { rollout.text() } else { transcript.text() }.into_bytes();
        for (at, (length, insert)) in splices {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), insert);
        }
        let [.., repaired] = prove(rollout.name(), bytes);
        prop_assert!(!matches!(repaired, TranscriptVerdict::Damaged(_)), "{repaired:?}");
    }
}

proptest! {
    #![proptest_config(crate::usually(100))]

    #[test]
    fn what_a_real_agent_wrote_gets_a_verdict_however_it_is_mangled(is_codex: bool, manglings in manglings()) {
        let recording = recording(is_codex);
        let name = recording.agent.layout().stable_name(&recording.path).unwrap();
        let [.., repaired] = prove(name, mangled(&recording.transcript, &manglings).join(&b'\n'));
        prop_assert!(!matches!(repaired, TranscriptVerdict::Damaged(_)), "{repaired:?}");
    }
}

#[test]
fn deep_nesting_and_a_long_loop_come_to_an_end() {
    let nested = format!(
        "{{\"type\":\"user\",\"uuid\":\"a\",\"message\":{}",
        "{\"parentUuid\":".repeat(20_000)
    );
    assert!(matches!(
        prove(String::new(), nested.into()),
        [
            TranscriptVerdict::Damaged(_),
            TranscriptVerdict::Damaged(_),
            TranscriptVerdict::Empty
        ]
    ));
    let link = |n: u32| json!({"type": "user", "uuid": n.to_string(), "parentUuid": ((n + 1) % 20_000).to_string(), "message": {"role": "user", "content": "x"}});
    let ring: String = (0..20_000).map(|n| format!("{}\n", link(n))).collect();
    assert!(matches!(
        prove(String::new(), ring.into()),
        [
            TranscriptVerdict::Damaged(_),
            TranscriptVerdict::Damaged(_),
            TranscriptVerdict::Verified(..)
        ]
    ));
}
