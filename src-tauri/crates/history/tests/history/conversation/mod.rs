//! How conversations are read for display.

mod codex;
mod find;
mod outcomes;
mod overviews;
mod pages;
mod user_text;

use pretty_assertions::assert_eq;
use smoor_api::{Page, PageSelector};
use smoor_core::conversation::{Call, Detail, Entry};
use smoor_history::History;

async fn page(history: &History, agent: &str, id: &str, which: PageSelector) -> Page {
    history
        .conversations()
        .page(agent.into(), id.into(), None, which)
        .await
        .unwrap()
}

/// Reads a conversation page by page, both backwards and forwards, and asserts that the two agree.
async fn all_entries(history: &History, agent: &str, id: &str) -> Vec<Entry> {
    let mut backwards = vec![page(history, agent, id, PageSelector::Last).await];
    while backwards[0].start > 0 {
        backwards.insert(
            0,
            page(history, agent, id, PageSelector::Before(backwards[0].start)).await,
        );
    }
    let mut forwards = vec![page(history, agent, id, PageSelector::From(0)).await];
    while let Some(&Page {
        end,
        is_last: false,
        ..
    }) = forwards.last()
    {
        forwards.push(page(history, agent, id, PageSelector::From(end)).await);
    }
    let [backwards, forwards]: [Vec<Entry>; 2] = [backwards, forwards]
        .map(|pages| pages.into_iter().flat_map(|page| page.entries).collect());
    assert_eq!(backwards, forwards);
    forwards
}

fn calls(entries: &[Entry]) -> Vec<&Call> {
    entries
        .iter()
        .filter_map(|entry| {
            if let Some(Detail::Call(call)) = &entry.detail {
                Some(call)
            } else {
                None
            }
        })
        .collect()
}
