//! Brings the vault's copies of one file up to date.
//!
//! No text is overwritten. If the file has grown, the new text is appended to its copy. If the file
//! has changed in another way, it gets a second copy, unless the change may be damage.

use std::io::{self, Read};

use jiff::Timestamp;
use smoor_core::{Fingerprint, SessionId};
use smoor_store::{FilePosition, FileStamp, Vault, VaultCopy, VaultLabel};
use smoor_system::files::modified;

use crate::transcript::SessionFile;

/// Whether a process may still be writing to a session's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SessionUse {
    Open,
    Closed,
}

/// Copies one of an agent's files into the vault. Each method returns the number of bytes by which
/// the vault grew.
pub(super) struct FileCopier<'a> {
    vault: &'a Vault,
    original: &'a SessionFile,
    label: VaultLabel,
}

/// The place in an agent's file at which one of its vault copies ends, and from which that copy can
/// be extended.
struct Continuation {
    /// The last bytes of the vault copy, as the agent's own file has them.
    tail: Vec<u8>,
    /// The text of the agent's own file that follows the end of the vault copy.
    rest: Box<dyn Read>,
}

impl<'a> FileCopier<'a> {
    /// Prepares to copy one of an agent's files. Returns `None` if the file is gone, or if its path
    /// is not valid UTF-8.
    pub(super) fn new(
        vault: &'a Vault,
        original: &'a SessionFile,
        session: SessionId,
    ) -> Option<Self> {
        let SessionFile { agent, path, .. } = original;
        let metadata = path.metadata().ok()?;
        let label = VaultLabel {
            agent: agent.info().id,
            session,
            name: original.name.clone(),
            home: agent.home().to_str()?.into(),
            place: path.strip_prefix(agent.home()).ok()?.to_str()?.into(),
            stamp: FileStamp::of(&metadata),
            modified: modified(&metadata),
            end: FilePosition::default(),
            written: Timestamp::now(),
            is_unchecked: false,
        };
        Some(Self {
            vault,
            original,
            label,
        })
    }

    /// Copies what is new in the agent's file to the vault.
    ///
    /// A rewritten file that `gets_proofs` is left for [`ensure_proved_text`], because its proof
    /// tells an edit from damage, unless the conversation has continued in the file. Any other file
    /// is copied again whenever its text changes, unless a crash has zeroed part of it.
    ///
    /// [`ensure_proved_text`]: Self::ensure_proved_text
    pub(super) fn update(mut self, gets_proofs: bool, session_use: SessionUse) -> io::Result<u64> {
        let original = self.original;
        let copies = self.existing_copies();
        let is_open = session_use == SessionUse::Open;
        let is_up_to_date = copies.iter().any(|copy| {
            copy.label.stamp == self.label.stamp
                && copy.original() == original.path
                && (is_open || !copy.label.is_unchecked)
        });
        let is_empty = self.label.stamp.length == 0;
        if is_up_to_date || (is_empty && (gets_proofs || copies.is_empty())) {
            return Ok(0);
        }

        // Comparing all of a growing file after each new line would take too long. A transcript is
        // compared after its proof, and any other history file once its session is closed.
        let is_compared_later = gets_proofs || (is_open && original.is_history_file());
        if is_compared_later
            && let Some(newest) = copies.first()
            && newest.label.stamp.length < self.label.stamp.length
            && let Some(continuation) = Continuation::of(newest, original)
        {
            self.label.is_unchecked = !gets_proofs;
            return self.append(newest, continuation);
        }

        for copy in &copies {
            if let Some(continuation) = Continuation::of(copy, original)
                && !was_edited(copy, original)
            {
                return self.append(copy, continuation);
            }
        }

        let needs_new_copy = match copies.first().map(|copy| original.read_from(Some(copy))) {
            None => true,
            Some(newest) if gets_proofs => has_later_activity(original, &newest),
            Some(newest) => !original.has_zero_run() || newest.has_zero_run(),
        };
        if needs_new_copy {
            self.add_copy()
        } else {
            Ok(0)
        }
    }

