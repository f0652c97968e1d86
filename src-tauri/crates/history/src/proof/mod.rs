//! Everything that must hold before a session may be restored.

mod choose;
mod judge;
mod replies;
mod witness;

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use smoor_core::board::{Consent, ProofPurpose, ProofRequest};
use smoor_core::{Refusal, SessionId, Verdict, Verified};
use smoor_store::{FurthestUpdate, ProofRecord, StoreError, StoredVerdict};

pub(crate) use self::choose::Choice;
pub(crate) use self::judge::{Judged, known_loss, missing_bytes};

use self::choose::changed_in;
use crate::keeping::{Activity, Room};
use crate::source::Source;
use crate::versions::version_of;
use crate::{History, blocking};

const VERSION: &str = env!("CARGO_PKG_VERSION");

impl History {
    /// Proves a session from its bytes as they are now, and changes nothing.
    pub async fn check(&self, subject: ProofRequest) -> Result<Verified, Refusal> {
        let subject = ProofRequest {
            last_reply: Vec::new(),
            ..subject
        };
        self.wait_for_last_reply(&subject)
            .await
            .map_err(not_recorded)?;
        Ok(self.examine(subject).await?.outcome?.whole)
    }

    /// Like [`check`](Self::check), and acts on it. For a restore, what is needed comes back from the
    /// vault. For a stop, the vault is brought up to date. From now on the transcript must begin with
    /// the bytes that were proved.
    pub async fn prove(&self, subject: ProofRequest) -> Result<Verified, Refusal> {
        match subject.purpose {
            ProofPurpose::Run | ProofPurpose::RestoreParked => {
                self.prove_for_restore(subject).await
            }
            ProofPurpose::Stop | ProofPurpose::Inform => self.prove_at_rest(subject).await,
        }
    }

