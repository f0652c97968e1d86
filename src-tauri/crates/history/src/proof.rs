//! Everything that must hold before a session may be restored.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use smoor_agents::{Agent, Proof};
use smoor_core::board::Subject;
use smoor_core::{AgentId, Fingerprint, Refusal, SessionId, Whole};
use smoor_store::StoreError;

use crate::hashing::Hashing;
use crate::{History, blocking};

impl History {
    /// Proves a session from its bytes as they are now, and changes nothing.
    pub async fn check(&self, subject: Subject) -> Result<Whole, Refusal> {
        Ok(self.examine(subject).await?.0)
    }

    /// Like [`check`](Self::check), and from now on the transcript must begin with these bytes.
    pub async fn prove(&self, subject: Subject) -> Result<Whole, Refusal> {
        let id = subject.id.clone();
        let (whole, fingerprint) = self.examine(subject).await?;
        self.store.save_fingerprint(&id, &fingerprint).await.map_err(not_recorded)?;
        Ok(whole)
    }

    /// Checks that a process that was just started has this conversation open, and no other has.
    pub async fn confirm_holder(&self, agent: &AgentId, id: &SessionId, pid: u32) -> Result<(), Refusal> {
        let (agent, id) = (self.agents.get(agent)?.clone(), id.clone());
        blocking(move || held_only_by(&*agent, &id, Some(pid))).await
    }

    async fn examine(&self, subject: Subject) -> Result<(Whole, Fingerprint), Refusal> {
        let agent = self.agents.get(&subject.agent)?.clone();
        let seen = self.store.fingerprint(&subject.id).await.map_err(not_recorded)?.filter(|_| !subject.accept);
        blocking(move || {
            if subject.transcript_only {
                return whole_transcript(&*agent, &subject.id, seen);
            }
            // First, because a file that another process is writing can look torn.
            held_only_by(&*agent, &subject.id, subject.own_pid)?;
            let proved = whole_transcript(&*agent, &subject.id, seen)?;
            if !subject.folder.as_deref().is_some_and(|folder| folder.is_absolute() && folder.is_dir()) {
                return Err(Refusal::FolderMissing { path: subject.folder });
            }
            agent.program()?;
            Ok(proved)
        })
        .await
    }
}

/// The one file that the agent would resume.
pub(crate) fn the_transcript(agent: &dyn Agent, id: &SessionId) -> Result<PathBuf, Refusal> {
    let root = agent.history_root();
    let mut files = agent.transcripts(id).map_err(unreadable(root))?;
    let any = files.first().cloned().ok_or_else(|| Refusal::Missing { searched: root.into() })?;
    // A link to a file is no second copy of it, and agents pass over an empty one.
    let mut real_paths = HashSet::new();
    files.retain(|path| real_paths.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone())));
    files.retain(|path| !fs::metadata(path).is_ok_and(|file| file.len() == 0));
    match files.as_slice() {
        [] => Err(Refusal::Empty { path: any }),
        [only] => Ok(only.clone()),
        [first, second, ..] => Err(Refusal::Duplicate { first: first.clone(), second: second.clone() }),
    }
}

pub(crate) fn unreadable(path: &Path) -> impl Fn(io::Error) -> Refusal {
    move |error| Refusal::Unreadable { path: path.into(), cause: error.to_string() }
}

fn whole_transcript(
    agent: &dyn Agent,
    id: &SessionId,
    seen: Option<Fingerprint>,
) -> Result<(Whole, Fingerprint), Refusal> {
    let path = the_transcript(agent, id)?;
    // An agent resumes a file that it cannot write, and then saves nothing.
    access(&path, Access::READ_OK | Access::WRITE_OK).map_err(io::Error::from).map_err(unreadable(&path))?;
    let mut input = BufReader::new(Hashing::new(File::open(&path).map_err(unreadable(&path))?, seen));
    let proof = agent.prove(&mut input).map_err(unreadable(&path))?;
    match (proof, input.into_inner().finish()) {
        (Proof::Empty, _) => Err(Refusal::Empty { path }),
        (Proof::Damaged(damage), _) => Err(Refusal::Damaged { path, damage }),
        (Proof::Whole(_), None) => Err(Refusal::Truncated { path }),
        (Proof::Whole(whole), Some(fingerprint)) => Ok((whole, fingerprint)),
    }
}

fn held_only_by(agent: &dyn Agent, id: &SessionId, own_pid: Option<u32>) -> Result<(), Refusal> {
    for holder in agent.holders()? {
        match (Some(holder.pid) == own_pid, holder.session == *id) {
            (false, true) => return Err(Refusal::AlreadyOpen { pid: holder.pid }),
            (true, false) => return Err(Refusal::opened_another(&holder.session)),
            (true, true) | (false, false) => {}
        }
    }
    Ok(())
}

fn not_recorded(error: StoreError) -> Refusal {
    Refusal::NotRecorded { cause: error.to_string() }
}
