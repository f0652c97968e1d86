//! Repair, scheduled prompts, and files that change under the proof.

use std::fs::{self, OpenOptions};
use std::io::Write;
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
async fn a_repair_gives_a_new_session_with_an_account_and_counts_nothing_twice() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two", "three"]).torn("TWO");
    let path = rig.home.save(&damaged);
    let _engine = rig.serve().await;
    assert_eq!(rig.verdict(damaged.id()).await.remedies, [Remedy::Repair]);
    assert_says(&rig.run(&["check", damaged.id()]).await.stdout, &["--repair"]);
    let spend = async || rig.json::<Vec<SpendRow>>(0, &["spend", "--by", "session"]).await;
    let before = spend().await;

    let copy = rig.session(&["restore", damaged.id(), "--repair"]).await;
    assert_eq!((copy.state, &*copy.title, spend().await), (State::Idle, "one (repaired)", before));
    assert_says(&copy.verdict.unwrap().notes.join(" "), &[damaged.id(), "could not be read at line 4"]);
    rig.send(copy.id.as_str(), "four").await;
    let sent = rig.model.last_request();
    assert_eq!((sent.prompts().join(" "), sent.replies().join(" ")), ("one two three four".into(), "ONE THREE".into()));

    assert_eq!(rig.session(&["restore", damaged.id(), "--repair"]).await.id, copy.id, "one copy is enough");
    assert_eq!((fs::read_to_string(path).unwrap(), rig.list().await.len()), (damaged.text(), 2));
}

#[tokio::test]
async fn no_remedy_touches_a_session_that_needs_none_or_one_that_it_cannot_help() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let (whole, hopeless) = (rig.past_session(&["one"]), rig.past_session(&["two"]));
    fs::write(rig.home.transcript(hopeless.id()), "\0\0\0\n").unwrap();
    let _engine = rig.serve().await;
    let flags = ["--repair", "--from-vault", "--accept", "--parked"];
    assert_eq!(rig.session(&[&["restore", whole.id()], &flags[..]].concat()).await.id.as_str(), whole.id());
    rig.refused("damaged", &[&["restore", hopeless.id()], &flags[..]].concat()).await;
    assert_eq!(rig.home.files(".claude/projects").count(), 2);
    assert!(!rig.home.path(".local/share/smoor/set-aside").exists());
}

#[tokio::test]
async fn a_scheduled_prompt_is_refused_until_the_user_confirms() {
    let rig = Rig::new().await;
    rig.model.on("nightly", Reply::call("CronCreate", json!({"cron": "7 3 29 2 *", "prompt": "Run the tests"})));
    let _engine = rig.serve().await;
    let id = rig.start("nightly").await.id;
    let id = id.as_str();
    rig.session(&["close", id]).await;
    assert_says(&rig.refused("would_start_work", &["restore", id]).await, &["scheduled prompt \"Run the tests\""]);
    assert_eq!(rig.status().await.pool.used, 0);
    rig.session(&["restore", id, "--start-work"]).await;
    rig.becomes(id, |it| it.background == 1).await;
}

#[tokio::test]
async fn a_file_that_changes_during_the_proof_is_refused() {
    let rig = Rig::new().await;
    let past = rig.past_session(&[&"long ".repeat(2_000_000)]);
    let (path, is_done) = (rig.home.transcript(past.id()), Arc::new(AtomicBool::new(false)));
    let (mut file, done) = (OpenOptions::new().append(true).open(path).unwrap(), is_done.clone());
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
    assert_says(&verdict.message, &["changed while it was being proved"]);
}

#[tokio::test]
async fn a_file_that_is_cut_between_the_proof_and_the_start_is_refused_before_anything_is_sent() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let one = rig.past_session(&["one"]);
    let (cut, path) = (rig.home.write("cut", one.text()), rig.home.save(&one.clone().turn("two")));
    let wrapper =
        rig.home.script("bin/cutting", &format!("cat {} >{}; exec claude \"$@\"", cut.display(), path.display()));
    rig.configure(&format!("[agents.claude]\npath = '{}'", wrapper.display()));
    let _engine = rig.serve().await;
    rig.session(&["restore", one.id(), "--parked"]).await;
    rig.refused("changing", &["send", one.id(), "three"]).await;
    assert_eq!((rig.model.requests().len(), rig.status().await.pool.used), (0, 0));
}

#[tokio::test]
async fn a_repaired_codex_thread_is_resumed_whole_and_counts_nothing_twice() {
    for mode in ["paginated", "legacy"] {
        let rig = Rig::with_codex().await;
        rig.leaves_damage();
        let id = rig.past_thread(json!({"historyMode": mode}), &["one", "two", "three"]).await;
        let path = rig.home.rollout(&id);
        let original = fs::read_to_string(&path).unwrap();
        let reply = original.lines().find(|line| line.contains("response_item") && line.contains("Reply to: two"));
        let damaged = original.replace(reply.unwrap(), &reply.unwrap()[..100]);
        fs::write(&path, &damaged).unwrap();
        let _engine = rig.serve().await;
        assert_eq!(rig.verdict(&id).await.remedies, [Remedy::Repair]);
        let spend = async || rig.json::<Vec<SpendRow>>(0, &["spend", "--by", "session"]).await;
        let before = spend().await;

        let copy = rig.session(&["restore", &id, "--repair"]).await;
        assert_eq!((copy.state, &*copy.title, spend().await), (State::Idle, "one (repaired)", before));
        assert_says(&copy.verdict.unwrap().notes.join(" "), &[&id, "could not be read at line", "was rebuilt"]);
        rig.send(copy.id.as_str(), "four").await;
        let sent = rig.model.last_request();
        assert_eq!(sent.prompts(), ["one", "two", "three", "four"]);
        assert_eq!(sent.replies(), ["Reply to: one", "Reply to: two", "Reply to: three"]);

        rig.session(&["park", copy.id.as_str()]).await;
        assert_eq!(spend().await.iter().map(|row| row.requests).sum::<u64>(), 4);
        assert_eq!(rig.session(&["restore", &id, "--repair"]).await.id, copy.id, "one copy is enough");
        assert_eq!(fs::read_to_string(&path).unwrap(), damaged);
    }
}

#[tokio::test]
async fn a_codex_thread_that_codex_would_refuse_outright_is_repaired_too() {
    let rig = Rig::with_codex().await;
    rig.leaves_damage();
    let (beheaded, parent) = (rig.past_thread(json!({}), &["one"]).await, rig.past_thread(json!({}), &["two"]).await);
    let mut codex = AppServer::start(&rig.home).await;
    let orphan = codex.fork(&parent).await;
    codex.turn(&orphan, "three").await;
    codex.end().await;
    fs::remove_file(rig.home.rollout(&parent)).unwrap();
    let path = rig.home.rollout(&beheaded);
    fs::write(&path, fs::read_to_string(&path).unwrap().split_once('\n').unwrap().1).unwrap();

    let _engine = rig.serve().await;
    for (id, saved, loss) in [(&beheaded, "one", "A new header"), (&orphan, "three", "a file which is gone")] {
        rig.refused("damaged", &["restore", id]).await;
        let copy = rig.session(&["restore", id, "--repair"]).await;
        assert_says(&copy.verdict.unwrap().notes.join(" "), &[loss]);
        rig.send(copy.id.as_str(), "next").await;
        assert_eq!(rig.model.last_request().prompts(), [saved, "next"]);
    }
}
