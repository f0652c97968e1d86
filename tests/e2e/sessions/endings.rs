//! The ways in which a hosted session's process can end. `/clear` is tested in `hosting`.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::session::{Attention, CloseCause, ParkCause, State};
use smoor_core::tasks::{Task, TaskStatus};
use smoor_testkit::{Reply, Signal, is_alive, poll_until, signal};

use crate::rig::{AGENTS, Rig, assert_says};

/// A command that starts a detached job, which has its own process session and no parent, and
/// ignores SIGTERM.
const DETACHED: &str =
    "(setsid sh -c 'trap \"\" TERM; echo $$ > detached; exec sleep 600' >/dev/null 2>&1 &)";

/// Starts a session with two descendants, and returns their pids: a detached job, which is the
/// user's, and a running command, which is the agent's.
async fn with_two_descendants(rig: &Rig, agent: &str) -> (Session, [u32; 2]) {
    rig.home.install("setsid");
    let command = format!("{DETACHED}; sh -c 'trap \"\" TERM; echo $$ > sleeper; exec sleep 600'");
    let session = rig.start_in_background(agent, &command).await;
    (
        session,
        [
            rig.read_pid_file("detached").await,
            rig.read_pid_file("sleeper").await,
        ],
    )
}

/// Starts a session, and waits until its first reply is on disk.
async fn written(rig: &Rig, agent: &str) -> Session {
    let id = rig.start_with(agent, "one").await.id;
    rig.wait_for_session(id.as_str(), |session| session.cost_usd > Some(0.0))
        .await
}

async fn crash_and_reopen(rig: &Rig, session: &Session) -> Session {
    signal(session.pid.unwrap(), Signal::KILL);
    rig.wait_for_session(session.id.as_str(), |reopened| {
        reopened.pid != session.pid && reopened.state == State::Idle
    })
    .await
}

#[tokio::test]
async fn a_crash_in_mid_turn_is_reopened_with_nothing_sent_and_a_second_one_closes_it() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let engine = rig.serve().await;
        let first = written(&rig, agent).await;
        let (id, _gate) = (first.id.as_str(), rig.model.hold("slow", "So far", "."));
        rig.session(&["send", id, "slow"]).await;
        poll_until("the request", async || {
            (rig.model.requests().len() == 2).then_some(())
        })
        .await;

        let reopened = crash_and_reopen(&rig, &first).await;
        assert_eq!(
            (reopened.attention, engine.children()),
            (Some(Attention::Error), vec![reopened.pid.unwrap()])
        );
        assert_says(&reopened.error.unwrap(), &["signal 9", "restarts it once"]);

        signal(reopened.pid.unwrap(), Signal::KILL);
        let closed = rig
            .wait_for_session(id, |session| session.state == State::Closed)
            .await;
        assert_eq!(
            (closed.closed.unwrap().cause, closed.title.as_str()),
            (CloseCause::Crashed, "one")
        );
        assert_eq!(
            (
                rig.model.requests().len(),
                rig.status().await.pool.used,
                engine.children()
            ),
            (2, 0, vec![])
        );
        rig.session(&["restore", id]).await;
        rig.send(id, "two").await;
        assert!(rig.model.last_request().mentions("Reply to: one"));
    }
}

#[tokio::test]
async fn a_crash_stops_the_agents_commands_but_no_detached_job_and_withdraws_its_prompts() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let (session, descendants) = with_two_descendants(&rig, agent).await;
        rig.model.on("ask", Reply::command(agent, "touch made"));
        assert_eq!(rig.send(session.id.as_str(), "ask").await.prompts.len(), 1);

        assert_eq!(crash_and_reopen(&rig, &session).await.prompts, []);
        let tasks: Vec<Task> = rig.json(0, &["tasks", session.id.as_str()]).await;
        assert_eq!(
            (tasks[0].status, descendants.map(is_alive)),
            (TaskStatus::Stopped, [true, false]),
            "{agent}"
        );
    }
}

#[tokio::test]
async fn a_second_crash_only_parks_a_pinned_session_and_so_does_a_reopen_that_is_refused() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let kept = written(&rig, "claude").await;
    rig.session(&["keep", kept.id.as_str(), "on"]).await;
    signal(
        crash_and_reopen(&rig, &kept).await.pid.unwrap(),
        Signal::KILL,
    );
    let parked = rig
        .wait_for_session(kept.id.as_str(), |session| {
            session.state == State::Parked && session.phase.is_none()
        })
        .await;
    assert_says(&parked.error.unwrap(), &["crashed again"]);

    let orphaned = written(&rig, "claude").await;
    fs::remove_file(rig.home.path("bin/claude")).unwrap();
    assert_eq!(
        rig.send(orphaned.id.as_str(), "two").await.error,
        None,
        "its removal does not touch what runs"
    );
    signal(orphaned.pid.unwrap(), Signal::KILL);
    let parked = rig
        .wait_for_session(orphaned.id.as_str(), |session| session.refusal.is_some())
        .await;
    assert_eq!(
        (parked.parked.unwrap().cause, rig.status().await.pool.used),
        (ParkCause::Crashed, 0)
    );
    assert_says(
        &parked.refusal.unwrap().message,
        &["Claude Code was not found"],
    );
}

