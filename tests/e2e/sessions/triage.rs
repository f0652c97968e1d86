//! Sessions that are blocked or stopped, and how the user gets them going again.

use std::fs;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use smoor_api::Session;
use smoor_core::board::CONTINUE_MESSAGE;
use smoor_core::session::{AttentionKind, State};
use smoor_core::{RefusalCode, Remedy};
use smoor_testkit::{Reply, Transcript, eventually, poll_until};

use crate::rig::{AGENTS, Rig, assert_says};

/// Returns the user's messages in the model's last request, without the agent's own notes about an
/// interrupt.
fn typed_prompts(rig: &Rig) -> Vec<String> {
    let mut prompts = rig.model.last_request().prompts();
    prompts.retain(|prompt| !prompt.starts_with(['[', '<']));
    prompts
}

#[tokio::test]
async fn a_turn_that_the_user_stopped_or_that_a_kill_cut_off_is_continued_once() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let engine = rig.serve().await;
        let id = rig.start_with(agent, "one").await.id;
        let id = id.as_str();
        rig.refused("nothing_to_continue", &["continue", id]).await;

        let _gate = rig.model.hold("slow", "So far", ".");
        rig.session(&["send", id, "slow"]).await;
        let has_arrived = async |prompt| rig.model.take_requests(prompt).pop();
        poll_until("the request", async || has_arrived("slow").await).await;
        let stopped = rig.session(&["interrupt", id]).await;
        assert_eq!((stopped.can_continue, stopped.attention_kind), (true, None));
        let closed = rig.session(&["close", id]).await;
        assert_eq!(closed.verdict.unwrap().message, "2 turns, verified");

        let gate = rig.model.hold(CONTINUE_MESSAGE, "Going on", ".");
        assert!(rig.session(&["continue", id]).await.in_turn);
        rig.refused("nothing_to_continue", &["continue", id]).await;
        poll_until("the request", async || has_arrived(CONTINUE_MESSAGE).await).await;
        engine.kill().await;

        let _engine = rig.serve().await;
        let parked = rig.show(id).await;
        assert_eq!(
            (parked.state, parked.can_continue, parked.attention_kind),
            (State::Parked, true, Some(AttentionKind::Stopped))
        );
        gate.open();
        let finished = rig.session(&["continue", id, "--wait"]).await;
        assert_eq!(
            (finished.can_continue, finished.attention_kind),
            (false, Some(AttentionKind::Finished))
        );
        let prompts = typed_prompts(&rig);
        assert_eq!(prompts[..2], ["one", "slow"], "{agent}");
        assert!(prompts[2..].iter().all(|text| text == CONTINUE_MESSAGE));
        assert_eq!(rig.model.take_requests(CONTINUE_MESSAGE).len(), 1);
    }
}

#[tokio::test]
async fn a_turn_that_was_finished_in_a_terminal_after_a_kill_is_not_offered_again() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    let id = rig.start("one").await.id.to_string();
    let _gate = rig.model.hold("slow", "So far", ".");
    rig.session(&["send", &id, "slow"]).await;
    poll_until("the request", async || {
        rig.model.take_requests("slow").pop()
    })
    .await;
    engine.kill().await;
    let mut claude = rig.home.command(rig.home.path("bin/claude"));
    claude.args(["--print", "--resume", &id, "finish"]);
    claude
        .current_dir(rig.home.path("shop"))
        .stdin(Stdio::null());
    let resumed = eventually("the resumed turn", claude.output())
        .await
        .unwrap();
    assert!(resumed.status.success(), "{resumed:?}");
    // This scans without serving, so the next engine relies on what the scan has stored.
    assert!(!rig.show(&id).await.can_continue);

    let _engine = rig.serve().await;
    let session = rig.show(&id).await;
    assert_eq!(
        (session.can_continue, session.attention_kind),
        (false, None)
    );
    rig.refused("nothing_to_continue", &["continue", &id]).await;
}

#[tokio::test]
async fn blocked_sessions_are_listed_first_and_a_failed_turn_is_continued() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    rig.model.on("fail", Reply::BadRequest("No.".into()));
    rig.model.on("ask", Reply::bash("touch made"));
    let finished = rig.start("one").await.id;
    let mut failed = Vec::new();
    for agent in AGENTS {
        let session: Session = rig
            .json(1, &["new", "--agent", agent, "--wait", "fail"])
            .await;
        assert!(!session.error.unwrap().contains("turn failed"));
        failed.push(session.id);
    }
    let blocked = rig.start("ask").await.id;

    let waiting: Vec<Session> = rig.json(0, &["ls", "--needs-you"]).await;
    let ids: Vec<_> = waiting.iter().map(|session| &session.id).collect();
    assert_eq!(ids, [&blocked, &failed[0], &failed[1], &finished]);

    for id in &failed {
        let hint = format!("smoorctl continue {id}");
        assert_says(&rig.run(&["show", id.as_str()]).await.stdout, &[&hint]);
        let continued = rig.session(&["continue", id.as_str(), "--wait"]).await;
        assert_eq!((continued.error, continued.can_continue), (None, false));
        assert_eq!(typed_prompts(&rig), ["fail", CONTINUE_MESSAGE]);
    }
}

