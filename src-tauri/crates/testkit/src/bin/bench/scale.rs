//! Measures how Smoor scales to ten times the history and ten times the transcript. CPU time may
//! grow in proportion, but memory must grow far less.

use std::path::Path;

use smoor_testkit::Home;

use crate::corpus::{self, LARGE, NEEDLE, UsageTotals};
use crate::measure::{Report, Run, run};
use crate::setup::{AGENTS, SPEND, with_both_agents};

/// The targets for how much CPU time may grow with a larger history: a limit, and a stricter goal.
const CPU_GROWTH: [f64; 2] = [15.0, 11.0];
/// The targets for how much peak memory may grow with a larger history: a limit, and a stricter
/// goal.
const MEMORY_GROWTH: [f64; 2] = [5.0, 2.0];
/// The median size of a session, which gives a little over 2,000 sessions per gigabyte.
const SESSION_BYTES: usize = 110_000;

pub(crate) async fn all(report: &mut Report, smoorctl: &Path) {
    let runs = [
        large_history(10 * LARGE, smoorctl).await,
        large_history(LARGE, smoorctl).await,
    ];
    compare(
        report,
        "10 GB history (vs. 1 GB)",
        [
            "first spend report",
            "repeated spend report",
            "sync",
            "search",
        ],
        &runs,
    );
    for (agent, name) in AGENTS {
        let runs = [
            large_session(agent, LARGE, smoorctl).await,
            large_session(agent, LARGE / 10, smoorctl).await,
        ];
        compare(
            report,
            &format!("1 GB {name} session (vs. 100 MB)"),
            ["first spend report", "proof", "sync"],
            &runs,
        );
    }
}

async fn large_history(bytes: usize, smoorctl: &Path) -> [Run; 4] {
    let home = Home::empty();
    let totals = corpus::write_sessions(&home.path(""), bytes, SESSION_BYTES);
    rustix::fs::sync();
    let first = run(&home, smoorctl, &SPEND).await;
    let again = run(&home, smoorctl, &SPEND).await;
    assert_eq!(
        [&first, &again].map(|run| UsageTotals::from_spend_report(&run.stdout)),
        [totals; 2]
    );
    let sync = run(&home, smoorctl, &["sync", "--json"]).await;
    let sessions = sync.json()["sessions"].as_u64().unwrap();
    assert!(
        sessions as usize >= 2_000 * bytes / LARGE,
        "{sessions} sessions"
    );
    let search = run(&home, smoorctl, &["search", NEEDLE, "--json"]).await;
    assert_eq!(search.json().as_array().unwrap().len(), 1);
    [first, again, sync, search]
}

async fn large_session(agent: &str, bytes: usize, smoorctl: &Path) -> [Run; 3] {
    let (_model, home) = with_both_agents().await;
    let id = corpus::write_one(&home.path(""), agent == "claude", bytes);
    rustix::fs::sync();
    [
        run(&home, smoorctl, &SPEND).await,
        run(&home, smoorctl, &["check", &id]).await,
        run(&home, smoorctl, &["sync"]).await,
    ]
}

fn compare<const N: usize>(
    report: &mut Report,
    sizes: &str,
    commands: [&str; N],
    [large, small]: &[[Run; N]; 2],
) {
    for (command, (large, small)) in commands.iter().zip(large.iter().zip(small)) {
        report.ratio(
            &format!("{sizes}: {command}, CPU time"),
            "s",
            [large.cpu, small.cpu],
            CPU_GROWTH,
        );
        report.ratio(
            &format!("{sizes}: {command}, memory"),
            "MB",
            [large.peak_megabytes, small.peak_megabytes],
            MEMORY_GROWTH,
        );
    }
}
