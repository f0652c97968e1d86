//! Reads one file for the fast pass.

use std::fs::File;
use std::{io, mem};

use smoor_agents::{FileSummary, is_compressed};
use smoor_store::{FileVersion, ScanCheckpoint};

use crate::files::{ListedFile, read_appended, still_reaches};
use crate::transcript::SessionFile;

/// What a scan for titles and spend read from one history file.
pub(super) struct FileScan {
    pub summary: FileSummary,
    /// Where the next scan of the file continues.
    pub checkpoint: ScanCheckpoint,
    pub bytes_read: u64,
    /// The reason why the file, or the rest of it, could not be read.
    pub failure: Option<io::Error>,
    /// The length and hash of the file's current text, if the file has changed in any other way
    /// than by growing.
    pub version: Option<FileVersion>,
}

/// Reads what is new in `file` since the `previous` checkpoint.
pub(super) fn scan_file(
    file: &ListedFile,
    previous: Option<ScanCheckpoint>,
) -> io::Result<FileScan> {
    let previous = previous.as_ref();
    let cursor = previous.map(|checkpoint| checkpoint.cursor);
    let read = read_appended(&file.path, cursor, |input, is_from_start| {
        let resumed = previous.filter(|_| !is_from_start);
        let reader_state = resumed.map(|checkpoint| checkpoint.memo.as_str());
        let summary = file
            .agent
            .reader()
            .summarize(&file.path, input, reader_state)?;
        let consumed = summary.consumed;
        Ok((summary, consumed))
    })?;
    let mut summary = read.value;
    let resumed = previous.filter(|_| !read.is_from_start);

    // If the file has lost text that a scan once read, the old position stays for proofs to see.
    let lost_position = previous
        .map(|checkpoint| checkpoint.furthest)
        .filter(|&furthest| {
            !File::open(&file.path).is_ok_and(|file| still_reaches(&file, furthest))
        });
    let checkpoint = ScanCheckpoint {
        cursor: read.cursor,
        furthest: lost_position.unwrap_or(read.cursor.mark),
        session: summary.session.clone(),
        skipped_line: summary.skipped_line
            || resumed.is_some_and(|checkpoint| checkpoint.skipped_line),
        memo: mem::take(&mut summary.reader_state),
    };

    let start = resumed.map_or(0, |checkpoint| checkpoint.cursor.mark.offset);
    let bytes_read = read.cursor.stamp.length.saturating_sub(start);
    let mut failure = read.failure;
    if failure.is_none() && read.is_from_start && bytes_read > 0 && !summary.has_records {
        failure = Some(io::Error::other("none of its lines is a JSON object"));
    }

    let mut version = None;
    if let Some(previous) = previous
        && read.is_from_start
        && (previous.cursor.mark.offset > 0 || is_compressed(&file.path))
    {
        // The scan judges damage itself, because the file may be gone before a proof can, and
        // because a subagent's file gets no proof.
        let has_new_skipped_line = summary.skipped_line && !previous.skipped_line;
        let ends_inside_a_line = summary.consumed < bytes_read;
        let looks_damaged = failure.is_some() || has_new_skipped_line || ends_inside_a_line;
        version = rewritten_version(file, looks_damaged);
    }
    Ok(FileScan {
        summary,
        checkpoint,
        bytes_read,
        failure,
        version,
    })
}

fn rewritten_version(file: &ListedFile, looks_damaged: bool) -> Option<FileVersion> {
    let version = SessionFile::at(&file.agent, file.path.clone())?.version()?;
    Some(FileVersion {
        is_damaged: looks_damaged || version.length == 0,
        ..version
    })
}
