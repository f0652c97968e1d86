//! Times a command, and prints figures beside their targets.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use smoor_testkit::Home;

pub(crate) struct Run {
    pub wall: f64,
    pub cpu: f64,
    pub peak_megabytes: f64,
    pub stdout: Vec<u8>,
}

/// Under GNU time, which reports the CPU time and the peak memory.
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
        .map(|it| it.parse().unwrap())
        .collect();
    Run {
        wall,
        cpu: figures[0] + figures[1],
        peak_megabytes: figures[2] / 1e3,
        stdout: output.stdout,
    }
}

pub(crate) fn median(figures: impl IntoIterator<Item = f64>) -> f64 {
    let mut figures = Vec::from_iter(figures);
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

/// Prints a Markdown table, a row at a time.
pub(crate) struct Report {
    pub has_missed: bool,
}

impl Report {
    pub(crate) fn begin() -> Self {
        println!(
            "| work | Smoor | peer | ratio | must | aim | meets |\n|---|---|---|---|---|---|---|"
        );
        Self { has_missed: false }
    }

    pub(crate) fn ratio(
        &mut self,
        work: &str,
        unit: &str,
        [own, peer]: [f64; 2],
        [must, aim]: [f64; 2],
    ) {
        let (ratio, verdict) = (own / peer, self.judge(own / peer, must, aim));
        let digits = if unit == "s" { 2 } else { 0 };
        println!(
            "| {work} | {own:.digits$} {unit} | {peer:.digits$} {unit} | {ratio:.3} | {must:.3} | {aim:.3} | {verdict} |"
        );
    }

    /// One that has no target.
    pub(crate) fn figure(&self, work: &str, unit: &str, [own, peer]: [f64; 2]) {
        println!(
            "| {work} | {own:.2} {unit} | {peer:.2} {unit} | {:.3} | | | |",
            own / peer
        );
    }

    /// Prints a figure that has neither a peer nor a target.
    pub(crate) fn measurement(&self, work: &str, unit: &str, figure: f64) {
        println!("| {work} | {figure:.2} {unit} | | | | | |");
    }

    pub(crate) fn time(&mut self, work: &str, seconds: f64, [must, aim]: [f64; 2]) {
        self.amount(work, "ms", seconds * 1e3, [must, aim]);
    }

    pub(crate) fn amount(&mut self, work: &str, unit: &str, figure: f64, [must, aim]: [f64; 2]) {
        let (verdict, digits) = (
            self.judge(figure, must, aim),
            if figure < 10.0 { 2 } else { 0 },
        );
        println!(
            "| {work} | {figure:.digits$} {unit} | | | {must} {unit} | {aim} {unit} | {verdict} |"
        );
    }

    fn judge(&mut self, figure: f64, must: f64, aim: f64) -> &'static str {
        self.has_missed |= figure > must;
        [(aim, "aim"), (must, "must")]
            .into_iter()
            .find(|(limit, _)| figure <= *limit)
            .map_or("**neither**", |(_, name)| name)
    }
}