#[tokio::test]
async fn an_agent_that_exits_with_zero_unasked_is_closed_as_deliberate() {
    for (agent, polite) in [("claude", Signal::INT), ("codex", Signal::TERM)] {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let session = written(&rig, agent).await;
        signal(session.pid.unwrap(), polite);
        let closed = rig
            .wait_for_session(session.id.as_str(), |session| {
                session.state == State::Closed && session.phase.is_none()
            })
            .await;
        assert_eq!(
            (
                closed.closed.unwrap().cause,
                closed.verdict.unwrap().restorable
            ),
            (CloseCause::Exited, true)
        );
    }
}

#[tokio::test]
async fn a_close_or_a_quit_leaves_only_detached_jobs_and_causes_no_request() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let (idle, mut jobs) = (rig.start("one").await, Vec::new());
    for agent in AGENTS {
        let (closed, descendants) = with_two_descendants(&rig, agent).await;
        rig.session(&["close", closed.id.as_str()]).await;
        assert_eq!(descendants.map(is_alive), [true, false], "{agent}");
        jobs.push(with_two_descendants(&rig, agent).await.1[0]);
    }
    let processes = engine.descendants();

    assert_eq!(engine.terminate().await.code(), Some(0));
    assert_eq!(
        (
            processes.into_iter().any(is_alive),
            jobs.into_iter().all(is_alive)
        ),
        (false, true)
    );
    let causes: Vec<_> = rig
        .list()
        .await
        .iter()
        .filter_map(|session| Some(session.parked?.cause))
        .collect();
    assert_eq!(
        (causes, rig.model.requests().len()),
        (vec![ParkCause::Quit; 3], 1 + 4 * 2)
    );

    let _engine = rig.serve().await;
    rig.send(idle.id.as_str(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn after_a_kill_the_next_start_stops_the_agents_commands_and_finds_the_sessions_parked() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let (claude, of_claude) = with_two_descendants(&rig, "claude").await;
    let (codex, of_codex) = with_two_descendants(&rig, "codex").await;
    // The agents are killed first, so that they have no chance to stop their commands.
    signal(engine.pid(), Signal::STOP);
    for session in [&claude, &codex] {
        signal(session.pid.unwrap(), Signal::KILL);
    }
    engine.kill().await;
    assert!(is_alive(of_claude[1]));

    let _engine = rig.serve().await;
    for (session, descendants) in [(claude, of_claude), (codex, of_codex)] {
        assert_eq!(
            rig.show(session.id.as_str()).await.parked.unwrap().cause,
            ParkCause::Interrupted
        );
        assert_eq!(
            (is_alive(session.pid.unwrap()), descendants.map(is_alive)),
            (false, [true, false])
        );
        rig.send(session.id.as_str(), "two").await;
        assert!(rig.model.last_request().mentions("The tool has answered."));
    }
}

#[tokio::test]
async fn an_agent_that_is_frozen_counts_as_crashed_and_is_killed_although_it_ignores_sigterm() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let frozen = written(&rig, "codex").await;
    signal(frozen.pid.unwrap(), Signal::STOP);
    rig.configure("pool.probe_every = \"100ms\"");
    let stopping = rig
        .wait_for_session(frozen.id.as_str(), |session| session.phase.is_some())
        .await;
    rig.configure("");
    let reopened = rig
        .wait_for_session(frozen.id.as_str(), |session| {
            session.state == State::Idle && session.pid != stopping.pid
        })
        .await;
    assert_says(&reopened.error.unwrap(), &["stopped responding"]);
    assert!(!is_alive(frozen.pid.unwrap()));
}

#[tokio::test]
async fn an_agent_that_is_killed_before_its_first_write_starts_afresh_with_its_first_message() {
    let rig = Rig::new().await;
    let hook = "[ -e ~/once ] || { touch ~/once; echo $$ > hook; exec sleep 600; }";
    let hooks = json!({"UserPromptSubmit": [{"hooks": [{"type": "command", "command": hook}]}]});
    rig.home
        .write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    let _engine = rig.serve().await;
    let session = rig.session(&["new", "--agent", "claude", "hello"]).await;
    let id = session.id.as_str();
    rig.read_pid_file("hook").await;

    signal(session.pid.unwrap(), Signal::KILL);

    let waiting = rig
        .wait_for_session(id, |session| !session.queued.is_empty())
        .await;
    assert_eq!(
        (waiting.state, waiting.unsent, rig.model.requests().len()),
        (State::Parked, vec![], 0)
    );
    rig.session(&["queued", id, "confirm"]).await;
    rig.wait_for_board("the reply", |board| {
        board
            .sessions
            .values()
            .find_map(|session| session.last_reply.clone())
    })
    .await;
    rig.send(id, "two").await;
    assert_eq!(
        (rig.model.last_request().prompts(), rig.list().await.len()),
        (vec!["hello".into(), "two".into()], 1)
    );
}

#[tokio::test]
async fn what_needed_the_user_is_still_marked_after_a_restart() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    rig.model.on("ask", Reply::bash("touch made"));
    let (finished, asking) = (rig.start("one").await.id, rig.start("ask").await.id);

    engine.terminate().await;

    let _engine = rig.serve().await;
    assert_eq!(
        rig.show(finished.as_str()).await.attention,
        Some(Attention::Finished)
    );
    assert_says(
        &rig.show(asking.as_str()).await.error.unwrap(),
        &["waiting for your answer"],
    );
}
