//! Sixteen sessions talk, park and wake for half an hour. What the engine holds must level off.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use procfs::process::Process;
use smoor_testkit::{Home, Reply};
use tokio::io::{self, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::sleep;

use crate::measure::{Report, median};
use crate::pool::{AGENTS, start, with_both_agents};
use crate::{DATA, serve, socket};

const LENGTH: Duration = Duration::from_mins(30);
const SESSIONS: usize = 16;
const LONGEST_PAUSE_MS: u64 = 30_000;
const BETWEEN_SAMPLES: Duration = Duration::from_secs(5);
const FIGURES: [(&str, &str); 4] = [
    ("memory", "MB"),
    ("open files", ""),
    ("threads", ""),
    ("write-ahead logs", "kB"),
];

pub(crate) async fn half_an_hour(report: &mut Report, smoorctl: &Path) {
    let (model, home) = with_both_agents().await;
    model.on("more", Reply::Text("word ".repeat(200)));
    let engine = serve(&home, smoorctl).await;
    let mut ids = Vec::new();
    for (agent, _) in AGENTS.iter().cycle().take(SESSIONS) {
        ids.push(start(&home, smoorctl, agent).await);
    }
    let mut watcher = UnixStream::connect(socket(&home)).await.unwrap();
    watcher.write_all(b"{\"type\": \"watch\"}\n").await.unwrap();
    tokio::spawn(async move { io::copy(&mut watcher, &mut io::sink()).await });

    let (end, mut samples, mut requests) = (Instant::now() + LENGTH, Vec::new(), 0);
    let sampling = async {
        while Instant::now() < end {
            sleep(BETWEEN_SAMPLES).await;
            samples.push(sample(&home, engine.pid()));
            requests += model.take_requests("more").len();
        }
    };
    let (counts, ()) = tokio::join!(
        join_all(ids.iter().map(|id| talk(&home, smoorctl, id, end))),
        sampling
    );
    let [turns, parks] =
        [0, 1].map(|which| counts.iter().map(|counts| counts[which]).sum::<usize>());
    assert_eq!(requests + model.take_requests("more").len(), turns);

    let third = samples.len() / 3;
    for (index, (figure, unit)) in FIGURES.iter().enumerate() {
        let figures = [&samples[2 * third..], &samples[third..2 * third]]
            .map(|it| median(it.iter().map(|it| it[index])));
        report.ratio(
            &format!("{figure}, the last 10 minutes against the 10 before"),
            unit,
            figures,
            [1.15, 1.05],
        );
    }
    println!("\n{turns} turns and {parks} parks");
}

/// Returns the number of turns and of parks.
async fn talk(home: &Home, smoorctl: &Path, id: &str, end: Instant) -> [usize; 2] {
    let ask = async |arguments: &[&str]| {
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
        ask(&["send", id, "--wait", "more"]).await;
        turns += 1;
        if turns % 3 == 0 {
            ask(&["park", id]).await;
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
