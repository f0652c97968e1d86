//! What a request costs.

use jiff::civil::date;
use jiff::tz::TimeZone;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{DateRange, Grouping, SpendRequest, SpendRow};
use smoor_core::{CustomPrice, Rate, Rates};
use smoor_testkit::{Rollout, Transcript};

use crate::fixture::{Fixture, tokens};

const MILLION: u64 = 1_000_000;

fn response(model: &str, day: &str, usage: Value) -> Transcript {
    let transcript = Transcript::new("/shop")
        .at(format!("{day}T12:00:00Z").parse().unwrap())
        .reply("reply");
    transcript.edited("reply", |line| {
        (line["message"]["model"], line["message"]["usage"]) = (model.into(), usage)
    })
}

async fn row(model: &str, day: &str, usage: Value) -> SpendRow {
    Fixture::with(&[&response(model, day, usage)])
        .await
        .row()
        .await
}

/// Returns the cost of a million output tokens, which is the model's output rate.
async fn output_rate(model: &str) -> Option<f64> {
    row(model, "2026-12-01", json!({"output_tokens": MILLION}))
        .await
        .cost_usd
}

fn own_price(model: &str, since: Option<&str>, usd: f64) -> CustomPrice {
    let (input, output) = (Rate::per_million(usd), Rate::per_million(usd));
    let rates = Rates {
        input,
        output,
        cache_read: None,
        cache_write_5m: None,
        cache_write_1h: None,
        web_search: None,
    };
    CustomPrice {
        model: model.into(),
        since: since.map(|day| day.parse().unwrap()),
        rates,
    }
}

#[tokio::test]
async fn each_cache_lifetime_has_its_own_rate_and_an_unrecorded_one_is_five_minutes() {
    let usage = json!({
        "input_tokens": 1,
        "output_tokens": 10,
        "cache_read_input_tokens": 100,
        "cache_creation_input_tokens": 11_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 10_000},
    });
    let row = row("claude-opus-5-6", "2026-12-01", usage).await;
    // 1×4 + 10×20 + 100×0.20 + 1,000×5 + 10,000×8, in millionths of a dollar.
    assert_eq!(
        (row.tokens, row.cost_usd),
        (tokens([1, 10, 100, 1_000, 10_000]), Some(0.085_224))
    );
}

#[tokio::test]
async fn a_long_prompt_raises_every_bucket_but_only_for_models_and_days_with_a_tier() {
    let usage = |read: u64| {
        json!({
            "output_tokens": 1_000,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": 100_000,
        })
    };
    let cost = async |day, read| {
        row("claude-opus-4-6", day, usage(read))
            .await
            .cost_usd
            .unwrap()
    };
    assert_eq!(
        cost("2026-03-12", 100_000).await,
        0.7,
        "1,000×25 + 100,000×0.5 + 100,000×6.25"
    );
    assert_eq!(
        cost("2026-03-12", 100_001).await,
        1.387_501,
        "1,000×37.5 + 100,001×1 + 100,000×12.5"
    );
    assert_eq!(cost("2026-03-13", 100_002).await, 0.700_001);
}

#[tokio::test]
async fn a_fast_response_has_its_models_fast_rate_and_none_is_guessed() {
    let fast = async |model| {
        let row = row(
            model,
            "2026-12-01",
            json!({"output_tokens": MILLION, "speed": "fast"}),
        )
        .await;
        (row.cost_usd.unwrap(), row.lower_bound)
    };
    assert_eq!(fast("claude-opus-5").await, (50.0, false));
    assert_eq!(fast("claude-opus-5-6").await, (40.0, false));
    assert_eq!(fast("claude-opus-4-6").await, (150.0, false));
    assert_eq!(fast("claude-sonnet-5").await, (10.0, true));
}

#[tokio::test]
async fn speed_and_region_multiply() {
    let usage = json!({"output_tokens": MILLION, "speed": "fast", "inference_geo": "us"});
    assert_eq!(
        row("claude-opus-5", "2026-12-01", usage).await.cost_usd,
        Some(55.0)
    );
}

#[tokio::test]
async fn a_cloud_providers_model_id_has_the_models_price_and_is_shown_as_recorded() {
    let ids = [
        ("anthropic.claude-opus-4-5-20251101-v1:0", 25.0),
        ("global.anthropic.claude-opus-5-v1", 25.0),
        ("eu.anthropic.claude-opus-5-v1:0", 27.5),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-5-v1:0",
            27.5,
        ),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", 15.0),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 16.5),
        ("anthropic/claude-opus-5.6", 20.0),
        ("claude-opus-4@20250514", 75.0),
        ("claude-opus-5-5@default", 20.0),
        ("claude-opus-5[1m]", 25.0),
        ("anthropic/claude-sonnet-5", 10.0),
    ];
    for (id, usd) in ids {
        let row = row(id, "2026-12-01", json!({"output_tokens": MILLION})).await;
        assert_eq!((row.model.as_str(), row.cost_usd), (id, Some(usd)));
    }
}

