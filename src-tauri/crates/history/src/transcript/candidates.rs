//! Narrows a session's transcripts down to the one that its agent would resume.

use std::collections::HashSet;
use std::fs;

use smoor_agents::is_compressed;
use smoor_core::Refusal;

use super::SessionFile;

/// Returns the transcript that the agent would resume. Refuses if there are several candidates.
pub(crate) fn single_transcript(
    transcripts: Vec<SessionFile>,
) -> Result<Option<SessionFile>, Refusal> {
    let mut candidates = candidates(transcripts).into_iter();
    match (candidates.next(), candidates.next()) {
        (Some(first), Some(second)) => Err(Refusal::Duplicate {
            first: first.path,
            second: second.path,
        }),
        (only, _) => Ok(only),
    }
}

/// Returns the files that could be a session's current transcript, sorted by path. They are the
/// distinct files whose name marks them as the session's latest.
///
/// A link to another candidate does not count, nor does a compressed file beside its uncompressed
/// twin. Agents skip an empty file, so it counts only if every candidate is empty.
pub(crate) fn candidates(mut transcripts: Vec<SessionFile>) -> Vec<SessionFile> {
    let latest = transcripts.iter().map(|file| file.name.clone()).max();
    transcripts.retain(|file| Some(&file.name) == latest.as_ref());
    transcripts
        .retain(|file| !(is_compressed(&file.path) && file.path.with_extension("").exists()));
    if transcripts.len() <= 1 {
        return transcripts;
    }

    transcripts.sort_by(|a, b| a.path.cmp(&b.path));
    let first = transcripts[0].clone();
    let mut real_paths = HashSet::new();
    transcripts.retain(|SessionFile { path, .. }| {
        let is_empty = fs::metadata(path).is_ok_and(|metadata| metadata.len() == 0);
        !is_empty && real_paths.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone()))
    });
    if transcripts.is_empty() {
        transcripts.push(first);
    }
    transcripts
}
