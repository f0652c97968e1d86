//! What the user has accepted stays accepted.

use smoor_core::board::{Consent, ProofRequest};
use smoor_history::Depth;
use smoor_testkit::Transcript;

use super::UNASKED;
use crate::fixture::Disk;

const ROUNDS: usize = 40;

#[tokio::test]
async fn a_pass_that_is_under_way_does_not_undo_an_accepted_cut() {
    let cut = Transcript::of("/shop", &["one"]);
    let disk = Disk::with(&[&cut]).await;
    let subject = disk.subject(cut.id(), UNASKED).await;
    let accepting = ProofRequest {
        consent: Consent {
            accept: true,
            ..UNASKED
        },
        ..subject.clone()
    };
    let (history, follower) = disk.start().await;
    for round in 0..ROUNDS {
        disk.home.save(&cut.clone().turn("two"));
        follower.refresh(Depth::Vault).await.unwrap();
        disk.home.save(&cut);
        // Each round, the pass gets further before the user accepts.
        let accept = async {
            for _ in 0..round % 8 {
                history.prover().check(subject.clone()).await.unwrap_err();
            }
            history.prover().prove(accepting.clone()).await
        };
        let (passed, accepted) = tokio::join!(follower.refresh(Depth::Vault), accept);
        assert_eq!((passed.err(), accepted.err()), (None, None));
        assert_eq!(
            history.prover().check(subject.clone()).await.err(),
            None,
            "round {round}"
        );
        follower.refresh(Depth::Vault).await.unwrap();
        let cached = history
            .prover()
            .cached_verdicts(&[cut.id().into()])
            .await
            .unwrap();
        assert!(cached[&subject.id].restorable, "round {round}: {cached:?}");
    }
}