    /// Makes sure that the vault has a file's `proved` text. It reads the file's copies back, and
    /// makes a new copy unless one has that text and nothing that the agent's file has lost. The
    /// new copy replaces corrupt copies of the same text.
    pub(super) fn ensure_proved_text(self, proved: &Fingerprint) -> io::Result<u64> {
        let (vault, original) = (self.vault, self.original);
        let has_proved_text =
            |file: &SessionFile| file.starts_with_hash(proved.length, &proved.hash);
        let ends_in_original = |copy: &VaultCopy| Continuation::of(copy, original).is_some();

        let mut corrupt = Vec::new();
        for copy in self.existing_copies() {
            match has_proved_text(&original.read_from(Some(&copy))) {
                Ok(true) if copy.label.end.offset <= proved.length || ends_in_original(&copy) => {
                    return Ok(0);
                }
                Err(_) if ends_in_original(&copy) => corrupt.push(copy),
                _ => {}
            }
        }
        // An original that has changed since its proof gets another proof, and is copied then.
        if !has_proved_text(original).unwrap_or(false) {
            return Ok(0);
        }
        let bytes_added = self.add_copy()?;
        if bytes_added > 0 {
            for copy in &corrupt {
                vault.remove(copy)?;
            }
        }
        Ok(bytes_added)
    }

    /// Returns the vault's copies of the agent's file, newest first.
    fn existing_copies(&self) -> Vec<VaultCopy> {
        self.vault
            .copies_of_file(&self.label.session, &self.label.name)
    }

    fn append(self, copy: &VaultCopy, continuation: Continuation) -> io::Result<u64> {
        let Continuation { tail, rest } = continuation;
        ignoring_read_errors(rest, |rest| self.vault.extend(copy, rest, tail, self.label))
    }

    fn add_copy(self) -> io::Result<u64> {
        let Ok(text) = self.original.open() else {
            return Ok(0);
        };
        ignoring_read_errors(text, |text| self.vault.add(text, self.label))
    }
}

impl Continuation {
    /// Finds where a vault copy ends in the agent's file. Returns `None` unless the file still has
    /// the copy's last bytes at the same offset.
    fn of(copy: &VaultCopy, original: &SessionFile) -> Option<Self> {
        let end = copy.label.end;
        let mut tail = vec![0; end.offset.min(FilePosition::TAIL_BYTES) as usize];
        let mut rest = original.open_at(end.offset - tail.len() as u64).ok()?;
        rest.read_exact(&mut tail).ok()?;
        (FilePosition::after(&tail, end.offset) == end).then_some(Self { tail, rest })
    }
}

/// Whether an agent's file is longer than when it was copied to the vault, and still has the copy's
/// last bytes.
pub(crate) fn has_only_grown(copy: &VaultCopy, original: &SessionFile) -> bool {
    original
        .stamp()
        .is_some_and(|stamp| stamp.length > copy.label.stamp.length)
        && Continuation::of(copy, original).is_some()
}

/// Whether an agent's file no longer begins with its vault copy's text. False if either cannot be
/// read.
fn was_edited(copy: &VaultCopy, original: &SessionFile) -> bool {
    let copied = original.read_from(Some(copy)).hash(u64::MAX);
    copied.is_ok_and(|(hash, length)| {
        original
            .hash(length)
            .is_ok_and(|prefix| prefix != (hash, length))
    })
}

/// Whether a rewritten transcript has later activity than its copy, or is the only readable one.
fn has_later_activity(original: &SessionFile, copy: &SessionFile) -> bool {
    match (original.last_activity(), copy.last_activity()) {
        (Ok(in_original), Ok(in_copy)) => in_original > in_copy,
        (in_original, _) => in_original.is_ok(),
    }
}

/// Runs `write` on `input`, and treats an error in reading `input` as nothing written. An agent's
/// unreadable file is no failure of the vault, and the scanner and the proof report it.
fn ignoring_read_errors(
    input: impl Read,
    write: impl FnOnce(&mut dyn Read) -> io::Result<u64>,
) -> io::Result<u64> {
    let mut input = ErrorTracker {
        inner: input,
        has_failed: false,
    };
    match write(&mut input) {
        Err(_) if input.has_failed => Ok(0),
        result => result,
    }
}

/// A reader that remembers whether a read has failed.
struct ErrorTracker<R> {
    inner: R,
    has_failed: bool,
}

impl<R: Read> Read for ErrorTracker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.inner.read(buffer);
        self.has_failed |= result.is_err();
        result
    }
}
