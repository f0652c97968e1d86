//! A session belongs to the agent home that it was found in.

use std::fs;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use smoor_core::board::ProofRequest;
use smoor_core::{Refusal, RefusalCode, Remedy};
use smoor_testkit::{Rollout, Transcript};

use super::{FROM_VAULT, NO_CONSENT, text};
use crate::fixture::Fixture;

const WORK: &str = "work/.claude";
const PERSONAL: &str = ".claude";

impl Fixture {
    fn save_in(&self, home: &str, transcript: &Transcript) -> PathBuf {
        self.home.write(
            Path::new(home).join(transcript.relative_path()),
            transcript.text(),
        )
    }

    /// Restores a session, and returns the home that its agent would be started in.
    async fn restore_and_get_home(
        &self,
        id: &str,
        chosen: Option<&str>,
    ) -> Result<PathBuf, Refusal> {
        let request = ProofRequest {
            home: chosen.map(|home| self.home.path(home)),
            ..self.restore_request(id, NO_CONSENT).await
        };
        let history = self.history().await;
        history.prover().prove(request.clone()).await?;
        let prover = history.prover();
        let proved = prover
            .proved_transcript(&request.agent, &request.id)
            .await?;
        let folder = self.home.path("");
        let command = proved.agent.launcher().prepare_terminal(
            &request.id,
            &proved.path,
            &folder,
            None,
            &[],
        )?;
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

/// Lets Smoor find a session in the work home, and then switches to the personal account, so that
/// the work home is no longer configured. Returns the transcript and its path.
async fn session_in_work_home() -> (Fixture, Transcript, PathBuf) {
    let (mut fixture, transcript) = (
        Fixture::new().await,
        Transcript::of("/shop", &["one", "two"]),
    );
    let path = fixture.save_in(WORK, &transcript);
    fixture.home.folder(PERSONAL);
    fixture.account = fixture.home.path("work");
    fixture.sync().await;
    fixture.account = fixture.home.path("");
    (fixture, transcript, path)
}

#[tokio::test]
async fn a_home_that_is_no_longer_configured_is_still_read_and_gets_its_sessions_back() {
    for database in ["current", "from before homes were stored", "lost"] {
        let (mut fixture, transcript, path) = session_in_work_home().await;
        match database {
            "current" => {}
            "lost" => fixture.lose_database().await,
            _ => {
                let delete = sqlx::query("DELETE FROM session_homes");
                delete.execute(&mut fixture.connect().await).await.unwrap();
            }
        }
        let longer = transcript.turn("three");
        fixture.save_in(WORK, &longer);
        fixture.sync().await;
        assert_eq!(fixture.requests_of([longer.id()]).await, [3], "{database}");

        fs::remove_file(&path).unwrap();
        assert_eq!(
            fixture.restore_and_get_home(longer.id(), None).await,
            Ok(WORK.into()),
            "{database}"
        );
        assert_eq!(
            (text(&path), fixture.home.files(PERSONAL).count()),
            (longer.text(), 0)
        );
    }
}

#[tokio::test]
async fn a_session_whose_home_is_gone_goes_only_to_a_home_that_the_user_chooses() {
    let (fixture, transcript, path) = session_in_work_home().await;
    let (id, result) = (
        transcript.id(),
        transcript
            .relative_path()
            .with_extension("")
            .join("tool-results/a.txt"),
    );
    fixture.home.write(Path::new(WORK).join(&result), "result");
    fixture.sync().await;
    let other = fixture.home.folder("other");
    fixture.home.write("other/.credentials.json", "{}");
    assert_eq!(
        fixture
            .restore_and_get_home(id, Some("other"))
            .await
            .unwrap_err()
            .code(),
        RefusalCode::Unsupported
    );

    fs::remove_dir_all(fixture.home.path("work")).unwrap();
    fixture
        .assert_refused(
            id,
            fixture.home.path(WORK).to_str().unwrap(),
            &[Remedy::ChooseHome],
        )
        .await;
    assert_eq!(
        fixture.restore_and_get_home(id, Some("typo")).await,
        Err(Refusal::HomeMissing {
            home: fixture.home.path("typo")
        })
    );
    assert_eq!(
        (path.exists(), fixture.home.files(PERSONAL).count()),
        (false, 0)
    );
    assert_eq!(
        fixture
            .history()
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
        fixture.restore_and_get_home(id, Some("other")).await,
        Ok("other".into())
    );
    assert_eq!(
        [transcript.relative_path(), result].map(|place| text(&other.join(place))),
        [&transcript.text(), "result"]
    );
    fixture.save_in("other", &transcript.clone().turn("three"));
    assert_eq!(
        (
            fixture.restore_and_get_home(id, None).await,
            fixture.requests_of([id]).await
        ),
        (Ok("other".into()), [3])
    );
}

#[tokio::test]
async fn a_home_that_was_moved_is_used_in_its_new_place_once_it_is_configured_or_chosen() {
    for is_configured in [true, false] {
        let (mut fixture, transcript, path) = session_in_work_home().await;
        fs::rename(fixture.home.path(WORK), fixture.home.path("moved")).unwrap();
        if is_configured {
            fixture.extra_homes.push(fixture.home.path("moved"));
        }
        let chosen = (!is_configured).then_some("moved");
        assert_eq!(
            fixture.restore_and_get_home(transcript.id(), chosen).await,
            Ok("moved".into())
        );

        fixture.extra_homes.clear();
        fs::remove_file(fixture.home.path("moved").join(transcript.relative_path())).unwrap();
        assert_eq!(
            (
                fixture.restore_and_get_home(transcript.id(), None).await,
                path.exists()
            ),
            (Ok("moved".into()), false)
        );
    }
}

#[tokio::test]
async fn between_a_home_and_its_copy_the_longer_conversation_wins() {
    for (turn_added_in, expected) in [(None, "copy"), (Some("copy"), "copy"), (Some(WORK), WORK)] {
        let (mut fixture, transcript, _) = session_in_work_home().await;
        fixture.save_in("copy", &transcript);
        fixture.extra_homes.push(fixture.home.path("copy"));
        if let Some(home) = turn_added_in {
            fixture.save_in(home, &transcript.clone().turn("three"));
        }
        assert_eq!(
            fixture.restore_and_get_home(transcript.id(), None).await,
            Ok(expected.into())
        );

        // The outdated transcript does not move the session back, whichever home is configured.
        fixture.sync().await;
        fixture.account = fixture.home.path("work");
        assert_eq!(
            fixture.restore_and_get_home(transcript.id(), None).await,
            Ok(expected.into())
        );
        assert_eq!(fixture.sync().await.bytes_vaulted, 0);
        fs::remove_file(fixture.home.path(expected).join(transcript.relative_path())).unwrap();
        assert_eq!(
            fixture.restore_and_get_home(transcript.id(), None).await,
            Ok(expected.into())
        );
    }
}

#[tokio::test]
async fn transcripts_that_have_diverged_in_two_homes_are_refused_as_duplicates() {
    let (fixture, transcript, path) = session_in_work_home().await;
    fixture.save_in(WORK, &transcript.clone().turn("here"));
    let other = fixture.save_in(PERSONAL, &transcript.clone().turn("there"));
    let refusal = fixture
        .restore_and_get_home(transcript.id(), None)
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
        fixture.restore_and_get_home(transcript.id(), None).await,
        Ok(WORK.into())
    );
}

#[tokio::test]
async fn a_stale_copy_in_another_home_is_never_resumed_silently() {
    let (fixture, transcript, path) = session_in_work_home().await;
    fixture.save_in(PERSONAL, &transcript);
    let longer = transcript.turn("three");
    fixture.save_in(WORK, &longer);
    fixture.sync().await;
    fs::remove_file(&path).unwrap();
    assert_eq!(
        (
            fixture.restore_and_get_home(longer.id(), None).await,
            text(&path)
        ),
        (Ok(WORK.into()), longer.text())
    );

    // Only a scan has seen the last turn, so no fingerprint shows its loss.
    let (fixture, transcript, _) = session_in_work_home().await;
    fixture.save_in(WORK, &transcript.clone().turn("three"));
    fixture.summaries().await;
    fs::remove_dir_all(fixture.home.path("work")).unwrap();
    fixture.save_in(PERSONAL, &transcript);
    fixture
        .assert_refused(transcript.id(), "shortened or changed", &[Remedy::Accept])
        .await;
}

#[tokio::test]
async fn no_other_file_than_the_one_that_was_proved_is_handed_to_the_agent() {
    let (fixture, transcript, path) = session_in_work_home().await;
    let (history, request) = (
        fixture.history().await,
        fixture.restore_request(transcript.id(), NO_CONSENT).await,
    );
    history.prover().prove(request.clone()).await.unwrap();
    fixture.save_in(PERSONAL, &transcript);
    assert_eq!(
        history
            .prover()
            .proved_transcript(&request.agent, &request.id)
            .await
            .unwrap_err(),
        Refusal::Changing { path }
    );
}

#[tokio::test]
async fn a_link_from_another_home_does_not_move_the_session_there() {
    let (fixture, transcript, path) = session_in_work_home().await;
    let link = fixture.save_in(PERSONAL, &transcript);
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(path, link).unwrap();
    assert_eq!(
        fixture.restore_and_get_home(transcript.id(), None).await,
        Ok(WORK.into())
    );
}

#[tokio::test]
async fn a_vault_copy_is_not_put_into_another_home_while_the_own_home_is_missing() {
    for has_diverged in [false, true] {
        let (fixture, transcript, _) = session_in_work_home().await;
        let other = if has_diverged {
            transcript.clone().turn("there")
        } else {
            transcript.clone()
        };
        let (longer, id) = (
            transcript.clone().turn("three").turn("four"),
            transcript.id(),
        );
        fixture.save_in(WORK, &longer);
        fixture.sync().await;
        let personal = fixture.save_in(PERSONAL, &other);
        fixture.summaries().await;
        fs::rename(fixture.home.path("work"), fixture.home.path("unmounted")).unwrap();
        // Rewriting the file in the other home does not count as an edit of the session.
        fixture.save_in(PERSONAL, &other);
        fixture.sync().await;

        let home_missing = Refusal::HomeMissing {
            home: fixture.home.path(WORK),
        };
        for consent in [NO_CONSENT, FROM_VAULT] {
            assert_eq!(
                fixture.restore(id, consent).await.unwrap_err(),
                home_missing
            );
        }
        assert_eq!(
            fixture.worker().await.drop_old_copies(&id.into()).await,
            Err(home_missing)
        );
        assert_eq!((text(&personal), fixture.copies().len()), (other.text(), 1));

        fs::create_dir_all(fixture.home.path(WORK)).unwrap();
        if has_diverged {
            let refusal = fixture.restore(id, FROM_VAULT).await.unwrap_err();
            assert!(
                refusal.to_string().contains(personal.to_str().unwrap()),
                "{refusal}"
            );
            assert!(
                fixture
                    .worker()
                    .await
                    .drop_old_copies(&id.into())
                    .await
                    .is_err()
            );
            fs::remove_file(&personal).unwrap();
        }
        assert_eq!(
            fixture.restore_and_get_home(id, None).await,
            Ok(WORK.into())
        );
        assert_eq!(
            text(&fixture.home.path(WORK).join(longer.relative_path())),
            longer.text()
        );
    }
}

#[tokio::test]
async fn a_forks_base_is_not_put_into_another_home_without_consent() {
    let parent = Rollout::new("/shop").turn("one");
    let (fork, mut fixture) = (parent.fork().turn("two"), Fixture::new().await);
    for rollout in [&parent, &fork] {
        fixture.home.write(
            Path::new("work/.codex").join(rollout.relative_path()),
            rollout.text(),
        );
    }
    fixture.account = fixture.home.path("work");
    fixture.sync().await;
    fixture.account = fixture.home.path("");
    fixture.home.save_rollout(&fork);
    fs::remove_dir_all(fixture.home.path("work")).unwrap();
    fixture
        .assert_refused(fork.id(), "which no longer exists", &[Remedy::ChooseHome])
        .await;
    assert_eq!(fixture.home.files(".codex").count(), 1);
}

#[tokio::test]
async fn a_repaired_copy_is_found_in_a_chosen_home_that_is_not_configured() {
    let (fixture, transcript, _) = session_in_work_home().await;
    fs::rename(fixture.home.path(WORK), fixture.home.path("moved")).unwrap();
    fixture.save_in("moved", &transcript.clone().truncated("ONE"));
    let request = ProofRequest {
        home: Some(fixture.home.path("moved")),
        ..fixture.restore_request(transcript.id(), NO_CONSENT).await
    };
    let copy = fixture
        .history()
        .await
        .repairs()
        .repair(request.clone())
        .await
        .unwrap();
    assert_eq!(
        fixture
            .history()
            .await
            .repairs()
            .repair(request)
            .await
            .as_ref(),
        Ok(&copy)
    );
    assert_eq!(
        fixture
            .restore_and_get_home(copy.as_str(), Some("moved"))
            .await,
        Ok("moved".into())
    );
}

#[tokio::test]
async fn a_folder_that_is_not_a_home_is_refused_and_the_choice_can_be_corrected() {
    let (fixture, transcript, _) = session_in_work_home().await;
    fs::rename(fixture.home.path("work"), fixture.home.path("moved")).unwrap();
    fixture.home.write("moved/.claude.json", "{}");
    fixture.home.write("code/projects/shop/README.md", "");
    for (folder, words) in [
        ("moved", "moved/.claude is. Choose that"),
        ("code", "no sign-in and no conversations"),
    ] {
        let refusal = fixture
            .restore_and_get_home(transcript.id(), Some(folder))
            .await
            .unwrap_err();
        assert!(refusal.to_string().contains(words), "{refusal}");
        assert_eq!(refusal.remedies(), [Remedy::ChooseHome]);
        assert!(
            !fixture
                .home
                .path(folder)
                .join(transcript.relative_path())
                .exists()
        );
    }
    assert_eq!(
        fixture
            .restore_and_get_home(transcript.id(), Some("moved/.claude"))
            .await,
        Ok("moved/.claude".into())
    );
}
