//! Reading Codex's titles and conversations, in the format of each Codex version.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::Refusal;
use smoor_core::conversation::Role;
use smoor_testkit::Rollout;

use crate::fixture::Fixture;

async fn conversation(fixture: &Fixture, id: &str) -> Result<Vec<(Role, String)>, Refusal> {
    let excerpt = fixture
        .history()
        .await
        .conversations()
        .excerpt(&"codex".into(), &id.into(), usize::MAX)
        .await?;
    Ok(excerpt
        .entries
        .into_iter()
        .map(|entry| (entry.role, entry.text))
        .collect())
}

async fn prompts(fixture: &Fixture, id: &str) -> Vec<String> {
    conversation(fixture, id)
        .await
        .unwrap()
        .into_iter()
        .filter(|(role, _)| *role == Role::User)
        .map(|(_, text)| text)
        .collect()
}

#[tokio::test]
async fn context_that_codex_adds_as_a_user_message_is_neither_title_nor_prompt() {
    let patch = "*** Begin Patch\n*** Update File: src/cart.rs\n+secret\n*** End Patch";
    let rollout = Rollout::new("/shop")
        .message("developer", "rules")
        .message("user", "<environment_context>here</environment_context>")
        .message("user", "fix it")
        .command("cargo test", "1 failed")
        .line(
            "response_item",
            json!({"type": "custom_tool_call", "name": "apply_patch", "input": patch}),
        )
        .message("assistant", "Fixed");
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    let said = [
        (Role::User, "fix it"),
        (Role::ToolCall, "exec_command cargo test"),
        (Role::ToolResult, "1 failed"),
        (Role::ToolCall, "apply_patch src/cart.rs"),
        (Role::Assistant, "Fixed"),
    ];
    assert_eq!(
        conversation(&fixture, rollout.id()).await.unwrap(),
        said.map(|(role, text)| (role, text.to_owned()))
    );
    assert_eq!(
        fixture.summaries().await[rollout.id()].facts.title(),
        Some("fix it")
    );
}

#[tokio::test]
async fn a_threads_latest_name_takes_precedence_over_its_first_prompt() {
    let rollout = Rollout::new("/shop").turn("one");
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    let naming = |name| format!("{}\n", json!({"id": rollout.id(), "thread_name": name}));
    fixture.home.write(
        ".codex/session_index.jsonl",
        naming("Draft") + &naming("Final"),
    );
    fixture.summaries().await;
    fixture.home.save_rollout(&rollout.clone().turn("two"));
    assert_eq!(
        fixture.summaries().await[rollout.id()].facts.title(),
        Some("Final")
    );
}

#[tokio::test]
async fn the_oldest_rollout_format_without_envelopes_is_read() {
    let (fixture, rollout) = (Fixture::new().await, Rollout::new("/shop"));
    let header =
        json!({"id": rollout.id(), "timestamp": "2025-08-01T00:00:00Z", "instructions": null});
    let prompt = json!({
        "type": "message",
        "role": "user",
        "content": [{"type": "input_text", "text": "one"}],
    });
    std::fs::write(
        fixture.home.save_rollout(&rollout),
        format!("{header}\n{{\"record_type\":\"state\"}}\n{prompt}\n"),
    )
    .unwrap();
    assert_eq!(prompts(&fixture, rollout.id()).await, ["one"]);
    assert_eq!(
        fixture.summaries().await[rollout.id()].facts.last_activity,
        "2025-08-01T00:00:00Z".parse().ok()
    );
}

#[tokio::test]
async fn a_fork_that_points_into_its_parent_is_read_from_there_and_says_when_that_is_gone() {
    let parent = Rollout::new("/shop").turn("one");
    let base = json!({"thread_id": parent.id(), "end_byte_offset": parent.text().len()});
    let fork = parent
        .child(json!({"forked_from_id": parent.id(), "history_base": base}))
        .turn("other");
    let fixture = Fixture::with_rollouts(&[&fork]).await;
    assert!(
        conversation(&fixture, fork.id())
            .await
            .unwrap_err()
            .to_string()
            .contains(parent.id())
    );
    fixture.home.save_rollout(&parent.turn("two"));
    assert_eq!(prompts(&fixture, fork.id()).await, ["one", "other"]);
}

#[tokio::test]
async fn a_reverted_thread_is_one_session_that_has_paid_for_the_turns_it_undid() {
    let kept = Rollout::new("/shop").turn("one");
    let fixture = Fixture::with_rollouts(&[&kept.clone().turn("undone")]).await;
    fixture.summaries().await;
    let sequel = kept
        .child(
            json!({"history_base": {"thread_id": kept.id(), "end_byte_offset": kept.text().len()}}),
        )
        .turn("better");
    let name = format!(
        ".codex/sessions/rollout-2026-03-02T12-00-00-{}_{}.jsonl",
        kept.id(),
        sequel.id()
    );
    fixture
        .home
        .write(name, sequel.text().replace(sequel.id(), kept.id()));
    assert_eq!(prompts(&fixture, kept.id()).await, ["one", "better"]);
    assert_eq!(
        (
            fixture.summaries().await[kept.id()].facts.title(),
            fixture.requests_of([kept.id()]).await
        ),
        (Some("one"), [3])
    );
}
