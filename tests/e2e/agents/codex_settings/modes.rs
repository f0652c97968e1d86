//! Permission modes and efforts, checked against what Codex itself records and sends.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{RestoreRequest, ResumeRequest, Terminal};
use smoor_core::catalog::Model;
use smoor_testkit::Reply;

use super::{configure, in_force, turn_context};
use crate::rig::Rig;

const WIDE_WORKSPACE: &str = "workspace and 1 more folder, network";

fn allow_network_and_a_folder(rig: &Rig, keys: &str) {
    let roots = json!([rig.home.folder("cache")]);
    configure(
        rig,
        keys,
        &format!("[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = {roots}"),
    );
}

fn recorded_permissions(rig: &Rig, id: &str) -> [Value; 2] {
    let context = turn_context(rig, id);
    ["approval_policy", "sandbox_policy"].map(|name| context[name].clone())
}

#[tokio::test]
async fn the_users_settings_apply_without_a_mode_and_return_after_full_access() {
    let granular = "approval_policy.granular = { sandbox_approval = true, rules = false, mcp_elicitations = true }";
    let profile = "default_permissions = 'mine'\npermissions.mine = { extends = ':workspace', network.enabled = true }";
    let cases = [
        ("", ("on-request", WIDE_WORKSPACE, false)),
        (
            "approval_policy = 'never'\nsandbox_mode = 'read-only'",
            ("never", "read-only, no network", false),
        ),
        (
            "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'",
            ("full-access", "no sandbox", true),
        ),
        (granular, ("granular", WIDE_WORKSPACE, false)),
        (
            profile,
            ("on-request", "workspace, network (profile mine)", false),
        ),
    ];
    for (keys, expected) in cases {
        let rig = Rig::with_codex().await;
        allow_network_and_a_folder(&rig, keys);
        let _engine = rig.serve().await;
        let session = rig.start_with("codex", "one").await;
        assert_eq!(
            (in_force(&session), &session.permission_mode),
            (expected, &None),
            "{keys}"
        );
        let id = session.id.as_str();
        let own = recorded_permissions(&rig, id);

        for is_parked in [false, true] {
            rig.session(&[
                "set",
                id,
                "--permission-mode",
                "full-access",
                "--skip-checks",
            ])
            .await;
            assert_eq!(
                in_force(&rig.send(id, "unchecked").await),
                ("full-access", "no sandbox", true)
            );
            assert_eq!(
                recorded_permissions(&rig, id),
                [json!("never"), json!({"type": "danger-full-access"})]
            );
            if is_parked {
                rig.session(&["park", id]).await;
            }
            rig.session(&["set", id, "--permission-mode", "default"])
                .await;
            assert_eq!(in_force(&rig.send(id, "checked").await), expected, "{keys}");
            assert_eq!(recorded_permissions(&rig, id), own, "{keys}");
        }
    }
}

#[tokio::test]
async fn each_mode_holds_from_the_start_after_a_change_and_after_a_wake() {
    let rig = Rig::with_codex().await;
    allow_network_and_a_folder(&rig, "");
    let _engine = rig.serve().await;
    rig.refused(
        "checks_off",
        &[
            "new",
            "--agent",
            "codex",
            "--permission-mode",
            "full-access",
            "one",
        ],
    )
    .await;
    let changing = rig.start_with("codex", "one").await.id;
    let modes = [
        ("read-only", "read-only, no network", "on-request"),
        ("workspace", WIDE_WORKSPACE, "on-request"),
        ("full-access", "no sandbox", "never"),
        ("never", WIDE_WORKSPACE, "never"),
        ("auto-review", WIDE_WORKSPACE, "on-request"),
        ("plan", WIDE_WORKSPACE, "on-request"),
        ("untrusted", WIDE_WORKSPACE, "untrusted"),
        ("on-request", WIDE_WORKSPACE, "on-request"),
    ];
    for (mode, sandbox, approvals) in modes {
        let expected = (mode, sandbox, mode == "full-access");
        let choice = ["--permission-mode", mode, "--skip-checks"];
        let new = rig
            .session(&[&["new", "--agent", "codex", "--wait", "one"][..], &choice].concat())
            .await;
        assert_eq!(in_force(&new), expected);
        rig.session(&["park", new.id.as_str()]).await;
        assert_eq!(
            in_force(
                &rig.session(&[&["set", changing.as_str()][..], &choice].concat())
                    .await
            ),
            expected
        );
        for id in [new.id.as_str(), changing.as_str()] {
            assert_eq!(in_force(&rig.send(id, "two").await), expected);
            assert_eq!(
                turn_context(&rig, id)["approval_policy"],
                approvals,
                "{mode}"
            );
        }
        rig.session(&["close", new.id.as_str()]).await;
    }
}

