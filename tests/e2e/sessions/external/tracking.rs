//! Following the sessions of other programs, and noticing when those sessions are lost.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::conversation::Entry;
use smoor_core::session::{
    Activity, ActivitySource, Attention, CloseCause, Holder, Location, State,
};
use smoor_store::Store;
use smoor_testkit::{AppServer, Reply, Rollout, is_alive, poll_until};

use super::is;
use crate::rig::Rig;

#[tokio::test]
async fn claude_code_in_another_program_is_followed_and_is_lost_when_it_is_killed() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let mut claude = rig.open_elsewhere(past.id()).await;
    let idle = rig.wait_for_session(past.id(), is(State::Idle)).await;
    assert_eq!(
        (idle.hosted, idle.pid, rig.status().await.pool.used),
        (false, Some(claude.pid()), 0)
    );

    let gate = rig.model.hold("two", "So far", ", so good");
    let say =
        |text| json!({"type": "user", "message": {"role": "user", "content": text}}).to_string();
    claude.write_line(&say("two")).await;
    rig.wait_for_session(past.id(), is(State::Live)).await;
    rig.refused("already_open", &["close", past.id()]).await;
    gate.open();
    rig.wait_for_session(past.id(), |session| {
        session.attention == Some(Attention::Finished) && session.cost_usd > idle.cost_usd
    })
    .await;

    rig.model.on("make it", Reply::bash("touch made"));
    claude.write_line(&say("make it")).await;
    rig.wait_for_session(past.id(), |session| {
        session.attention == Some(Attention::Permission)
    })
    .await;
    claude.kill().await;
    let closed = rig
        .wait_for_session(past.id(), |session| session.state == State::Closed)
        .await;
    assert_eq!(
        (closed.closed.unwrap().cause, closed.pid, closed.attention),
        (CloseCause::Lost, None, None)
    );
}

#[tokio::test]
async fn codex_in_another_program_is_followed_counted_and_never_signalled() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let mut codex = AppServer::start(&rig.home).await;
    let id = codex.new_thread(json!({"cwd": rig.project})).await;
    let gate = rig.model.hold("one 日本語", "So far", ", so good");
    codex.begin_turn(&id, "one 日本語").await;
    let live = rig
        .wait_for_session(&id, |session| {
            is(State::Live)(session) && session.title == "one 日本語"
        })
        .await;
    assert_eq!(
        (live.agent.as_str(), live.cwd.as_ref(), live.pid),
        ("codex", Some(&rig.project), Some(codex.pid()))
    );
    gate.open();
    assert_eq!(
        rig.wait_for_session(&id, is(State::Idle)).await.cost_usd,
        Some(Rollout::USD_PER_REQUEST)
    );
    let log: Vec<Entry> = rig.json(0, &["log", &id]).await;
    assert_eq!(
        log.iter().map(|entry| &entry.text).collect::<Vec<_>>(),
        ["one 日本語", "So far, so good"]
    );

    engine.terminate().await;
    assert!(
        is_alive(codex.pid()) && is(State::Idle)(&rig.list().await[0]),
        "it shows with no engine too"
    );
    let _engine = rig.serve().await;
    rig.wait_for_session(&id, is(State::Idle)).await;
    codex.terminate().await;
    rig.wait_for_session(&id, |session| {
        session
            .closed
            .is_some_and(|closed| closed.cause == CloseCause::Exited)
    })
    .await;
    assert_eq!(rig.session(&["restore", &id]).await.state, State::Idle);
}

#[tokio::test]
async fn smoors_own_children_are_never_taken_for_external() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let shown = rig.session(&["show", id.as_str()]).await;
    assert_eq!(
        (shown.hosted, shown.external, shown.error),
        (true, false, None)
    );
}

#[tokio::test]
async fn sessions_killed_or_cut_off_in_mid_turn_are_lost_and_come_back_together() {
    let rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 2");
    let [watched, unwatched, left] =
        ["one", "two", "three"].map(|prompt| rig.save_transcript(&[prompt]));
    let engine = rig.serve().await;
    let mut codex = AppServer::start(&rig.home).await;
    let (thread, _gate) = (
        codex.new_thread(json!({"cwd": rig.project})).await,
        rig.model.hold("slow", "So far", "."),
    );
    codex.begin_turn(&thread, "slow").await;
    rig.wait_for_session(&thread, is(State::Live)).await;
    poll_until("its request", async || rig.model.requests().pop()).await;
    codex.kill().await;
    let [first, second, third] = [
        rig.open_elsewhere(watched.id()).await,
        rig.open_elsewhere(unwatched.id()).await,
        rig.open_elsewhere(left.id()).await,
    ];
    rig.wait_for_session(left.id(), is(State::Idle)).await;
    first.kill().await;
    third.terminate().await;
    rig.list().await;
    engine.terminate().await;
    second.kill().await;

    let _engine = rig.serve().await;
    let cause = async |id| rig.show(id).await.closed.unwrap().cause;
    let causes = [
        cause(&thread).await,
        cause(watched.id()).await,
        cause(unwatched.id()).await,
        cause(left.id()).await,
    ];
    assert_eq!(
        causes,
        [
            CloseCause::Lost,
            CloseCause::Lost,
            CloseCause::Lost,
            CloseCause::Exited
        ]
    );
    let restored: Vec<Session> = rig.json(0, &["restore-lost"]).await;
    let count = |state| {
        restored
            .iter()
            .filter(|session| session.state == state)
            .count()
    };
    assert_eq!(
        (
            count(State::Idle),
            count(State::Parked),
            rig.model.requests().len()
        ),
        (2, 1, 1)
    );
    assert_eq!(rig.json::<Vec<Session>>(0, &["restore-lost"]).await, []);
}

#[tokio::test]
async fn a_session_that_was_open_when_the_machine_went_down_is_lost() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let engine = rig.serve().await;
    let claude = rig.open_elsewhere(past.id()).await;
    rig.wait_for_session(past.id(), is(State::Idle)).await;
    rig.list().await;
    engine.terminate().await;
    claude.terminate().await;
    let store = Store::open(&rig.home.path(".local/share/smoor/smoor.db"))
        .await
        .unwrap();
    let [was_open] = &store.open_elsewhere().await.unwrap()[..] else {
        panic!("it is not on record")
    };
    let (agent, session) = (was_open.agent.clone(), was_open.session.clone());
    let holder = Holder {
        agent,
        session,
        pid: Some(was_open.pid),
        location: Location::Local,
        activity_source: ActivitySource::Reported(Activity::Idle),
    };
    store
        .save_open_elsewhere(&[holder], "an earlier boot")
        .await
        .unwrap();
    store.close().await;

    let _engine = rig.serve().await;
    assert_eq!(
        rig.show(past.id()).await.closed.unwrap().cause,
        CloseCause::Lost
    );
}