#[tokio::test]
async fn a_new_model_is_unpriced_and_never_borrows_an_older_ones_price() {
    for model in [
        "claude-opus-5-7",
        "claude-opus-4-10",
        "claude-haiku-4-5-1",
        "codex-auto-review",
        "local-llama",
    ] {
        assert_eq!(output_rate(model).await, None, "{model}");
    }
    assert_eq!(output_rate("claude-haiku-4-5-20251001").await, Some(5.0));
}

#[tokio::test]
async fn the_users_price_applies_to_tokens_that_were_stored_before_it() {
    let mut fixture = Fixture::with(&[&response(
        "local-llama",
        "2026-12-01",
        json!({"output_tokens": MILLION}),
    )])
    .await;
    let card = fixture.summaries().await.pop_first().unwrap().1.spend;
    assert_eq!(
        (card.usd(), card.unpriced_models),
        (None, ["local-llama".into()].into())
    );
    fixture
        .prices
        .custom
        .push(own_price("local-llama", None, 0.0));
    assert_eq!(fixture.row().await.cost_usd, Some(0.0));
}

#[tokio::test]
async fn the_users_dated_price_leaves_the_days_before_it_alone() {
    let on = |day| response("claude-opus-5", day, json!({"output_tokens": MILLION}));
    let mut fixture = Fixture::with(&[&on("2026-05-31"), &on("2026-06-01")]).await;
    fixture
        .prices
        .custom
        .push(own_price("claude-opus-5", Some("2026-06-01"), 7.0));
    let costs: Vec<_> = fixture
        .rows(Grouping::Day)
        .await
        .iter()
        .map(|row| row.cost_usd)
        .collect();
    assert_eq!(costs, [Some(25.0), Some(7.0)]);
}

#[tokio::test]
async fn each_request_has_the_price_of_its_own_day_also_when_it_is_fast() {
    let days = [
        "2026-08-20T23:59:00Z",
        "2026-08-21T00:00:00Z",
        "2026-12-01T00:00:00Z",
    ];
    let fast =
        json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": "fast"}});
    let start = Rollout::new("/shop").model("gpt-5.6-sol").event(fast);
    let rollout = days.iter().fold(start, |rollout, day| {
        rollout.at(day.parse().unwrap()).turn("more")
    });
    let costs: Vec<_> = Fixture::with_rollouts(&[&rollout])
        .await
        .rows(Grouping::Day)
        .await
        .iter()
        .map(|row| row.cost_usd)
        .collect();
    // Twice 300×5 + 600×0.5 + 100×6.25 + 50×30, and twice 300×4 + 600×0.4 + 100×5 + 50×20.
    assert_eq!(costs, [Some(0.007_85), Some(0.005_88), Some(0.007_85)]);
}

#[tokio::test]
async fn days_and_ranges_are_cut_in_the_one_zone_that_is_asked_for() {
    let at = |time: &str| {
        Transcript::new("/shop")
            .at(time.parse().unwrap())
            .turn("one")
    };
    // In New York these are the last minute of a day of 23 hours, and the first of the next.
    let history = Fixture::with(&[&at("2026-03-09T03:59:00Z"), &at("2026-03-09T04:00:00Z")])
        .await
        .history()
        .await;
    let days = |zone: &str, until| {
        let request = SpendRequest {
            by: Grouping::Day,
            project: None,
            exact_project: false,
            days: DateRange {
                since: Some(date(2026, 3, 8)),
                until,
                tz: None,
            },
        };
        history
            .usage()
            .spend(&request, &TimeZone::get(zone).unwrap(), &Default::default())
            .into_iter()
            .map(|row| (row.key, row.requests))
            .collect::<Vec<_>>()
    };
    assert_eq!(days("UTC", None), [("2026-03-09".into(), 2)]);
    assert_eq!(
        days("America/New_York", None),
        [("2026-03-08".into(), 1), ("2026-03-09".into(), 1)]
    );
    assert_eq!(
        days("America/New_York", Some(date(2026, 3, 8))),
        [("2026-03-08".into(), 1)]
    );
}

#[tokio::test]
async fn the_flex_tier_is_half_price_even_if_the_table_does_not_list_it() {
    let flex =
        json!({"type": "thread_settings_applied", "thread_settings": {"service_tier": "flex"}});
    let row = Fixture::with_rollouts(&[&Rollout::new("/shop").event(flex).turn("one")])
        .await
        .row()
        .await;
    assert_eq!(
        (row.cost_usd, row.lower_bound),
        (Some(Rollout::USD_PER_REQUEST / 2.0), false)
    );
}
