//! Lists the agents' files, and reads the part of one that a pass has not read before.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use smoor_agents::{Agent, Agents, is_compressed, open_transcript};
use smoor_store::{FileCursor, FilePosition, FileStamp};
use smoor_system::files::{modified, read_exact_at};
use walkdir::{DirEntry, WalkDir};

#[derive(Debug, Clone)]
pub(crate) struct File {
    pub agent: Arc<dyn Agent>,
    pub path: PathBuf,
    pub stamp: FileStamp,
    /// In seconds since 1970.
    pub modified: i64,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<File>,
    pub unreadable: Vec<(PathBuf, String)>,
}

/// What came of reading on in a file.
pub(crate) struct Portion<T> {
    pub value: T,
    /// It began at the start of the file.
    pub is_whole: bool,
    pub cursor: FileCursor,
    /// Why it stopped early. What came before that is in `value`.
    pub failure: Option<io::Error>,
}

pub(crate) fn list(agents: &Agents, places: &BTreeSet<PathBuf>) -> Listing {
    let mut listing = Listing::default();
    for agent in agents.iter() {
        let roots = agent.layout().history_roots();
        let own = places
            .iter()
            .filter(|place| roots.iter().any(|root| place.starts_with(root)));
        let outermost = own.filter(|place| {
            !place
                .ancestors()
                .skip(1)
                .any(|folder| places.contains(folder))
        });
        for entry in outermost.flat_map(|place| WalkDir::new(place).follow_links(true)) {
            let wanted = |entry: &DirEntry| {
                entry.file_type().is_file() && agent.layout().is_history_file(entry.path())
            };
            match entry.and_then(|entry| {
                wanted(&entry)
                    .then(|| Ok((entry.metadata()?, entry)))
                    .transpose()
            }) {
                Ok(None) => {}
                Ok(Some((metadata, entry))) => listing.files.push(File {
                    agent: agent.clone(),
                    path: entry.into_path(),
                    stamp: FileStamp::of(&metadata),
                    modified: modified(&metadata),
                }),
                // A loop of links, or a file that has just gone, hides nothing.
                Err(error) => {
                    let cause = error
                        .io_error()
                        .filter(|cause| cause.kind() != ErrorKind::NotFound);
                    listing.unreadable.extend(
                        error
                            .path()
                            .map(Into::into)
                            .zip(cause.map(ToString::to_string)),
                    );
                }
            }
        }
    }
    listing
}

impl File {
    /// Reads on from `cursor`, or from the start if the file is no longer the one that it was for.
    /// `read` is told whether it begins at the start, and returns how many bytes it has used up.
    pub(crate) fn read_on<T>(
        &self,
        cursor: Option<FileCursor>,
        read: impl FnOnce(&mut dyn Read, bool) -> io::Result<(T, u64)>,
    ) -> io::Result<Portion<T>> {
        let mut file = fs::File::open(&self.path)?;
        // Taken first, so that whatever is appended during the read still counts as a change.
        let stamp = FileStamp::of(&file.metadata()?);
        let only_grew =
            |cursor: &FileCursor| stamp.length > cursor.stamp.length && has(&file, cursor.mark);
        let start = cursor
            .filter(only_grew)
            .map_or(0, |cursor| cursor.mark.offset);
        file.seek(SeekFrom::Start(start))?;
        let is_compressed = is_compressed(&self.path);
        let input: Box<dyn Read + '_> = if is_compressed {
            open_transcript(&self.path)?
        } else {
            Box::new(&file)
        };
        let mut input = UntilFailure {
            input,
            failure: None,
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| read(&mut input, start == 0)));
        let (value, consumed) =
            outcome.map_err(|_| io::Error::other("Smoor's reader has a bug"))??;
        let mark = if is_compressed {
            FilePosition::default()
        } else {
            mark(&file, start + consumed)?
        };
        Ok(Portion {
            value,
            is_whole: start == 0,
            cursor: FileCursor { stamp, mark },
            failure: input.failure,
        })
    }
}

/// Whether the bytes before a mark are still what they were.
pub(crate) fn has(file: &fs::File, earlier: FilePosition) -> bool {
    earlier.offset == 0 || mark(file, earlier.offset).is_ok_and(|now| earlier.matches(now))
}

fn mark(file: &fs::File, offset: u64) -> io::Result<FilePosition> {
    let mut tail = vec![0; offset.min(FilePosition::TAIL_BYTES) as usize];
    let start = offset - tail.len() as u64;
    read_exact_at(file, &mut tail, start)?;
    Ok(FilePosition::after(&tail, offset))
}

/// Ends where its input fails, so that a compressed file that was cut still gives what it holds.
struct UntilFailure<R> {
    input: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for UntilFailure<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.input.read(buffer) {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                self.failure = Some(error);
                Ok(0)
            }
            outcome => outcome,
        }
    }
}
