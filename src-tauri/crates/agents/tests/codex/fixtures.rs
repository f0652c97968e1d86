//! Builds Codex rollouts, and damages them.

use jiff::Timestamp;
use serde_json::json;
use smoor_testkit::Rollout;

/// Builds a rollout with one turn for each user message. Its lines are the header, the turn
/// context, and then four for each turn.
pub(crate) fn turns(prompts: &[&str]) -> Rollout {
    let start = Rollout::with_header(
        Timestamp::UNIX_EPOCH,
        json!({"cwd": "/shop", "model_provider": "work"}),
    );
    prompts
        .iter()
        .fold(start, |rollout, prompt| rollout.turn(prompt))
}

/// Returns the rollout's text after `edit` has changed its lines, which are counted from 0.
pub(crate) fn damaged(rollout: &Rollout, edit: impl FnOnce(&mut Vec<Vec<u8>>)) -> Vec<u8> {
    let mut lines: Vec<Vec<u8>> = rollout.text().lines().map(Vec::from).collect();
    edit(&mut lines);
    lines.join(&b'\n')
}

/// Replaces the first occurrence of `old` in a line.
pub(crate) fn replace(line: &mut Vec<u8>, old: &str, new: &[u8]) {
    let at = str::from_utf8(line).unwrap().find(old).unwrap();
    line.splice(at..at + old.len(), new.iter().copied());
}
