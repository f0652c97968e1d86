//! Each of Codex's prompts shows all that its answer grants.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::agent::Prompt;
use smoor_testkit::{McpServer, Reply};

use super::{config, configure};
use crate::rig::{Rig, assert_says};

async fn next_prompt(rig: &Rig, id: &str) -> Prompt {
    rig.wait_for_session(id, |session| !session.prompts.is_empty())
        .await
        .prompts
        .remove(0)
}

#[tokio::test]
async fn a_command_says_that_it_leaves_the_sandbox_and_always_covers_only_that_command() {
    let rig = Rig::with_codex().await;
    rig.model
        .on("make it", Reply::command("codex", "touch made"));
    rig.model
        .on("make another", Reply::command("codex", "touch other"));
    let _engine = rig.serve().await;
    let asking = rig.start_with("codex", "make it").await;
    let id = asking.id.as_str();
    assert_says(
        &asking.prompts[0].warnings.join("\n"),
        &["for a test", "outside the sandbox"],
    );
    assert_says(
        &asking.prompts[0].always_grants.join("\n"),
        &["this exact command", "outside the sandbox"],
    );
    rig.session(&["answer", id, "--wait", "always"]).await;
    assert_eq!(rig.send(id, "make it").await.prompts, []);
    assert_eq!(rig.send(id, "make another").await.prompts.len(), 1);
}

#[tokio::test]
async fn more_access_is_described_in_words() {
    let rig = Rig::with_codex().await;
    let features =
        "features = { request_permissions_tool = true, exec_permission_approvals = true,";
    rig.home.write(
        ".codex/config.toml",
        config(&rig).replace("features = {", features),
    );
    let cache = rig.home.folder("cache");
    let access = json!({"network": {"enabled": true}, "file_system": {"write": [cache]}});
    let command = json!({"cmd": "touch x", "sandbox_permissions": "with_additional_permissions", "additional_permissions": access});
    rig.model
        .on("for one command", Reply::script("exec_command", command));
    rig.model.on(
        "for all",
        Reply::call(
            "request_permissions",
            json!({"reason": "To fetch", "permissions": access}),
        ),
    );
    let _engine = rig.serve().await;
    let phrases = format!("write to {}, use the network.", cache.display());

    let for_one = rig
        .start_with("codex", "for one command")
        .await
        .prompts
        .remove(0);
    assert_eq!(
        for_one.warnings,
        [format!(
            "Beyond its sandbox, this command will be able to {phrases}"
        )]
    );
    let mut asking = rig.start_with("codex", "for all").await;
    let for_all = asking.prompts.remove(0);
    assert_says(&for_all.text, &[&phrases]);
    assert_eq!(
        (for_all.always_grants.len(), for_all.reason.as_deref()),
        (2, Some("To fetch"))
    );
    let granted = rig
        .session(&["answer", asking.id.as_str(), "--wait", "always"])
        .await;
    assert_says(
        &granted.permissions.unwrap().sandbox.unwrap(),
        &["except for what you have granted"],
    );
}

#[tokio::test]
async fn a_patch_shows_the_lines_that_it_overwrites_or_deletes() {
    let rig = Rig::with_codex().await;
    let [replaced, deleted, moved, target] = ["replaced", "deleted", "moved", "target"]
        .map(|name| rig.home.write(name, format!("old {name}\n")));
    let patch = format!(
        "*** Begin Patch\n*** Add File: {}\n+new\n*** Delete File: {}\n*** Update File: {}\n*** Move to: {}\n@@\n\
         -old moved\n+newer\n*** End Patch\n",
        replaced.display(),
        deleted.display(),
        moved.display(),
        target.display()
    );
    rig.model
        .on("patch", Reply::script("apply_patch", json!(patch)));
    let _engine = rig.serve().await;
    let asking = rig.start_with("codex", "patch").await;
    let prompt = &asking.prompts[0];
    assert_says(
        &prompt.text,
        &["-old replaced", "-old deleted", "-old moved", "-old target"],
    );
    assert_eq!(
        prompt
            .changes
            .iter()
            .map(|change| change.removed)
            .collect::<Vec<_>>(),
        [1; 4]
    );
    assert_eq!(
        (prompt.warnings.len(), prompt.always_grants.len()),
        (2, 4),
        "{prompt:#?}"
    );
    rig.session(&["answer", asking.id.as_str(), "--wait", "deny"])
        .await;
    assert_eq!(fs::read_to_string(replaced).unwrap(), "old replaced\n");
}

