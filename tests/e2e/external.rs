//! The real agents, run by another program than Smoor.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::conversation::Entry;
use smoor_core::session::{Attention, CloseCause, State};
use smoor_testkit::{AppServer, Reply, Rollout, is_alive};

use crate::rig::Rig;

fn is(state: State) -> impl Fn(&Session) -> bool {
    move |session| session.external && session.state == state
}

#[tokio::test]
async fn claude_code_in_another_program_is_followed_and_closes_when_it_is_killed() {
    let rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    let _engine = rig.serve().await;
    let mut claude = rig.open_elsewhere(past.id()).await;
    let idle = rig.becomes(past.id(), is(State::Idle)).await;
    assert_eq!((idle.hosted, idle.pid, rig.status().await.pool.used), (false, Some(claude.pid()), 0));

    let gate = rig.model.hold("two", "So far", ", so good");
    let say = |text| json!({"type": "user", "message": {"role": "user", "content": text}}).to_string();
    claude.write_line(&say("two")).await;
    rig.becomes(past.id(), is(State::Live)).await;
    rig.refused("already_open", &["close", past.id()]).await;
    gate.open();
    rig.becomes(past.id(), |it| it.attention == Some(Attention::Finished) && it.cost_usd > idle.cost_usd).await;

    rig.model.on("make it", Reply::bash("touch made"));
    claude.write_line(&say("make it")).await;
    rig.becomes(past.id(), |it| it.attention == Some(Attention::Permission)).await;
    claude.kill().await;
    let closed = rig.becomes(past.id(), |it| it.state == State::Closed).await;
    assert_eq!((closed.closed.unwrap().cause, closed.pid, closed.attention), (CloseCause::Exited, None, None));
}

#[tokio::test]
async fn codex_in_another_program_is_followed_counted_and_never_signalled() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let mut codex = AppServer::start(&rig.home).await;
    let id = codex.new_thread(json!({"cwd": rig.project})).await;
    let gate = rig.model.hold("one 日本語", "So far", ", so good");
    codex.begin_turn(&id, "one 日本語").await;
    let live = rig.becomes(&id, |it| is(State::Live)(it) && it.title == "one 日本語").await;
    assert_eq!((live.agent.as_str(), live.cwd.as_ref(), live.pid), ("codex", Some(&rig.project), Some(codex.pid())));
    gate.open();
    assert_eq!(rig.becomes(&id, is(State::Idle)).await.cost_usd, Some(Rollout::USD_A_REQUEST));
    let log: Vec<Entry> = rig.json(0, &["log", &id]).await;
    assert_eq!(Vec::from_iter(log.iter().map(|entry| &entry.text)), ["one 日本語", "So far, so good"]);

    engine.terminate().await;
    assert!(is_alive(codex.pid()) && is(State::Idle)(&rig.list().await[0]), "it shows with no engine too");
    let _engine = rig.serve().await;
    rig.becomes(&id, is(State::Idle)).await;
    codex.kill().await;
    rig.becomes(&id, |it| it.closed.is_some_and(|closed| closed.cause == CloseCause::Exited)).await;
    assert_eq!(rig.session(&["restore", &id]).await.state, State::Idle);
}

#[tokio::test]
async fn smoors_own_children_are_never_taken_for_external() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let shown = rig.session(&["show", id.as_str()]).await;
    assert_eq!((shown.hosted, shown.external, shown.error), (true, false, None));
}
