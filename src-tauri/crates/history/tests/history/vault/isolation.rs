//! Trouble with one session's files, or slow work on them, does not stop the other sessions.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use pretty_assertions::assert_eq;
use smoor_api::SearchRequest;
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_history::Depth;
use smoor_testkit::{Rollout, Transcript, eventually, poll_until};

use super::{ACCEPT, NO_CONSENT};
use crate::fixture::Fixture;

fn make_pipe(path: &std::path::Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[tokio::test]
async fn a_wake_and_a_park_do_not_wait_while_the_vault_copies_another_session() {
    let (small, stuck) = (
        Transcript::of("/shop", &["one"]),
        Transcript::of("/shop", &["other"]),
    );
    let fixture = Fixture::with(&[&small.clone().turn("two")]).await;
    fixture.sync().await;
    let wake = fixture.restore_request(small.id(), NO_CONSENT).await;

    // The vault copies the tool result. It then blocks in opening the transcript's copy, which is a
    // named pipe, until that pipe has a reader.
    let path = fixture.home.save(&stuck);
    fixture
        .home
        .write(path.with_extension("").join("tool-results/a.txt"), "result");
    let pipe = fixture
        .home
        .path(format!("vault/claude/{}.jsonl.part", stuck.id()));
    make_pipe(&pipe);
    let (history, worker) = fixture.start().await;
    let copying = tokio::spawn(async move { worker.refresh(Depth::Vault).await });
    let first_copy = fixture.home.path(format!(
        "vault/claude/{}/tool-results/a.txt.zst",
        stuck.id()
    ));
    poll_until("the copying to begin", async || {
        first_copy.exists().then_some(())
    })
    .await;

    eventually("the wake", history.prover().prove(wake.clone()))
        .await
        .unwrap();
    fixture.home.save(&small);
    eventually(
        "the accepted cut",
        history.prover().prove(ProofRequest {
            consent: ACCEPT,
            ..wake.clone()
        }),
    )
    .await
    .unwrap();
    fixture.home.save(&small.clone().turn("three"));
    eventually(
        "the park",
        history.prover().prove(ProofRequest {
            purpose: ProofPurpose::Stop,
            ..wake.clone()
        }),
    )
    .await
    .unwrap();
    fs::remove_file(fixture.home.transcript(small.id())).unwrap();
    assert_eq!(
        eventually("the wake from the vault", history.prover().prove(wake))
            .await
            .unwrap()
            .turns,
        2
    );
    assert!(!copying.is_finished());

    let _reader = File::options().read(true).write(true).open(pipe).unwrap();
    copying.await.unwrap().unwrap_err();
}

#[tokio::test]
async fn a_folder_whose_name_is_not_utf8_is_reported_and_every_session_is_proved_and_indexed() {
    let [good, odd] = ["/shop", "/latin"].map(|folder| Transcript::of(folder, &["zebra"]));
    let fixture = Fixture::with(&[&good, &odd]).await;
    let folder = fixture.home.path(".claude/projects/-latin");
    fs::rename(
        &folder,
        folder.with_file_name(OsStr::from_bytes(b"-latin\xe9")),
    )
    .unwrap();
    assert_eq!(
        (
            fixture.sync().await.sessions_proved,
            fixture.has_copy(good.id())
        ),
        (2, true)
    );

    let named = fixture
        .history()
        .await
        .doctor()
        .transcript_and_price_checks()
        .remove(0)
        .message;
    assert!(
        named.contains(odd.id()) && named.contains("not valid UTF-8"),
        "{named}"
    );
    let request: SearchRequest =
        serde_json::from_value(serde_json::json!({"text": "zebra"})).unwrap();
    assert_eq!(
        (
            fixture.search(request).await.len(),
            fixture.requests_of([good.id(), odd.id()]).await
        ),
        (2, [1, 1])
    );
    assert_eq!(
        fixture.restore(odd.id(), NO_CONSENT).await.unwrap().turns,
        1
    );
}

#[tokio::test]
async fn a_file_that_cannot_be_copied_is_reported_and_the_rest_of_its_session_is_copied() {
    let transcript = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&transcript]).await;
    let longest_name = "a".repeat(255);
    fixture.home.write(
        fixture
            .home
            .transcript(transcript.id())
            .with_extension("")
            .join(&longest_name),
        "result",
    );
    let (history, worker) = fixture.start().await;
    assert!(
        worker
            .refresh(Depth::Vault)
            .await
            .unwrap_err()
            .contains(&longest_name)
    );
    assert_eq!(
        history
            .prover()
            .cached_verdicts(&[transcript.id().into()])
            .await
            .unwrap()
            .len(),
        1
    );
    assert!(
        fixture
            .home
            .path(format!("vault/claude/{}.jsonl.zst", transcript.id()))
            .exists()
    );
}

#[tokio::test]
async fn a_pipe_with_a_transcripts_name_is_never_opened() {
    let rollout = Rollout::new("/shop").turn("one");
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    make_pipe(
        &fixture
            .home
            .path(".codex/sessions")
            .join(rollout.name().replace("2026", "2027")),
    );
    assert_eq!(
        eventually("the restore", fixture.restore(rollout.id(), NO_CONSENT))
            .await
            .unwrap()
            .turns,
        1
    );
}