    /// The verdicts of earlier proofs, where the files have not changed since.
    pub async fn cached_verdicts(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, Verdict>, StoreError> {
        Ok(self
            .rulings_in_force(ids)
            .await?
            .into_iter()
            .map(|(id, ruling)| (id, ruling.verdict))
            .collect())
    }

    pub(crate) async fn rulings_in_force(
        &self,
        ids: &[SessionId],
    ) -> Result<HashMap<SessionId, StoredVerdict>, StoreError> {
        let rulings = self.store.stored_verdicts(ids).await?;
        let holds = |ruling: &StoredVerdict| {
            ruling.version == VERSION && changed_in(&ruling.basis).is_none()
        };
        Ok(blocking(move || rulings.filter(|(_, ruling)| holds(ruling)).collect()).await)
    }

    /// Stores proofs, and then updates the books with what they found.
    pub(crate) async fn save_proofs(&self, proofs: &[ProofRecord]) -> Result<(), StoreError> {
        self.store.save_proofs(proofs).await?;
        for ProofRecord {
            id, home, version, ..
        } in proofs
        {
            let mut books = self.books();
            if let Some(home) = home {
                books.homes.insert(id.clone(), home.clone());
            }
            if let Some(version) = version {
                books.note_version(version.clone());
            }
        }
        if proofs.iter().any(|proved| proved.home.is_some()) {
            self.refresh_homes();
        }
        Ok(())
    }

    async fn prove_for_restore(&self, subject: ProofRequest) -> Result<Verified, Refusal> {
        let id = subject.id.clone();
        let Choice {
            outcome,
            new_home,
            replies,
            ..
        } = self.examine(subject.clone()).await?;
        let mut judged = outcome?;
        let mut transcript = judged.lineage.transcript.clone();
        if judged.whole.is_in_vault {
            let notes = self.put_back(&subject, &judged.lineage).await?;
            // Only the bytes that the agent will read count, and they must be those that were proved.
            let consent = Consent {
                accept: true,
                from_vault: false,
                ..subject.consent
            };
            let back = self
                .examine(ProofRequest {
                    consent,
                    ..subject.clone()
                })
                .await?
                .outcome?;
            transcript = back.lineage.transcript;
            if back.fingerprint != judged.fingerprint || back.whole.is_in_vault {
                return Err(Refusal::Changing {
                    path: transcript.path,
                });
            }
            judged.whole.notes.extend(notes);
            judged.whole.is_in_vault = false;
        } else {
            judged
                .whole
                .notes
                .extend(self.put_back_swept(&subject, &transcript.agent).await?);
        }

        let mut proved = ProofRecord {
            home: new_home,
            settled_replies: replies,
            ..ProofRecord::new(id.clone())
        };
        let is_overruled = !judged.is_as_seen()
            || judged.lacks_reply
            || judged.was_migrated
            || subject.consent.from_vault;
        if is_overruled {
            let file = transcript.clone();
            (proved.furthest, proved.version) = (
                FurthestUpdate::Reset,
                blocking(move || version_of(&file)).await,
            );
        }
        proved.fingerprint = Some(judged.fingerprint);
        let _alone = if is_overruled {
            Some(self.seeing.write().await)
        } else {
            None
        };
        self.save_proofs(&[proved]).await.map_err(not_recorded)?;
        self.mark_hosted(&id).await.map_err(not_recorded)?;
        if is_overruled {
            self.recheck([id.clone()]);
        }
        self.note_proved_file(id, transcript);
        Ok(judged.whole)
    }

    /// Records a transcript that was cut or edited as it is now, without restoring its session.
    pub(crate) async fn accept_edit(&self, subject: ProofRequest) -> Result<(), Refusal> {
        let (id, consent) = (
            subject.id.clone(),
            Consent {
                accept: true,
                ..subject.consent
            },
        );
        let judged = self
            .examine(ProofRequest { consent, ..subject })
            .await?
            .outcome?;
        let file = Some(judged.lineage.transcript).filter(|file| file.spare.is_none());
        let version = blocking(move || file.as_ref().and_then(version_of)).await;
        let proved = ProofRecord {
            fingerprint: Some(judged.fingerprint),
            furthest: FurthestUpdate::Reset,
            version,
            ..ProofRecord::new(id)
        };
        let _alone = self.seeing.write().await;
        self.save_proofs(&[proved]).await.map_err(not_recorded)
    }

    async fn prove_at_rest(&self, subject: ProofRequest) -> Result<Verified, Refusal> {
        let (history, id, is_stop) = (
            self.clone(),
            subject.id.clone(),
            subject.purpose == ProofPurpose::Stop,
        );
        if is_stop {
            self.mark_hosted(&id).await.map_err(not_recorded)?;
        }
        let has_last_reply = self
            .wait_for_last_reply(&subject)
            .await
            .map_err(not_recorded)?;
        let seeing = self.seeing.read().await;
        let choice = self.examine(subject).await?;
        let mut proved = choice.proved(id.clone());
        // A refusal of a stop has not looked for remedies.
        proved
            .verdict
            .take_if(|ruling| is_stop && !ruling.verdict.restorable);
        let saved = self.save_proofs(&[proved]).await;
        drop(seeing);
        let outcome = blocking(move || {
            let own = Vec::from_iter(choice.own());
            // A vault that cannot be written holds nothing up, and the deep pass reports it.
            if let Err(error) = history.keep(
                &id,
                own,
                choice.whole_in_home(),
                Activity::AtRest,
                Room::LeaveToDeepPass,
            ) {
                tracing::warn!(session = %id, %error, "the vault could not be brought up to date");
            }
            choice.outcome
        })
        .await;
        saved.map_err(not_recorded)?;
        match outcome {
            // While its process runs, the reply is not yet lost.
            Err(Refusal::ReplyLost { .. }) if is_stop => Err(Refusal::ReplyNotSaved),
            Ok(_) if !has_last_reply => Err(Refusal::ReplyNotSaved),
            outcome => outcome.map(|judged| judged.whole),
        }
    }

    pub(crate) async fn examine(&self, subject: ProofRequest) -> Result<Choice, Refusal> {
        let is_restore = matches!(
            subject.purpose,
            ProofPurpose::Run | ProofPurpose::RestoreParked
        );
        // First, because a file that another process is writing can look torn.
        if is_restore {
            self.confirm_sole_holder(&subject.agent, &subject.id, subject.own_pid)
                .await?;
        }
        let seen = self
            .store
            .proof_baselines(std::slice::from_ref(&subject.id))
            .await
            .map_err(not_recorded)?;
        let (history, seen) = (self.clone(), seen.into_values().next().unwrap_or_default());
        blocking(move || {
            let chosen = history.chosen_home(&subject)?;
            let found =
                history.transcripts_anywhere(&subject.agent, &subject.id, chosen.as_ref())?;
            // Presence has not been watching a home that the user has only just named.
            let holders = chosen
                .iter()
                .flat_map(|home| home.presence().holders().unwrap_or_default());
            let mut others =
                holders.filter(|holder| holder.session == subject.id && subject.own_pid.is_none());
            if let Some(holder) = others.next() {
                return Err(holder.refusal());
            }
            let choice = history.choose(&subject, found, chosen.clone(), &seen);
            if !is_restore {
                return Ok(choice);
            }
            // Smoor's own process may be adding to it, and Smoor may be adding to the vault.
            let in_home = choice
                .basis
                .iter()
                .filter(|(path, _)| !path.starts_with(history.paths.vault()));
            if let Some(path) = changed_in(in_home).filter(|_| subject.own_pid.is_none()) {
                return Err(Refusal::Changing { path: path.clone() });
            }
            choice
                .outcome
                .iter()
                .try_for_each(|judged| can_start(&subject, judged))?;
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

    /// The transcript in the home, if the agent's rules find it whole, even if it is not as Smoor saw it.
    pub(crate) fn whole_in_home(&self) -> Option<&Judged> {
        self.proved_in_home().or(self.edited.as_ref())
    }

    fn proved_in_home(&self) -> Option<&Judged> {
        self.outcome
            .as_ref()
            .ok()
            .filter(|judged| judged.lineage.transcript.spare.is_none())
    }

    pub(crate) fn is_current(&self) -> bool {
        changed_in(&self.basis).is_none()
    }

    /// What to remember of it.
    pub(crate) fn proved(&self, id: SessionId) -> ProofRecord {
        let verdict = Verdict::from(
            &self
                .outcome
                .as_ref()
                .map(|it| it.whole.clone())
                .map_err(Refusal::clone),
        );
        let ruling = StoredVerdict {
            verdict,
            basis: self.basis.clone(),
            version: VERSION.to_owned(),
        };
        let scans = match &self.outcome {
            Err(Refusal::Damaged { path, .. }) => FurthestUpdate::IgnoreTail(path.clone()),
            _ if self
                .proved_in_home()
                .is_some_and(|judged| judged.was_migrated) =>
            {
                FurthestUpdate::Reset
            }
            _ => FurthestUpdate::Keep,
        };
        let mut proved = ProofRecord {
            verdict: Some(ruling),
            furthest: scans,
            version: self.version.clone(),
            ..ProofRecord::new(id)
        };
        if let Some(judged) = self.proved_in_home() {
            proved.fingerprint = Some(judged.fingerprint.clone());
            proved.home.clone_from(&self.new_home);
            proved.settled_replies.clone_from(&self.replies);
        }
        proved
    }
}

fn can_start(subject: &ProofRequest, judged: &Judged) -> Result<(), Refusal> {
    let agent = &judged.lineage.transcript.agent;
    let folder = usable_folder(subject)?;
    agent.launcher().program()?;
    let work = agent.verifier().pending_work_on_resume(
        &subject.id,
        &judged.needs,
        folder,
        Timestamp::now(),
    )?;
    let is_agreed = work.is_empty()
        || subject.consent.start_work
        || subject.purpose == ProofPurpose::RestoreParked;
    if is_agreed {
        Ok(())
    } else {
        Err(Refusal::WouldStartWork { work })
    }
}

pub fn usable_folder(subject: &ProofRequest) -> Result<&Path, Refusal> {
    let usable = subject
        .folder
        .as_deref()
        .filter(|folder| folder.is_absolute() && folder.is_dir());
    usable.ok_or_else(|| Refusal::FolderMissing {
        path: subject.folder.clone(),
    })
}

pub fn not_recorded(error: StoreError) -> Refusal {
    Refusal::NotRecorded {
        cause: error.to_string(),
    }
}
