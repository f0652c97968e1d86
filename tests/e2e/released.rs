//! Checks that data from released versions still opens.
//!
//! Each folder in `tests/released` holds what one version stored, and what its `smoorctl` then
//! printed. Every later version must open that data and print the same fields. It may print more.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{Request, SaveDraftRequest};
use smoor_core::usage::{Completeness, ResponseKey, Speed, UsageCounts, UsageRecord};
use smoor_core::warm::{PingRecord, PingRecordKind};
use smoor_store::Store;
use smoor_testkit::{Rollout, Transcript};
use walkdir::WalkDir;

use crate::rig::Rig;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
const DATA: &str = ".local/share/smoor";
/// The fields whose values may change, as long as their types do not. They hold wording, or depend
/// on the time or the machine.
const VARYING: [&str; 12] = [
    "message",
    "notes",
    "detail",
    "version",
    "pid",
    "at",
    "last_activity",
    "topic",
    "level",
    "memory_bytes",
    "settings_revision",
    "attention_since",
];
const SETTINGS: &str = r#"# The prices are its own, so that no later table changes the totals.
pool = { max_processes = 7, park_after = "1h", close_after = "0" }
budget.day_usd = 50
vault.max_size = "1 GB"
notifications.finished = false
prices = [{ model = "claude-opus-5-6", input = 4, output = 20 }, { model = "gpt-6.3-astra", input = 2, output = 8 }]
"#;

fn copy(from: &Path, to: &Path) {
    for file in WalkDir::new(from)
        .into_iter()
        .map(Result::unwrap)
        .filter(|it| it.file_type().is_file())
    {
        let place = to.join(file.path().strip_prefix(from).unwrap());
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        fs::copy(file.path(), place).unwrap();
    }
}

/// Returns a rig with a version's data folder. Its agent homes are empty, so every answer comes
/// from that data.
async fn opening(version: &Path) -> Rig {
    let rig = Rig::with_codex().await;
    copy(&version.join("data"), &rig.home.path(DATA));
    move_into(&rig);
    rig.configure(&fs::read_to_string(version.join("config.toml")).unwrap());
    rig
}

/// Replaces the path of the scratch home in which the data was made with the rig's home, as if
/// Smoor had been upgraded on the same machine. Sessions belong to agent homes under that path. All
/// scratch homes have paths of the same length, so no offset in a file changes.
fn move_into(rig: &Rig) {
    let home = rig.home.variable("HOME").as_bytes();
    let common_start = &home[..=home.iter().rposition(|&byte| byte == b'-').unwrap()];
    for file in rig.home.files(DATA) {
        let mut bytes = fs::read(&file).unwrap();
        for start in 0..bytes.len() {
            if bytes[start..].starts_with(common_start) {
                bytes[start..start + home.len()].copy_from_slice(home);
            }
        }
        fs::write(file, bytes).unwrap();
    }
}

/// Runs a command, and returns its result as a line of `answers.jsonl`. An array is a `smoorctl`
/// command line, and an object is a request for the socket.
async fn answer(rig: &Rig, command: &Value) -> Value {
    let (exit, printed) = match serde_json::from_value::<Vec<String>>(command.clone()) {
        Ok(words) => {
            let output = rig
                .run(&Vec::from_iter(
                    words.iter().map(String::as_str).chain(["--json"]),
                ))
                .await;
            (output.code, output.stdout)
        }
        Err(_) => {
            let request: Request = serde_json::from_value(command.clone()).unwrap();
            (
                0,
                rig.listening()
                    .await
                    .call_raw(request)
                    .await
                    .unwrap()
                    .to_string(),
            )
        }
    };
    let printed: Value =
        serde_json::from_str(&printed.replace(rig.home.variable("HOME"), "~")).expect(&printed);
    json!({"command": command, "exit": exit, "printed": printed})
}

/// Reduces the answer `now` to what can be compared with the answer `then`. New fields are dropped,
/// and `VARYING` fields take their old values if their types still match.
fn as_far_as(then: &Value, now: &Value) -> Value {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            let field = |(name, old): (&String, &Value)| {
                let new = now.get(name)?;
                let may_vary = VARYING.contains(&name.as_str())
                    && std::mem::discriminant(old) == std::mem::discriminant(new);
                Some((
                    name.clone(),
                    if may_vary {
                        old.clone()
                    } else {
                        as_far_as(old, new)
                    },
                ))
            };
            then.iter().filter_map(field).collect()
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => then
            .iter()
            .zip(now)
            .map(|(old, new)| as_far_as(old, new))
            .collect(),
        _ => now.clone(),
    }
}

/// Applies the deliberate changes to an answer. Each has its upgrade step in `CHANGELOG.md`.
fn as_changed_since(mut answer: Value) -> Value {
    if answer["command"] == json!(["new", "--agent", "nobody", "hello"]) {
        (answer["exit"], answer["printed"]["error"]["code"]) = (2.into(), "usage".into());
    }
    pin_modes(&mut answer["printed"]);
    answer
}

/// Removes the agents' permission modes from a status, and returns their ids. Modes can be added and relabelled.
fn take_modes(answer: &mut Value) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for agent in answer
        .pointer_mut("/printed/agents")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let modes = agent["permission_modes"].take();
        ids.extend(
            modes
                .as_array()
                .unwrap()
                .iter()
                .map(|mode| format!("{} {}", agent["id"], mode["id"])),
        );
    }
    ids
}

