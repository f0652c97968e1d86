//! A session belongs to the agent home that it was found in.

use std::fs;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use smoor_core::board::ProofRequest;
use smoor_core::{Refusal, RefusalCode, Remedy};
use smoor_testkit::{Rollout, Transcript};

use super::{FROM_VAULT, UNASKED, text};
use crate::disk::Disk;

const WORK: &str = "work/.claude";
const PERSONAL: &str = ".claude";

impl Disk {
    fn save_in(&self, home: &str, transcript: &Transcript) -> PathBuf {
        self.home.write(
            Path::new(home).join(transcript.relative_path()),
            transcript.text(),
        )
    }

    /// Restores a session, and returns the home that its agent would be started in.
    async fn home_of_restore(&self, id: &str, chosen: Option<&str>) -> Result<PathBuf, Refusal> {
        let subject = ProofRequest {
            home: chosen.map(|home| self.home.path(home)),
            ..self.subject(id, UNASKED).await
        };
        let history = self.history().await;
        history.prover().prove(subject.clone()).await?;
        let prover = history.prover();
        let proved = prover
            .proved_transcript(&subject.agent, &subject.id)
            .await?;
        let folder = self.home.path("");
        let command =
            proved
                .agent
                .launcher()
                .prepare_terminal(&subject.id, &proved.path, &folder, None)?;
        let (_, home) = command
            .get_envs()
            .find(|(name, _)| *name == "CLAUDE_CONFIG_DIR")
            .unwrap();
        Ok(Path::new(home.unwrap())
            .strip_prefix(self.home.path(""))
            .unwrap()
            .into())
    }
}

/// A session that Smoor has found in the work home, which is then no longer configured.
async fn found_at_work() -> (Disk, Transcript, PathBuf) {
    let (mut disk, transcript) = (Disk::new().await, Transcript::of("/shop", &["one", "two"]));
    let path = disk.save_in(WORK, &transcript);
    disk.home.folder(PERSONAL);
    disk.account = disk.home.path("work");
    disk.sync().await;
    disk.account = disk.home.path("");
    (disk, transcript, path)
}

#[tokio::test]
async fn a_home_that_is_no_longer_configured_is_still_read_and_gets_its_sessions_back() {
    for database in ["current", "from before homes were stored", "lost"] {
        let (mut disk, transcript, path) = found_at_work().await;
        match database {
            "current" => {}
            "lost" => disk.lose_database().await,
            _ => drop(
                sqlx::query("DELETE FROM session_homes")
                    .execute(&mut disk.connect().await)
                    .await
                    .unwrap(),
            ),
        }
        let longer = transcript.turn("three");
        disk.save_in(WORK, &longer);
        disk.sync().await;
        assert_eq!(disk.requests_of([longer.id()]).await, [3], "{database}");

        fs::remove_file(&path).unwrap();
        assert_eq!(
            disk.home_of_restore(longer.id(), None).await,
            Ok(WORK.into()),
            "{database}"
        );
        assert_eq!(
            (text(&path), disk.home.files(PERSONAL).count()),
            (longer.text(), 0)
        );
    }
}

#[tokio::test]
async fn a_session_whose_home_is_gone_goes_only_to_a_home_that_the_user_chooses() {
    let (disk, transcript, path) = found_at_work().await;
    let (id, result) = (
        transcript.id(),
        transcript
            .relative_path()
            .with_extension("")
            .join("tool-results/a.txt"),
    );
    disk.home.write(Path::new(WORK).join(&result), "result");
    disk.sync().await;
    let other = disk.home.folder("other");
    disk.home.write("other/.credentials.json", "{}");
    assert_eq!(
        disk.home_of_restore(id, Some("other"))
            .await
            .unwrap_err()
            .code(),
        RefusalCode::Unsupported
    );

    fs::remove_dir_all(disk.home.path("work")).unwrap();
    disk.assert_refused(
        id,
        disk.home.path(WORK).to_str().unwrap(),
        &[Remedy::ChooseHome],
    )
    .await;
    assert_eq!(
        disk.home_of_restore(id, Some("typo")).await,
        Err(Refusal::HomeMissing {
            home: disk.home.path("typo")
        })
    );
    assert_eq!(
        (path.exists(), disk.home.files(PERSONAL).count()),
        (false, 0)
    );
    assert_eq!(
        disk.history()
            .await
            .conversations()
            .excerpt(&"claude".into(), &id.into(), 9)
            .await
            .unwrap()
            .entries
            .len(),
        4
    );

    assert_eq!(
        disk.home_of_restore(id, Some("other")).await,
        Ok("other".into())
    );
    assert_eq!(
        [transcript.relative_path(), result].map(|place| text(&other.join(place))),
        [&transcript.text(), "result"]
    );
    disk.save_in("other", &transcript.clone().turn("three"));
    assert_eq!(
        (
            disk.home_of_restore(id, None).await,
            disk.requests_of([id]).await
        ),
        (Ok("other".into()), [3])
    );
}

