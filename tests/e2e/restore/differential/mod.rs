//! Compares Smoor's verdicts with what the real agents do with the same damaged files.
//!
//! An agent writes conversations in which every message, tool call and result has a marker. Copies
//! are damaged at random. Each is checked by a Smoor that has seen the original and by one that has
//! not, and is then resumed by the agent. If the original sends a marker to the model and the copy
//! does not, the copy has lost history.

mod claude;
mod codex;
mod damage;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use futures_util::{StreamExt, stream};
use serde_json::Value;
use smoor_api::{CheckRequest, Client, ErrorCode, FailureCode, RestoreRequest, Session};
use smoor_core::{RefusalCode, Remedy, Verdict};

use self::damage::Damage;
use crate::rig::Rig;

const PROBE: &str = "What do you remember of";
const COPIES_PER_HOME: u64 = 50;
const DATA: &str = ".local/share/smoor";

#[derive(Clone, Copy, PartialEq)]
enum Agent {
    Claude,
    Codex,
}

/// An undamaged conversation. The session's own file comes last among its files.
#[derive(Clone)]
struct Case {
    files: Vec<File>,
}

#[derive(Clone)]
struct File {
    id: String,
    /// The file's path within a home, with `{id}` in place of the session's id.
    place: String,
    text: String,
}

struct Trial {
    seed: u64,
    id: String,
    path: PathBuf,
    original: String,
    damaged: Vec<u8>,
    damage: Vec<(Damage, usize)>,
    expected: BTreeSet<String>,
}

#[derive(Default)]
struct Tally {
    counts: BTreeMap<&'static str, usize>,
    mistakes: Vec<String>,
}

#[tokio::test]
async fn claude_code_loses_nothing_that_smoor_accepts() {
    run(Agent::Claude, 30).await;
}

#[tokio::test]
async fn codex_loses_nothing_that_smoor_accepts() {
    run(Agent::Codex, 30).await;
}

#[tokio::test]
#[ignore = "it takes many minutes: docs/contributing/proof.md has its command"]
async fn a_thousand_copies_for_claude_code() {
    run(Agent::Claude, 1_000).await;
}

#[tokio::test]
#[ignore = "it takes many minutes: docs/contributing/proof.md has its command"]
async fn a_thousand_copies_for_codex() {
    run(Agent::Codex, 1_000).await;
}

