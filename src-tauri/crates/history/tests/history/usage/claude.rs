//! How Claude Code's responses are counted.

use std::collections::BTreeSet;
use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::Grouping;
use smoor_testkit::Transcript;

use crate::fixture::{Fixture, tokens};

fn with_subagent_reply(parent: &Transcript) -> Transcript {
    parent.clone().reply("aside").edited("aside", |line| {
        line["isSidechain"] = true.into();
        line["message"]["model"] = "claude-haiku-4-5".into();
    })
}

fn remove_field(field: &'static str) -> impl Fn(&mut Value) {
    move |line| {
        line.as_object_mut().unwrap().remove(field);
    }
}

#[tokio::test]
async fn the_lines_of_one_response_count_once_at_their_largest_also_across_scans() {
    let early = Transcript::new("/shop").prompt("one").call("r", "a");
    let early = early.edited("run a", |line| {
        line["message"]["usage"]["output_tokens"] = 1.into()
    });
    let fixture = Fixture::with(&[&early]).await;
    assert_eq!(fixture.row().await.tokens.output, 1);
    fixture.home.save(&early.call("r", "b").call("r", "c"));
    let row = fixture.row().await;
    assert_eq!(
        (row.requests, row.tokens),
        (1, tokens([1_000, 2_000, 0, 0, 0]))
    );
}

#[tokio::test]
async fn a_response_with_no_last_line_is_counted_and_is_a_lower_bound_until_that_comes() {
    let early = Transcript::new("/shop")
        .call("r", "a")
        .edited("run a", |line| line["message"]["stop_reason"] = Value::Null);
    let fixture = Fixture::with(&[&early]).await;
    let spend = async || fixture.summaries().await.remove(early.id()).unwrap().spend;
    assert_eq!(
        (spend().await.usd(), spend().await.lower_bound),
        (Some(Transcript::USD_PER_REPLY), true)
    );
    fixture.home.save(&early.clone().call("r", "b"));
    assert!(!spend().await.lower_bound);
}

#[tokio::test]
async fn lines_without_a_request_id_are_still_one_response() {
    let lines = Transcript::new("/shop")
        .call("r", "a")
        .call("r", "b")
        .call("r", "c");
    let gateway = lines
        .edited("run a", remove_field("requestId"))
        .edited("run c", remove_field("requestId"));
    assert_eq!(
        Fixture::with(&[&gateway, &gateway.clone().copied()])
            .await
            .row()
            .await
            .requests,
        1
    );
}

#[tokio::test]
async fn a_gateway_that_uses_a_message_id_again_in_another_session_is_paid_twice() {
    let session = || {
        Transcript::new("/shop")
            .call("same", "a")
            .edited("run a", remove_field("requestId"))
    };
    let (first, second) = (session(), session());
    assert_eq!(
        Fixture::with(&[&first, &second])
            .await
            .requests_of([first.id(), second.id()])
            .await,
        [1, 1]
    );
}

#[tokio::test]
async fn a_fork_pays_only_for_its_own_turns_whichever_file_is_read_first() {
    let original = Transcript::of("/shop", &["one", "two"]);
    let fork = original
        .clone()
        .copied()
        .at("2026-03-09T12:00:00Z".parse().unwrap())
        .turn("three");
    for order in [[&original, &fork], [&fork, &original]] {
        let fixture = Fixture::new().await;
        for transcript in order {
            fixture.home.save(transcript);
            fixture.summaries().await;
        }
        assert_eq!(
            fixture.requests_of([original.id(), fork.id()]).await,
            [2, 1]
        );
        assert_eq!(
            fixture.requests_by(Grouping::Day).await,
            [("2026-03-01".into(), 2), ("2026-03-09".into(), 1)].into()
        );
    }
}

#[tokio::test]
async fn a_copy_that_is_marked_as_one_never_pays_though_the_original_went_on_longer() {
    let start = Transcript::of("/shop", &["one"]);
    let original = start
        .clone()
        .at("2026-04-01T00:00:00Z".parse().unwrap())
        .turn("two");
    for (field, value) in [
        ("forkedFrom", json!({})),
        ("requestSessionId", json!(start.id())),
    ] {
        let fork = start
            .clone()
            .copied()
            .edited("ONE", |line| line[field] = value);
        assert_eq!(
            Fixture::with(&[&original, &fork])
                .await
                .requests_of([original.id(), fork.id()])
                .await,
            [2, 0]
        );
    }
}

