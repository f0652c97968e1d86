//! Brings the copies of a session's files up to date. No text in the vault is ever overwritten: a
//! file that has grown is appended, and one that has changed gets a second copy or none.

use std::io::{self, BufReader, Read};

use jiff::Timestamp;
use smoor_agents::is_compressed;
use smoor_core::SessionId;
use smoor_store::{FilePosition, FileStamp, Vault, VaultCopy, VaultLabel};
use smoor_system::files::modified;

use super::{Room, Urgency};
use crate::History;
use crate::homes::is_same_home;
use crate::locate::rivals;
use crate::proof::Judged;
use crate::source::{Prefer, Source};

/// Whether a process may still be writing a session's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    Live,
    AtRest,
}

impl History {
    /// With a `proved` transcript it also reads the copy, to be sure that that has the same text.
    /// Returns the bytes that the vault grew by.
    pub(crate) fn keep(
        &self,
        id: &SessionId,
        transcripts: Vec<Source>,
        proved: Option<&Judged>,
        activity: Activity,
        room: Room,
    ) -> io::Result<u64> {
        let keeping = self.keeping();
        let Some(urgency) = Urgency::of(&transcripts).filter(|_| self.covers(id)) else {
            keeping.left_out().remove(id);
            return Ok(0);
        };
        let mut files: Vec<Source> = Vec::new();
        let is_new = self.spares(id).is_empty();
        for transcript in &transcripts {
            let agent = &transcript.agent;
            files.extend(
                agent
                    .layout()
                    .companions(&transcript.path)
                    .into_iter()
                    .filter_map(|path| Source::at(agent, path)),
            );
            // Finding a base takes a walk through the home, and what is taken from it does not grow.
            if let Some(Ok(lineage)) =
                is_new.then(|| self.lineage(transcript.clone(), Prefer::Home))
            {
                files.extend(lineage.bases.into_iter().map(|(base, _)| base));
            }
        }
        files.extend(
            proved
                .into_iter()
                .flat_map(|proved| &proved.lineage.bases)
                .map(|(base, _)| base.clone()),
        );
        files.extend(transcripts);
        files.retain(|file| file.spare.is_none());

        let limit = self.coverage().policy.max_size.0;
        match room {
            Room::Make if !keeping.may_fit(id, urgency, &files, limit, self) => return Ok(0),
            Room::LeaveToDeepPass if !keeping.surely_fits(id, &files, limit) => {
                self.recheck([id.clone()]);
                return Ok(0);
            }
            Room::Make | Room::LeaveToDeepPass => {}
        }
        // A file that cannot be copied does not keep the others out.
        let mut outcomes: Vec<io::Result<u64>> = Vec::new();
        for file in &files {
            let write =
                |vault: &Vault, label| update(vault, file, label, self.is_proved(file), activity);
            outcomes.push(self.write_copy_of(id, file, write));
        }
        if let Some(proved) = proved {
            let file = &proved.lineage.transcript;
            outcomes
                .push(self.write_copy_of(id, file, |vault, label| verify(vault, proved, label)));
        }
        if room == Room::Make {
            keeping.make_room(Some((id, urgency)), limit, self)?;
        }
        outcomes.into_iter().sum()
    }

    /// Whether the vault's copies of a session's transcript are all from before a change that only a
    /// proof can let in. That is so if the copy after an earlier proof failed or was skipped.
    pub(crate) fn lacks_current_copy(&self, id: &SessionId, mut transcripts: Vec<Source>) -> bool {
        if !self.covers(id) || self.keeping().left_out().contains_key(id) {
            return false;
        }
        let Some(own) = self.own_home(id) else {
            return false;
        };
        transcripts.retain(|transcript| is_same_home(transcript.agent.home(), own.home()));
        rivals(transcripts).iter().any(|file| {
            let (spares, stamp) = (
                self.keeping().vault.copies_of_file(id, &file.name),
                FileStamp::at(&file.path),
            );
            // New lines can have been appended to a copy before the edit was noticed. A compressed file does not grow.
            let is_current = |spare: &VaultCopy| {
                Some(spare.label.stamp) == stamp
                    && (is_compressed(&file.path) || !self.is_outdated(&reading(spare, file)))
            };
            !spares.is_empty() && !spares.iter().any(is_current)
        })
    }

