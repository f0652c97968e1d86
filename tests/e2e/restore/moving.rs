//! Sessions that move to another folder, and Codex homes that move to another place.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::{Hit, SpendRow};
use smoor_testkit::{AppServer, Reply, eventually};

use crate::faults::connect;
use crate::rig::{AGENTS, Rig, assert_says};

const ID: &str = "0c1a0de0-0000-4000-8000-000000000000";

async fn run_claude(rig: &Rig, folder: &Path, arguments: &[&str]) {
    let mut claude = rig.home.command(rig.home.path("bin/claude"));
    claude
        .arg("-p")
        .args(arguments)
        .arg("--allowedTools=Bash")
        .current_dir(folder)
        .stdin(Stdio::null());
    assert!(
        eventually("Claude Code", claude.output())
            .await
            .unwrap()
            .status
            .success()
    );
}

/// Runs one turn in the project with the agent alone, and returns the session's id.
async fn begin_outside_smoor(rig: &Rig, agent: &str) -> String {
    if agent == "codex" {
        return rig.run_codex_thread(json!({}), &["needle"]).await;
    }
    run_claude(rig, &rig.project, &["needle", "--session-id", ID]).await;
    ID.to_owned()
}

async fn requests_by_project(rig: &Rig) -> BTreeMap<PathBuf, u64> {
    let rows: Vec<SpendRow> = rig.json(0, &["spend", "--by", "project"]).await;
    rows.into_iter()
        .map(|row| (row.key.into(), row.requests))
        .collect()
}

/// Asserts that the list and a search show the session in `folder`, and no longer in the project.
async fn assert_has_moved(rig: &Rig, folder: &Path) {
    let search = async |project: &Path| {
        rig.json::<Vec<Hit>>(
            0,
            &["search", "needle", "--project", project.to_str().unwrap()],
        )
        .await
    };
    assert_eq!(rig.list().await[0].cwd.as_deref(), Some(folder));
    assert_eq!(
        (search(folder).await.len(), search(&rig.project).await.len()),
        (1, 0)
    );
}

#[tokio::test]
async fn a_session_that_moved_outside_smoor_is_restored_where_it_last_worked() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let (id, store) = (
            begin_outside_smoor(&rig, agent).await,
            rig.home.folder("store"),
        );
        rig.sync().await;
        if agent == "claude" {
            run_claude(&rig, &store, &["two", "--resume", &id]).await;
        } else {
            let mut codex = AppServer::start(&rig.home).await;
            codex
                .request(
                    "thread/resume",
                    json!({"threadId": id, "excludeTurns": true, "cwd": store}),
                )
                .await;
            codex.turn(&id, "two").await;
            codex.terminate().await;
        }
        assert_has_moved(&rig, &store).await;

        let _engine = rig.serve().await;
        rig.session(&["restore", &id]).await;
        rig.model.on("make it", Reply::command(agent, "touch made"));
        rig.send(&id, "make it").await;
        rig.session(&["answer", &id, "--wait", "allow"]).await;
        assert!(store.join("made").exists(), "{agent}");
        rig.session(&["park", &id]).await;
        assert_eq!(
            requests_by_project(&rig).await,
            [(rig.project.clone(), 1), (store, 3)].into(),
            "{agent}"
        );
    }
}

#[tokio::test]
async fn a_restore_in_another_folder_moves_the_session_at_once_and_its_later_spend() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let (id, store) = (
            begin_outside_smoor(&rig, agent).await,
            rig.home.folder("store"),
        );
        let _engine = rig.serve().await;
        rig.session(&["restore", &id, "--cwd", store.to_str().unwrap()])
            .await;
        assert_has_moved(&rig, &store).await;
        rig.send(&id, "two").await;
        rig.session(&["park", &id]).await;
        assert_eq!(
            rig.json::<Vec<Hit>>(0, &["search", "needle"]).await[0]
                .cwd
                .as_ref(),
            Some(&store)
        );
        assert_eq!(
            requests_by_project(&rig).await,
            [(rig.project.clone(), 1), (store, 1)].into(),
            "{agent}"
        );
    }
}

#[tokio::test]
async fn a_cd_in_claude_codes_shell_does_not_move_the_session() {
    let rig = Rig::new().await;
    let source = rig.home.folder("shop/src");
    rig.model.on("go in", Reply::bash("cd src"));
    let _engine = rig.serve().await;
    let id = rig.start("go in").await.id;
    rig.send(id.as_str(), "two").await;
    rig.session(&["park", id.as_str()]).await;
    let transcript = fs::read_to_string(rig.home.transcript(id.as_str())).unwrap();
    assert_says(&transcript, &[&format!("\"cwd\":{}", json!(source))]);
    assert_eq!(
        requests_by_project(&rig).await,
        [(rig.project.clone(), 3)].into()
    );
}

