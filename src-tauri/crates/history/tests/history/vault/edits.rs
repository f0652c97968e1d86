//! Text that the user has removed from a session's files never comes back by itself.

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use smoor_core::{RefusalCode, Remedy};
use smoor_history::{Depth, VaultScope};
use smoor_testkit::{Rollout, Transcript};

use super::{ACCEPT, FROM_VAULT, UNASKED, text};
use crate::disk::Disk;

const SECRET: &str = "hunter2";
/// A shorter text, one of the same length, a longer one, and the loss of the secret's whole turn.
const EDITS: [fn(&Transcript) -> String; 4] = [
    |transcript| transcript.text().replace(SECRET, "x"),
    |transcript| transcript.text().replace(SECRET, "xxxxxxx"),
    |transcript| transcript.text().replace(SECRET, "[REDACTED]"),
    |transcript| transcript.text().split_inclusive('\n').take_while(|line| !line.contains(SECRET)).collect(),
];

/// The secret is too far from the end of the file for a comparison of the ends to notice an edit.
async fn with_secret() -> (Disk, Transcript, PathBuf) {
    let transcript = Transcript::of("/shop", &["one"]).prompt(SECRET).reply("noted").turn(&"filler ".repeat(300));
    let disk = Disk::new().await;
    let path = disk.home.save(&transcript);
    disk.sync().await;
    (disk, transcript, path)
}

impl Disk {
    fn vault_has_secret(&self) -> bool {
        let unpacked = |copy: &PathBuf| String::from_utf8(zstd::decode_all(&fs::read(copy).unwrap()[..]).unwrap());
        self.copies().iter().any(|copy| unpacked(copy).unwrap().contains(SECRET))
    }
}

#[tokio::test]
async fn a_copy_from_before_an_edit_that_only_a_scan_saw_comes_back_only_when_asked_for() {
    for edit in EDITS {
        let (disk, transcript, path) = with_secret().await;
        fs::write(&path, edit(&transcript)).unwrap();
        disk.read_through(Depth::Fast).await;
        fs::remove_file(&path).unwrap();
        disk.assert_refused(transcript.id(), "before that edit", &[Remedy::FromVault]).await;
        assert_eq!(disk.restore(transcript.id(), ACCEPT).await.unwrap_err().code(), RefusalCode::OutdatedCopy);
        assert!(!path.exists());

        disk.restore(transcript.id(), FROM_VAULT).await.unwrap();
        fs::remove_file(&path).unwrap();
        disk.restore(transcript.id(), UNASKED).await.unwrap();
        assert_eq!(text(&path), transcript.text());
    }
}

#[tokio::test]
async fn an_edited_transcript_outlives_the_sweep_as_it_was_edited() {
    for edit in EDITS {
        let (disk, transcript, path) = with_secret().await;
        fs::write(&path, edit(&transcript)).unwrap();
        disk.sync().await;
        fs::remove_file(&path).unwrap();
        disk.assert_refused(transcript.id(), "is not all that Smoor", &[Remedy::FromVault, Remedy::Accept]).await;
        disk.restore(transcript.id(), ACCEPT).await.unwrap();
        assert_eq!(text(&path), edit(&transcript));
    }
}

#[tokio::test]
async fn after_an_accepted_edit_the_old_text_stays_away_whether_or_not_the_vault_has_the_new() {
    for (edit, scope) in EDITS.into_iter().flat_map(|edit| [(edit, VaultScope::All), (edit, VaultScope::Off)]) {
        let (mut disk, transcript, path) = with_secret().await;
        disk.policy.scope = scope;
        fs::write(&path, edit(&transcript)).unwrap();
        disk.restore(transcript.id(), ACCEPT).await.unwrap();
        disk.sync().await;
        fs::remove_file(&path).unwrap();
        if scope == VaultScope::Off {
            disk.assert_refused(transcript.id(), "before that edit", &[Remedy::FromVault]).await;
        } else {
            disk.restore(transcript.id(), UNASKED).await.unwrap();
            assert_eq!(text(&path), edit(&transcript));
        }
    }
}

