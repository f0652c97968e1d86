//! Everything that must hold before a session may be restored.

mod choose;
mod judge;
mod witness;

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use smoor_agents::has_line_with;
use smoor_core::board::{Consent, Purpose, Subject};
use smoor_core::{Refusal, SessionId, Verdict, Whole};
use smoor_store::{Proved, Ruling, Scans, StoreError};
use tokio::time::sleep;

pub(crate) use self::choose::Choice;
pub(crate) use self::judge::{Judged, known_loss};

use self::choose::changed_in;
use crate::source::Source;
use crate::{History, blocking};

/// The milliseconds to wait before each.
const LOOKS_FOR_A_REPLY: [u64; 7] = [0, 50, 100, 200, 400, 800, 1600];
const VERSION: &str = env!("CARGO_PKG_VERSION");

impl History {
    /// Proves a session from its bytes as they are now, and changes nothing.
    pub async fn check(&self, subject: Subject) -> Result<Whole, Refusal> {
        Ok(self.examine(subject).await?.outcome?.whole)
    }

    /// Like [`check`](Self::check), and acts on it. For a restore, what is needed comes back from the
    /// vault. For a stop, the vault is brought up to date. From now on the transcript must begin with
    /// the bytes that were proved.
    pub async fn prove(&self, subject: Subject) -> Result<Whole, Refusal> {
        match subject.purpose {
            Purpose::Run | Purpose::Shelve => self.prove_for_restore(subject).await,
            Purpose::Stop | Purpose::Inform => self.prove_at_rest(subject).await,
        }
    }

    /// The verdicts of earlier proofs, where the files have not changed since.
    pub async fn cached_verdicts(&self, ids: &[SessionId]) -> Result<HashMap<SessionId, Verdict>, StoreError> {
        Ok(self.rulings_in_force(ids).await?.into_iter().map(|(id, ruling)| (id, ruling.verdict)).collect())
    }

    pub(crate) async fn rulings_in_force(&self, ids: &[SessionId]) -> Result<HashMap<SessionId, Ruling>, StoreError> {
        let mut rulings = self.store.rulings(ids).await?;
        let holds = |ruling: &Ruling| ruling.version == VERSION && changed_in(&ruling.basis).is_none();
        Ok(blocking(move || {
            rulings.retain(|_, ruling| holds(ruling));
            rulings
        })
        .await)
    }

    async fn prove_for_restore(&self, subject: Subject) -> Result<Whole, Refusal> {
        let id = subject.id.clone();
        let mut judged = self.examine(subject.clone()).await?.outcome?;
        if judged.whole.is_in_vault {
            let notes = self.put_back(&subject, &judged.lineage).await?;
            // Only the bytes that the agent will read count, and they must be those that were proved.
            let consent = Consent { accept: true, from_vault: false, ..subject.consent };
            let back = self.examine(Subject { consent, ..subject.clone() }).await?.outcome?;
            if back.fingerprint != judged.fingerprint || back.whole.is_in_vault {
                return Err(Refusal::Changing { path: back.lineage.transcript.path });
            }
            judged.whole.notes.extend(notes);
            judged.whole.is_in_vault = false;
        } else {
            judged.whole.notes.extend(self.put_back_swept(&id).await?);
        }
        let is_overruled = !judged.is_as_seen() || judged.was_migrated || subject.consent.from_vault;
        let scans = if is_overruled { Scans::AreOverruled } else { Scans::Stand };
        let _alone = if is_overruled { Some(self.seeing.write().await) } else { None };
        let proved = Proved { id: id.clone(), whole: Some(judged.fingerprint), ruling: None, scans };
        self.store.save_proofs(&[proved]).await.map_err(not_recorded)?;
        self.note_hosted(&id).await.map_err(not_recorded)?;
        Ok(judged.whole)
    }

    async fn prove_at_rest(&self, subject: Subject) -> Result<Whole, Refusal> {
        let (history, id, is_stop) = (self.clone(), subject.id.clone(), subject.purpose == Purpose::Stop);
        if is_stop {
            self.note_hosted(&id).await.map_err(not_recorded)?;
        }
        let has_last_reply = self.has_last_reply(&subject).await;
        let _seeing = self.seeing.read().await;
        let choice = self.examine(subject).await?;
        let (choice, mut proved) = blocking(move || {
            // A vault that cannot be written holds nothing up, and the deep pass reports it.
            if let Err(error) = history.keep(&id, Vec::from_iter(choice.own()), choice.proved_in_home()) {
                tracing::warn!(session = %id, %error, "the vault could not be brought up to date");
            }
            let proved = choice.proved(id);
            (choice, proved)
        })
        .await;
        // A refusal of a stop has not looked for remedies.
        proved.ruling.take_if(|ruling| is_stop && !ruling.verdict.restorable);
        self.store.save_proofs(&[proved]).await.map_err(not_recorded)?;
        choice.outcome.and_then(|judged| if has_last_reply { Ok(judged.whole) } else { Err(Refusal::ReplyNotSaved) })
    }