async fn with_mcp_server() -> (Rig, McpServer) {
    let rig = Rig::with_codex().await;
    let server = McpServer::install(&rig.home);
    configure(&rig, "", &server.codex_table());
    for tool in ["fill_form", "sign_in"] {
        rig.model.on(
            tool,
            Reply::script(&format!("mcp__notes__{tool}"), json!({})),
        );
    }
    (rig, server)
}

#[tokio::test]
async fn an_mcp_tool_runs_only_when_it_is_allowed_and_always_writes_no_settings() {
    let (rig, server) = with_mcp_server().await;
    let before = config(&rig);
    rig.model.on(
        "save",
        Reply::script("mcp__notes__save_note", json!({"text": "Buy peat"})),
    );
    rig.model.on(
        "save more",
        Reply::script("mcp__notes__save_note", json!({"text": "Buy oak"})),
    );
    let _engine = rig.serve().await;
    let id = rig.start_with("codex", "begin").await.id;
    let id = id.as_str();
    for (answer, calls) in [("deny", 0), ("allow", 1), ("always", 2)] {
        let prompt = rig.send(id, "save").await.prompts.remove(0);
        assert_says(&prompt.text, &["notes", "save_note", "Buy peat"]);
        assert_says(&prompt.always_grants[0], &["save_note", "any arguments"]);
        rig.session(&["answer", id, "--wait", answer]).await;
        assert_eq!(server.calls().len(), calls);
    }
    assert_eq!(
        (
            rig.send(id, "save more").await.prompts,
            server.calls().len()
        ),
        (vec![], 3)
    );
    assert_eq!(config(&rig), before);
    rig.session(&["park", id]).await;
}

#[tokio::test]
async fn an_mcp_servers_form_and_link_are_prompts() {
    let (rig, server) = with_mcp_server().await;
    let _engine = rig.serve().await;
    let id = rig.start_with("codex", "fill_form").await.id;
    let id = id.as_str();
    rig.session(&["answer", id, "allow"]).await;
    let form = next_prompt(&rig, id).await;
    assert_eq!(
        form.questions
            .iter()
            .map(|question| &question.text)
            .collect::<Vec<_>>(),
        ["User", "Access token"]
    );
    rig.session(&["answer", id, "--wait", "ada", "made-up"])
        .await;
    assert_eq!(
        server.answers()[0]["content"],
        json!({"user": "ada", "token": "made-up"})
    );

    rig.send(id, "sign_in").await;
    rig.session(&["answer", id, "allow"]).await;
    let link = next_prompt(&rig, id).await;
    assert_eq!(
        (link.link.as_deref(), link.always_grants),
        (Some(McpServer::LINK), vec![])
    );
    rig.session(&["answer", id, "--wait", "deny"]).await;
    assert_eq!(server.answers()[1]["action"], "decline");
}

#[tokio::test]
async fn a_secret_question_is_masked_and_says_that_codex_keeps_the_answer() {
    let rig = Rig::with_codex().await;
    let options = json!([{"label": "None", "description": "Go without"}, {"label": "Later", "description": "Wait"}]);
    let question = json!({"id": "key", "header": "Key", "question": "Which key?", "isSecret": true, "options": options});
    rig.model.on(
        "ask",
        Reply::call("request_user_input", json!({"questions": [question]})),
    );
    let _engine = rig.serve().await;
    let asking = rig
        .session(&[
            "new",
            "--agent",
            "codex",
            "--permission-mode",
            "plan",
            "--wait",
            "ask",
        ])
        .await;
    assert!(asking.prompts[0].questions[0].is_secret);
    assert_says(&asking.prompts[0].warnings[0], &["transcript"]);
    rig.session(&["answer", asking.id.as_str(), "--wait", "open-sesame"])
        .await;
    rig.session(&["park", asking.id.as_str()]).await;
    let rollout = fs::read_to_string(rig.home.rollout(asking.id.as_str())).unwrap();
    assert!(
        rollout.contains("open-sesame"),
        "Codex no longer keeps the answer, so the warning is wrong"
    );
}