#[tokio::test]
async fn a_mode_chosen_in_mid_turn_is_reported_once_it_is_in_force() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    let gate = rig.model.hold("slow", "Half", " done");
    let new = [
        "new",
        "--agent",
        "codex",
        "--permission-mode",
        "full-access",
        "--skip-checks",
        "slow",
    ];
    let id = rig.session(&new).await.id;
    let changed = rig
        .session(&["set", id.as_str(), "--permission-mode", "read-only"])
        .await;
    assert_eq!(in_force(&changed), ("full-access", "no sandbox", true));
    gate.open();
    let ended = rig
        .wait_for_session(id.as_str(), |session| !session.in_turn)
        .await;
    assert_eq!(
        in_force(&ended),
        ("read-only", "read-only, no network", false)
    );
}

#[tokio::test]
async fn an_approved_plan_is_carried_out_under_the_users_own_settings() {
    let rig = Rig::with_codex().await;
    allow_network_and_a_folder(&rig, "approval_policy = 'never'");
    rig.model.on(
        "plan it",
        Reply::Text("<proposed_plan>\n# The plan\n</proposed_plan>".into()),
    );
    let _engine = rig.serve().await;
    let id = rig
        .session(&[
            "new",
            "--agent",
            "codex",
            "--permission-mode",
            "plan",
            "--wait",
            "plan it",
        ])
        .await
        .id;
    rig.wait_for_session(id.as_str(), |session| !session.in_turn)
        .await;
    let approved = rig
        .session(&["answer", id.as_str(), "--wait", "allow"])
        .await;
    assert_eq!(in_force(&approved), ("never", WIDE_WORKSPACE, false));
    rig.session(&["park", id.as_str()]).await;
    assert_eq!(
        in_force(&rig.send(id.as_str(), "more").await),
        ("never", WIDE_WORKSPACE, false)
    );
    assert_eq!(
        turn_context(&rig, id.as_str())["collaboration_mode"]["mode"],
        "default"
    );
}

#[tokio::test]
async fn planning_and_a_terminal_keep_a_mode_that_is_narrower_than_the_settings() {
    let rig = Rig::with_codex().await;
    configure(
        &rig,
        "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'",
        "",
    );
    rig.model.on(
        "plan it",
        Reply::Text("<proposed_plan>\n# The plan\n</proposed_plan>".into()),
    );
    let _engine = rig.serve().await;
    let id = rig
        .session(&[
            "new",
            "--agent",
            "codex",
            "--permission-mode",
            "read-only",
            "--wait",
            "one",
        ])
        .await
        .id;
    let id = id.as_str();

    let planning = rig.session(&["set", id, "--permission-mode", "plan"]).await;
    assert_eq!(
        in_force(&planning),
        ("plan", "read-only, no network", false)
    );
    rig.send(id, "plan it").await;
    rig.wait_for_session(id, |session| !session.in_turn).await;
    let approved = rig.session(&["answer", id, "--wait", "allow"]).await;
    assert_eq!(
        in_force(&approved),
        ("read-only", "read-only, no network", false)
    );

    rig.session(&[
        "set",
        id,
        "--permission-mode",
        "full-access",
        "--skip-checks",
    ])
    .await;
    rig.send(id, "unchecked").await;
    assert!(rig.session(&["park", id]).await.ran_unchecked);
    for mode in ["read-only", "plan"] {
        rig.session(&["set", id, "--permission-mode", mode]).await;
    }
    assert_eq!(
        in_force(&rig.send(id, "two").await),
        ("plan", "read-only, no network", false)
    );

    rig.session(&["set", id, "--permission-mode", "read-only"])
        .await;
    let resume = ResumeRequest(RestoreRequest {
        id: id.into(),
        ..RestoreRequest::default()
    });
    let terminal: Terminal = rig.client().await.call(resume).await.unwrap();
    assert!(
        terminal
            .arguments
            .contains(&"--sandbox=read-only".to_owned()),
        "{terminal:?}"
    );
}

#[tokio::test]
async fn an_effort_lasts_until_a_new_model_lacks_it() {
    for (is_chosen, is_parked) in [(false, false), (false, true), (true, false), (true, true)] {
        let rig = Rig::with_codex().await;
        configure(&rig, "model_reasoning_effort = 'max'", "");
        let models: Vec<Model> = rig.json(0, &["models", "codex"]).await;
        let smaller = models
            .iter()
            .find(|model| !model.efforts.contains(&"max".to_owned()))
            .unwrap();
        let _engine = rig.serve().await;
        let id = rig.start_with("codex", "one").await.id;
        let id = id.as_str();
        if is_chosen {
            rig.session(&["set", id, "--effort", "max"]).await;
        }
        rig.session(&["park", id]).await;
        assert_eq!(rig.send(id, "two").await.effort.is_some(), is_chosen);
        assert_eq!(rig.model.last_request().effort(), "max");

        if is_parked {
            rig.session(&["park", id]).await;
        }
        rig.session(&["set", id, "--model", &smaller.id]).await;
        for prompt in ["three", "after a wake"] {
            rig.send(id, prompt).await;
            let request = rig.model.last_request();
            assert_eq!(
                (request.model(), request.effort()),
                (smaller.id.as_str(), "medium"),
                "{is_chosen}, {is_parked}"
            );
            rig.session(&["park", id]).await;
        }
    }
}
