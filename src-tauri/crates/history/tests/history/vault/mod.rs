//! What goes into the vault, what stays there, and what comes back out.

mod consent;
mod copies;
mod edits;
mod erasure;
mod forks;
mod homes;
mod isolation;
mod replies;
mod space;

use std::fs;
use std::path::{Path, PathBuf};

use smoor_core::board::{Consent, ProofPurpose, ProofRequest};
use smoor_core::{Refusal, Remedy, Verified};

use crate::fixture::Fixture;

const FROM_VAULT: Consent = Consent {
    from_vault: true,
    accept: false,
    start_work: false,
};
const NO_CONSENT: Consent = Consent {
    from_vault: false,
    ..FROM_VAULT
};
const ACCEPT: Consent = Consent {
    accept: true,
    ..NO_CONSENT
};

impl Fixture {
    async fn restore_request(&self, id: &str, consent: Consent) -> ProofRequest {
        let agent = self.summaries().await.remove(id).unwrap().agent;
        ProofRequest {
            folder: Some(self.home.path("")),
            consent,
            ..ProofRequest::new(id.into(), agent, ProofPurpose::Run)
        }
    }

    async fn restore(&self, id: &str, consent: Consent) -> Result<Verified, Refusal> {
        self.history()
            .await
            .prover()
            .prove(self.restore_request(id, consent).await)
            .await
    }

    /// Asserts that a plain restore, with no remedy applied, is refused with these remedies and
    /// with a message that contains `words`.
    async fn assert_refused(&self, id: &str, words: &str, remedies: &[Remedy]) {
        let refusal = self.restore(id, NO_CONSENT).await.unwrap_err();
        assert!(
            refusal.to_string().contains(words) && refusal.remedies() == remedies,
            "{refusal}: {:?}",
            refusal.remedies()
        );
    }

    /// Lists the files in the vault.
    fn copies(&self) -> Vec<PathBuf> {
        if self.home.path("vault").exists() {
            self.home.files("vault").collect()
        } else {
            Vec::new()
        }
    }

    fn has_copy(&self, id: &str) -> bool {
        self.copies()
            .iter()
            .any(|copy| copy.to_str().unwrap().contains(id))
    }
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// Returns random text that compresses by no more than a quarter.
fn incompressible_text(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(bytes)
        .collect()
}
