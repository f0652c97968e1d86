//! Builds a transcript that passes the proof from what can be saved of a damaged one.
//!
//! A repair has four steps. It recovers every readable record (`salvage`), decides which of them
//! the copy keeps (`plan`), writes those as one unbranched chain (`writer`), and ends the copy with
//! a report of what was lost.

mod plan;
mod salvage;
mod writer;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use smoor_core::{Damage, ResumeLoss, SessionId};

use self::plan::RepairPlan;
use self::salvage::Salvage;
use self::writer::CopyWriter;
use super::chain::{Chain, LinkId};
use crate::common::repair_report;
use crate::{RepairRequest, Repairer, TranscriptPart};

/// The [`Repairer`] for Claude Code.
pub(super) struct ClaudeRepairer;

impl Repairer for ClaudeRepairer {
    /// Whether a damaged transcript holds anything to save, which is the case unless no message in
    /// the file can be read.
    fn can_repair(&self, damage: &Damage) -> bool {
        damage.loss != ResumeLoss::Total
    }

    fn copy_path(&self, damaged: &Path, copy: &SessionId) -> PathBuf {
        damaged.with_file_name(format!("{copy}.jsonl"))
    }

    fn repair(
        &self,
        damaged: &mut [TranscriptPart],
        request: &RepairRequest,
    ) -> io::Result<Vec<u8>> {
        match damaged.last_mut() {
            Some(transcript) => repair_transcript(transcript.input, request),
            None => Ok(Vec::new()),
        }
    }
}

fn repair_transcript(damaged: &mut dyn Read, request: &RepairRequest) -> io::Result<Vec<u8>> {
    let salvage = Salvage::read(damaged)?;
    let mut chain = Chain::from_salvaged(salvage.texts());
    let plan = RepairPlan::new(&mut chain);
    let mut writer = CopyWriter::new(request, &chain, &plan);
    for &link in plan.links() {
        writer.add(link, &salvage.record(chain[link].latest_line).text)?;
    }
    writer.finish(&report(&salvage, &chain, &plan, request))
}

/// Describes what could not be saved, by the line numbers of the damaged file.
fn report(
    salvage: &Salvage,
    chain: &Chain,
    plan: &RepairPlan,
    request: &RepairRequest,
) -> Vec<String> {
    let losses = plan.losses();
    let link_losses: [(&str, &[LinkId]); 7] = [
        (
            "Not recovered: missing history before the record",
            &losses.after_gaps,
        ),
        ("Not recovered: a malformed message", &losses.malformed),
        (
            "Not recovered: a message on a branch that an edit or a second terminal left behind",
            &losses.abandoned,
        ),
        (
            "Not recovered: a tool result with no matching call",
            &losses.results_without_call,
        ),
        (
            "Not recovered: the result of the tool call",
            &losses.calls_without_result,
        ),
        (
            "Not recovered: a message that was kept by the compaction",
            losses.incomplete_compaction.as_slice(),
        ),
        (
            "The earlier messages replace the lost summary of the compaction",
            &losses.undone_compactions,
        ),
    ];

    let mut report = vec![repair_report::opening(request)];
    let unreadable = salvage.unreadable_lines();
    report.extend(repair_report::at_lines(
        "Not recovered: unreadable data",
        unreadable,
    ));
    for (description, links) in link_losses {
        let lines: Vec<u64> = links
            .iter()
            .map(|&link| salvage.record(chain[link].line).line)
            .collect();
        report.extend(repair_report::at_lines(description, &lines));
    }
    report.extend(request.known_loss.clone());
    report
}
