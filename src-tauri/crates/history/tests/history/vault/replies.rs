//! If an agent gave a reply but did not save it, every proof fails until the user accepts the loss.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::board::{ProofPurpose, ProofRequest};
use smoor_core::{Refusal, RefusalCode, Remedy};
use smoor_testkit::{Rollout, Transcript};

use super::{ACCEPT, FROM_VAULT, NO_CONSENT};
use crate::fixture::Fixture;

fn marker(transcript: &Transcript, reply: &str) -> Vec<String> {
    vec![format!("\"uuid\":\"{}\"", transcript.uuid(reply))]
}

impl Fixture {
    async fn expect(&self, id: &str, marker: Vec<String>) {
        self.history()
            .await
            .prover()
            .expect_reply(&id.into(), marker)
            .await
            .unwrap();
    }

    async fn cached_reason(&self, id: &str) -> Option<RefusalCode> {
        self.sync().await;
        self.history()
            .await
            .prover()
            .cached_verdicts(&[id.into()])
            .await
            .unwrap()[&id.into()]
            .reason
    }
}

#[tokio::test]
async fn a_lost_reply_is_refused_after_every_restart_until_it_is_accepted() {
    for is_deleted in [false, true] {
        let saved = Transcript::of("/shop", &["one"]);
        let fixture = Fixture::with(&[&saved]).await;
        assert_eq!(fixture.cached_reason(saved.id()).await, None);
        fixture
            .expect(saved.id(), marker(&saved.clone().turn("two"), "TWO"))
            .await;
        if is_deleted {
            fs::remove_file(fixture.home.transcript(saved.id())).unwrap();
        }
        assert_eq!(
            fixture.cached_reason(saved.id()).await,
            Some(RefusalCode::ReplyLost)
        );
        fixture
            .assert_refused(saved.id(), "did not save its last reply", &[Remedy::Accept])
            .await;
        assert_eq!(
            fixture
                .restore(saved.id(), FROM_VAULT)
                .await
                .unwrap_err()
                .code(),
            RefusalCode::ReplyLost
        );

        fixture.restore(saved.id(), ACCEPT).await.unwrap();
        assert_eq!(fixture.cached_reason(saved.id()).await, None);
        assert_eq!(
            fixture.restore(saved.id(), NO_CONSENT).await.unwrap().turns,
            1
        );
    }
}

#[tokio::test]
async fn a_reply_that_a_park_missed_stays_expected_after_later_replies_until_it_is_found() {
    let one = Transcript::of("/shop", &["one"]);
    let (two, later) = (one.clone().turn("two"), one.clone().turn("later"));
    let fixture = Fixture::with(&[&one]).await;
    let request = fixture.restore_request(one.id(), NO_CONSENT).await;
    let park = |last_reply| ProofRequest {
        purpose: ProofPurpose::Stop,
        last_reply,
        ..request.clone()
    };
    let history = fixture.history().await;
    assert_eq!(
        history.prover().prove(park(marker(&two, "TWO"))).await,
        Err(Refusal::ReplyNotSaved)
    );

    fixture.home.save(&later);
    fixture.expect(one.id(), marker(&later, "LATER")).await;
    assert_eq!(
        history.prover().prove(park(marker(&later, "LATER"))).await,
        Err(Refusal::ReplyNotSaved)
    );
    fixture
        .assert_refused(one.id(), "did not save its last reply", &[Remedy::Accept])
        .await;

    fixture
        .home
        .save(&later.line(two.record("two")).line(two.record("TWO")));
    fixture.restore(one.id(), NO_CONSENT).await.unwrap();
    let seen = fixture
        .store
        .proof_baselines(&[one.id().into()])
        .await
        .unwrap();
    assert_eq!(seen[&request.id].replies, []);
}

#[tokio::test]
async fn a_check_waits_for_a_running_agent_to_write_the_turn_that_has_just_ended() {
    let one = Transcript::of("/shop", &["one"]);
    let (fixture, two) = (Fixture::with(&[&one]).await, one.clone().turn("two"));
    fixture.expect(one.id(), marker(&two, "TWO")).await;
    let (history, at_rest) = (
        fixture.history().await,
        fixture.restore_request(one.id(), NO_CONSENT).await,
    );
    let running = ProofRequest {
        own_pid: Some(std::process::id()),
        ..at_rest.clone()
    };
    let write_late = async {
        assert_eq!(
            history.prover().check(at_rest).await.unwrap_err().code(),
            RefusalCode::ReplyLost
        );
        fixture.home.save(&two);
    };
    assert_eq!(
        tokio::join!(history.prover().check(running), write_late)
            .0
            .unwrap()
            .turns,
        2
    );
}

#[tokio::test]
async fn a_reply_that_a_revert_took_back_or_a_migration_rewrote_is_not_lost() {
    let completed =
        |rollout: Rollout| rollout.event(json!({"type": "task_complete", "turn_id": "turn-2"}));
    let marker = || vec!["\"task_complete\"".to_owned(), "turn-2".to_owned()];
    let first = Rollout::new("/shop").turn("one");
    let fixture = Fixture::with_rollouts(&[&completed(first.clone().turn("two"))]).await;
    fixture.expect(first.id(), marker()).await;
    let segment = first.fork();
    let name = first
        .name()
        .replace(".jsonl", &format!("_{}.jsonl", segment.id()));
    let path = fixture.home.rollout(first.id()).with_file_name(name);
    fs::write(path, segment.text().replace(segment.id(), first.id())).unwrap();
    assert_eq!(
        fixture.restore(first.id(), NO_CONSENT).await.unwrap().turns,
        1
    );

    let fixture = Fixture::with_rollouts(&[&first.clone().unnumbered()]).await;
    fixture.sync().await;
    fixture.expect(first.id(), marker()).await;
    fixture.home.save_rollout(&first.clone().turn("two"));
    assert_eq!(
        fixture.restore(first.id(), NO_CONSENT).await.unwrap().turns,
        2
    );
}
