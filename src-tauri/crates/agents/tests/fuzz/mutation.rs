//! Damage to lines of JSON. Most of it leaves them JSON, so that it gets past the parser.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub(crate) struct Mangling {
    line: Index,
    place: Index,
    harm: Harm,
}

#[derive(Debug, Clone)]
enum Harm {
    Drop,
    Repeat,
    Swap,
    Replace(Value),
    /// With a value from another line.
    Borrow(Index, Index),
    /// Every number of the line.
    Numbers(Value),
    Splice(usize, Vec<u8>),
}

pub(crate) fn manglings() -> impl Strategy<Value = Vec<Mangling>> {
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
    let harm = prop_oneof![
        1 => select(vec![Harm::Drop, Harm::Repeat, Harm::Swap]),
        3 => prop_oneof![one_of(&numbers), one_of(&others)].prop_map(Harm::Replace),
        2 => any::<(Index, Index)>().prop_map(|(line, place)| Harm::Borrow(line, place)),
        1 => one_of(&numbers).prop_map(Harm::Numbers),
        1 => splice().prop_map(|(length, insert)| Harm::Splice(length, insert)),
    ];
    let mangling = (any::<(Index, Index)>(), harm).prop_map(|((line, place), harm)| Mangling {
        line,
        place,
        harm,
    });
    prop::collection::vec(mangling, 1..24)
}

/// How many bytes to take out, and what to put in.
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

/// What has become of each line: no line, or several.
pub(crate) fn mangled(lines: &[String], manglings: &[Mangling]) -> Vec<Vec<u8>> {
    let mut mangled = Vec::from_iter(lines.iter().map(|line| line.clone().into_bytes()));
    for Mangling { line, place, harm } in manglings {
        let at = line.index(lines.len());
        let text = &mut mangled[at];
        match harm {
            Harm::Drop => text.clear(),
            Harm::Repeat => {
                *text = [&text[..], lines[place.index(lines.len())].as_bytes()].join(&b'\n')
            }
            Harm::Swap => mangled.swap(at, place.index(lines.len())),
            Harm::Replace(value) => edit(text, |root| *pick(root, place) = value.clone()),
            Harm::Borrow(other, there) => {
                let mut other = serde_json::from_str(other.get::<String>(lines)).unwrap();
                edit(text, |root| {
                    *pick(root, place) = pick(&mut other, there).take()
                });
            }
            Harm::Numbers(value) => edit(text, |root| {
                for pointer in pointers(root, "") {
                    if let Some(number) = root.pointer_mut(&pointer).filter(|it| it.is_number()) {
                        *number = value.clone();
                    }
                }
            }),
            Harm::Splice(length, insert) => {
                let start = place.index(text.len() + 1);
                text.splice(start..text.len().min(start + length), insert.clone());
            }
        }
    }
    mangled
}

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

fn pointers(value: &Value, own: &str) -> Vec<String> {
    let escaped = |key: &String| key.replace('~', "~0").replace('/', "~1");
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, child)| (escaped(key), child))
            .collect(),
        // A long list would get all of the attention.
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
