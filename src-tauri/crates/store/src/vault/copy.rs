//! One copy of one file: a zstd frame for each part that was appended, each followed by a label.
//!
//! A label is a skippable frame, so any zstd tool reads the text. It is written last, so whatever
//! follows the last label is a write that was cut off, and is neither read nor kept.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use smoor_core::{AgentId, SessionId};
use smoor_system::files::read_exact_at;

use crate::{FilePosition, FileStamp};

/// The first of the numbers that zstd sets aside for skippable frames.
const SKIPPABLE: [u8; 4] = 0x184D_2A50_u32.to_le_bytes();
const OPENING: &[u8] = br#"{"smoor_vault":"#;
const FORMAT: u32 = 1;
/// It holds two paths and a name.
const MAX_LABEL_BYTES: u64 = 16 << 10;
const LEVEL: i32 = 3;

#[derive(Debug, Clone, PartialEq)]
pub struct VaultCopy {
    pub file: PathBuf,
    /// Of the file, up to the end of its last label.
    pub stored: u64,
    pub label: VaultLabel,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VaultLabel {
    pub agent: AgentId,
    pub session: SessionId,
    pub name: String,
    pub home: PathBuf,
    /// Where the original last was, within its home.
    pub place: PathBuf,
    /// Of the original, when it was last looked at.
    pub stamp: FileStamp,
    /// Likewise, in seconds since 1970.
    pub modified: i64,
    /// Of the text so far.
    pub end: FilePosition,
    pub written: Timestamp,
    /// Text was appended without checking that the original still begins with all of the earlier text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unchecked: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    smoor_vault: u32,
    /// Where this frame begins, so that a label quoted in a transcript is never taken for one.
    at: u64,
    #[serde(flatten)]
    label: VaultLabel,
}

impl VaultCopy {
    /// `None` if it has no label, and so no text that counts.
    pub(super) fn find(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::open(&path)?;
        let mut end = file.metadata()?.len();
        // Nearly always the file ends with one.
        let mut reach = 1 << 10;
        loop {
            let start = end.saturating_sub(reach);
            let mut bytes = vec![0; (end - start) as usize];
            read_exact_at(&file, &mut bytes, start)?;
            if let Some((stored, label)) = (0..bytes.len())
                .rev()
                .find_map(|at| parse(&bytes[at..], start + at as u64))
            {
                return Ok(Some(Self {
                    file: path,
                    stored,
                    label: label?,
                }));
            }
            if start == 0 {
                return Ok(None);
            }
            (end, reach) = (end.min(start + MAX_LABEL_BYTES), 64 * MAX_LABEL_BYTES);
        }
    }

    pub fn open(&self) -> io::Result<impl Read + use<>> {
        Ok(Exactly {
            input: zstd::Decoder::new(File::open(&self.file)?.take(self.stored))?,
            missing: self.label.end.offset,
        })
    }

    /// The copy as it was before the first update that no longer passes its checksum. `None` if
    /// there is no such update, or nothing before it.
    pub fn valid_prefix(&self) -> io::Result<Option<Self>> {
        let (bytes, mut sound) = (fs::read(&self.file)?, None::<Self>);
        let labels = (0..bytes.len()).filter_map(|at| parse(&bytes[at..], at as u64));
        for (stored, label) in labels {
            let update = &bytes[sound
                .as_ref()
                .map_or(0, |it| it.stored.min(stored) as usize)
                ..stored as usize];
            if zstd::stream::copy_decode(update, io::sink()).is_err() {
                return Ok(sound);
            }
            sound = Some(Self {
                file: self.file.clone(),
                stored,
                label: label?,
            });
        }
        Ok(None)
    }

    pub fn original(&self) -> PathBuf {
        self.label.home.join(&self.label.place)
    }

    /// Appends `more` and then `label`, whose `end` is filled in. `tail` is the last of the text so far.
    pub(super) fn append(
        &mut self,
        more: &mut dyn Read,
        mut tail: Vec<u8>,
        mut label: VaultLabel,
    ) -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).open(&self.file)?;
        file.set_len(self.stored)?;
        file.seek(SeekFrom::End(0))?;
        let written = (|| {
            let mut frame = zstd::Encoder::new(BufWriter::new(&file), LEVEL)?;
            frame.include_checksum(true)?;
            let added = io::copy(
                more,
                &mut Tailed {
                    output: &mut frame,
                    tail: &mut tail,
                },
            )?;
            let mut output = frame.finish()?;
            label.end = FilePosition::after(&tail, self.label.end.offset + added);
            let at = output.stream_position()?;
            let json = serde_json::to_vec(&Stored {
                smoor_vault: FORMAT,
                at,
                label: label.clone(),
            })?;
            output
                .write_all(&[&SKIPPABLE[..], &(json.len() as u32).to_le_bytes(), &json].concat())?;
            let stored = output.stream_position()?;
            file.sync_data().map(|()| stored)
        })();
        // On a full disk the room is given back at once.
        self.stored = written.inspect_err(|_| drop(file.set_len(self.stored)))?;
        self.label = label;
        Ok(())
    }
}

/// The label that `bytes` begin with, and where it ends. One from a newer Smoor is an error.
fn parse(bytes: &[u8], position: u64) -> Option<(u64, io::Result<VaultLabel>)> {
    #[derive(Deserialize)]
    struct Envelope {
        smoor_vault: u32,
        at: u64,
    }
    let (length, rest) = bytes.strip_prefix(&SKIPPABLE)?.split_first_chunk()?;
    let json = rest
        .get(..u32::from_le_bytes(*length) as usize)
        .filter(|json| json.starts_with(OPENING))?;
    let envelope = serde_json::from_slice::<Envelope>(json)
        .ok()
        .filter(|it| it.at == position)?;
    let label = match envelope.smoor_vault {
        FORMAT => Ok(serde_json::from_slice::<Stored>(json).ok()?.label),
        _ => Err(io::Error::other("it was written by a newer Smoor")),
    };
    Some((
        position + (bytes.len() - rest.len() + json.len()) as u64,
        label,
    ))
}

/// Fails if its input is shorter than promised.
struct Exactly<R> {
    input: R,
    missing: u64,
}

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.input.read(buffer)? {
            0 if self.missing > 0 && !buffer.is_empty() => {
                Err(io::Error::other("part of it is missing"))
            }
            count => {
                self.missing = self.missing.saturating_sub(count as u64);
                Ok(count)
            }
        }
    }
}

/// Keeps the last of what passes through it.
struct Tailed<'a, W> {
    output: W,
    tail: &'a mut Vec<u8>,
}

impl<W: Write> Write for Tailed<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const KEPT: usize = FilePosition::TAIL_BYTES as usize;
        let count = self.output.write(bytes)?;
        self.tail.extend(&bytes[count.saturating_sub(KEPT)..count]);
        self.tail.drain(..self.tail.len().saturating_sub(KEPT));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
