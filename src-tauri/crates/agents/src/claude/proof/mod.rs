//! Proves that a resume would send the model the whole conversation.
//!
//! A transcript is a tree of records, each naming its parent. Claude Code picks an end, walks back
//! from it and sends what it meets. Where the walk breaks it says nothing, and sends less. The
//! proof takes the same walk and then accounts for every message that the walk did not meet.

mod branches;
mod calls;
mod chain;
mod faults;
mod path;
mod repair;
mod timers;

use std::io::{self, Read};

use smoor_core::{Damage, ResumeLoss, Verified};

pub(super) use self::repair::repair;
pub(super) use self::timers::foresee;

use self::chain::Chain;
use self::faults::{Fault, Flaw};
use self::path::Path;
use crate::common::notes::Notes;
use crate::{ScheduledWork, TranscriptVerdict};

pub(super) fn prove(input: &mut dyn Read) -> io::Result<TranscriptVerdict> {
    let chain = Chain::read(input)?;
    let Some(end) = chain
        .natural_end()
        .filter(|_| chain.messages().next().is_some())
    else {
        return Ok(match chain.unreadable.first() {
            Some(line) => damaged(
                &chain,
                Fault::NothingReadable.at(line.number),
                ResumeLoss::Total,
            ),
            None => TranscriptVerdict::Empty,
        });
    };
    let path = Path::walk(&chain, end);
    let sent = path.sent(&chain);
    let prompts = path
        .messages(&chain)
        .filter(|&message| chain[message].is_prompt() && !chain[message].is_meta);
    let (turns, turns_sent) = prompts.fold((0, 0), |(all, kept), prompt| {
        (all + 1, kept + u32::from(sent[prompt]))
    });

    let mut notes = Notes::default();
    let checks = path
        .check(&chain, &mut notes)
        .and_then(|()| branches::check(&chain, &path, &sent, &mut notes))
        .and_then(|()| calls::check(&chain, &path, &sent, &mut notes));
    Ok(match checks {
        Ok(()) => {
            let notes = chain
                .repair_account
                .iter()
                .cloned()
                .chain(notes.into_sentences())
                .collect();
            let needs = ScheduledWork {
                prompts: chain.timers.pending(&sent),
            };
            TranscriptVerdict::Verified(
                Verified {
                    turns: turns_sent,
                    notes,
                    is_in_vault: false,
                },
                needs,
            )
        }
        Err(flaw) => damaged(
            &chain,
            flaw,
            ResumeLoss::Silent {
                lost: turns - turns_sent,
                turns,
            },
        ),
    })
}

/// Whatever seems to be missing may be in a line that was not read.
fn damaged(chain: &Chain, flaw: Flaw, loss: ResumeLoss) -> TranscriptVerdict {
    let unread = chain.unreadable.iter().find(|line| line.is_past_limit);
    let Flaw { fault, line } = unread.map_or(flaw, |line| Fault::LineTooLong.at(line.number));
    TranscriptVerdict::Damaged(Damage {
        line,
        what: fault.to_string(),
        loss,
    })
}
