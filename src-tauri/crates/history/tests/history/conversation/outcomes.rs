//! Telling tool calls apart, and how each call ended.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::PageSelector;
use smoor_core::conversation::{CallKind, Detail, Entry, Rejection, Role};
use smoor_testkit::{Rollout, Transcript};

use super::{all_entries, calls, page};
use crate::fixture::Fixture;

#[tokio::test]
async fn codexs_plans_to_dos_reasoning_and_failures_are_told_apart() {
    let plan = json!({"plan": [{"step": "test", "status": "in_progress"}]}).to_string();
    let rollout = Rollout::new("/shop")
        .message("user", "go")
        .line(
            "response_item",
            json!({
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": "hmm"}],
            }),
        )
        .line(
            "response_item",
            json!({
                "type": "function_call",
                "call_id": "p",
                "name": "update_plan",
                "arguments": plan,
            }),
        )
        .command(
            "make",
            "Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 2\n\
             Output:\n\u{1b}[31mno\u{1b}[0m",
        )
        .command("cat log", "Exit code: 0\nOutput:\nExit code: 1")
        .message(
            "assistant",
            "Here:\n<proposed_plan>\n# Do it\n</proposed_plan>",
        );
    let entries = all_entries(
        &Fixture::with_rollouts(&[&rollout]).await.history().await,
        "codex",
        rollout.id(),
    )
    .await;
    let outcome = |entry: &Entry| {
        if let Some(Detail::Outcome(outcome)) = &entry.detail {
            Some(outcome.is_error)
        } else {
            None
        }
    };
    assert_eq!(
        (
            entries[1].role,
            entries.iter().filter_map(outcome).collect::<Vec<_>>()
        ),
        (Role::Thinking, vec![true, false])
    );
    assert!(entries[4].text.ends_with("Output:\nno"));
    let calls = calls(&entries);
    assert_eq!(
        (
            calls[0].todos[0].text.as_str(),
            calls[3].kind,
            calls[3].input.as_str()
        ),
        ("test", CallKind::Plan, "# Do it")
    );
}

#[tokio::test]
async fn a_scripts_outcome_is_the_same_wherever_a_page_begins_and_only_applied_patches_are_listed()
{
    let script = |rollout: Rollout, call: &str, files: &[&str]| {
        let patch = |file| {
            let patch = format!(r"*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch");
            format!(r#"await tools.apply_patch("{patch}");"#)
        };
        let input: String = files.iter().map(patch).collect();
        rollout.line(
            "response_item",
            json!({"type": "custom_tool_call", "name": "exec", "call_id": call, "input": input}),
        )
    };
    let change = |file: &str, status: &str| {
        let item = json!({
            "type": "FileChange",
            "id": "exec-1",
            "status": status,
            "changes": {format!("/shop/{file}"): {}},
        });
        json!({"type": "item_completed", "item": item})
    };
    let output = |call: &str| {
        json!({
            "type": "custom_tool_call_output",
            "call_id": call,
            "output": "Script running",
        })
    };
    let early =
        script(Rollout::new("/shop").turn("go"), "early", &["a"]).event(change("a", "declined"));
    let early_output_at = early.text().len() as u64;
    let late = script(early.line("response_item", output("early")), "late", &["b"]);
    let late = late
        .line("response_item", output("late"))
        .event(change("b", "declined"));
    let mixed = script(late, "mixed", &["c", "d"])
        .event(change("c", "completed"))
        .event(change("d", "declined"));
    let rollout = mixed.line("response_item", output("mixed"));
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    let history = fixture.history().await;

    let entries = page(
        &history,
        "codex",
        rollout.id(),
        PageSelector::From(early_output_at),
    )
    .await
    .entries;
    let outcomes = entries.iter().filter_map(|entry| match &entry.detail {
        Some(Detail::Outcome(outcome)) => {
            Some((outcome.call.as_str(), outcome.is_error, outcome.rejection))
        }
        _ => None,
    });
    let denied = Some(Rejection::Denied);
    let expected = [
        ("early", true, denied),
        ("late", false, None),
        ("late", true, denied),
        ("mixed", true, None),
    ];
    assert_eq!(outcomes.collect::<Vec<_>>(), expected);
    let files = history
        .conversations()
        .overview("codex".into(), rollout.id().into())
        .await
        .files;
    assert_eq!(
        files
            .iter()
            .map(|file| file.path.as_str())
            .collect::<Vec<_>>(),
        ["c"]
    );
}

#[tokio::test]
async fn results_of_older_claude_code_versions_are_labelled_by_their_opening_words() {
    let cases = [
        (
            "The user doesn't want to proceed with this tool use.",
            Some(Rejection::Denied),
        ),
        (
            "Permission to use Bash with command rm has been denied.",
            Some(Rejection::Blocked),
        ),
        ("Exit code 1\nPermission to use Bash has been denied.", None),
    ];
    let transcript = cases
        .iter()
        .fold(Transcript::of("/shop", &["go"]), |all, (text, _)| {
            let result = json!({
                "type": "tool_result",
                "tool_use_id": text,
                "is_error": true,
                "content": text,
            });
            all.link(json!({"type": "user", "message": {"content": [result]}}))
        });
    let fixture = Fixture::with(&[&transcript]).await;
    let entries = all_entries(&fixture.history().await, "claude", transcript.id()).await;
    let labels = entries.iter().filter_map(|entry| match &entry.detail {
        Some(Detail::Outcome(outcome)) => Some((entry.text.as_str(), outcome.rejection)),
        _ => None,
    });
    assert_eq!(labels.collect::<Vec<_>>(), cases);
}
