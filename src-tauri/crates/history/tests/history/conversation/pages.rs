//! The pages, overviews and searches that the conversation view reads.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::{FindRequest, Page, PageSelector};
use smoor_core::conversation::{Call, CallKind, Detail, Entry, Rejection, Role};
use smoor_history::History;
use smoor_testkit::{Rollout, Transcript};

use crate::fixture::Fixture;

async fn page(history: &History, agent: &str, id: &str, which: PageSelector) -> Page {
    history
        .conversations()
        .page(agent.into(), id.into(), None, which)
        .await
        .unwrap()
}

/// Reads a conversation page by page, both backwards and forwards, and asserts that the two agree.
async fn all_entries(history: &History, agent: &str, id: &str) -> Vec<Entry> {
    let mut backwards = vec![page(history, agent, id, PageSelector::Last).await];
    while backwards[0].start > 0 {
        backwards.insert(
            0,
            page(history, agent, id, PageSelector::Before(backwards[0].start)).await,
        );
    }
    let mut forwards = vec![page(history, agent, id, PageSelector::From(0)).await];
    while let Some(&Page {
        end,
        is_last: false,
        ..
    }) = forwards.last()
    {
        forwards.push(page(history, agent, id, PageSelector::From(end)).await);
    }
    let [backwards, forwards]: [Vec<Entry>; 2] = [backwards, forwards]
        .map(|pages| pages.into_iter().flat_map(|page| page.entries).collect());
    assert_eq!(backwards, forwards);
    forwards
}

fn calls(entries: &[Entry]) -> Vec<&Call> {
    entries
        .iter()
        .filter_map(|entry| {
            if let Some(Detail::Call(call)) = &entry.detail {
                Some(call)
            } else {
                None
            }
        })
        .collect()
}

#[tokio::test]
async fn pages_join_without_a_gap_across_long_lines_a_fork_and_the_vault() {
    let prompt = |number: usize| {
        format!(
            "{number} {}",
            "x".repeat(if number.is_multiple_of(97) {
                90_000
            } else {
                300
            })
        )
    };
    let parent = (0..300).fold(Rollout::new("/shop"), |all, number| {
        all.turn(&prompt(number))
    });
    let fork = (300..600).fold(parent.fork(), |all, number| all.turn(&prompt(number)));
    let fixture = Fixture::with_rollouts(&[&parent, &fork]).await;
    fixture.sync().await;
    for _ in ["in the home", "in the vault"] {
        let history = fixture.history().await;
        let prompts = all_entries(&history, "codex", fork.id())
            .await
            .into_iter()
            .filter(|entry| entry.role == Role::User);
        assert!(prompts.map(|entry| entry.text).eq((0..600).map(prompt)));
        let last = page(&history, "codex", fork.id(), PageSelector::Last).await;
        assert_eq!(
            (last.entries.len() < 200, last.context.unwrap().used),
            (true, 1_050)
        );
        std::fs::remove_dir_all(fixture.home.path(".codex")).ok();
    }
}

#[tokio::test]
async fn a_line_that_is_still_being_written_is_read_once_it_is_complete() {
    let complete = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&complete]).await;
    std::fs::write(
        fixture.home.transcript(complete.id()),
        &complete.text()[..complete.text().len() - 20],
    )
    .unwrap();
    let history = fixture.history().await;
    let early = page(&history, "claude", complete.id(), PageSelector::Last).await;
    fixture.home.save(&complete);
    let rest = page(
        &history,
        "claude",
        complete.id(),
        PageSelector::From(early.end),
    )
    .await;
    assert_eq!(
        [&early.entries[0].text, &rest.entries[0].text],
        ["one", "ONE"]
    );
}

#[tokio::test]
async fn an_overview_has_each_turns_cost_and_the_edits_that_were_made_with_the_subagents() {
    let edit = |id: &str, path: &str| {
        json!([
            {
                "type": "tool_use",
                "id": id,
                "name": "Edit",
                "input": {"file_path": path, "old_string": "a\nb\n", "new_string": "a\nc\nd\n"},
            },
        ])
    };
    let failure = json!([
        {"type": "tool_result", "tool_use_id": "refused", "content": "no", "is_error": true},
    ]);
    let transcript = Transcript::new("/shop")
        .turn("one")
        .prompt("two")
        .reply_line("1", edit("made", "/shop/a"))
        .result("made")
        .reply_line("2", edit("refused", "/shop/b"))
        .link(json!({"type": "user", "message": {"role": "user", "content": failure}}))
        .reply_line(
            "3",
            json!([
                {
                    "type": "tool_use",
                    "id": "sub",
                    "name": "Agent",
                    "input": {"description": "part", "prompt": "go"},
                },
            ]),
        );
    let fixture = Fixture::with(&[&transcript]).await;
    let beside = fixture
        .home
        .transcript(transcript.id())
        .with_extension("")
        .join("subagents");
    let subagent = Transcript::new("/shop")
        .at("2026-03-01T13:00:00Z".parse().unwrap())
        .prompt("a walrus")
        .reply_line("4", edit("own", "/shop/a"))
        .result("own");
    fixture.home.write(
        beside.join("agent-x.jsonl"),
        subagent.text().replace(subagent.id(), transcript.id()),
    );
    fixture
        .home
        .write(beside.join("agent-x.meta.json"), r#"{"toolUseId": "sub"}"#);

    let (history, id) = (fixture.history().await, || transcript.id().into());
    let overview = history
        .conversations()
        .overview("claude".into(), id())
        .await;
    let replies = |prompt| {
        let turn = overview
            .turns
            .iter()
            .find(|turn| turn.entry.starts_with(&transcript.uuid(prompt)))
            .unwrap();
        (turn.cost_usd.unwrap() / Transcript::USD_PER_REPLY).round()
    };
    assert_eq!(
        ([replies("\"one\""), replies("\"two\"")], &overview.prompts),
        ([1.0, 4.0], &vec!["one".into(), "two".into()])
    );
    let files: Vec<_> = overview
        .files
        .iter()
        .map(|file| (file.path.as_str(), file.added, file.removed))
        .collect();
    assert_eq!(files, [("/shop/a", 4, 2)]);

    let request = FindRequest {
        text: "WALRUS".into(),
        ..FindRequest::default()
    };
    let found = history
        .conversations()
        .find("claude".into(), id(), &request, None)
        .await
        .unwrap();
    let there = page(
        &history,
        "claude",
        transcript.id(),
        PageSelector::From(found.places[0].offset),
    )
    .await;
    assert_eq!(calls(&there.entries)[0].kind, CallKind::Subagent);
    assert!(
        history
            .conversations()
            .page(
                "claude".into(),
                id(),
                Some("../x".into()),
                PageSelector::Last
            )
            .await
            .is_err()
    );
}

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
