//! Everything that must hold before a session may be restored.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use rustix::fs::{Access, access};
use smoor_agents::Proof;
use smoor_core::board::Subject;
use smoor_core::{AgentId, Fingerprint, Refusal, SessionId, Whole};
use smoor_store::{Mark, StoreError};

use crate::hashing::Hashing;
use crate::locate::{Transcript, unreadable};
use crate::{History, blocking, files};

/// What Smoor has seen of a transcript: all of it at the last proof, and its end at the last scan.
#[derive(Default)]
struct Seen {
    fingerprint: Option<Fingerprint>,
    furthest: Mark,
}

impl History {
    /// Proves a session from its bytes as they are now, and changes nothing.
    pub async fn check(&self, subject: Subject) -> Result<Whole, Refusal> {
        Ok(self.examine(subject).await?.0)
    }

    /// Like [`check`](Self::check), and from now on the transcript must begin with these bytes.
    pub async fn prove(&self, subject: Subject) -> Result<Whole, Refusal> {
        let (id, is_accepted) = (subject.id.clone(), subject.accept);
        let (whole, fingerprint, path) = self.examine(subject).await?;
        if is_accepted {
            self.store.forget_furthest(&path).await.map_err(not_recorded)?;
        }
        self.store.save_fingerprint(&id, &fingerprint).await.map_err(not_recorded)?;
        Ok(whole)
    }

    /// Checks that no process but `own_pid` has this conversation open, and that that one has no other.
    pub async fn confirm_holder(&self, agent: &AgentId, id: &SessionId, own_pid: Option<u32>) -> Result<(), Refusal> {
        let homes: Vec<_> = self.homes_of(agent).cloned().collect();
        let holders = blocking(move || homes.iter().map(|home| home.holders()).collect::<io::Result<Vec<_>>>()).await;
        let unknown =
            |error| Refusal::AgentRefused { cause: format!("its list of open conversations cannot be read ({error})") };
        for holder in holders.map_err(unknown)?.into_iter().flatten() {
            match (Some(holder.pid) == own_pid, holder.session == *id) {
                (false, true) => return Err(Refusal::AlreadyOpen { pid: holder.pid }),
                (true, false) => return Err(Refusal::opened_another(&holder.session)),
                (true, true) | (false, false) => {}
            }
        }
        Ok(())
    }

    async fn examine(&self, subject: Subject) -> Result<(Whole, Fingerprint, PathBuf), Refusal> {
        let Subject { id, agent, folder, own_pid, accept, transcript_only } = subject;
        // First, because a file that another process is writing can look torn.
        if !transcript_only {
            self.confirm_holder(&agent, &id, own_pid).await?;
        }
        let (history, wanted) = (self.clone(), id.clone());
        let transcript = blocking(move || history.the_transcript(&agent, &wanted)).await?;
        let seen = if accept { Seen::default() } else { self.seen(&id, &transcript).await.map_err(not_recorded)? };
        blocking(move || {
            let (whole, fingerprint) = whole(&transcript, seen)?;
            if !transcript_only {
                if !folder.as_deref().is_some_and(|folder| folder.is_absolute() && folder.is_dir()) {
                    return Err(Refusal::FolderMissing { path: folder });
                }
                transcript.agent.program()?;
            }
            Ok((whole, fingerprint, transcript.path))
        })
        .await
    }

    async fn seen(&self, id: &SessionId, transcript: &Transcript) -> Result<Seen, StoreError> {
        let furthest = self.store.bookmark(&transcript.path).await?.map(|bookmark| bookmark.furthest);
        Ok(Seen { fingerprint: self.store.fingerprint(id).await?, furthest: furthest.unwrap_or_default() })
    }
}

fn whole(Transcript { agent, path }: &Transcript, seen: Seen) -> Result<(Whole, Fingerprint), Refusal> {
    let prover = agent.hosting()?;
    // An agent resumes a file that it cannot write, and then saves nothing.
    access(path, Access::READ_OK | Access::WRITE_OK).map_err(io::Error::from).map_err(unreadable(path))?;
    let file = File::open(path).map_err(unreadable(path))?;
    let mut input = Hashing::new(&file, seen.fingerprint);
    let proof = prover.prove(&mut input).map_err(unreadable(path))?;
    let path = path.clone();
    match (proof, input.finish().filter(|_| files::has(&file, seen.furthest))) {
        (Proof::Empty, _) => Err(Refusal::Empty { path }),
        (Proof::Damaged(damage), _) => Err(Refusal::Damaged { path, damage }),
        (Proof::Whole(_), None) => Err(Refusal::Truncated { path }),
        (Proof::Whole(whole), Some(fingerprint)) => Ok((whole, fingerprint)),
    }
}

fn not_recorded(error: StoreError) -> Refusal {
    Refusal::NotRecorded { cause: error.to_string() }
}
