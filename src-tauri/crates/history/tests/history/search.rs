//! What search finds, and in which order.

use std::fs;

use jiff::civil::date;
use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::SearchRequest;
use smoor_history::Depth;
use smoor_testkit::{Rollout, Transcript};

use crate::fixture::Fixture;

fn words(text: &str) -> SearchRequest {
    SearchRequest {
        text: text.into(),
        ..SearchRequest::default()
    }
}

fn session(title: &str, said: &str) -> Transcript {
    Transcript::new("/shop").prompt(title).reply(said)
}

async fn titles(fixture: &Fixture, request: SearchRequest) -> Vec<String> {
    fixture
        .search(request)
        .await
        .into_iter()
        .map(|hit| hit.title)
        .collect()
}

#[tokio::test]
async fn identifiers_paths_and_text_without_spaces_are_found_and_marked() {
    let said = "See parseHTTPHeader and max_retry_count in src/net/pool.rs. \
     请修复数据库连接。テストを確認して, Größe café ошибка";
    let fixture = Fixture::with(&[
        &session("wanted", said),
        &session("other", "max count, retry; 数字 据说 pool net"),
    ])
    .await;
    let cases = [
        ("parsehttpheader", "parseHTTPHeader"),
        ("HTTPHeader", "HTTPHeader"),
        ("http_header", "HTTPHeader"),
        ("max_retry_count", "max_retry_count"),
        ("max_ret", "max_retry"),
        ("net/pool.rs", "net/pool.rs"),
        ("数据", "数据"),
        ("库", "库"),
        ("確認", "確認"),
        ("cafe", "café"),
        ("ОШИБКА", "ошибка"),
    ];
    for (query, marked) in cases {
        let hits = fixture.search(words(query)).await;
        let marks = |hit: &smoor_api::Hit| {
            hit.parts
                .iter()
                .filter(|part| part.matches)
                .map(|part| part.text.clone())
                .collect::<String>()
        };
        assert_eq!(
            hits.iter()
                .map(|hit| (hit.title.as_str(), marks(hit)))
                .collect::<Vec<_>>(),
            [("wanted", marked.into())],
            "{query}"
        );
    }
}

#[tokio::test]
async fn prompts_replies_commands_and_file_names_are_searched_but_not_what_tools_print() {
    let read = json!([
        {"type": "tool_use", "id": "b", "name": "Read", "input": {"file_path": "/shop/invoice.rs"}},
    ]);
    let transcript = Transcript::new("/shop")
        .turn("claude")
        .prompt("asked")
        .reply("answered")
        .call("r", "migrate")
        .result("printed");
    let fixture = Fixture::with(&[&transcript.reply_line("s", read)]).await;
    let rollout = Rollout::new("/shop")
        .turn("codex")
        .message("user", "asked")
        .message("assistant", "answered");
    fixture
        .home
        .save_rollout(&rollout.command("migrate invoice.rs", "printed"));
    for word in ["asked", "answered", "migrate", "invoice.rs"] {
        assert_eq!(fixture.search(words(word)).await.len(), 2, "{word}");
    }
    assert_eq!(fixture.search(words("printed")).await, []);
}

#[tokio::test]
async fn nothing_in_a_query_is_treated_as_syntax() {
    let fixture = Fixture::with(&[
        &session("wanted", "cats OR dogs NOT near text: (this)"),
        &session("other", "cats"),
    ])
    .await;
    for query in [
        "cats OR dogs",
        "cats NOT",
        "\"cats dogs",
        "text:",
        "NEAR(text",
        "-dogs",
        "dogs* ^(this)",
        "{text}: \0 '",
    ] {
        assert_eq!(titles(&fixture, words(query)).await, ["wanted"], "{query}");
    }
    for query in ["", "*", "\"\"", "%"] {
        assert_eq!(fixture.search(words(query)).await, [], "{query}");
    }
}

#[tokio::test]
async fn the_phrase_comes_first_then_a_title_then_words_close_together_then_words_far_apart() {
    let filler = "and so on ".repeat(2_000);
    let sessions = [
        session("far apart", &format!("flaky {filler}")).reply("checkout"),
        session(
            "once",
            "the flaky checkout and a great many other things besides",
        ),
        session("often", "flaky checkout, flaky checkout"),
        session("scattered", "checkout, checkout: so flaky, flaky"),
        session("A flaky checkout", "nothing"),
        session("longer word", "flaky checkouts"),
        session("half", "flaky"),
        session("x", "nothing")
            .line(json!({"type": "custom-title", "customTitle": "Checkout is flaky"})),
    ];
    let found = titles(
        &Fixture::with(&sessions.each_ref()).await,
        words("flaky checkout"),
    )
    .await;
    assert_eq!(
        found,
        [
            "A flaky checkout",
            "often",
            "once",
            "Checkout is flaky",
            "scattered",
            "longer word",
            "far apart"
        ]
    );
}

#[tokio::test]
async fn a_snippet_marks_the_phrase_and_not_its_words_and_has_no_markdown() {
    let said = "## The sums\nThen the mathematics is **the source** of `much` joy";
    let fixture = Fixture::with(&[&session("title", said)]).await;
    let marks = async |query| {
        let hit = fixture.search(words(query)).await.remove(0);
        assert_eq!(
            hit.snippet,
            "title The sums Then the mathematics is the source of much joy"
        );
        let marked = hit.parts.into_iter().filter(|part| part.matches);
        marked.map(|part| part.text).collect::<Vec<_>>()
    };
    assert_eq!(marks("the source of much").await, ["the source of much"]);
    assert_eq!(marks("the").await, ["The", "the", "the"]);
}