#[tokio::test]
async fn an_edit_that_keeps_the_length_is_noticed_even_if_a_turn_was_added_before_smoor_looked() {
    let (disk, transcript, path) = with_secret().await;
    let edited = EDITS[1](&transcript.clone().turn("more"));
    fs::write(&path, &edited).unwrap();
    disk.sync().await;
    fs::remove_file(&path).unwrap();
    assert!(disk.restore(transcript.id(), UNASKED).await.is_err());
    disk.restore(transcript.id(), ACCEPT).await.unwrap();
    assert_eq!(text(&path), edited);
}

#[tokio::test]
async fn a_file_that_was_only_touched_comes_back_unasked() {
    let (disk, transcript, path) = with_secret().await;
    disk.home.save(&transcript);
    disk.read_through(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    assert_eq!(disk.restore(transcript.id(), UNASKED).await.unwrap().turns, 3);
    assert_eq!(disk.history().await.old_copies(&transcript.id().into()).await, 0);
}

#[tokio::test]
async fn a_tool_result_comes_back_as_it_was_last_seen() {
    let padding = "filler ".repeat(300);
    let before = format!("key: {SECRET} {padding}");
    for after in
        [before.replace(SECRET, "xxxxxxx"), before.replace(SECRET, "xxxxxxx") + "more", "key: ".into(), "".into()]
    {
        let (disk, transcript, path) = with_secret().await;
        let result = disk.home.write(path.with_extension("").join("tool-results/a.txt"), &before);
        disk.sync().await;
        fs::write(&result, &after).unwrap();
        disk.sync().await;
        fs::remove_file(&result).unwrap();
        disk.restore(transcript.id(), UNASKED).await.unwrap();
        assert_eq!(text(&result), after);
    }
}

#[tokio::test]
async fn a_subagents_file_whose_only_copy_is_from_before_an_edit_is_left_out_and_named() {
    let (disk, transcript, path) = with_secret().await;
    let subagent = disk.home.write(path.with_extension("").join("subagents/agent-a.jsonl"), transcript.text());
    disk.sync().await;
    fs::write(&subagent, EDITS[1](&transcript)).unwrap();
    disk.read_through(Depth::Fast).await;
    fs::remove_file(&subagent).unwrap();
    let notes = disk.restore(transcript.id(), UNASKED).await.unwrap().notes.concat();
    assert!(notes.contains("agent-a.jsonl is from before an edit") && !subagent.exists(), "{notes}");
}

#[tokio::test]
async fn a_fork_does_not_bring_back_the_old_text_of_its_ancestor() {
    let parent = Rollout::new("/shop").turn(SECRET);
    let fork = parent.fork().turn("two");
    let disk = Disk::with_rollouts(&[&parent, &fork]).await;
    disk.sync().await;
    let path = disk.home.rollout(parent.id());
    fs::write(&path, parent.text().replace(SECRET, "xxxxxxx")).unwrap();
    disk.read_through(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    disk.assert_refused(fork.id(), "before that edit", &[Remedy::FromVault]).await;
    disk.restore(fork.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), parent.text());
}

#[tokio::test]
async fn dropping_old_copies_removes_the_old_text_and_keeps_the_only_copy_of_the_current() {
    for (edit, is_swept) in EDITS.into_iter().flat_map(|edit| [(edit, false), (edit, true)]) {
        let (disk, transcript, path) = with_secret().await;
        let id = transcript.id().into();
        fs::write(&path, transcript.clone().torn("ONE").text()).unwrap();
        let refusal = disk.history().await.drop_old_copies(&id).await.unwrap_err();
        assert_eq!((refusal.code(), disk.vault_has_secret()), (RefusalCode::Damaged, true));
        disk.restore(transcript.id(), FROM_VAULT).await.unwrap();

        fs::write(&path, edit(&transcript)).unwrap();
        if is_swept {
            disk.sync().await;
            fs::remove_file(&path).unwrap();
        }
        let history = disk.history().await;
        assert_eq!(history.old_copies(&id).await, 2, "one in the vault, and the damaged file that was set aside");
        history.drop_old_copies(&id).await.unwrap();
        let set_aside = disk.home.files("set-aside").count();
        assert_eq!((history.old_copies(&id).await, disk.vault_has_secret(), set_aside), (0, false, 0));

        fs::remove_file(&path).ok();
        disk.restore(transcript.id(), ACCEPT).await.unwrap();
        assert_eq!(text(&path), edit(&transcript));
    }
}
