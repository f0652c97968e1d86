//! Clients that send conflicting requests, and a transcript that changes during a scan.
//! `SMOOR_SEEDS` sets the number of repetitions.

use std::fs;

use fastrand::Rng;
use futures_util::future::join_all;
use pretty_assertions::assert_eq;
use serde_json::Value;
use smoor_api::{Hit, Session};
use smoor_core::session::State;
use smoor_testkit::{TestProcess, Transcript};

use super::count_from;
use crate::rig::{AGENTS, Rig};

const CLIENTS: u64 = 3;
const STEPS: usize = 6;

/// Sends random requests about one session. Returns the messages whose turns ended, and whether the
/// session was forgotten.
async fn send_random_requests(
    rig: &Rig,
    engine: &TestProcess,
    id: &str,
    seed: u64,
) -> (Vec<String>, bool) {
    let (mut random, mut answered, mut has_forgotten) = (Rng::with_seed(seed), Vec::new(), false);
    for step in 0..STEPS {
        let word = format!("word-{seed}-{step}.");
        let choice = match random.u8(..11) {
            0..3 => vec!["restore", id],
            3..6 => vec!["send", id, "--wait", &word],
            6..8 => vec!["close", id],
            8 => vec!["park", id],
            9 => vec!["restore", id, "--parked"],
            _ => vec!["forget", id],
        };
        let output = rig.run(&[&["--json"], &choice[..]].concat()).await;
        let code = serde_json::from_str::<Value>(&output.stdout).unwrap()["error"]["code"].take();
        assert!(
            matches!(output.code, 0 | 3) || code == "not_found",
            "seed {seed}, {choice:?}: {output:#?}"
        );
        assert!(
            engine.children().len() <= 1,
            "seed {seed}: two processes have one session"
        );
        has_forgotten |= output.code == 0 && choice[0] == "forget";
        answered.extend((output.code == 0 && choice[0] == "send").then_some(word));
    }
    (answered, has_forgotten)
}

#[tokio::test]
async fn clients_that_restore_close_send_and_forget_at_once_leave_one_state_that_a_restart_keeps() {
    let rig = Rig::with_codex().await;
    let mut engine = rig.serve().await;
    for (seed, agent) in (0..count_from("SMOOR_SEEDS", 4)).zip(AGENTS.into_iter().cycle()) {
        let id = rig
            .start_with(agent, &format!("first-{seed}"))
            .await
            .id
            .to_string();
        let outcomes = join_all(
            (0..CLIENTS)
                .map(|client| send_random_requests(&rig, &engine, &id, seed * CLIENTS + client)),
        )
        .await;
        let find = async || {
            rig.list()
                .await
                .into_iter()
                .find(|session| session.id.as_str() == id)
        };
        let before: Option<Session> = find().await;
        assert_eq!(
            before.is_none(),
            outcomes.iter().any(|(_, has_forgotten)| *has_forgotten),
            "seed {seed}"
        );
        assert_eq!(
            rig.status().await.pool.used,
            engine.children().len(),
            "seed {seed}"
        );

        engine.terminate().await;
        engine = rig.serve().await;
        let is_closed =
            |session: Option<Session>| session.map(|session| session.state == State::Closed);
        assert_eq!(
            is_closed(find().await),
            is_closed(before.clone()),
            "seed {seed}"
        );
        if before.is_some() {
            rig.session(&["restore", &id]).await;
            rig.send(&id, "last").await;
            let conversation = rig.model.last_request().prompts().concat();
            for word in outcomes.iter().flat_map(|(answered, _)| answered) {
                assert_eq!(
                    conversation.matches(word).count(),
                    1,
                    "seed {seed}: {word} in {conversation}"
                );
            }
            rig.session(&["close", &id]).await;
        }
    }
}

#[tokio::test]
async fn a_transcript_that_is_rewritten_during_scans_is_counted_once_found_and_kept_complete() {
    const VERSIONS: usize = 60;
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    for seed in 0..count_from("SMOOR_SEEDS", 2) {
        let (mut random, filler) = (Rng::with_seed(seed), "and so on ".repeat(2_000));
        let mut transcript = rig.save_transcript(&["first"]);
        let (id, path) = (
            transcript.id().to_owned(),
            rig.home.transcript(transcript.id()),
        );
        for version in 0..VERSIONS {
            transcript = transcript.turn(&format!("seed{seed}version{version} {filler}"));
            let text = transcript.text();
            let rewrite = async {
                fs::write(&path, &text.as_bytes()[..random.usize(..text.len())]).unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(random.u64(..30))).await;
                if random.bool() {
                    fs::write(&path, &text).unwrap();
                } else {
                    fs::rename(rig.home.write("next", &text), &path).unwrap();
                }
            };
            if version % 6 == 0 {
                _ = tokio::join!(rig.sync(), rewrite)
            } else {
                rewrite.await
            }
        }
        rig.sync().await;
        let row = rig
            .spend_by_session()
            .await
            .into_iter()
            .find(|row| row.key == id)
            .unwrap();
        assert_eq!(
            (row.requests, row.lower_bound),
            (VERSIONS as u64 + 1, false),
            "seed {seed}"
        );
        for version in [0, VERSIONS / 2, VERSIONS - 1] {
            let hits: Vec<Hit> = rig
                .json(0, &["search", &format!("seed{seed}version{version}")])
                .await;
            assert_eq!(hits.len(), 1, "seed {seed}, version {version}");
        }
        fs::remove_file(&path).unwrap();
        assert_eq!(
            rig.session(&["restore", &id, "--parked"])
                .await
                .cost_usd
                .map(|usd| (usd / Transcript::USD_PER_REPLY).round()),
            Some(VERSIONS as f64 + 1.0)
        );
        assert!(
            fs::read_to_string(&path).unwrap() == transcript.text(),
            "seed {seed}: the vault's copy differs"
        );
    }
}

#[tokio::test]
async fn a_message_that_a_close_follows_at_once_is_in_the_transcript_or_is_given_back() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    for agent in AGENTS {
        let id = rig.start_with(agent, "first").await.id.to_string();
        for seed in 0..count_from("SMOOR_SEEDS", 8) {
            let word = format!("word-{seed}.");
            rig.session(&["restore", &id]).await;
            rig.session(&["send", &id, &word]).await;
            tokio::time::sleep(std::time::Duration::from_millis(seed % 32 * 5)).await;
            rig.session(&["close", &id]).await;
            let (log, unsent) = (
                rig.run(&["log", &id]).await.stdout,
                rig.show(&id).await.unsent,
            );
            assert!(
                log.contains(&word) || unsent.contains(&word),
                "{agent} has lost {word}"
            );
        }
    }
}
