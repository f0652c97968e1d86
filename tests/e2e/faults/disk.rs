//! Tries each action that writes while the disk is full or another program has locked the database.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::SaveDraftRequest;
use smoor_core::session::State;
use smoor_testkit::{TestProcess, Transcript, poll_until};
use sqlx::Connection;
use walkdir::WalkDir;

use super::{DATABASE, assert_intact, connect};
use crate::rig::{Rig, assert_says};

struct Board {
    idle: String,
    parked: String,
    closed: String,
}

impl Board {
    async fn of(rig: &Rig) -> Self {
        let [parked, closed] =
            ["parked", "closed"].map(|prompt| rig.save_transcript(&[prompt]).id().to_owned());
        rig.session(&["restore", &parked, "--parked"]).await;
        let idle = rig.start("idle").await.id.to_string();
        rig.sync().await;
        Self {
            idle,
            parked,
            closed,
        }
    }

    fn steps(&self) -> Vec<Vec<&str>> {
        let Self {
            idle,
            parked,
            closed,
        } = self;
        vec![
            vec!["new", "--agent", "claude", "hello"],
            vec!["send", parked, "hello"],
            vec!["rename", parked, "Renamed"],
            vec!["keep", parked, "on"],
            vec!["budget", parked, "5"],
            vec!["warm", parked, "2h"],
            vec!["set", parked, "--permission-mode", "plan"],
            vec!["close", parked],
            vec!["restore", closed, "--parked"],
            vec!["restore", closed],
            vec!["forget", closed],
            vec!["park", idle],
            vec!["close", idle],
        ]
    }

    /// Asserts that each action is refused with `cause`, and changes nothing that the user can see.
    async fn assert_all_are_refused(&self, rig: &Rig, cause: &str) {
        let (before, requests) = (choices(rig).await, rig.model.requests().len());
        for step in self.steps() {
            let output = rig.run(&step).await;
            assert!(
                matches!(output.code, 1 | 3) && output.stderr.contains(cause),
                "{step:?}: {output:#?}"
            );
            assert_eq!(choices(rig).await, before, "{step:?}");
        }
        let draft = SaveDraftRequest {
            key: "new".into(),
            text: Some("draft".into()),
            images: None,
        };
        let client = smoor_api::Client::new(rig.socket());
        assert_says(&client.call(draft).await.unwrap_err().message, &[cause]);
        assert_eq!(rig.model.requests().len(), requests);
    }

    /// Asserts that usage from during the fault is counted once, and that each action works again.
    async fn assert_recovered(&self, rig: &Rig) {
        assert_eq!(rig.sync().await.files_flawed, 0);
        assert_eq!(
            (rig.spend_by_session().await, rig.status().await.notices),
            (rig.spend_from_fresh_scan().await, Vec::new())
        );
        rig.send(&self.parked, "again").await;
        assert_eq!(rig.model.last_request().prompts(), ["parked", "again"]);
        assert_eq!(
            rig.session(&["close", &self.idle]).await.state,
            State::Closed
        );
        rig.session(&["forget", &self.closed]).await;
    }
}

/// Returns what the user has set for each session. It reads the board that the engine pushes, so
/// that it starts no scan.
async fn choices(rig: &Rig) -> Vec<Value> {
    let of = |session: &smoor_api::Session| {
        json!([
            session.id,
            session.state,
            session.title,
            session.kept,
            session.warm.mode,
            session.budget.is_some(),
            session.permission_mode
        ])
    };
    let mut choices = rig
        .wait_for_board("the board", |board| {
            Some(board.sessions.values().map(of).collect::<Vec<_>>())
        })
        .await;
    choices.sort_by_key(Value::to_string);
    choices
}

#[tokio::test]
async fn a_locked_database_refuses_each_step_and_loses_nothing() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let board = Board::of(&rig).await;
    let mut other = connect(&rig.home.path(DATABASE)).await;
    let lock = other.begin_with("BEGIN IMMEDIATE").await.unwrap();
    board.assert_all_are_refused(&rig, "locked").await;
    rig.save_transcript(&["meanwhile"]);
    assert_says(&rig.run(&["sync"]).await.stderr, &["locked"]);
    lock.rollback().await.unwrap();
    board.assert_recovered(&rig).await;
}

