//! The proof for Claude Code: would a resume send the model the complete conversation?
//!
//! A transcript is a tree. Each record that is part of the tree is a *link*, and names its parent.
//! On a resume, Claude Code picks an end, follows the parents back to a start, and sends the
//! messages on that *path*. If a parent is missing, Claude Code gives no warning and simply sends
//! less.
//!
//! The proof reads the tree (`chain`) and takes the same path (`path`). It then checks that the
//! path is unbroken (`integrity`), that every message off the path was abandoned on purpose
//! (`branches`), and that tool calls and results are paired (`calls`).

mod branches;
mod calls;
mod chain;
mod faults;
mod integrity;
mod link;
mod path;
mod repair;
mod scheduled;

use std::io::{self, Read};
use std::path::Path;

use jiff::Timestamp;
use smoor_core::{Damage, Refusal, ResumeLoss, SessionId, Verified};

use self::chain::Chain;
use self::faults::{Fault, LineFault};
use self::path::ResumePath;
use self::repair::ClaudeRepairer;
use crate::common::notes::Notes;
use crate::{Repairer, ScheduledWork, TranscriptPart, TranscriptVerdict, Verifier};

/// The [`Verifier`] for Claude Code.
pub(super) struct ClaudeVerifier;

impl Verifier for ClaudeVerifier {
    /// Verifies a Claude Code transcript. Such a transcript holds its whole history, so `parts` has
    /// only one file.
    fn verify(&self, parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict> {
        match parts.last_mut() {
            Some(transcript) => verify_transcript(transcript.input),
            None => Ok(TranscriptVerdict::Empty),
        }
    }

    fn pending_work_on_resume(
        &self,
        _id: &SessionId,
        scheduled: &ScheduledWork,
        folder: &Path,
        now: Timestamp,
    ) -> Result<Vec<String>, Refusal> {
        Ok(scheduled::describe_pending(&scheduled.prompts, folder, now))
    }

    fn repairer(&self) -> Option<&dyn Repairer> {
        Some(&ClaudeRepairer)
    }
}

fn verify_transcript(input: &mut dyn Read) -> io::Result<TranscriptVerdict> {
    let chain = Chain::read(input)?;
    let has_messages = chain.messages().next().is_some();
    let Some(end) = chain.natural_end().filter(|_| has_messages) else {
        let Some(line) = chain.unreadable_lines().first() else {
            return Ok(TranscriptVerdict::Empty);
        };
        let fault = Fault::NothingReadable.at(line.number);
        return Ok(damaged(&chain, fault, ResumeLoss::Total));
    };
    let path = ResumePath::choose(&chain, end);
    let (turns, turns_sent) = count_turns(&chain, &path);

    let verdict = match check(&chain, &path) {
        Ok(notes) => {
            let verified = Verified {
                turns: turns_sent,
                notes: [chain.repair_report(), &notes.into_sentences()].concat(),
                is_in_vault: false,
            };
            let prompts = chain.scheduled_prompts().still_scheduled(&path);
            TranscriptVerdict::Verified(verified, ScheduledWork { prompts })
        }
        Err(fault) => {
            let lost = turns - turns_sent;
            damaged(&chain, fault, ResumeLoss::Silent { lost, turns })
        }
    };
    Ok(verdict)
}

/// Applies every rule of the proof to a transcript. Returns the first fault, or else the notes
/// about harmless irregularities.
fn check(chain: &Chain, path: &ResumePath) -> Result<Notes, LineFault> {
    let mut notes = Notes::default();
    integrity::check(chain, path, &mut notes)?;
    branches::check(chain, path, &mut notes)?;
    calls::check(chain, path, &mut notes)?;
    Ok(notes)
}

/// Returns the number of turns that no compaction has replaced, and the number of those whose
/// opening message a resume would send to the model.
fn count_turns(chain: &Chain, path: &ResumePath) -> (u32, u32) {
    let (mut turns, mut turns_sent) = (0, 0);
    for message in path.current_messages(chain) {
        if chain[message].begins_turn() {
            turns += 1;
            turns_sent += u32::from(path.is_sent(message));
        }
    }
    (turns, turns_sent)
}

/// Builds the verdict for a transcript that has a fault. If a line was too long to read, that line
/// is reported instead of the fault, because whatever seems to be missing may be in that line.
fn damaged(chain: &Chain, fault: LineFault, loss: ResumeLoss) -> TranscriptVerdict {
    let too_long = chain
        .unreadable_lines()
        .iter()
        .find(|line| line.is_too_long);
    let LineFault { fault, line } = match too_long {
        Some(line) => Fault::LineTooLong.at(line.number),
        None => fault,
    };
    TranscriptVerdict::Damaged(Damage {
        line,
        what: fault.to_string(),
        loss,
    })
}
