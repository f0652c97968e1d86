//! What the pool adds to a wake, and what it costs while nothing happens.

use std::path::Path;
use std::time::{Duration, Instant};

use procfs::process::Process;
use serde_json::{Value, json};
use smoor_testkit::{AppServer, Home, Model, Reply, poll_until};
use tokio::time::sleep;

use crate::measure::{Report, median, run};
use crate::restore::claude_resuming;
use crate::{REPEATS, serve};

pub(crate) const AGENTS: [(&str, &str); 2] = [("claude", "Claude Code"), ("codex", "Codex")];
const IDLE_SESSIONS: usize = 16;
/// Four rounds of probes.
const IDLE_TIME: Duration = Duration::from_secs(120);
/// Longer than the pool keeps two starts apart, and than a scan takes to begin.
const REST: Duration = Duration::from_secs(1);

pub(crate) async fn wake(report: &mut Report, smoorctl: &Path) {
    let (model, home) = with_both_agents().await;
    model.on("more", Reply::Text("word ".repeat(2_000)));
    let _engine = serve(&home, smoorctl).await;
    for (agent, name) in AGENTS {
        let [own, bare] = [
            start(&home, smoorctl, agent).await,
            start(&home, smoorctl, agent).await,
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
        let work = format!("a wake, against {name}'s resume and send");
        report.ratio(&work, "s", [median(wakes), median(resumes)], [1.3, 1.1]);
    }
}

pub(crate) async fn idle(report: &mut Report, smoorctl: &Path) {
    let (_model, home) = with_both_agents().await;
    let engine = serve(&home, smoorctl).await;
    run(&home, smoorctl, &["sync"]).await;
    let stat = || {
        Process::new(engine.pid().cast_signed())
            .unwrap()
            .stat()
            .unwrap()
    };
    let empty = stat();
    for (agent, _) in AGENTS.iter().cycle().take(IDLE_SESSIONS) {
        start(&home, smoorctl, agent).await;
    }
    run(&home, smoorctl, &["sync"]).await;
    let (before, (), after) = (stat(), sleep(IDLE_TIME).await, stat());
    assert_eq!(engine.children().len(), IDLE_SESSIONS);

    let seconds = (after.utime + after.stime - before.utime - before.stime) as f64
        / procfs::ticks_per_second() as f64;
    report.amount(
        "16 idle sessions, of a core",
        "%",
        100.0 * seconds / IDLE_TIME.as_secs_f64(),
        [0.3, 0.1],
    );
    let bytes = (after.rss - empty.rss) * procfs::page_size();
    report.amount(
        "16 idle sessions, memory for each",
        "MiB",
        bytes as f64 / (IDLE_SESSIONS << 20) as f64,
        [1.0, 0.5],
    );
}

pub(crate) async fn with_both_agents() -> (Model, Home) {
    let model = Model::start().await;
    let home = Home::with_claude(&model);
    home.install_codex(&model);
    (model, home)
}

pub(crate) async fn start(home: &Home, smoorctl: &Path, agent: &str) -> String {
    let started = run(
        home,
        smoorctl,
        &["new", "--json", "--agent", agent, "--wait", "hello"],
    )
    .await;
    serde_json::from_slice::<Value>(&started.stdout).unwrap()["id"]
        .as_str()
        .unwrap()
        .to_owned()
}

async fn until_requested<T>(model: &Model, send: impl Future<Output = T>) -> f64 {
    sleep(REST).await;
    let start = Instant::now();
    send.await;
    let request = poll_until("the request", async || model.take_requests("wake").pop()).await;
    (request.arrived - start).as_secs_f64()
}

/// With no more round trips than the agent's protocol needs.
async fn resume_and_send(home: &Home, agent: &str, id: &str) {
    if agent == "claude" {
        let mut claude = claude_resuming(home, id);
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