/// Gives each session that 0.1.0 hosted without a mode the mode that asks, as the migration does.
fn pin_modes(printed: &mut Value) {
    const HOSTED_BY_0_1_0: &str = "00094cb4-4a67-43ca-a2a6-9e87af78e8fc";
    if printed.get("permission_mode") == Some(&Value::Null) && printed["id"] == HOSTED_BY_0_1_0 {
        printed["permission_mode"] = "default".into();
    }
    match printed {
        Value::Array(items) => items.iter_mut().for_each(pin_modes),
        Value::Object(fields) => fields.values_mut().for_each(pin_modes),
        _ => {}
    }
}

#[tokio::test]
async fn what_each_version_stored_opens_whole_and_gives_the_answers_that_it_gave() {
    let versions = Vec::from_iter(fs::read_dir(RELEASED).unwrap().map(|it| it.unwrap().path()));
    assert!(!versions.is_empty());
    for version in versions {
        let rig = opening(&version).await;
        let _engine = rig.serve().await;
        rig.sync().await;
        assert_eq!(rig.status().await.notices, [""; 0]);
        for line in fs::read_to_string(version.join("answers.jsonl"))
            .unwrap()
            .lines()
        {
            let mut then = as_changed_since(serde_json::from_str(line).unwrap());
            let mut now = answer(&rig, &then["command"]).await;
            assert!(
                take_modes(&mut then).is_subset(&take_modes(&mut now)),
                "a permission mode is gone"
            );
            assert_eq!(as_far_as(&then, &now), then);
        }
    }
}

#[tokio::test]
#[ignore = "run once for each release: scripts/test --test e2e released -- --ignored"]
async fn add_this_version() {
    let version = PathBuf::from(RELEASED).join(env!("CARGO_PKG_VERSION"));
    assert!(!version.exists(), "what was released is never changed");
    let [parked, closed, forgotten, thread] = store_a_little(&version).await;
    let (rig, mut answers) = (opening(&version).await, String::new());
    let _engine = rig.serve().await;
    rig.sync().await;
    let commands = json!([
        ["ls"], ["status"], ["show", parked], ["log", parked], ["export", thread, "--format", "json"],
        ["spend", "--by", "session"], ["spend", "--by", "day"], ["spend", "--by", "project"], ["spend", "--by", "model"],
        ["check", closed], ["check", closed, "--cwd", "."], ["check", thread, "--cwd", "."], ["resume", forgotten],
        {"type": "draft", "key": parked}, {"type": "list", "state": "parked"}, ["queued", parked], ["tasks", parked],
        ["restore", closed, "--cwd", ".", "--parked"], ["restore", thread, "--cwd", ".", "--parked"], ["search", "checkout"],
        ["rename", closed, "Renamed"], ["keep", closed, "on"], ["budget", closed, "9"], ["warm", closed, "auto"],
        ["warm", closed, "now"], ["forget", closed], ["close", closed], ["forget", closed], ["park-idle"], ["restore-lost"],
        ["show", "zzzz"], ["ls", "--state", "asleep"], ["new", "--agent", "nobody", "hello"],
    ]);
    for command in commands.as_array().unwrap() {
        answers += &format!("{}\n", answer(&rig, command).await);
    }
    fs::write(version.join("answers.jsonl"), answers).unwrap();
}

async fn store_a_little(version: &Path) -> [String; 4] {
    let rig = Rig::with_codex().await;
    rig.configure(SETTINGS);
    let [parked, closed, forgotten] = [
        (1, "Fix the cart"),
        (2, "Test the checkout"),
        (3, "Never mind"),
    ]
    .map(|(day, prompt)| {
        let at = format!("2026-03-0{day}T12:00:00Z").parse().unwrap();
        let transcript = Transcript::new("/work/shop")
            .at(at)
            .turn(prompt)
            .turn("Go on");
        rig.home.save(&transcript);
        transcript.id().to_owned()
    });
    let rollout = Rollout::new("/work/site")
        .turn("Add a dark mode")
        .command("ls", "index.html")
        .turn("Thanks");
    rig.home.save_rollout(&rollout);
    let engine = rig.serve().await;
    let steps: [&[&str]; 6] = [
        &["restore", &parked, "--parked", "--cwd", "/"],
        &["rename", &parked, "Mine"],
        &["keep", &parked, "on"],
        &["warm", &parked, "2h"],
        &["budget", &parked, "7.5"],
        &["forget", &forgotten],
    ];
    rig.sync().await;
    for step in steps {
        rig.session(step).await;
    }
    let draft = SaveDraftRequest {
        key: parked.clone(),
        text: Some("Not sent yet".into()),
        images: None,
    };
    rig.listening().await.call(draft).await.unwrap();
    engine.terminate().await;

    let store = Store::open(&rig.home.path(DATA).join("smoor.db"))
        .await
        .unwrap();
    let (at, counts) = (
        "2026-03-01T13:00:00Z".parse::<Timestamp>().unwrap().into(),
        UsageCounts {
            input: 400,
            output: 100,
            ..UsageCounts::default()
        },
    );
    let request = UsageRecord {
        key: ResponseKey::of("ping"),
        at,
        counts,
        completeness: Completeness::Complete,
        speed: Speed::default(),
        is_regional: false,
    };
    let (session, agent, model) = (
        parked.as_str().into(),
        "claude".into(),
        "claude-opus-5-6".into(),
    );
    store
        .save_ping(&PingRecord {
            session,
            agent,
            model,
            kind: PingRecordKind::Hit,
            request,
        })
        .await
        .unwrap();
    store.close().await;

    copy(
        &rig.home.path(DATA).join("vault"),
        &version.join("data/vault"),
    );
    fs::copy(
        rig.home.path(DATA).join("smoor.db"),
        version.join("data/smoor.db"),
    )
    .unwrap();
    fs::write(version.join("config.toml"), SETTINGS).unwrap();
    [parked, closed, forgotten, rollout.id().to_owned()]
}
