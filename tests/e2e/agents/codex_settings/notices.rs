//! What Codex reports beside the conversation reaches the session.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_core::session::TurnOutcome;
use smoor_testkit::{AppServer, Reply};

use super::{config, configure, notices_of, wait_for_notice};
use crate::rig::{Rig, assert_says};

const PROMPT_HOOK: &str = r#"case $(cat) in
*forbidden*) echo 'No secrets here' >&2; exit 2 ;;
*halting*) echo '{"continue":false,"stopReason":"Enough for today"}' ;;
*doubtful*) echo '{"systemMessage":"Mind the budget"}' ;;
*crashing*) exit 1 ;;
esac"#;

fn add_hook(rig: &Rig, event: &str, script: &str) {
    let command = json!(rig.home.script(event, script));
    configure(
        rig,
        "",
        &format!("[[hooks.{event}]]\nhooks = [{{ type = 'command', command = {command} }}]"),
    );
}

/// Marks the hooks as reviewed, by writing what Codex's terminal UI writes once the user has
/// reviewed them.
async fn review_hooks(rig: &Rig) {
    let mut codex = AppServer::start(&rig.home).await;
    let listed = codex
        .request("hooks/list", json!({"cwds": [rig.project]}))
        .await;
    codex.terminate().await;
    for hook in listed["data"][0]["hooks"].as_array().unwrap() {
        configure(
            rig,
            "",
            &format!(
                "[hooks.state.{}]\ntrusted_hash = {}",
                hook["key"], hook["currentHash"]
            ),
        );
    }
}

#[tokio::test]
async fn hooks_that_block_warn_or_fail_are_shown() {
    let rig = Rig::with_codex().await;
    add_hook(&rig, "UserPromptSubmit", PROMPT_HOOK);
    add_hook(&rig, "PreToolUse", "echo 'No tools today' >&2; exit 2");
    review_hooks(&rig).await;
    rig.model.on(
        "use a tool",
        Reply::script("exec_command", json!({"cmd": "touch made"})),
    );
    let _engine = rig.serve().await;
    let id = rig.start_with("codex", "one").await.id;
    let id = id.as_str();
    for (prompt, reason) in [
        ("forbidden", "No secrets here"),
        ("halting", "Enough for today"),
    ] {
        let blocked: Session = rig.json(1, &["send", id, "--wait", prompt]).await;
        assert_eq!(
            (blocked.last_turn, rig.model.requests().len()),
            (Some(TurnOutcome::Blocked), 1)
        );
        assert_says(&blocked.error.unwrap(), &[reason]);
        rig.session(&["park", id]).await;
    }
    for (prompt, text) in [
        ("doubtful", "Mind the budget"),
        ("crashing", "code 1"),
        ("use a tool", "No tools today"),
    ] {
        assert_eq!(
            rig.send(id, prompt).await.last_turn,
            Some(TurnOutcome::Finished)
        );
        wait_for_notice(&rig, id, text).await;
    }
}

#[tokio::test]
async fn mistakes_in_the_settings_are_shown_once_each() {
    let rig = Rig::with_codex().await;
    rig.home.write(
        ".codex/config.toml",
        config(&rig).replace("features = {", "features = { web_search_request = true,"),
    );
    configure(
        &rig,
        "misspelt_key = 1",
        "[mcp_servers.broken]\ncommand = '/nonexistent'",
    );
    add_hook(&rig, "UserPromptSubmit", PROMPT_HOOK);
    let _engine = rig.serve().await;
    let id = rig.start_with("codex", "one").await.id;
    for text in [
        "misspelt_key",
        "is deprecated",
        "server \"broken\"",
        "skips 1 hook",
    ] {
        let notices = wait_for_notice(&rig, id.as_str(), text).await.notices;
        assert_eq!(
            notices
                .iter()
                .filter(|notice| notice.text.contains(text))
                .count(),
            1,
            "{notices:#?}"
        );
    }
}

#[tokio::test]
async fn the_result_of_an_automatic_review_is_shown() {
    let rig = Rig::with_codex().await;
    rig.model
        .on("make it", Reply::command("codex", "touch made"));
    let _engine = rig.serve().await;
    // The simulated reviewer gives no valid assessment, which Codex takes as a denial.
    let session = rig
        .session(&[
            "new",
            "--agent",
            "codex",
            "--permission-mode",
            "auto-review",
            "--wait",
            "make it",
        ])
        .await;
    wait_for_notice(&rig, session.id.as_str(), "Auto-review denied the command").await;
    assert_eq!(
        (session.prompts, rig.project.join("made").exists()),
        (vec![], false)
    );
}

#[tokio::test]
async fn retries_are_one_notice_that_ends_with_the_turn() {
    let rig = Rig::with_codex().await;
    // The listener is dropped at once, so the provider's address refuses connections.
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    rig.home.write(
        ".codex/config.toml",
        config(&rig).replace(rig.model.url(), &format!("http://{closed}")),
    );
    let _engine = rig.serve().await;
    let id = rig.session(&["new", "--agent", "codex", "one"]).await.id;
    let retrying = wait_for_notice(&rig, id.as_str(), "Reconnecting").await;
    assert_eq!(
        notices_of(&retrying)
            .iter()
            .map(|notice| json!(notice.kind))
            .collect::<Vec<_>>(),
        ["retry"]
    );
    rig.session(&["interrupt", id.as_str()]).await;
    let ended = rig
        .wait_for_session(id.as_str(), |session| !session.in_turn)
        .await;
    assert!(notices_of(&ended).is_empty(), "{:?}", ended.notices);
}
