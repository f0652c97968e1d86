//! Text that the user has removed from a session's files never comes back by itself.

use std::fs;
use std::path::PathBuf;

use pretty_assertions::assert_eq;
use smoor_core::{RefusalCode, Remedy};
use smoor_history::{Depth, VaultScope};
use smoor_testkit::{Rollout, Transcript};

use super::{ACCEPT, FROM_VAULT, NO_CONSENT, text};
use crate::fixture::Fixture;

const SECRET: &str = "hunter2";
/// Four ways to edit a secret out of a transcript: replacing it with a shorter text, an equally
/// long text or a longer text, and cutting the transcript before the secret's turn.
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

/// Saves and syncs a transcript that contains the secret. The secret is so far from the end of the
/// file that comparing only the last bytes does not reveal an edit.
async fn with_secret() -> (Fixture, Transcript, PathBuf) {
    let transcript = Transcript::of("/shop", &["one"])
        .prompt(SECRET)
        .reply("noted")
        .turn(&"filler ".repeat(300));
    let fixture = Fixture::new().await;
    let path = fixture.home.save(&transcript);
    fixture.sync().await;
    (fixture, transcript, path)
}

impl Fixture {
    fn vault_has_secret(&self) -> bool {
        let decompressed = |copy: &PathBuf| {
            String::from_utf8(zstd::decode_all(&fs::read(copy).unwrap()[..]).unwrap())
        };
        self.copies()
            .iter()
            .any(|copy| decompressed(copy).unwrap().contains(SECRET))
    }
}

#[tokio::test]
async fn a_copy_from_before_an_edit_that_only_a_scan_saw_comes_back_only_when_asked_for() {
    for edit in EDITS {
        let (fixture, transcript, path) = with_secret().await;
        fs::write(&path, edit(&transcript)).unwrap();
        fixture.scan_to(Depth::Fast).await;
        fs::remove_file(&path).unwrap();
        fixture
            .assert_refused(transcript.id(), "before the edit", &[Remedy::FromVault])
            .await;
        assert_eq!(
            fixture
                .restore(transcript.id(), ACCEPT)
                .await
                .unwrap_err()
                .code(),
            RefusalCode::OutdatedCopy
        );
        assert!(!path.exists());

        fixture.restore(transcript.id(), FROM_VAULT).await.unwrap();
        fs::remove_file(&path).unwrap();
        fixture.restore(transcript.id(), NO_CONSENT).await.unwrap();
        assert_eq!(text(&path), transcript.text());
    }
}

#[tokio::test]
async fn an_edited_transcript_that_is_deleted_comes_back_with_the_edit() {
    for edit in EDITS {
        let (fixture, transcript, path) = with_secret().await;
        fs::write(&path, edit(&transcript)).unwrap();
        fixture.sync().await;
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
        fixture
            .assert_refused(transcript.id(), words, &remedies)
            .await;
        fs::remove_file(&path).unwrap();
        fixture
            .assert_refused(transcript.id(), words, &remedies)
            .await;
        fixture.restore(transcript.id(), ACCEPT).await.unwrap();
        assert_eq!(text(&path), edit(&transcript));
    }
}

#[tokio::test]
async fn after_an_accepted_edit_the_old_text_stays_away_whether_or_not_the_vault_has_the_new() {
    for (edit, scope) in EDITS
        .into_iter()
        .flat_map(|edit| [(edit, VaultScope::All), (edit, VaultScope::Off)])
    {
        let (mut fixture, transcript, path) = with_secret().await;
        fixture.policy.scope = scope;
        fs::write(&path, edit(&transcript)).unwrap();
        fixture.restore(transcript.id(), ACCEPT).await.unwrap();
        fixture.sync().await;
        fs::remove_file(&path).unwrap();
        if scope == VaultScope::Off {
            fixture
                .assert_refused(transcript.id(), "before the edit", &[Remedy::FromVault])
                .await;
        } else {
            fixture.restore(transcript.id(), NO_CONSENT).await.unwrap();
            assert_eq!(text(&path), edit(&transcript));
        }
    }
}

