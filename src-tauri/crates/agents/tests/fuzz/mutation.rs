//! Random changes to lines of JSON. Most changes leave the line valid JSON, so that it gets past
//! the parser.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

/// One random change to a line of a fuzzed file.
#[derive(Debug, Clone)]
pub(crate) struct Mutation {
    line: Index,
    /// Selects the value or byte to change in the line, or the second line that the change
    /// involves.
    place: Index,
    kind: MutationKind,
}

#[derive(Debug, Clone)]
enum MutationKind {
    /// Removes the line.
    Drop,
    /// Adds a copy of another line after the line.
    Repeat,
    /// Swaps the line with another.
    Swap,
    /// Replaces one value in the line.
    Replace(Value),
    /// Replaces one value in the line with a value from another line.
    Borrow(Index, Index),
    /// Replaces every number in the line.
    Numbers(Value),
    /// Removes this many bytes, and inserts others in their place.
    Splice(usize, Vec<u8>),
}

pub(crate) fn mutations() -> impl Strategy<Value = Vec<Mutation>> {
    let numbers = json!([0, 1, -1, 0.5, 1e308, u32::MAX, i64::MAX, i64::MIN, u64::MAX]);
    let others = json!([
        null,
        true,
        false,
        "",
        " ",
        "/",
        "é日😀",
        "\n",
        "<",
        "9999-12-31T23:59:59Z",
        [],
        [null],
        [{}],
        {}
    ]);
    let one_of = |values: &Value| select(values.as_array().unwrap().clone());
    let kind = prop_oneof![
        1 => select(vec![MutationKind::Drop, MutationKind::Repeat, MutationKind::Swap]),
        3 => prop_oneof![one_of(&numbers), one_of(&others)].prop_map(MutationKind::Replace),
        2 => any::<(Index, Index)>().prop_map(|(line, place)| MutationKind::Borrow(line, place)),
        1 => one_of(&numbers).prop_map(MutationKind::Numbers),
        1 => splice().prop_map(|(length, insert)| MutationKind::Splice(length, insert)),
    ];
    let mutation = (any::<(Index, Index)>(), kind).prop_map(|((line, place), kind)| Mutation {
        line,
        place,
        kind,
    });
    prop::collection::vec(mutation, 1..24)
}

/// Generates the number of bytes to remove, and the bytes to insert in their place.
pub(crate) fn splice() -> impl Strategy<Value = (usize, Vec<u8>)> {
    let words = [
        "\n",
        "\"",
        "\\",
        "{",
        "[",
        "null",
        "-1",
        "18446744073709551615",
        "\\ud83d",
        "\0",
        "é",
    ];
    let insert = prop_oneof![
        select(words.map(Vec::from).to_vec()),
        prop::collection::vec(any::<u8>(), 0..8)
    ];
    (prop_oneof![0..4_usize, 0..600_usize], insert)
}

/// Applies the mutations. The result has one element for each original line, which may now be empty
/// or hold several lines.
pub(crate) fn mutate(lines: &[String], mutations: &[Mutation]) -> Vec<Vec<u8>> {
    let mut mutated: Vec<Vec<u8>> = lines.iter().cloned().map(String::into_bytes).collect();
    for Mutation { line, place, kind } in mutations {
        let at = line.index(lines.len());
        let text = &mut mutated[at];
        match kind {
            MutationKind::Drop => text.clear(),
            MutationKind::Repeat => {
                *text = [&text[..], lines[place.index(lines.len())].as_bytes()].join(&b'\n')
            }
            MutationKind::Swap => mutated.swap(at, place.index(lines.len())),
            MutationKind::Replace(value) => edit(text, |root| *pick(root, place) = value.clone()),
            MutationKind::Borrow(other, there) => {
                let mut other = serde_json::from_str(other.get::<String>(lines)).unwrap();
                edit(text, |root| {
                    *pick(root, place) = pick(&mut other, there).take()
                });
            }
            MutationKind::Numbers(value) => edit(text, |root| {
                for pointer in pointers(root, "") {
                    if let Some(number @ Value::Number(_)) = root.pointer_mut(&pointer) {
                        *number = value.clone();
                    }
                }
            }),
            MutationKind::Splice(length, insert) => {
                let start = place.index(text.len() + 1);
                text.splice(start..text.len().min(start + length), insert.clone());
            }
        }
    }
    mutated
}

/// Changes a line's JSON value, unless an earlier mutation has made the line invalid.
fn edit(text: &mut Vec<u8>, change: impl FnOnce(&mut Value)) {
    if let Ok(mut root) = serde_json::from_slice(text) {
        change(&mut root);
        *text = root.to_string().into();
    }
}

fn pick<'a>(root: &'a mut Value, place: &Index) -> &'a mut Value {
    let pointers = pointers(root, "");
    root.pointer_mut(place.get::<String>(&pointers)).unwrap()
}

/// The JSON pointers of `value` and of the values inside it. `own` is the pointer of `value`.
fn pointers(value: &Value, own: &str) -> Vec<String> {
    let escaped = |key: &String| key.replace('~', "~0").replace('/', "~1");
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, child)| (escaped(key), child))
            .collect(),
        // Only the first items are used, so that a long list does not attract most of the
        // mutations.
        Value::Array(items) => items
            .iter()
            .enumerate()
            .take(3)
            .map(|(at, child)| (at.to_string(), child))
            .collect(),
        _ => Vec::new(),
    };
    let below = children
        .into_iter()
        .flat_map(|(key, child)| pointers(child, &format!("{own}/{key}")));
    below.chain([own.to_owned()]).collect()
}
