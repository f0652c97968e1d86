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
    |transcript| {
        transcript
            .text()
            .split_inclusive('\n')
            .take_while(|line| !line.contains(SECRET))
            .collect()
    },
];

/// The secret is too far from the end of the file for a comparison of the ends to notice an edit.
async fn with_secret() -> (Disk, Transcript, PathBuf) {
    let transcript = Transcript::of("/shop", &["one"])
        .prompt(SECRET)
        .reply("noted")
        .turn(&"filler ".repeat(300));
    let disk = Disk::new().await;
    let path = disk.home.save(&transcript);
    disk.sync().await;
    (disk, transcript, path)
}

impl Disk {
    fn vault_has_secret(&self) -> bool {
        let unpacked = |copy: &PathBuf| {
            String::from_utf8(zstd::decode_all(&fs::read(copy).unwrap()[..]).unwrap())
        };
        self.copies()
            .iter()
            .any(|copy| unpacked(copy).unwrap().contains(SECRET))
    }
}

#[tokio::test]
async fn a_copy_from_before_an_edit_that_only_a_scan_saw_comes_back_only_when_asked_for() {
    for edit in EDITS {
        let (disk, transcript, path) = with_secret().await;
        fs::write(&path, edit(&transcript)).unwrap();
        disk.read_through(Depth::Fast).await;
        fs::remove_file(&path).unwrap();
        disk.assert_refused(transcript.id(), "before the edit", &[Remedy::FromVault])
            .await;
        assert_eq!(
            disk.restore(transcript.id(), ACCEPT)
                .await
                .unwrap_err()
                .code(),
            RefusalCode::OutdatedCopy
        );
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
        let (words, remedies) = if transcript.text().starts_with(&edit(&transcript)) {
            (
                "including the text that was removed",
                [Remedy::FromVault, Remedy::Accept],
            )
        } else {
            (
                "has the text from before the edit",
                [Remedy::Accept, Remedy::FromVault],
            )
        };
        disk.assert_refused(transcript.id(), words, &remedies).await;
        fs::remove_file(&path).unwrap();
        disk.assert_refused(transcript.id(), words, &remedies).await;
        disk.restore(transcript.id(), ACCEPT).await.unwrap();
        assert_eq!(text(&path), edit(&transcript));
    }
}