#[tokio::test]
async fn an_edit_that_keeps_the_length_is_noticed_even_if_a_turn_was_added_before_smoor_looked() {
    let (fixture, transcript, path) = with_secret().await;
    let edited = EDITS[1](&transcript.clone().turn("more"));
    fs::write(&path, &edited).unwrap();
    fixture.sync().await;
    fs::remove_file(&path).unwrap();
    assert!(fixture.restore(transcript.id(), NO_CONSENT).await.is_err());
    fixture.restore(transcript.id(), ACCEPT).await.unwrap();
    assert_eq!(text(&path), edited);
}

#[tokio::test]
async fn a_file_that_was_rewritten_unchanged_comes_back_without_consent() {
    let (fixture, transcript, path) = with_secret().await;
    fixture.home.save(&transcript);
    fixture.scan_to(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    assert_eq!(
        fixture
            .restore(transcript.id(), NO_CONSENT)
            .await
            .unwrap()
            .turns,
        3
    );
    assert_eq!(
        fixture
            .history()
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
        let (fixture, transcript, path) = with_secret().await;
        let result = fixture
            .home
            .write(path.with_extension("").join("tool-results/a.txt"), &before);
        fixture.sync().await;
        fs::write(&result, &after).unwrap();
        fixture.sync().await;
        fs::remove_file(&result).unwrap();
        fixture.restore(transcript.id(), NO_CONSENT).await.unwrap();
        assert_eq!(text(&result), after);
    }
}

#[tokio::test]
async fn a_subagents_file_whose_only_copy_is_from_before_an_edit_is_left_out_and_named() {
    let (fixture, transcript, path) = with_secret().await;
    let subagent = fixture.home.write(
        path.with_extension("").join("subagents/agent-a.jsonl"),
        transcript.text(),
    );
    fixture.sync().await;
    fs::write(&subagent, EDITS[1](&transcript)).unwrap();
    fixture.scan_to(Depth::Fast).await;
    fs::remove_file(&subagent).unwrap();
    let notes = fixture
        .restore(transcript.id(), NO_CONSENT)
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
    let fixture = Fixture::with_rollouts(&[&parent, &fork]).await;
    fixture.sync().await;
    let path = fixture.home.rollout(parent.id());
    fs::write(&path, parent.text().replace(SECRET, "xxxxxxx")).unwrap();
    fixture.scan_to(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    fixture
        .assert_refused(fork.id(), "before the edit", &[Remedy::FromVault])
        .await;
    fixture.restore(fork.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), parent.text());
}

#[tokio::test]
async fn dropping_old_copies_removes_the_old_text_and_keeps_the_only_copy_of_the_current() {
    for (edit, is_deleted) in EDITS
        .into_iter()
        .flat_map(|edit| [(edit, false), (edit, true)])
    {
        let (fixture, transcript, path) = with_secret().await;
        let id = transcript.id().into();
        fs::write(&path, transcript.clone().truncated("ONE").text()).unwrap();
        let refusal = fixture
            .worker()
            .await
            .drop_old_copies(&id)
            .await
            .unwrap_err();
        assert_eq!(
            (refusal.code(), fixture.vault_has_secret()),
            (RefusalCode::Damaged, true)
        );
        fixture.restore(transcript.id(), FROM_VAULT).await.unwrap();

        fs::write(&path, edit(&transcript)).unwrap();
        if is_deleted {
            fixture.sync().await;
            fs::remove_file(&path).unwrap();
        }
        let (history, worker) = fixture.start().await;
        assert_eq!(
            history.old_copies().count(&id).await,
            2,
            "one in the vault, and the damaged file that was set aside"
        );
        worker.drop_old_copies(&id).await.unwrap();
        let set_aside = fixture.home.files("set-aside").count();
        assert_eq!(
            (
                history.old_copies().count(&id).await,
                fixture.vault_has_secret(),
                set_aside
            ),
            (0, false, 0)
        );

        fixture.restore(transcript.id(), NO_CONSENT).await.unwrap();
        fs::remove_file(&path).unwrap();
        fixture.restore(transcript.id(), NO_CONSENT).await.unwrap();
        assert_eq!(text(&path), edit(&transcript));
    }
}

#[tokio::test]
async fn the_only_complete_copy_is_not_dropped_after_a_damaged_transcript_is_deleted() {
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
        let (fixture, transcript, path) = with_secret().await;
        fs::write(&path, damage(&transcript)).unwrap();
        fixture.scan_to(depth).await;
        fs::remove_file(&path).unwrap();
        let ((history, worker), id) = (fixture.start().await, transcript.id().into());
        assert_eq!(history.old_copies().count(&id).await, 0);
        assert!(
            worker
                .drop_old_copies(&id)
                .await
                .unwrap_err()
                .to_string()
                .contains("only complete version")
        );
        fixture.restore(transcript.id(), FROM_VAULT).await.unwrap();
        assert_eq!(text(&path), transcript.text());
    }
}

