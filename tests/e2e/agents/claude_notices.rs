//! What Claude Code reports beside the conversation reaches the user.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{ConversationUpdate, FollowRequest, Session};
use smoor_core::conversation::Role;
use smoor_core::notices::NoticeKind;
use smoor_core::session::TurnOutcome;
use smoor_testkit::Reply;

use crate::rig::{Rig, assert_says};

/// Returns the settings for one hook event, with `command` as its only hook.
pub(crate) fn hook(command: &str) -> Value {
    json!([{"hooks": [{"type": "command", "command": command}]}])
}

/// Returns the texts of a session's notices, one on each line.
pub(crate) fn notices(session: &Session) -> String {
    session
        .notices
        .iter()
        .map(|notice| notice.text.as_str())
        .collect::<Vec<_>>()
        .join("\n")
}

#[tokio::test]
async fn a_turn_that_a_hook_blocks_or_ends_fails_with_the_hooks_reason() {
    let block = r#"echo '{"decision": "block", "reason": "Name a ticket"}'"#;
    let stop = r#"echo '{"continue": false, "stopReason": "Name a ticket"}'"#;
    let cases = [
        ("UserPromptSubmit", block),
        ("UserPromptSubmit", "echo Name a ticket >&2; exit 2"),
        ("PostToolUse", stop),
        ("Stop", stop),
    ];
    for (event, command) in cases {
        let rig = Rig::new().await;
        let on_deploy = hook(&format!("case $(cat) in *deploy*) {command};; esac"));
        rig.home.write(
            ".claude/settings.json",
            json!({"hooks": {event: on_deploy}}).to_string(),
        );
        if event == "PostToolUse" {
            rig.model.on("deploy", Reply::bash("echo deploy"));
        }
        let _engine = rig.serve().await;
        let id = rig.start("one").await.id;

        let blocked: Session = rig
            .json(1, &["send", id.as_str(), "--wait", "deploy"])
            .await;
        assert_eq!(blocked.last_turn, Some(TurnOutcome::Blocked), "{event}");
        assert_says(&blocked.error.unwrap(), &["Name a ticket"]);
        assert_eq!(
            rig.send(id.as_str(), "two").await.last_turn,
            Some(TurnOutcome::Finished),
            "{event}"
        );
    }
}

#[tokio::test]
async fn failed_servers_and_the_errors_and_messages_of_hooks_are_notices() {
    let rig = Rig::new().await;
    let missing = rig.home.path("bin/missing");
    rig.home.write(
        ".claude.json",
        json!({"mcpServers": {"tickets": {"command": missing}}}).to_string(),
    );
    let hooks = json!({
        "SessionStart": hook(r#"echo '{"systemMessage": "Welcome back"}'"#),
        "UserPromptSubmit": hook(r#"echo '{"systemMessage": "Mind the freeze"}'"#),
        "Stop": hook(r"printf '\033[31mlint broke\033[0m' >&2; exit 1"),
    });
    rig.home
        .write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    let _engine = rig.serve().await;

    let id = rig.start("one").await.id;
    let session = rig.send(id.as_str(), "two").await;
    let expected = [
        "\"tickets\" failed. ENOENT",
        "Welcome back",
        "Mind the freeze",
        "The Stop hook failed with code 1. lint broke",
    ];
    assert_says(&notices(&session), &expected);
    assert_eq!(
        session.notices.len(),
        expected.len(),
        "{:#?}",
        session.notices
    );
}

#[tokio::test]
async fn retries_are_one_notice_that_goes_when_the_turn_ends() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    rig.model.on("two", Reply::RateLimited);
    rig.session(&["send", id.as_str(), "two"]).await;

    let is_retrying_again =
        |session: &Session| !session.notices.is_empty() && !notices(session).contains("Retry 1 of");
    let retrying = rig.wait_for_session(id.as_str(), is_retrying_again).await;
    assert_eq!(
        retrying
            .notices
            .iter()
            .map(|notice| notice.kind)
            .collect::<Vec<_>>(),
        [NoticeKind::Retry]
    );

    rig.session(&["interrupt", id.as_str()]).await;
    assert_eq!(
        rig.wait_for_session(id.as_str(), |session| !session.in_turn)
            .await
            .notices,
        []
    );
}

#[tokio::test]
async fn a_blocked_message_appears_once_inside_the_notice_of_the_block() {
    for (event, message) in [
        ("UserPromptSubmit", "deploy"),
        ("UserPromptSubmit", "/deploy now"),
        ("UserPromptExpansion", "/deploy now"),
    ] {
        assert_blocked_once(event, message).await;
    }
}

/// Checks the conversation after a hook for `event` has blocked `message`.
async fn assert_blocked_once(event: &str, message: &str) {
    let rig = Rig::new().await;
    rig.home.write(".claude/commands/deploy.md", "Ship it");
    let block = r#"echo '{"decision": "block", "reason": "Name a ticket"}'"#;
    let on_deploy = hook(&format!("case $(cat) in *deploy*) {block};; esac"));
    let settings = json!({"hooks": {event: on_deploy}});
    rig.home
        .write(".claude/settings.json", settings.to_string());
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id.to_string();
    let blocked: Session = rig.json(1, &["send", &id, "--wait", message]).await;

    let client = rig.client().await;
    let mut conversation = client.subscribe(FollowRequest { id }).await.unwrap();
    let Ok(ConversationUpdate::Snapshot { entries, .. }) = conversation.next().await else {
        panic!("no snapshot")
    };
    let roles: Vec<Role> = entries.iter().map(|entry| entry.role).collect();
    assert_eq!(roles, [Role::User, Role::Assistant, Role::Notice]);
    assert_says(&entries[2].text, &["blocked", "Name a ticket", "deploy"]);
    // The window shows the session's error only if the last notice does not already say it.
    assert_eq!(blocked.error.unwrap(), entries[2].text);
}
