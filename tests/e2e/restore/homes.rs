//! A session wakes in the agent home where it was found, and therefore uses that home's account.

use std::fs;
use std::process::Command;

use pretty_assertions::assert_eq;
use smoor_core::Remedy;

use crate::rig::{Rig, assert_says};

/// Starts a session in a second agent home, removes that home from the environment, and returns the
/// session's id.
pub(crate) async fn started_at_work(rig: &mut Rig) -> String {
    rig.home.set("CLAUDE_CONFIG_DIR", rig.home.folder("work"));
    let engine = rig.serve().await;
    let id = rig.start("one").await.id.to_string();
    engine.terminate().await;
    rig.home.unset("CLAUDE_CONFIG_DIR");
    id
}

#[tokio::test]
async fn a_home_that_has_left_the_environment_is_still_watched_and_its_session_wakes_there() {
    let mut rig = Rig::new().await;
    let id = started_at_work(&mut rig).await;
    let _engine = rig.serve().await;

    rig.home.set("CLAUDE_CONFIG_DIR", rig.home.path("work"));
    let terminal = rig.open_elsewhere(&id).await;
    rig.home.unset("CLAUDE_CONFIG_DIR");
    rig.wait_for_session(&id, |session| session.external).await;
    terminal.kill().await;
    rig.wait_for_session(&id, |session| !session.external).await;

    rig.session(&["restore", &id]).await;
    rig.send(&id, "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
    assert!(!rig.home.path(".claude/projects").exists());
}

#[tokio::test]
async fn a_session_whose_home_is_gone_goes_to_another_home_only_once_the_user_names_it() {
    let mut rig = Rig::new().await;
    let id = started_at_work(&mut rig).await;
    fs::remove_dir_all(rig.home.path("work")).unwrap();
    let _engine = rig.serve().await;
    let message = rig.refused("home_missing", &["send", &id, "two"]).await;
    assert_says(&message, &[rig.home.path("work").to_str().unwrap()]);
    assert_eq!(
        (rig.verdict(&id).await.remedies, rig.model.requests().len()),
        (vec![Remedy::ChooseHome], 1)
    );
    assert!(!rig.home.path(".claude/projects").exists() && !rig.home.path("work").exists());

    rig.session(&[
        "restore",
        &id,
        "--home",
        rig.home.folder(".claude").to_str().unwrap(),
    ])
    .await;
    rig.send(&id, "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two"]);
    assert!(rig.home.transcript(&id).exists());
}

#[tokio::test]
async fn a_session_goes_on_in_the_copy_of_its_home_that_is_now_configured() {
    let mut rig = Rig::new().await;
    let id = started_at_work(&mut rig).await;
    let copied = Command::new("cp")
        .arg("-a")
        .args([rig.home.path("work"), rig.home.path("copy")])
        .status();
    assert!(copied.unwrap().success());
    rig.home.set("CLAUDE_CONFIG_DIR", rig.home.path("copy"));
    let _engine = rig.serve().await;
    for prompt in ["second prompt", "third prompt"] {
        rig.send(&id, prompt).await;
        rig.session(&["park", &id]).await;
    }
    assert_eq!(
        rig.model.last_request().prompts(),
        ["one", "second prompt", "third prompt"]
    );
    let has_new_turns = |home| {
        rig.home
            .files(home)
            .any(|file| fs::read_to_string(file).unwrap().contains("third prompt"))
    };
    assert_eq!(
        ["work/projects", "copy/projects"].map(has_new_turns),
        [false, true]
    );
}
