//! Showing the user's messages without the markup that the agents wrap them in.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::conversation::{Entry, Role};
use smoor_testkit::{Rollout, Transcript};

use super::all_entries;
use crate::fixture::Fixture;

fn non_assistant_entries(entries: &[Entry]) -> Vec<(Role, &str)> {
    entries
        .iter()
        .filter(|entry| entry.role != Role::Assistant)
        .map(|entry| (entry.role, entry.text.as_str()))
        .collect()
}

/// Asserts that pages, the excerpt, the title and search all show messages without the markup that
/// the agent wrapped them in. That markup contains the word `wrapping`.
async fn assert_unwrapped(fixture: &Fixture, agent: &str, id: &str, expected: &[(Role, &str)]) {
    let history = fixture.history().await;
    assert_eq!(
        non_assistant_entries(&all_entries(&history, agent, id).await),
        expected
    );
    assert_eq!(
        non_assistant_entries(
            &history
                .conversations()
                .excerpt(&agent.into(), &id.into(), usize::MAX)
                .await
                .unwrap()
                .entries
        ),
        expected
    );
    assert_eq!(
        fixture.summaries().await[id].facts.title.as_deref(),
        Some("fix the cart")
    );
    for (word, hits) in [("cart", 1), ("wrapping", 0), ("attached", 0)] {
        let request = serde_json::from_value(json!({"text": word, "limit": 10})).unwrap();
        assert_eq!(fixture.search(request).await.len(), hits, "{word}");
    }
}

#[tokio::test]
async fn claude_codes_messages_are_shown_as_they_were_typed() {
    let quoted = "why is <system-reminder>this</system-reminder> here?";
    let cases = [
        (
            "<ide_opened_file>wrapping</ide_opened_file>\n\
             <ide_selection>wrapping</ide_selection>\nfix the cart",
            Role::User,
            "fix the cart",
        ),
        (
            "go on\n<system-reminder>wrapping</system-reminder>",
            Role::User,
            "go on",
        ),
        (quoted, Role::User, quoted),
        (
            "see\n<pasted_content id=\"1a2b\">\nthe log\n</pasted_content id=\"1a2b\">\n",
            Role::User,
            "see\nthe log",
        ),
        (
            "<command-message>wrapping</command-message>\n\
             <command-name>/review</command-name>\n<command-args>12</command-args>",
            Role::User,
            "/review 12",
        ),
        ("<bash-input>ls <in</bash-input>", Role::User, "! ls <in"),
        (
            "<bash-stdout></bash-stdout><bash-stderr>no &lt;in&gt;</bash-stderr>",
            Role::Notice,
            "no <in>",
        ),
        (
            "<task-notification><task-id>wrapping</task-id>\
             <summary>Built</summary></task-notification>",
            Role::Notice,
            "Built",
        ),
        (
            "<teammate-message teammate_id=\"wrapping\">Done</teammate-message>",
            Role::Notice,
            "Message from another agent: Done",
        ),
    ];
    let transcript = cases
        .iter()
        .fold(Transcript::new("/shop"), |all, (written, ..)| {
            all.prompt(written)
        })
        .reply("ok");
    let expected = cases.map(|(_, role, shown)| (role, shown));
    assert_unwrapped(
        &Fixture::with(&[&transcript]).await,
        "claude",
        transcript.id(),
        &expected,
    )
    .await;
}

#[tokio::test]
async fn codexs_messages_are_shown_as_they_were_typed() {
    let image = json!([
        {"type": "input_image", "image_url": "data:image/png;base64,"},
        {"type": "input_text", "text": "[Image #1]"},
    ]);
    let rollout = Rollout::new("/shop")
        .line(
            "response_item",
            json!({"type": "message", "role": "user", "content": image}),
        )
        .message(
            "user",
            "# Context from my IDE setup:\n\n## Open tabs:\n- wrapping\n\n\
         ## My request for Codex:\nfix the cart\n",
        )
        .message(
            "user",
            "# Files mentioned by the user:\n\n## wrapping\n\n\
         ## My request for Codex:\n# Plan",
        )
        .message(
            "user",
            r#"<hook_prompt hook_run_id="wrapping">a &amp; b</hook_prompt>"#,
        )
        .message(
            "user",
            concat!(
                "<send_user_message_question_reply>",
                r#"[{"question":"wrapping","answer":"Red"}]"#,
                "</send_user_message_question_reply>"
            ),
        );
    let expected = [
        (Role::User, "Attached image"),
        (Role::User, "fix the cart"),
        (Role::User, "# Plan"),
        (Role::Notice, "Hook feedback: a & b"),
        (Role::User, "Red"),
    ];
    assert_unwrapped(
        &Fixture::with_rollouts(&[&rollout]).await,
        "codex",
        rollout.id(),
        &expected,
    )
    .await;
}
