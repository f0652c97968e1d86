//! The parts of `smoorctl` that are meant for scripts and pipelines.

use pretty_assertions::assert_eq;
use smoor_api::Session;
use smoor_core::session::Attention;
use smoor_testkit::Reply;

use crate::rig::{Rig, assert_says};

/// Runs `smoorctl` with `input` on its stdin, and returns its exit status and its stderr.
async fn run_with_stdin(rig: &Rig, arguments: &[&str], input: &[u8]) -> (Option<i32>, String) {
    let input = std::fs::File::open(rig.home.write("input", input)).unwrap();
    let mut command = rig.home.command(&rig.smoorctl);
    command
        .args(arguments)
        .current_dir(&rig.project)
        .stdin(input);
    let output = command.output().await.unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[tokio::test]
async fn a_dash_reads_the_message_from_stdin() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let new = ["new", "--agent", "claude", "--wait", "-"];
    let (status, _) = run_with_stdin(&rig, &new, "one\n日本語\n".as_bytes()).await;
    assert_eq!(status, Some(0));

    let id = rig.list().await.remove(0).id;
    let send = ["send", id.as_str(), "--wait", "-"];
    let (status, _) = run_with_stdin(&rig, &send, "\u{feff}two\r\n".as_bytes()).await;
    assert_eq!(status, Some(0));
    assert_eq!(rig.model.last_request().prompts(), ["one\n日本語", "two"]);

    let request_count = rig.model.requests().len();
    for (input, cause) in [(&b"caf\xe9"[..], "UTF-8"), (b"\n", "empty")] {
        let (status, error) = run_with_stdin(&rig, &send, input).await;
        assert_eq!(status, Some(2), "{error}");
        assert_says(&error, &[cause]);
    }
    assert_eq!(rig.model.requests().len(), request_count);
}

#[tokio::test]
async fn needs_you_lists_only_the_sessions_that_are_marked() {
    let rig = Rig::new().await;
    rig.save_transcript(&["an old conversation"]);
    let _engine = rig.serve().await;
    rig.model.on("ask", Reply::bash("touch made"));
    let asking = rig.start("ask").await;

    let listed: Vec<Session> = rig.json(0, &["ls", "--needs-you"]).await;
    let ids: Vec<_> = listed.into_iter().map(|session| session.id).collect();
    assert_eq!((ids, rig.list().await.len()), (vec![asking.id], 2));
}

#[tokio::test]
async fn a_finished_session_that_is_marked_as_seen_no_longer_needs_you() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let finished = rig.start("hello").await;
    assert_eq!(finished.attention, Some(Attention::Finished));

    let seen = rig.session(&["mark-seen", finished.id.as_str()]).await;
    assert_eq!(seen.attention, None);
}
