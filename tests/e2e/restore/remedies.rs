//! Repair, scheduled prompts, and files that change under the proof.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::SpendRow;
use smoor_core::Remedy;
use smoor_core::session::State;
use smoor_testkit::{AppServer, Reply, Transcript};

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_repair_gives_a_new_session_with_a_report_and_counts_nothing_twice() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two", "three"]).truncated("TWO");
    let path = rig.home.save(&damaged);
    let _engine = rig.serve().await;
    assert_eq!(rig.verdict(damaged.id()).await.remedies, [Remedy::Repair]);
    assert_says(
        &rig.run(&["check", damaged.id()]).await.stdout,
        &["--repair"],
    );
    let spend = async || {
        rig.json::<Vec<SpendRow>>(0, &["spend", "--by", "session"])
            .await
    };
    let before = spend().await;

    let copy = rig.session(&["restore", damaged.id(), "--repair"]).await;
    assert_eq!(
        (copy.state, &*copy.title, spend().await),
        (State::Idle, "one (repaired)", before)
    );
    assert_says(
        &copy.verdict.unwrap().notes.join(" "),
        &[damaged.id(), "unreadable data at line 4"],
    );
    rig.send(copy.id.as_str(), "four").await;
    let sent = rig.model.last_request();
    assert_eq!(
        (sent.prompts().join(" "), sent.replies().join(" ")),
        ("one two three four".into(), "ONE THREE".into())
    );

    assert_eq!(
        rig.session(&["restore", damaged.id(), "--repair"]).await.id,
        copy.id,
        "one copy is enough"
    );
    assert_eq!(
        (fs::read_to_string(path).unwrap(), rig.list().await.len()),
        (damaged.text(), 2)
    );
}

#[tokio::test]
async fn no_remedy_touches_a_session_that_needs_none_or_one_that_it_cannot_help() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let (whole, hopeless) = (rig.save_transcript(&["one"]), rig.save_transcript(&["two"]));
    fs::write(rig.home.transcript(hopeless.id()), "\0\0\0\n").unwrap();
    let _engine = rig.serve().await;
    let flags = ["--repair", "--from-vault", "--accept", "--parked"];
    assert_eq!(
        rig.session(&[&["restore", whole.id()], &flags[..]].concat())
            .await
            .id
            .as_str(),
        whole.id()
    );
    rig.refused(
        "damaged",
        &[&["restore", hopeless.id()], &flags[..]].concat(),
    )
    .await;
    assert_eq!(rig.home.files(".claude/projects").count(), 2);
    assert!(!rig.home.path(".local/share/smoor/set-aside").exists());
}

#[tokio::test]
async fn a_scheduled_prompt_is_refused_until_the_user_confirms() {
    let rig = Rig::new().await;
    rig.model.on(
        "nightly",
        Reply::call(
            "CronCreate",
            json!({"cron": "7 3 29 2 *", "prompt": "Run the tests"}),
        ),
    );
    let _engine = rig.serve().await;
    let id = rig.start("nightly").await.id;
    let id = id.as_str();
    rig.session(&["close", id]).await;
    assert_says(
        &rig.refused("would_start_work", &["restore", id]).await,
        &["scheduled prompt \"Run the tests\""],
    );
    assert_eq!(rig.status().await.pool.used, 0);
    rig.session(&["restore", id, "--start-work"]).await;
    rig.wait_for_session(id, |session| session.background == 1)
        .await;
}

#[tokio::test]
async fn a_file_that_changes_during_the_proof_is_refused() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&[&"long ".repeat(2_000_000)]);
    let (path, is_done) = (
        rig.home.transcript(past.id()),
        Arc::new(AtomicBool::new(false)),
    );
    let (mut file, done) = (
        OpenOptions::new().append(true).open(path).unwrap(),
        is_done.clone(),
    );
    rig.list().await;
    let writer = thread::spawn(move || {
        while !done.load(Ordering::SeqCst) {
            file.write_all(b"\n").unwrap();
            thread::yield_now();
        }
    });
    let verdict = rig.verdict(past.id()).await;
    is_done.store(true, Ordering::SeqCst);
    writer.join().unwrap();
    assert_says(&verdict.message, &["changed while Smoor was verifying it"]);
}

#[tokio::test]
async fn a_file_that_is_cut_between_the_proof_and_the_start_is_refused_before_anything_is_sent() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let one = rig.save_transcript(&["one"]);
    let (cut, path) = (
        rig.home.write("cut", one.text()),
        rig.home.save(&one.clone().turn("two")),
    );
    let wrapper = rig.home.script(
        "bin/cutting",
        &format!(
            "cat {} >{}; exec claude \"$@\"",
            cut.display(),
            path.display()
        ),
    );
    rig.configure(&format!("[agents.claude]\npath = '{}'", wrapper.display()));
    let _engine = rig.serve().await;
    rig.session(&["restore", one.id(), "--parked"]).await;
    rig.refused("changing", &["send", one.id(), "three"]).await;
    assert_eq!(
        (rig.model.requests().len(), rig.status().await.pool.used),
        (0, 0)
    );
}