#[tokio::test]
async fn the_copies_of_zeroed_companions_are_kept_and_come_back_when_asked_for() {
    let (fixture, transcript, path) = with_secret().await;
    let files = ["subagents/agent-a.jsonl", "tool-results/a.txt"].map(|name| {
        fixture
            .home
            .write(path.with_extension("").join(name), transcript.text())
    });
    fixture.sync().await;
    for file in &files {
        fs::write(file, [0; 99]).unwrap();
    }
    fixture.sync().await;
    fixture
        .worker()
        .await
        .drop_old_copies(&transcript.id().into())
        .await
        .unwrap();
    fs::remove_dir_all(path.with_extension("")).unwrap();
    fixture.restore(transcript.id(), FROM_VAULT).await.unwrap();
    assert_eq!(
        files.map(|file| text(&file)),
        [transcript.text(), transcript.text()]
    );
}

#[tokio::test]
async fn a_damaged_copy_from_before_an_edit_is_repaired_only_with_consent_to_its_text() {
    let (fixture, transcript, path) = with_secret().await;
    let damaged = transcript.turn("more").truncated("\"more\"");
    fixture.home.save(&damaged);
    fixture.sync().await;
    fs::write(&path, damaged.text().replace(SECRET, "x")).unwrap();
    fixture.scan_to(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    fixture
        .assert_refused(damaged.id(), "before the edit", &[Remedy::FromVault])
        .await;
    let refusal = fixture
        .history()
        .await
        .repairs()
        .repair(fixture.restore_request(damaged.id(), NO_CONSENT).await)
        .await
        .unwrap_err();
    assert_eq!(
        (refusal.code(), fixture.home.files(".claude").count()),
        (RefusalCode::OutdatedCopy, 0)
    );
    assert_eq!(
        fixture
            .restore(damaged.id(), FROM_VAULT)
            .await
            .unwrap()
            .turns,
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
        let mut fixture = Fixture::with(&[&transcript]).await;
        fixture.sync().await;
        let path = fixture.home.transcript(transcript.id());
        fs::write(&path, transcript.text().replace(SECRET, "x")).unwrap();
        fixture.scan_to(depth).await;
        fs::remove_file(&path).unwrap();
        if loses_database {
            fixture.lose_database().await;
        } else {
            // This is the state after an upgrade from 0.1.0, which recorded no edits.
            let upgrade = "UPDATE bookmarks SET length = 0, changed = 0; DELETE FROM seen_versions";
            sqlx::raw_sql(upgrade)
                .execute(&mut fixture.connect().await)
                .await
                .unwrap();
        }
        assert_eq!(
            fixture.summaries().await[transcript.id()].facts.title(),
            Some("x")
        );
    }
}

#[tokio::test]
async fn an_edited_transcript_gets_its_copy_later_if_the_first_try_failed_or_was_skipped() {
    for is_skipped in [true, false] {
        let (mut fixture, transcript, path) = with_secret().await;
        fs::write(&path, EDITS[0](&transcript)).unwrap();
        if is_skipped {
            fixture.policy.scope = VaultScope::Off;
            fixture.sync().await;
            fixture.policy.scope = VaultScope::All;
        } else {
            let obstacle = fixture
                .home
                .folder(&format!("vault/claude/{}.jsonl.part", transcript.id()));
            fixture
                .worker()
                .await
                .refresh(Depth::Vault)
                .await
                .unwrap_err();
            fs::remove_dir(obstacle).unwrap();
        }
        fixture.sync().await;
        assert_eq!(fixture.sync().await.sessions_proved, 0);
        fs::remove_file(&path).unwrap();
        fixture.restore(transcript.id(), ACCEPT).await.unwrap();
        assert_eq!(text(&path), EDITS[0](&transcript));
    }
}

/// An edit far from a file's end shows only when the whole file is compared with its vault copy.
/// That comparison then makes another copy.
#[tokio::test]
async fn the_growing_files_of_an_open_session_are_compared_in_full_only_once_it_closes() {
    let (fixture, transcript, path) = with_secret().await;
    let subagent = fixture.home.write(
        path.with_extension("").join("subagents/agent-a.jsonl"),
        transcript.text(),
    );
    fs::write(&path, transcript.text().replace("noted", "known")).unwrap();
    fixture.sync().await;
    assert_eq!(
        fixture.copies().len(),
        3,
        "two of the transcript, and one of the subagent's file"
    );

    let announcement = format!(r#"{{"sessionId":"{}"}}"#, transcript.id());
    let holder = fixture.home.write(
        format!(".claude/sessions/{}.json", std::process::id()),
        announcement,
    );
    let grown = EDITS[1](&transcript.clone().turn("more"));
    for file in [&path, &subagent] {
        fs::write(file, &grown).unwrap();
    }
    fixture.sync().await;
    assert_eq!(
        (fixture.sync().await.bytes_vaulted, fixture.copies().len()),
        (0, 3)
    );

    fs::remove_file(holder).unwrap();
    fixture.sync().await;
    assert_eq!(
        (fixture.sync().await.bytes_vaulted, fixture.copies().len()),
        (0, 5)
    );
    fs::remove_dir_all(fixture.home.path(".claude/projects")).unwrap();
    fixture.restore(transcript.id(), ACCEPT).await.unwrap();
    assert_eq!([text(&path), text(&subagent)], [grown.as_str(); 2]);
}

/// The test corrupts the vault copy, so that reading the copy would make it count as old.
#[tokio::test]
async fn counting_old_copies_does_not_read_the_copy_of_a_transcript_that_has_only_grown() {
    let (fixture, transcript, _) = with_secret().await;
    let copy = fixture.copies().remove(0);
    let mut bytes = fs::read(&copy).unwrap();
    bytes[40] ^= 0xff;
    fs::write(copy, bytes).unwrap();
    fixture.home.save(&transcript.clone().turn("more"));
    assert_eq!(
        fixture
            .history()
            .await
            .old_copies()
            .count(&transcript.id().into())
            .await,
        0
    );
}

#[tokio::test]
async fn the_only_complete_copy_is_not_counted_as_old_before_a_proof_has_seen_the_damage() {
    let rollout = Rollout::new("/shop").turn("one").turn("two");
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    fixture.sync().await;
    let (text, id) = (rollout.text(), rollout.id().into());
    let reply = text.lines().find(|line| line.contains("ONE")).unwrap();
    fs::write(
        fixture.home.rollout(rollout.id()),
        text.replace(reply, &reply[..70]),
    )
    .unwrap();
    for depth in [Depth::Fast, Depth::Vault] {
        assert_eq!(fixture.history().await.old_copies().count(&id).await, 0);
        fixture.scan_to(depth).await;
    }
    assert_eq!(fixture.history().await.old_copies().count(&id).await, 0);
}
