//! Builds a rollout that passes the proof from what is left of a damaged thread.
//!
//! `salvage` recovers the records of each file, `header` works out the new header, and `copy`
//! selects and renumbers the records. The result is a single file that includes the history of any
//! bases. It has none of the original's usage records, so the original's spend is not counted
//! twice.

mod copy;
mod header;
mod salvage;

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use self::copy::CopyBuilder;
use self::header::HeaderBuilder;
use crate::common::repair_report;
use crate::{RepairRequest, TranscriptPart};

/// The field that Smoor adds to the header of a repaired copy, and that Codex ignores. It is stored
/// in users' rollouts, so the serialized field names must not change.
#[derive(Serialize, Deserialize)]
pub(crate) struct RepairNote {
    pub title: String,
    /// The sentences that say what the repair could not save.
    #[serde(rename = "account")]
    pub report: Vec<String>,
    /// The number of user messages in the repaired copy when it was written. The repair's report is
    /// shown until the user has sent another.
    #[serde(default)]
    pub prompts: u32,
}

/// Something that a repair lost or had to rebuild, and mentions in its report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RepairIssue {
    Unreadable,
    /// The records' sequence numbers show that some records are missing.
    Gap,
    Malformed,
    MalformedCompaction,
    OutputWithoutCall,
    CallWithoutOutput,
    /// A message whose line is gone was rebuilt from the event that repeats its text for display.
    RebuiltMessage,
    /// An unreadable line is known to have held one message, which was rebuilt from the event that
    /// repeats its text.
    RebuiltLine,
    RebuiltHeader,
}

/// The line numbers at which each kind of issue was found in one file.
#[derive(Default)]
struct RepairLog(BTreeMap<RepairIssue, Vec<u64>>);

/// Returns the text of the repaired copy. `default_provider` is used only if the damaged files no
/// longer name the thread's model provider.
pub(crate) fn repair(
    parts: &mut [TranscriptPart],
    request: &RepairRequest,
    default_provider: &str,
) -> io::Result<Vec<u8>> {
    let mut header = HeaderBuilder::default();
    let mut copy = CopyBuilder::default();
    let mut report = vec![repair_report::opening(request)];
    let count = parts.len();
    for (index, part) in parts.iter_mut().enumerate() {
        let mut log = RepairLog::default();
        let records = salvage::read(part.input, &mut log)?;
        header.add_file(&records, &mut log);
        if index == 0 && header.points_to_base() {
            report.push(
                "Not recovered: the session's earlier history, which was in a file that no longer \
                 exists."
                    .to_owned(),
            );
        } else if index == 0 && salvage::begins_late(&records) {
            report.push(
                "Not recovered: everything before the first readable record. If the session was forked \
                 or reverted, this includes all the history that it took from another file."
                    .to_owned(),
            );
        }
        copy.add_file(records, &mut log)?;
        let base_name = (index + 1 < count).then_some(part.name);
        report.extend(log.into_sentences(base_name));
    }
    if !header.has_provider() {
        header.set_provider(default_provider);
        report.push(format!(
            "The session's model provider is not known, so the copy uses \"{default_provider}\"."
        ));
    }
    report.extend(request.known_loss.clone());
    copy.into_text(header, request, report)
}

impl RepairLog {
    fn add(&mut self, issue: RepairIssue, line: u64) {
        self.0.entry(issue).or_default().push(line);
    }

    /// Removes a line's entry from the log of a repair's losses, and returns whether the entry was
    /// there.
    fn remove(&mut self, issue: RepairIssue, line: u64) -> bool {
        self.0
            .get_mut(&issue)
            .is_some_and(|lines| lines.extract_if(.., |noted| *noted == line).count() > 0)
    }

    /// Returns the repair report's sentence for each kind of loss. `base_name` is the file's name
    /// if the file is an earlier rollout that the thread continues.
    fn into_sentences(self, base_name: Option<&str>) -> impl Iterator<Item = String> {
        let place = base_name
            .map(|name| format!(" in {name}"))
            .unwrap_or_default();
        self.0.into_iter().filter_map(move |(issue, lines)| {
            repair_report::at_lines(&format!("{}{place}", issue.text()), &lines)
        })
    }
}

impl RepairIssue {
    /// Returns the start of the sentence that describes this kind of loss in a repair's report. The
    /// line numbers are appended to it.
    fn text(self) -> &'static str {
        match self {
            Self::Unreadable => "Not recovered: unreadable text",
            Self::Gap => "Not recovered: records that were missing before the record",
            Self::Malformed => "Not recovered: a malformed message or tool call",
            Self::MalformedCompaction => {
                "Not recovered (the messages before it were kept instead): a malformed compaction"
            }
            Self::OutputWithoutCall => "Not recovered: a tool result without its tool call",
            Self::CallWithoutOutput => "Not recovered: the result of the tool call",
            Self::RebuiltMessage => {
                "A missing message was rebuilt from the text that Codex displayed"
            }
            Self::RebuiltLine => "Codex's display text was used to recover the damaged message",
            Self::RebuiltHeader => "A new header replaces the missing header",
        }
    }
}