async fn run(agent: Agent, copies: u64) {
    let cases = if agent == Agent::Claude {
        claude::conversations().await
    } else {
        codex::conversations().await
    };
    let (rig, mut expected) = (Rig::with_codex().await, Vec::new());
    for case in &cases {
        case.save(&rig);
        let sent = markers(
            agent
                .sent(&rig, &case.files.last().unwrap().id)
                .await
                .unwrap()
                .as_bytes(),
        );
        assert!(
            ["MK07Z", "MK08Z", "MK09Z", "MK110Z", "MK13Z", "MK17Z"]
                .iter()
                .all(|marker| sent.contains(*marker)),
            "{sent:?}"
        );
        expected.push(sent);
    }
    let first: u64 = std::env::var("SMOOR_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut tally = Tally::default();
    for start in (first..first + copies).step_by(COPIES_PER_HOME as usize) {
        let rig = Rig::with_codex().await;
        rig.leaves_damage();
        let trial = |seed| {
            Trial::new(
                &rig,
                seed,
                &cases[seed as usize % cases.len()],
                &expected[seed as usize % cases.len()],
            )
        };
        let trials: Vec<Trial> = (start..(start + COPIES_PER_HOME).min(first + copies))
            .map(trial)
            .collect();
        compare(agent, &rig, &trials, &mut tally).await;
    }
    println!("{:#?}", tally.counts);
    assert!(tally.mistakes.is_empty(), "{}", tally.mistakes.join("\n"));
    assert!(
        ["the agent lost history", "accepted, unseen", "repaired"]
            .iter()
            .all(|name| tally.counts.contains_key(name))
    );
}

async fn compare(agent: Agent, rig: &Rig, trials: &[Trial], tally: &mut Tally) {
    rig.sync().await;
    let engine = rig.serve().await;
    for (trial, verdict) in trials.iter().zip(verdicts(rig, trials).await) {
        tally.expect(
            verdict.restorable,
            trial,
            format!("the original was refused: {verdict:?}"),
        );
        fs::write(&trial.path, &trial.damaged).unwrap();
    }
    let seen = verdicts(rig, trials).await;
    engine.terminate().await;

    fs::remove_dir_all(rig.home.path(DATA)).unwrap();
    let engine = rig.serve().await;
    let unseen = verdicts(rig, trials).await;
    for (trial, verdict) in trials.iter().zip(&unseen) {
        // Codex can be repaired whatever the damage.
        let is_damaged_thread =
            agent == Agent::Codex && verdict.reason == Some(RefusalCode::Damaged);
        if is_damaged_thread || verdict.remedies.contains(&Remedy::Repair) {
            check_repair(agent, rig, trial, tally).await;
        }
    }
    engine.terminate().await;

    let sent: Vec<_> = stream::iter(trials)
        .map(|trial| agent.sent(rig, &trial.id))
        .buffered(2)
        .collect()
        .await;
    for (((trial, seen), unseen), sent) in trials.iter().zip(seen).zip(unseen).zip(sent) {
        let lost = &trial.expected - &markers(sent.as_deref().unwrap_or_default().as_bytes());
        tally.count(match (&sent, lost.is_empty()) {
            (None, _) => "the agent refused",
            (Some(_), false) => "the agent lost history",
            (Some(_), true) if unseen.restorable => "whole, and accepted unseen",
            (Some(_), true) => "whole though damaged, and refused",
        });
        for (verdict, name) in [(&seen, "accepted, seen"), (&unseen, "accepted, unseen")] {
            verdict.restorable.then(|| tally.count(name));
        }
        tally.expect(
            !seen.restorable || lost.is_empty(),
            trial,
            format!("seen and accepted, but it lost {lost:?}"),
        );
        if unseen.restorable && !lost.is_empty() {
            let kind = sent.and_then(|_| trial.known_blind_spot(&lost, &unseen));
            if let Some(kind) = kind {
                tally.count(kind);
            }
            tally.expect(
                kind.is_some(),
                trial,
                format!("accepted with {:?}, but it lost {lost:?}", unseen.notes),
            );
        }
        let is_harmless = trial
            .damage
            .iter()
            .all(|(damage, _)| *damage == Damage::SavedOnWindows);
        tally.expect(
            !(is_harmless && lost.is_empty() && agent == Agent::Claude) || unseen.restorable,
            trial,
            format!("{unseen:?}"),
        );
    }
}

async fn verdicts(rig: &Rig, trials: &[Trial]) -> Vec<Verdict> {
    let client = rig.client().await;
    let check = async |trial: &Trial| {
        let outcome = client
            .call(CheckRequest {
                id: trial.id.clone(),
                cwd: Some(rig.project.clone()),
            })
            .await;
        // An empty file does not become a session.
        outcome.unwrap_or_else(|error| {
            assert!(
                error.code == ErrorCode::Failed(FailureCode::NotFound)
                    && markers(&trial.damaged).is_empty(),
                "{error}"
            );
            Verdict {
                restorable: false,
                reason: None,
                message: error.message,
                notes: Vec::new(),
                remedies: Vec::new(),
            }
        })
    };
    stream::iter(trials).then(check).collect().await
}

/// Asserts that a repaired copy sends all of its contents to the model, and that it has every
/// message except those on the lines that its notes list as lost.
async fn check_repair(agent: Agent, rig: &Rig, trial: &Trial, tally: &mut Tally) {
    let request = RestoreRequest {
        id: trial.id.clone(),
        cwd: Some(rig.project.clone()),
        trust: true,
        parked: true,
        repair: true,
        ..RestoreRequest::default()
    };
    let copy: Session = match Client::new(rig.socket()).call(request).await {
        Ok(copy) => copy,
        Err(error) => {
            return tally.expect(
                &trial.expected & &in_messages(&trial.damaged, &[]) == BTreeSet::new(),
                trial,
                format!("no repair: {error}"),
            );
        }
    };
    tally.count("repaired");
    let account = copy.verdict.unwrap().notes;
    let losses = account.iter().filter_map(|note| {
        Some(
            note.strip_prefix("Not recovered")?
                .split_once(" at line")?
                .1,
        )
    });
    let named: Vec<usize> = losses
        .flat_map(|lines| lines.split(|c: char| !c.is_ascii_digit()))
        .filter_map(|number| number.parse().ok())
        .collect();
    let id = copy.id.as_str();
    let path = if agent == Agent::Claude {
        rig.home.transcript(id)
    } else {
        rig.home.rollout(id)
    };
    let saved = &trial.expected & &in_messages(&fs::read(path).unwrap(), &[]);
    let sent = markers(agent.sent(rig, id).await.unwrap_or_default().as_bytes());
    tally.expect(
        saved.is_subset(&sent),
        trial,
        format!(
            "the repaired copy did not send {:?}: {account:?}",
            &saved - &sent
        ),
    );
    let unaccounted = &(&trial.expected & &in_messages(&trial.damaged, &named)) - &saved;
    let names_all = !account.iter().any(|note| note.ends_with("more."));
    tally.expect(
        unaccounted.is_empty() || !names_all,
        trial,
        format!("the repair dropped {unaccounted:?}: {account:?}"),
    );
    tally.expect(
        fs::read(&trial.path).unwrap() == trial.damaged,
        trial,
        "the repair changed the damaged file".to_owned(),
    );
}

impl Agent {
    async fn sent(self, rig: &Rig, id: &str) -> Option<String> {
        if self == Self::Claude {
            claude::sent(rig, id).await
        } else {
            codex::sent(rig, id).await
        }
    }
}

impl Case {
    fn save(&self, rig: &Rig) -> Vec<PathBuf> {
        self.files
            .iter()
            .map(|file| {
                rig.home
                    .write(file.place.replace("{id}", &file.id), &file.text)
            })
            .collect()
    }

    /// Returns a copy of a conversation's files with new session ids. The ids keep their length,
    /// because a fork's byte offsets depend on it.
    fn renamed(&self, seed: u64) -> Self {
        let rename = |text: &str| {
            let new = |id: &str| format!("{}{seed:08}{}", &id[..24], &id[32..]);
            self.files.iter().fold(text.to_owned(), |text, file| {
                text.replace(&file.id, &new(&file.id))
            })
        };
        let file = |file: &File| File {
            id: rename(&file.id),
            place: file.place.clone(),
            text: rename(&file.text),
        };
        Self {
            files: self.files.iter().map(file).collect(),
        }
    }
}

impl Trial {
    /// Saves the undamaged files in the rig's home, and prepares damaged copies of them.
    fn new(rig: &Rig, seed: u64, case: &Case, expected: &BTreeSet<String>) -> Self {
        let (case, mut rng) = (case.renamed(seed), Rng::with_seed(seed));
        let victim = rng.usize(..case.files.len());
        let (path, original) = (
            case.save(rig).remove(victim),
            case.files[victim].text.clone(),
        );
        let (damaged, damage) = damage::at_random(&original, &mut rng);
        Self {
            seed,
            id: case.files.last().unwrap().id.clone(),
            path,
            original,
            damaged,
            damage,
            expected: expected.clone(),
        }
    }

    /// Names the documented limit of the proof that explains a loss, if one does. The limits are in
    /// `docs/manual/restore.md`, and apply only to a file that Smoor has not seen before.
    fn known_blind_spot(&self, lost: &BTreeSet<String>, verdict: &Verdict) -> Option<&'static str> {
        let talk = |bytes| {
            by_line(bytes)
                .filter(|markers| !markers.is_disjoint(&self.expected))
                .collect::<Vec<_>>()
        };
        let (before, after) = (talk(self.original.as_bytes()), talk(&self.damaged));
        let is_gone = lost.is_disjoint(&after.iter().flatten().cloned().collect());
        let has = |wanted| self.damage.iter().any(|(damage, _)| *damage == wanted);
        if is_gone
            && before.len() > after.len()
            && before[after.len()..]
                .iter()
                .any(|line| !line.is_disjoint(lost))
            && before[..after.len()]
                .iter()
                .all(|line| after.contains(line))
        {
            Some("unseen loss: the end was cut off")
        } else if (is_gone
            || verdict
                .notes
                .iter()
                .any(|note| note.contains("no matching call and")))
            && !self.original.contains("\"ordinal\"")
            && self.original.contains("session_meta")
            && has(Damage::LinesDeleted)
        {
            Some("unseen loss: lines deleted from an unnumbered rollout")
        } else {
            let is_noted = verdict
                .notes
                .iter()
                .any(|note| note.contains("left behind by an edit"));
            (is_noted && has(Damage::ParentChanged))
                .then_some("unseen loss, with a note: it looks like an edit")
        }
    }
}

