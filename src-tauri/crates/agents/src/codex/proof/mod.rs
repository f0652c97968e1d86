//! Proves that resuming a thread would send its complete history to the model.
//!
//! A rollout is a flat list of records. Codex silently skips any line that it cannot read, so the
//! proof has to show that no such line was part of the conversation. A fork or a revert continues
//! from a *base*, which is the start of another file, and each base must pass the same rules.
//!
//! `file` checks the lines of each file, and `items` checks what they hold. A breach of a rule is a
//! [`Fault`], which makes the verdict "damaged". A harmless oddity is only a note.

mod faults;
mod file;
mod items;
mod metadata;
mod repair;

use std::io;

use smoor_core::{Damage, ResumeLoss};

pub(super) use self::repair::{RepairNote, repair};

use self::faults::{Fault, FaultLog, LocatedFault};
use self::file::FileBounds;
use self::items::ItemChecker;
use crate::common::notes::Notes;
use crate::{TranscriptPart, TranscriptVerdict};

/// What the proof has found in a thread's files so far.
#[derive(Default)]
struct ProofState {
    faults: FaultLog,
    notes: Notes,
    items: ItemChecker,
    /// The note that a repair left in the header, if the thread is a repaired copy.
    repair: Option<RepairNote>,
}

/// Verifies a Codex thread. `parts` lists the earlier rollouts that the thread continues, oldest
/// first, and then its own rollout.
pub(super) fn verify(parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict> {
    let mut state = ProofState::default();
    let mut previous: Option<FileBounds> = None;
    for (index, part) in parts.iter_mut().enumerate() {
        state.faults.enter_part(index);
        let bounds = file::check(part, &mut state)?;
        if let (Some(base), Some(expected_end)) = (previous, bounds.base_end)
            && !base.ends_at(expected_end)
        {
            state.faults.enter_part(index - 1);
            state.faults.add(Fault::BaseTooShort, base.last_line);
        }
        previous = Some(bounds);
    }

    let Some(LocatedFault { fault, part, line }) = state.faults.worst() else {
        // A repair's report is shown only until the copy has had its next turn.
        let repair_report = match state.repair {
            Some(note) if state.items.prompts() <= note.prompts => note.report,
            _ => Vec::new(),
        };
        return Ok(state.items.into_verdict(repair_report, state.notes));
    };
    let is_in_base = part + 1 < parts.len();
    let what = if is_in_base {
        format!(
            "in {}, which holds this session's earlier history, {fault}",
            parts[part].name
        )
    } else {
        fault.to_string()
    };
    let loss = if fault.prevents_resume() {
        ResumeLoss::Total
    } else {
        state.items.loss()
    };
    Ok(TranscriptVerdict::Damaged(Damage { line, what, loss }))
}
