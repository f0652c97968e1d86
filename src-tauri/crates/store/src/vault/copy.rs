//! Reads and appends to the file of one vault copy.
//!
//! The file is a sequence of updates. Each update is a zstd frame with the appended text, followed
//! by a [label](super::label). The label is written last, so anything after the last label is an
//! interrupted write, which is never read and is overwritten by the next update.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use smoor_system::files::read_exact_at;

use super::label::{FoundLabel, MAX_LABEL_BYTES, VaultLabel};
use crate::FilePosition;

const COMPRESSION_LEVEL: i32 = 3;
/// How many bytes at the end of a vault file are searched first for the label that describes the
/// copy. The label is nearly always there.
const FIRST_SEARCH_BYTES: u64 = 1 << 10;
/// How many more bytes of a vault file are read in each further step of the search for its label.
const LATER_SEARCH_BYTES: u64 = 64 * MAX_LABEL_BYTES;

/// The vault's compressed copy of one of an agent's files.
#[derive(Debug, Clone, PartialEq)]
pub struct VaultCopy {
    /// The path of the copy in the vault.
    pub file: PathBuf,
    /// The size of the compressed vault file in bytes, up to the end of its last complete update.
    pub stored: u64,
    pub label: VaultLabel,
}

impl VaultCopy {
    /// Loads a vault copy's description from the last label in its file, searching backwards from
    /// the end. Every complete update ends with a label, so `None` means that the file has no valid
    /// text.
    pub(super) fn load(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::open(&path)?;
        let mut end = file.metadata()?.len();
        let mut window = FIRST_SEARCH_BYTES;
        loop {
            let start = end.saturating_sub(window);
            let mut bytes = vec![0; (end - start) as usize];
            read_exact_at(&file, &mut bytes, start)?;
            if let Some(found) = labels_in(&bytes, start).next_back() {
                return Self::ending_at(path, found).map(Some);
            }
            if start == 0 {
                return Ok(None);
            }
            // The windows overlap, so that a label on their boundary is found.
            end = end.min(start + MAX_LABEL_BYTES);
            window = LATER_SEARCH_BYTES;
        }
    }

    /// Returns a reader of the decompressed text, which fails if any text is damaged or missing.
    pub fn open(&self) -> io::Result<impl Read + use<>> {
        Ok(LengthChecker {
            input: zstd::Decoder::new(File::open(&self.file)?.take(self.stored))?,
            remaining: self.label.end.offset,
        })
    }

    /// Returns the copy as it was before its first update that fails its checksum. Returns `None`
    /// if no update fails, or if the very first update does.
    pub fn valid_prefix(&self) -> io::Result<Option<Self>> {
        let bytes = fs::read(&self.file)?;
        let mut valid: Option<Self> = None;
        for found in labels_in(&bytes, 0) {
            let start = valid.as_ref().map_or(0, |copy| copy.stored.min(found.end));
            let update = &bytes[start as usize..found.end as usize];
            if zstd::stream::copy_decode(update, io::sink()).is_err() {
                return Ok(valid);
            }
            valid = Some(Self::ending_at(self.file.clone(), found)?);
        }
        Ok(None)
    }

    /// Returns the last known path of the file that this is a copy of.
    pub fn original(&self) -> PathBuf {
        self.label.home.join(&self.label.place)
    }

    /// Appends the text `more` to this vault copy, followed by `label`, which describes the copy
    /// and whose `end` is filled in here. `tail` is the last [`FilePosition::TAIL_BYTES`] of the
    /// text so far.
    pub(super) fn append(
        &mut self,
        more: &mut dyn Read,
        tail: Vec<u8>,
        label: VaultLabel,
    ) -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).open(&self.file)?;
        file.set_len(self.stored)?;
        file.seek(SeekFrom::End(0))?;
        let written = self.write_update(&file, more, tail, label);
        if written.is_err() {
            // The disk may be full, so the space is given back at once.
            file.set_len(self.stored).ok();
        }
        written
    }

    /// Appends compressed text and a new label to a vault file, and syncs the file. This value
    /// changes only if all of that succeeds.
    fn write_update(
        &mut self,
        file: &File,
        more: &mut dyn Read,
        mut tail: Vec<u8>,
        mut label: VaultLabel,
    ) -> io::Result<()> {
        let mut encoder = zstd::Encoder::new(BufWriter::new(file), COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        let mut writer = TailRecorder {
            output: &mut encoder,
            tail: &mut tail,
        };
        let added = io::copy(more, &mut writer)?;
        let mut output = encoder.finish()?;

        label.end = FilePosition::after(&tail, self.label.end.offset + added);
        let frame = label.encode(output.stream_position()?)?;
        output.write_all(&frame)?;
        // Asking for the position also flushes the buffer.
        let stored = output.stream_position()?;
        file.sync_data()?;

        self.stored = stored;
        self.label = label;
        Ok(())
    }

    fn ending_at(file: PathBuf, found: FoundLabel) -> io::Result<Self> {
        Ok(Self {
            file,
            stored: found.end,
            label: found.label?,
        })
    }
}

/// Finds the labels that describe a vault copy in `bytes`, which begin at `offset` in the copy's
/// file.
fn labels_in(bytes: &[u8], offset: u64) -> impl DoubleEndedIterator<Item = FoundLabel> {
    (0..bytes.len()).filter_map(move |at| VaultLabel::decode(&bytes[at..], offset + at as u64))
}

/// A reader that fails if its input ends before the expected length.
struct LengthChecker<R> {
    input: R,
    remaining: u64,
}

impl<R: Read> Read for LengthChecker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if count == 0 && self.remaining > 0 && !buffer.is_empty() {
            return Err(io::Error::other("part of it is missing"));
        }
        self.remaining = self.remaining.saturating_sub(count as u64);
        Ok(count)
    }
}

/// A writer that keeps the last [`FilePosition::TAIL_BYTES`] of what passes through it.
struct TailRecorder<'a, W> {
    output: W,
    tail: &'a mut Vec<u8>,
}

impl<W: Write> Write for TailRecorder<'_, W> {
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
