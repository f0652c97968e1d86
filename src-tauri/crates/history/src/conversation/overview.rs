//! Summarizes a whole conversation: its prompts, the files that it edited, and each turn's cost.

use std::collections::BTreeMap;

use smoor_api::{EntryPosition, Overview, TurnCost};
use smoor_core::conversation::{Detail, Entry, Role};
use smoor_core::usage::UnixMillis;
use smoor_core::{SessionId, Spend, Total};

use super::edits::FileEdits;
use crate::state::ScanState;

/// How many of the user's latest messages a session's overview has.
const MAX_PROMPTS: usize = 100;

/// Builds an [`Overview`] from the entries of a conversation.
#[derive(Default)]
pub(super) struct OverviewBuilder {
    prompts: Vec<String>,
    /// The id of the entry that begins each turn, by the entry's time.
    turn_starts: BTreeMap<UnixMillis, String>,
    edits: FileEdits,
}

impl OverviewBuilder {
    pub(super) fn add(&mut self, route: &[EntryPosition], entry: Entry) {
        let [place, within_subagent @ ..] = route else {
            return;
        };
        match entry.detail {
            None if within_subagent.is_empty() && entry.role == Role::User => {
                self.turn_starts
                    .entry(UnixMillis::from(entry.at))
                    .or_insert(entry.id);
                self.prompts.push(entry.text);
            }
            Some(Detail::Call(call)) if !call.changes.is_empty() => {
                self.edits.add_call(call, place)
            }
            Some(Detail::Outcome(outcome)) => self.edits.add_outcome(outcome),
            _ => {}
        }
    }

    /// Completes the overview with the usage of session `id` and its subagents, apart from pings.
    pub(super) fn finish(self, state: &ScanState, id: &SessionId) -> Overview {
        let (total, turns) = self.usage(state, id);
        let mut prompts = self.prompts;
        prompts.dedup();
        prompts.drain(..prompts.len().saturating_sub(MAX_PROMPTS));
        Overview {
            prompts,
            files: self.edits.into_files(),
            tokens: total.tokens,
            turns,
            ..Overview::default()
        }
    }

    /// Returns the total usage and the cost of each turn. A turn's cost is everything that was
    /// spent from the user's message until the user's next message.
    fn usage(&self, state: &ScanState, id: &SessionId) -> (Total, Vec<TurnCost>) {
        let ids = state.with_subagents(id);
        let turn_at = |time: UnixMillis| {
            let latest_start = self.turn_starts.range(..=time).next_back();
            latest_start.map(|(_, entry)| entry)
        };
        let lines = state
            .ledger()
            .lines(|session| ids.contains(session), |time| Some(turn_at(time)));

        let mut total = Total::default();
        let mut turns: BTreeMap<&String, Spend> = BTreeMap::new();
        for line in lines.into_iter().filter(|line| !line.is_ping_spend) {
            total.add(&line.total);
            if let Some(turn) = line.slot {
                turns.entry(turn).or_default().add(line.model, &line.total);
            }
        }
        let costs = turns.into_iter().map(|(entry, spend)| TurnCost {
            entry: entry.clone(),
            cost_usd: spend.usd(),
            lower_bound: spend.lower_bound,
        });
        (total, costs.collect())
    }
}
