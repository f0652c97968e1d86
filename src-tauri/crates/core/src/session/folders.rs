//! The folders that a session has worked in, and when it moved between them.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// A session's working folders, oldest first. The history is stored as JSON.
///
/// Each transcript contributes its own first entry, so two entries in a row can name the same
/// folder.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct FolderHistory(Vec<FolderVisit>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct FolderVisit {
    since: Timestamp,
    folder: PathBuf,
}

impl FolderHistory {
    /// Records that the session worked in `folder` from `at` on. Calls must follow the order of the
    /// transcript, because that order decides when a time is missing or the clock was set back.
    pub fn enter(&mut self, folder: &Path, at: Option<Timestamp>) {
        if self.latest() == Some(folder) {
            return;
        }
        let earliest = self
            .0
            .last()
            .and_then(|last| last.since.checked_add(SignedDuration::from_millis(1)).ok());
        self.0.push(FolderVisit {
            since: at.max(earliest).unwrap_or_default(),
            folder: folder.to_owned(),
        });
    }

    /// Returns the folder where the session last worked.
    pub fn latest(&self) -> Option<&Path> {
        self.0.last().map(|entry| entry.folder.as_path())
    }

    /// Returns the folder where the session worked at `time`. For a time before the first entry,
    /// the result is the first folder.
    pub fn at(&self, time: Timestamp) -> Option<&Path> {
        let entry = self
            .0
            .iter()
            .rfind(|entry| entry.since <= time)
            .or(self.0.first());
        entry.map(|entry| entry.folder.as_path())
    }

    /// Returns every folder that the session has worked in, oldest first.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|entry| entry.folder.as_path())
    }

    /// Whether the session has ever worked in `folder`.
    pub fn contains(&self, folder: &Path) -> bool {
        self.0.iter().any(|entry| entry.folder == folder)
    }

    /// Returns the times at which the session changed its folder, oldest first.
    pub fn moves(&self) -> impl Iterator<Item = Timestamp> {
        self.0
            .windows(2)
            .filter(|pair| pair[0].folder != pair[1].folder)
            .map(|pair| pair[1].since)
    }

    /// Adds the working folders that one transcript names. `end` is the time of that transcript's
    /// last activity. The new folders replace what was known about that period, so transcripts can
    /// be read in any order and more than once.
    pub(super) fn merge(&mut self, transcript: Self, end: Option<Timestamp>) {
        let (Some(first), Some(last)) = (transcript.0.first(), transcript.0.last()) else {
            return;
        };
        let period = first.since..=end.map_or(last.since, |end| end.max(last.since));
        self.0.retain(|entry| !period.contains(&entry.since));
        self.0.extend(transcript.0);
        self.0.sort_by_key(|entry| entry.since);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn history(entries: &[(i64, &str)]) -> FolderHistory {
        let mut history = FolderHistory::default();
        for (second, folder) in entries {
            history.enter(Path::new(folder), Some(time(*second)));
        }
        history
    }

    #[test]
    fn transcripts_give_the_same_history_in_any_order_and_when_read_twice() {
        let (first, second) = (
            (history(&[(1, "/a"), (5, "/b")]), 8),
            (history(&[(10, "/b"), (12, "/a")]), 13),
        );
        for order in [[&first, &second, &first], [&second, &first, &second]] {
            let mut all = FolderHistory::default();
            for (transcript, end) in order {
                all.merge(transcript.clone(), Some(time(*end)));
            }
            assert_eq!(all.moves().collect::<Vec<_>>(), [time(5), time(12)]);
            let folders =
                [0, 4, 5, 11, 12].map(|second| all.at(time(second)).unwrap().to_str().unwrap());
            assert_eq!(folders, ["/a", "/a", "/b", "/b", "/a"]);
        }
    }

    #[test]
    fn a_move_stays_the_latest_when_the_clock_was_set_back() {
        let mut all = FolderHistory::default();
        all.merge(history(&[(9, "/a"), (2, "/b")]), Some(time(9)));
        assert_eq!(all.latest(), Some(Path::new("/b")));
    }

    #[test]
    fn a_move_is_dropped_once_the_transcript_has_gone_on_without_it() {
        let mut all = history(&[(1, "/a"), (5, "/b")]);
        all.merge(history(&[(1, "/a")]), Some(time(3)));
        assert_eq!(all.latest(), Some(Path::new("/b")));
        all.merge(history(&[(1, "/a")]), Some(time(7)));
        assert_eq!(all.latest(), Some(Path::new("/a")));
    }
}
