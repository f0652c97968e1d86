use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use smoor_core::{RefusalCode, Remedy};
use smoor_history::Depth;
use smoor_testkit::{Rollout, Transcript};

use super::{ACCEPT, FROM_VAULT, UNASKED, noise, text};
use crate::disk::Disk;

async fn synced(prompts: &[&str]) -> (Disk, Transcript, std::path::PathBuf) {
    let (disk, transcript) = (Disk::new().await, Transcript::of("/shop", prompts));
    let path = disk.home.save(&transcript);
    assert_eq!(disk.sync().await.sessions_proved, 1);
    (disk, transcript, path)
}

#[tokio::test]
async fn only_what_is_new_is_appended_and_nothing_twice() {
    let (disk, transcript, _) = synced(&[&noise(200_000)]).await;
    let before = fs::read(&disk.copies()[0]).unwrap();
    let again = disk.sync().await;
    assert_eq!((again.bytes_vaulted, again.sessions_proved), (0, 0));

    disk.home.save(&transcript.turn("two"));
    assert!((1..1_500).contains(&disk.sync().await.bytes_vaulted));
    assert!(fs::read(&disk.copies()[0]).unwrap().starts_with(&before));
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        (
            disk.copies().len(),
            mode(&disk.copies()[0]),
            mode(&disk.home.path("vault"))
        ),
        (1, 0o600, 0o700)
    );
}

#[tokio::test]
async fn a_session_comes_back_with_its_companions_even_without_the_database() {
    let (mut disk, transcript, path) = synced(&["one"]).await;
    let result = disk.home.write(
        path.with_extension("").join("tool-results/a.txt"),
        "a long result",
    );
    let meta = disk.home.write(
        path.with_extension("").join("subagents/a.meta.json"),
        "running",
    );
    disk.sync().await;
    fs::write(&meta, "finished").unwrap();
    disk.sync().await;
    fs::write(&result, [0; 13]).unwrap();
    disk.sync().await;
    fs::remove_dir_all(disk.home.path(".claude")).unwrap();

    disk.lose_database().await;
    let subject = disk.subject(transcript.id(), UNASKED).await;
    assert_eq!(
        (
            disk.scan().await[transcript.id()].facts.title(),
            disk.row().await.requests
        ),
        (Some("one"), 1)
    );
    assert!(
        disk.history()
            .await
            .prover()
            .check(subject.clone())
            .await
            .unwrap()
            .is_in_vault
            && !path.exists()
    );
    disk.history().await.prover().prove(subject).await.unwrap();
    assert_eq!(
        [&path, &result, &meta].map(|file| text(file)),
        [&transcript.text(), "a long result", "finished"]
    );
}

#[tokio::test]
async fn a_worse_file_never_replaces_the_copy_and_is_set_aside_only_when_asked() {
    let (disk, transcript, path) = synced(&["one", "two", "three"]).await;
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
        disk.sync().await;
        disk.assert_refused(transcript.id(), words, remedies).await;
        assert_eq!(text(&path), worse);

        let notes = disk
            .restore(transcript.id(), FROM_VAULT)
            .await
            .unwrap()
            .notes;
        let aside = disk.home.files("set-aside").last().unwrap();
        assert_eq!((text(&path), text(&aside)), (transcript.text(), worse));
        assert!(
            notes
                .iter()
                .any(|note| note.contains(aside.to_str().unwrap())),
            "{notes:?}"
        );
        assert_eq!(
            disk.restore(transcript.id(), UNASKED).await.unwrap().turns,
            3
        );
    }
}

