//! A hosted Claude Code follows the user's own settings, and its prompts show all that an answer
//! grants.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::Session;
use smoor_core::agent::Prompt;
use smoor_core::checkup::{Check, CheckLevel};
use smoor_testkit::{McpServer, Reply};

use crate::agents::claude_notices::{hook, notices};
use crate::rig::{Rig, assert_says};

const NEW: [&str; 4] = ["new", "--agent", "claude", "--wait"];

fn set(rig: &Rig, settings: Value) {
    rig.home
        .write(".claude/settings.json", settings.to_string());
}

fn mode(session: &Session) -> &str {
    &session.permissions.as_ref().unwrap().mode
}

/// Makes the model request a tool call, denies it, and returns the prompt that the user was shown.
async fn prompt_for(rig: &Rig, id: &str, message: &str, call: Reply) -> Prompt {
    rig.model.on(message, call);
    let asking = rig.send(id, message).await;
    assert_eq!(
        asking.prompts.len(),
        1,
        "{message}: {:?}",
        rig.model.last_request().tool_results()
    );
    rig.session(&["answer", id, "--wait", "deny"]).await;
    asking.prompts[0].clone()
}

#[tokio::test]
async fn each_process_takes_its_mode_from_the_settings_until_the_user_chooses_one() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let first = rig.start("one").await;
    let id = first.id.as_str();
    assert_eq!(mode(&first), "default");

    for default_mode in ["acceptEdits", "dontAsk", "auto"] {
        rig.session(&["park", id]).await;
        set(&rig, json!({"permissions": {"defaultMode": default_mode}}));
        assert_eq!(mode(&rig.send(id, default_mode).await), default_mode);
    }

    assert_eq!(
        mode(
            &rig.session(&["set", id, "--permission-mode", "default"])
                .await
        ),
        "default"
    );
    rig.session(&["park", id]).await;
    assert_eq!(mode(&rig.send(id, "two").await), "default");
}

#[tokio::test]
async fn a_restore_keeps_the_modes_that_a_resume_in_the_terminal_keeps() {
    let rig = Rig::new().await;
    set(&rig, json!({"permissions": {"defaultMode": "dontAsk"}}));
    let _engine = rig.serve().await;
    let cases = [
        ("plan", "plan"),
        ("acceptEdits", "acceptEdits"),
        ("auto", "auto"),
        ("default", "dontAsk"),
        ("bypassPermissions", "dontAsk"),
    ];
    for (left_in, expected) in cases {
        let past = rig.save_transcript(&["one"]);
        let record = |mode: &str| json!({"type": "permission-mode", "permissionMode": mode, "sessionId": past.id()});
        rig.home.save(
            &past
                .clone()
                .line(record("acceptEdits"))
                .line(record(left_in)),
        );
        rig.sync().await;
        assert_eq!(
            mode(&rig.session(&["restore", past.id()]).await),
            expected,
            "left in {left_in}"
        );
        rig.session(&["close", past.id()]).await;
    }
}

#[tokio::test]
async fn bypassing_takes_a_confirmation_and_a_new_process_and_is_marked() {
    let mut rig = Rig::new().await;
    // The other user may not be able to reach the pinned program.
    let program = rig.home.path("bin/claude");
    let pinned = program.canonicalize().unwrap();
    fs::remove_file(&program).unwrap();
    fs::copy(pinned, program).unwrap();
    rig.drop_privileges();
    let _engine = rig.serve().await;
    let first = rig.start("one").await;
    let id = first.id.as_str();
    assert!(!first.permissions.unwrap().skips_checks);

    rig.refused(
        "checks_off",
        &["set", id, "--permission-mode", "bypassPermissions"],
    )
    .await;
    rig.session(&[
        "set",
        id,
        "--permission-mode",
        "bypassPermissions",
        "--skip-checks",
    ])
    .await;
    rig.model.on("make it", Reply::bash("git init made"));
    let bypassing = rig.send(id, "make it").await;
    assert!(bypassing.permissions.unwrap().skips_checks && rig.project.join("made").exists());

    let asking = rig
        .session(&["set", id, "--permission-mode", "default"])
        .await;
    assert!(!asking.permissions.unwrap().skips_checks);
    assert_eq!(rig.send(id, "make it").await.prompts.len(), 1);
}

#[tokio::test]
async fn approving_a_plan_with_always_accepts_edits_as_its_prompt_says() {
    let rig = Rig::new().await;
    set(&rig, json!({"permissions": {"defaultMode": "plan"}}));
    let _engine = rig.serve().await;
    rig.model
        .on("plan it", Reply::call("ExitPlanMode", json!({})));
    let asking = rig.start("plan it").await;
    let id = asking.id.as_str();
    assert_says(
        &asking.prompts[0].always_grants.join("\n"),
        &["Accept edits"],
    );
    assert_eq!(
        mode(&rig.session(&["answer", id, "--wait", "always"]).await),
        "acceptEdits"
    );
    rig.session(&["park", id]).await;
    assert_eq!(mode(&rig.send(id, "two").await), "acceptEdits");
}