#[tokio::test]
async fn a_home_that_was_moved_is_used_in_its_new_place_once_it_is_configured_or_chosen() {
    for is_configured in [true, false] {
        let (mut disk, transcript, path) = found_at_work().await;
        fs::rename(disk.home.path(WORK), disk.home.path("moved")).unwrap();
        disk.extra_homes
            .extend(is_configured.then(|| disk.home.path("moved")));
        let chosen = (!is_configured).then_some("moved");
        assert_eq!(
            disk.home_of_restore(transcript.id(), chosen).await,
            Ok("moved".into())
        );

        disk.extra_homes.clear();
        fs::remove_file(disk.home.path("moved").join(transcript.relative_path())).unwrap();
        assert_eq!(
            (
                disk.home_of_restore(transcript.id(), None).await,
                path.exists()
            ),
            (Ok("moved".into()), false)
        );
    }
}

#[tokio::test]
async fn of_a_home_and_its_copy_the_one_with_the_whole_conversation_is_used() {
    for (turn_added_in, expected) in [(None, "copy"), (Some("copy"), "copy"), (Some(WORK), WORK)] {
        let (mut disk, transcript, _) = found_at_work().await;
        disk.save_in("copy", &transcript);
        disk.extra_homes.push(disk.home.path("copy"));
        if let Some(home) = turn_added_in {
            disk.save_in(home, &transcript.clone().turn("three"));
        }
        assert_eq!(
            disk.home_of_restore(transcript.id(), None).await,
            Ok(expected.into())
        );

        // What was left behind does not draw the session back, whichever home is configured next.
        disk.sync().await;
        disk.account = disk.home.path("work");
        assert_eq!(
            disk.home_of_restore(transcript.id(), None).await,
            Ok(expected.into())
        );
        assert_eq!(disk.sync().await.bytes_vaulted, 0);
        fs::remove_file(disk.home.path(expected).join(transcript.relative_path())).unwrap();
        assert_eq!(
            disk.home_of_restore(transcript.id(), None).await,
            Ok(expected.into())
        );
    }
}

#[tokio::test]
async fn copies_that_have_gone_separate_ways_are_left_to_the_user() {
    let (disk, transcript, path) = found_at_work().await;
    disk.save_in(WORK, &transcript.clone().turn("here"));
    let other = disk.save_in(PERSONAL, &transcript.clone().turn("there"));
    let refusal = disk
        .home_of_restore(transcript.id(), None)
        .await
        .unwrap_err();
    assert_eq!(
        refusal,
        Refusal::Duplicate {
            first: other.clone(),
            second: path
        }
    );
    fs::remove_file(other).unwrap();
    assert_eq!(
        disk.home_of_restore(transcript.id(), None).await,
        Ok(WORK.into())
    );
}

#[tokio::test]
async fn a_stale_copy_in_another_home_is_never_resumed_silently() {
    let (disk, transcript, path) = found_at_work().await;
    disk.save_in(PERSONAL, &transcript);
    let longer = transcript.turn("three");
    disk.save_in(WORK, &longer);
    disk.sync().await;
    fs::remove_file(&path).unwrap();
    assert_eq!(
        (disk.home_of_restore(longer.id(), None).await, text(&path)),
        (Ok(WORK.into()), longer.text())
    );

    // Only a scan has seen the last turn, so no fingerprint shows its loss.
    let (disk, transcript, _) = found_at_work().await;
    disk.save_in(WORK, &transcript.clone().turn("three"));
    disk.scan().await;
    fs::remove_dir_all(disk.home.path("work")).unwrap();
    disk.save_in(PERSONAL, &transcript);
    disk.assert_refused(transcript.id(), "shortened or changed", &[Remedy::Accept])
        .await;
}

#[tokio::test]
async fn no_other_file_than_the_one_that_was_proved_is_handed_to_the_agent() {
    let (disk, transcript, path) = found_at_work().await;
    let (history, subject) = (
        disk.history().await,
        disk.subject(transcript.id(), UNASKED).await,
    );
    history.prover().prove(subject.clone()).await.unwrap();
    disk.save_in(PERSONAL, &transcript);
    assert_eq!(
        history
            .prover()
            .proved_transcript(&subject.agent, &subject.id)
            .await
            .unwrap_err(),
        Refusal::Changing { path }
    );
}

#[tokio::test]
async fn a_link_from_another_home_does_not_move_the_session_there() {
    let (disk, transcript, path) = found_at_work().await;
    let link = disk.save_in(PERSONAL, &transcript);
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(path, link).unwrap();
    assert_eq!(
        disk.home_of_restore(transcript.id(), None).await,
        Ok(WORK.into())
    );
}