    /// An agent writes its transcript a moment after it speaks, so this looks more than once.
    async fn has_last_reply(&self, subject: &Subject) -> bool {
        for delay in LOOKS_FOR_A_REPLY.into_iter().filter(|_| !subject.last_reply.is_empty()) {
            sleep(Duration::from_millis(delay)).await;
            let (history, subject) = (self.clone(), subject.clone());
            let look = move || {
                let mut text = history.the_transcript(&subject.agent, &subject.id).ok()?.open().ok()?;
                has_line_with(&mut text, &subject.last_reply).ok()
            };
            if blocking(look).await == Some(true) {
                return true;
            }
        }
        subject.last_reply.is_empty()
    }

    pub(crate) async fn examine(&self, subject: Subject) -> Result<Choice, Refusal> {
        let is_restore = matches!(subject.purpose, Purpose::Run | Purpose::Shelve);
        // First, because a file that another process is writing can look torn.
        if is_restore {
            self.confirm_holder(&subject.agent, &subject.id, subject.own_pid).await?;
        }
        let seen = self.store.seen(std::slice::from_ref(&subject.id)).await.map_err(not_recorded)?;
        let (history, seen) = (self.clone(), seen.into_values().next().unwrap_or_default());
        blocking(move || {
            let choice = history.choose(&subject, history.transcripts(&subject.agent, &subject.id)?, &seen);
            if !is_restore {
                return Ok(choice);
            }
            // Smoor's own process may be adding to it, and Smoor may be adding to the vault.
            let in_home = choice.basis.iter().filter(|(path, _)| !path.starts_with(history.paths.vault()));
            if let Some(path) = changed_in(in_home).filter(|_| subject.own_pid.is_none()) {
                return Err(Refusal::Changing { path: path.clone() });
            }
            choice.outcome.iter().try_for_each(|judged| can_start(&subject, judged))?;
            Ok(choice)
        })
        .await
    }
}

impl Choice {
    /// The transcript that was tried, if that was in the agent's home.
    fn own(&self) -> Option<Source> {
        self.tried.clone().filter(|tried| tried.spare.is_none())
    }

    pub(crate) fn proved_in_home(&self) -> Option<&Judged> {
        self.outcome.as_ref().ok().filter(|judged| judged.lineage.transcript.spare.is_none())
    }

    pub(crate) fn is_current(&self) -> bool {
        changed_in(&self.basis).is_none()
    }

    /// What to remember of it.
    pub(crate) fn proved(&self, id: SessionId) -> Proved {
        let verdict = Verdict::from(&self.outcome.as_ref().map(|it| it.whole.clone()).map_err(Refusal::clone));
        let ruling = Ruling { verdict, basis: self.basis.clone(), version: VERSION.to_owned() };
        let scans = match &self.outcome {
            Err(Refusal::Damaged { path, .. }) => Scans::SawDamage(path.clone()),
            _ if self.proved_in_home().is_some_and(|judged| judged.was_migrated) => Scans::AreOverruled,
            _ => Scans::Stand,
        };
        Proved { id, whole: self.proved_in_home().map(|it| it.fingerprint.clone()), ruling: Some(ruling), scans }
    }
}

fn can_start(subject: &Subject, judged: &Judged) -> Result<(), Refusal> {
    let agent = &judged.lineage.transcript.agent;
    let folder = usable_folder(subject)?;
    agent.program()?;
    let work = agent.foresee(&subject.id, &judged.needs, folder, Timestamp::now())?;
    let is_agreed = work.is_empty() || subject.consent.start_work || subject.purpose == Purpose::Shelve;
    if is_agreed { Ok(()) } else { Err(Refusal::WouldStartWork { work }) }
}

pub(crate) fn usable_folder(subject: &Subject) -> Result<&Path, Refusal> {
    let usable = subject.folder.as_deref().filter(|folder| folder.is_absolute() && folder.is_dir());
    usable.ok_or_else(|| Refusal::FolderMissing { path: subject.folder.clone() })
}

pub(crate) fn not_recorded(error: StoreError) -> Refusal {
    Refusal::NotRecorded { cause: error.to_string() }
}
