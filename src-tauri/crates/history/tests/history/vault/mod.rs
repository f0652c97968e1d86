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

use crate::fixture::Disk;

const FROM_VAULT: Consent = Consent {
    from_vault: true,
    accept: false,
    start_work: false,
};
const UNASKED: Consent = Consent {
    from_vault: false,
    ..FROM_VAULT
};
const ACCEPT: Consent = Consent {
    accept: true,
    ..UNASKED
};

impl Disk {
    async fn subject(&self, id: &str, consent: Consent) -> ProofRequest {
        let agent = self.scan().await.remove(id).unwrap().agent;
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
            .prove(self.subject(id, consent).await)
            .await
    }

    /// Asserts that a plain restore is refused in these words, with these remedies.
    async fn assert_refused(&self, id: &str, words: &str, remedies: &[Remedy]) {
        let refusal = self.restore(id, UNASKED).await.unwrap_err();
        assert!(
            refusal.to_string().contains(words) && refusal.remedies() == remedies,
            "{refusal}: {:?}",
            refusal.remedies()
        );
    }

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

/// Text that compresses by no more than a quarter.
fn noise(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(bytes)
        .collect()
}
