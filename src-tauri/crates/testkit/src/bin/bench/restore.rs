//! The proof beside the agents' own resumes, and the vault's upkeep.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use procfs::process::Process;
use serde_json::json;
use smoor_testkit::{AppServer, Home, Model, TestProcess, Transcript};

use crate::measure::{Report, Run, median, run};
use crate::{TURNS, history, medians, serve};

const MEGABYTE: usize = 1_000_000;

pub(crate) async fn proof(report: &mut Report, smoorctl: &Path) {
    let model = Model::start().await;
    let proofs = async |home: &Home, id: &str| {
        run(home, smoorctl, &["ls"]).await;
        let mut runs = Vec::new();
        for _ in 0..TURNS {
            runs.push(run(home, smoorctl, &["check", id]).await);
        }
        runs
    };
    let mut of_claude = Vec::new();
    for is_claude in [true, false] {
        let (home, id) = session_of(&model, is_claude, 50);
        let (own, mut resumes) = (proofs(&home, &id).await, Vec::new());
        for _ in 0..TURNS {
            resumes.push(resume(&home, is_claude, &id).await);
        }
        let figures = [median(own.iter().map(|it| it.wall)), median(resumes)];
        if is_claude {
            report.ratio(
                "proof of 50 MB, against Claude Code's resume",
                "s",
                figures,
                [0.25, 0.1],
            );
            of_claude = own;
        } else {
            report.figure("proof of 50 MB, against Codex's resume", "s", figures);
        }
    }

    let (home, id) = session_of(&model, true, 200);
    let wall = medians(&proofs(&home, &id).await, &of_claude, |it| it.wall);
    report.ratio(
        "proof of 200 MB, against that of 50 MB",
        "s",
        wall,
        [5.0, 4.0],
    );

    let mut by_size: Vec<Vec<Run>> = Vec::new();
    for bytes in [50_000, 500] {
        let (home, text) = (Home::with_claude(&model), "word ".repeat(bytes / 5));
        let transcript = Transcript::of(home.path(""), &[text.as_str(); 2_000]);
        home.save(&transcript);
        by_size.push(proofs(&home, transcript.id()).await);
    }
    let memory = medians(&by_size[0], &by_size[1], |it| it.peak_megabytes);
    report.ratio(
        "proof's memory with 100 times the text in as many records",
        "MB",
        memory,
        [1.25, 1.1],
    );
}

/// All that the engine reads and writes to take in one more turn of a session that is open.
pub(crate) async fn vault(report: &mut Report, smoorctl: &Path) {
    let (model, mut kilobytes) = (Model::start().await, Vec::new());
    for megabytes in [50, 1] {
        let (home, id) = session_of(&model, true, megabytes);
        let (_claude, engine) = (
            open_in_claude(&home, &id).await,
            serve(&home, smoorctl).await,
        );
        let moved = || {
            Process::new(engine.pid().cast_signed())
                .unwrap()
                .io()
                .map(|io| io.rchar + io.wchar)
                .unwrap()
        };
        let mut costs = Vec::new();
        for _ in 0..TURNS {
            run(&home, smoorctl, &["sync"]).await;
            let (before, turn) = (
                moved(),
                Transcript::of(home.path(""), &[&"word ".repeat(2_000)]),
            );
            let mut file = OpenOptions::new()
                .append(true)
                .open(home.transcript(&id))
                .unwrap();
            file.write_all(turn.text().replace(turn.id(), &id).as_bytes())
                .unwrap();
            run(&home, smoorctl, &["sync"]).await;
            costs.push((moved() - before) as f64 / 1e3);
        }
        let copy = home.path(format!("{}/vault/claude/{id}.jsonl.zst", crate::DATA));
        let text = zstd::decode_all(fs::File::open(copy).unwrap()).unwrap();
        assert!(
            text == fs::read(home.transcript(&id)).unwrap(),
            "the vault is behind"
        );
        kilobytes.push(median(costs));
    }
    report.ratio(
        "a turn into the vault at 50 MB, against at 1 MB",
        "kB",
        [kilobytes[0], kilobytes[1]],
        [2.0, 1.25],
    );
}

fn session_of(model: &Model, is_claude: bool, megabytes: usize) -> (Home, String) {
    let home = Home::with_claude(model);
    home.install_codex(model);
    let id = history::write_one(&home.path(""), is_claude, megabytes * MEGABYTE);
    (home, id)
}

/// The seconds from its start until it has the conversation open. No message is sent.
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

pub(crate) fn claude_resuming(home: &Home, id: &str) -> TestProcess {
    let mut command = home.command(home.path("bin/claude"));
    command.args([
        "-p",
        "--verbose",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--resume",
        id,
    ]);
    TestProcess::start(command.stderr(Stdio::null()))
}

async fn open_in_claude(home: &Home, id: &str) -> TestProcess {
    let mut claude = claude_resuming(home, id);
    claude
        .write_line(
            &json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}).to_string(),
        )
        .await;
    while !claude.read_line().await.contains("control_response") {}
    claude
}
