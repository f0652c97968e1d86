//! A restore brings back the complete conversation, or it is refused and starts nothing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_api::Session;
use smoor_core::session::{CloseCause, State};
use smoor_core::{RefusalCode, Verdict};
use smoor_testkit::{Transcript, is_alive};

use crate::rig::{Rig, assert_says};

/// Checks that `check` and `restore` agree on the reason, and that nothing was started.
async fn refusal_of(rig: &Rig, id: &str, code: &str) -> String {
    let verdict: Verdict = rig.json(3, &["check", id]).await;
    let message = rig.refused(code, &["restore", id]).await;
    let session = rig.session(&["show", id]).await;
    assert_eq!(
        (&verdict.message, &session.refusal.unwrap().message),
        (&message, &message)
    );
    assert_eq!(
        (session.state, rig.status().await.pool.used),
        (State::Closed, 0)
    );
    message
}

#[tokio::test]
async fn a_closed_session_survives_a_restart_and_comes_back_with_every_earlier_prompt() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let Session { id, pid, .. } = rig.start("one").await;
    let id = id.as_str();
    rig.send(id, "two").await;
    let closed = rig.session(&["close", id]).await.closed.unwrap();
    assert!(!is_alive(pid.unwrap()));
    rig.refused("closed", &["send", id, "too soon"]).await;
    engine.terminate().await;

    let _engine = rig.serve().await;
    let stored = rig.session(&["close", id]).await.closed.unwrap();
    assert_eq!(
        (stored.cause, stored.at.as_millisecond()),
        (CloseCause::User, closed.at.as_millisecond())
    );
    assert_eq!(rig.session(&["restore", id]).await.state, State::Idle);
    assert_eq!(rig.model.requests().len(), 2, "a restore costs nothing");
    rig.send(id, "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two", "three"]);
}

#[tokio::test]
async fn a_session_from_before_smoor_is_restored_without_a_process_if_so_asked() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one", "two"]);
    let _engine = rig.serve().await;
    let parked = rig.session(&["restore", past.id(), "--parked"]).await;
    assert_eq!((parked.state, parked.pid), (State::Parked, None));
    rig.send(past.id(), "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two", "three"]);
    assert_eq!(rig.model.last_request().replies(), ["ONE", "TWO"]);
}

#[tokio::test]
async fn a_missing_or_empty_transcript_is_refused_and_its_card_stays() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let path = rig.home.transcript(past.id());
    let _engine = rig.serve().await;
    let before = rig.session(&["show", past.id()]).await;

    fs::write(&path, "").unwrap();
    assert_says(
        &refusal_of(&rig, past.id(), "empty").await,
        &["contains no conversation", path.to_str().unwrap()],
    );
    fs::remove_file(&path).unwrap();
    assert_says(
        &refusal_of(&rig, past.id(), "missing").await,
        &["no longer in", "from a backup"],
    );
    let after = rig.list().await.remove(0);
    assert_eq!(
        (after.title, after.cost_usd),
        (before.title, before.cost_usd)
    );

    rig.home.save(&past);
    assert_eq!(rig.session(&["restore", past.id()]).await.refusal, None);
}

#[tokio::test]
async fn damage_in_the_middle_is_refused_with_its_place_and_size() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(&rig.project, &["one", "two", "three"]).truncated("TWO");
    let path = rig.home.save(&damaged);
    let _engine = rig.serve().await;
    assert_says(
        &refusal_of(&rig, damaged.id(), "damaged").await,
        &["line 4", "2 of 3 turns", "with a backup"],
    );
    assert_eq!(fs::read_to_string(path).unwrap(), damaged.text());
}

#[tokio::test]
async fn a_wake_proves_again_and_sends_nothing_to_a_damaged_session() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let past = rig.save_transcript(&["one", "two"]);
    let _engine = rig.serve().await;
    rig.session(&["restore", past.id(), "--parked"]).await;
    rig.home.save(&past.clone().without("ONE"));
    rig.refused("damaged", &["send", past.id(), "three"]).await;
    assert_eq!(
        (
            rig.session(&["show", past.id()]).await.state,
            rig.model.requests().len()
        ),
        (State::Parked, 0)
    );
}

