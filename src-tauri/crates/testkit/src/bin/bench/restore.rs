//! Measures the proof against the agents' own resumes, and the cost of updating the vault.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use std::time::Instant;

use procfs::process::Process;
use serde_json::json;
use smoor_testkit::{AppServer, Home, Model, TestProcess, Transcript};

use crate::measure::{Report, Run, median, medians, run};
use crate::setup::{DATA, resume_claude};
use crate::{SLOW_REPEATS, corpus};

const MEGABYTE: usize = 1_000_000;

/// Measures the proof's time, and how its time and memory grow with the transcript.
pub(crate) async fn proof(report: &mut Report, smoorctl: &Path) {
    let model = Model::start().await;
    let proofs = async |home: &Home, id: &str| {
        run(home, smoorctl, &["ls"]).await;
        let mut runs = Vec::new();
        for _ in 0..SLOW_REPEATS {
            runs.push(run(home, smoorctl, &["check", id]).await);
        }
        runs
    };
    let mut claude_runs = Vec::new();
    for is_claude in [true, false] {
        let (home, id) = home_with_session(&model, is_claude, 50);
        let (own, mut resumes) = (proofs(&home, &id).await, Vec::new());
        for _ in 0..SLOW_REPEATS {
            resumes.push(resume(&home, is_claude, &id).await);
        }
        let figures = [median(own.iter().map(|run| run.wall)), median(resumes)];
        if is_claude {
            report.ratio(
                "Proof of 50 MB (vs. Claude Code resuming it)",
                "s",
                figures,
                [0.25, 0.1],
            );
            claude_runs = own;
        } else {
            report.figure("Proof of 50 MB (vs. Codex resuming it)", "s", figures);
        }
    }

    let (home, id) = home_with_session(&model, true, 200);
    let wall = medians(&proofs(&home, &id).await, &claude_runs, |run| run.wall);
    report.ratio("Proof of 200 MB (vs. 50 MB)", "s", wall, [5.0, 4.0]);

    let mut by_size: Vec<Vec<Run>> = Vec::new();
    for bytes in [50_000, 500] {
        let (home, text) = (Home::with_claude(&model), "word ".repeat(bytes / 5));
        let transcript = Transcript::of(home.path(""), &[text.as_str(); 2_000]);
        home.save(&transcript);
        by_size.push(proofs(&home, transcript.id()).await);
    }
    let memory = medians(&by_size[0], &by_size[1], |run| run.peak_megabytes);
    report.ratio(
        "Proof memory, 200 MB of text (vs. 2 MB in as many records)",
        "MB",
        memory,
        [1.25, 1.1],
    );
}

/// Measures all the bytes that the engine reads and writes when an open session gains one turn.
pub(crate) async fn vault(report: &mut Report, smoorctl: &Path) {
    let (model, mut kilobytes) = (Model::start().await, Vec::new());
    for megabytes in [50, 1] {
        let (home, id) = home_with_session(&model, true, megabytes);
        let _claude = open_in_claude(&home, &id).await;
        let engine = home.serve(smoorctl).await;
        let io_bytes = || {
            Process::new(engine.pid().cast_signed())
                .unwrap()
                .io()
                .map(|io| io.rchar + io.wchar)
                .unwrap()
        };
        let mut costs = Vec::new();
        for _ in 0..SLOW_REPEATS {
            run(&home, smoorctl, &["sync"]).await;
            let before = io_bytes();
            let turn = Transcript::of(home.path(""), &[&"word ".repeat(2_000)]);
            let mut file = OpenOptions::new()
                .append(true)
                .open(home.transcript(&id))
                .unwrap();
            file.write_all(turn.text().replace(turn.id(), &id).as_bytes())
                .unwrap();
            run(&home, smoorctl, &["sync"]).await;
            costs.push((io_bytes() - before) as f64 / 1e3);
        }
        let copy = home.path(format!("{DATA}/vault/claude/{id}.jsonl.zst"));
        let text = zstd::decode_all(fs::File::open(copy).unwrap()).unwrap();
        assert!(
            text == fs::read(home.transcript(&id)).unwrap(),
            "the vault is behind"
        );
        kilobytes.push(median(costs));
    }
    report.ratio(
        "I/O to add a turn to the vault, 50 MB session (vs. 1 MB)",
        "kB",
        [kilobytes[0], kilobytes[1]],
        [2.0, 1.25],
    );
}

fn home_with_session(model: &Model, is_claude: bool, megabytes: usize) -> (Home, String) {
    let home = Home::with_claude(model);
    home.install_codex(model);
    let id = corpus::write_one(&home.path(""), is_claude, megabytes * MEGABYTE);
    (home, id)
}

/// Returns the seconds from the agent's start until it has the conversation open. No message is
/// sent.
async fn resume(home: &Home, is_claude: bool, id: &str) -> f64 {
    let start = Instant::now();
    if is_claude {
        let _claude = open_in_claude(home, id).await;
        return start.elapsed().as_secs_f64();
    }
    let mut codex = AppServer::start(home).await;
    codex
        .request(
            "thread/resume",
            json!({"threadId": id, "excludeTurns": true}),
        )
        .await;
    start.elapsed().as_secs_f64()
}

/// Resumes a session in Claude Code, and waits until the conversation is open.
async fn open_in_claude(home: &Home, id: &str) -> TestProcess {
    let mut claude = resume_claude(home, id);
    claude
        .write_line(
            &json!({
                "type": "control_request",
                "request_id": "1",
                "request": {"subtype": "initialize"},
            })
            .to_string(),
        )
        .await;
    while !claude.read_line().await.contains("control_response") {}
    claude
}