#[tokio::test]
async fn a_subagent_at_any_depth_is_paid_for_by_its_session_under_its_own_model() {
    let start = Transcript::new("/shop");
    for place in [
        "{id}/subagents/agent-a.jsonl",
        "{id}/subagents/workflows/w/agent-a.jsonl",
        "agent-a.jsonl",
    ] {
        let fixture = Fixture::with(&[&start.clone().turn("one")]).await;
        fixture.home.write(
            Path::new(".claude/projects/-shop").join(place.replace("{id}", start.id())),
            with_subagent_reply(&start).text(),
        );
        let rows = fixture.rows(Grouping::Session).await;
        let seen: Vec<_> = rows
            .iter()
            .map(|row| (row.key.as_str(), row.model.as_str(), row.cost_usd))
            .collect();
        assert_eq!(
            seen,
            [
                (start.id(), "claude-haiku-4-5", Some(0.011)),
                (start.id(), Transcript::MODEL, Some(0.044))
            ]
        );
        assert_eq!(fixture.summaries().await.len(), 1);
    }
}

#[tokio::test]
async fn the_copy_of_the_conversation_in_a_side_questions_file_is_not_new_spend() {
    let main = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&main]).await;
    let side = with_subagent_reply(
        &main
            .clone()
            .edited("ONE", |line| line["isSidechain"] = true.into()),
    );
    fixture.home.write(
        fixture
            .home
            .transcript(main.id())
            .with_extension("")
            .join("subagents/agent-aside.jsonl"),
        side.text(),
    );
    assert_eq!(fixture.requests_of([main.id()]).await, [2]);
}

#[tokio::test]
async fn a_subagent_that_is_only_echoed_counts_and_its_summary_does_not() {
    let start = Transcript::of("/shop", &["one"]);
    let echo = json!({
        "type": "progress",
        "data": {"message": with_subagent_reply(&start).record("aside")},
    });
    let summary = json!({"usage": {"input_tokens": 5, "output_tokens": 5}});
    let main = start
        .link(echo.clone())
        .link(echo)
        .result("a")
        .edited("ran a", |line| line["toolUseResult"] = summary);
    assert_eq!(
        Fixture::with(&[&main]).await.requests_of([main.id()]).await,
        [2]
    );
}

#[tokio::test]
async fn an_advisor_and_web_searches_are_charged_and_ordinary_iterations_are_not() {
    let transcript = Transcript::of("/shop", &["one"]).edited("ONE", |line| {
        line["message"]["usage"]["server_tool_use"] = json!({"web_search_requests": 3});
        line["message"]["usage"]["iterations"] = json!([
            {"type": "message", "input_tokens": 1_000, "output_tokens": 2_000},
            {
                "type": "advisor_message",
                "model": "claude-fable-5",
                "input_tokens": 100,
                "output_tokens": 10,
            },
        ]);
    });
    let rows = Fixture::with(&[&transcript])
        .await
        .rows(Grouping::Model)
        .await;
    let seen: Vec<_> = rows
        .iter()
        .map(|row| (row.key.as_str(), row.requests, row.cost_usd))
        .collect();
    assert_eq!(
        seen,
        [
            ("claude-fable-5", 1, Some(0.0015)),
            (Transcript::MODEL, 1, Some(0.074))
        ]
    );
}

#[tokio::test]
async fn a_synthetic_message_counts_as_neither_a_model_nor_a_request() {
    let transcript = Transcript::of("/shop", &["one", "two"]).edited("TWO", |line| {
        line["message"]["model"] = "<synthetic>".into()
    });
    let row = Fixture::with(&[&transcript]).await.row().await;
    assert_eq!(
        (row.model.as_str(), row.requests, row.lower_bound),
        (Transcript::MODEL, 1, false)
    );
}

#[tokio::test]
async fn the_project_is_read_from_the_records_and_never_from_the_folders_name() {
    let folders = [
        "/work/a-b/c",
        "/work/a/b-c",
        "/work/My Notes/v1.2",
        "/work/项目",
    ];
    let transcripts = folders.map(|folder| {
        Transcript::new(folder)
            .line(json!({"type": "mode"}))
            .turn("one")
    });
    let projects = Fixture::with(&transcripts.each_ref())
        .await
        .requests_by(Grouping::Project)
        .await;
    assert_eq!(
        projects,
        folders.map(|folder| (folder.to_owned(), 1)).into()
    );
}

