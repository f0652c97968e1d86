//! Trust reaches Codex for one launch, and Codex's settings are never written.

use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::Session;
use smoor_testkit::Reply;

use super::{config, configure, in_force, notices_of, project_entry, wait_for_notice};
use crate::rig::Rig;

/// Project settings whose effect shows in the next request.
const PROJECT_SETTINGS: &str = "model_reasoning_effort = 'xhigh'";

/// Makes the project a repository with settings of its own, and with a linked worktree in `linked`.
async fn with_repository() -> Rig {
    let mut rig = Rig::with_codex().await;
    rig.commit_project().await;
    rig.home.write("shop/.codex/config.toml", PROJECT_SETTINGS);
    rig.git(&rig.project, &["add", "."]).await;
    rig.git(&rig.project, &["commit", "--quiet", "--message=Settings"])
        .await;
    let awkward = rig.home.path("v1.2 \"shop\" = 'é' \\");
    std::fs::rename(&rig.project, &awkward).unwrap();
    rig.project = awkward;
    rig.git(&rig.project, &["worktree", "add", "--quiet", "../linked"])
        .await;
    rig
}

async fn start_in(rig: &Rig, folder: &Path, prompt: &str) -> Session {
    rig.session(&[
        "new",
        "--agent",
        "codex",
        "--cwd",
        folder.to_str().unwrap(),
        "--wait",
        prompt,
    ])
    .await
}

#[tokio::test]
async fn a_trusted_repository_can_be_edited_and_its_settings_apply() {
    let rig = with_repository().await;
    configure(
        &rig,
        "",
        &project_entry(&rig.home.folder("other"), "untrusted"),
    );
    let before = config(&rig);
    let _engine = rig.serve().await;
    for folder in [
        rig.project.clone(),
        rig.project.join("src"),
        rig.home.path("linked"),
    ] {
        rig.model.on(
            "edit",
            Reply::new_file("codex", &folder.join("note"), "line"),
        );
        let session = start_in(&rig, &folder, "edit").await;
        assert_eq!(
            (&session.prompts, notices_of(&session)),
            (&vec![], vec![]),
            "{folder:?}"
        );
        assert_eq!(
            (
                folder.join("note").exists(),
                rig.model.last_request().effort()
            ),
            (true, "xhigh"),
            "{folder:?}"
        );
        assert_eq!(session.cwd, Some(folder));
    }
    assert_eq!(config(&rig), before);
}

#[tokio::test]
async fn a_repository_that_is_marked_untrusted_stays_so() {
    let rig = with_repository().await;
    configure(&rig, "", &project_entry(&rig.project, "untrusted"));
    let before = config(&rig);
    let _engine = rig.serve().await;
    for folder in [
        rig.project.clone(),
        rig.project.join("src"),
        rig.home.path("linked"),
    ] {
        let session = start_in(&rig, &folder, "one").await;
        assert_eq!(
            (in_force(&session).0, rig.model.last_request().effort()),
            ("untrusted", "low"),
            "{folder:?}"
        );
        wait_for_notice(&rig, session.id.as_str(), "change its trust_level").await;
        let reset = rig
            .session(&["set", session.id.as_str(), "--permission-mode", "default"])
            .await;
        assert_eq!(in_force(&reset), in_force(&session));
    }
    assert_eq!(config(&rig), before);
}

#[tokio::test]
async fn a_thread_that_is_restored_in_a_folder_nobody_has_trusted_writes_no_trust() {
    let rig = with_repository().await;
    let id = rig.run_codex_thread(json!({}), &["one"]).await;
    configure(&rig, "sandbox_mode = 'workspace-write'", "");
    let before = config(&rig);
    let _engine = rig.serve().await;
    rig.session(&["restore", &id]).await;
    rig.session(&["set", &id, "--permission-mode", "workspace"])
        .await;
    rig.session(&["park", &id]).await;
    rig.send(&id, "two").await;
    wait_for_notice(&rig, &id, "until the project is trusted").await;
    assert_eq!(config(&rig), before);
}
