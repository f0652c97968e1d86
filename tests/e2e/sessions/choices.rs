//! Choosing a model, an effort and a mode, attaching images, and writing or answering during a
//! turn.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_core::catalog::{Model, Payer};
use smoor_core::session::State;
use smoor_testkit::{PNG, Reply, poll_until};

use crate::rig::{AGENTS, Rig, assert_says};

#[tokio::test]
async fn model_effort_and_mode_come_from_the_agents_lists_and_can_be_changed_running_or_parked() {
    for (agent, lenient) in [("claude", "dontAsk"), ("codex", "never")] {
        let rig = Rig::with_codex().await;
        let models: Vec<Model> = rig.json(0, &["models", agent]).await;
        assert_eq!(
            (rig.model.requests().len(), rig.list().await),
            (0, vec![]),
            "the list costs nothing"
        );
        let other = models
            .iter()
            .find(|model| model.resolves_to != models[0].resolves_to && !model.efforts.is_empty())
            .unwrap();
        let _engine = rig.serve().await;
        let id = rig
            .session(&["new", "--agent", agent, "--effort", "low", "--wait", "one"])
            .await
            .id;
        let (id, sent) = (id.as_str(), || {
            (
                rig.model.last_request().model().to_owned(),
                rig.model.last_request().effort().to_owned(),
            )
        });
        assert_eq!(sent(), (models[0].resolves_to.clone(), "low".into()));

        assert_says(
            &rig.refused(
                "not_offered",
                &["set", id, "--effort", "high", "--model", "made-up"],
            )
            .await,
            &[&other.id],
        );
        rig.session(&[
            "set",
            id,
            "--model",
            &other.id,
            "--effort",
            "high",
            "--permission-mode",
            lenient,
        ])
        .await;
        rig.model.on("make it", Reply::command(agent, "touch made"));
        assert_eq!(rig.send(id, "make it").await.prompts, []);
        assert_eq!(sent(), (other.resolves_to.clone(), "high".into()));

        rig.session(&["park", id]).await;
        assert_eq!(rig.send(id, "make it").await.prompts, []);
        assert_eq!(sent(), (other.resolves_to.clone(), "high".into()));
        rig.session(&["park", id]).await;
        assert_eq!(
            rig.session(&["set", id, "--model", &models[0].id, "--effort", "medium"])
                .await
                .state,
            State::Parked
        );
        rig.send(id, "four").await;
        assert_eq!(sent(), (models[0].resolves_to.clone(), "medium".into()));
    }
}

#[tokio::test]
async fn an_image_reaches_the_model_whatever_its_name_and_another_file_is_refused() {
    let rig = Rig::with_codex().await;
    rig.home.write("shop/shot.jpg", PNG);
    rig.home.write("shop/notes.png", "no image");
    let _engine = rig.serve().await;
    for agent in AGENTS {
        let id = rig
            .session(&[
                "new", "--agent", agent, "--image", "shot.jpg", "--wait", "look",
            ])
            .await
            .id;
        rig.session(&["park", id.as_str()]).await;
        rig.session(&["send", id.as_str(), "--image", "shot.jpg", "--wait", ""])
            .await;
        assert_eq!(rig.model.last_request().images(), 2, "{agent}");
        let failure: Value = rig
            .json(2, &["send", id.as_str(), "--image", "notes.png", "look"])
            .await;
        assert_says(
            failure["error"]["message"].as_str().unwrap(),
            &["notes.png is not a PNG"],
        );
    }
}

#[tokio::test]
async fn a_message_in_mid_turn_is_held_until_it_is_read_and_given_back_by_an_interrupt() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        rig.model.on("make it", Reply::command(agent, "touch made"));
        let id = rig.start_with(agent, "make it").await.id;
        let id = id.as_str();
        rig.session(&["send", id, "also this"]).await;
        rig.wait_for_session(id, |session| session.held == ["also this"])
            .await;
        assert_eq!(
            rig.session(&["answer", id, "--wait", "allow"]).await.held,
            [""; 0]
        );
        assert!(rig.model.last_request().mentions("also this"));

        rig.send(id, "make it").await;
        rig.session(&["send", id, "never read"]).await;
        rig.session(&["interrupt", id]).await;
        rig.wait_for_session(id, |session| {
            session.unsent == ["never read"] && session.held.is_empty()
        })
        .await;
    }
}

