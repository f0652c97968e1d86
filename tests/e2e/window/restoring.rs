//! Restoring with each remedy, resuming in a terminal, and forgetting a session.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::Transcript;

use super::{card, wait_until_true};
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_card_shows_its_verdict_and_several_remedies_combine() {
    let mut rig = Rig::new().await;
    let folderless = Transcript::of(rig.home.path("gone"), &["one", "two"]);
    let path = rig.home.save(&folderless);
    rig.home.write(
        "shop/.claude/scheduled_tasks.json",
        json!({"tasks": [{"prompt": "nightly"}]}).to_string(),
    );
    let _desktop = rig.desktop().await;
    let (window, closed) = (rig.window().await, card("closed", folderless.id()));
    window.shows(&closed, "Folder is gone").await;
    rig.wait_for_session(folderless.id(), |session| {
        session.verdict.iter().any(|verdict| verdict.restorable)
    })
    .await;
    assert_eq!(window.texts(&format!("{closed} .checkmark")).await, [""; 0]);

    rig.home.save(&folderless.clone().without("ONE"));
    window
        .shows(
            &format!("{closed} [data-reason=damaged]"),
            "verified copy with 2 turns",
        )
        .await;
    for step in ["Resolve", "Restore from vault", "Choose folder"] {
        window.click(&format!("{closed} button"), step).await;
    }
    window.type_into("dialog input", "~/shop").await;
    for step in [
        "Restore",
        "Trust and restore",
        "Restore and run pending work",
    ] {
        window.click("dialog button", step).await;
    }
    window
        .shows(&card("idle", folderless.id()), "put back from the vault")
        .await;
    assert!(
        fs::read_to_string(path)
            .unwrap()
            .starts_with(&folderless.text())
    );
}

#[tokio::test]
async fn a_repaired_copy_says_what_it_lacks_and_the_damaged_one_can_be_forgotten() {
    let mut rig = Rig::new().await;
    let damaged = Transcript::of(&rig.project, &["one", "two"]).truncated("ONE");
    rig.home.save(&damaged);
    let _desktop = rig.desktop().await;
    let (window, closed) = (rig.window().await, card("closed", damaged.id()));
    for step in ["Resolve", "Repair a copy"] {
        window.click(&format!("{closed} button"), step).await;
    }
    window
        .click("[data-column=idle] [data-badge=notes]", "")
        .await;
    assert_says(
        &window
            .shows("[data-column=idle] article", "Not recovered")
            .await,
        &["one (repaired)", "line 2"],
    );

    window.click(&format!("{closed} a"), "one").await;
    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Forget…").await;
    window.click("dialog button", "Forget").await;
    window.shows("[data-column=idle] article", "repaired").await;
    wait_until_true(&window, &format!("!document.querySelector({closed:?})")).await;
    assert_eq!(rig.list().await.len(), 1);
}

#[tokio::test]
async fn the_users_terminal_opens_on_a_session_once_it_has_been_proved() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    rig.sync().await;
    fs::write(rig.home.transcript(past.id()), "").unwrap();
    rig.home.skip_onboarding(&rig.project);
    rig.home.install("setsid");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window
        .click(&format!("{} a", card("closed", past.id())), "one")
        .await;
    window.click("[data-menu=More]", "").await;
    window
        .click("[role=menuitem]", "Resume outside Smoor")
        .await;
    window
        .shows("dialog code", &format!("smoorctl resume {}", past.id()))
        .await;
    window.click("dialog button", "Copy command").await;
    window.shows("dialog button", "Copied").await;

    window.click("dialog button", "Resume").await;
    window
        .shows(
            "dialog [data-reason=no_terminal]",
            "TERMINAL environment variable",
        )
        .await;
    // The xterm that this test opens exits when the test's display goes away.
    rig.home.install("xterm");
    window.click("dialog button", "Resume").await;
    window.click("dialog button", "Restore from vault").await;
    rig.wait_for_session(past.id(), |session| session.external)
        .await;
}

#[tokio::test]
async fn a_repair_on_a_sessions_page_opens_the_page_of_the_copy() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two"]).truncated("ONE");
    rig.home.save(&damaged);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window
        .click(&format!("{} a", card("closed", damaged.id())), "one")
        .await;

    window.click("footer button", "Repair a copy").await;

    window.shows("section h1", "one (repaired)").await;
}