    /// Runs `write` under the lock of the session that `file` belongs to. For a fork's base that is not `id`.
    fn write_copy_of(
        &self,
        id: &SessionId,
        file: &Source,
        write: impl FnOnce(&Vault, VaultLabel) -> io::Result<u64>,
    ) -> io::Result<u64> {
        let Some(owner) = file.agent.layout().session_of(&file.path) else {
            return Ok(0);
        };
        let keeping = self.keeping();
        let _writer = keeping.writers.lock(&owner);
        // The session can have been forgotten in the meantime.
        let Some(label) = label_of(file, owner).filter(|_| self.covers(id)) else {
            return Ok(0);
        };
        write(&keeping.vault, label).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("{} cannot be copied: {error}", file.path.display()),
            )
        })
    }

    /// Whether a file is a transcript that gets proofs of its own. A subagent's transcript gets none.
    fn is_proved(&self, file: &Source) -> bool {
        let is_subagent = |id| {
            self.books()
                .facts_of(&id)
                .is_some_and(|facts| facts.subagent_of.is_some())
        };
        file.agent.layout().is_transcript(&file.path)
            && !file
                .agent
                .layout()
                .session_of(&file.path)
                .is_some_and(is_subagent)
    }
}

/// A changed file that `is_proved` waits for its proof, which tells an edit from damage, unless the
/// conversation has gone on in it. Any other file is copied anew whenever its text changes.
fn update(
    vault: &Vault,
    file: &Source,
    label: VaultLabel,
    is_proved: bool,
    activity: Activity,
) -> io::Result<u64> {
    let spares = vault.copies_of_file(&label.session, &label.name);
    let is_live = activity == Activity::Live;
    let is_up_to_date = spares.iter().any(|spare| {
        spare.label.stamp == label.stamp
            && spare.original() == file.path
            && (is_live || !spare.label.is_unchecked)
    });
    let is_empty = label.stamp.length == 0;
    if is_up_to_date || (is_empty && (is_proved || spares.is_empty())) {
        return Ok(0);
    }
    // Comparing all of a growing file at each new line would take too long. A transcript is compared after
    // its proof, and any other history file once its session is at rest.
    if (is_proved || (is_live && file.agent.layout().is_history_file(&file.path)))
        && let Some(newest) = spares
            .first()
            .filter(|newest| newest.label.stamp.length < label.stamp.length)
        && let Some((tail, rest)) = past(newest, file)
    {
        return writing(rest, |rest| {
            vault.extend(
                newest,
                rest,
                tail,
                VaultLabel {
                    is_unchecked: !is_proved,
                    ..label
                },
            )
        });
    }
    let continuation = spares.iter().find_map(|spare| {
        let rest = past(spare, file)?;
        (!was_edited(spare, file)).then_some((spare, rest))
    });
    if let Some((spare, (tail, rest))) = continuation {
        return writing(rest, |rest| vault.extend(spare, rest, tail, label));
    }
    let is_wanted = spares
        .first()
        .map(|newest| reading(newest, file))
        .is_none_or(|newest| {
            if is_proved {
                has_gone_on(file, &newest)
            } else {
                !has_hole(file) || has_hole(&newest)
            }
        });
    if is_wanted {
        add(vault, file, label)
    } else {
        Ok(0)
    }
}

/// Makes a new copy, unless one has the text that was proved and nothing that the file has lost.
fn verify(
    vault: &Vault,
    Judged {
        lineage,
        fingerprint,
        ..
    }: &Judged,
    label: VaultLabel,
) -> io::Result<u64> {
    let file = &lineage.transcript;
    let mut spoilt = Vec::new();
    for spare in vault.copies_of_file(&label.session, &label.name) {
        let is_within_file =
            || spare.label.end.offset <= fingerprint.length || past(&spare, file).is_some();
        match reading(&spare, file).hash(fingerprint.length) {
            Ok((hash, _)) if hash.to_string() == fingerprint.hash && is_within_file() => {
                return Ok(0);
            }
            Ok(_) => {}
            Err(_) => spoilt.extend(past(&spare, file).map(|_| spare)),
        }
    }
    // Text that has changed since its proof gets another proof.
    if !file
        .hash(fingerprint.length)
        .is_ok_and(|(hash, _)| hash.to_string() == fingerprint.hash)
    {
        return Ok(0);
    }
    let added = add(vault, file, label)?;
    spoilt
        .iter()
        .filter(|_| added > 0)
        .try_for_each(|spare| vault.remove(spare))?;
    Ok(added)
}

