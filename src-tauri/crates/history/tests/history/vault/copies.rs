//! How copies are made, and how they replace a transcript that is gone or damaged.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_core::{RefusalCode, Remedy};
use smoor_history::Depth;
use smoor_testkit::{Rollout, Transcript};

use super::{ACCEPT, FROM_VAULT, NO_CONSENT, incompressible_text, text};
use crate::fixture::Fixture;

/// Saves a transcript with these user messages, and lets Smoor copy and prove it.
async fn synced(prompts: &[&str]) -> (Fixture, Transcript, std::path::PathBuf) {
    let (fixture, transcript) = (Fixture::new().await, Transcript::of("/shop", prompts));
    let path = fixture.home.save(&transcript);
    assert_eq!(fixture.sync().await.sessions_proved, 1);
    (fixture, transcript, path)
}

#[tokio::test]
async fn only_what_is_new_is_appended_and_nothing_twice() {
    let (fixture, transcript, _) = synced(&[&incompressible_text(200_000)]).await;
    let before = fs::read(&fixture.copies()[0]).unwrap();
    let again = fixture.sync().await;
    assert_eq!((again.bytes_vaulted, again.sessions_proved), (0, 0));

    fixture.home.save(&transcript.turn("two"));
    assert!((1..1_500).contains(&fixture.sync().await.bytes_vaulted));
    assert!(fs::read(&fixture.copies()[0]).unwrap().starts_with(&before));
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (
            fixture.copies().len(),
            mode(&fixture.copies()[0]),
            mode(&fixture.home.path("vault"))
        ),
        (1, 0o600, 0o700)
    );
}

#[tokio::test]
async fn a_session_comes_back_with_its_companions_even_without_the_database() {
    let (mut fixture, transcript, path) = synced(&["one"]).await;
    let result = fixture.home.write(
        path.with_extension("").join("tool-results/a.txt"),
        "a long result",
    );
    let meta = fixture.home.write(
        path.with_extension("").join("subagents/a.meta.json"),
        "running",
    );
    fixture.sync().await;
    fs::write(&meta, "finished").unwrap();
    fixture.sync().await;
    fs::write(&result, [0; 13]).unwrap();
    fixture.sync().await;
    fs::remove_dir_all(fixture.home.path(".claude")).unwrap();

    fixture.lose_database().await;
    let request = fixture.restore_request(transcript.id(), NO_CONSENT).await;
    assert_eq!(
        (
            fixture.summaries().await[transcript.id()].facts.title(),
            fixture.row().await.requests
        ),
        (Some("one"), 1)
    );
    assert!(
        fixture
            .history()
            .await
            .prover()
            .check(request.clone())
            .await
            .unwrap()
            .is_in_vault
            && !path.exists()
    );
    fixture
        .history()
        .await
        .prover()
        .prove(request)
        .await
        .unwrap();
    assert_eq!(
        [&path, &result, &meta].map(|file| text(file)),
        [&transcript.text(), "a long result", "finished"]
    );
}

#[tokio::test]
async fn a_damaged_or_edited_file_never_replaces_the_copy_and_is_set_aside_only_on_request() {
    let (fixture, transcript, path) = synced(&["one", "two", "three"]).await;
    let cut = transcript.clone().without("THREE").without("three").text();
    for (worse, words, remedies) in [
        (String::new(), "no conversation", &[Remedy::FromVault][..]),
        (
            transcript.clone().truncated("TWO").text(),
            "line 4",
            &[Remedy::FromVault, Remedy::Repair],
        ),
        (
            transcript.text().replace("ONE", "\0\0\0"),
            "line 2",
            &[Remedy::FromVault, Remedy::Repair],
        ),
        (
            transcript.text().replace("ONE", "UNO"),
            "was edited",
            &[Remedy::Accept, Remedy::FromVault],
        ),
        (
            cut,
            "It has 2 turns, down from 3. The vault has a verified copy with 3 turns",
            &[Remedy::FromVault, Remedy::Accept],
        ),
    ] {
        fs::write(&path, &worse).unwrap();
        fixture.sync().await;
        fixture
            .assert_refused(transcript.id(), words, remedies)
            .await;
        assert_eq!(text(&path), worse);

        let notes = fixture
            .restore(transcript.id(), FROM_VAULT)
            .await
            .unwrap()
            .notes;
        let aside = fixture.home.files("set-aside").last().unwrap();
        assert_eq!((text(&path), text(&aside)), (transcript.text(), worse));
        assert!(
            notes
                .iter()
                .any(|note| note.contains(aside.to_str().unwrap())),
            "{notes:?}"
        );
        assert_eq!(
            fixture
                .restore(transcript.id(), NO_CONSENT)
                .await
                .unwrap()
                .turns,
            3
        );
    }
}

