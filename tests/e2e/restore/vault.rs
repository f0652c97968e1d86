//! Copying transcripts to the vault and restoring from it, through `smoorctl`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{Hit, SpendRow};
use smoor_core::session::State;
use smoor_testkit::{Reply, TestProcess, Transcript, poll_until};

use crate::rig::{Rig, assert_says};

const VAULT: &str = ".local/share/smoor/vault";
const MONTH: Duration = Duration::from_hours(31 * 24);

#[tokio::test]
async fn a_session_that_the_real_sweep_deleted_comes_back_complete_and_is_not_swept_again() {
    let rig = Rig::new().await;
    let subagent = json!({"description": "look", "prompt": "part", "run_in_background": false});
    rig.model.on("one", Reply::call("Agent", subagent));
    let engine = rig.serve().await;
    let id = rig.start("one").await.id.to_string();
    rig.session(&["close", &id]).await;
    engine.terminate().await;
    let files = || {
        rig.home
            .files(".claude/projects")
            .filter(|path| path.to_str().unwrap().contains(&id))
    };
    let before: Vec<_> = files()
        .map(|path| (fs::read(&path).unwrap(), path))
        .collect();
    assert!(
        before
            .iter()
            .any(|(_, path)| path.to_str().unwrap().contains("subagents"))
    );

    for path in files() {
        File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - MONTH)
            .unwrap();
    }
    fs::remove_file(rig.home.path(".claude/.last-cleanup")).ok();
    let mut sweeper = rig
        .open_elsewhere(rig.save_transcript(&["other"]).id())
        .await;
    sweeper
        .write_line(
            &json!({"type": "user", "message": {"role": "user", "content": "hi"}}).to_string(),
        )
        .await;
    poll_until("the sweep", async || {
        before.iter().all(|(_, path)| !path.exists()).then_some(())
    })
    .await;

    let _engine = rig.serve().await;
    rig.wait_for_session(&id, |session| {
        session
            .verdict
            .as_ref()
            .is_some_and(|verdict| verdict.message == "1 turn, verified in the vault")
    })
    .await;
    assert!(
        rig.verdict(&id).await.restorable && files().next().is_none(),
        "a check puts nothing back"
    );
    rig.session(&["restore", &id, "--parked"]).await;
    assert!(files().all(|path| {
        path.metadata()
            .unwrap()
            .modified()
            .unwrap()
            .elapsed()
            .unwrap()
            < MONTH / 31
    }));
    assert_eq!(
        files()
            .map(|path| (fs::read(&path).unwrap(), path))
            .collect::<Vec<_>>(),
        before
    );
    rig.send(&id, "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn closed_cards_have_their_verdicts_with_or_without_an_engine() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two"]).without("ONE");
    rig.home.save(&damaged);
    assert_eq!(
        (
            rig.list().await[0].verdict.clone(),
            rig.sync().await.sessions_proved
        ),
        (None, 1)
    );
    assert_eq!(
        rig.list().await[0].verdict,
        Some(rig.verdict(damaged.id()).await)
    );

    let _engine = rig.serve().await;
    rig.wait_for_session(damaged.id(), |session| {
        session
            .verdict
            .as_ref()
            .is_some_and(|verdict| !verdict.restorable)
    })
    .await;
    let whole = rig.save_transcript(&["one"]);
    let elsewhere = rig.open_elsewhere(whole.id()).await;
    rig.wait_for_session(whole.id(), |session| session.external)
        .await;
    elsewhere.kill().await;
    rig.wait_for_session(whole.id(), |session| {
        session.closed.is_some()
            && session
                .verdict
                .as_ref()
                .is_some_and(|verdict| verdict.restorable)
    })
    .await;
}

#[tokio::test]
async fn a_kill_while_the_vault_is_being_written_leaves_the_last_good_copy() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    rig.sync().await;
    let (path, copy) = (
        rig.home.transcript(past.id()),
        rig.home.files(VAULT).next().unwrap(),
    );
    let good = copy.metadata().unwrap().len();
    let noise: String = std::iter::repeat_with(fastrand::alphanumeric)
        .take(100_000)
        .collect();
    let filler = (0..400).map(|n| {
        format!(
            "{}\n",
            json!({"type": "filler", "text": noise.replace('a', &n.to_string())})
        )
    });
    fs::write(&path, past.text() + &filler.collect::<String>()).unwrap();

    let engine = TestProcess::start(
        rig.home
            .command(&rig.smoorctl)
            .arg("serve")
            .stderr(Stdio::null()),
    );
    poll_until("the write to begin", async || {
        (copy.metadata().unwrap().len() > good).then_some(())
    })
    .await;
    engine.kill().await;
    assert!(
        zstd::decode_all(File::open(&copy).unwrap()).is_err(),
        "the kill came too late to show anything"
    );
    fs::remove_file(&path).unwrap();

    let _engine = rig.serve().await;
    rig.session(&["restore", past.id(), "--accept", "--parked"])
        .await;
    assert_eq!(fs::read_to_string(path).unwrap(), past.text());
}

