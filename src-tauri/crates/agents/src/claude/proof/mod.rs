//! Proves that a resume would send the model the whole conversation.
//!
//! A transcript is a tree of records, each naming its parent. Claude Code picks an end, walks back
//! from it and sends what it meets. Where the walk breaks it says nothing, and sends less. The
//! proof takes the same walk and then accounts for every message that the walk did not meet.

mod branches;
mod calls;
mod chain;
mod findings;
mod path;

use std::io::{self, Read};

use smoor_core::{Damage, Whole};

use self::chain::Chain;
use self::findings::{Fault, Flaw, Notes};
use self::path::Path;
use crate::Proof;

pub(super) fn prove(input: &mut dyn Read) -> io::Result<Proof> {
    let chain = Chain::read(input)?;
    let Some(end) = chain.natural_end().filter(|_| chain.messages().next().is_some()) else {
        return Ok(match chain.unreadable.first() {
            Some(line) => damaged(Fault::NothingReadable.at(line.number), 0, 0),
            None => Proof::Empty,
        });
    };
    let path = Path::walk(&chain, end);
    let sent = path.sent(&chain);
    let prompts = path.messages(&chain).filter(|&message| chain[message].is_prompt() && !chain[message].is_meta);
    let (turns, turns_sent) = prompts.fold((0, 0), |(all, kept), prompt| (all + 1, kept + u32::from(sent[prompt])));

    let mut notes = Notes::default();
    let checks = path
        .check(&chain, &mut notes)
        .and_then(|()| branches::check(&chain, &path, &sent, &mut notes))
        .and_then(|()| calls::check(&chain, &path, &sent, &mut notes));
    Ok(match checks {
        Ok(()) => Proof::Whole(Whole { turns: turns_sent, notes: notes.into_sentences() }),
        Err(flaw) => damaged(flaw, turns - turns_sent, turns),
    })
}

fn damaged(Flaw { fault, line }: Flaw, turns_lost: u32, turns: u32) -> Proof {
    Proof::Damaged(Damage { line, what: fault.to_string(), turns_lost, turns })
}