#[tokio::test]
async fn filters_narrow_by_agent_project_and_day() {
    let late = Transcript::new("/site/docs")
        .at("2026-06-01T00:00:00Z".parse().unwrap())
        .prompt("late")
        .reply("needle");
    let fixture = Fixture::with(&[&session("early", "needle"), &late]).await;
    fixture.home.save_rollout(
        &Rollout::new("/site-2")
            .message("user", "codex")
            .message("assistant", "needle"),
    );
    assert_eq!(
        titles(
            &fixture,
            SearchRequest {
                agent: Some("codex".into()),
                ..words("needle")
            }
        )
        .await,
        ["codex"]
    );
    assert_eq!(
        titles(
            &fixture,
            SearchRequest {
                project: Some("/site".into()),
                ..words("needle")
            }
        )
        .await,
        ["late"]
    );
    assert_eq!(
        titles(
            &fixture,
            SearchRequest {
                since: Some(date(2026, 6, 1)),
                ..words("needle")
            }
        )
        .await,
        ["late"]
    );
    assert_eq!(
        fixture
            .search(SearchRequest {
                limit: Some(2),
                ..words("needle")
            })
            .await
            .len(),
        2
    );
}

#[tokio::test]
async fn what_a_subagent_said_is_a_hit_on_its_session() {
    let (start, parent) = (
        Transcript::new("/shop"),
        Rollout::new("/shop").turn("codex"),
    );
    let fixture = Fixture::with(&[&start.clone().turn("claude")]).await;
    let aside = start
        .clone()
        .reply("needle")
        .edited("needle", |line| line["isSidechain"] = true.into());
    fixture.home.write(
        fixture
            .home
            .transcript(start.id())
            .with_extension("")
            .join("subagents/agent-a.jsonl"),
        aside.text(),
    );
    fixture.home.save_rollout(&parent);
    fixture.home.save_rollout(
        &parent
            .child(json!({"parent_thread_id": parent.id()}))
            .turn("needle"),
    );
    let mut found = titles(&fixture, words("needle")).await;
    found.sort();
    assert_eq!(found, ["claude", "codex"]);
}

#[tokio::test]
async fn the_index_follows_a_file_that_grows_or_is_replaced_and_outlives_it() {
    let start = Transcript::of("/shop", &["title"]);
    let first = start.clone().reply("alpha");
    let fixture = Fixture::with(&[&first]).await;
    let finds = async |text| fixture.search(words(text)).await.len();
    assert_eq!(finds("alpha").await, 1);
    fixture.home.save(&first.reply("beta"));
    assert_eq!(
        fixture.search(words("beta")).await[0].snippet,
        "title TITLE alpha beta"
    );
    fixture.home.save(&start.clone().reply("gamma"));
    assert_eq!([finds("alpha").await, finds("gamma").await], [0, 1]);
    assert_eq!(fixture.scan_to(Depth::Search).await.1.files_indexed, 0);
    fs::remove_file(fixture.home.transcript(start.id())).unwrap();
    assert_eq!(finds("gamma").await, 1);
}

#[tokio::test]
async fn a_damaged_index_is_rebuilt() {
    let fixture = Fixture::with(&[&session("wanted", "needle")]).await;
    fixture
        .home
        .write("search.db", "not a database ".repeat(100));
    assert_eq!(titles(&fixture, words("needle")).await, ["wanted"]);
}

#[tokio::test]
async fn subagents_do_not_use_up_the_limit() {
    let parent = Rollout::new("/shop").turn("parent");
    let fixture = Fixture::with(&[&session("other", "a needle among many other words")]).await;
    fixture.home.save_rollout(&parent);
    for _ in 0..3 {
        fixture.home.save_rollout(
            &parent
                .child(json!({"parent_thread_id": parent.id()}))
                .turn("needle"),
        );
    }
    assert_eq!(
        titles(
            &fixture,
            SearchRequest {
                limit: Some(2),
                ..words("needle")
            }
        )
        .await,
        ["parent", "other"]
    );
}

#[tokio::test]
async fn a_searched_path_a_plan_and_the_texts_of_an_unknown_tool_are_found() {
    let call = |name, input| json!({"type": "tool_use", "id": name, "name": name, "input": input});
    let calls = json!([
        call("Grep", json!({"pattern": "x", "path": "src/billing"})),
        call("ExitPlanMode", json!({"plan": "migrate first"})),
        call("mcp__files__open", json!({"filename": "notes.txt"})),
    ]);
    let fixture =
        Fixture::with(&[&Transcript::of("/shop", &["wanted"]).reply_line("r", calls)]).await;
    assert_eq!(
        titles(&fixture, words("billing migrate notes.txt")).await,
        ["wanted"]
    );
}

#[tokio::test]
async fn a_prompt_that_was_cut_inside_an_emoji_keeps_its_title_and_is_found() {
    let (fixture, transcript) = (Fixture::new().await, session("needle ?", "done"));
    fs::write(
        fixture.home.save(&transcript),
        transcript.text().replace('?', r"\ud83d"),
    )
    .unwrap();
    let hits = fixture.search(words("needle")).await;
    let seen: Vec<_> = hits
        .iter()
        .map(|hit| (hit.title.as_str(), hit.snippet.as_str()))
        .collect();
    assert_eq!(seen, [("needle \u{fffd}", "needle \u{fffd} done")]);
}
