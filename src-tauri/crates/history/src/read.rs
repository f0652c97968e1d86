//! Reads the part of one file that has not been read before.

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use smoor_agents::Agent;
use smoor_core::session::Facts;
use smoor_store::{Cursor, Reading, Stamp};

const TAIL_BYTES: u64 = 1024;

pub(crate) fn stamp(file: &Metadata) -> Stamp {
    Stamp { length: file.len(), changed: file.ctime().saturating_mul(1_000_000_000).saturating_add(file.ctime_nsec()) }
}

/// Reads on from `cursor`, or from the start if the file is no longer the one that it was for.
pub(crate) fn read(agent: &dyn Agent, path: &Path, cursor: Option<Cursor>) -> io::Result<Reading> {
    let mut file = File::open(path)?;
    // Taken first, so that whatever is appended during the read still counts as a change.
    let stamp = stamp(&file.metadata()?);
    let only_grew = |cursor: &Cursor| {
        cursor.consumed > 0
            && stamp.length > cursor.stamp.length
            && tail_hash(&file, cursor.consumed).is_ok_and(|hash| hash == cursor.tail_hash)
    };
    let cursor = cursor.filter(only_grew);
    let start = file.seek(SeekFrom::Start(cursor.as_ref().map_or(0, |cursor| cursor.consumed)))?;
    let memo = cursor.as_ref().map(|cursor| cursor.memo.as_str());
    let digest = agent.digest(path, &mut BufReader::with_capacity(1 << 16, &file), memo)?;
    let consumed = start + digest.consumed;
    Ok(Reading {
        path: path.into(),
        agent: agent.info().id,
        cursor: Some(Cursor { stamp, consumed, tail_hash: tail_hash(&file, consumed)?, memo: digest.memo }),
        facts: agent.session_of(path).map(|id| (id, digest.facts)),
        responses: digest.responses,
        ends_at: digest.ends_at,
    })
}

/// A transcript that cannot be read still gets its card, which can then say what is wrong.
pub(crate) fn unread(agent: &dyn Agent, path: &Path) -> Reading {
    Reading {
        path: path.into(),
        agent: agent.info().id,
        cursor: None,
        facts: agent.session_of(path).map(|id| (id, Facts { begun: true, ..Facts::default() })),
        responses: Vec::new(),
        ends_at: None,
    }
}

fn tail_hash(file: &File, end: u64) -> io::Result<String> {
    let length = end.min(TAIL_BYTES);
    let mut tail = vec![0; length as usize];
    file.read_exact_at(&mut tail, end - length)?;
    Ok(blake3::hash(&tail).to_string())
}