impl Tally {
    fn count(&mut self, name: &'static str) {
        *self.counts.entry(name).or_default() += 1;
    }

    fn expect(&mut self, holds: bool, trial: &Trial, mistake: String) {
        self.mistakes.extend(
            (!holds).then(|| format!("seed {}, {:?}: {mistake}", trial.seed, trial.damage)),
        );
    }
}

/// Finds the markers by which the test recognizes each message in some bytes. A marker is `MK`,
/// followed by digits and `Z`.
fn markers(bytes: &[u8]) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(bytes);
    let numbers = text
        .split("MK")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('Z')?.0));
    numbers
        .filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
        .map(|digits| format!("MK{digits}Z"))
        .collect()
}

/// Returns, for each transcript line, the markers that identify the test's messages in the text
/// that is meant for the model. An unreadable line has none.
fn by_line(bytes: &[u8]) -> impl Iterator<Item = BTreeSet<String>> {
    bytes.split(|&byte| byte == b'\n').map(|line| {
        let record: Value = String::from_utf8_lossy(line).parse().unwrap_or_default();
        let said = match record["type"].as_str() {
            Some("user" | "assistant") => &record["message"]["content"],
            Some("response_item" | "compacted") => &record["payload"],
            _ => &Value::Null,
        };
        markers(said.to_string().as_bytes())
    })
}

fn in_messages(bytes: &[u8], but_on_lines: &[usize]) -> BTreeSet<String> {
    by_line(bytes)
        .zip(1..)
        .filter(|(_, line)| !but_on_lines.contains(line))
        .flat_map(|(markers, _)| markers)
        .collect()
}
