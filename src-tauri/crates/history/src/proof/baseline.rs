//! A session's baseline is what Smoor has seen of it before: the fingerprint from its last proof,
//! how far scans have read its files, and the replies that its agent is known to have given. A file
//! that was cut at a line's end looks complete by itself, and only the baseline reveals the loss.

use std::sync::Arc;

use bytesize::ByteSize;
use smoor_core::Fingerprint;
use smoor_core::conversation::turns;
use smoor_store::{FilePosition, ProofBaseline, SessionHome};
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock};

use crate::transcript::SessionFile;

/// Keeps a scan or a proof that is in progress from undoing the user's acceptance of a shortened
/// transcript.
///
/// A *baseline* is what Smoor has seen of a transcript before. A scan or a proof reads the
/// baseline, works for a while, and then stores a baseline that builds on what it read. If the user
/// accepted a shorter transcript in between, that would put the old baseline back. So such work
/// holds this lock shared from the read to the write, and a reset of the baseline holds it
/// exclusively.
///
/// This lock is second in the [lock order](crate#lock-order). It is fair, so a task that holds it
/// shared must not take it again.
#[derive(Debug, Clone, Default)]
pub(crate) struct BaselineLock {
    lock: Arc<RwLock<()>>,
}

impl BaselineLock {
    pub(crate) async fn shared(&self) -> OwnedRwLockReadGuard<()> {
        self.lock.clone().read_owned().await
    }

    pub(crate) async fn exclusive(&self) -> OwnedRwLockWriteGuard<()> {
        self.lock.clone().write_owned().await
    }
}

/// Returns the furthest position that a scan has reached in a transcript.
pub(super) fn furthest_scanned(
    baseline: &ProofBaseline,
    transcript: &SessionFile,
) -> Option<FilePosition> {
    baseline
        .furthest
        .iter()
        .filter(|(path, _)| *path == transcript.path)
        .map(|(_, position)| *position)
        .max_by_key(|position| position.offset)
}

/// Returns what Smoor has seen of a session's transcripts, adapted to the agent home that the
/// session has moved to. A transcript in the new home must reach as far as scans have read the same
/// transcript in the old home.
pub(super) fn after_move(
    baseline: &ProofBaseline,
    from: &SessionHome,
    to: &SessionHome,
) -> ProofBaseline {
    let mut moved = baseline.clone();
    for (path, position) in &baseline.furthest {
        if let Ok(relative_path) = path.strip_prefix(&from.folder) {
            moved
                .furthest
                .push((to.folder.join(relative_path), *position));
        }
    }
    moved
}

/// Returns how many bytes `length` falls short of the greatest length that Smoor has seen a
/// transcript have, if it falls short.
pub(crate) fn missing_bytes(
    baseline: &ProofBaseline,
    transcript: &SessionFile,
    length: u64,
) -> Option<u64> {
    let proved = last_fingerprint(baseline, transcript).map(|fingerprint| fingerprint.length);
    let scanned = furthest_scanned(baseline, transcript).map(|position| position.offset);
    let longest = proved.max(scanned)?;
    longest.checked_sub(length).filter(|&missing| missing > 0)
}

/// Returns a sentence, without a final full stop, that tells the user how much shorter a damaged
/// transcript is than Smoor once saw it. Returns `None` if it is not shorter.
pub(crate) fn describe_missing_text(
    baseline: &ProofBaseline,
    transcript: &SessionFile,
    length: u64,
) -> Option<String> {
    let missing = ByteSize(missing_bytes(baseline, transcript, length)?);
    let mut sentence = format!(
        "The file is {} shorter than it once was",
        missing.display().si()
    );
    if let Some(count) = last_fingerprint(baseline, transcript).and_then(|proved| proved.turns) {
        sentence += &format!(", and it had at least {}", turns(count));
    }
    Some(sentence)
}

/// Returns the length and hash of the text that the session's last proof verified, unless that
/// proof was of another file.
fn last_fingerprint<'a>(
    baseline: &'a ProofBaseline,
    transcript: &SessionFile,
) -> Option<&'a Fingerprint> {
    let fingerprint = baseline.fingerprint.as_ref()?;
    let is_of_other_file = fingerprint
        .name
        .as_ref()
        .is_some_and(|name| *name != transcript.name);
    (!is_of_other_file).then_some(fingerprint)
}
