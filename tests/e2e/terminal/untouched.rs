//! Terminals that have had no turn.

use pretty_assertions::assert_eq;
use smoor_api::{BoardMirror, DraftRequest};
use smoor_testkit::poll_until;

use super::{Pane, is_running};
use crate::rig::{AGENTS, Rig};

#[tokio::test]
async fn an_untouched_terminal_can_be_parked_and_wakes_as_a_new_conversation() {
    for agent in AGENTS {
        let rig = Rig::for_terminals().await;
        let _engine = rig.serve().await;
        let first = rig.session(&["new", "--agent", agent, "--terminal"]).await;
        let parked = rig.session(&["park", first.id.as_str()]).await;
        assert_eq!((parked.pid, parked.refusal), (None, None), "{agent}");

        let tmux = rig.smoorctl_in_pane(&["attach", first.id.as_str()]).await;
        let find_running = |board: &BoardMirror| {
            let mut sessions = board.sessions.values();
            sessions.find(|session| is_running(session)).cloned()
        };
        let woken = rig
            .wait_for_board("the terminal to wake", find_running)
            .await;
        let pane = Pane::showing(&rig, tmux, woken.id.as_str());
        pane.shows_message_field().await;
        assert_eq!(pane.say("one").await.prompts(), ["one"], "{agent}");

        assert_eq!(rig.show(first.id.as_str()).await.id, woken.id, "{agent}");
        assert_eq!(rig.list().await.len(), 1, "{agent}");
    }
}

#[tokio::test]
async fn closing_an_untouched_terminal_removes_its_card_and_worktree_and_keeps_its_draft() {
    let rig = Rig::for_terminals().await;
    rig.commit_project().await;
    let _engine = rig.serve().await;
    let pane = Pane::start(&rig, &["run", "claude", "--worktree"]).await;
    let worktree = rig.show(&pane.id).await.cwd.unwrap();
    pane.paste("half a thought").await;
    pane.shows("half a thought").await;

    rig.session(&["close", &pane.id]).await;
    assert_eq!(rig.list().await, []);
    poll_until("the worktree to be removed", async || {
        (!worktree.exists()).then_some(())
    })
    .await;
    let client = rig.client().await;
    poll_until("the draft to be moved", async || {
        let draft = client.call(DraftRequest { key: "new".into() }).await;
        (draft.unwrap().text == "half a thought").then_some(())
    })
    .await;
}
