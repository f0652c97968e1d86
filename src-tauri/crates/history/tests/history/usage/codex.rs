//! How Codex's responses are counted.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::Grouping;
use smoor_testkit::Rollout;

use crate::fixture::{Fixture, tokens};

/// Builds a rollout as older versions of Codex wrote it: with token counts but no usage records.
fn legacy_thread(requests: usize) -> Rollout {
    (0..requests).fold(
        Rollout::new("/shop").message("user", "one"),
        |rollout, _| rollout.token_count(),
    )
}

fn spawned_by(parent: &Rollout) -> Value {
    json!({"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent.id()}}}})
}

#[tokio::test]
async fn cached_input_and_reasoning_are_each_billed_once() {
    let row = Fixture::with_rollouts(&[&Rollout::new("/shop").turn("one")])
        .await
        .row()
        .await;
    assert_eq!(
        (row.requests, row.tokens, row.cost_usd),
        (
            1,
            tokens([300, 50, 600, 100, 0]),
            Some(Rollout::USD_PER_REQUEST)
        )
    );
}

#[tokio::test]
async fn a_count_that_repeats_its_total_or_has_none_is_no_request() {
    let rollout = legacy_thread(1)
        .repeated_count()
        .event(json!({"type": "token_count", "info": null}))
        .token_count();
    assert_eq!(
        Fixture::with_rollouts(&[&rollout.repeated_count()])
            .await
            .row()
            .await
            .requests,
        2
    );
}

#[tokio::test]
async fn a_count_with_only_a_total_adds_the_increase_and_is_never_negative() {
    let total = |requests| {
        json!({
            "type": "token_count",
            "info": {"total_token_usage": Rollout::usage(requests)},
        })
    };
    let rollout = legacy_thread(0)
        .event(total(1))
        .event(total(4))
        .event(total(0))
        .event(total(2));
    let row = Fixture::with_rollouts(&[&rollout]).await.row().await;
    assert_eq!((row.requests, row.tokens.output), (3, 300));
}

#[tokio::test]
async fn replayed_history_counts_for_the_parent_on_its_original_day_with_any_kind_of_link() {
    for parent in [
        legacy_thread(2),
        Rollout::new("/shop").turn("one").turn("two"),
    ] {
        for link in [
            json!({"forked_from_id": parent.id()}),
            json!({"parent_thread_id": parent.id()}),
            spawned_by(&parent),
        ] {
            let child = parent.child(link).replaying(&parent).token_count();
            // The child is the newer file, and so is read first.
            let fixture = Fixture::with_rollouts(&[&child]).await;
            fixture.summaries().await;
            fixture.home.save_rollout(&parent);
            assert_eq!(fixture.requests_of([parent.id(), child.id()]).await, [2, 1]);
            assert_eq!(
                fixture.requests_by(Grouping::Day).await,
                [("2026-03-01".into(), 2), ("2026-03-02".into(), 1)].into()
            );
        }
    }
}

#[tokio::test]
async fn a_grandchild_does_not_pay_for_its_grandparent() {
    let first = legacy_thread(2);
    let second = first
        .child(json!({"forked_from_id": first.id()}))
        .counting_from(2)
        .token_count();
    let third = second
        .child(json!({"forked_from_id": second.id()}))
        .replaying(&first)
        .replaying(&second)
        .token_count();
    let fixture = Fixture::with_rollouts(&[&first, &second, &third]).await;
    assert_eq!(
        fixture
            .requests_of([first.id(), second.id(), third.id()])
            .await,
        [2, 1, 1]
    );
}

#[tokio::test]
async fn if_the_parent_is_gone_its_history_is_counted_once_for_the_eldest_fork() {
    let parent = legacy_thread(2);
    let fork = |day: &str| {
        Rollout::with_header(day.parse().unwrap(), json!({"forked_from_id": parent.id()}))
            .replaying(&parent)
    };
    let (elder, younger) = (
        fork("2026-04-01T00:00Z"),
        fork("2026-04-02T00:00Z").token_count(),
    );
    assert_eq!(
        Fixture::with_rollouts(&[&younger, &elder])
            .await
            .requests_of([elder.id(), younger.id()])
            .await,
        [2, 1]
    );
}

#[tokio::test]
async fn a_total_that_starts_from_the_parents_is_not_the_childs_spend() {
    let parent = legacy_thread(1);
    let child = parent
        .child(spawned_by(&parent))
        .counting_from(3_000_000)
        .token_count();
    assert_eq!(
        Fixture::with_rollouts(&[&parent, &child])
            .await
            .row()
            .await
            .tokens
            .output,
        100
    );
}

#[tokio::test]
async fn a_link_alone_takes_nothing_from_a_child_and_siblings_that_look_alike_both_count() {
    let parent = legacy_thread(0).counting_from(9).token_count();
    let [first, second] = [(); 2].map(|()| {
        parent
            .child(spawned_by(&parent))
            .token_count()
            .token_count()
    });
    let fixture = Fixture::with_rollouts(&[&parent, &first, &second]).await;
    assert_eq!(
        fixture
            .requests_of([parent.id(), first.id(), second.id()])
            .await,
        [1, 2, 2]
    );
}

#[tokio::test]
async fn what_comes_before_a_subagents_own_history_is_not_its_spend() {
    let link = json!({"parent_thread_id": "gone", "subagent_history_start_ordinal": 4});
    let child = legacy_thread(0)
        .child(link)
        .token_count()
        .token_count()
        .token_count();
    assert_eq!(
        Fixture::with_rollouts(&[&child])
            .await
            .requests_of([child.id()])
            .await,
        [1]
    );
}

#[tokio::test]
async fn a_subagent_has_its_own_rows_and_adds_to_its_parents_card_while_a_fork_does_not() {
    let parent = Rollout::new("/shop").turn("one");
    let subagent = parent
        .child(spawned_by(&parent))
        .counting_from(5)
        .turn("help");
    let fork = parent
        .child(json!({"forked_from_id": parent.id()}))
        .counting_from(1)
        .turn("other");
    let fixture = Fixture::with_rollouts(&[&parent, &subagent, &fork]).await;
    let rows = fixture.rows(Grouping::Session).await;
    let parent_of = |rollout: &Rollout| {
        rows.iter()
            .find(|row| row.key == rollout.id())
            .unwrap()
            .parent
            .clone()
    };
    assert_eq!(
        [&parent, &subagent, &fork].map(parent_of),
        [None, Some(parent.id().into()), None]
    );
    let cards = fixture.summaries().await;
    assert_eq!(
        [&parent, &fork].map(|rollout| cards[rollout.id()].spend.usd()),
        [Some(0.011_28), Some(0.005_64)]
    );
    assert_eq!(
        cards[subagent.id()].facts.subagent_of,
        Some(parent.id().into())
    );
}

#[tokio::test]
async fn a_usage_record_and_its_token_count_are_one_request_together_or_alone() {
    let recorded = legacy_thread(1).usage_record();
    let fixture = Fixture::with_rollouts(&[&recorded]).await;
    assert_eq!(fixture.row().await.requests, 2);
    // The last request is a compaction, which does not raise the running total.
    fixture
        .home
        .save_rollout(&recorded.token_count().usage_record().repeated_count());
    assert_eq!(fixture.row().await.requests, 3);
}

#[tokio::test]
async fn the_model_comes_from_the_usage_record_or_else_from_the_turn() {
    let record = json!({"response_id": "r", "model": "gpt-6-luna", "usage": Rollout::usage(1)});
    let rollout = Rollout::new("/shop")
        .turn("one")
        .model("gpt-5.5")
        .turn("two")
        .line("token_usage_record", record);
    let models = Fixture::with_rollouts(&[&rollout])
        .await
        .requests_by(Grouping::Model)
        .await;
    assert_eq!(
        models,
        ["gpt-5.5", "gpt-6-luna", Rollout::MODEL]
            .map(|model| (model.to_owned(), 1))
            .into()
    );
}

#[tokio::test]
async fn the_recorded_tier_holds_until_it_is_changed() {
    let tier = |tier: Value| {
        json!({
            "type": "thread_settings_applied",
            "thread_settings": {"service_tier": tier},
        })
    };
    let rollout = Rollout::new("/shop")
        .turn("plain")
        .event(tier("priority".into()))
        .turn("fast")
        .turn("fast too");
    let fixture =
        Fixture::with_rollouts(&[&rollout.event(tier(Value::Null)).turn("plain again")]).await;
    fixture
        .home
        .write(".codex/config.toml", "service_tier = \"fast\"");
    assert_eq!(fixture.row().await.cost_usd, Some(0.033_84));
}

#[tokio::test]
async fn an_aborted_turn_makes_the_cost_a_lower_bound() {
    let rollout = Rollout::new("/shop")
        .turn("one")
        .event(json!({"type": "turn_aborted", "turn_id": "t"}));
    let row = Fixture::with_rollouts(&[&rollout]).await.row().await;
    assert_eq!((row.requests, row.lower_bound), (1, true));
}

#[tokio::test]
async fn a_rollout_is_one_session_while_it_is_compressed_and_archived() {
    let rollout = legacy_thread(1).turn("two");
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    let before = fixture.summaries().await;
    let compressed = zstd::encode_all(rollout.text().as_bytes(), 0).unwrap();
    let name = rollout
        .relative_path()
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    fixture
        .home
        .write(format!(".codex/archived_sessions/{name}.zst"), &compressed);
    assert_eq!(fixture.summaries().await, before);
    std::fs::remove_dir_all(fixture.home.path(".codex/sessions")).unwrap();
    assert_eq!(fixture.summaries().await, before);

    let fresh = Fixture::new().await;
    fresh
        .home
        .write(format!(".codex/archived_sessions/{name}.zst"), &compressed);
    assert_eq!(fresh.summaries().await, before);
}

#[tokio::test]
async fn a_compressed_rollout_that_was_cut_is_a_lower_bound() {
    let (fixture, rollout) = (
        Fixture::new().await,
        (0..600).fold(legacy_thread(0), |rollout, _| rollout.turn("more")),
    );
    let compressed = zstd::encode_all(rollout.text().as_bytes(), 0).unwrap();
    fixture.home.write(
        format!(".codex/{}.zst", rollout.relative_path().display()),
        &compressed[..compressed.len() - 100],
    );
    let row = fixture.row().await;
    assert!(
        row.lower_bound && (1..600).contains(&row.requests),
        "{row:?}"
    );
}

#[tokio::test]
async fn a_thread_moves_with_its_settings_or_its_turns_and_leaves_its_earlier_spend_behind() {
    let settings = json!({"type": "thread_settings_applied", "thread_settings": {"cwd": "/store"}});
    let resumed = Rollout::new("/shop").turn("one").event(settings);
    let fixture = Fixture::with_rollouts(&[&resumed]).await;
    assert_eq!(
        fixture.summaries().await[resumed.id()].facts.folder,
        Some("/store".into())
    );
    fixture.home.save_rollout(
        &resumed
            .turn("two")
            .turn("three")
            .line("turn_context", json!({"cwd": "/mall"}))
            .turn("four"),
    );
    let expected = [
        ("/shop".into(), 1),
        ("/store".into(), 2),
        ("/mall".into(), 1),
    ];
    assert_eq!(
        fixture.requests_by(Grouping::Project).await,
        expected.into()
    );
}
