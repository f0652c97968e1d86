//! Once the user has accepted a change to a transcript, no background work undoes that.

use pretty_assertions::assert_eq;
use smoor_core::RefusalCode;
use smoor_history::Depth;
use smoor_testkit::Transcript;

use super::{ACCEPT, NO_CONSENT};
use crate::fixture::Fixture;

const ROUNDS: usize = 40;

#[tokio::test]
async fn a_pass_in_progress_does_not_undo_an_accepted_cut() {
    let cut = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&cut]).await;
    let plain = fixture.restore_request(cut.id(), NO_CONSENT).await;
    let accepting = fixture.restore_request(cut.id(), ACCEPT).await;
    let (history, worker) = fixture.start().await;
    let prover = history.prover();
    let check = async || {
        let result = prover.check(plain.clone()).await;
        result
            .map(|verified| verified.turns)
            .map_err(|refusal| refusal.code())
    };

    for round in 0..ROUNDS {
        fixture.home.save(&cut.clone().turn("two"));
        worker.refresh(Depth::Vault).await.unwrap();
        fixture.home.save(&cut);
        assert_eq!(check().await, Err(RefusalCode::Truncated), "round {round}");

        // The extra checks vary how far the pass gets before the user accepts.
        let accept = async {
            for _ in 0..round % 8 {
                assert_eq!(check().await, Err(RefusalCode::Truncated), "round {round}");
            }
            prover.prove(accepting.clone()).await
        };
        let (pass, accepted) = tokio::join!(worker.refresh(Depth::Vault), accept);
        pass.unwrap();
        assert_eq!(accepted.unwrap().turns, 1, "round {round}");
        assert_eq!(check().await, Ok(1), "round {round}");

        worker.refresh(Depth::Vault).await.unwrap();
        let cached = prover.cached_verdicts(&[cut.id().into()]).await.unwrap();
        let cached: Vec<_> = cached
            .iter()
            .map(|(id, verdict)| (id.as_str(), verdict.restorable))
            .collect();
        assert_eq!(cached, [(cut.id(), true)], "round {round}");
    }
}
