//! `smoorctl resume` in a real terminal, with each agent's own UI.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::{AppServer, Tmux, Transcript, is_alive};

use crate::rig::Rig;

/// Marks both agents' first-run screens as done. This must happen before any agent runs, because a
/// running agent would overwrite the files.
fn skip_first_run_screens(rig: Rig) -> Rig {
    rig.home.skip_onboarding(&rig.project);
    rig
}

async fn resume<'a>(rig: &'a Rig, id: &str) -> Tmux<'a> {
    Tmux::run(
        &rig.home,
        &rig.home.path(""),
        &[rig.smoorctl.to_str().unwrap(), "resume", id],
    )
    .await
}

#[tokio::test]
async fn an_idle_session_is_parked_and_goes_on_in_the_terminal_as_an_external_one() {
    let rig = skip_first_run_screens(Rig::new().await);
    let _engine = rig.serve().await;
    let hosted = rig.start("one").await;
    let terminal = resume(&rig, hosted.id.as_str()).await;
    terminal.shows("Reply to: one").await;
    let external = rig
        .wait_for_session(hosted.id.as_str(), |session| session.external)
        .await;
    assert_eq!(
        (is_alive(hosted.pid.unwrap()), external.pid),
        (false, Some(terminal.pid().await))
    );
    rig.refused("already_open", &["resume", hosted.id.as_str()])
        .await;

    terminal.enter("second").await;
    terminal.shows("Reply to: second").await;
    assert_eq!(
        rig.model.take_requests("second")[0].prompts(),
        ["one", "second"]
    );
}

#[tokio::test]
async fn with_no_engine_a_deleted_session_is_taken_from_the_vault_and_the_lock_is_let_go() {
    let rig = skip_first_run_screens(Rig::new().await);
    let past = rig.save_transcript(&["one"]);
    rig.sync().await;
    fs::remove_file(rig.home.transcript(past.id())).unwrap();
    let terminal = resume(&rig, past.id()).await;
    terminal.shows("ONE").await;
    let _engine = rig.serve().await;
    rig.wait_for_session(past.id(), |session| session.external)
        .await;
}

#[tokio::test]
async fn an_archived_codex_thread_opens_in_codexs_own_ui() {
    let rig = skip_first_run_screens(Rig::with_codex().await);
    let id = rig.run_codex_thread(json!({}), &["one"]).await;
    let mut codex = AppServer::start(&rig.home).await;
    codex
        .request("thread/archive", json!({"threadId": id}))
        .await;
    codex.terminate().await;
    let terminal = resume(&rig, &id).await;
    terminal.shows("Reply to: one").await;
    terminal.enter("second").await;
    terminal.shows("Reply to: second").await;
    assert_eq!(
        rig.model.take_requests("second")[0].prompts(),
        ["one", "second"]
    );
}

#[tokio::test]
async fn a_damaged_or_live_session_never_reaches_a_terminal() {
    let rig = skip_first_run_screens(Rig::new().await);
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two"]).without("ONE");
    rig.home.save(&damaged);
    rig.refused("damaged", &["resume", damaged.id()]).await;

    let (_engine, _gate) = (rig.serve().await, rig.model.hold("slow", "So far", "."));
    let live = rig.session(&["new", "--agent", "claude", "slow"]).await;
    rig.refused("live", &["resume", live.id.as_str()]).await;
    assert!(is_alive(live.pid.unwrap()));
}
