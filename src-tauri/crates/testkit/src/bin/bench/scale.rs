//! Ten times the history, and ten times the transcript: time may grow in step, and memory far less.

use std::path::Path;

use serde_json::Value;
use smoor_testkit::Home;

use crate::history::{self, NEEDLE, Truth};
use crate::measure::{Report, Run, run};
use crate::pool::{AGENTS, with_both_agents};
use crate::{LARGE, SPEND};

const TIME: [f64; 2] = [15.0, 11.0];
const MEMORY: [f64; 2] = [5.0, 2.0];
/// It gives a little over 2,000 sessions to a gigabyte.
const SESSION_BYTES: usize = 110_000;

pub(crate) async fn all(report: &mut Report, smoorctl: &Path) {
    let runs = [
        many(10 * LARGE, smoorctl).await,
        many(LARGE, smoorctl).await,
    ];
    compare(
        report,
        "10 GB against 1",
        ["first spend", "spend again", "sync", "search"],
        &runs,
    );
    for (agent, name) in AGENTS {
        let runs = [
            one(agent, LARGE, smoorctl).await,
            one(agent, LARGE / 10, smoorctl).await,
        ];
        compare(
            report,
            &format!("1 GB of {name}'s against 100 MB"),
            ["first spend", "proof", "sync"],
            &runs,
        );
    }
}

async fn many(bytes: usize, smoorctl: &Path) -> [Run; 4] {
    let home = Home::empty();
    let truth = history::write_sessions(&home.path(""), bytes, SESSION_BYTES);
    rustix::fs::sync();
    let (first, again) = (
        run(&home, smoorctl, &SPEND).await,
        run(&home, smoorctl, &SPEND).await,
    );
    assert_eq!(
        [&first, &again].map(|run| Truth::in_spend(&run.stdout)),
        [truth; 2]
    );
    let sync = run(&home, smoorctl, &["sync", "--json"]).await;
    let sessions = serde_json::from_slice::<Value>(&sync.stdout).unwrap()["sessions"]
        .as_u64()
        .unwrap();
    assert!(
        sessions as usize >= 2_000 * bytes / LARGE,
        "{sessions} sessions"
    );
    let search = run(&home, smoorctl, &["search", NEEDLE, "--json"]).await;
    assert_eq!(
        serde_json::from_slice::<Vec<Value>>(&search.stdout)
            .unwrap()
            .len(),
        1
    );
    [first, again, sync, search]
}

async fn one(agent: &str, bytes: usize, smoorctl: &Path) -> [Run; 3] {
    let (_model, home) = with_both_agents().await;
    let id = history::write_one(&home.path(""), agent == "claude", bytes);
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
    works: [&str; N],
    [large, small]: &[[Run; N]; 2],
) {
    for (work, (large, small)) in works.iter().zip(large.iter().zip(small)) {
        report.ratio(
            &format!("{sizes}: {work}, CPU time"),
            "s",
            [large.cpu, small.cpu],
            TIME,
        );
        report.ratio(
            &format!("{sizes}: {work}, memory"),
            "MB",
            [large.peak_megabytes, small.peak_megabytes],
            MEMORY,
        );
    }
}