#[tokio::test]
async fn an_effort_that_the_new_model_lacks_is_dropped_from_the_running_process() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig
        .session(&[&NEW[..], &["--effort", "xhigh", "one"]].concat())
        .await
        .id;
    let id = id.as_str();
    assert_eq!(rig.model.last_request().effort(), "xhigh");
    // Each model that is on offer by default has every effort.
    rig.session(&["park", id]).await;
    set(
        &rig,
        json!({"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-6"}}),
    );
    rig.send(id, "two").await;

    assert_eq!(
        rig.session(&["set", id, "--model", "sonnet"]).await.effort,
        None
    );
    rig.session(&["set", id, "--model", "opus"]).await;
    rig.send(id, "three").await;
    assert_eq!(rig.model.last_request().effort(), "medium");
}

#[tokio::test]
async fn a_settings_file_that_would_be_skipped_stops_the_start_and_is_named_without_its_secrets() {
    let rig = Rig::new().await;
    let user = rig.home.write(
        ".claude/settings.json",
        r#"{"model": 5, "permissions": {"deny": ["Bash(touch:*)"]}}"#,
    );
    let project = rig
        .home
        .write("shop/.claude/settings.json", r#"{"env": "TOKEN=hunter2"}"#);
    let local = rig.home.write("shop/.claude/settings.local.json", "{,}");
    let [user, project, local] = [&user, &project, &local].map(|path| path.to_str().unwrap());
    let _engine = rig.serve().await;

    let refusal = rig
        .refused("invalid_agent_settings", &[&NEW[..], &["one"]].concat())
        .await;
    assert_says(
        &refusal,
        &[
            &format!("{user}: model is 5"),
            &format!("{project}: env: "),
            local,
        ],
    );
    assert!(!refusal.contains("hunter2") && rig.model.requests().is_empty());

    let checks: Vec<Check> =
        serde_json::from_str(&rig.run(&["doctor", "--json"]).await.stdout).unwrap();
    let problem = checks
        .iter()
        .find(|check| check.level == CheckLevel::Problem)
        .unwrap();
    assert_says(&problem.message, &[user, "model is 5"]);

    let started = rig
        .session(&[&NEW[..], &["--ignore-invalid-settings", "two"]].concat())
        .await;
    assert_says(
        &notices(&started),
        &["ignoring a whole settings file", user, project, local],
    );
}

#[tokio::test]
async fn a_skipped_rule_and_a_file_that_breaks_later_are_shown() {
    let rig = Rig::new().await;
    set(
        &rig,
        json!({"permissions": {"deny": ["Bash(touch:*)", "Bash(rm"]}}),
    );
    let _engine = rig.serve().await;
    let started = rig.start("one").await;
    assert_says(
        &notices(&started),
        &["could not parse the deny rule \"Bash(rm\""],
    );
    assert_eq!(started.notices.len(), 1);

    set(&rig, json!({"model": 5}));
    // Claude Code reloads the file some time after it has changed.
    let warned = async || {
        notices(&rig.send(started.id.as_str(), "two").await)
            .contains("model is 5")
            .then_some(())
    };
    smoor_testkit::poll_until("the broken file to be shown", warned).await;
}

#[tokio::test]
async fn a_sandbox_that_could_not_start_is_not_reported_as_in_force() {
    let rig = Rig::new().await;
    set(&rig, json!({"sandbox": {"enabled": true}}));
    let _engine = rig.serve().await;
    let started = rig.start("one").await;
    assert_says(&notices(&started), &["sandbox", "could not start"]);
    assert_eq!(started.permissions.unwrap().sandbox, None);
}

#[tokio::test]
async fn a_prompt_has_the_reason_for_asking_and_all_that_always_grants() {
    let rig = Rig::new().await;
    let decision = json!({"hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": "Mind the tag"});
    let asks = format!(
        "case $(cat) in *'git tag'*) echo '{}';; esac",
        json!({"hookSpecificOutput": decision})
    );
    set(
        &rig,
        json!({"permissions": {"ask": ["Bash(git log:*)"]}, "hooks": {"PreToolUse": hook(&asks)}}),
    );
    rig.home.write("note.txt", "note");
    rig.home.write("diary.txt", "dear diary");
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let id = id.as_str();

    for (command, reason) in [
        ("git log", "\"ask\" list"),
        ("git tag x", "Mind the tag"),
        ("rm -rf ~", "Dangerous rm"),
    ] {
        let prompt = prompt_for(&rig, id, command, Reply::bash(command)).await;
        assert_says(&prompt.warnings.join("\n"), &[reason]);
        assert_eq!(prompt.always_grants, [""; 0], "{command}");
    }
    let plain = prompt_for(&rig, id, "init", Reply::bash("git init made")).await;
    assert_eq!(
        (plain.warnings, plain.always_grants),
        (
            vec![],
            vec!["Run any command that starts with \"git init\"".into()]
        )
    );

    rig.model.on("read the note", Reply::bash("cat ~/note.txt"));
    let reading = rig.send(id, "read the note").await.prompts.remove(0);
    assert_says(
        &reading.always_grants.join("\n"),
        &[
            "\"cat ~/note.txt\"",
            "Read every file in your whole home folder",
        ],
    );
    assert_says(
        &reading.warnings.join("\n"),
        &["note.txt", "outside the session's folder"],
    );
    rig.session(&["answer", id, "--wait", "always"]).await;
    rig.model.on(
        "read the diary",
        Reply::call("Read", json!({"file_path": rig.home.path("diary.txt")})),
    );
    assert_eq!(rig.send(id, "read the diary").await.prompts, []);
    assert!(rig.model.last_request().mentions("dear diary"));
}

#[tokio::test]
async fn an_overwrite_shows_the_lines_that_it_deletes() {
    let rig = Rig::new().await;
    let path = rig.home.write("shop/list.txt", "keep\nlose\n");
    let _engine = rig.serve().await;
    rig.model
        .on("read", Reply::call("Read", json!({"file_path": path})));
    let id = rig.start("read").await.id;

    let write = Reply::call(
        "Write",
        json!({"file_path": path, "content": "keep\nnew\n"}),
    );
    let prompt = prompt_for(&rig, id.as_str(), "write", write.clone()).await;
    assert_eq!(
        prompt.text,
        format!("{}\n- lose\n+ keep\n+ new", path.display())
    );
    assert_says(&prompt.changes[0].diff, &[" keep\n-lose\n+new\n"]);

    rig.model.on("write again", write);
    rig.send(id.as_str(), "write again").await;
    rig.session(&["answer", id.as_str(), "--wait", "allow"])
        .await;
    let is_backup = |file: std::path::PathBuf| fs::read_to_string(file).unwrap() == "keep\nlose\n";
    assert!(
        rig.home.files(".claude/file-history").any(is_backup),
        "/rewind in a terminal needs a checkpoint"
    );
}

#[tokio::test]
async fn no_checkpoint_is_saved_if_the_settings_turn_checkpoints_off() {
    let rig = Rig::new().await;
    let path = rig.home.write("shop/list.txt", "old\n");
    let settings = json!({
        "fileCheckpointingEnabled": false,
        "permissions": {"defaultMode": "acceptEdits"},
    });
    rig.home
        .write(".claude/settings.json", settings.to_string());
    let _engine = rig.serve().await;
    let write = json!({"file_path": path, "content": "new\n"});
    rig.model
        .on("read", Reply::call("Read", json!({"file_path": path})));
    rig.model.on("write", Reply::call("Write", write));

    let id = rig.start("read").await.id;
    rig.send(id.as_str(), "write").await;
    assert_eq!(fs::read_to_string(&path).unwrap(), "new\n");
    assert!(!rig.home.path(".claude/file-history").exists());
}

#[tokio::test]
async fn an_mcp_servers_approvals_forms_and_links_are_prompts() {
    let rig = Rig::new().await;
    let server = McpServer::install(&rig.home);
    rig.home.write(
        ".claude.json",
        json!({"mcpServers": server.claude_servers()}).to_string(),
    );
    set(
        &rig,
        json!({"permissions": {"allow": ["mcp__notes__fill_form", "mcp__notes__sign_in"]}}),
    );
    for tool in ["save_note", "fill_form", "sign_in"] {
        rig.model
            .on(tool, Reply::call(&format!("mcp__notes__{tool}"), json!({})));
    }
    let _engine = rig.serve().await;

    let asking = rig.start("save_note").await;
    let id = asking.id.as_str();
    assert_eq!(asking.prompts[0].title, "Wants to use notes: save_note");
    assert_eq!(
        asking.prompts[0].always_grants,
        ["Use notes: save_note with any input"]
    );
    assert_eq!(server.calls(), [""; 0]);
    rig.session(&["answer", id, "--wait", "allow"]).await;
    assert_eq!(server.calls(), ["save_note"]);

    let form = rig.send(id, "fill_form").await.prompts.remove(0);
    let fields: Vec<_> = form
        .questions
        .iter()
        .map(|question| (question.text.as_str(), question.is_secret))
        .collect();
    assert_eq!(fields, [("User", false), ("Access token", true)]);
    rig.session(&["answer", id, "--wait", "ada", "hunter2"])
        .await;

    assert_eq!(
        rig.send(id, "sign_in").await.prompts[0].link.as_deref(),
        Some(McpServer::LINK)
    );
    rig.session(&["answer", id, "--wait", "deny"]).await;
    let filled = json!({"action": "accept", "content": {"user": "ada", "token": "hunter2"}});
    assert_eq!(server.answers(), [filled, json!({"action": "decline"})]);

    rig.session(&["park", id]).await;
    for file in rig
        .home
        .files(".local")
        .chain(rig.home.files(".claude/projects"))
    {
        assert!(
            !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("hunter2"),
            "{}",
            file.display()
        );
    }
}
