//! How tool calls, hooks and secrets appear in pages, `log` and `export`, from what the real agents
//! write.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::{Overview, OverviewRequest, PageRequest, PageSelector};
use smoor_core::conversation::{Detail, Entry, Rejection};
use smoor_testkit::{Reply, Tmux, poll_until};

use crate::rig::{AGENTS, Rig, assert_says};

/// Returns the outcome, such as failed or rejected, of each tool call that has a result. As in the
/// window, a later rejection overrides an earlier result.
fn labels(entries: &[Entry]) -> Vec<&'static str> {
    let mut calls: Vec<(&str, &str)> = Vec::new();
    for entry in entries {
        let Some(Detail::Outcome(outcome)) = &entry.detail else {
            continue;
        };
        let label = match outcome.rejection {
            Some(Rejection::Denied) => "denied",
            Some(Rejection::Blocked) => "blocked",
            None if outcome.is_error => "failed",
            None => "done",
        };
        calls.retain(|(call, _)| *call != outcome.call);
        calls.push((&outcome.call, label));
    }
    calls.into_iter().map(|(_, label)| label).collect()
}

async fn page(rig: &Rig, id: &str) -> Vec<Entry> {
    let request = PageRequest {
        id: id.to_owned(),
        subagent: None,
        which: PageSelector::Last,
    };
    rig.client().await.call(request).await.unwrap().entries
}

/// Waits for the results to be written, and checks their labels in every view.
pub(crate) async fn assert_labels(rig: &Rig, id: &str, expected: &[&str]) {
    let written =
        async || Some(labels(&page(rig, id).await)).filter(|labels| labels.len() >= expected.len());
    assert_eq!(
        poll_until("the results", written).await,
        expected,
        "{:#?}",
        page(rig, id).await
    );
    let errors: Vec<&str> = expected
        .iter()
        .copied()
        .filter(|label| *label != "done")
        .collect();
    assert_eq!(
        labels(&rig.json::<Vec<Entry>>(0, &["log", id]).await),
        errors
    );
    for command in ["log", "export"] {
        let text = rig.run(&[command, id]).await.stdout;
        for label in &errors {
            assert_says(&text, &[&format!("Tool result ({label})")]);
        }
    }
}

async fn changed_files(rig: &Rig, id: &str) -> Vec<String> {
    let overview: Overview = rig
        .client()
        .await
        .call(OverviewRequest { id: id.to_owned() })
        .await
        .unwrap();
    overview
        .files
        .iter()
        .map(|file| file.path.rsplit('/').next().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn an_edit_that_is_denied_in_any_way_is_labelled_and_is_no_changed_file() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        // A prompt that a rule causes is still answered by the user.
        rig.home.write(
            ".claude/settings.json",
            json!({"permissions": {"ask": ["Edit(//**/reason)"]}}).to_string(),
        );
        let _engine = rig.serve().await;
        let id = rig.start_with(agent, "hello").await.id.to_string();
        let answers: [(&str, &[&str]); 4] = [
            ("plain", &["answer", &id, "--wait", "deny"]),
            (
                "reason",
                &["answer", &id, "--wait", "--reason", "not there", "deny"],
            ),
            ("interrupted", &["interrupt", &id]),
            ("allowed", &["answer", &id, "--wait", "allow"]),
        ];
        for (name, answer) in answers {
            rig.model
                .on(name, Reply::new_file(agent, &rig.home.path(name), "text"));
            assert_eq!(
                rig.send(&id, name).await.prompts.len(),
                1,
                "{agent}: {name}"
            );
            rig.session(answer).await;
            rig.wait_for_session(&id, |session| !session.in_turn).await;
        }
        rig.model
            .on("fail", Reply::command(agent, "echo made > made; exit 3"));
        rig.send(&id, "fail").await;
        rig.session(&["answer", &id, "--wait", "allow"]).await;

        assert_labels(&rig, &id, &["denied", "denied", "denied", "done", "failed"]).await;
        assert_eq!(changed_files(&rig, &id).await, ["allowed"], "{agent}");
    }
}

#[tokio::test]
async fn a_command_that_is_interrupted_while_it_runs_was_not_denied() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        rig.model
            .on("run", Reply::command(agent, "echo $$ > running; sleep 600"));
        let id = rig.start_with(agent, "run").await.id.to_string();
        rig.session(&["answer", &id, "allow"]).await;
        rig.read_pid_file("running").await;
        rig.session(&["interrupt", &id]).await;
        assert_labels(&rig, &id, &["failed"]).await;
    }
}