#[tokio::test]
async fn a_clean_cut_is_noticed_and_can_be_accepted() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let id = id.as_str();
    rig.session(&["park", id]).await;
    let after_one_turn = fs::read(rig.home.transcript(id)).unwrap();
    rig.send(id, "two").await;
    rig.session(&["close", id]).await;
    fs::write(rig.home.transcript(id), after_one_turn).unwrap();

    assert_says(
        &refusal_of(&rig, id, "truncated").await,
        &["shortened or changed", "restore what remains"],
    );
    rig.session(&["restore", id, "--accept"]).await;
    rig.send(id, "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "three"]);
}

#[tokio::test]
async fn a_cut_is_noticed_in_a_transcript_that_smoor_has_only_read() {
    let rig = Rig::new().await;
    let one = rig.save_transcript(&["one"]);
    let two = one.clone().turn("two");
    rig.home.save(&two);
    let _engine = rig.serve().await;
    rig.list().await;

    rig.home.save(&one);
    refusal_of(&rig, one.id(), "truncated").await;
    rig.home.save(&two);
    assert_eq!(
        rig.run(&["check", one.id()]).await.code,
        0,
        "a backup settles it"
    );
    rig.home.save(&one);
    rig.session(&["restore", one.id(), "--accept", "--parked"])
        .await;
    rig.send(one.id(), "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "three"]);
}

#[tokio::test]
async fn two_files_with_one_id_are_both_named() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let past = rig.save_transcript(&["one"]);
    let first = rig.home.transcript(past.id());
    let second = rig.home.write(
        format!(".claude/projects/other/{}.jsonl", past.id()),
        past.text(),
    );
    let _engine = rig.serve().await;
    assert_says(
        &refusal_of(&rig, past.id(), "duplicate").await,
        &[first.to_str().unwrap(), second.to_str().unwrap()],
    );
}

#[tokio::test]
async fn a_session_whose_folder_is_gone_can_be_restored_in_another() {
    let rig = Rig::new().await;
    let past = Transcript::of(rig.home.path("gone"), &["one"]);
    rig.home.save(&past);
    let _engine = rig.serve().await;
    assert_says(
        &refusal_of(&rig, past.id(), "folder_missing").await,
        &["/gone does not exist", "Choose another folder"],
    );

    let elsewhere = rig.home.folder("new place 新");
    assert_eq!(
        rig.session(&["restore", past.id(), "--cwd", "../new place 新"])
            .await
            .cwd,
        Some(elsewhere.clone())
    );
    rig.send(past.id(), "two").await;
    rig.session(&["park", past.id()]).await;
    assert_eq!(rig.send(past.id(), "three").await.cwd, Some(elsewhere));
    assert_eq!(rig.model.last_request().prompts(), ["one", "two", "three"]);
}

#[tokio::test]
async fn a_session_open_in_another_process_is_refused_until_that_has_gone() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let other = rig.open_elsewhere(past.id()).await;
    let message = rig.refused("already_open", &["restore", past.id()]).await;
    assert_says(&message, &[&format!("process {}", other.pid())]);
    assert_eq!(
        rig.json::<Verdict>(3, &["check", past.id()]).await.message,
        message
    );
    assert_eq!(
        (is_alive(other.pid()), rig.status().await.pool.used),
        (true, 0)
    );

    // A killed Claude Code leaves its entry in the registry of running sessions.
    other.kill().await;
    assert_eq!(
        rig.session(&["restore", past.id()]).await.state,
        State::Idle
    );
}

#[tokio::test]
async fn restores_that_race_start_one_process() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let restore = ["restore", past.id()];
    let (first, second) = tokio::join!(rig.session(&restore), rig.session(&restore));
    assert_eq!(
        (first.state, first.pid, rig.status().await.pool.used),
        (State::Idle, second.pid, 1)
    );
}

#[tokio::test]
async fn a_transcript_that_cannot_be_read_or_written_is_refused() {
    let mut rig = Rig::new().await;
    rig.leaves_damage();
    let past = rig.save_transcript(&["one"]);
    let path = rig.home.transcript(past.id());
    rig.drop_privileges();

    for mode in [0o000, 0o400] {
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        let verdict: Verdict = rig.json(3, &["check", past.id()]).await;
        assert_eq!(verdict.reason, Some(RefusalCode::Unreadable));
        assert_says(
            &verdict.message,
            &[
                "Permission denied",
                "Check the permissions",
                path.to_str().unwrap(),
            ],
        );
    }
    assert_eq!(
        rig.list().await[0].cost_usd,
        Some(Transcript::USD_PER_REPLY),
        "it is read once it can be"
    );
}
