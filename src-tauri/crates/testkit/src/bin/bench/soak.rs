//! A soak test in which sixteen sessions send messages, park and wake for half an hour. The
//! engine's use of resources must level off.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use procfs::process::Process;
use smoor_testkit::{Home, Reply};
use tokio::io;
use tokio::time::sleep;

use crate::measure::{Report, median};
use crate::setup::{AGENTS, DATA, start_session, watch_board, with_both_agents};

const DURATION: Duration = Duration::from_mins(30);
const SESSIONS: usize = 16;
const LONGEST_PAUSE_MS: u64 = 30_000;
const SAMPLE_INTERVAL: Duration = Duration::from_secs(5);
/// The name and unit of each figure that [`sample`] returns.
const FIGURES: [(&str, &str); 4] = [
    ("Memory", "MB"),
    ("Open files", ""),
    ("Threads", ""),
    ("Write-ahead logs", "kB"),
];

pub(crate) async fn half_an_hour(report: &mut Report, smoorctl: &Path) {
    let (model, home) = with_both_agents().await;
    model.on("more", Reply::Text("word ".repeat(200)));
    let engine = home.serve(smoorctl).await;
    let mut ids = Vec::new();
    for (agent, _) in AGENTS.iter().cycle().take(SESSIONS) {
        ids.push(start_session(&home, smoorctl, agent).await);
    }
    let mut watcher = watch_board(&home).await;
    tokio::spawn(async move { io::copy(&mut watcher, &mut io::sink()).await });

    let (end, mut samples, mut requests) = (Instant::now() + DURATION, Vec::new(), 0);
    let sampling = async {
        while Instant::now() < end {
            sleep(SAMPLE_INTERVAL).await;
            samples.push(sample(&home, engine.pid()));
            requests += model.take_requests("more").len();
        }
    };
    let (counts, ()) = tokio::join!(
        join_all(ids.iter().map(|id| drive_session(&home, smoorctl, id, end))),
        sampling
    );
    let [turns, parks] =
        [0, 1].map(|which| counts.iter().map(|counts| counts[which]).sum::<usize>());
    assert_eq!(requests + model.take_requests("more").len(), turns);

    let third = samples.len() / 3;
    for (index, (figure, unit)) in FIGURES.iter().enumerate() {
        let figures = [&samples[2 * third..], &samples[third..2 * third]]
            .map(|period| median(period.iter().map(|sample| sample[index])));
        report.ratio(
            &format!("{figure} in the last 10 minutes (vs. the 10 before)"),
            unit,
            figures,
            [1.15, 1.05],
        );
    }
    println!("\n{turns} turns and {parks} parks");
}

/// Sends messages until `end`, and parks the session after every third. Returns the numbers of
/// turns and of parks.
async fn drive_session(home: &Home, smoorctl: &Path, id: &str, end: Instant) -> [usize; 2] {
    let run_and_pause = async |arguments: &[&str]| {
        let output = home
            .command(smoorctl)
            .args(arguments)
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        sleep(Duration::from_millis(fastrand::u64(..LONGEST_PAUSE_MS))).await;
    };
    let (mut turns, mut parks) = (0, 0);
    while Instant::now() < end {
        run_and_pause(&["send", id, "--wait", "more"]).await;
        turns += 1;
        if turns % 3 == 0 {
            run_and_pause(&["park", id]).await;
            parks += 1;
        }
    }
    [turns, parks]
}

fn sample(home: &Home, engine: u32) -> [f64; 4] {
    let process = Process::new(engine.cast_signed()).unwrap();
    let status = process.status().unwrap();
    let log = |name| fs::metadata(home.path(DATA).join(name)).map_or(0, |file| file.len());
    let logs = log("smoor.db-wal") + log("search.db-wal");
    [
        status.rssanon.unwrap() as f64 / 1e3,
        process.fd_count().unwrap() as f64,
        status.threads as f64,
        logs as f64 / 1e3,
    ]
}
