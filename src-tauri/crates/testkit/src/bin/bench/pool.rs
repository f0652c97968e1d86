//! Measures how much Smoor adds to the time of a wake, and what idle sessions cost.

use std::path::Path;
use std::time::{Duration, Instant};

use procfs::process::Process;
use serde_json::json;
use smoor_testkit::{AppServer, Home, Model, Reply, poll_until};
use tokio::time::sleep;

use crate::REPEATS;
use crate::measure::{Report, median, run};
use crate::setup::{AGENTS, resume_claude, start_session, with_both_agents};

const IDLE_SESSIONS: usize = 16;
/// How long the idle engine is watched. This covers four rounds of health checks.
const IDLE_TIME: Duration = Duration::from_secs(120);
/// The pause before each wake. It is longer than the pool's minimum interval between starts, and
/// than the delay before a scan.
const PAUSE: Duration = Duration::from_secs(1);

/// Compares waking a parked session with resuming the same conversation in the bare agent.
pub(crate) async fn wake(report: &mut Report, smoorctl: &Path) {
    let (model, home) = with_both_agents().await;
    model.on("more", Reply::Text("word ".repeat(2_000)));
    let _engine = home.serve(smoorctl).await;
    for (agent, name) in AGENTS {
        let [own, bare] = [
            start_session(&home, smoorctl, agent).await,
            start_session(&home, smoorctl, agent).await,
        ];
        for id in [&own, &bare] {
            for _ in 0..20 {
                run(&home, smoorctl, &["send", id, "--wait", "more"]).await;
            }
            run(&home, smoorctl, &["park", id]).await;
        }
        let (mut wakes, mut resumes) = (Vec::new(), Vec::new());
        for _ in 0..REPEATS {
            wakes.push(
                until_requested(
                    &model,
                    run(&home, smoorctl, &["send", &own, "--wait", "wake"]),
                )
                .await,
            );
            run(&home, smoorctl, &["park", &own]).await;
            resumes.push(until_requested(&model, resume_and_send(&home, agent, &bare)).await);
        }
        let label = format!("Wake and send (vs. {name} alone)");
        report.ratio(&label, "s", [median(wakes), median(resumes)], [1.3, 1.1]);
    }
}

/// Measures the engine's own CPU time and memory while it hosts idle sessions.
pub(crate) async fn idle(report: &mut Report, smoorctl: &Path) {
    let (_model, home) = with_both_agents().await;
    let engine = home.serve(smoorctl).await;
    run(&home, smoorctl, &["sync"]).await;
    let stat = || {
        Process::new(engine.pid().cast_signed())
            .unwrap()
            .stat()
            .unwrap()
    };
    let empty = stat();
    for (agent, _) in AGENTS.iter().cycle().take(IDLE_SESSIONS) {
        start_session(&home, smoorctl, agent).await;
    }
    run(&home, smoorctl, &["sync"]).await;
    let before = stat();
    sleep(IDLE_TIME).await;
    let after = stat();
    assert_eq!(engine.children().len(), IDLE_SESSIONS);

    let seconds = (after.utime + after.stime - before.utime - before.stime) as f64
        / procfs::ticks_per_second() as f64;
    report.amount(
        "CPU use with 16 idle sessions (share of one core)",
        "%",
        100.0 * seconds / IDLE_TIME.as_secs_f64(),
        [0.3, 0.1],
    );
    let bytes = (after.rss - empty.rss) * procfs::page_size();
    report.amount(
        "Engine memory per idle session",
        "MiB",
        bytes as f64 / (IDLE_SESSIONS << 20) as f64,
        [1.0, 0.5],
    );
}

/// Returns the seconds from the start of `send` until the model has received the message.
async fn until_requested<T>(model: &Model, send: impl Future<Output = T>) -> f64 {
    sleep(PAUSE).await;
    let start = Instant::now();
    send.await;
    let request = poll_until("the request", async || model.take_requests("wake").pop()).await;
    (request.arrived - start).as_secs_f64()
}

/// Resumes a session without Smoor and sends a message, with no more round trips than the agent's
/// protocol needs.
async fn resume_and_send(home: &Home, agent: &str, id: &str) {
    if agent == "claude" {
        let mut claude = resume_claude(home, id);
        claude
            .write_line(
                &json!({"type": "user", "message": {"role": "user", "content": "wake"}})
                    .to_string(),
            )
            .await;
        while !claude.read_line().await.contains(r#""type":"result""#) {}
        claude.terminate().await;
    } else {
        let mut codex = AppServer::start(home).await;
        codex.resume(id).await.unwrap();
        codex.turn(id, "wake").await;
        codex.terminate().await;
    }
}
