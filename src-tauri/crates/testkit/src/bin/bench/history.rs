//! Measures spend, advice, sync, search and live updates on a large history.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;
use smoor_testkit::{Home, Transcript};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::corpus::{self, NEEDLE, UsageTotals};
use crate::measure::{Report, median, medians, run};
use crate::setup::{DATA, SPEND, watch_board};
use crate::{REPEATS, SLOW_REPEATS};

pub(crate) async fn all(report: &mut Report, smoorctl: &Path, ccusage: &Path, agentsview: &Path) {
    let (home, totals) = corpus::new_home(corpus::LARGE);
    spend(report, &home, totals, smoorctl, ccusage).await;
    advise(report, &home, smoorctl).await;
    sync(report, smoorctl, agentsview).await;
    let _engine = home.serve(smoorctl).await;
    run(&home, smoorctl, &["sync"]).await;
    search(report, &home, smoorctl).await;
    append(report, &home).await;
}

/// Measures the spend report from an empty data folder and then again, and checks its totals.
async fn spend(
    report: &mut Report,
    home: &Home,
    totals: UsageTotals,
    smoorctl: &Path,
    ccusage: &Path,
) {
    let (mut first, mut again, mut peer) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..SLOW_REPEATS {
        fs::remove_dir_all(home.path(DATA)).ok();
        first.push(run(home, smoorctl, &SPEND).await);
        again.push(run(home, smoorctl, &SPEND).await);
        peer.push(run(home, ccusage, &["session", "--json", "--offline"]).await);
    }
    for run in first.iter().chain(&again) {
        assert_eq!(UsageTotals::from_spend_report(&run.stdout), totals);
    }
    report.ratio(
        "First spend report, wall time (vs. ccusage)",
        "s",
        medians(&first, &peer, |run| run.wall),
        [0.75, 0.4],
    );
    report.ratio(
        "First spend report, CPU time (vs. ccusage)",
        "s",
        medians(&first, &peer, |run| run.cpu),
        [0.75, 0.4],
    );
    report.ratio(
        "First spend report, peak memory (vs. ccusage)",
        "MB",
        medians(&first, &peer, |run| run.peak_megabytes),
        [1.0 / 3.0, 1.0 / 6.0],
    );
    report.ratio(
        "Repeated spend report, wall time (vs. ccusage)",
        "s",
        medians(&again, &peer, |run| run.wall),
        [0.1, 0.025],
    );
}

/// Measures keep-warm advice over the whole history, which is longer than the default month.
async fn advise(report: &mut Report, home: &Home, smoorctl: &Path) {
    let mut times = Vec::new();
    for _ in 0..SLOW_REPEATS {
        let run = run(home, smoorctl, &["advise", "--days", "36500", "--json"]).await;
        assert!(run.json()["trials"][1]["pings"].as_u64() > Some(1_000));
        times.push(run.wall);
    }
    report.time(
        "Keep-warm advice over 1 GB of history",
        median(times),
        [1_000.0, 250.0],
    );
}

async fn sync(report: &mut Report, smoorctl: &Path, agentsview: &Path) {
    let (mut home, _) = corpus::new_home(100_000_000);
    // Otherwise agentsview would leave its work to a server that outlives the command.
    home.set("AGENTSVIEW_NO_DAEMON", "1");
    home.set("AGENTSVIEW_TELEMETRY_ENABLED", "0");
    home.set("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1");
    let (mut own, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        for data in [DATA, ".agentsview"] {
            fs::remove_dir_all(home.path(data)).ok();
        }
        own.push(run(&home, smoorctl, &["sync"]).await);
        peer.push(run(&home, agentsview, &["sync"]).await);
    }
    report.ratio(
        "Sync of 100 MB, CPU time (vs. agentsview)",
        "s",
        medians(&own, &peer, |run| run.cpu),
        [0.25, 0.1],
    );
}

/// Measures the whole search command, including its check of the disk for new files.
async fn search(report: &mut Report, home: &Home, smoorctl: &Path) {
    let queries = [
        ("a rare word", NEEDLE),
        ("a common word", "error"),
        ("three common words", "fix test file"),
        ("CJK text", "数据库"),
    ];
    for (kind, words) in queries {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let run = run(home, smoorctl, &["search", words, "--json"]).await;
            assert!(
                !run.json().as_array().unwrap().is_empty(),
                "{words} was not found"
            );
            times.push(run.wall);
        }
        report.time(&format!("Search for {kind}"), median(times), [50.0, 10.0]);
    }
}

/// Measures the time from appending a reply to a transcript until a client that watches the board
/// has the card with its new cost.
async fn append(report: &mut Report, home: &Home) {
    let mut transcript = Transcript::of("/home/dev/code/live", &["one"]);
    let path = home.save(&transcript);
    let mut updates = BufReader::new(watch_board(home).await).lines();
    let mut times = Vec::new();
    for replies in 2..2 + REPEATS {
        // Let the engine become idle before each append.
        tokio::time::sleep(Duration::from_millis(300)).await;
        let length = transcript.text().len();
        transcript = transcript.reply("more");
        let start = Instant::now();
        OpenOptions::new()
            .append(true)
            .open(&path)
            .unwrap()
            .write_all(&transcript.text().as_bytes()[length..])
            .unwrap();
        let has_cost = |card: &Value| {
            card["id"] == transcript.id()
                && card["cost_usd"].as_f64()
                    > Some((replies as f64 - 0.5) * Transcript::USD_PER_REPLY)
        };
        loop {
            let update: Value = updates.next_line().await.unwrap().unwrap().parse().unwrap();
            let cards = update["ok"]["sessions"].as_array().unwrap();
            if cards.iter().any(has_cost) {
                break;
            }
        }
        times.push(start.elapsed().as_secs_f64());
    }
    report.time(
        "Card update after a transcript grows",
        median(times),
        [500.0, 100.0],
    );
}
