//! The ways in which a file gets damaged.

use fastrand::Rng;
use serde_json::Value;

use super::markers;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Damage {
    CutAtLineEnd,
    CutInLine,
    HeadLost,
    LinesDeleted,
    LineTorn,
    TornAndGlued,
    LineEndLost,
    Zeros,
    RubbishInserted,
    RubbishInPlace,
    LineRepeated,
    LinesSwapped,
    ByteChanged,
    InvalidUtf8,
    FieldLost,
    FieldOfOtherType,
    ParentChanged,
    SavedOnWindows,
}

use Damage::*;

const ALL: [Damage; 18] = [
    CutAtLineEnd,
    CutInLine,
    HeadLost,
    LinesDeleted,
    LineTorn,
    TornAndGlued,
    LineEndLost,
    Zeros,
    RubbishInserted,
    RubbishInPlace,
    LineRepeated,
    LinesSwapped,
    ByteChanged,
    InvalidUtf8,
    FieldLost,
    FieldOfOtherType,
    ParentChanged,
    SavedOnWindows,
];

/// Applies one or two random kinds of damage to a transcript. Returns the damaged bytes, and each
/// damage with its line. A line's length does not affect its chance of being picked, but lines with
/// one of the test's message markers are picked more often.
pub(super) fn at_random(text: &str, rng: &mut Rng) -> (Vec<u8>, Vec<(Damage, usize)>) {
    let mut lines: Vec<Vec<u8>> = text.split_inclusive('\n').map(Vec::from).collect();
    let mut done = Vec::new();
    for _ in 0..if rng.u8(..4) == 0 { 2 } else { 1 } {
        let only_marked = rng.bool();
        let is_fit =
            |&at: &usize| lines[at].len() > 2 && !(only_marked && markers(&lines[at]).is_empty());
        let Some(at) = rng.choice((0..lines.len()).filter(is_fit).collect::<Vec<_>>()) else {
            break;
        };
        let damage = rng.choice(ALL).unwrap();
        apply(damage, &mut lines, at, rng);
        done.push((damage, at + 1));
    }
    (lines.concat(), done)
}

fn apply(damage: Damage, lines: &mut Vec<Vec<u8>>, at: usize, rng: &mut Rng) {
    let (within, next) = (
        rng.usize(1..lines[at].len() - 1),
        lines.len().min(at + 1 + rng.usize(..3)),
    );
    match damage {
        CutAtLineEnd => lines.truncate(at),
        CutInLine => {
            lines.truncate(at + 1);
            lines[at].truncate(within);
        }
        HeadLost => drop(lines.drain(..=at)),
        LinesDeleted => drop(lines.drain(at..next)),
        LineTorn => drop(lines[at].splice(within.., [b'\n'])),
        TornAndGlued => lines[at].truncate(within),
        LineEndLost => drop(lines[at].pop()),
        Zeros => {
            for byte in lines[at..]
                .iter_mut()
                .flatten()
                .skip(within)
                .take(1 << rng.u8(..13))
            {
                *byte = 0;
            }
        }
        RubbishInserted => lines.insert(at, b"Segmentation fault\n".into()),
        RubbishInPlace => lines[at] = b"Segmentation fault\n".into(),
        LineRepeated => lines.insert(next, lines[at].clone()),
        LinesSwapped => lines[at..next].reverse(),
        ByteChanged | InvalidUtf8 => {
            // Nothing could show that a word was changed, and the model would still get it.
            let mut changed = lines[at].clone();
            changed[within] = if damage == InvalidUtf8 {
                0xff
            } else {
                rng.u8(b' '..=b'~')
            };
            if markers(&changed) == markers(&lines[at]) {
                lines[at] = changed;
            }
        }
        FieldLost | FieldOfOtherType => {
            let keys = [
                "content",
                "role",
                "type",
                "message",
                "payload",
                "uuid",
                "timestamp",
                "text",
            ];
            let (key, new) = (
                format!("\"{}\":", rng.choice(keys).unwrap()),
                if damage == FieldLost { "" } else { "7," },
            );
            let line = String::from_utf8_lossy(&lines[at]).into_owned();
            if let Some((place, _)) = rng.choice(line.match_indices(&key).collect::<Vec<_>>()) {
                let kept = if damage == FieldLost { "" } else { &key };
                lines[at] = format!(
                    "{}{kept}{new}\"lost\":{}",
                    &line[..place],
                    &line[place + key.len()..]
                )
                .into();
            }
        }
        ParentChanged => {
            let field = |line: &[u8], name| {
                serde_json::from_slice::<Value>(line).unwrap_or_default()[name].to_string()
            };
            let other = field(&lines[rng.usize(..lines.len())], "uuid");
            let (old, new) = (
                field(&lines[at], "parentUuid"),
                rng.choice(["null", "\"nowhere\"", &other]).unwrap(),
            );
            let line = String::from_utf8_lossy(&lines[at]);
            lines[at] = line
                .replacen(
                    &format!("\"parentUuid\":{old}"),
                    &format!("\"parentUuid\":{new}"),
                    1,
                )
                .into();
        }
        SavedOnWindows => {
            for line in lines.iter_mut().filter(|line| line.ends_with(b"\n")) {
                line.insert(line.len() - 1, b'\r');
            }
        }
    }
}
