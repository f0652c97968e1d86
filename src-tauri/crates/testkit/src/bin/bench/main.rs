//! Smoor's benchmark, which compares it with similar tools on a generated history and prints a
//! Markdown table. It fails if a figure misses its limit.
//!
//! `scripts/bench` runs this with the paths of `smoorctl`, `ccusage` and `agentsview`. The variable
//! `SMOOR_BENCH` selects one part, and each part has a module. Given the path of an empty folder
//! instead, this only writes the history there, for profiling.

#![allow(clippy::unwrap_used, reason = "a panic is how a measurement fails")]

mod board;
mod corpus;
mod desktop;
mod history;
mod measure;
mod pool;
mod pty;
mod restore;
mod scale;
mod setup;
mod soak;
mod terminal;
mod warm;
mod window;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use self::measure::Report;

/// How often a slow measurement is repeated. The median is reported.
const SLOW_REPEATS: usize = 5;
/// How often a fast measurement is repeated. The median is reported.
const REPEATS: usize = 15;

#[tokio::main]
async fn main() -> ExitCode {
    let programs: Vec<PathBuf> = std::env::args_os()
        .skip(1)
        .map(|path| fs::canonicalize(path).unwrap())
        .collect();
    if let [folder] = &programs[..] {
        println!("{:?}", corpus::write(folder, corpus::LARGE));
        return ExitCode::SUCCESS;
    }
    let [smoorctl, ccusage, agentsview] = &programs[..] else {
        panic!("expected the paths of three programs")
    };
    let only = std::env::var("SMOOR_BENCH").ok();
    let is_wanted = |part: &str| only.as_ref().is_none_or(|only| only == part);
    let mut report = Report::begin();
    if is_wanted("history") {
        history::all(&mut report, smoorctl, ccusage, agentsview).await;
    }
    if is_wanted("restore") {
        restore::proof(&mut report, smoorctl).await;
        restore::vault(&mut report, smoorctl).await;
    }
    if is_wanted("pool") {
        pool::wake(&mut report, smoorctl).await;
        pool::idle(&mut report, smoorctl).await;
    }
    if is_wanted("terminal") {
        terminal::relay(&mut report, smoorctl).await;
        terminal::wake(&mut report, smoorctl).await;
        terminal::memory(&mut report, smoorctl).await;
    }
    if is_wanted("window") {
        window::reading(&mut report, smoorctl).await;
    }
    if is_wanted("board") {
        board::long_history(&mut report, smoorctl).await;
        board::typing(&mut report, smoorctl).await;
    }
    if is_wanted("desktop") {
        desktop::app(
            &mut report,
            &mut corpus::new_home(corpus::LARGE).0,
            smoorctl,
        )
        .await;
        desktop::many_cards(&mut report, smoorctl).await;
    }
    if is_wanted("warm") {
        println!("\n{}", warm::month(&mut report));
    }
    // These parts take long, so they run only when they are asked for.
    match only.as_deref() {
        Some("scale") => scale::all(&mut report, smoorctl).await,
        Some("soak") => soak::half_an_hour(&mut report, smoorctl).await,
        _ => {}
    }
    if report.has_missed_limit() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