#[tokio::test]
async fn five_sessions_are_restored_together_with_a_cap_of_two() {
    let rig = Rig::new().await;
    rig.configure("pool.max_processes = 2");
    let past = ["a", "b", "c", "d", "e"].map(|prompt| rig.save_transcript(&[prompt]));
    let _engine = rig.serve().await;
    let ids = past.each_ref().map(Transcript::id);

    let restored: Vec<Session> = rig.json(0, &[&["restore"][..], &ids].concat()).await;

    let states: Vec<State> = restored.iter().map(|session| session.state).collect();
    assert_eq!(states[..2], [State::Idle; 2]);
    assert_eq!(states[2..], [State::Parked; 3]);
    let with_a_remedy = rig.run(&["restore", ids[0], ids[1], "--repair"]).await;
    assert_eq!(with_a_remedy.code, 2);
}

#[tokio::test]
async fn a_queued_session_whose_folder_was_removed_is_blocked_until_it_is_sent_again() {
    let rig = Rig::new().await;
    rig.configure("pool.max_processes = 1");
    let _engine = rig.serve().await;
    let gate = rig.model.hold("slow", "So far", ".");
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    let folder = rig.home.folder("doomed");
    let cwd = folder.to_str().unwrap();
    let queued = rig
        .session(&["new", "--agent", "claude", "--cwd", cwd, "later"])
        .await;
    let id = queued.id.as_str();
    assert_eq!(queued.queue_position, Some(1));

    fs::remove_dir(&folder).unwrap();
    gate.open();
    let blocked = rig
        .wait_for_session(id, |session| {
            session.attention_kind == Some(AttentionKind::Blocked) && session.folder_missing
        })
        .await;
    assert_eq!(blocked.refusal.unwrap().remedies, [Remedy::ChooseFolder]);
    assert_eq!(blocked.queued[0].text, "later");

    fs::create_dir(&folder).unwrap();
    rig.wait_for_session(id, |session| session.refusal.is_none())
        .await;
    rig.session(&["queued", id, "confirm"]).await;
    rig.wait_for_session(id, |session| session.state == State::Idle)
        .await;
    assert_eq!(rig.model.last_request().prompts(), ["later"]);
}

#[tokio::test]
async fn a_closed_session_says_when_its_folder_goes_and_comes_back() {
    let rig = Rig::new().await;
    let folder = rig.home.folder("work/trees/one");
    let past = Transcript::of(&folder, &["one"]);
    rig.home.save(&past);
    let engine = rig.serve().await;
    assert!(!rig.show(past.id()).await.folder_missing);

    fs::remove_dir_all(rig.home.path("work")).unwrap();
    rig.wait_for_session(past.id(), |session| session.folder_missing)
        .await;
    fs::create_dir_all(&folder).unwrap();
    rig.wait_for_session(past.id(), |session| !session.folder_missing)
        .await;

    engine.terminate().await;
    fs::remove_dir(&folder).unwrap();
    assert!(rig.list().await[0].folder_missing);
    let shown = rig.run(&["show", past.id()]).await.stdout;
    assert_says(&shown, &["folder is gone"]);
}

#[tokio::test]
async fn after_a_repair_in_another_folder_the_original_shows_its_damage() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    let damaged = Transcript::of(rig.home.path("gone"), &["one", "two"]).truncated("ONE");
    rig.home.save(&damaged);
    let _engine = rig.serve().await;
    rig.sync().await;

    let repair = ["restore", damaged.id(), "--repair"];
    rig.refused("folder_missing", &repair).await;
    let copy = rig.session(&[&repair[..], &["--cwd", "."]].concat()).await;

    assert_eq!((copy.state, copy.folder_missing), (State::Idle, false));
    let original = rig.show(damaged.id()).await;
    assert_eq!(
        (original.verdict.unwrap().reason, original.refusal),
        (Some(RefusalCode::Damaged), None)
    );
    assert_eq!(rig.list().await.len(), 2);
}
