//! Keep-warm with the real agents, against a simulated cache whose clock advances with the
//! engine's.

use std::process::Stdio;
use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_api::{Session, SpendRow};
use smoor_core::Tokens;
use smoor_core::conversation::Entry;
use smoor_core::warm::{PING_TEXT, WarmEnd};
use smoor_testkit::{ModelRequest, Reply, TestProcess, poll_until};

use crate::rig::{AGENTS, Rig, assert_says};

struct Warm {
    rig: Rig,
    engine: TestProcess,
    id: String,
    /// Returns the seconds from a model request until the next keep-warm ping is due.
    interval: u64,
}

impl Warm {
    /// Starts an engine with a session that has had one turn.
    async fn new(agent: &str, settings: &str) -> Self {
        let rig = Rig::with_codex().await;
        rig.configure(settings);
        rig.model.start_caching();
        let mut serve = rig.home.command(&rig.smoorctl);
        let engine = TestProcess::start(
            serve
                .args(["serve", "--clock-from-stdin"])
                .stderr(Stdio::null()),
        );
        rig.client().await;
        let id = rig.start_with(agent, "one").await.id.to_string();
        Self {
            rig,
            engine,
            id,
            interval: if agent == "claude" { 270 } else { 1_500 },
        }
    }

    async fn on(agent: &str) -> Self {
        Self::new(agent, "keep_warm.mode = 'auto'").await
    }

    async fn pass(&mut self, awake: u64, asleep: u64) {
        self.rig
            .model
            .advance_clock(Duration::from_secs(awake + asleep));
        self.engine.write_line(&format!("{awake} {asleep}")).await;
        self.engine.read_line().await;
    }

    /// Advances the clock until the timer has sent a ping and the ping has finished. The real time
    /// that the test takes counts too.
    async fn pass_to_next_ping(&mut self) -> Session {
        let before = self.rig.show(&self.id).await.warm;
        let lead = self
            .interval
            .saturating_sub(self.rig.model.last_request().arrived.elapsed().as_secs());
        self.pass(lead, 0).await;
        self.rig
            .wait_for_session(&self.id, |session| {
                session.warm.pings > before.pings && !session.lower_bound
            })
            .await
    }

    async fn ping_now(&self) -> Session {
        self.rig.session(&["warm", &self.id, "now"]).await
    }

    fn pings(&self) -> Vec<ModelRequest> {
        self.rig
            .model
            .requests()
            .into_iter()
            .filter(|request| request.mentions(PING_TEXT))
            .collect()
    }

    async fn booked(&self) -> Option<(u64, Tokens)> {
        let rows: Vec<SpendRow> = self.rig.json(0, &["spend", "--by", "model"]).await;
        rows.into_iter()
            .find(|row| row.keep_warm)
            .map(|row| (row.requests, row.tokens))
    }

    fn charged(&self) -> Option<(u64, Tokens)> {
        let add = |(count, all): (u64, Tokens), (_, one): (u64, Tokens)| {
            let tokens = Tokens {
                input: all.input + one.input,
                output: all.output + one.output,
                cache_read: all.cache_read + one.cache_read,
                cache_write_5m: all.cache_write_5m + one.cache_write_5m,
                cache_write_1h: all.cache_write_1h + one.cache_write_1h,
            };
            (count + 1, tokens)
        };
        self.pings()
            .into_iter()
            .filter_map(|ping| Some((1, ping.charged?)))
            .reduce(add)
    }

    fn prefix(&self) -> u64 {
        self.rig.model.requests()[0].charged.unwrap().prompt()
    }

    async fn return_reads(&self) -> u64 {
        self.rig.send(&self.id, "two").await;
        let request = self.rig.model.last_request();
        assert_eq!(request.prompts(), ["one", "two"]);
        request.charged.unwrap().cache_read
    }
}

