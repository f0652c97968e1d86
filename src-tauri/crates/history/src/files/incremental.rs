//! Reads the part of a file that a pass has not read before.
//!
//! A cursor holds an offset and a hash of the bytes just before that offset. The hash tells a file
//! that has grown from a file that was replaced.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use smoor_agents::{is_compressed, open_transcript};
use smoor_store::{FileCursor, FilePosition, FileStamp};
use smoor_system::files::read_exact_at;

/// The result of [`read_appended`].
pub(crate) struct IncrementalRead<T> {
    pub value: T,
    /// Whether the file was read from its start, and not from where the previous read ended.
    pub is_from_start: bool,
    /// Where the next read continues.
    pub cursor: FileCursor,
    /// The error that ended the read early. `value` covers the text before the error.
    pub failure: Option<io::Error>,
}

/// Reads a file from `cursor` on, or from its start unless the file has only grown since then.
///
/// `parse` is told whether its input begins at the start of the file, and returns its result with
/// the number of bytes that it consumed. A panic in `parse` becomes an error for this file alone.
pub(crate) fn read_appended<T>(
    path: &Path,
    cursor: Option<FileCursor>,
    parse: impl FnOnce(&mut dyn Read, bool) -> io::Result<(T, u64)>,
) -> io::Result<IncrementalRead<T>> {
    let mut file = File::open(path)?;
    // The stamp is taken first, so that text appended during the read still counts as a change.
    let stamp = FileStamp::of(&file.metadata()?);
    let start = match cursor {
        Some(cursor) if stamp.length > cursor.stamp.length && still_reaches(&file, cursor.mark) => {
            cursor.mark.offset
        }
        _ => 0,
    };
    file.seek(SeekFrom::Start(start))?;

    let is_compressed = is_compressed(path);
    let inner: Box<dyn Read + '_> = if is_compressed {
        open_transcript(path)?
    } else {
        Box::new(&file)
    };
    let mut input = StopAtError { inner, error: None };
    let is_from_start = start == 0;
    let (value, consumed) =
        catch_unwind(AssertUnwindSafe(|| parse(&mut input, is_from_start)))
            .map_err(|_| io::Error::other("Smoor hit an internal error while reading it"))??;

    // A compressed file is always read from its start.
    let mark = if is_compressed {
        FilePosition::default()
    } else {
        position_at(&file, start + consumed)?
    };
    Ok(IncrementalRead {
        value,
        is_from_start,
        cursor: FileCursor { stamp, mark },
        failure: input.error,
    })
}

/// Whether a file still reaches a position, with the same bytes just before that position.
pub(crate) fn still_reaches(file: &File, position: FilePosition) -> bool {
    position.offset == 0
        || position_at(file, position.offset).is_ok_and(|current| position.matches(current))
}

fn position_at(file: &File, offset: u64) -> io::Result<FilePosition> {
    let mut tail = vec![0; offset.min(FilePosition::TAIL_BYTES) as usize];
    let start = offset - tail.len() as u64;
    read_exact_at(file, &mut tail, start)?;
    Ok(FilePosition::after(&tail, offset))
}

/// A reader that treats an error as the end of its input, so that a truncated compressed file
/// still yields the text that it holds.
struct StopAtError<R> {
    inner: R,
    error: Option<io::Error>,
}

impl<R: Read> Read for StopAtError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.inner.read(buffer) {
            Err(error) if error.kind() != ErrorKind::Interrupted => {
                self.error = Some(error);
                Ok(0)
            }
            result => result,
        }
    }
}