#[tokio::test]
async fn claude_codes_rules_and_hooks_block_and_the_conversation_says_why() {
    let rig = Rig::new().await;
    let hook = |word: &str| {
        let command = format!(
            "case \"$(cat)\" in *{word}*) echo \"no $((40 + 2)) {word}\" >&2; exit 2;; esac"
        );
        json!([{"hooks": [{"type": "command", "command": command}]}])
    };
    let settings = json!({
        "permissions": {"deny": ["Bash(touch ruled)", "Edit(//**/ruled.txt)"]},
        "hooks": {"PreToolUse": hook("hooked"), "PostToolUse": hook("afterwards"), "UserPromptSubmit": hook("banned")},
    });
    rig.home
        .write(".claude/settings.json", settings.to_string());
    rig.home.install("cat");
    let _engine = rig.serve().await;
    let id = rig.start("hello").await.id.to_string();
    let calls = [
        ("first", Reply::bash("touch ruled")),
        (
            "second",
            Reply::new_file("claude", &rig.project.join("ruled.txt"), "text"),
        ),
        ("third", Reply::bash("touch hooked")),
        ("fourth", Reply::bash("echo afterwards")),
    ];
    rig.run(&["send", &id, "--wait", "banned"]).await;
    for (prompt, call) in calls {
        rig.model.on(prompt, call);
        rig.run(&["send", &id, "--wait", prompt]).await;
    }
    rig.send(&id, "last").await;

    assert_labels(&rig, &id, &["blocked", "blocked", "blocked", "done"]).await;
    assert_eq!(changed_files(&rig, &id).await, [""; 0]);
    let shown: String = page(&rig, &id)
        .await
        .into_iter()
        .map(|entry| entry.text)
        .collect();
    for text in [shown, rig.run(&["log", &id]).await.stdout] {
        assert_says(&text, &["no 42 banned", "no 42 hooked", "no 42 afterwards"]);
    }
}

#[tokio::test]
async fn codexs_rules_policy_and_sandbox_block() {
    let rig = Rig::with_codex().await;
    rig.home.write(
        ".codex/rules/own.rules",
        r#"prefix_rule(pattern=["touch", "ruled"], decision="forbidden")"#,
    );
    let shell =
        |command: &str| Reply::script("exec_command", json!({"cmd": command, "login": false}));
    rig.model.on("rule", shell("touch ruled"));
    rig.model
        .on("policy", Reply::command("codex", "touch outside"));
    rig.model.on(
        "patch",
        Reply::new_file("codex", &rig.project.join("new"), "text"),
    );
    rig.model.on("sandbox", shell("echo text > sandboxed"));
    let settings = json!({"approvalPolicy": "never", "sandbox": "read-only"});
    let id = rig
        .run_codex_thread(settings, &["rule", "policy", "patch", "sandbox"])
        .await;
    let _engine = rig.serve().await;
    rig.sync().await;
    assert_labels(&rig, &id, &["blocked"; 4]).await;
    assert_eq!(changed_files(&rig, &id).await, [""; 0]);
}

#[tokio::test]
async fn an_edit_that_is_denied_in_a_terminal_ui_is_labelled() {
    let terminals: [(&[&str], &str, &str); 2] = [
        (
            &["claude", "--permission-mode", "manual", "make it"],
            "Do you want to",
            "claude",
        ),
        (
            &["codex", "--no-daemon", "--sandbox", "read-only", "make it"],
            "Yes, proceed",
            "codex",
        ),
    ];
    for (command, question, agent) in terminals {
        let rig = Rig::with_codex().await;
        rig.home.skip_onboarding(&rig.project);
        rig.model.on(
            "make it",
            Reply::new_file(agent, &rig.project.join("new"), "text"),
        );
        let _engine = rig.serve().await;
        let terminal = Tmux::run(&rig.home, &rig.project, command).await;
        terminal.dismiss(question).await;
        let titled = async || {
            rig.list()
                .await
                .into_iter()
                .find(|session| session.title.contains("make it"))
        };
        let id = terminal.wait_for("the session", titled).await.id;
        assert_labels(&rig, id.as_str(), &["denied"]).await;
        assert_eq!(changed_files(&rig, id.as_str()).await, [""; 0]);
    }
}

#[tokio::test]
async fn the_answer_to_a_secret_question_is_in_codexs_rollout_and_in_no_view() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let options = json!([{"label": "A", "description": "a"}, {"label": "B", "description": "b"}]);
    let question = |id: &str, is_secret: bool| json!({"id": id, "header": id, "question": format!("Which {id}?"), "isSecret": is_secret, "options": options});
    let questions = json!({"questions": [question("token", true), question("colour", false)]});
    rig.model
        .on("ask", Reply::call("request_user_input", questions));
    let new = [
        "new",
        "--agent",
        "codex",
        "--permission-mode",
        "plan",
        "--wait",
        "ask",
    ];
    let id = rig.session(&new).await.id.to_string();
    rig.session(&["answer", &id, "--wait", "swordfish", "magenta"])
        .await;
    rig.sync().await;

    assert_says(
        &std::fs::read_to_string(rig.home.rollout(&id)).unwrap(),
        &["swordfish"],
    );
    let mut views = vec![json!(page(&rig, &id).await).to_string()];
    for command in [
        &["log", &id][..],
        &["export", &id],
        &["export", &id, "--format", "json"],
    ] {
        views.push(rig.run(command).await.stdout);
    }
    for view in views {
        assert!(
            view.contains("magenta") && !view.contains("swordfish"),
            "{view}"
        );
    }
    assert!(
        !rig.run(&["--json", "search", "swordfish"])
            .await
            .stdout
            .contains(&id)
    );
}