#[tokio::test]
async fn the_timer_pings_the_whole_prefix_and_a_late_return_is_a_hit() {
    for agent in AGENTS {
        let mut warm = Warm::on(agent).await;
        let log: Vec<Entry> = warm.rig.json(0, &["log", &warm.id]).await;
        for _ in 0..2 {
            assert!(warm.pass_to_next_ping().await.warm.active, "{agent}");
        }
        assert!(
            warm.pings()
                .iter()
                .all(|ping| ping.charged.unwrap().cache_read >= warm.prefix())
        );
        assert_eq!(
            (warm.pings().len(), warm.booked().await),
            (2, warm.charged())
        );
        assert_eq!(
            warm.rig.json::<Vec<Entry>>(0, &["log", &warm.id]).await,
            log
        );

        warm.pass(60, 0).await;
        assert!(warm.return_reads().await >= warm.prefix());
        let session = warm
            .rig
            .wait_for_session(&warm.id, |session| session.warm.saved_usd > 0.0)
            .await;
        assert!(session.warm.saved_usd > session.warm.cost_usd);
        let rows: Vec<SpendRow> = warm.rig.json(0, &["spend"]).await;
        let (all, session) = (
            rows.iter().filter_map(|row| row.cost_usd).sum::<f64>(),
            warm.rig.show(&warm.id).await,
        );
        assert!((all - session.cost_usd.unwrap()).abs() < 1e-9);
    }
}

#[tokio::test]
async fn with_keep_warm_off_nothing_is_sent_and_the_same_return_is_a_miss() {
    for agent in AGENTS {
        let mut warm = Warm::new(agent, "pool.park_after = '0'").await;
        assert!(warm.rig.show(&warm.id).await.warm.rebuild_usd > Some(0.0));
        assert_says(
            &warm
                .rig
                .refused("not_warming", &["warm", &warm.id, "now"])
                .await,
            &["off"],
        );
        warm.pass(2 * warm.interval + 60, 0).await;
        assert_eq!(
            (warm.return_reads().await, warm.rig.model.requests().len()),
            (0, 2)
        );
    }
}

#[tokio::test]
async fn pings_by_hand_stop_at_the_bound_and_neither_toggling_nor_a_restart_buys_more() {
    for agent in AGENTS {
        let warm = Warm::on(agent).await;
        let mut session = warm.ping_now().await;
        while session.warm.active {
            session = warm.ping_now().await;
        }
        assert_eq!(
            (session.warm.last_end, warm.booked().await),
            (Some(WarmEnd::Bound), warm.charged())
        );
        assert!(session.warm.pings > 3 && Some(session.warm.cost_usd) <= session.warm.rebuild_usd);

        let Warm {
            rig, engine, id, ..
        } = warm;
        engine.kill().await;
        let _engine = rig.serve().await;
        rig.session(&["restore", &id]).await;
        for mode in ["off", "48h"] {
            assert_eq!(
                rig.session(&["warm", &id, mode]).await.warm.pings,
                session.warm.pings
            );
        }
        assert_says(
            &rig.refused("not_warming", &["warm", &id, "now"]).await,
            &["more than rebuilding the cache"],
        );
    }
}

#[tokio::test]
async fn a_woken_session_can_be_kept_warm_until_its_effort_changes() {
    for agent in AGENTS {
        let warm = Warm::on(agent).await;
        let (rig, id) = (&warm.rig, warm.id.as_str());
        assert_eq!(
            rig.session(&["park", id]).await.warm.last_end,
            Some(WarmEnd::Parked)
        );
        rig.session(&["restore", id]).await;
        rig.session(&["warm", id, "2h"]).await;
        assert!(warm.ping_now().await.warm.active, "{agent}");
        let session = rig.session(&["set", id, "--effort", "xhigh"]).await;
        assert_eq!(
            (session.warm.last_end, session.warm.expires_at),
            (Some(WarmEnd::Changed), None)
        );

        assert!(rig.send(id, "two").await.warm.active);
        let session = rig.send(id, "/compact").await;
        assert_eq!(
            (session.warm.active, session.warm.last_end),
            (false, Some(WarmEnd::Compacted)),
            "{agent}"
        );
    }
}

