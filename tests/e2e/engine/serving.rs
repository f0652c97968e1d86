//! The engine's socket, lock and files.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_api::{BoardUpdate, WatchRequest};
use smoor_testkit::{TestProcess, poll_until};

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn one_client_too_many_is_told_of_the_limit_until_one_leaves() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let (client, mut watchers) = (rig.client().await, Vec::new());
    let admitted = async || {
        let mut watcher = client.subscribe(WatchRequest::default()).await.ok()?;
        watcher.next().await.is_ok().then_some(watcher)
    };
    while watchers.len() < 128 {
        watchers.push(poll_until("a place", &admitted).await);
    }
    let turned_away = rig.run(&["status"]).await;
    assert_eq!(turned_away.code, 1);
    assert_says(&turned_away.stderr, &["128"]);
    watchers.pop();
    poll_until("a place", admitted).await;
}

#[tokio::test]
async fn events_are_the_board_and_then_its_numbered_changes() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    rig.sync().await;
    let mut events = TestProcess::start(rig.home.command(&rig.smoorctl).arg("events"));
    let mut last: BoardUpdate = serde_json::from_str(&events.read_line().await).unwrap();
    assert_eq!(
        (last.snapshot, last.sessions[0].title.as_str()),
        (true, "one")
    );
    rig.session(&["rename", past.id(), "Renamed"]).await;
    while last
        .sessions
        .iter()
        .all(|session| session.title != "Renamed")
    {
        let next: BoardUpdate = serde_json::from_str(&events.read_line().await).unwrap();
        assert_eq!((next.snapshot, next.number), (false, last.number + 1));
        last = next;
    }
}

#[tokio::test]
async fn a_second_serve_is_refused_and_leaves_the_first_at_work() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    assert_says(
        &rig.refused("already_running", &["serve"]).await,
        &[".local/share/smoor", "quit it first"],
    );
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
    for file in fs::read_dir(data)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        assert_eq!(mode(&file), 0o600, "{}", file.display());
    }
}

#[tokio::test]
async fn smoor_home_holds_the_data_and_the_settings_however_long_its_path_is() {
    let mut rig = Rig::new().await;
    let folder = "a folder with a long name ".repeat(6);
    rig.home
        .write(format!("{folder}/config.toml"), "pool.max_processes = 3");
    rig.home.set("SMOOR_HOME", rig.home.path(&folder));
    let _engine = TestProcess::start(
        rig.home
            .command(&rig.smoorctl)
            .arg("serve")
            .stderr(Stdio::null()),
    );
    poll_until("the engine to listen", async || {
        (rig.run(&["status"]).await.code == 0).then_some(())
    })
    .await;
    assert_eq!(rig.status().await.pool.cap, 3);
    assert_eq!(
        [
            rig.home.path(&folder).join("smoor.db").exists(),
            rig.home.path(".local").exists()
        ],
        [true, false]
    );
}
