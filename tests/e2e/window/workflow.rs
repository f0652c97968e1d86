//! One complete piece of work in the window, with each agent.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_testkit::{Reply, poll_until};

use super::{ENTER, ESCAPE, send_when_idle, wait_until_true};
use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn with_claude_code() {
    work("claude", "Claude Code", "Manual", "Queue", "Denied").await;
}

#[tokio::test]
async fn with_codex() {
    work("codex", "Codex", "Read Only", "Steer", "Denied: Too risky").await;
}

/// Works through a session from its start to the removal of its worktree. `asking_mode` is the
/// permission mode that asks before edits, `busy_send_label` is the send button's label during a
/// turn, and `denial` is how the conversation shows a denied command.
async fn work(agent: &str, name: &str, asking_mode: &str, busy_send_label: &str, denial: &str) {
    let mut rig = Rig::with_codex().await;
    rig.commit_project().await;
    rig.model.on(
        "begin",
        Reply::Text("A **bold** start:\n```rust\nfn main() {}\n```".into()),
    );
    let _desktop = rig.desktop().await;
    let window = rig.window().await;
    window.click("header button", "New session").await;
    window.type_into("input[name=folder]", "~/shop").await;
    wait_until_true(
        &window,
        "document.querySelector('dialog textarea').clientHeight > 30",
    )
    .await;
    window.click("input[name=worktree]", "").await;
    window.click("dialog select[name=agent] option", name).await;
    window.click("select[name=effort] option", "high").await;
    window.click("select[name=mode] option", asking_mode).await;
    window
        .type_into("dialog textarea", &format!("begin{ENTER}"))
        .await;
    window.click("dialog button", "Trust and start").await;
    window.shows("[data-role=assistant] strong", "bold").await;
    window
        .shows("[data-role=assistant] .hljs-keyword", "fn")
        .await;
    window.shows("[data-turn]", "this turn").await;
    window.shows("[data-facts=context]", "In use").await;
    let worktree = rig.list().await.remove(0).cwd.unwrap();
    assert_eq!(
        (
            worktree.starts_with(&rig.project),
            rig.model.last_request().effort()
        ),
        (false, "high")
    );

    rig.model.on(
        "edit",
        Reply::new_file(agent, &worktree.join("note.txt"), "hello"),
    );
    send_when_idle(&window, "edit").await;
    assert_says(
        &window.shows("[data-prompt] [data-diff]", "+hello").await,
        &["note.txt"],
    );
    window.click("[data-prompt] button", "Allow").await;
    window
        .shows("[data-role=tool_call] [data-diff]", "+hello")
        .await;
    assert_says(
        &window.shows("[data-facts=files]", "note.txt").await,
        &["+1"],
    );
    assert_eq!(
        fs::read_to_string(worktree.join("note.txt")).unwrap(),
        "hello\n"
    );

    rig.model
        .on("run", Reply::command(agent, "touch regretted"));
    send_when_idle(&window, "run").await;
    window.shows("[data-prompt] pre", "touch regretted").await;
    window
        .click("[data-prompt] button", "Deny with feedback")
        .await;
    window
        .type_into("input[name=reason]", &format!("Too risky{ENTER}"))
        .await;
    window.shows("[data-role]", denial).await;
    poll_until("the reason", async || {
        rig.model.last_request().mentions("Too risky").then_some(())
    })
    .await;
    assert!(!worktree.join("regretted").exists());

    rig.model.on(
        "ask",
        Reply::question(agent, "Which colour?", ["Red", "Teal"]),
    );
    send_when_idle(&window, "ask").await;
    window.click("[data-prompt=question] button", "Teal").await;
    let asked = rig
        .model
        .last_request()
        .conversation()
        .matches("Teal")
        .count();
    window.click("[data-prompt] button", "Submit").await;
    poll_until("the answer", async || {
        (rig.model
            .last_request()
            .conversation()
            .matches("Teal")
            .count()
            > asked)
            .then_some(())
    })
    .await;

    rig.model
        .on("delegate", Reply::subagent(agent, "the small part"));
    send_when_idle(&window, "delegate").await;
    window.shows("[data-role=tool_call]", "Subagent").await;
    let after_subagent = "document.querySelector('[role=log]').innerText.split('Subagent').at(-1)";
    wait_until_true(
        &window,
        &format!("{after_subagent}.includes('has answered')"),
    )
    .await;
    window.shows("aside h2", "Idle").await;
    window
        .click("[data-role=tool_call] button", "Subagent")
        .await;
    assert!(
        !window
            .shows("[data-subagent]", "Reply to: the small part")
            .await
            .contains("bold")
    );
    window.shows("[data-facts=files]", "+1").await;
    assert!(!rig.list().await[0].lower_bound);

    let _gate = rig.model.hold("slow", "So far", ".");
    send_when_idle(&window, "slow").await;
    window.shows("[data-role=assistant]", "So far").await;
    window.shows("form button", busy_send_label).await;
    window.type_into("textarea", ESCAPE).await;
    window.shows("[data-role=notice]", "Interrupted").await;

    window.click("[data-page] header button", "Park").await;
    window.shows("aside", "by you").await;
    window.click("[data-menu=Effort]", "high").await;
    window.click("[role=menuitem]", "low").await;
    window.shows("[data-menu=Effort]", "low").await;
    window
        .type_into("textarea", &format!("carry on{ENTER}"))
        .await;
    window
        .shows("[data-role=assistant]", "Reply to: carry on")
        .await;
    let last = rig.model.last_request();
    assert_eq!(
        (
            last.prompts()[0].as_str(),
            last.mentions("Too risky"),
            last.effort()
        ),
        ("begin", true, "low")
    );

    window.shows("aside h2", "Idle").await;
    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Close").await;
    window.shows("aside h2", "Closed").await;
    window.click("[data-menu=More]", "").await;
    window.click("[role=menuitem]", "Remove worktree").await;
    window.click("dialog button", "Remove").await;
    window
        .shows("dialog [data-reason=unsaved_work]", "note.txt")
        .await;
    fs::remove_file(worktree.join("note.txt")).unwrap();
    window.click("dialog button", "Remove").await;
    wait_until_true(&window, "!document.querySelector('dialog')").await;
    assert!(!worktree.exists());
    let details = window.shows("aside", "No longer exists").await;
    assert!(!details.contains("worktrees"), "{details}");
}
