//! Sessions that come to a terminal from chat or from outside Smoor, and that go back to chat.

use pretty_assertions::assert_eq;
use smoor_api::BoardMirror;
use smoor_core::conversation::{Entry, Role};
use smoor_core::session::{Interface, ParkCause};
use smoor_testkit::{ModelRequest, Tmux, is_alive};

use super::{Pane, is_running};
use crate::rig::{AGENTS, Rig};

/// Asserts that `request` read all of the `earlier` request from the prompt cache.
#[track_caller]
fn assert_continues_cache(request: &ModelRequest, earlier: &ModelRequest, agent: &str) {
    let (read, cached) = (
        request.charged.unwrap().cache_read,
        earlier.charged.unwrap().prompt(),
    );
    assert!(
        read >= cached,
        "{agent} read {read} of {cached} cached tokens"
    );
}

#[tokio::test]
async fn a_switch_to_the_terminal_and_back_keeps_the_id_the_history_and_the_cache() {
    for agent in AGENTS {
        let rig = Rig::for_terminals().await;
        rig.model.start_caching();
        let _engine = rig.serve().await;
        let gate = rig.model.hold("one", "Reply to: one", "");
        let chat = rig.session(&["new", "--agent", agent, "one"]).await;
        let id = chat.id.as_str();

        let waiting = rig.session(&["switch", id, "terminal"]).await;
        assert_eq!(
            (waiting.interface, waiting.next_interface, waiting.pid),
            (Interface::Chat, Some(Interface::Terminal), chat.pid)
        );
        gate.open();
        let terminal = rig
            .wait_for_session(id, |session| {
                session.interface == Interface::Terminal && is_running(session)
            })
            .await;
        assert!(!is_alive(chat.pid.unwrap()), "{agent}");
        let first = rig.model.take_requests("one").pop().unwrap();

        let pane = Pane::attach(&rig, id).await;
        pane.shows("Reply to: one").await;
        let second = pane.say("two").await;
        assert_eq!(second.prompts(), ["one", "two"], "{agent}");
        assert_continues_cache(&second, &first, agent);

        rig.session(&["switch", id, "chat"]).await;
        rig.wait_for_session(id, |session| {
            session.interface == Interface::Chat && is_running(session)
        })
        .await;
        assert!(!is_alive(terminal.pid.unwrap()), "{agent}");
        assert_eq!(pane.exit_status().await, 0, "{agent}");
        rig.send(id, "three").await;
        let third = rig.model.take_requests("three").pop().unwrap();
        assert_eq!(third.prompts(), ["one", "two", "three"], "{agent}");
        assert_continues_cache(&third, &second, agent);

        let ids: Vec<_> = rig
            .list()
            .await
            .into_iter()
            .map(|session| session.id)
            .collect();
        assert_eq!(ids, std::slice::from_ref(&chat.id), "{agent}");
    }
}

#[tokio::test]
async fn an_adopted_session_is_left_alone_until_it_exits_and_then_opens_in_a_terminal() {
    for command in [&["claude", "one"][..], &["codex", "--no-daemon", "one"]] {
        let (rig, agent) = (Rig::for_terminals().await, command[0]);
        let _engine = rig.serve().await;
        let outside = Tmux::run(&rig.home, &rig.project, command).await;
        let find_external = |board: &BoardMirror| {
            let mut sessions = board.sessions.values();
            sessions.find(|session| session.external).cloned()
        };
        let external = rig
            .wait_for_board("an external session", find_external)
            .await;
        let id = external.id.as_str();
        outside
            .wait_for("the reply to be saved", async || {
                let log: Vec<Entry> = rig.json(0, &["log", id]).await;
                log.iter()
                    .any(|entry| entry.role == Role::Assistant)
                    .then_some(())
            })
            .await;

        rig.refused("already_open", &["switch", id, "terminal"])
            .await;
        let marked = rig.session(&["adopt", id]).await;
        assert_eq!(
            (marked.adopts_on_exit, marked.external, marked.pid),
            (true, true, external.pid)
        );

        outside.close().await;
        let adopted = rig
            .wait_for_session(id, |session| session.parked.is_some())
            .await;
        assert_eq!(
            (adopted.parked.unwrap().cause, adopted.interface),
            (ParkCause::Adopted, Interface::Terminal)
        );
        let request = Pane::attach(&rig, id).await.say("two").await;
        assert_eq!(request.prompts(), ["one", "two"], "{agent}");
    }
}
