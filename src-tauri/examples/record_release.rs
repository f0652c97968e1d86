//! Records a small data folder, and `smoorctl`'s answers about it, in `tests/released`. Every later
//! version must open that data and give the same answers. `scripts/record-release` builds and runs
//! this program, once for each release.

#![allow(clippy::unwrap_used, reason = "a panic is how this tool fails")]

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use jiff::Timestamp;
use serde_json::{Value, json};
use smoor_core::usage::{Completeness, ResponseKey, Speed, UsageCounts, UsageRecord};
use smoor_core::warm::{PingRecord, PingRecordKind};
use smoor_store::Store;
use smoor_testkit::{Home, Installation, Model, Rollout, Transcript};

const SETTINGS: &str = r#"# The prices are set here, so that no later price table changes the totals.
pool = { max_processes = 7, park_after = "1h", close_after = "0" }
budget.day_usd = 50
vault.max_size = "1 GB"
notifications.finished = false
prices = [
    { model = "claude-opus-5-6", input = 4, output = 20 },
    { model = "gpt-6.3-astra", input = 2, output = 8 },
]
"#;

#[derive(Parser)]
struct Arguments {
    /// The path of the `smoorctl` program
    smoorctl: PathBuf,
    /// The folder to create, instead of this version's folder in tests/released
    folder: Option<PathBuf>,
}

/// The ids of the recorded sessions.
struct Sessions {
    parked: String,
    closed: String,
    forgotten: String,
    codex: String,
}

#[tokio::main]
async fn main() {
    let Arguments { smoorctl, folder } = Arguments::parse();
    let smoorctl = smoorctl.canonicalize().unwrap();
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let release = folder.unwrap_or_else(|| released.join(env!("CARGO_PKG_VERSION")));
    assert!(
        !release.exists(),
        "{} exists, and a recorded release is never changed. Raise the version first.",
        release.display()
    );

    let model = Model::start().await;
    let sessions = record_data(&new_home(&model), &smoorctl, &release).await;

    // The second home has no transcripts, so every answer comes from the recorded data.
    let home = new_home(&model);
    let installation = Installation::new(&home, &smoorctl);
    installation.load_from(&release);
    let _engine = installation.serve().await;
    let mut answers = String::new();
    for command in commands(&sessions).as_array().unwrap() {
        answers += &format!("{}\n", installation.answer(command).await);
    }
    fs::write(release.join("answers.jsonl"), answers).unwrap();
    println!("Recorded {}", release.display());
}

fn new_home(model: &Model) -> Home {
    let home = Home::with_claude(model);
    home.install_codex(model);
    home
}

/// Has Smoor store a little of every kind of data, and copies that data to `release`.
async fn record_data(home: &Home, smoorctl: &Path, release: &Path) -> Sessions {
    home.write(".config/smoor/config.toml", SETTINGS);
    let save_transcript = |day: u32, prompt: &str| {
        let at = format!("2026-03-0{day}T12:00:00Z").parse().unwrap();
        let transcript = Transcript::new("/work/shop").at(at);
        let transcript = transcript.turn(prompt).turn("Go on");
        home.save(&transcript);
        transcript.id().to_owned()
    };
    let rollout = Rollout::new("/work/site")
        .turn("Add a dark mode")
        .command("ls", "index.html")
        .turn("Thanks");
    home.save_rollout(&rollout);
    let sessions = Sessions {
        parked: save_transcript(1, "Fix the cart"),
        closed: save_transcript(2, "Test the checkout"),
        forgotten: save_transcript(3, "Never mind"),
        codex: rollout.id().to_owned(),
    };

    let installation = Installation::new(home, smoorctl);
    let engine = installation.serve().await;
    let parked = &sessions.parked;
    let steps = [
        json!(["restore", parked, "--parked", "--cwd", "/"]),
        json!(["rename", parked, "Mine"]),
        json!(["keep", parked, "on"]),
        json!(["warm", parked, "2h"]),
        json!(["budget", parked, "7.5"]),
        json!(["forget", sessions.forgotten]),
        json!({"type": "save_draft", "key": parked, "text": "Not sent yet"}),
    ];
    for step in &steps {
        let answer = installation.answer(step).await;
        assert_eq!(answer["exit"], 0, "{answer}");
    }
    engine.terminate().await;

    store_ping(home, parked).await;
    installation.save_to(release);
    sessions
}

/// Writes a ping directly to the database, since a real one would need a running agent.
async fn store_ping(home: &Home, session: &str) {
    let request = UsageRecord {
        key: ResponseKey::of("ping"),
        at: "2026-03-01T13:00:00Z".parse::<Timestamp>().unwrap().into(),
        counts: UsageCounts {
            input: 400,
            output: 100,
            ..UsageCounts::default()
        },
        completeness: Completeness::Complete,
        speed: Speed::default(),
        is_regional: false,
    };
    let ping = PingRecord {
        session: session.into(),
        agent: "claude".into(),
        model: "claude-opus-5-6".into(),
        kind: PingRecordKind::Hit,
        request,
    };
    let database = home.path(".local/share/smoor/smoor.db");
    let store = Store::open(&database).await.unwrap();
    store.save_ping(&ping).await.unwrap();
    store.close().await;
}

/// Returns the commands whose output is recorded, in the order in which they run. Tests check that
/// later versions of Smoor still give the same output.
fn commands(sessions: &Sessions) -> Value {
    let Sessions {
        parked,
        closed,
        forgotten,
        codex,
    } = sessions;
    json!([
        ["ls"], ["status"], ["show", parked], ["log", parked],
        ["export", codex, "--format", "json"],
        ["spend", "--by", "session"], ["spend", "--by", "day"],
        ["spend", "--by", "project"], ["spend", "--by", "model"],
        ["check", closed], ["check", closed, "--cwd", "."], ["check", codex, "--cwd", "."],
        ["resume", forgotten],
        {"type": "draft", "key": parked}, {"type": "list", "state": "parked"},
        ["queued", parked], ["tasks", parked],
        ["restore", closed, "--cwd", ".", "--parked"], ["restore", codex, "--cwd", ".", "--parked"],
        ["search", "checkout"],
        ["rename", closed, "Renamed"], ["keep", closed, "on"], ["budget", closed, "9"],
        ["warm", closed, "auto"], ["warm", closed, "now"],
        ["forget", closed], ["close", closed], ["forget", closed], ["park-idle"], ["restore-lost"],
        ["show", "zzzz"], ["ls", "--state", "asleep"], ["new", "--agent", "nobody", "hello"],
    ])
}