#[tokio::test]
async fn a_gateways_repeated_message_id_is_recognized_in_a_later_scan() {
    let respond = |transcript: Transcript, (id, call): (u32, String)| {
        transcript
            .call(&id.to_string(), &call)
            .edited(&call, remove_field("requestId"))
    };
    let first = (0..40)
        .map(|id| (id, format!("first {id}.")))
        .fold(Transcript::new("/shop"), respond);
    let fixture = Fixture::with(&[&first]).await;
    fixture.summaries().await;
    fixture.home.save(&respond(first, (0, "again".into())));
    assert_eq!(fixture.row().await.requests, 40);
}

/// Builds a reply that the fallback model Opus gave after the model Fable had declined with
/// `declined_output` tokens. The message still names Fable as its model.
fn after_a_fallback(declined_output: u64) -> Transcript {
    let iteration = |kind, model, output| {
        json!({
            "type": kind,
            "model": model,
            "input_tokens": 1_000,
            "output_tokens": output,
        })
    };
    let iterations = json!([
        iteration("message", "claude-fable-5", declined_output),
        iteration("fallback_message", Transcript::MODEL, 2_000)
    ]);
    Transcript::of("/shop", &["one"]).edited("ONE", |line| {
        line["message"]["model"] = "claude-fable-5".into();
        line["message"]["usage"]["iterations"] = iterations;
    })
}

#[tokio::test]
async fn an_attempt_that_was_declined_in_mid_output_counts_once_under_its_own_model() {
    let transcript = after_a_fallback(3_000);
    let rows = Fixture::with(&[&transcript, &transcript.clone().copied()])
        .await
        .rows(Grouping::Model)
        .await;
    let counted: Vec<_> = rows
        .iter()
        .map(|row| (row.model.as_str(), row.requests, row.tokens.output))
        .collect();
    assert_eq!(
        counted,
        [("claude-fable-5", 1, 3_000), (Transcript::MODEL, 1, 2_000)]
    );
}

#[tokio::test]
async fn a_fallbacks_answer_is_charged_to_its_model_whichever_line_is_read_first() {
    for (declining, is_in_copy, is_first) in ["claude-fable-5", "claude-sonnet-4-5"]
        .into_iter()
        .flat_map(|model| {
            [
                (model, false, false),
                (model, false, true),
                (model, true, false),
                (model, true, true),
            ]
        })
    {
        let answered = after_a_fallback(3_000).edited("ONE", |line| {
            line["message"]["model"] = declining.into();
            line["message"]["usage"]["iterations"][0]["model"] = declining.into();
        });
        let early = answered.clone().edited("ONE", |line| {
            line["message"]["usage"]["iterations"] = json!([]);
            line["message"]["usage"]["output_tokens"] = 3_000.into();
        });
        let answered = if is_in_copy {
            answered.copied()
        } else {
            answered
        };
        let fixture = Fixture::new().await;
        for transcript in if is_first {
            [&answered, &early]
        } else {
            [&early, &answered]
        } {
            fixture.home.save(transcript);
            fixture.summaries().await;
        }
        let rows = fixture.rows(Grouping::Model).await;
        let counted: BTreeSet<_> = rows
            .iter()
            .map(|row| (row.model.as_str(), row.requests, row.tokens.output))
            .collect();
        assert_eq!(
            counted,
            [(declining, 1, 3_000), (Transcript::MODEL, 1, 2_000)].into()
        );
    }
}

#[tokio::test]
async fn an_attempt_that_was_declined_before_any_output_makes_the_total_a_lower_bound() {
    let transcript = after_a_fallback(0);
    let fixture = Fixture::with(&[&transcript]).await;
    let spend = fixture
        .summaries()
        .await
        .remove(transcript.id())
        .unwrap()
        .spend;
    assert_eq!(
        (spend.usd(), spend.lower_bound),
        (Some(Transcript::USD_PER_REPLY), true)
    );
    assert!(
        fixture
            .rows(Grouping::Day)
            .await
            .iter()
            .any(|row| row.lower_bound)
    );
}

#[tokio::test]
async fn spend_stays_with_the_project_that_the_session_was_in_at_the_time() {
    let first = Transcript::of("/shop", &["one"]);
    let fixture = Fixture::with(&[&first]).await;
    assert_eq!(fixture.summaries().await[first.id()].facts.moved_at(), None);
    fixture.home.save(
        &first
            .clone()
            .working_in("/store")
            .turn("two")
            .turn("three")
            .working_in("/shop")
            .turn("four"),
    );
    assert_eq!(
        fixture.requests_by(Grouping::Project).await,
        [("/shop".into(), 2), ("/store".into(), 2)].into()
    );
    assert_eq!(
        fixture.summaries().await[first.id()].facts.moved_at(),
        "2026-03-01T12:00:07Z".parse().ok()
    );
}
