//! Proves that a resume would send the model the whole thread.
//!
//! A rollout is a list. Codex skips any line that it cannot read and says nothing, so the proof
//! shows that no such line was part of the conversation.

mod bookkeeping;
mod faults;
mod file;
mod items;
mod repair;

use std::io;

use smoor_core::{Damage, ResumeLoss};

pub(super) use self::repair::{RepairNote, repair};

use self::faults::{Fault, Flaw, Flaws};
use self::file::Ending;
use self::items::Items;
use crate::common::notes::Notes;
use crate::{TranscriptPart, TranscriptVerdict};

/// What the files of a thread have shown so far.
#[derive(Default)]
struct Findings {
    flaws: Flaws,
    notes: Notes,
    items: Items,
    /// If the thread is a repaired copy, the note of its repair.
    repair: Option<RepairNote>,
}

pub(super) fn prove(parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict> {
    let (mut findings, mut before) = (Findings::default(), None::<Ending>);
    for (index, part) in parts.iter_mut().enumerate() {
        findings.flaws.part = index;
        let ending = file::read(part, &mut findings)?;
        if let Some(base) = before
            .replace(ending)
            .filter(|base| !base.reaches(ending.cut_off))
        {
            findings.flaws.part = index - 1;
            findings.flaws.add(Fault::BaseTooShort, base.line);
        }
    }

    let Findings {
        flaws,
        notes,
        items,
        repair,
    } = findings;
    let repair_account = repair
        .filter(|note| items.prompts() <= note.prompts)
        .map(|note| note.account);
    let Some(Flaw { fault, part, line }) = flaws.worst() else {
        return Ok(items.into_proof(repair_account.unwrap_or_default(), notes));
    };
    let what = match &parts[part..] {
        [base, _, ..] => format!("in {}, from which it carries on, {fault}", base.name),
        _ => fault.to_string(),
    };
    Ok(TranscriptVerdict::Damaged(Damage {
        line,
        what,
        loss: if fault.stops_codex() {
            ResumeLoss::Total
        } else {
            items.loss()
        },
    }))
}
