//! Writes files from the vault back into an agent's home.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use smoor_agents::{Agent, is_compressed};
use smoor_core::Refusal;
use smoor_core::board::ProofRequest;
use smoor_system::tasks::run_blocking;

use super::SetAsideFolder;
use super::staged_file::StagedFile;
use crate::presence::Holders;
use crate::transcript::{Lineage, SessionFile};
use crate::vault::VaultCopies;

/// Copies a session's files from the vault back to its agent home for a restore. Each method
/// returns notes that tell the user what was done.
#[derive(Debug, Clone)]
pub(crate) struct PutBack {
    holders: Holders,
    copies: VaultCopies,
    set_aside: SetAsideFolder,
}

impl PutBack {
    pub(crate) fn new(holders: &Holders, copies: &VaultCopies, set_aside: &SetAsideFolder) -> Self {
        Self {
            holders: holders.clone(),
            copies: copies.clone(),
            set_aside: set_aside.clone(),
        }
    }

    /// Copies a conversation's files back from the vault to the agent's home: the transcripts that
    /// the proof read from the vault, and any missing tool results and subagents' transcripts.
    pub(crate) async fn conversation(
        &self,
        request: &ProofRequest,
        lineage: &Lineage,
    ) -> Result<Vec<String>, Refusal> {
        let needed: Vec<SessionFile> = lineage
            .files()
            .filter(|file| file.is_vault_copy())
            .cloned()
            .collect();
        // A base is another session's transcript, and a process may have that session open.
        for owner in needed.iter().filter_map(SessionFile::session) {
            self.holders
                .confirm_sole_holder(&request.agent, &owner, None)
                .await?;
        }
        let (this, request) = (self.clone(), request.clone());
        let home = lineage.transcript.agent.clone();
        run_blocking(move || {
            let mut notes = vec!["The transcript was put back from the vault.".to_owned()];
            let mut files = this.missing_companions(&request, &home);
            files.retain(|companion| needed.iter().all(|file| file.name != companion.name));
            notes.extend(this.exclude_outdated(&request, &mut files));
            for damaged in files.extract_if(.., |copy| copy.read_failure().is_some()) {
                notes.push(format!(
                    "The vault's copy of {} is damaged, so it was not put back.",
                    damaged.name
                ));
            }
            // The transcript is last, so that it never appears without its other files.
            files.extend(needed);
            notes.extend(this.write_all(&files)?);
            Ok(notes)
        })
        .await
    }

    /// Copies missing tool results and subagents' transcripts back from the vault, for a transcript
    /// that is still in its home. An agent that deletes old files goes by each file's own age, so
    /// those files can be deleted first.
    pub(crate) async fn expired_companions(
        &self,
        request: &ProofRequest,
        home: &Arc<dyn Agent>,
    ) -> Result<Vec<String>, Refusal> {
        if !home.layout().deletes_old_transcripts() {
            return Ok(Vec::new());
        }
        let (this, request, home) = (self.clone(), request.clone(), home.clone());
        run_blocking(move || {
            let mut files = this.missing_companions(&request, &home);
            files.retain(|copy| copy.read_failure().is_none());
            let mut notes = this.exclude_outdated(&request, &mut files);
            for copy in &files {
                stage(copy, copy.path.clone())?.commit()?;
            }
            match files.len() {
                0 => {}
                1 => {
                    notes.push("1 tool result or subagent file was put back from the vault.".into())
                }
                count => notes.push(format!(
                    "{count} tool results or subagent files were put back from the vault."
                )),
            }
            Ok(notes)
        })
        .await
    }

    /// Returns the newest vault copy of each tool result or subagent's transcript of the session
    /// that `home` lacks.
    fn missing_companions(
        &self,
        request: &ProofRequest,
        home: &Arc<dyn Agent>,
    ) -> Vec<SessionFile> {
        self.copies
            .companions(&request.id)
            .into_iter()
            .map(|copy| copy.placed_in(home))
            .filter(is_original_missing)
            .collect()
    }

    /// Leaves out the vault copies that predate an edit of their file, unless the user has asked
    /// for the vault's text. Returns a note for each copy that is left out.
    fn exclude_outdated(
        &self,
        request: &ProofRequest,
        files: &mut Vec<SessionFile>,
    ) -> Vec<String> {
        let outdated: Vec<SessionFile> = files
            .extract_if(.., |copy| self.copies.is_outdated(copy))
            .collect();
        let is_wanted = request.consent.from_vault;
        let outcome = if is_wanted {
            "and was put back as you asked"
        } else {
            "so it was not put back"
        };
        let note = |copy: &SessionFile| {
            format!(
                "The vault's copy of {} is from before an edit, {outcome}.",
                copy.name
            )
        };
        let notes = outdated.iter().map(note).collect();
        if is_wanted {
            files.extend(outdated);
        }
        notes
    }

    /// Writes the vault copies to temporary files, and only then moves them into the agent home, in
    /// order. Returns a note for each existing file that had to be moved out of the way.
    fn write_all(&self, copies: &[SessionFile]) -> Result<Vec<String>, Refusal> {
        let staged: Vec<StagedFile> = copies
            .iter()
            .map(|copy| stage(copy, uncompressed_path(copy)))
            .collect::<Result<_, _>>()?;
        let time = Timestamp::now();
        let mut notes = Vec::new();
        for (copy, staged) in copies.iter().zip(staged) {
            if let Some(new_path) = self.set_aside.move_in(&copy.path, time)? {
                notes.push(format!(
                    "The file that it replaced was moved to {}.",
                    new_path.display()
                ));
            }
            staged.commit()?;
        }
        Ok(notes)
    }
}

fn stage(copy: &SessionFile, destination: PathBuf) -> Result<StagedFile, Refusal> {
    let mut text = copy.open().map_err(|error| copy.explain(error))?;
    StagedFile::write(destination, &mut text)
}

/// Whether a copy's original is gone. A transcript that its agent has moved or compressed since it
/// was copied is not gone.
fn is_original_missing(copy: &SessionFile) -> bool {
    if copy.path.symlink_metadata().is_ok() {
        return false;
    }
    let Some(id) = copy.session().filter(|_| copy.is_transcript()) else {
        return true;
    };
    let layout = copy.agent.layout();
    let transcripts = layout.transcripts(&id).unwrap_or_default();
    transcripts
        .iter()
        .all(|path| layout.stable_name(path).as_ref() != Some(&copy.name))
}

/// Returns the path in the agent home to restore a vault copy to. A transcript that was compressed
/// comes back uncompressed.
fn uncompressed_path(copy: &SessionFile) -> PathBuf {
    if is_compressed(&copy.path) && copy.is_transcript() {
        copy.path.with_extension("")
    } else {
        copy.path.clone()
    }
}