fn add(vault: &Vault, file: &Source, label: VaultLabel) -> io::Result<u64> {
    file.open()
        .map_or(Ok(0), |text| writing(text, |text| vault.add(text, label)))
}

/// If the file still has the end of the copy: that end, and what follows it.
fn past(spare: &VaultCopy, file: &Source) -> Option<(Vec<u8>, Box<dyn Read>)> {
    let end = spare.label.end;
    let mut tail = vec![0; end.offset.min(FilePosition::TAIL_BYTES) as usize];
    let mut rest = file.open_at(end.offset - tail.len() as u64).ok()?;
    rest.read_exact(&mut tail).ok()?;
    (FilePosition::after(&tail, end.offset) == end).then_some((tail, rest))
}

/// Whether a file is longer than when it was copied, and still has the end of the copy.
pub(crate) fn has_only_grown(spare: &VaultCopy, file: &Source) -> bool {
    FileStamp::at(&file.path).is_some_and(|stamp| stamp.length > spare.label.stamp.length)
        && past(spare, file).is_some()
}

/// Whether a file no longer begins with its copy's text. A copy that cannot be read shows no edit.
fn was_edited(spare: &VaultCopy, file: &Source) -> bool {
    reading(spare, file)
        .hash(u64::MAX)
        .is_ok_and(|copied| file.hash(copied.1).is_ok_and(|own| own != copied))
}

/// Whether a transcript that is no longer what was copied has later activity than the copy.
fn has_gone_on(file: &Source, copy: &Source) -> bool {
    match (file.last_activity(), copy.last_activity()) {
        (Ok(own), Ok(copied)) => own > copied,
        (own, _) => own.is_ok(),
    }
}

/// A crash of the machine leaves zeros where a file was not yet on the disk.
pub(crate) fn has_hole(file: &Source) -> bool {
    let count = |zeros: &mut u32, byte| {
        *zeros = if byte == 0 { *zeros + 1 } else { 0 };
        Some(*zeros)
    };
    file.open().is_ok_and(|text| {
        BufReader::new(text)
            .bytes()
            .map_while(Result::ok)
            .scan(0, count)
            .any(|run| run == 8)
    })
}

fn reading(spare: &VaultCopy, original: &Source) -> Source {
    Source {
        spare: Some(spare.clone()),
        ..original.clone()
    }
}

/// `None` if the file is gone, or has a path that a label cannot hold.
fn label_of(
    Source {
        agent, name, path, ..
    }: &Source,
    session: SessionId,
) -> Option<VaultLabel> {
    let file = path.metadata().ok()?;
    Some(VaultLabel {
        agent: agent.info().id,
        session,
        name: name.clone(),
        home: agent.home().to_str()?.into(),
        place: path.strip_prefix(agent.home()).ok()?.to_str()?.into(),
        stamp: FileStamp::of(&file),
        modified: modified(&file),
        end: FilePosition::default(),
        written: Timestamp::now(),
        is_unchecked: false,
    })
}

/// An original that cannot be read is no failure of the vault. The fast pass and the proof name it.
fn writing(
    input: impl Read,
    write: impl FnOnce(&mut dyn Read) -> io::Result<u64>,
) -> io::Result<u64> {
    struct Watched<R>(R, bool);
    impl<R: Read> Read for Watched<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).inspect_err(|_| self.1 = true)
        }
    }
    let mut input = Watched(input, false);
    write(&mut input).or_else(|error| if input.1 { Ok(0) } else { Err(error) })
}