#[tokio::test]
async fn the_migration_has_history_read_again_and_still_notices_a_cut() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let store = rig.home.folder("store");
    let moved = rig.save_transcript(&["one"]).working_in(&store).turn("two");
    rig.home.save(&moved);
    let short = rig.save_transcript(&["three"]);
    rig.home.save(&short.clone().turn("four"));
    rig.list().await;

    // This makes the database what it was before moves were recorded, and runs the migration on
    // that.
    let mut database = connect(&rig.home.path(".local/share/smoor/smoor.db")).await;
    let earlier =
        "ALTER TABLE facts DROP COLUMN folder_history; UPDATE facts SET folder = '/first'";
    sqlx::raw_sql(earlier).execute(&mut database).await.unwrap();
    sqlx::raw_sql(include_str!(
        "../../../migrations/0009_moves_and_fallbacks.sql"
    ))
    .execute(&mut database)
    .await
    .unwrap();
    rig.home.save(&short);

    assert_eq!(
        requests_by_project(&rig).await,
        [(rig.project.clone(), 3), (store, 1)].into()
    );
    assert_eq!(
        rig.verdict(short.id()).await.reason,
        Some(smoor_core::RefusalCode::Truncated)
    );
}

/// Copies Codex's home, and points Smoor and Codex at the copy. Returns the paths of the thread's
/// old and new rollouts.
fn copy_codex_home(rig: &mut Rig, id: &str) -> (PathBuf, PathBuf) {
    let in_copy =
        |file: &Path| Path::new("disk").join(file.strip_prefix(rig.home.path(".codex")).unwrap());
    for file in rig.home.files(".codex") {
        rig.home.write(in_copy(&file), fs::read(&file).unwrap());
    }
    let old = rig
        .home
        .files(".codex")
        .find(|file| file.to_str().unwrap().ends_with(&format!("{id}.jsonl")))
        .unwrap();
    let (new, home) = (rig.home.path(in_copy(&old)), rig.home.path("disk"));
    rig.home.set("CODEX_HOME", home);
    (old, new)
}

async fn assert_refused_for_its_path(rig: &Rig, id: &str, old: &Path, new: &Path) {
    for command in ["restore", "resume"] {
        let message = rig.refused("unsupported", &[command, id]).await;
        assert_says(
            &message,
            &[
                old.to_str().unwrap(),
                new.to_str().unwrap(),
                "link",
                "state_",
            ],
        );
    }
    assert_eq!(rig.model.requests().len(), 1);
}

async fn assert_goes_on_in(rig: &Rig, id: &str, rollout: &Path) {
    rig.session(&["restore", id]).await;
    rig.send(id, "second").await;
    assert_eq!(rig.model.last_request().prompts(), ["first", "second"]);
    rig.session(&["park", id]).await;
    assert_says(&fs::read_to_string(rollout).unwrap(), &["Reply to: second"]);
}

#[tokio::test]
async fn codex_never_opens_the_rollout_of_a_home_that_was_copied_and_goes_on_once_it_has_indexed_the_copy()
 {
    for is_archived in [false, true] {
        let mut rig = Rig::with_codex().await;
        let id = rig.run_codex_thread(json!({}), &["first"]).await;
        let active = rig
            .home
            .rollout(&id)
            .strip_prefix(rig.home.path(".codex"))
            .unwrap()
            .to_owned();
        if is_archived {
            let mut codex = AppServer::start(&rig.home).await;
            codex
                .request("thread/archive", json!({"threadId": id}))
                .await;
            codex.terminate().await;
        }
        let (old, new) = copy_codex_home(&mut rig, &id);
        let (before, _engine) = (fs::read(&old).unwrap(), rig.serve().await);
        assert_refused_for_its_path(&rig, &id, &old, &new).await;

        for database in rig
            .home
            .files("disk")
            .filter(|file| file.to_str().unwrap().contains("/disk/state_"))
        {
            fs::remove_file(database).unwrap();
        }
        assert_goes_on_in(&rig, &id, &rig.home.path("disk").join(active)).await;
        assert_eq!(fs::read(&old).unwrap(), before);
    }
}

#[tokio::test]
async fn a_thread_in_a_codex_home_that_was_moved_goes_on_once_its_old_path_is_a_link() {
    let mut rig = Rig::with_codex().await;
    let id = rig.run_codex_thread(json!({}), &["first"]).await;
    let (old, new) = copy_codex_home(&mut rig, &id);
    fs::remove_dir_all(rig.home.path(".codex")).unwrap();
    let _engine = rig.serve().await;
    assert_refused_for_its_path(&rig, &id, &old, &new).await;
    fs::create_dir_all(old.parent().unwrap()).unwrap();
    symlink(&new, &old).unwrap();
    assert_goes_on_in(&rig, &id, &new).await;
}

#[tokio::test]
async fn an_unnumbered_thread_in_a_copied_home_is_opened_by_its_proved_path() {
    let mut rig = Rig::with_codex().await;
    let id = rig
        .run_codex_thread(json!({"historyMode": "legacy"}), &["first"])
        .await;
    let (old, new) = copy_codex_home(&mut rig, &id);
    let (before, _engine) = (fs::read(&old).unwrap(), rig.serve().await);
    assert_goes_on_in(&rig, &id, &new).await;
    assert_eq!(fs::read(&old).unwrap(), before);
}

#[tokio::test]
async fn a_hosted_session_that_a_terminal_has_moved_since_wakes_in_its_new_folder() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let id = rig.start("one").await.id;
    engine.terminate().await;
    let second = rig.home.folder("second");
    run_claude(&rig, &second, &["--resume", id.as_str(), "two"]).await;

    let _engine = rig.serve().await;

    assert_eq!(rig.show(id.as_str()).await.cwd.as_ref(), Some(&second));
    assert_eq!(rig.send(id.as_str(), "three").await.cwd, Some(second));
}