#[tokio::test]
async fn a_plan_is_sent_back_and_then_approved() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let id = rig
            .session(&[
                "new",
                "--agent",
                agent,
                "--permission-mode",
                "plan",
                "--wait",
                "think",
            ])
            .await
            .id;
        let (id, has_planned) = (id.as_str(), async || {
            rig.wait_for_session(id.as_str(), |session| session.prompts.len() == 1)
                .await
        });
        rig.model.on("plan it", rig.plan(agent));
        rig.send(id, "plan it").await;
        let prompt = has_planned().await.prompts.remove(0);
        assert_eq!((prompt.is_plan, prompt.text.trim()), (true, "# The plan"));
        let sent_back = rig
            .session(&["answer", id, "--wait", "deny", "--reason", "Add tests"])
            .await;
        assert_eq!(
            (
                sent_back.permission_mode.unwrap(),
                rig.model.last_request().mentions("Add tests")
            ),
            ("plan".into(), true)
        );

        rig.send(id, "plan it").await;
        has_planned().await;
        let approved = rig.session(&["answer", id, "--wait", "allow"]).await;
        assert_eq!(
            (approved.state, approved.permissions.unwrap().mode == "plan"),
            (State::Idle, false)
        );
        assert_ne!(approved.permission_mode.as_deref(), Some("plan"));
        rig.session(&["park", id]).await;
    }
}

#[tokio::test]
async fn several_prompts_are_open_at_once_and_each_answer_reaches_its_own() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    rig.model.on(
        "both",
        Reply::Several(vec![
            Reply::subagent("codex", "part"),
            Reply::command("codex", "touch own"),
        ]),
    );
    rig.model
        .on("part", Reply::command("codex", "touch delegated"));
    let id = rig.start_with("codex", "both").await.id;
    let mut prompts = rig
        .wait_for_session(id.as_str(), |session| session.prompts.len() == 2)
        .await
        .prompts;
    prompts.sort_by_key(|prompt| prompt.is_of_subagent);
    assert_says(&prompts[1].text, &["touch delegated"]);
    rig.refused("several_prompts", &["answer", id.as_str(), "allow"])
        .await;
    rig.session(&["answer", id.as_str(), "--prompt", &prompts[0].id, "deny"])
        .await;
    rig.refused(
        "no_prompt",
        &["answer", id.as_str(), "--prompt", &prompts[0].id, "allow"],
    )
    .await;
    rig.session(&["answer", id.as_str(), "--prompt", &prompts[1].id, "allow"])
        .await;
    poll_until("the command", async || {
        rig.project.join("delegated").exists().then_some(())
    })
    .await;
    assert!(!rig.project.join("own").exists());
}

#[tokio::test]
async fn a_prompt_says_if_its_command_would_run_elsewhere_or_unsandboxed() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let input = json!({"cmd": "rm x", "workdir": rig.home.folder("other"), "sandbox_permissions": "require_escalated"});
    rig.model
        .on("elsewhere", Reply::script("exec_command", input));
    assert_says(
        &rig.start_with("codex", "elsewhere").await.prompts[0].text,
        &["rm x", "/other"],
    );
    rig.model.on(
        "outside",
        Reply::call(
            "Bash",
            json!({"command": "touch x", "dangerouslyDisableSandbox": true}),
        ),
    );
    assert_says(
        &rig.start("outside").await.prompts[0].title,
        &["outside the sandbox"],
    );
}

#[tokio::test]
async fn codexs_own_commands_are_carried_out_and_not_sent_as_text() {
    let rig = Rig::with_codex().await;
    rig.commit_project().await;
    let _engine = rig.serve().await;
    let session = rig.start_with("codex", "one").await;
    let id = session.id.as_str();
    assert_eq!(
        (session.payer, session.usage_windows[0].used_percent),
        (Some(Payer::Provider), Some(13.0))
    );
    assert_says(
        &rig.refused("unsupported", &["send", id, "/clear"]).await,
        &["Start a new session"],
    );
    rig.refused("unsupported", &["send", id, "/compact but keep the notes"])
        .await;
    for command in ["/review", "/compact"] {
        let before = rig.model.requests().len();
        assert_eq!(rig.send(id, command).await.error, None);
        assert_eq!(
            (
                rig.model.requests().len(),
                rig.model.last_request().mentions(command)
            ),
            (before + 1, false)
        );
        rig.session(&["park", id]).await;
    }
}

#[tokio::test]
async fn a_change_of_who_pays_is_a_warning_on_a_woken_session_and_on_a_new_one() {
    let mut rig = Rig::new().await;
    rig.home.unset("ANTHROPIC_API_KEY");
    rig.home
        .set("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-made-up");
    let engine = rig.serve().await;
    let first = rig.start("one").await;
    assert_eq!(
        (first.payer, first.former_payer),
        (Some(Payer::Subscription), None)
    );
    engine.terminate().await;

    rig.home.set("ANTHROPIC_API_KEY", "sk-ant-made-up");
    rig.configure("agents.claude.pay_with = 'api_key'");
    let _engine = rig.serve().await;
    for session in [
        rig.start("other").await,
        rig.send(first.id.as_str(), "two").await,
    ] {
        assert_eq!(
            (session.payer, session.former_payer),
            (Some(Payer::ApiKey), Some(Payer::Subscription))
        );
    }
    assert_says(
        &rig.run(&["show", first.id.as_str()]).await.stdout,
        &["now billed to your API key"],
    );
}
