//! The decisions that the window leaves to the user: about detached processes, missing homes, old
//! copies, unpriced models and unsent messages.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_testkit::{is_alive, poll_until};

use super::{ENTER, card, open_session};
use crate::restore::homes::started_at_work;
use crate::rig::Rig;
use crate::sessions::detached::with_tmux_and_a_job;

#[tokio::test]
async fn the_page_of_a_parked_session_lists_its_detached_processes_and_stops_them() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    let (id, [pane, job]) = with_tmux_and_a_job(&rig).await;
    rig.session(&["park", &id]).await;
    window
        .click(&format!("{} a", card("parked", &id)), "serve")
        .await;

    window
        .click(&format!("[data-detached='{job}'] button"), "Stop")
        .await;
    poll_until("the job to end", async || {
        (window.texts("[data-detached]").await.len() == 1).then_some(())
    })
    .await;
    window.click("[data-detached] button", "Stop").await;
    window
        .shows("[data-detached]", "also stops 1 program")
        .await;
    assert_eq!([pane, job].map(is_alive), [true, false]);

    window.click("[data-detached] button", "Stop all").await;
    poll_until("the pane to end", async || (!is_alive(pane)).then_some(())).await;
}

#[tokio::test]
async fn a_session_whose_home_is_gone_is_restored_in_the_home_that_the_user_chooses() {
    let mut rig = Rig::new().await;
    let id = started_at_work(&mut rig).await;
    fs::remove_dir_all(rig.home.path("work")).unwrap();
    rig.home.folder(".claude");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;

    for step in ["Resolve", "Choose agent home"] {
        window
            .click(&format!("{} button", card("parked", &id)), step)
            .await;
    }
    window
        .type_into("input[name=home]", &format!("~/.claude{ENTER}"))
        .await;

    window.shows(&card("idle", &id), "one").await;
}

#[tokio::test]
async fn the_copy_from_before_a_redaction_can_be_deleted() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["Use this", "my key is hunter2"]);
    rig.sync().await;
    let path = rig.home.transcript(past.id());
    fs::write(
        &path,
        fs::read_to_string(&path)
            .unwrap()
            .replace("hunter2", "[REDACTED]"),
    )
    .unwrap();
    rig.sync().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window
        .click(&format!("{} a", card("closed", past.id())), "Use this")
        .await;
    window
        .shows("footer button.primary", "Keep edited version")
        .await;

    window
        .click("[data-facts=old-copies] button", "Delete old copies")
        .await;
    window
        .click("[data-facts=old-copies] button", "Delete permanently")
        .await;

    let is_gone = async || {
        window
            .texts("[data-facts=old-copies]")
            .await
            .is_empty()
            .then_some(())
    };
    poll_until("the old copy to go", is_gone).await;
    let unpacked =
        |copy| String::from_utf8(zstd::decode_all(fs::File::open(copy).unwrap()).unwrap()).unwrap();
    let vault: String = rig
        .home
        .files(".local/share/smoor/vault")
        .map(unpacked)
        .collect();
    assert!(vault.contains("[REDACTED]") && !vault.contains("hunter2"));
    window.click("header button", "Restore").await;
    window.shows("aside h2", "Idle").await;
}

#[tokio::test]
async fn an_unpriced_model_continues_once_the_user_allows_it() {
    let mut rig = Rig::new().await;
    rig.configure("budget.day_usd = 50");
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    rig.run(&[
        "new",
        "--agent",
        "claude",
        "--model",
        "claude-novel-9",
        "--wait",
        "one",
    ])
    .await;
    let id = rig.list().await.remove(0).id;

    window
        .click(
            &format!("{} [data-badge=warning]", card("idle", id.as_str())),
            "",
        )
        .await;

    window
        .shows(
            &format!("{} [data-budget]", card("idle", id.as_str())),
            "Smoor has no price for claude-novel-9",
        )
        .await;
    window
        .click(
            &format!("{} button", card("idle", id.as_str())),
            "Continue without counting cost",
        )
        .await;

    rig.wait_for_session(id.as_str(), |session| session.budget_block.is_none())
        .await;
}

#[tokio::test]
async fn the_message_of_a_session_that_was_closed_while_it_waited_is_offered_for_the_next_one() {
    let mut rig = Rig::new().await;
    rig.configure("pool.max_processes = 1");
    let (_desktop, _gate) = (rig.desktop().await, rig.model.hold("slow", "So far", "."));
    let window = rig.window().await;
    window.click("header a, header button", "New session").await;
    window.type_into("dialog textarea", "typed before").await;
    window.click("dialog button", "Cancel").await;
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    let waiting = rig
        .session(&["new", "--agent", "claude", "a long prompt"])
        .await
        .id;

    open_session(&window, waiting.as_str()).await;
    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Close").await;

    window.click("[data-saved-draft] a", "New session").await;
    let draft = async || {
        window
            .run(
                "return document.querySelector('dialog textarea')?.value",
                [],
            )
            .await
    };
    poll_until("the draft", async || {
        (draft().await == "typed before\n\na long prompt").then_some(())
    })
    .await;
}