#[tokio::test]
async fn a_repaired_codex_thread_is_resumed_complete_and_counts_nothing_twice() {
    for mode in ["paginated", "legacy"] {
        let rig = Rig::with_codex().await;
        rig.leaves_damage();
        let id = rig
            .run_codex_thread(json!({"historyMode": mode}), &["one", "two", "three"])
            .await;
        let path = rig.home.rollout(&id);
        let original = fs::read_to_string(&path).unwrap();
        let reply = original
            .lines()
            .find(|line| line.contains("response_item") && line.contains("Reply to: two"));
        let damaged = original.replace(reply.unwrap(), &reply.unwrap()[..100]);
        fs::write(&path, &damaged).unwrap();
        let _engine = rig.serve().await;
        assert_eq!(rig.verdict(&id).await.remedies, [Remedy::Repair]);
        let spend = async || {
            rig.json::<Vec<SpendRow>>(0, &["spend", "--by", "session"])
                .await
        };
        let before = spend().await;

        let copy = rig.session(&["restore", &id, "--repair"]).await;
        assert_eq!(
            (copy.state, &*copy.title, spend().await),
            (State::Idle, "one (repaired)", before)
        );
        let account = copy.verdict.unwrap().notes.join(" ");
        assert!(
            account.contains(&id)
                && account.contains("used to recover")
                && !account.contains("Not recovered"),
            "{account}"
        );
        rig.send(copy.id.as_str(), "four").await;
        let sent = rig.model.last_request();
        assert_eq!(sent.prompts(), ["one", "two", "three", "four"]);
        assert_eq!(
            sent.replies(),
            ["Reply to: one", "Reply to: two", "Reply to: three"]
        );

        rig.session(&["park", copy.id.as_str()]).await;
        assert_eq!(
            rig.verdict(copy.id.as_str()).await.notes,
            Vec::<String>::new()
        );
        assert_eq!(spend().await.iter().map(|row| row.requests).sum::<u64>(), 4);
        assert_eq!(
            rig.session(&["restore", &id, "--repair"]).await.id,
            copy.id,
            "one copy is enough"
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
}

#[tokio::test]
async fn a_codex_thread_that_codex_would_refuse_outright_is_repaired_too() {
    let rig = Rig::with_codex().await;
    rig.leaves_damage();
    let (beheaded, parent) = (
        rig.run_codex_thread(json!({}), &["one"]).await,
        rig.run_codex_thread(json!({}), &["two"]).await,
    );
    let mut codex = AppServer::start(&rig.home).await;
    let orphan = codex.fork(&parent).await;
    codex.turn(&orphan, "three").await;
    codex.terminate().await;
    fs::remove_file(rig.home.rollout(&parent)).unwrap();
    let path = rig.home.rollout(&beheaded);
    fs::write(
        &path,
        fs::read_to_string(&path)
            .unwrap()
            .split_once('\n')
            .unwrap()
            .1,
    )
    .unwrap();

    let _engine = rig.serve().await;
    for (id, saved, loss) in [
        (&beheaded, "one", "A new header"),
        (&orphan, "three", "a file that no longer exists"),
    ] {
        rig.refused("damaged", &["restore", id]).await;
        let copy = rig.session(&["restore", id, "--repair"]).await;
        assert_says(&copy.verdict.unwrap().notes.join(" "), &[loss]);
        rig.send(copy.id.as_str(), "next").await;
        assert_eq!(rig.model.last_request().prompts(), [saved, "next"]);
    }
}

#[tokio::test]
async fn dropping_old_copies_leaves_the_redacted_text_in_no_file_and_accepts_the_edit() {
    for replacement in ["REDACTED", "xxxxxxxxxxxxx"] {
        let rig = Rig::new().await;
        let _engine = rig.serve().await;
        let id = rig.start("my password is hunter2secret").await.id;
        let (id, data) = (id.as_str(), ".local/share/smoor");
        rig.session(&["close", id]).await;
        rig.sync().await;
        let database = rig.home.path(data).join("smoor.db");
        for ending in ["db", "db-wal"] {
            fs::copy(
                database.with_extension(ending),
                database.with_extension(format!("schema-6.{ending}")),
            )
            .unwrap();
        }
        let holders = || {
            let holds_secret = |file: &PathBuf| {
                let bytes = fs::read(file).unwrap_or_default();
                let text = zstd::decode_all(&bytes[..]).unwrap_or(bytes);
                String::from_utf8_lossy(&text).contains("hunter2")
            };
            rig.home
                .files(data)
                .filter(holds_secret)
                .collect::<Vec<_>>()
        };
        let path = rig.home.transcript(id);
        fs::write(
            &path,
            fs::read_to_string(&path)
                .unwrap()
                .replace("hunter2secret", replacement),
        )
        .unwrap();
        assert!(
            holders().len() >= 4,
            "the vault, both databases and the backup: {:?}",
            holders()
        );

        rig.session(&["drop-old-copies", id]).await;
        assert_eq!(holders(), Vec::<PathBuf>::new());
        assert_says(
            &rig.run(&["search", replacement]).await.stdout,
            &["my password is"],
        );

        rig.session(&["restore", id]).await;
        rig.session(&["close", id]).await;
        assert_eq!(
            holders(),
            Vec::<PathBuf>::new(),
            "the record that is saved again has no old title"
        );
    }
}