#[tokio::test]
async fn forget_removes_the_copy_the_title_and_the_search_entries_for_good() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let id = rig.start("zebra plans").await.id.to_string();
    rig.refused("not_closed", &["forget", &id]).await;
    rig.session(&["close", &id]).await;
    let hits = async || rig.json::<Vec<Hit>>(0, &["search", "zebra"]).await.len();
    assert_eq!((hits().await, rig.home.files(VAULT).count()), (1, 1));
    rig.session(&["forget", &id]).await;
    assert_eq!((hits().await, rig.home.files(VAULT).count()), (0, 0));
    engine.terminate().await;

    let path = rig.home.transcript(&id);
    let retitled = json!({"type": "custom-title", "customTitle": "zebra again", "sessionId": id});
    fs::write(
        &path,
        format!("{}{retitled}\n", fs::read_to_string(&path).unwrap()),
    )
    .unwrap();
    fs::remove_file(rig.home.path(".local/share/smoor/search.db")).unwrap();
    rig.sync().await;
    assert_eq!(
        (
            hits().await,
            rig.home.files(VAULT).count(),
            rig.list().await.len()
        ),
        (0, 0, 0)
    );
    let spend: Vec<SpendRow> = rig.json(0, &["spend", "--by", "session"]).await;
    assert_eq!(
        (spend[0].cost_usd, spend[0].title.as_deref()),
        (Some(Transcript::USD_PER_REPLY), None)
    );
    rig.refused("forgotten", &["resume", &id]).await;
}

#[tokio::test]
async fn a_full_vault_says_so_and_blocks_no_park() {
    let rig = Rig::new().await;
    rig.configure("[vault]\nmax_size = '1 kB'");
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    assert_eq!(
        rig.session(&["park", id.as_str()]).await.state,
        State::Parked
    );
    assert_says(
        &rig.run(&["sync"]).await.stderr,
        &["vault is full (its limit is 1.0 kB)", "Maximum vault size"],
    );
    assert!(!rig.home.path(VAULT).join("claude").exists());
}

#[tokio::test]
async fn a_home_that_is_read_only_is_refused_and_left_as_it_is() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    let past = rig.save_transcript(&["one", "two"]);
    rig.sync().await;
    let path = rig.home.save(&past.clone().without("ONE"));
    rig.drop_privileges();
    fs::set_permissions(path.parent().unwrap(), fs::Permissions::from_mode(0o555)).unwrap();

    let _engine = rig.serve().await;
    for remedy in ["--from-vault", "--repair"] {
        assert_says(
            &rig.refused("not_written", &["restore", past.id(), remedy])
                .await,
            &["permission denied", "writable"],
        );
    }
    assert_eq!(
        (
            fs::read_to_string(&path).unwrap(),
            rig.status().await.pool.used
        ),
        (past.without("ONE").text(), 0)
    );
}

#[tokio::test]
async fn a_full_disk_is_refused_and_leaves_no_part_of_a_file() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one", &"long ".repeat(20_000)]);
    rig.sync().await;
    let path = rig.home.transcript(past.id());
    for tool in ["mount", "ls"] {
        rig.home.install(tool);
    }
    rig.home.install("unshare");
    let script = r#"mount -t tmpfs -o size=16k full "$1" && echo damaged >"$2" && "$3" --json resume "$4" --from-vault; ls -A "$1" >&2; cat "$2" >&2"#;
    let mut command = rig.home.command(rig.home.path("bin/unshare"));
    command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]);
    let output = command
        .args([path.parent().unwrap(), &path, &rig.smoorctl])
        .arg(past.id())
        .output()
        .await
        .unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    let refusal: Value = serde_json::from_slice(&output.stdout).expect(&stderr);
    assert_says(&refusal.to_string(), &["not_written", "no storage space"]);
    assert!(
        stderr.ends_with(&format!("{}.jsonl\ndamaged\n", past.id())) && !stderr.contains(".smoor-"),
        "{stderr}"
    );
}

