//! What takes a walk through all of a conversation, and through its subagents'.

use std::collections::{BTreeMap, HashMap, HashSet};

use smoor_api::{EntryPosition, Found, Overview, TurnCost};
use smoor_core::conversation::{CallKind, Detail, Entry, Role};
use smoor_core::usage::UnixMillis;
use smoor_core::{AgentId, Refusal, SessionId, Spend, Total};

use super::edits::Edits;
use crate::{History, blocking};

const PROMPTS_RECALLED: usize = 100;

impl History {
    pub async fn find(
        &self,
        agent: AgentId,
        id: SessionId,
        text: &str,
        near: Option<String>,
    ) -> Result<Found, Refusal> {
        let (history, wanted, near) = (
            self.clone(),
            text.to_lowercase(),
            near.unwrap_or_default().to_lowercase(),
        );
        blocking(move || {
            let mut likeness: BTreeMap<(u64, String), usize> = BTreeMap::new();
            history.walk(&agent, &id, |place, _, entry| {
                let own = entry.texts().collect::<Vec<_>>().join("\n").to_lowercase();
                if !wanted.is_empty() && own.contains(&wanted) {
                    // A search's snippet is never from a result, nor from thinking.
                    let is_searched = !matches!(entry.role, Role::ToolResult | Role::Thinking);
                    let shared = near
                        .split_whitespace()
                        .filter(|word| is_searched && own.contains(word))
                        .count();
                    let best = likeness
                        .entry((place.offset, place.entry.clone()))
                        .or_default();
                    *best = shared.max(*best);
                }
            })?;
            let best = likeness
                .values()
                .enumerate()
                .max_by_key(|(_, shared)| **shared)
                .map_or(0, |(index, _)| index);
            Ok(Found {
                places: likeness
                    .into_keys()
                    .map(|(offset, entry)| EntryPosition { offset, entry })
                    .collect(),
                best,
            })
        })
        .await
    }

    /// Without a transcript it still has the tokens.
    pub async fn overview(&self, agent: AgentId, id: SessionId) -> Overview {
        let history = self.clone();
        blocking(move || {
            let (mut prompts, mut starts) = (Vec::new(), BTreeMap::new());
            let mut edits = Edits::default();
            let walked = history.walk(&agent, &id, |place, is_own, entry| match entry.detail {
                None if is_own && entry.role == Role::User => {
                    starts.entry(UnixMillis::from(entry.at)).or_insert(entry.id);
                    prompts.push(entry.text);
                }
                Some(Detail::Call(call)) if !call.changes.is_empty() => edits.add_call(call, place),
                Some(Detail::Outcome(outcome)) => edits.add_outcome(outcome),
                _ => {}
            });
            walked.ok();
            prompts.dedup();
            prompts.drain(..prompts.len().saturating_sub(PROMPTS_RECALLED));
            Overview {
                prompts,
                files: edits.into_files(),
                ..history.costs(&id, &starts)
            }
        })
        .await
    }

    /// A turn has all that was spent from its prompt until the next.
    fn costs(&self, id: &SessionId, starts: &BTreeMap<UnixMillis, String>) -> Overview {
        let books = self.books();
        let (team, mut all, mut turns) = (
            books.team_of(id),
            Total::default(),
            BTreeMap::<&String, Spend>::new(),
        );
        let turn_at =
            |at: UnixMillis| Some(starts.range(..=at).next_back().map(|(_, entry)| entry));
        for line in books
            .ledger
            .lines(|session| team.contains(session), turn_at)
            .into_iter()
            .filter(|line| !line.is_ping_spend)
        {
            all.add(&line.total);
            line.slot
                .into_iter()
                .for_each(|entry| turns.entry(entry).or_default().add(line.model, &line.total));
        }
        let cost = |(entry, spend): (&String, Spend)| TurnCost {
            entry: entry.clone(),
            cost_usd: spend.usd(),
            lower_bound: spend.lower_bound,
        };
        Overview {
            tokens: all.tokens,
            turns: turns.into_iter().map(cost).collect(),
            ..Overview::default()
        }
    }

    /// Each entry once, with where a view shows it and whether it is the conversation's own.
    fn walk(
        &self,
        agent: &AgentId,
        id: &SessionId,
        mut each: impl FnMut(&EntryPosition, bool, Entry),
    ) -> Result<(), Refusal> {
        let (main, mut seen) = (self.text(agent, id, None)?, HashSet::new());
        let mut subagents: HashMap<String, (EntryPosition, String)> = HashMap::new();
        let mut calls: HashMap<String, EntryPosition> = HashMap::new();
        let walked = main.walk(|offset, entry| {
            let mut place = EntryPosition {
                offset,
                entry: entry.id.clone(),
            };
            match &entry.detail {
                Some(Detail::Call(call)) => {
                    calls.insert(call.call.clone(), place.clone());
                    subagents.extend(
                        (call.kind == CallKind::Subagent)
                            .then(|| (call.call.clone(), (place.clone(), call.call.clone()))),
                    );
                }
                Some(Detail::Outcome(outcome)) => {
                    let Some(call) = calls.get(&outcome.call) else {
                        return;
                    };
                    place = call.clone();
                    subagents.extend(
                        outcome
                            .subagent
                            .clone()
                            .map(|name| (outcome.call.clone(), (call.clone(), name))),
                    );
                }
                _ => {}
            }
            if seen.insert(entry.id.clone()) {
                each(&place, true, entry);
            }
        });
        walked.map_err(|error| main.lineage.refusal(error))?;
        // One whose file is gone or unreadable says so when it is opened.
        for (place, name) in subagents.into_values() {
            self.subagent_text(&main, &name)
                .map(|text| text.walk(|_, entry| each(&place, false, entry)))
                .ok();
        }
        Ok(())
    }
}
