//! Times commands, and prints each figure beside its targets.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;
use smoor_testkit::Home;

/// The resources that one command used, and its output.
pub(crate) struct Run {
    /// The wall time, in seconds.
    pub wall: f64,
    /// The user and system CPU time, in seconds.
    pub cpu: f64,
    pub peak_megabytes: f64,
    pub stdout: Vec<u8>,
}

impl Run {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}

/// Runs a command to its end under GNU time, which reports its CPU time and peak memory.
pub(crate) async fn run(home: &Home, program: &Path, arguments: &[&str]) -> Run {
    let report = home.path("tmp/time");
    let mut command = home.command("/usr/bin/time");
    command
        .arg("--format=%U %S %M")
        .arg("--output")
        .arg(&report)
        .arg(program)
        .args(arguments)
        .stdin(Stdio::null());
    let start = Instant::now();
    let output = command.output().await.unwrap();
    let wall = start.elapsed().as_secs_f64();
    assert!(
        output.status.success(),
        "{} {arguments:?}: {}",
        program.display(),
        String::from_utf8_lossy(&output.stderr)
    );
    let figures: Vec<f64> = fs::read_to_string(report)
        .unwrap()
        .split_whitespace()
        .map(|figure| figure.parse().unwrap())
        .collect();
    Run {
        wall,
        cpu: figures[0] + figures[1],
        peak_megabytes: figures[2] / 1e3,
        stdout: output.stdout,
    }
}

pub(crate) fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    percentile(figures, 50)
}

pub(crate) fn percentile(figures: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut figures: Vec<f64> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() * percent / 100]
}

/// Returns the median of one figure for each of two sets of runs.
pub(crate) fn medians(own: &[Run], baseline: &[Run], figure: fn(&Run) -> f64) -> [f64; 2] {
    [own, baseline].map(|runs| median(runs.iter().map(figure)))
}

/// The table of results, which is printed as Markdown one row at a time.
///
/// A row has two targets, and lower is better for both: a *limit*, which the figure must not
/// exceed, and a stricter *goal*.
pub(crate) struct Report {
    has_missed_limit: bool,
}

impl Report {
    /// Prints the table's header.
    pub(crate) fn begin() -> Self {
        println!("| Measurement | Smoor | Baseline | Ratio | Limit | Goal | Result |");
        println!("|---|---|---|---|---|---|---|");
        Self {
            has_missed_limit: false,
        }
    }

    pub(crate) fn has_missed_limit(&self) -> bool {
        self.has_missed_limit
    }

    /// Prints a comparison whose targets apply to the ratio of the two figures.
    pub(crate) fn ratio(
        &mut self,
        label: &str,
        unit: &str,
        [own, baseline]: [f64; 2],
        [limit, goal]: [f64; 2],
    ) {
        let ratio = own / baseline;
        let result = self.judge(ratio, limit, goal);
        let digits = if unit == "s" { 2 } else { 0 };
        println!(
            "| {label} | {own:.digits$} {unit} | {baseline:.digits$} {unit} | {ratio:.3} \
             | {limit:.3} | {goal:.3} | {result} |"
        );
    }

    /// Prints a row of the results that compares two figures and has no targets.
    pub(crate) fn figure(&self, label: &str, unit: &str, [own, baseline]: [f64; 2]) {
        let ratio = own / baseline;
        println!("| {label} | {own:.2} {unit} | {baseline:.2} {unit} | {ratio:.3} | | | |");
    }

    /// Prints a figure that has neither a baseline nor targets.
    pub(crate) fn measurement(&self, label: &str, unit: &str, figure: f64) {
        println!("| {label} | {figure:.2} {unit} | | | | | |");
    }

    /// Prints a duration. Its targets are in milliseconds.
    pub(crate) fn time(&mut self, label: &str, seconds: f64, targets: [f64; 2]) {
        self.amount(label, "ms", seconds * 1e3, targets);
    }

    /// Prints a row of the results for one figure, with a limit and a goal in the figure's own
    /// unit.
    pub(crate) fn amount(&mut self, label: &str, unit: &str, figure: f64, [limit, goal]: [f64; 2]) {
        let result = self.judge(figure, limit, goal);
        let digits = if figure < 10.0 { 2 } else { 0 };
        println!(
            "| {label} | {figure:.digits$} {unit} | | | {limit} {unit} | {goal} {unit} | {result} |"
        );
    }

    fn judge(&mut self, figure: f64, limit: f64, goal: f64) -> &'static str {
        self.has_missed_limit |= figure > limit;
        if figure <= goal {
            "meets goal"
        } else if figure <= limit {
            "within limit"
        } else {
            "**over limit**"
        }
    }
}