#[tokio::test]
async fn a_reply_that_was_never_saved_is_missed_after_a_kill_until_the_loss_is_accepted() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let id = rig.start_with("codex", "one").await.id.to_string();
    let path = rig.home.rollout(&id);
    poll_until("the turn's end", async || {
        fs::read_to_string(&path)
            .unwrap()
            .contains("task_complete")
            .then_some(())
    })
    .await;
    // Codex goes on writing to the file that it has open.
    fs::copy(&path, rig.home.path("copy")).unwrap();
    fs::rename(rig.home.path("copy"), &path).unwrap();
    rig.send(&id, "two").await;
    rig.refused("reply_not_saved", &["park", &id]).await;
    engine.kill().await;

    let _engine = rig.serve().await;
    rig.refused("reply_lost", &["restore", &id]).await;
    rig.session(&["restore", &id, "--accept"]).await;
    rig.send(&id, "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "three"]);
}

#[tokio::test]
async fn an_edit_to_a_tool_result_reaches_the_vault_while_an_engine_runs() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let result = rig.home.write(
        rig.home
            .transcript(past.id())
            .with_extension("")
            .join("tool-results/a.txt"),
        "hunter2",
    );
    let _engine = rig.serve().await;
    rig.sync().await;
    fs::write(&result, "removed").unwrap();
    let second_copy = rig
        .home
        .path(VAULT)
        .join(format!("claude/{}/tool-results/a.txt.2.zst", past.id()));
    poll_until("the second copy", async || {
        second_copy.exists().then_some(())
    })
    .await;
    rig.sync().await;
    fs::remove_file(&result).unwrap();
    rig.session(&["restore", past.id(), "--parked"]).await;
    assert_eq!(fs::read_to_string(result).unwrap(), "removed");
}

/// Runs `smoorctl`, and asserts that after each rename it syncs the file's folder. Returns the
/// files' new paths.
async fn durably_renamed(rig: &Rig, arguments: &[&str]) -> String {
    let mut traced = rig.home.command(rig.home.path("bin/strace"));
    traced
        .args([
            "-f",
            "-y",
            "--status=successful",
            "--trace=/^(rename|link),fsync",
            "-o",
        ])
        .arg(rig.home.path("trace"));
    let output = traced
        .arg(&rig.smoorctl)
        .arg("--json")
        .args(arguments)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let trace = fs::read_to_string(rig.home.path("trace")).unwrap();
    let (calls, mut renamed) = (trace.lines().collect::<Vec<_>>(), Vec::new());
    for (index, call) in calls.iter().enumerate() {
        let Some(new_path) = call.split('"').nth(3) else {
            continue;
        };
        let folder = format!("<{}>", Path::new(new_path).parent().unwrap().display());
        assert!(
            calls[index..]
                .iter()
                .any(|later| later.contains("fsync(") && later.contains(&folder)),
            "{call}\n{trace}"
        );
        renamed.push(new_path);
    }
    renamed.join(" ")
}

#[tokio::test]
async fn the_folder_is_synced_after_a_copy_a_restore_a_repair_and_a_salvage() {
    let rig = Rig::new().await;
    rig.home.install("strace");
    rig.configure(&format!(
        "agents.claude.path = '{}'",
        rig.home.script("bin/quitting", "exit 0").display()
    ));
    let past = rig.save_transcript(&["one", "two"]);
    assert_says(&durably_renamed(&rig, &["sync"]).await, &[".jsonl.zst"]);
    rig.home.save(&past.clone().truncated("ONE"));
    assert_says(
        &durably_renamed(&rig, &["resume", past.id(), "--repair"]).await,
        &[".claude/projects"],
    );
    assert_says(
        &durably_renamed(&rig, &["resume", past.id(), "--from-vault"]).await,
        &["set-aside", ".claude/projects"],
    );
    rig.home
        .write(".local/share/smoor/smoor.db", "not a database ".repeat(100));
    assert_says(&durably_renamed(&rig, &["ls"]).await, &["smoor.db"]);
}

#[tokio::test]
async fn a_reply_to_a_transcript_that_was_deleted_under_its_agent_is_missed_after_a_kill() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let id = rig.start_with("codex", "one").await.id;
    let id = id.as_str();
    rig.sync().await;
    std::fs::remove_file(rig.home.rollout(id)).unwrap();
    rig.send(id, "two").await;
    engine.kill().await;

    let _engine = rig.serve().await;
    rig.refused("reply_lost", &["send", id, "three"]).await;

    rig.session(&["restore", id, "--accept"]).await;
    rig.send(id, "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "three"]);
}