#[tokio::test]
async fn damage_that_was_appended_is_cut_off_again() {
    let (disk, transcript, path) = synced(&["one"]).await;
    disk.home
        .save(&transcript.clone().turn("two").truncated("\"two\""));
    disk.sync().await;
    fs::remove_file(&path).unwrap();
    disk.assert_refused(
        transcript.id(),
        "verified copy with 1 turn.",
        &[Remedy::FromVault, Remedy::Repair],
    )
    .await;
    let notes = disk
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
async fn a_conversation_that_went_on_in_a_cut_file_is_kept_beside_the_earlier_one() {
    for consent in [FROM_VAULT, ACCEPT] {
        let (disk, transcript, path) = synced(&["one", "two"]).await;
        let went_on = transcript
            .clone()
            .after("ONE")
            .without("TWO")
            .without("two")
            .turn("other")
            .turn("more");
        disk.home.save(&went_on);
        disk.sync().await;
        fs::remove_file(&path).unwrap();
        disk.assert_refused(
            transcript.id(),
            "was edited",
            &[Remedy::Accept, Remedy::FromVault],
        )
        .await;
        disk.restore(transcript.id(), consent).await.unwrap();
        assert_eq!(
            text(&path),
            if consent.from_vault {
                transcript.text()
            } else {
                went_on.text()
            }
        );
    }
}

#[tokio::test]
async fn a_copy_that_is_behind_what_a_scan_saw_is_not_passed_off_as_whole() {
    let (disk, transcript, path) = synced(&["one"]).await;
    disk.home.save(&transcript.clone().turn("two"));
    disk.read_through(Depth::Fast).await;
    fs::remove_file(&path).unwrap();
    disk.assert_refused(
        transcript.id(),
        "lacks part of what Smoor last saw. The copy has 1 turn.",
        &[Remedy::Accept],
    )
    .await;
    assert!(!path.exists());
}

#[tokio::test]
async fn a_damaged_copy_is_refused_and_is_made_anew_while_the_original_is_whole() {
    let (disk, transcript, path) = synced(&["one"]).await;
    let copy = disk.copies().remove(0);
    let mut bytes = fs::read(&copy).unwrap();
    bytes[40] ^= 0xff;
    fs::remove_file(&path).unwrap();
    for (damaged, words) in [
        (&bytes[..100], "is damaged"),
        (&bytes[..], "the vault's copy cannot be decompressed"),
    ] {
        fs::write(&copy, damaged).unwrap();
        disk.assert_refused(transcript.id(), words, &[]).await;
        assert!(!path.exists());
    }

    disk.home.save(&transcript);
    disk.sync().await;
    fs::remove_file(&path).unwrap();
    disk.restore(transcript.id(), UNASKED).await.unwrap();
    assert_eq!((text(&path), disk.copies().len()), (transcript.text(), 1));
}

#[tokio::test]
async fn a_cached_verdict_holds_only_while_its_files_are_unchanged() {
    let (disk, transcript, path) = synced(&["one"]).await;
    let cached = async || {
        disk.history()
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
    disk.sync().await;
    assert_eq!(
        cached().await.unwrap().message,
        "1 turn, verified in the vault"
    );
    fs::remove_dir_all(disk.home.path("vault")).unwrap();
    disk.sync().await;
    assert_eq!(cached().await.unwrap().reason, Some(RefusalCode::Missing));
}

#[tokio::test]
async fn a_tool_result_that_was_swept_by_its_own_age_comes_back_with_the_next_restore() {
    let (disk, transcript, path) = synced(&["one"]).await;
    let result = disk.home.write(
        path.with_extension("").join("tool-results/a.txt"),
        "a long result",
    );
    disk.sync().await;
    fs::remove_dir_all(path.with_extension("")).unwrap();
    assert!(
        disk.restore(transcript.id(), UNASKED).await.unwrap().notes[0]
            .contains("subagent file was put back")
    );
    assert_eq!(text(&result), "a long result");
}

#[tokio::test]
async fn what_comes_before_the_rot_in_a_sole_copy_is_offered() {
    let (disk, transcript, path) = synced(&["one"]).await;
    let copy = disk.copies().remove(0);
    let first_update = fs::read(&copy).unwrap().len();
    disk.home.save(&transcript.clone().turn("two"));
    disk.sync().await;
    let mut bytes = fs::read(&copy).unwrap();
    bytes[first_update + 40] ^= 0xff;
    fs::write(&copy, bytes).unwrap();
    fs::remove_file(&path).unwrap();
    disk.assert_refused(
        transcript.id(),
        "verified copy with 1 turn",
        &[Remedy::FromVault],
    )
    .await;
    disk.restore(transcript.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), transcript.text());
}

#[tokio::test]
async fn a_backup_is_accepted_though_only_its_damaged_twin_was_ever_read() {
    let (disk, transcript, _) = synced(&["one"]).await;
    let backup = transcript.turn("two").turn("three");
    disk.home.save(&backup.clone().without("TWO"));
    disk.sync().await;
    disk.home.save(&backup);
    assert_eq!(disk.restore(backup.id(), UNASKED).await.unwrap().turns, 3);
}

#[tokio::test]
async fn a_repair_owns_up_to_turns_that_the_file_no_longer_shows_and_a_forgotten_copy_is_made_anew()
{
    let (disk, transcript, path) = synced(&["one", "two", "three"]).await;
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
    disk.assert_refused(
        transcript.id(),
        "had at least 3 turns",
        &[Remedy::FromVault, Remedy::Repair],
    )
    .await;
    let repair = async || {
        disk.history()
            .await
            .repairs()
            .repair(disk.subject(transcript.id(), UNASKED).await)
            .await
            .unwrap()
    };
    let copy = repair().await;
    assert!(
        disk.restore(copy.as_str(), UNASKED)
            .await
            .unwrap()
            .notes
            .concat()
            .contains("had at least 3 turns")
    );

    disk.sync().await;
    let spoilt = disk
        .copies()
        .into_iter()
        .find(|it| it.to_str().unwrap().contains(copy.as_str()))
        .unwrap();
    fs::write(spoilt, "no label").unwrap();
    disk.start().await.1.forget(copy.clone()).await.unwrap();
    assert!(!disk.has_copy(copy.as_str()) && repair().await != copy);
}

#[tokio::test]
async fn a_rollout_that_codex_has_migrated_is_accepted_unless_it_lost_a_turn() {
    let shorter = Rollout::new("/shop").turn("one");
    let whole = shorter.clone().turn("two");
    let disk = Disk::with_rollouts(&[&whole.clone().unnumbered()]).await;
    disk.sync().await;
    disk.home.save_rollout(&shorter);
    disk.assert_refused(
        whole.id(),
        "has 1 turn, down from 2",
        &[Remedy::Accept, Remedy::FromVault],
    )
    .await;
    disk.home.save_rollout(&whole);
    disk.sync().await;
    assert_eq!(disk.restore(whole.id(), UNASKED).await.unwrap().turns, 2);
}

#[tokio::test]
async fn a_repair_that_saves_every_turn_says_so_and_its_account_ends_with_the_next_turn() {
    let (disk, transcript, path) = synced(&["one", "two"]).await;
    fs::write(&path, transcript.clone().truncated("ONE").text()).unwrap();
    let copy = disk
        .history()
        .await
        .repairs()
        .repair(disk.subject(transcript.id(), UNASKED).await)
        .await
        .unwrap();
    let notes = disk.restore(copy.as_str(), UNASKED).await.unwrap().notes;
    assert!(
        notes.concat().contains("Every prompt was saved"),
        "{notes:?}"
    );

    let (path, longer) = (
        disk.home.transcript(copy.as_str()),
        transcript.clone().turn("three").text(),
    );
    let turn = longer[transcript.text().len()..].replace(transcript.id(), copy.as_str());
    fs::write(&path, text(&path) + &turn).unwrap();
    let whole = disk.restore(copy.as_str(), UNASKED).await.unwrap();
    assert_eq!((whole.turns, whole.notes), (3, Vec::<String>::new()));
}
