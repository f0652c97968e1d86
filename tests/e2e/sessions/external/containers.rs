//! Sessions that run in a container or on another machine.

use std::fs;
use std::time::Duration;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_core::session::{CloseCause, Location, State};
use smoor_system::processes::{self, StopSignal};
use smoor_testkit::AppServer;

use super::is;
use crate::rig::{AGENTS, Rig, assert_says};

/// Makes an agent start as process 1 of a pid namespace of its own, as it does in a container.
fn put_in_container(rig: &Rig, agent: &str) {
    let link = format!("bin/{agent}");
    let real = rig.home.path(&link).canonicalize().unwrap();
    fs::remove_file(rig.home.path(&link)).unwrap();
    rig.home.install("unshare");
    let unshare = "unshare --user --map-current-user --pid --fork --mount-proc --kill-child";
    rig.home
        .script(&link, &format!("exec {unshare} {} \"$@\"", real.display()));
}

#[tokio::test]
async fn a_session_in_a_container_is_open_elsewhere_until_the_container_is_killed() {
    let rig = Rig::with_codex().await;
    let (past, thread) = (
        rig.save_transcript(&["one"]),
        rig.run_codex_thread(json!({}), &["two"]).await,
    );
    let _engine = rig.serve().await;
    for agent in AGENTS {
        put_in_container(&rig, agent);
    }
    let (claude, mut codex) = (
        rig.open_elsewhere(past.id()).await,
        AppServer::start(&rig.home).await,
    );
    codex.resume(&thread).await.unwrap();
    for (id, container) in [(past.id(), claude.pid()), (&thread, codex.pid())] {
        let session = rig.wait_for_session(id, |session| session.external).await;
        assert_eq!(session.location, Some(Location::Container));
        assert_eq!(
            processes::find(session.pid.unwrap()).unwrap().parent,
            container
        );
        rig.refused("already_open", &["restore", id]).await;
        assert_says(&rig.run(&["focus", id]).await.stdout, &["in a container"]);

        let agent = processes::open(&processes::find(session.pid.unwrap()).unwrap()).unwrap();
        assert!(processes::signal_and_wait(
            Duration::from_mins(1),
            StopSignal::Kill,
            &[agent]
        ));
        let closed = rig
            .wait_for_session(id, |session| session.state == State::Closed)
            .await;
        assert_eq!(closed.closed.unwrap().cause, CloseCause::Lost);
    }

    // Most containers have a machine id of their own.
    let entry = rig.home.path(".claude/sessions/1.json");
    let mut leftover: Value = serde_json::from_slice(&fs::read(&entry).unwrap()).unwrap();
    leftover["pidDomain"] = json!("linux:0123abcd:pid:[4026539999]");
    fs::write(&entry, leftover.to_string()).unwrap();
    assert_eq!(rig.show(past.id()).await.state, State::Closed);
}

#[tokio::test]
async fn a_session_on_another_machine_is_not_started_twice_and_its_pid_is_not_taken_for_a_local_one()
 {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let namesake = processes::find(std::process::id()).unwrap();
    let announcement = json!({
        "sessionId": past.id(), "status": "busy", "procStart": namesake.started.to_string(),
        "pidDomain": "linux:0123abcd:pid:[4026531836]",
    });
    let entry = rig.home.write(
        format!(".claude/sessions/{}.json", namesake.pid),
        announcement.to_string(),
    );
    let session = rig.wait_for_session(past.id(), is(State::Live)).await;
    assert_eq!(
        (session.pid, session.location),
        (
            None,
            Some(Location::Remote {
                entry: entry.clone()
            })
        )
    );
    for command in ["restore", "resume"] {
        assert_says(
            &rig.refused("open_remotely", &[command, past.id()]).await,
            &[entry.to_str().unwrap()],
        );
    }
    assert_says(
        &rig.run(&["focus", past.id()]).await.stdout,
        &["another machine", entry.to_str().unwrap()],
    );

    fs::remove_file(entry).unwrap();
    assert_eq!(
        rig.session(&["restore", past.id()]).await.state,
        State::Idle
    );
}
