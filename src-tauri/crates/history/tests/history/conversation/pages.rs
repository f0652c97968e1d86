//! Reading a conversation in pages.

use pretty_assertions::assert_eq;
use smoor_api::PageSelector;
use smoor_core::conversation::Role;
use smoor_testkit::{Rollout, Transcript};

use super::{all_entries, page};
use crate::fixture::Fixture;

#[tokio::test]
async fn pages_join_without_a_gap_across_long_lines_a_fork_and_the_vault() {
    let prompt = |number: usize| {
        format!(
            "{number} {}",
            "x".repeat(if number.is_multiple_of(97) {
                90_000
            } else {
                300
            })
        )
    };
    let parent = (0..300).fold(Rollout::new("/shop"), |all, number| {
        all.turn(&prompt(number))
    });
    let fork = (300..600).fold(parent.fork(), |all, number| all.turn(&prompt(number)));
    let fixture = Fixture::with_rollouts(&[&parent, &fork]).await;
    fixture.sync().await;
    for _ in ["in the home", "in the vault"] {
        let history = fixture.history().await;
        let prompts = all_entries(&history, "codex", fork.id())
            .await
            .into_iter()
            .filter(|entry| entry.role == Role::User);
        assert!(prompts.map(|entry| entry.text).eq((0..600).map(prompt)));
        let last = page(&history, "codex", fork.id(), PageSelector::Last).await;
        assert_eq!(
            (last.entries.len() < 200, last.context.unwrap().used),
            (true, 1_050)
        );
        std::fs::remove_dir_all(fixture.home.path(".codex")).ok();
    }
}

#[tokio::test]
async fn a_line_that_is_still_being_written_is_read_once_it_is_complete() {
    let complete = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&complete]).await;
    std::fs::write(
        fixture.home.transcript(complete.id()),
        &complete.text()[..complete.text().len() - 20],
    )
    .unwrap();
    let history = fixture.history().await;
    let early = page(&history, "claude", complete.id(), PageSelector::Last).await;
    fixture.home.save(&complete);
    let rest = page(
        &history,
        "claude",
        complete.id(),
        PageSelector::From(early.end),
    )
    .await;
    assert_eq!(
        [&early.entries[0].text, &rest.entries[0].text],
        ["one", "ONE"]
    );
}