#[tokio::test]
async fn a_transcript_in_another_home_draws_no_vault_copy_there_while_the_own_home_is_away() {
    for has_diverged in [false, true] {
        let (disk, transcript, _) = found_at_work().await;
        let other = if has_diverged {
            transcript.clone().turn("there")
        } else {
            transcript.clone()
        };
        let (longer, id) = (
            transcript.clone().turn("three").turn("four"),
            transcript.id(),
        );
        disk.save_in(WORK, &longer);
        disk.sync().await;
        let personal = disk.save_in(PERSONAL, &other);
        disk.scan().await;
        fs::rename(disk.home.path("work"), disk.home.path("unmounted")).unwrap();
        // A rewrite of the other home's file is no edit of the session's.
        disk.save_in(PERSONAL, &other);
        disk.sync().await;

        let home_missing = Refusal::HomeMissing {
            home: disk.home.path(WORK),
        };
        for consent in [UNASKED, FROM_VAULT] {
            assert_eq!(disk.restore(id, consent).await.unwrap_err(), home_missing);
        }
        assert_eq!(
            disk.start().await.1.drop_old_copies(&id.into()).await,
            Err(home_missing)
        );
        assert_eq!((text(&personal), disk.copies().len()), (other.text(), 1));

        fs::create_dir_all(disk.home.path(WORK)).unwrap();
        if has_diverged {
            let refusal = disk.restore(id, FROM_VAULT).await.unwrap_err();
            assert!(
                refusal.to_string().contains(personal.to_str().unwrap()),
                "{refusal}"
            );
            assert!(
                disk.start()
                    .await
                    .1
                    .drop_old_copies(&id.into())
                    .await
                    .is_err()
            );
            fs::remove_file(&personal).unwrap();
        }
        assert_eq!(disk.home_of_restore(id, None).await, Ok(WORK.into()));
        assert_eq!(
            text(&disk.home.path(WORK).join(longer.relative_path())),
            longer.text()
        );
    }
}

#[tokio::test]
async fn a_forks_base_is_not_put_into_another_home_unasked() {
    let parent = Rollout::new("/shop").turn("one");
    let (fork, mut disk) = (parent.fork().turn("two"), Disk::new().await);
    for rollout in [&parent, &fork] {
        disk.home.write(
            Path::new("work/.codex").join(rollout.relative_path()),
            rollout.text(),
        );
    }
    disk.account = disk.home.path("work");
    disk.sync().await;
    disk.account = disk.home.path("");
    disk.home.save_rollout(&fork);
    fs::remove_dir_all(disk.home.path("work")).unwrap();
    disk.assert_refused(fork.id(), "which no longer exists", &[Remedy::ChooseHome])
        .await;
    assert_eq!(disk.home.files(".codex").count(), 1);
}

#[tokio::test]
async fn a_repaired_copy_is_found_in_a_chosen_home_that_is_not_configured() {
    let (disk, transcript, _) = found_at_work().await;
    fs::rename(disk.home.path(WORK), disk.home.path("moved")).unwrap();
    disk.save_in("moved", &transcript.clone().truncated("ONE"));
    let subject = ProofRequest {
        home: Some(disk.home.path("moved")),
        ..disk.subject(transcript.id(), UNASKED).await
    };
    let copy = disk
        .history()
        .await
        .repairs()
        .repair(subject.clone())
        .await
        .unwrap();
    assert_eq!(
        disk.history()
            .await
            .repairs()
            .repair(subject)
            .await
            .as_ref(),
        Ok(&copy)
    );
    assert_eq!(
        disk.home_of_restore(copy.as_str(), Some("moved")).await,
        Ok("moved".into())
    );
}

#[tokio::test]
async fn a_folder_that_is_not_a_home_is_refused_and_the_choice_can_be_corrected() {
    let (disk, transcript, _) = found_at_work().await;
    fs::rename(disk.home.path("work"), disk.home.path("moved")).unwrap();
    disk.home.write("moved/.claude.json", "{}");
    disk.home.write("code/projects/shop/README.md", "");
    for (folder, words) in [
        ("moved", "moved/.claude is. Choose that"),
        ("code", "no sign-in and no conversations"),
    ] {
        let refusal = disk
            .home_of_restore(transcript.id(), Some(folder))
            .await
            .unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
        assert_eq!(refusal.remedies(), [Remedy::ChooseHome]);
        assert!(
            !disk
                .home
                .path(folder)
                .join(transcript.relative_path())
                .exists()
        );
    }
    assert_eq!(
        disk.home_of_restore(transcript.id(), Some("moved/.claude"))
            .await,
        Ok("moved/.claude".into())
    );
}
