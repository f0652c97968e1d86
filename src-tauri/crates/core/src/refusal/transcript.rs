//! What a failed proof found wrong with a transcript, and how the conversation can be recovered.

use std::fmt;

use super::Remedy;
use crate::conversation::turns;

/// The ways in which Smoor can recover a transcript that failed its proof.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct RecoveryOptions {
    /// The number of turns in the vault's copy, if the vault has a verified copy.
    pub vault: Option<u32>,
    /// Whether Smoor can write a repaired copy of the transcript.
    pub repair: bool,
}

/// Where a transcript is broken, and how much of it a resume would leave out.
#[derive(Debug, Clone, PartialEq)]
pub struct Damage {
    /// The number of the broken line, counted from 1.
    pub line: u64,
    /// A clause that says what is wrong with the transcript's broken line.
    pub what: String,
    pub loss: ResumeLoss,
}

/// What would be lost if the agent resumed a damaged transcript.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ResumeLoss {
    /// The agent would resume the damaged transcript without a warning. Of the conversation's
    /// `turns`, at least `lost` would be missing.
    Silent { lost: u32, turns: u32 },
    /// The agent would not open the transcript at all.
    Total,
}

/// How a transcript that is valid in itself differs from what Smoor saw in it earlier.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Discrepancy {
    /// The number of turns in the transcript.
    pub turns: u32,
    /// The number of turns that the transcript had at its last successful proof. A scan may have
    /// seen more since.
    pub turns_proved: Option<u32>,
    /// Whether the agent's file is gone, so that the transcript described here is the vault's copy.
    pub is_copy: bool,
    /// The transcript differs from the vault's verified copy by more than a missing end, which
    /// means that somebody edited it.
    pub is_edited: bool,
}

impl RecoveryOptions {
    pub(super) fn remedies(self) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        if self.vault.is_some() {
            remedies.push(Remedy::FromVault);
        }
        if self.repair {
            remedies.push(Remedy::Repair);
        }
        remedies
    }

    /// Describes what the user can do about the damaged transcript. `last_resort` is suggested if
    /// no repair is possible.
    pub(super) fn advice(self, last_resort: &str) -> String {
        let alternative = if self.repair {
            "let Smoor repair the transcript"
        } else {
            last_resort
        };
        match self.vault_note() {
            Some(note) => format!("{note} Restore from the vault, or {alternative}."),
            None => format!("Replace the file with a backup, or {alternative}."),
        }
    }

    /// Returns a sentence that tells the user about the vault's verified copy of the transcript, if
    /// there is a copy.
    pub(super) fn vault_note(self) -> Option<String> {
        let turns = turns(self.vault?);
        Some(format!("The vault has a verified copy with {turns}."))
    }
}

impl Discrepancy {
    /// Returns the actions that the user can take about a changed transcript. An edit was probably
    /// deliberate, so accepting the edit is recommended over the vault's copy.
    pub(super) fn remedies(self, recovery: RecoveryOptions) -> Vec<Remedy> {
        let mut remedies = recovery.remedies();
        let position = if self.is_edited { 0 } else { remedies.len() };
        remedies.insert(position, Remedy::Accept);
        remedies
    }

    /// Describes what the user can do about a changed transcript. Text can be removed on purpose,
    /// for example to get rid of a secret, so the advice always says that the vault's copy brings
    /// the removed text back.
    pub(super) fn advice(self, recovery: RecoveryOptions) -> String {
        match recovery.vault.map(turns) {
            Some(turns) if self.is_edited => format!(
                "Keep the edited version to continue. The vault's older copy, with {turns}, has \
                 the text from before the edit, and restoring that copy sends it to the model."
            ),
            Some(turns) => format!(
                "The vault has a verified copy with {turns}, including the text that was removed. \
                 Restore from the vault, or restore what remains."
            ),
            None => recovery.advice("restore what remains"),
        }
    }
}

impl fmt::Display for Discrepancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match (self.is_copy, self.is_edited) {
            (true, true) => {
                "was edited and then deleted, but the vault has the edited text. The copy"
            }
            (true, false) => {
                "was deleted, and the vault's copy lacks part of what Smoor last saw. The copy"
            }
            (false, true) => "was edited since Smoor last saw it. It",
            (false, false) => "was shortened or changed since Smoor last saw it. It",
        };
        write!(f, "The transcript {cause} has {}", turns(self.turns))?;
        match self.turns_proved {
            Some(proved) if proved > self.turns => write!(f, ", down from {proved}."),
            _ => write!(f, "."),
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, what, loss } = self;
        write!(f, "The transcript is damaged at line {line}: {what}. ")?;
        match *loss {
            ResumeLoss::Silent { lost: 0, .. } => {
                write!(f, "Resuming would lose part of the conversation.")
            }
            ResumeLoss::Silent { lost, turns: total } => {
                write!(f, "Resuming would lose {lost} of {}.", turns(total))
            }
            ResumeLoss::Total => write!(f, "The agent cannot open it."),
        }
    }
}
