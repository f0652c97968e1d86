//! Checks that data from released versions still opens.
//!
//! Each folder in `tests/released` holds what one version stored, and what its `smoorctl` then
//! printed. Every later version must open that data and print the same fields. It may print more.

use std::collections::BTreeSet;
use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_testkit::Installation;

use crate::rig::Rig;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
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

/// Reduces a command's output `now` to what can be compared with its output `then`, from an earlier
/// release. New fields are dropped, and `VARYING` fields take their old values if their types still
/// match.
fn comparable_part(then: &Value, now: &Value) -> Value {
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
                        comparable_part(old, new)
                    },
                ))
            };
            then.iter().filter_map(field).collect()
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => then
            .iter()
            .zip(now)
            .map(|(old, new)| comparable_part(old, new))
            .collect(),
        _ => now.clone(),
    }
}

/// Updates an earlier release's recorded output with the changes that were made on purpose since.
/// Each has its upgrade step in `CHANGELOG.md`.
fn with_deliberate_changes(mut answer: Value) -> Value {
    if answer["command"] == json!(["new", "--agent", "nobody", "hello"]) {
        (answer["exit"], answer["printed"]["error"]["code"]) = (2.into(), "usage".into());
    }
    pin_modes(&mut answer["printed"]);
    answer
}

/// Removes the agents' permission modes from a status, and returns their ids. Modes can be added
/// and relabelled.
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

/// Gives each session that 0.1.0 hosted without a permission mode the mode that asks for
/// permission, as the database migration does.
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
async fn what_each_version_stored_opens_complete_and_gives_the_answers_that_it_gave() {
    let versions: Vec<_> = fs::read_dir(RELEASED)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!versions.is_empty());
    for version in versions {
        // The rig has no transcripts, so every answer comes from the release's data.
        let rig = Rig::with_codex().await;
        let installation = Installation::new(&rig.home, &rig.smoorctl);
        installation.load_from(&version);
        let _engine = installation.serve().await;
        assert_eq!(rig.status().await.notices, [""; 0]);
        for line in fs::read_to_string(version.join("answers.jsonl"))
            .unwrap()
            .lines()
        {
            let mut then = with_deliberate_changes(serde_json::from_str(line).unwrap());
            let mut now = installation.answer(&then["command"]).await;
            assert!(
                take_modes(&mut then).is_subset(&take_modes(&mut now)),
                "a permission mode is gone"
            );
            assert_eq!(comparable_part(&then, &now), then);
        }
    }
}