#[tokio::test]
async fn a_miss_a_reply_with_no_usage_and_a_long_sleep_end_the_period() {
    for agent in AGENTS {
        let mut warm = Warm::on(agent).await;
        warm.rig.model.start_caching();
        assert_eq!(warm.ping_now().await.warm.last_end, Some(WarmEnd::Missed));
        assert_eq!(warm.booked().await, warm.charged());

        warm.rig.send(&warm.id, "two").await;
        warm.rig.model.on(PING_TEXT, Reply::WithoutUsage);
        let session = warm.ping_now().await;
        assert_eq!(
            (
                session.warm.last_end,
                session.warm.pings,
                session.lower_bound
            ),
            (Some(WarmEnd::Unaccounted), 2, true)
        );

        warm.rig.send(&warm.id, "three").await;
        warm.pass(10, 3_600).await;
        warm.rig
            .wait_for_session(&warm.id, |session| {
                session.warm.last_end == Some(WarmEnd::Expired)
            })
            .await;
        assert_eq!(warm.pings().len(), 2);
    }
}

#[tokio::test]
async fn a_ping_that_is_turned_away_costs_nothing_and_is_tried_again() {
    for agent in AGENTS {
        let mut warm = Warm::on(agent).await;
        for refusal in [Reply::RateLimited, Reply::BadRequest("No".into())] {
            warm.rig.model.on(PING_TEXT, refusal);
            let session = warm.ping_now().await;
            assert_eq!(
                (session.warm.active, session.warm.pings, session.error),
                (true, 0, None),
                "{agent}"
            );
        }
        warm.rig
            .model
            .on(PING_TEXT, Reply::command(agent, "touch pinged"));
        assert_eq!(warm.pass_to_next_ping().await.prompts, []);
        assert_eq!(
            (
                warm.booked().await,
                warm.rig.project.join("pinged").exists()
            ),
            (warm.charged(), false)
        );
    }
}

#[tokio::test]
async fn a_ping_that_hangs_holds_up_no_message_and_its_estimate_survives_a_kill() {
    for agent in AGENTS {
        let mut warm = Warm::on(agent).await;
        let _gate = warm.rig.model.hold(PING_TEXT, "", "k");
        for (count, is_cancelled) in [(1, true), (2, false)] {
            warm.pass(warm.interval, 0).await;
            poll_until("the ping", async || {
                (warm.pings().len() == count).then_some(())
            })
            .await;
            if is_cancelled {
                assert!(warm.return_reads().await >= warm.prefix());
            }
        }
        let estimates = warm.booked().await.unwrap();
        let Warm {
            rig, engine, id, ..
        } = warm;
        engine.kill().await;
        let _engine = rig.serve().await;
        let session = rig.show(&id).await;
        assert_eq!(
            (estimates.0, session.warm.pings, session.lower_bound),
            (2, 2, true)
        );
    }
}

#[tokio::test]
async fn claude_code_is_pinged_for_an_hours_lifetime_and_while_it_asks_and_one_switch_stops_it() {
    let mut warm = Warm::new(
        "claude",
        "# mine\nkeep_warm = { mode = 'auto', cache_lifetime = '1h' }\n",
    )
    .await;
    warm.interval = 3_300;
    warm.rig.model.on("make it", Reply::bash("touch made"));
    assert_eq!(
        warm.rig
            .send(&warm.id, "make it")
            .await
            .warm
            .lifetime_seconds,
        Some(3_600)
    );
    let session = warm.pass_to_next_ping().await;
    assert_eq!(
        (
            session.warm.active,
            session.prompts.len(),
            warm.booked().await
        ),
        (true, 1, warm.charged())
    );

    assert_eq!(warm.rig.run(&["pause-warm", "on"]).await.code, 0);
    assert_eq!(
        warm.rig.show(&warm.id).await.warm.last_end,
        Some(WarmEnd::Paused)
    );
    assert_says(
        &std::fs::read_to_string(warm.rig.home.path(".config/smoor/config.toml")).unwrap(),
        &["# mine", "paused"],
    );
    assert_says(
        &warm.rig.run(&["warm", &warm.id, "90m"]).await.stderr,
        &["1h to 48h"],
    );
}

#[tokio::test]
#[ignore = "it takes six minutes: docs/contributing/testing.md has its command"]
async fn in_real_time() {
    let warm = Warm::on("claude").await;
    tokio::time::sleep(Duration::from_secs(330)).await;
    assert_eq!(
        (warm.pings().len(), warm.booked().await),
        (1, warm.charged())
    );
    assert!(warm.return_reads().await >= warm.prefix());
}
