//! How the conversation labels Codex's requests for access beyond its sandbox.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_testkit::Reply;

use super::{config, configure};
use crate::agents::transcript_labels::assert_labels;
use crate::rig::Rig;

/// Creates a test rig whose model answers each of these user messages by requesting network access.
async fn requesting_access(prompts: &[&str]) -> Rig {
    let rig = Rig::with_codex().await;
    let features = "features = { request_permissions_tool = true,";
    let settings = config(&rig).replace("features = {", features);
    rig.home.write(".codex/config.toml", settings);
    for prompt in prompts {
        let request = json!({"permissions": {"network": {"enabled": true}}});
        rig.model
            .on(prompt, Reply::call("request_permissions", request));
    }
    rig
}

#[tokio::test]
async fn a_request_that_the_user_refuses_in_any_way_is_labelled_denied() {
    let rig = requesting_access(&["plain", "reason", "interrupted", "allowed"]).await;
    let _engine = rig.serve().await;
    let id = rig.start_with("codex", "hello").await.id.to_string();
    let answers: [(&str, &[&str]); 4] = [
        ("plain", &["answer", &id, "--wait", "deny"]),
        (
            "reason",
            &["answer", &id, "--wait", "--reason", "not now", "deny"],
        ),
        ("interrupted", &["interrupt", &id]),
        ("allowed", &["answer", &id, "--wait", "allow"]),
    ];
    for (prompt, answer) in answers {
        assert_eq!(rig.send(&id, prompt).await.prompts.len(), 1, "{prompt}");
        rig.session(answer).await;
        rig.wait_for_session(&id, |session| !session.in_turn).await;
    }

    let labels = ["denied", "denied", "denied", "done"];
    assert_labels(&rig, &id, &labels).await;
    rig.session(&["park", &id]).await;
    assert_labels(&rig, &id, &labels).await;
}

#[tokio::test]
async fn a_request_that_codex_refuses_without_asking_is_labelled_blocked() {
    let granular = "approval_policy.granular = { sandbox_approval = true, rules = true, \
                    mcp_elicitations = true, request_permissions = false }";
    // The simulated model gives the automatic reviewer no verdict, which counts as a refusal.
    for setting in [
        "approval_policy = 'never'",
        granular,
        "approvals_reviewer = 'auto_review'",
    ] {
        let rig = requesting_access(&["fetch"]).await;
        configure(&rig, setting, "");
        let _engine = rig.serve().await;
        let session = rig.start_with("codex", "fetch").await;
        assert_eq!(session.prompts, [], "{setting}");
        assert_labels(&rig, session.id.as_str(), &["blocked"]).await;
    }
}
