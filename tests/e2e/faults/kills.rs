//! Sends the engine SIGKILL at seeded moments, while sessions of both agents talk, park, close,
//! restore and ping, and new history is scanned and copied. `SMOOR_KILLS` sets the number of kills.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use pretty_assertions::assert_eq;
use smoor_api::{Session, SpendRow};
use smoor_core::conversation::{Entry, Role};
use smoor_core::session::State;
use smoor_core::warm::PING_TEXT;
use smoor_testkit::{Signal, TestProcess, Transcript, is_alive, signal};
use tokio::time::sleep;

use super::{DATABASE, INDEX, assert_intact, count_from};
use crate::rig::{AGENTS, Rig};

const KILLS_PER_HOME: u64 = 20;
const LONGEST_LIFE_MS: u64 = 3_000;

/// A simulated user who works in one session, and remembers what Smoor has acknowledged.
struct User {
    id: String,
    random: Rng,
    /// The user's messages whose turns ended before the engine was killed.
    answered: Vec<String>,
    /// The messages that Smoor accepted, without the user waiting for their turns.
    taken: Vec<String>,
    title: PossibleValues<String>,
    is_closed: PossibleValues<bool>,
    /// The simulated user's action that was under way when the engine was killed.
    last_step: String,
}

/// The values that something may have after a kill: the last one that Smoor acknowledged, and any
/// that were requested since without an answer.
struct PossibleValues<T>(Vec<T>);

impl<T: PartialEq + std::fmt::Debug> PossibleValues<T> {
    fn asked(&mut self, value: T, is_acknowledged: bool) {
        self.0.retain(|_| !is_acknowledged);
        self.0.push(value);
    }

    #[track_caller]
    fn is(&mut self, found: T, context: &str) {
        assert!(
            self.0.contains(&found),
            "{context}: {found:?} is none of {:?}",
            self.0
        );
        self.0 = vec![found];
    }
}

impl User {
    async fn of(rig: &Rig, agent: &str, seed: u64) -> Self {
        let prompt = format!("first-{seed}");
        let Session { id, title, .. } = rig.start_with(agent, &prompt).await;
        let (title, is_closed, random) = (
            PossibleValues(vec![title]),
            PossibleValues(vec![false]),
            Rng::with_seed(seed),
        );
        let mut user = Self {
            id: id.to_string(),
            random,
            answered: vec![prompt],
            taken: Vec::new(),
            title,
            is_closed,
            last_step: String::new(),
        };
        user.rename(rig, "Named".to_owned()).await;
        user
    }

    async fn work(&mut self, rig: &Rig, is_dead: &AtomicBool) {
        while !is_dead.load(Ordering::SeqCst) {
            let (id, word) = (
                self.id.clone(),
                format!("word-{:016x}", self.random.u64(..)),
            );
            match self.random.u8(..10) {
                _ if self.is_closed.0.contains(&true) => {
                    let is_done = self.tries(rig, &["restore", &id]).await;
                    self.is_closed.asked(false, is_done);
                }
                0..3 if self.tries(rig, &["send", &id, "--wait", &word]).await => {
                    self.answered.push(word)
                }
                3 if self.tries(rig, &["send", &id, &word]).await => self.taken.push(word),
                4 | 5 => _ = self.tries(rig, &["park", &id]).await,
                6 => {
                    let is_done = self.tries(rig, &["close", &id]).await;
                    self.is_closed.asked(true, is_done);
                }
                7 => self.rename(rig, word).await,
                8 | 9 => _ = self.tries(rig, &["warm", &id, "now"]).await,
                _ => {}
            }
        }
    }

    async fn rename(&mut self, rig: &Rig, title: String) {
        let is_done = self.tries(rig, &["rename", &self.id.clone(), &title]).await;
        self.title.asked(title, is_done);
    }

    async fn tries(&mut self, rig: &Rig, step: &[&str]) -> bool {
        let output = rig.run(step).await;
        if !output.stderr.contains("Smoor is not running") {
            self.last_step = format!("{step:?}: {}", output.stderr);
        }
        output.code == 0
    }

