//! The ordinary life of a hosted session: turns, streaming, parking and waking.

use pretty_assertions::assert_eq;
use smoor_api::{ConversationUpdate, FollowRequest, Session};
use smoor_core::conversation::Role;
use smoor_core::session::{Attention, CloseCause, State};
use smoor_testkit::{Reply, Transcript, eventually, is_alive};

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn a_parked_session_has_no_process_and_wakes_with_every_earlier_prompt() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let first = rig.start("one").await;
    let id = first.id.as_str();
    assert_eq!(
        (first.state, first.attention),
        (State::Idle, Some(Attention::Finished))
    );
    assert_eq!(
        (first.title.as_str(), first.cwd.as_ref()),
        ("one", Some(&rig.project))
    );
    assert_eq!(rig.send(id, "two 日本語").await.pid, first.pid);

    let parked = rig.session(&["park", id]).await;
    assert_eq!(
        (parked.state, parked.pid, rig.status().await.pool.used),
        (State::Parked, None, 0)
    );
    assert!(!is_alive(first.pid.unwrap()));

    let woken = rig.send(id, "three").await;
    assert_eq!((woken.id, woken.state), (first.id, State::Idle));
    assert_eq!(
        rig.model.last_request().prompts(),
        ["one", "two 日本語", "three"]
    );
    assert_eq!(
        rig.model.last_request().replies(),
        ["Reply to: one", "Reply to: two 日本語"]
    );
    assert_eq!(
        rig.model.requests().len(),
        3,
        "only a message may cause a request"
    );
}

#[tokio::test]
async fn a_wake_keeps_the_model_and_the_permission_mode() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let options = [
        "--model",
        "claude-sonnet-4-5",
        "--permission-mode",
        "acceptEdits",
    ];
    let Session { id, .. } = rig
        .session(&[&["new", "--agent", "claude", "--wait", "one"], &options[..]].concat())
        .await;
    rig.session(&["park", id.as_str()]).await;

    let note = rig.project.join("note.txt");
    rig.model.on(
        "write",
        Reply::call(
            "Write",
            serde_json::json!({"file_path": note, "content": "hello"}),
        ),
    );
    assert_eq!(rig.send(id.as_str(), "write").await.prompts, []);
    assert!(note.exists());
    assert_says(rig.model.last_request().model(), &["claude-sonnet-4-5"]);
}

#[tokio::test]
async fn a_reply_streams_before_it_is_finished_and_a_live_session_is_not_parked() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let Session { id, .. } = rig.start("one").await;
    let mut conversation = rig
        .client()
        .await
        .subscribe(FollowRequest { id: id.to_string() })
        .await
        .unwrap();
    let mut next = async || {
        eventually("more of the conversation", conversation.next())
            .await
            .unwrap()
    };
    let ConversationUpdate::Snapshot { entries, .. } = next().await else {
        panic!("a snapshot comes first")
    };
    let said: Vec<_> = entries
        .iter()
        .map(|entry| (entry.role, entry.text.as_str()))
        .collect();
    assert_eq!(
        said,
        [(Role::User, "one"), (Role::Assistant, "Reply to: one")]
    );

    let gate = rig.model.hold("two", "So far", ", so good");
    assert_eq!(
        rig.session(&["send", id.as_str(), "two"]).await.state,
        State::Live
    );
    while next().await
        != (ConversationUpdate::Text {
            text: "So far".into(),
        })
    {}
    rig.refused("live", &["park", id.as_str()]).await;

    gate.open();
    let idle = rig
        .wait_for_session(id.as_str(), |session| session.state == State::Idle)
        .await;
    assert_eq!(idle.last_reply.as_deref(), Some("So far, so good"));
}

#[tokio::test]
async fn a_message_sent_in_mid_turn_reaches_the_model() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.model.on("one", Reply::bash("touch made"));
    let Session { id, .. } = rig.start("one").await;
    rig.session(&["send", id.as_str(), "and another thing"])
        .await;
    assert_eq!(
        rig.session(&["answer", id.as_str(), "--wait", "allow"])
            .await
            .state,
        State::Idle
    );
    assert!(rig.model.last_request().mentions("and another thing"));

    rig.session(&["park", id.as_str()]).await;
    let mut conversation = rig
        .client()
        .await
        .subscribe(FollowRequest { id: id.to_string() })
        .await
        .unwrap();
    let Ok(ConversationUpdate::Snapshot { entries, .. }) = conversation.next().await else {
        panic!("no snapshot")
    };
    let prompts: Vec<_> = entries
        .iter()
        .filter(|entry| entry.role == Role::User)
        .map(|entry| &entry.text)
        .collect();
    assert_eq!(prompts, ["one", "and another thing"]);
}

#[tokio::test]
async fn a_hosted_turn_is_counted_from_its_transcript() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let started = rig
        .session(&[
            "new",
            "--agent",
            "claude",
            "--model",
            Transcript::MODEL,
            "--wait",
            "one",
        ])
        .await;
    rig.wait_for_session(started.id.as_str(), |session| {
        session.cost_usd == Some(Transcript::USD_PER_REPLY)
    })
    .await;
}

#[tokio::test]
async fn a_failed_turn_says_why_and_the_session_goes_on() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.model
        .on("one", Reply::BadRequest("the moon is full".into()));
    let failed: Session = rig
        .json(1, &["new", "--agent", "claude", "--wait", "one"])
        .await;
    assert_eq!(
        (failed.state, failed.attention),
        (State::Idle, Some(Attention::Error))
    );
    assert_says(&failed.error.unwrap(), &["the moon is full"]);
    assert_eq!(rig.send(failed.id.as_str(), "two").await.error, None);
}

#[tokio::test]
async fn clear_closes_the_conversation_and_the_process_goes_on_as_a_new_one() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let old = rig.start("one").await;
    rig.send(old.id.as_str(), "/clear").await;
    let closed = rig
        .wait_for_session(old.id.as_str(), |session| session.state == State::Closed)
        .await;
    assert_eq!(closed.closed.unwrap().cause, CloseCause::Cleared);

    let heir = rig
        .list()
        .await
        .into_iter()
        .find(|session| session.id != old.id)
        .unwrap();
    assert_eq!(heir.pid, old.pid);
    rig.send(heir.id.as_str(), "two").await;
    assert!(!rig.model.last_request().mentions("Reply to: one"));

    rig.session(&["restore", old.id.as_str()]).await;
    rig.send(old.id.as_str(), "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "three"]);
}

#[tokio::test]
async fn a_model_chosen_just_before_a_park_is_the_one_that_wakes() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    rig.send(id.as_str(), "/model haiku").await;
    rig.session(&["park", id.as_str()]).await;
    rig.send(id.as_str(), "two").await;
    assert_says(rig.model.last_request().model(), &["haiku"]);
}

#[tokio::test]
async fn a_message_that_waited_behind_a_turn_is_given_back_after_a_quit() {
    let rig = Rig::new().await;
    let engine = rig.serve().await;
    rig.model.on("one", Reply::bash("touch made"));
    let id = rig.start("one").await.id;
    rig.session(&["send", id.as_str(), "and another thing"])
        .await;
    engine.terminate().await;
    assert_says(
        &rig.run(&["show", id.as_str()]).await.stdout,
        &["Not sent: and another thing"],
    );

    let _engine = rig.serve().await;
    assert_eq!(
        rig.send(id.as_str(), "two").await.unsent,
        ["and another thing"]
    );
    assert_eq!(
        rig.send(id.as_str(), "and another thing").await.unsent,
        [""; 0]
    );
}
