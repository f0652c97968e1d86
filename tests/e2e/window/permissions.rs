//! The confirmations before a session starts, and how the window shows an agent's prompts and
//! notices.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::catalog::Payer;
use smoor_testkit::{McpServer, Reply, Window, poll_until};

use super::{ENTER, open_session, send_when_idle, wait_until_true};
use crate::agents::billing::sign_in;
use crate::rig::{Rig, assert_says};

/// Waits until the New session dialog has this permission mode selected.
async fn wait_for_mode(window: &Window, label: &str) {
    let selected = "document.querySelector('select[name=mode]').selectedOptions[0].text";
    wait_until_true(window, &format!("{selected} === '{label}'")).await;
}

async fn open_new_session(window: &Window) {
    window.click("header button", "New session").await;
    window.type_into("input[name=folder]", "~/shop").await;
}

#[tokio::test]
async fn a_mode_without_checks_is_confirmed_tagged_and_remembered_for_the_project() {
    let mut rig = Rig::with_codex().await;
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    open_new_session(&window).await;
    window
        .click("dialog select[name=agent] option", "Codex")
        .await;
    window
        .click("select[name=mode] option", "Full Access")
        .await;
    window
        .type_into("dialog textarea", &format!("one{ENTER}"))
        .await;
    window.click("dialog button", "Trust and start").await;
    window
        .shows("dialog [data-reason=checks_off]", "without asking")
        .await;
    assert_eq!(rig.model.requests().len(), 0);
    window.click("dialog button", "Start without checks").await;
    window.shows("[data-role=assistant]", "Reply to: one").await;
    window
        .shows("[data-page] [data-no-checks]", "No checks")
        .await;

    window.click("header button", "New session").await;
    wait_for_mode(&window, "Full Access").await;
    window.type_into("input[name=folder]", "/elsewhere").await;
    wait_for_mode(&window, "Agent default").await;
}

#[tokio::test]
async fn a_start_waits_for_the_choice_of_payer_and_for_consent_to_ignore_a_settings_file() {
    let mut rig = Rig::new().await;
    sign_in(&rig);
    rig.home.write(".claude/settings.json", r#"{"model": 5}"#);
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    open_new_session(&window).await;
    window
        .type_into("dialog textarea", &format!("one{ENTER}"))
        .await;
    window.click("dialog button", "Trust and start").await;

    window
        .shows("dialog [data-reason=invalid_agent_settings]", "model is 5")
        .await;
    window
        .click("dialog button", "Start without the settings file")
        .await;
    window
        .shows("dialog [data-reason=payer_unclear]", "ANTHROPIC_API_KEY")
        .await;
    assert_eq!(rig.model.requests().len(), 0);
    window.click("dialog button", "Use API key").await;
    window.shows("[data-role=assistant]", "Reply to: one").await;
    let next = rig
        .session(&[
            "new",
            "--agent",
            "claude",
            "--ignore-invalid-settings",
            "--wait",
            "two",
        ])
        .await;
    assert_eq!(next.payer, Some(Payer::ApiKey));

    window
        .shows("[data-notices]", "ignoring a whole settings file")
        .await;
    window.click("[data-notices] button", "Dismiss").await;
    wait_until_true(&window, "document.querySelector('[data-notices]') === null").await;
}

#[tokio::test]
async fn a_prompt_shows_what_it_grants_and_masks_a_secret() {
    let mut rig = Rig::new().await;
    let server = McpServer::install(&rig.home);
    rig.home.write(
        ".claude.json",
        json!({"mcpServers": server.claude_servers()}).to_string(),
    );
    rig.home.write(
        ".claude/settings.json",
        json!({"permissions": {"allow": ["mcp__notes"]}}).to_string(),
    );
    rig.home.write("note.txt", "note");
    rig.model.on("read", Reply::bash("cat ~/note.txt"));
    rig.model.on("remove", Reply::bash("rm -rf ~"));
    rig.model
        .on("fill", Reply::call("mcp__notes__fill_form", json!({})));
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    open_session(&window, rig.start("read").await.id.as_str()).await;
    window
        .shows("[data-prompt] [data-grants]", "your whole home folder")
        .await;
    window.click("[data-prompt] button", "Deny").await;
    window.shows("[data-role=tool_call]", "Denied").await;

    send_when_idle(&window, "remove").await;
    window
        .shows("[data-prompt] [data-warning]", "Dangerous rm")
        .await;
    assert_says(
        &window.texts("[data-prompt] button").await.join("|"),
        &["Allow|Deny"],
    );
    window.click("[data-prompt] button", "Deny").await;

    send_when_idle(&window, "fill").await;
    wait_until_true(
        &window,
        "document.querySelector('[data-prompt=question]')?.disabled === false",
    )
    .await;
    window
        .type_into("[data-prompt] input[type=text]", "ada")
        .await;
    window
        .type_into(
            "[data-prompt] input[type=password]",
            &format!("hunter2{ENTER}"),
        )
        .await;
    let answer = poll_until("the form's answer", async || server.answers().pop()).await;
    assert_eq!(
        answer["content"],
        json!({"user": "ada", "token": "hunter2"})
    );
}
