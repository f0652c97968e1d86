//! Transcripts on disk appear on the board, and the board follows their changes.

use std::fs;

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_api::Session;
use smoor_core::session::{CloseCause, State};
use smoor_testkit::Transcript;

use crate::rig::Rig;

#[tokio::test]
async fn existing_history_is_listed_as_closed_with_no_engine_running() {
    let rig = Rig::new().await;
    rig.save_transcript(&["older", "more"]);
    let site = rig.home.folder("site");
    rig.home.save(
        &Transcript::new(&site)
            .at("2026-04-01T00:00:00Z".parse().unwrap())
            .turn("newer"),
    );

    let sessions = rig.list().await;
    let seen: Vec<_> = sessions
        .iter()
        .map(|session| {
            (
                session.title.as_str(),
                session.cwd.as_ref().unwrap(),
                session.cost_usd,
            )
        })
        .collect();
    assert_eq!(
        seen,
        [
            ("newer", &site, Some(0.044)),
            ("older", &rig.project, Some(0.088))
        ]
    );
    assert!(sessions.iter().all(|session| session.state == State::Closed
        && session.closed.unwrap().cause == CloseCause::Found));

    let titles = async |filter: &[&str]| {
        let sessions: Vec<Session> = rig.json(0, &[&["ls"], filter].concat()).await;
        sessions
            .into_iter()
            .map(|session| session.title)
            .collect::<Vec<_>>()
    };
    assert_eq!(titles(&["--project", "."]).await, ["older"]);
    assert_eq!(
        titles(&["--limit", "1", "--agent", "claude", "--state", "closed"]).await,
        ["newer"]
    );
    assert_eq!(titles(&["--state", "idle"]).await, [""; 0]);
}

#[tokio::test]
async fn a_transcript_that_appears_and_grows_is_pushed_unasked() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.wait_for_board("the first scan", |board| {
        board
            .status
            .as_ref()
            .filter(|status| !status.scanning)
            .map(drop)
    })
    .await;
    assert!(
        !rig.home.path(".claude").exists(),
        "Smoor makes nothing in an agent's home"
    );

    let transcript = Transcript::new(&rig.project)
        .at(Timestamp::now())
        .turn("one");
    rig.home.save(&transcript);
    rig.wait_for_session(transcript.id(), |session| session.cost_usd == Some(0.044))
        .await;
    let transcript = transcript.turn("two");
    rig.home.save(&transcript);
    rig.wait_for_session(transcript.id(), |session| session.cost_usd == Some(0.088))
        .await;
}

#[tokio::test]
async fn claude_config_dir_is_honoured() {
    let mut rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    fs::rename(rig.home.path(".claude"), rig.home.path("work account")).unwrap();
    rig.home
        .set("CLAUDE_CONFIG_DIR", rig.home.path("work account"));
    let _engine = rig.serve().await;
    rig.session(&["restore", past.id()]).await;
    rig.send(past.id(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
}

#[tokio::test]
async fn reading_commands_that_race_all_get_the_whole_answer() {
    let rig = Rig::new().await;
    rig.save_transcript(&["one"]);
    let lists = <[_; 3]>::from(tokio::join!(rig.list(), rig.list(), rig.list()));
    assert_eq!(
        lists.map(|sessions| sessions[0].cost_usd),
        [Some(Transcript::USD_PER_REPLY); 3]
    );
}

#[tokio::test]
async fn a_folder_that_is_linked_in_later_is_followed_too() {
    let rig = Rig::new().await;
    let own = rig.save_transcript(&["own"]);
    let _engine = rig.serve().await;
    rig.wait_for_session(own.id(), |_| true).await;
    let linked = Transcript::of(&rig.project, &["one"]);
    let place = format!("other disk/{}.jsonl", linked.id());
    rig.home.write(&place, linked.text());
    std::os::unix::fs::symlink(
        rig.home.path("other disk"),
        rig.home.path(".claude/projects/linked"),
    )
    .unwrap();
    rig.wait_for_session(linked.id(), |_| true).await;
    rig.home.write(&place, linked.clone().turn("two").text());
    rig.wait_for_session(linked.id(), |session| session.cost_usd == Some(0.088))
        .await;
}