#[tokio::test]
async fn damage_that_was_appended_is_cut_off_again() {
    let (fixture, transcript, path) = synced(&["one"]).await;
    fixture
        .home
        .save(&transcript.clone().turn("two").truncated("\"two\""));
    fixture.sync().await;
    fs::remove_file(&path).unwrap();
    fixture
        .assert_refused(
            transcript.id(),
            "verified copy with 1 turn.",
            &[Remedy::FromVault, Remedy::Repair],
        )
        .await;
    let notes = fixture
        .restore(transcript.id(), FROM_VAULT)
        .await
        .unwrap()
        .notes;
    assert_eq!(
        (text(&path), notes[0].contains("ends before")),
        (transcript.text(), true)
    );
}

#[tokio::test]
async fn a_conversation_that_continued_in_a_cut_file_gets_a_second_copy() {
    for consent in [FROM_VAULT, ACCEPT] {
        let (fixture, transcript, path) = synced(&["one", "two"]).await;
        let continued = transcript
            .clone()
            .after("ONE")
            .without("TWO")
            .without("two")
            .turn("other")
            .turn("more");
        fixture.home.save(&continued);
        fixture.sync().await;
        fs::remove_file(&path).unwrap();
        fixture
            .assert_refused(
                transcript.id(),
                "was edited",
                &[Remedy::Accept, Remedy::FromVault],
            )
            .await;
        fixture.restore(transcript.id(), consent).await.unwrap();
        assert_eq!(
            text(&path),
            if consent.from_vault {
                transcript.text()
            } else {
                continued.text()
            }
        );
    }
}

#[tokio::test]
async fn a_copy_that_is_behind_what_a_scan_saw_is_refused() {
    let (fixture, transcript, path) = synced(&["one"]).await;
    fixture.home.save(&transcript.clone().turn("two"));
    fixture.scan_to(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    fixture
        .assert_refused(
            transcript.id(),
            "lacks part of what Smoor last saw. The copy has 1 turn.",
            &[Remedy::Accept],
        )
        .await;
    assert!(!path.exists());
}

#[tokio::test]
async fn a_damaged_copy_is_refused_and_is_replaced_while_the_original_is_intact() {
    let (fixture, transcript, path) = synced(&["one"]).await;
    let copy = fixture.copies().remove(0);
    let mut bytes = fs::read(&copy).unwrap();
    bytes[40] ^= 0xff;
    fs::remove_file(&path).unwrap();
    for (damaged, words) in [
        (&bytes[..100], "is damaged"),
        (&bytes[..], "the vault's copy cannot be decompressed"),
    ] {
        fs::write(&copy, damaged).unwrap();
        fixture.assert_refused(transcript.id(), words, &[]).await;
        assert!(!path.exists());
    }

    fixture.home.save(&transcript);
    fixture.sync().await;
    fs::remove_file(&path).unwrap();
    fixture.restore(transcript.id(), NO_CONSENT).await.unwrap();
    assert_eq!(
        (text(&path), fixture.copies().len()),
        (transcript.text(), 1)
    );
}

#[tokio::test]
async fn a_cached_verdict_holds_only_while_its_files_are_unchanged() {
    let (fixture, transcript, path) = synced(&["one"]).await;
    let cached = async || {
        fixture
            .history()
            .await
            .prover()
            .cached_verdicts(&[transcript.id().into()])
            .await
            .unwrap()
            .into_values()
            .next()
    };
    assert_eq!(cached().await.unwrap().message, "1 turn, verified");
    fs::remove_file(&path).unwrap();
    assert_eq!(cached().await, None);
    fixture.sync().await;
    assert_eq!(
        cached().await.unwrap().message,
        "1 turn, verified in the vault"
    );
    fs::remove_dir_all(fixture.home.path("vault")).unwrap();
    fixture.sync().await;
    assert_eq!(cached().await.unwrap().reason, Some(RefusalCode::Missing));
}

#[tokio::test]
async fn a_tool_result_that_expired_before_its_transcript_is_put_back_by_the_next_restore() {
    let (fixture, transcript, path) = synced(&["one"]).await;
    let result = fixture.home.write(
        path.with_extension("").join("tool-results/a.txt"),
        "a long result",
    );
    fixture.sync().await;
    fs::remove_dir_all(path.with_extension("")).unwrap();
    assert!(
        fixture
            .restore(transcript.id(), NO_CONSENT)
            .await
            .unwrap()
            .notes[0]
            .contains("subagent file was put back")
    );
    assert_eq!(text(&result), "a long result");
}

#[tokio::test]
async fn the_valid_prefix_of_a_corrupt_only_copy_is_offered() {
    let (fixture, transcript, path) = synced(&["one"]).await;
    let copy = fixture.copies().remove(0);
    let first_update = fs::read(&copy).unwrap().len();
    fixture.home.save(&transcript.clone().turn("two"));
    fixture.sync().await;
    let mut bytes = fs::read(&copy).unwrap();
    bytes[first_update + 40] ^= 0xff;
    fs::write(&copy, bytes).unwrap();
    fs::remove_file(&path).unwrap();
    fixture
        .assert_refused(
            transcript.id(),
            "verified copy with 1 turn",
            &[Remedy::FromVault],
        )
        .await;
    fixture.restore(transcript.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), transcript.text());
}