#[tokio::test]
async fn a_full_disk_refuses_each_step_and_loses_nothing() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    for tool in ["mount", "unshare"] {
        rig.home.install(tool);
    }
    let (disk, script) = (
        rig.home.folder("disk"),
        r#"mount -t tmpfs -o size=8m small "$1" && exec "$2" serve"#,
    );
    let mut command = rig.home.command(rig.home.path("bin/unshare"));
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, "sh"])
        .args([&disk, &rig.smoorctl]);
    let engine = TestProcess::start(command.env("SMOOR_HOME", &disk).stderr(Stdio::null()));
    // Only the engine sees that disk, so all others reach it through the engine's root.
    let disk = format!("/proc/{}/root{}", engine.pid(), disk.display());
    poll_until("the engine", async || {
        fs::exists(format!("{disk}/smoor.sock"))
            .unwrap()
            .then_some(())
    })
    .await;
    rig.home.folder(".local/share");
    std::os::unix::fs::symlink(&disk, rig.home.path(".local/share/smoor")).unwrap();
    rig.home.set("SMOOR_HOME", &disk);

    let (board, filler) = (Board::of(&rig).await, format!("{disk}/filler"));
    io::copy(&mut io::repeat(1), &mut File::create(&filler).unwrap()).unwrap_err();
    board.assert_all_are_refused(&rig, "full").await;
    rig.save_transcript(&["meanwhile"]);
    assert_says(&rig.run(&["sync"]).await.stderr, &["full"]);
    fs::remove_file(filler).unwrap();
    board.assert_recovered(&rig).await;
    assert_says(&rig.run(&["doctor"]).await.stdout, &["is intact"]);
}

#[tokio::test]
async fn read_only_files_are_named_and_left_as_they_are() {
    let mut rig = Rig::new().await;
    let mut past = rig.save_transcript(&["one"]);
    rig.sync().await;
    rig.drop_privileges();
    let files: Vec<_> = rig.home.files(".local/share/smoor").collect();
    let set_mode =
        |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    for file in &files {
        past = past.turn("more");
        rig.home.save(&past);
        let Ok(before) = fs::read(file) else { continue };
        set_mode(file, 0o400);
        let output = rig.run(&["sync"]).await;
        let is_named = ["readonly", "ermission denied"]
            .iter()
            .any(|cause| output.stderr.contains(cause));
        let must_be_written = file
            .extension()
            .is_some_and(|extension| extension == "db" || extension == "zst");
        assert!(
            if output.code == 0 {
                !must_be_written
            } else {
                is_named
            },
            "{}: {output:#?}",
            file.display()
        );
        assert!(
            !file.exists() || fs::read(file).unwrap() == before,
            "{}",
            file.display()
        );
        for file in rig.home.files(".local/share/smoor") {
            fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap();
        }
    }
    assert_eq!(
        (
            rig.sync().await.files_flawed,
            rig.spend_by_session().await[0].requests
        ),
        (0, 1 + files.len() as u64)
    );
    assert_intact(&rig.home.path(DATABASE)).await;
}

#[tokio::test]
async fn a_data_folder_that_turns_read_only_is_named_and_what_was_held_back_is_kept_later() {
    let mut rig = Rig::new().await;
    let first = rig.save_transcript(&["one"]);
    let later = Transcript::of(&rig.project, &["later"]);
    rig.drop_privileges();
    let engine = rig.serve().await;
    rig.sync().await;
    let data = rig.home.path(".local/share/smoor");
    let set_modes = |of_folders: u32, of_files: u32| {
        for entry in WalkDir::new(&data).into_iter().map(Result::unwrap) {
            let mode = if entry.file_type().is_dir() {
                of_folders
            } else {
                of_files
            };
            // The socket stays writable, or no request could be sent.
            if entry.file_name() != "smoor.sock" {
                fs::set_permissions(entry.path(), fs::Permissions::from_mode(mode)).unwrap();
            }
        }
    };
    set_modes(0o500, 0o400);
    rig.home.save(&later);
    rig.home.save(&first.clone().turn("two"));
    rig.home.drop_privileges();
    assert_says(&rig.run(&["sync"]).await.stderr, &["ermission denied"]);
    engine.terminate().await;
    assert_says(
        &rig.run(&["serve"]).await.stderr,
        &["ermission denied", ".local/share/smoor"],
    );

    set_modes(0o700, 0o600);
    rig.sync().await;
    for (id, turns) in [(first.id(), "2 turns"), (later.id(), "1 turn")] {
        fs::remove_file(rig.home.transcript(id)).unwrap();
        assert_says(
            &rig.verdict(id).await.message,
            &["verified in the vault", turns],
        );
    }
    assert_intact(&rig.home.path(DATABASE)).await;
}