#[tokio::test]
async fn after_an_accepted_edit_the_old_text_stays_away_whether_or_not_the_vault_has_the_new() {
    for (edit, scope) in EDITS
        .into_iter()
        .flat_map(|edit| [(edit, VaultScope::All), (edit, VaultScope::Off)])
    {
        let (mut disk, transcript, path) = with_secret().await;
        disk.policy.scope = scope;
        fs::write(&path, edit(&transcript)).unwrap();
        disk.restore(transcript.id(), ACCEPT).await.unwrap();
        disk.sync().await;
        fs::remove_file(&path).unwrap();
        if scope == VaultScope::Off {
            disk.assert_refused(transcript.id(), "before the edit", &[Remedy::FromVault])
                .await;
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
    assert_eq!(
        disk.restore(transcript.id(), UNASKED).await.unwrap().turns,
        3
    );
    assert_eq!(
        disk.history()
            .await
            .old_copies()
            .count(&transcript.id().into())
            .await,
        0
    );
}

#[tokio::test]
async fn a_tool_result_comes_back_as_it_was_last_seen() {
    let padding = "filler ".repeat(300);
    let before = format!("key: {SECRET} {padding}");
    for after in [
        before.replace(SECRET, "xxxxxxx"),
        before.replace(SECRET, "xxxxxxx") + "more",
        "key: ".into(),
        "".into(),
    ] {
        let (disk, transcript, path) = with_secret().await;
        let result = disk
            .home
            .write(path.with_extension("").join("tool-results/a.txt"), &before);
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
    let subagent = disk.home.write(
        path.with_extension("").join("subagents/agent-a.jsonl"),
        transcript.text(),
    );
    disk.sync().await;
    fs::write(&subagent, EDITS[1](&transcript)).unwrap();
    disk.read_through(Depth::Fast).await;
    fs::remove_file(&subagent).unwrap();
    let notes = disk
        .restore(transcript.id(), UNASKED)
        .await
        .unwrap()
        .notes
        .concat();
    assert!(
        notes.contains("agent-a.jsonl is from before an edit") && !subagent.exists(),
        "{notes}"
    );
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
    disk.assert_refused(fork.id(), "before the edit", &[Remedy::FromVault])
        .await;
    disk.restore(fork.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), parent.text());
}

#[tokio::test]
async fn dropping_old_copies_removes_the_old_text_and_keeps_the_only_copy_of_the_current() {
    for (edit, is_swept) in EDITS
        .into_iter()
        .flat_map(|edit| [(edit, false), (edit, true)])
    {
        let (disk, transcript, path) = with_secret().await;
        let id = transcript.id().into();
        fs::write(&path, transcript.clone().truncated("ONE").text()).unwrap();
        let refusal = disk.start().await.1.drop_old_copies(&id).await.unwrap_err();
        assert_eq!(
            (refusal.code(), disk.vault_has_secret()),
            (RefusalCode::Damaged, true)
        );
        disk.restore(transcript.id(), FROM_VAULT).await.unwrap();

        fs::write(&path, edit(&transcript)).unwrap();
        if is_swept {
            disk.sync().await;
            fs::remove_file(&path).unwrap();
        }
        let (history, follower) = disk.start().await;
        assert_eq!(
            history.old_copies().count(&id).await,
            2,
            "one in the vault, and the damaged file that was set aside"
        );
        follower.drop_old_copies(&id).await.unwrap();
        let set_aside = disk.home.files("set-aside").count();
        assert_eq!(
            (
                history.old_copies().count(&id).await,
                disk.vault_has_secret(),
                set_aside
            ),
            (0, false, 0)
        );

        disk.restore(transcript.id(), UNASKED).await.unwrap();
        fs::remove_file(&path).unwrap();
        disk.restore(transcript.id(), UNASKED).await.unwrap();
        assert_eq!(text(&path), edit(&transcript));
    }
}

#[tokio::test]
async fn the_only_whole_copy_is_not_dropped_after_a_damaged_transcript_is_swept() {
    type Damaging = fn(&Transcript) -> String;
    let damages: [(Damaging, Depth); 4] = [
        (
            |transcript| transcript.clone().without("ONE").text(),
            Depth::Vault,
        ),
        (
            |transcript| transcript.text().replace("ONE", "\0\0\0"),
            Depth::Vault,
        ),
        (
            |transcript| "\0".repeat(transcript.text().len()),
            Depth::Fast,
        ),
        (|_| String::new(), Depth::Fast),
    ];
    for (damage, depth) in damages {
        let (disk, transcript, path) = with_secret().await;
        fs::write(&path, damage(&transcript)).unwrap();
        disk.read_through(depth).await;
        fs::remove_file(&path).unwrap();
        let ((history, follower), id) = (disk.start().await, transcript.id().into());
        assert_eq!(history.old_copies().count(&id).await, 0);
        assert!(
            follower
                .drop_old_copies(&id)
                .await
                .unwrap_err()
                .to_string()
                .contains("only complete version")
        );
        disk.restore(transcript.id(), FROM_VAULT).await.unwrap();
        assert_eq!(text(&path), transcript.text());
    }
}

#[tokio::test]
async fn the_copies_of_zeroed_companions_are_kept_and_come_back_when_asked_for() {
    let (disk, transcript, path) = with_secret().await;
    let files = ["subagents/agent-a.jsonl", "tool-results/a.txt"].map(|name| {
        disk.home
            .write(path.with_extension("").join(name), transcript.text())
    });
    disk.sync().await;
    for file in &files {
        fs::write(file, [0; 99]).unwrap();
    }
    disk.sync().await;
    disk.start()
        .await
        .1
        .drop_old_copies(&transcript.id().into())
        .await
        .unwrap();
    fs::remove_dir_all(path.with_extension("")).unwrap();
    disk.restore(transcript.id(), FROM_VAULT).await.unwrap();
    assert_eq!(
        files.map(|file| text(&file)),
        [transcript.text(), transcript.text()]
    );
}

#[tokio::test]
async fn a_damaged_copy_from_before_an_edit_is_repaired_only_with_consent_to_its_text() {
    let (disk, transcript, path) = with_secret().await;
    let damaged = transcript.turn("more").truncated("\"more\"");
    disk.home.save(&damaged);
    disk.sync().await;
    fs::write(&path, damaged.text().replace(SECRET, "x")).unwrap();
    disk.read_through(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    disk.assert_refused(damaged.id(), "before the edit", &[Remedy::FromVault])
        .await;
    let refusal = disk
        .history()
        .await
        .repairs()
        .repair(disk.subject(damaged.id(), UNASKED).await)
        .await
        .unwrap_err();
    assert_eq!(
        (refusal.code(), disk.home.files(".claude").count()),
        (RefusalCode::OutdatedCopy, 0)
    );
    assert_eq!(
        disk.restore(damaged.id(), FROM_VAULT).await.unwrap().turns,
        3
    );
}

#[tokio::test]
async fn reading_the_vault_again_does_not_bring_back_a_redacted_title() {
    for (depth, loses_database) in [
        (Depth::Fast, false),
        (Depth::Vault, false),
        (Depth::Vault, true),
    ] {
        let transcript = Transcript::of("/shop", &[SECRET]);
        let mut disk = Disk::with(&[&transcript]).await;
        disk.sync().await;
        let path = disk.home.transcript(transcript.id());
        fs::write(&path, transcript.text().replace(SECRET, "x")).unwrap();
        disk.read_through(depth).await;
        fs::remove_file(&path).unwrap();
        if loses_database {
            disk.lose_database().await;
        } else {
            // This is the state after an upgrade from 0.1.0, which recorded no edits.
            let upgrade = "UPDATE bookmarks SET length = 0, changed = 0; DELETE FROM seen_versions";
            sqlx::raw_sql(upgrade)
                .execute(&mut disk.connect().await)
                .await
                .unwrap();
        }
        assert_eq!(disk.scan().await[transcript.id()].facts.title(), Some("x"));
    }
}

#[tokio::test]
async fn an_edited_transcript_gets_its_copy_later_if_the_first_try_failed_or_was_skipped() {
    for is_skipped in [true, false] {
        let (mut disk, transcript, path) = with_secret().await;
        fs::write(&path, EDITS[0](&transcript)).unwrap();
        if is_skipped {
            disk.policy.scope = VaultScope::Off;
            disk.sync().await;
            disk.policy.scope = VaultScope::All;
        } else {
            let obstacle = disk
                .home
                .folder(&format!("vault/claude/{}.jsonl.part", transcript.id()));
            disk.start()
                .await
                .1
                .refresh(Depth::Vault)
                .await
                .unwrap_err();
            fs::remove_dir(obstacle).unwrap();
        }
        disk.sync().await;
        assert_eq!(disk.sync().await.sessions_proved, 0);
        fs::remove_file(&path).unwrap();
        disk.restore(transcript.id(), ACCEPT).await.unwrap();
        assert_eq!(text(&path), EDITS[0](&transcript));
    }
}

/// An edit far from a file's end shows only in a full comparison, which then makes another copy.
#[tokio::test]
async fn the_growing_files_of_a_live_session_are_compared_in_full_only_once_it_is_at_rest() {
    let (disk, transcript, path) = with_secret().await;
    let subagent = disk.home.write(
        path.with_extension("").join("subagents/agent-a.jsonl"),
        transcript.text(),
    );
    fs::write(&path, transcript.text().replace("noted", "known")).unwrap();
    disk.sync().await;
    assert_eq!(
        disk.copies().len(),
        3,
        "two of the transcript, and one of the subagent's file"
    );

    let announcement = format!(r#"{{"sessionId":"{}"}}"#, transcript.id());
    let holder = disk.home.write(
        format!(".claude/sessions/{}.json", std::process::id()),
        announcement,
    );
    let grown = EDITS[1](&transcript.clone().turn("more"));
    for file in [&path, &subagent] {
        fs::write(file, &grown).unwrap();
    }
    disk.sync().await;
    assert_eq!(
        (disk.sync().await.bytes_vaulted, disk.copies().len()),
        (0, 3)
    );

    fs::remove_file(holder).unwrap();
    disk.sync().await;
    assert_eq!(
        (disk.sync().await.bytes_vaulted, disk.copies().len()),
        (0, 5)
    );
    fs::remove_dir_all(disk.home.path(".claude/projects")).unwrap();
    disk.restore(transcript.id(), ACCEPT).await.unwrap();
    assert_eq!([text(&path), text(&subagent)], [grown.as_str(); 2]);
}

/// A copy that was read would be counted here, because it can no longer be unpacked.
#[tokio::test]
async fn counting_old_copies_does_not_read_the_copy_of_a_transcript_that_has_only_grown() {
    let (disk, transcript, _) = with_secret().await;
    let copy = disk.copies().remove(0);
    let mut bytes = fs::read(&copy).unwrap();
    bytes[40] ^= 0xff;
    fs::write(copy, bytes).unwrap();
    disk.home.save(&transcript.clone().turn("more"));
    assert_eq!(
        disk.history()
            .await
            .old_copies()
            .count(&transcript.id().into())
            .await,
        0
    );
}

#[tokio::test]
async fn the_only_whole_copy_is_not_counted_as_old_before_a_proof_has_seen_the_damage() {
    let rollout = Rollout::new("/shop").turn("one").turn("two");
    let disk = Disk::with_rollouts(&[&rollout]).await;
    disk.sync().await;
    let (text, id) = (rollout.text(), rollout.id().into());
    let reply = text.lines().find(|line| line.contains("ONE")).unwrap();
    fs::write(
        disk.home.rollout(rollout.id()),
        text.replace(reply, &reply[..70]),
    )
    .unwrap();
    for depth in [Depth::Fast, Depth::Vault] {
        assert_eq!(disk.history().await.old_copies().count(&id).await, 0);
        disk.read_through(depth).await;
    }
    assert_eq!(disk.history().await.old_copies().count(&id).await, 0);
}