#[tokio::test]
async fn a_backup_is_accepted_although_only_a_damaged_version_of_it_was_scanned() {
    let (fixture, transcript, _) = synced(&["one"]).await;
    let backup = transcript.turn("two").turn("three");
    fixture.home.save(&backup.clone().without("TWO"));
    fixture.sync().await;
    fixture.home.save(&backup);
    assert_eq!(
        fixture
            .restore(backup.id(), NO_CONSENT)
            .await
            .unwrap()
            .turns,
        3
    );
}

#[tokio::test]
async fn a_repair_reports_lost_turns_and_gets_a_new_id_after_its_copy_is_forgotten() {
    let (fixture, transcript, path) = synced(&["one", "two", "three"]).await;
    fs::write(
        &path,
        transcript
            .clone()
            .without("THREE")
            .without("three")
            .truncated("TWO")
            .text(),
    )
    .unwrap();
    fixture
        .assert_refused(
            transcript.id(),
            "had at least 3 turns",
            &[Remedy::FromVault, Remedy::Repair],
        )
        .await;
    let repair = async || {
        fixture
            .history()
            .await
            .repairs()
            .repair(fixture.restore_request(transcript.id(), NO_CONSENT).await)
            .await
            .unwrap()
    };
    let copy = repair().await;
    assert!(
        fixture
            .restore(copy.as_str(), NO_CONSENT)
            .await
            .unwrap()
            .notes
            .concat()
            .contains("had at least 3 turns")
    );

    fixture.sync().await;
    let vault_copy = fixture
        .copies()
        .into_iter()
        .find(|file| file.to_str().unwrap().contains(copy.as_str()))
        .unwrap();
    fs::write(vault_copy, "no label").unwrap();
    fixture.worker().await.forget(copy.clone()).await.unwrap();
    assert!(!fixture.has_copy(copy.as_str()) && repair().await != copy);
}

#[tokio::test]
async fn a_rollout_that_codex_has_migrated_is_accepted_unless_it_lost_a_turn() {
    let shorter = Rollout::new("/shop").turn("one");
    let complete = shorter.clone().turn("two");
    let fixture = Fixture::with_rollouts(&[&complete.clone().unnumbered()]).await;
    fixture.sync().await;
    fixture.home.save_rollout(&shorter);
    fixture
        .assert_refused(
            complete.id(),
            "has 1 turn, down from 2",
            &[Remedy::Accept, Remedy::FromVault],
        )
        .await;
    fixture.home.save_rollout(&complete);
    fixture.sync().await;
    assert_eq!(
        fixture
            .restore(complete.id(), NO_CONSENT)
            .await
            .unwrap()
            .turns,
        2
    );
}

#[tokio::test]
async fn a_repair_that_saves_every_turn_says_so_until_the_next_turn() {
    let (fixture, transcript, path) = synced(&["one", "two"]).await;
    fs::write(&path, transcript.clone().truncated("ONE").text()).unwrap();
    let copy = fixture
        .history()
        .await
        .repairs()
        .repair(fixture.restore_request(transcript.id(), NO_CONSENT).await)
        .await
        .unwrap();
    let notes = fixture
        .restore(copy.as_str(), NO_CONSENT)
        .await
        .unwrap()
        .notes;
    assert!(
        notes.concat().contains("Every prompt was recovered"),
        "{notes:?}"
    );

    let (path, longer) = (
        fixture.home.transcript(copy.as_str()),
        transcript.clone().turn("three").text(),
    );
    let turn = longer[transcript.text().len()..].replace(transcript.id(), copy.as_str());
    fs::write(&path, text(&path) + &turn).unwrap();
    let complete = fixture.restore(copy.as_str(), NO_CONSENT).await.unwrap();
    assert_eq!((complete.turns, complete.notes), (3, Vec::<String>::new()));
}
