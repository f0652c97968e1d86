//! The engine as a whole: its pool, its lock and its end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::session::{ParkCause, State};
use smoor_testkit::{Reply, Running, is_alive, look_until};

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_burst_of_requests_does_not_overshoot_the_cap() {
    let rig = Rig::new().await;
    rig.configure("[pool]\nmax_processes = 2\n");
    let _engine = rig.serve().await;
    let _running = rig.model.hold("work", "Working", ".");
    let new = async || rig.run(&["new", "--agent", "claude", "work"]).await;
    let mut outputs = <[_; 4]>::from(tokio::join!(new(), new(), new(), new()));
    outputs.sort_by_key(|output| output.code);
    assert_eq!(outputs.each_ref().map(|output| output.code), [0, 0, 3, 3]);
    assert_says(&outputs[3].stderr, &["2 of 2", "Park or close a session"]);

    let sessions = rig.list().await;
    assert_eq!((sessions.len(), rig.status().await.pool.used), (2, 2));
    rig.session(&["close", sessions[0].id.as_str()]).await;
    assert_eq!(new().await.code, 0);
}

#[tokio::test]
async fn a_quit_parks_every_session_and_leaves_no_child_or_grandchild() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let idle = rig.start("one").await;
    let command = "sh -c 'trap \"\" TERM; echo $$ > sleeper; exec sleep 600'";
    rig.model.on("sleep", Reply::call("Bash", json!({"command": command, "run_in_background": true})));
    let id = rig.start("sleep").await.id;
    let busy = rig.session(&["answer", id.as_str(), "--wait", "allow"]).await;
    assert_eq!((busy.state, busy.in_turn, busy.background), (State::Live, false, 1));
    let read_pid = async || fs::read_to_string(rig.project.join("sleeper")).ok()?.trim().parse().ok();
    let sleeper = look_until("the command to start", read_pid).await;
    let requests = rig.model.requests().len();

    assert_eq!(engine.terminate().await.code(), Some(0));
    assert_eq!([idle.pid.unwrap(), busy.pid.unwrap(), sleeper].map(is_alive), [false; 3]);
    let causes: Vec<_> = rig.list().await.iter().map(|session| session.parked.unwrap().cause).collect();
    assert_eq!((causes, rig.model.requests().len()), (vec![ParkCause::Quit; 2], requests));

    let _engine = rig.serve().await;
    rig.send(idle.id.as_str(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn after_a_kill_the_next_start_finds_the_session_parked() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let session = rig.start("one").await;
    engine.kill().await;
    // With its input closed, an idle agent ends by itself.
    look_until("the agent to end", async || (!is_alive(session.pid.unwrap())).then_some(())).await;

    let _engine = rig.serve().await;
    let parked = rig.session(&["show", session.id.as_str()]).await;
    assert_eq!((parked.state, parked.parked.unwrap().cause), (State::Parked, ParkCause::Interrupted));
    rig.send(session.id.as_str(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn a_second_serve_is_refused_and_leaves_the_first_at_work() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    assert_says(&rig.refused("already_running", &["serve"]).await, &[".local/share/smoor", "quit it first"]);
    assert_eq!(rig.status().await.pid, engine.pid());
}

#[tokio::test]
async fn only_the_user_can_reach_the_data() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.status().await;
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let data = rig.home.path(".local/share/smoor");
    assert_eq!(mode(&data), 0o700);
    for file in fs::read_dir(data).unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(mode(&file), 0o600, "{}", file.display());
    }
}

#[tokio::test]
async fn smoor_home_holds_the_data_and_the_settings_however_long_its_path_is() {
    let mut rig = Rig::new().await;
    let folder = "a folder with a long name ".repeat(6);
    rig.home.write(format!("{folder}/config.toml"), "pool.max_processes = 3");
    rig.home.set("SMOOR_HOME", rig.home.path(&folder));
    let _engine = Running::start(rig.home.command(&rig.smoorctl).arg("serve").stderr(Stdio::null()));
    look_until("the engine to listen", async || (rig.run(&["status"]).await.code == 0).then_some(())).await;
    assert_eq!(rig.status().await.pool.cap, 3);
    assert_eq!([rig.home.path(&folder).join("smoor.db").exists(), rig.home.path(".local").exists()], [true, false]);
}