    async fn check_after_restart(&mut self, rig: &Rig, kill: u64) {
        let (context, session) = (
            format!("kill {kill}, {}", self.last_step),
            rig.show(&self.id).await,
        );
        assert!(
            matches!(session.state, State::Parked | State::Closed),
            "{context}: {session:#?}"
        );
        self.title.is(session.title, &context);
        self.is_closed.is(session.state == State::Closed, &context);
        let verdict = rig.verdict(&self.id).await;
        assert!(verdict.restorable, "{context}: {verdict:#?}");

        let log: Vec<Entry> = rig.json(0, &["log", &self.id]).await;
        let said = log
            .iter()
            .filter(|entry| entry.role == Role::User)
            .map(|entry| entry.text.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        let kept = session
            .queued
            .into_iter()
            .map(|entry| entry.text)
            .chain(session.unsent)
            .collect::<String>();
        for word in &self.answered {
            assert_eq!(said.matches(word).count(), 1, "{context}: {word}");
        }
        for word in self.taken.drain(..) {
            assert!(
                said.matches(&word).count() == 1 || kept.contains(&word),
                "{context}: {word} is lost"
            );
        }
        assert_eq!(rig.run(&["queued", &self.id, "withdraw"]).await.code, 0);
    }

    /// Restores the session, and checks from the model's next request that its history is complete.
    async fn restore_and_check(&self, rig: &Rig) {
        rig.session(&["restore", &self.id]).await;
        rig.send(&self.id, &format!("last-{}", self.id)).await;
        let request = rig.model.last_request();
        assert!(
            self.answered.iter().all(|word| request.mentions(word)),
            "{:?}",
            request.prompts()
        );
    }
}

/// Writes new transcripts until the engine is dead, and returns how many it wrote.
async fn write_history(rig: &Rig, is_dead: &AtomicBool) -> usize {
    let mut count = 0;
    while !is_dead.load(Ordering::SeqCst) {
        rig.home.save(&Transcript::of(
            &rig.project,
            &["past", &"and so on ".repeat(5_000)],
        ));
        rig.run(&["status"]).await;
        sleep(Duration::from_millis(200)).await;
        count += 1;
    }
    count
}

/// Kills the engine after `life` has passed, and returns the pids of the processes that it had
/// started.
async fn kill_after(life: Duration, engine: TestProcess, is_dead: &AtomicBool) -> Vec<u32> {
    sleep(life).await;
    signal(engine.pid(), Signal::STOP);
    let descendants = engine.descendants();
    engine.kill().await;
    is_dead.store(true, Ordering::SeqCst);
    descendants
}

async fn assert_spend_is_exact(rig: &Rig, kill: u64) {
    let (pings, turns): (Vec<SpendRow>, _) = rig
        .spend_by_session()
        .await
        .into_iter()
        .partition(|row| row.keep_warm);
    let figures = |rows: Vec<SpendRow>| {
        BTreeSet::from_iter(
            rows.iter()
                .map(|row| format!("{} {} {:?}", row.key, row.requests, row.tokens)),
        )
    };
    assert_eq!(
        figures(turns),
        figures(rig.spend_from_fresh_scan().await),
        "kill {kill}"
    );

    let (sent, messages): (Vec<_>, Vec<_>) = rig
        .model
        .requests()
        .into_iter()
        .partition(|request| request.mentions(PING_TEXT));
    // A ping that was cut off is counted at its estimate, whether or not it was sent.
    let booked = pings.iter().map(|row| row.requests as usize).sum::<usize>();
    assert!(
        booked >= sent.len(),
        "kill {kill}: {booked} pings are booked, and {} were sent",
        sent.len()
    );
    let mut seen = BTreeSet::new();
    for prompt in messages
        .iter()
        .filter_map(|request| request.newest_prompt())
    {
        assert!(
            seen.insert(prompt.clone()),
            "kill {kill}: {prompt} was sent twice"
        );
    }
}

#[tokio::test]
async fn no_kill_leaves_an_orphan_undoes_a_step_repeats_a_message_or_changes_the_spend() {
    let kills: Vec<_> = (0..count_from("SMOOR_KILLS", 5)).collect();
    for kills in kills.chunks(KILLS_PER_HOME as usize) {
        let rig = Rig::with_codex().await;
        rig.configure("pool.max_processes = 3\nkeep_warm.mode = 'auto'");
        rig.model.start_caching();
        let (mut engine, mut users) = (rig.serve().await, Vec::new());
        for (number, agent) in AGENTS.repeat(2).into_iter().enumerate() {
            users.push(User::of(&rig, agent, kills[0] * 4 + number as u64).await);
        }
        let ping = rig.run(&["warm", &users[3].id, "now"]).await;
        assert!(rig.model.last_request().mentions(PING_TEXT), "{ping:?}");
        let mut written = 0;
        for &kill in kills {
            let (mut random, is_dead) = (Rng::with_seed(kill), AtomicBool::new(false));
            let life = Duration::from_millis(random.u64(..LONGEST_LIFE_MS));
            let working = join_all(users.iter_mut().map(|user| user.work(&rig, &is_dead)));
            let (orphans, _, count) = tokio::join!(
                kill_after(life, engine, &is_dead),
                working,
                write_history(&rig, &is_dead)
            );
            written += count;
            // The next engine is killed too, while it starts, stops the orphans or scans.
            let starting = TestProcess::start(
                rig.home
                    .command(&rig.smoorctl)
                    .arg("serve")
                    .stderr(Stdio::null()),
            );
            kill_after(Duration::from_millis(random.u64(..300)), starting, &is_dead).await;

            engine = rig.serve().await;
            rig.sync().await;
            assert_eq!(
                orphans
                    .into_iter()
                    .filter(|&pid| is_alive(pid))
                    .collect::<Vec<_>>(),
                [0; 0],
                "kill {kill}"
            );
            for user in &mut users {
                user.check_after_restart(&rig, kill).await;
            }
            assert_spend_is_exact(&rig, kill).await;
            for database in [DATABASE, INDEX] {
                assert_intact(&rig.home.path(database)).await;
            }
        }
        for user in &users {
            user.restore_and_check(&rig).await;
        }
        engine.terminate().await;
        std::fs::remove_dir_all(rig.home.path(".claude/projects")).unwrap();
        let swept = rig.list().await;
        let swept: Vec<_> = swept
            .iter()
            .filter(|session| session.title == "past")
            .collect();
        assert_eq!(swept.len(), written);
        for session in swept.into_iter().step_by(5) {
            assert!(
                rig.verdict(session.id.as_str()).await.restorable,
                "the vault has no whole copy of {}",
                session.id
            );
        }
    }
}
