//! Brings the copies of a session's files up to date. No text in the vault is ever overwritten: a
//! file that has grown is appended, and one that has changed gets a second copy or none.

use std::io::{self, BufReader, Read};

use jiff::Timestamp;
use smoor_core::SessionId;
use smoor_store::{Label, Mark, Spare, Stamp, Vault};
use smoor_system::files::modified;

use super::Urgency;
use crate::History;
use crate::proof::Judged;
use crate::source::{Prefer, Source};

impl History {
    /// With a `proved` transcript it also reads the copy, to be sure that that has the same text.
    /// Returns the bytes that the vault grew by.
    pub(crate) fn keep(&self, id: &SessionId, transcripts: Vec<Source>, proved: Option<&Judged>) -> io::Result<u64> {
        let Some(urgency) = Urgency::of(&transcripts).filter(|_| self.covers(id)) else { return Ok(0) };
        let mut files: Vec<Source> = Vec::new();
        let is_new = self.spares(id).is_empty();
        for transcript in &transcripts {
            let agent = &transcript.agent;
            files.extend(agent.companions(&transcript.path).into_iter().filter_map(|path| Source::at(agent, path)));
            // Finding a base takes a walk through the home, and what is taken from it does not grow.
            if let Some(Ok(lineage)) = is_new.then(|| self.lineage(transcript.clone(), Prefer::Home)) {
                files.extend(lineage.bases.into_iter().map(|(base, _)| base));
            }
        }
        files.extend(proved.into_iter().flat_map(|proved| &proved.lineage.bases).map(|(base, _)| base.clone()));
        files.extend(transcripts);
        files.retain(|file| file.spare.is_none());

        let limit = self.coverage().policy.max_size.0;
        let mut keeping = self.keeping();
        // It can have been forgotten in the meantime.
        if !self.covers(id) || !keeping.may_fit(id, urgency, &files, limit, self) {
            return Ok(0);
        }
        let mut added = 0;
        for file in &files {
            added += update(&mut keeping.vault, file)?;
        }
        added += proved.map_or(Ok(0), |proved| verify(&mut keeping.vault, proved))?;
        keeping.make_room(Some((id, urgency)), limit, self)?;
        Ok(added)
    }
}

fn update(vault: &mut Vault, file: &Source) -> io::Result<u64> {
    let Some(label) = label_of(file) else { return Ok(0) };
    let spares = spares_of(vault, &label);
    if spares.iter().any(|spare| spare.label.stamp == label.stamp && spare.original() == file.path) {
        return Ok(0);
    }
    if let Some((spare, (tail, rest))) = spares.iter().find_map(|spare| Some((spare, past(spare, file)?))) {
        return writing(rest, |rest| vault.extend(spare, rest, tail, label));
    }
    match spares.first() {
        Some(latest) if !adds_to(latest, file) => Ok(0),
        _ => add(vault, file, label),
    }
}

fn verify(vault: &mut Vault, Judged { lineage, fingerprint, .. }: &Judged) -> io::Result<u64> {
    let file = &lineage.transcript;
    let Some(label) = label_of(file) else { return Ok(0) };
    let mut spoilt = Vec::new();
    for spare in spares_of(vault, &label) {
        match reading(&spare, file).hash(fingerprint.length) {
            Ok((hash, _)) if hash.to_string() == fingerprint.hash => return Ok(0),
            Ok(_) => {}
            Err(_) => spoilt.extend(past(&spare, file).map(|_| spare)),
        }
    }
    let added = add(vault, file, label)?;
    spoilt.iter().filter(|_| added > 0).try_for_each(|spare| vault.remove(spare))?;
    Ok(added)
}

fn add(vault: &mut Vault, file: &Source, label: Label) -> io::Result<u64> {
    file.open().map_or(Ok(0), |text| writing(text, |text| vault.add(text, label)))
}

/// If the file still has the end of the copy: that end, and what follows it.
fn past(spare: &Spare, file: &Source) -> Option<(Vec<u8>, Box<dyn Read>)> {
    let end = spare.label.end;
    let mut tail = vec![0; end.offset.min(Mark::TAIL_BYTES) as usize];
    let mut rest = file.open_at(end.offset - tail.len() as u64).ok()?;
    rest.read_exact(&mut tail).ok()?;
    (Mark::after(&tail, end.offset) == end).then_some((tail, rest))
}

/// Whether a file that is no longer what was copied has anything that the copy lacks. A transcript
/// does only if the conversation has gone on in it.
fn adds_to(spare: &Spare, file: &Source) -> bool {
    let copy = reading(spare, file);
    match file.agent.is_history(&file.path).then(|| (file.last_activity(), copy.last_activity())) {
        Some((Ok(own), Ok(copied))) => own > copied,
        Some((own, _)) => own.is_ok(),
        None => !file.is_beginning_of(&copy) && (!has_hole(file) || has_hole(&copy)),
    }
}

/// A crash of the machine leaves zeros where a file was not yet on the disk.
fn has_hole(file: &Source) -> bool {
    let count = |zeros: &mut u32, byte| {
        *zeros = if byte == 0 { *zeros + 1 } else { 0 };
        Some(*zeros)
    };
    file.open().is_ok_and(|text| BufReader::new(text).bytes().map_while(Result::ok).scan(0, count).any(|run| run == 8))
}

fn reading(spare: &Spare, original: &Source) -> Source {
    Source { spare: Some(spare.clone()), ..original.clone() }
}

fn spares_of(vault: &Vault, label: &Label) -> Vec<Spare> {
    vault.spares(&label.session).iter().filter(|spare| spare.label.name == label.name).cloned().collect()
}

/// `None` if there is nothing to copy.
fn label_of(Source { agent, name, path, .. }: &Source) -> Option<Label> {
    let file = path.metadata().ok().filter(|file| file.len() > 0)?;
    Some(Label {
        agent: agent.info().id,
        session: agent.session_of(path)?,
        name: name.clone(),
        home: agent.home().to_str()?.into(),
        place: path.strip_prefix(agent.home()).ok()?.to_str()?.into(),
        stamp: Stamp::of(&file),
        modified: modified(&file),
        end: Mark::default(),
        written: Timestamp::now(),
    })
}

/// An original that cannot be read is no failure of the vault. The fast pass and the proof name it.
fn writing(input: impl Read, write: impl FnOnce(&mut dyn Read) -> io::Result<u64>) -> io::Result<u64> {
    struct Watched<R>(R, bool);
    impl<R: Read> Read for Watched<R> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer).inspect_err(|_| self.1 = true)
        }
    }
    let mut input = Watched(input, false);
    write(&mut input).or_else(|error| if input.1 { Ok(0) } else { Err(error) })
}
