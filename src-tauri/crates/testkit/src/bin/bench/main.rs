//! Measures Smoor beside its peers, on a history of its own making. `scripts/bench` runs this with
//! the paths of `smoorctl`, `ccusage` and `agentsview`. It fails if a target is missed. Given one
//! empty folder instead, it only writes its history there, for profiling.

#![allow(clippy::unwrap_used, reason = "a panic is how a measurement fails")]

mod desktop;
mod history;
mod measure;
mod pool;
mod prose;
mod restore;
mod scale;
mod soak;
mod warm;
mod window;

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use smoor_testkit::{Home, TestProcess, Transcript, poll_until};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use self::history::{NEEDLE, Truth};
use self::measure::{Report, Run, median, run};

const LARGE: usize = 1_000_000_000;
const TURNS: usize = 5;
const REPEATS: usize = 15;
const DATA: &str = ".local/share/smoor";
const SPEND: [&str; 4] = ["spend", "--by", "session", "--json"];

#[tokio::main]
async fn main() -> ExitCode {
    let programs: Vec<PathBuf> = std::env::args_os()
        .skip(1)
        .map(|path| fs::canonicalize(path).unwrap())
        .collect();
    if let [folder] = &programs[..] {
        println!("{:?}", history::write(folder, LARGE));
        return ExitCode::SUCCESS;
    }
    let [smoorctl, ccusage, agentsview] = &programs[..] else {
        panic!("expected the paths of three programs")
    };
    let only = std::env::var("SMOOR_BENCH").ok();
    let is_wanted = |part: &str| only.as_ref().is_none_or(|only| only == part);
    let mut report = Report::begin();
    if is_wanted("history") {
        let (large, truth) = home_of(LARGE);
        spend(&mut report, &large, truth, smoorctl, ccusage).await;
        advise(&mut report, &large, smoorctl).await;
        sync(&mut report, smoorctl, agentsview).await;

        let _engine = serve(&large, smoorctl).await;
        run(&large, smoorctl, &["sync"]).await;
        search(&mut report, &large, smoorctl).await;
        append(&mut report, &large).await;
    }
    if is_wanted("restore") {
        restore::proof(&mut report, smoorctl).await;
        restore::vault(&mut report, smoorctl).await;
    }
    if is_wanted("pool") {
        pool::wake(&mut report, smoorctl).await;
        pool::idle(&mut report, smoorctl).await;
    }
    if is_wanted("window") {
        window::reading(&mut report, smoorctl).await;
        window::typing(&mut report, smoorctl).await;
    }
    if is_wanted("desktop") {
        desktop::app(&mut report, &mut home_of(LARGE).0, smoorctl).await;
        desktop::many_cards(&mut report, smoorctl).await;
    }
    if is_wanted("warm") {
        println!("\n{}", warm::month(&mut report));
    }
    match only.as_deref() {
        Some("scale") => scale::all(&mut report, smoorctl).await,
        Some("soak") => soak::half_an_hour(&mut report, smoorctl).await,
        _ => {}
    }
    if report.has_missed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

async fn serve(home: &Home, smoorctl: &Path) -> TestProcess {
    let engine = TestProcess::start(home.command(smoorctl).arg("serve").stderr(Stdio::null()));
    poll_until("the engine", async || {
        UnixStream::connect(socket(home)).await.ok()
    })
    .await;
    engine
}

fn home_of(bytes: usize) -> (Home, Truth) {
    let home = Home::empty();
    let truth = history::write(&home.path(""), bytes);
    // Or the first commit would wait for all that to reach the disk.
    rustix::fs::sync();
    (home, truth)
}

fn socket(home: &Home) -> PathBuf {
    home.path(DATA).join("smoor.sock")
}

fn medians(own: &[Run], peer: &[Run], figure: fn(&Run) -> f64) -> [f64; 2] {
    [own, peer].map(|runs| median(runs.iter().map(figure)))
}

async fn spend(report: &mut Report, home: &Home, truth: Truth, smoorctl: &Path, ccusage: &Path) {
    let (mut first, mut again, mut peer) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..TURNS {
        fs::remove_dir_all(home.path(DATA)).ok();
        first.push(run(home, smoorctl, &SPEND).await);
        again.push(run(home, smoorctl, &SPEND).await);
        peer.push(run(home, ccusage, &["session", "--json", "--offline"]).await);
    }
    for run in first.iter().chain(&again) {
        assert_eq!(Truth::in_spend(&run.stdout), truth);
    }
    report.ratio(
        "first spend, wall time",
        "s",
        medians(&first, &peer, |it| it.wall),
        [0.75, 0.4],
    );
    report.ratio(
        "first spend, CPU time",
        "s",
        medians(&first, &peer, |it| it.cpu),
        [0.75, 0.4],
    );
    report.ratio(
        "first spend, peak memory",
        "MB",
        medians(&first, &peer, |it| it.peak_megabytes),
        [1.0 / 3.0, 1.0 / 6.0],
    );
    report.ratio(
        "spend again, wall time",
        "s",
        medians(&again, &peer, |it| it.wall),
        [0.1, 0.025],
    );
}

/// Over all of it, which is more than a month.
async fn advise(report: &mut Report, home: &Home, smoorctl: &Path) {
    let mut times = Vec::new();
    for _ in 0..TURNS {
        let run = run(home, smoorctl, &["advise", "--days", "36500", "--json"]).await;
        assert!(
            serde_json::from_slice::<Value>(&run.stdout).unwrap()["trials"][1]["pings"].as_u64()
                > Some(1_000)
        );
        times.push(run.wall);
    }
    report.time("advice over 1 GB", median(times), [1_000.0, 250.0]);
}

async fn sync(report: &mut Report, smoorctl: &Path, agentsview: &Path) {
    let (mut home, _) = home_of(100_000_000);
    // Or its work would be done by a server that outlives the command.
    home.set("AGENTSVIEW_NO_DAEMON", "1");
    home.set("AGENTSVIEW_TELEMETRY_ENABLED", "0");
    home.set("AGENTSVIEW_DISABLE_UPDATE_CHECK", "1");
    let (mut own, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..3 {
        [DATA, ".agentsview"]
            .iter()
            .for_each(|data| drop(fs::remove_dir_all(home.path(data))));
        own.push(run(&home, smoorctl, &["sync"]).await);
        peer.push(run(&home, agentsview, &["sync"]).await);
    }
    report.ratio(
        "sync of 100 MB, CPU time",
        "s",
        medians(&own, &peer, |it| it.cpu),
        [0.25, 0.1],
    );
}

/// The whole command, with its look at the disk for anything new.
async fn search(report: &mut Report, home: &Home, smoorctl: &Path) {
    let queries = [
        ("a rare word", NEEDLE),
        ("a common word", "error"),
        ("three common words", "fix test file"),
        ("CJK", "数据库"),
    ];
    for (kind, words) in queries {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let run = run(home, smoorctl, &["search", words, "--json"]).await;
            assert!(
                !serde_json::from_slice::<Vec<Value>>(&run.stdout)
                    .unwrap()
                    .is_empty(),
                "{words} was not found"
            );
            times.push(run.wall);
        }
        report.time(&format!("search, {kind}"), median(times), [50.0, 10.0]);
    }
}

/// Until a watcher of the board, such as the window, has the card with its new cost.
async fn append(report: &mut Report, home: &Home) {
    let mut transcript = Transcript::of("/home/dev/code/live", &["one"]);
    let path = home.save(&transcript);
    let mut socket = BufReader::new(UnixStream::connect(socket(home)).await.unwrap());
    socket.write_all(b"{\"type\": \"watch\"}\n").await.unwrap();
    let (mut updates, mut times) = (socket.lines(), Vec::new());
    for replies in 2..2 + REPEATS {
        // Each append finds the engine at rest.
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
            if update["ok"]["sessions"]
                .as_array()
                .unwrap()
                .iter()
                .any(has_cost)
            {
                break times.push(start.elapsed().as_secs_f64());
            }
        }
    }
    report.time(
        "from an appended line to the changed card",
        median(times),
        [500.0, 100.0],
    );
}
