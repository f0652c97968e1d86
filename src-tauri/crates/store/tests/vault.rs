//! Tests of the vault's file format: appending, interrupted writes, damage and compatibility.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use smoor_store::{FilePosition, FileStamp, Vault, VaultCopy, VaultLabel};

fn label() -> VaultLabel {
    VaultLabel {
        agent: "agent".into(),
        session: "s".into(),
        name: "s.jsonl".into(),
        home: "/home/u/.agent".into(),
        place: "all/s.jsonl".into(),
        stamp: FileStamp {
            length: 1,
            changed: 2,
        },
        modified: 3,
        end: FilePosition::default(),
        written: Timestamp::UNIX_EPOCH,
        is_unchecked: false,
    }
}

/// Opens the vault afresh, and returns the latest copy of the session "s".
fn latest_copy(folder: &Path) -> Option<VaultCopy> {
    Vault::open(folder.into())
        .copies(&"s".into())
        .first()
        .cloned()
}

fn text(copy: &VaultCopy) -> std::io::Result<String> {
    let mut text = String::new();
    copy.open()?.read_to_string(&mut text).map(|_| text)
}

/// Appends to the latest copy, or creates the first, and returns the result.
fn append(folder: &Path, more: &str) -> VaultCopy {
    let vault = Vault::open(folder.into());
    match latest_copy(folder) {
        Some(copy) => vault.extend(
            &copy,
            &mut more.as_bytes(),
            text(&copy).unwrap().into(),
            label(),
        ),
        None => vault.add(&mut more.as_bytes(), label()),
    }
    .unwrap();
    latest_copy(folder).unwrap()
}

#[test]
fn the_zstd_program_can_extract_a_copy() {
    let folder = tempfile::tempdir().unwrap();
    append(folder.path(), "one\n");
    append(folder.path(), "");
    assert_eq!(
        append(folder.path(), "two\n").label,
        VaultLabel {
            end: FilePosition::after(b"one\ntwo\n", 8),
            ..label()
        }
    );
    let unpacked = Command::new("zstd")
        .arg("-dc")
        .arg(folder.path().join("agent/s.jsonl.zst"))
        .output();
    assert_eq!(
        unpacked
            .expect("zstd is missing. `scripts/test` installs it")
            .stdout,
        b"one\ntwo\n"
    );
}

#[test]
fn a_write_that_is_interrupted_at_any_byte_leaves_the_previous_text() {
    let folder = tempfile::tempdir().unwrap();
    let before = append(folder.path(), "one\n");
    let all = fs::read(append(folder.path(), "two\n").file).unwrap();
    for length in before.stored as usize..all.len() {
        fs::write(&before.file, &all[..length]).unwrap();
        assert_eq!(
            latest_copy(folder.path()).as_ref(),
            Some(&before),
            "cut at {length}"
        );
        assert_eq!(text(&before).unwrap(), "one\n");
    }
    assert_eq!(
        text(&append(folder.path(), "three\n")).unwrap(),
        "one\nthree\n"
    );
}

#[test]
fn the_last_label_is_found_behind_megabytes_that_quote_one() {
    let folder = tempfile::tempdir().unwrap();
    let before = append(folder.path(), "one\n");
    let bytes = fs::read(&before.file).unwrap();
    fs::write(&before.file, bytes.repeat(3_000_000 / bytes.len())).unwrap();
    assert_eq!(latest_copy(folder.path()), Some(before));
}

#[test]
fn a_changed_byte_never_yields_different_text() {
    let folder = tempfile::tempdir().unwrap();
    append(folder.path(), "one\n");
    let copy = append(folder.path(), "two\n");
    let bytes = fs::read(&copy.file).unwrap();
    for at in 0..bytes.len() {
        fs::write(
            &copy.file,
            [&bytes[..at], &[!bytes[at]], &bytes[at + 1..]].concat(),
        )
        .unwrap();
        assert!(
            text(&copy).map_or(true, |text| text == "one\ntwo\n"),
            "byte {at}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_mangled_copy_gives_an_error_or_the_text_as_of_one_update(
        updates in prop::collection::vec("(line [0-9]{1,9}\n){0,40}", 1..4),
        splices in prop::collection::vec(
            (any::<Index>(), 0..3_usize, prop::collection::vec(any::<u8>(), 0..3)),
            0..4,
        ),
        copied in prop::option::of(any::<[Index; 3]>()),
    ) {
        let folder = tempfile::tempdir().unwrap();
        for more in &updates {
            append(folder.path(), more);
        }
        let file = latest_copy(folder.path()).unwrap().file;
        let mut bytes = fs::read(&file).unwrap();
        if let Some(indexes) = copied {
            let [from, to, length] = indexes.map(|index| index.index(bytes.len()));
            let length = length.min(bytes.len() - from.max(to));
            bytes.copy_within(from..from + length, to);
        }
        for (at, length, insert) in splices {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), insert);
        }
        fs::write(&file, bytes).unwrap();

        let vault = Vault::open(folder.path().into());
        let copies: Vec<_> = vault.sessions().iter().flat_map(|id| vault.copies(id)).collect();
        prop_assert_eq!(copies.len() + vault.unlabeled_files().len(), 1);
        let earlier = copies.iter().filter_map(|copy| copy.valid_prefix().ok()?);
        for text in earlier.chain(copies.clone()).filter_map(|copy| text(&copy).ok()) {
            let is_prefix = (1..=updates.len()).any(|count| updates[..count].concat() == text);
            prop_assert!(is_prefix, "{text:?}");
        }
    }
}

#[test]
fn an_interrupted_first_copy_is_dropped_and_an_unlabeled_file_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let file = append(folder.path(), "one\n").file;
    fs::rename(&file, file.with_extension("part")).unwrap();
    fs::write(&file, "stray").unwrap();
    assert_eq!(
        Vault::open(folder.path().into()).unlabeled_files(),
        std::slice::from_ref(&file)
    );
    assert!(
        append(folder.path(), "two\n")
            .file
            .ends_with("s.jsonl.2.zst")
    );
    assert_eq!(
        (
            fs::read(&file).unwrap(),
            file.with_extension("part").exists()
        ),
        (b"stray".into(), false)
    );
}

/// Checks that a vault file written by version 0.1.0 is still read correctly. If this fails, the
/// vault's format has changed, and what may be users' only copies are unreadable.
#[test]
fn a_copy_of_format_1_is_read_as_it_was_written() {
    let frame = b"\x28\xb5\x2f\xfd\x00\x58\x21\x00\x00one\n";
    let json = br#"{"smoor_vault":1,"at":13,"agent":"agent","session":"s","name":"s.jsonl",
        "home":"/home/u/.agent","place":"all/s.jsonl","stamp":{"length":1,"changed":2},
        "modified":3,"end":{"offset":4,"tail_hash":5},"written":"1970-01-01T00:00:00Z"}"#;
    let folder = tempfile::tempdir().unwrap();
    let bytes = [
        &frame[..],
        b"\x50\x2a\x4d\x18",
        &(json.len() as u32).to_le_bytes(),
        json,
    ]
    .concat();
    fs::write(folder.path().join("s.jsonl.zst"), bytes).unwrap();
    let copy = latest_copy(folder.path()).unwrap();
    assert_eq!(
        (text(&copy).unwrap(), copy.label),
        (
            "one\n".into(),
            VaultLabel {
                end: FilePosition {
                    offset: 4,
                    tail_hash: 5
                },
                ..label()
            }
        )
    );
}
