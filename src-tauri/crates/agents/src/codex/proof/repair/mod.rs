//! Makes a rollout that resumes whole out of what a damaged thread still holds.
//!
//! The copy is one file, with the history of any bases in it. It has none of the original's usage
//! records, so what the original spent is not counted again.

mod copy;
mod header;
mod salvage;

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};

use self::copy::Copy;
use self::header::Header;
use crate::common::repair_report;
use crate::{RepairRequest, TranscriptPart};

/// Smoor's own field in the header of a repaired copy. Codex passes over it.
#[derive(Serialize, Deserialize)]
pub(crate) struct RepairNote {
    pub title: String,
    /// What the repair could not save.
    pub account: Vec<String>,
    /// The prompts in the copy when it was written. The account is given until there are more.
    #[serde(default)]
    pub prompts: u32,
}

/// A kind of entry in the account.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Unreadable,
    Gap,
    Malformed,
    MalformedCompaction,
    OutputWithoutCall,
    CallWithoutOutput,
    RebuiltMessage,
    RebuiltLine,
    RebuiltHeader,
}

/// The lines of one file at which each kind of loss was found.
#[derive(Default)]
struct Losses(BTreeMap<Loss, Vec<u64>>);

/// The copy uses `default_provider` only if the damaged files no longer name the thread's own provider.
pub(crate) fn repair(
    parts: &mut [TranscriptPart],
    names: &RepairRequest,
    default_provider: &str,
) -> io::Result<Vec<u8>> {
    let (mut header, mut copy, mut account) = (
        Header::default(),
        Copy::default(),
        vec![repair_report::opening(names)],
    );
    let count = parts.len();
    for (index, part) in parts.iter_mut().enumerate() {
        let mut losses = Losses::default();
        let records = salvage::read(part.input, &mut losses)?;
        header.learn(&records, &mut losses);
        if index == 0 && header.points_to_base() {
            account.push(
                "Not saved: the earlier history that the thread took from a file which is gone."
                    .to_owned(),
            );
        } else if index == 0 && salvage::begins_late(&records) {
            account.push(
                "Not saved: everything before the first readable record. If the thread was forked or reverted, \
                 that includes all the history that it took from another file."
                    .to_owned(),
            );
        }
        copy.add_file(records, &mut losses)?;
        let base_name = (index + 1 < count).then_some(part.name);
        account.extend(losses.into_sentences(base_name));
    }
    if !header.has_provider() {
        header.set_provider(default_provider);
        account.push(format!(
            "The thread's model provider is not known, so the copy uses \"{default_provider}\"."
        ));
    }
    account.extend(names.known_loss.clone());
    copy.into_text(header, names, account)
}

impl Losses {
    fn add(&mut self, loss: Loss, line: u64) {
        self.0.entry(loss).or_default().push(line);
    }

    /// Returns whether the loss had been noted.
    fn remove(&mut self, loss: Loss, line: u64) -> bool {
        self.0
            .get_mut(&loss)
            .is_some_and(|lines| lines.extract_if(.., |noted| *noted == line).count() > 0)
    }

    /// `base_name` is the name of the file, unless that is the thread's own.
    fn into_sentences(self, base_name: Option<&str>) -> impl Iterator<Item = String> {
        let place = base_name
            .map(|name| format!(" in {name}"))
            .unwrap_or_default();
        self.0.into_iter().filter_map(move |(loss, lines)| {
            repair_report::at_lines(&format!("{}{place}", loss.text()), &lines)
        })
    }
}

impl Loss {
    fn text(self) -> &'static str {
        match self {
            Self::Unreadable => "Not saved: what could not be read",
            Self::Gap => "Not saved: what was missing just before the record",
            Self::Malformed => "Not saved: a malformed message or tool call",
            Self::MalformedCompaction => {
                "Not saved, and replaced by the messages before it: a malformed compaction"
            }
            Self::OutputWithoutCall => "Not saved: a tool result that has lost its call",
            Self::CallWithoutOutput => "Not saved: the result of the tool call",
            Self::RebuiltMessage => {
                "A lost message was rebuilt from the text that Codex had shown for it"
            }
            Self::RebuiltLine => "Recovered from Codex's display text: the damaged message",
            Self::RebuiltHeader => "A new header replaces the lost beginning of the file",
        }
    }
}
