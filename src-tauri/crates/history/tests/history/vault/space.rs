//! Which sessions the vault keeps when it is full or turned off.

use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use pretty_assertions::assert_eq;
use smoor_history::{Depth, RunMode, VaultPolicy, VaultScope};
use smoor_testkit::{Transcript, poll_until};

use super::{NO_CONSENT, incompressible_text};
use crate::fixture::Fixture;

/// Saves a transcript of about `kilobytes` that was last modified `days` ago. Its vault copy takes
/// about three quarters of that size.
fn save_aged_session(fixture: &Fixture, days: u64, kilobytes: usize) -> Transcript {
    let transcript = Transcript::new("/shop")
        .prompt(&incompressible_text(kilobytes * 1_000))
        .reply("done");
    let file = File::open(fixture.home.save(&transcript)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_hours(24 * days))
        .unwrap();
    transcript
}

async fn with_space_for_two() -> Fixture {
    let mut fixture = Fixture::new().await;
    fixture.policy.max_size = ByteSize::kb(200);
    fixture
}

#[tokio::test]
async fn the_sessions_closest_to_deletion_get_the_space_first() {
    let fixture = with_space_for_two().await;
    let [new, middle, old] = [1, 10, 20].map(|days| save_aged_session(&fixture, days, 100));
    fixture.sync().await;
    assert_eq!(
        [&new, &middle, &old].map(|session| fixture.has_copy(session.id())),
        [false, true, true]
    );
    let oldest = save_aged_session(&fixture, 29, 100);
    fixture.sync().await;
    assert_eq!(
        [&new, &middle, &old, &oldest].map(|session| fixture.has_copy(session.id())),
        [false, false, true, true]
    );
}

#[tokio::test]
async fn a_copy_is_never_evicted_if_its_original_is_gone_or_damaged() {
    let mut fixture = with_space_for_two().await;
    let [deleted, damaged] = [1, 2].map(|days| save_aged_session(&fixture, days, 100));
    fixture.sync().await;
    fs::remove_file(fixture.home.transcript(deleted.id())).unwrap();
    fs::write(
        fixture.home.transcript(damaged.id()),
        damaged.text().replacen("user", "\0\0\0\0", 1),
    )
    .unwrap();
    let urgent = save_aged_session(&fixture, 29, 100);
    fixture.sync().await;
    fixture.policy.max_size = ByteSize::b(0);
    fixture.sync().await;
    assert_eq!(
        [&deleted, &damaged, &urgent].map(|session| fixture.has_copy(session.id())),
        [true, true, false]
    );
}

#[tokio::test]
async fn a_session_too_large_for_the_vault_evicts_no_other_session() {
    let mut fixture = with_space_for_two().await;
    let small = save_aged_session(&fixture, 1, 100);
    fixture.sync().await;
    let huge = save_aged_session(&fixture, 29, 400);
    fixture.sync().await;
    assert_eq!(
        [&small, &huge].map(|session| fixture.has_copy(session.id())),
        [true, false]
    );

    fixture.policy.max_size = ByteSize::kb(10);
    fixture.sync().await;
    assert_eq!(fixture.copies().len(), 0, "a lowered limit takes effect");
}

#[tokio::test]
async fn a_vault_that_is_off_copies_nothing_but_still_restores_its_copies() {
    let mut fixture = Fixture::new().await;
    let before = save_aged_session(&fixture, 1, 1);
    fixture.sync().await;
    (fixture.policy.scope, fixture.policy.max_size) = (VaultScope::Off, ByteSize::b(0));
    let after = save_aged_session(&fixture, 1, 1);
    assert_eq!(
        (
            fixture.sync().await.sessions_proved,
            fixture.has_copy(after.id())
        ),
        (1, false)
    );
    fs::remove_file(fixture.home.transcript(before.id())).unwrap();
    assert_eq!(
        fixture
            .restore(before.id(), NO_CONSENT)
            .await
            .unwrap()
            .turns,
        1
    );
}

#[tokio::test]
async fn sessions_that_were_left_out_are_copied_once_there_is_space() {
    let fixture = with_space_for_two().await;
    let [newest, new, edited, oldest] =
        [1, 5, 10, 20].map(|days| save_aged_session(&fixture, days, 100));
    let (history, worker) = fixture
        .start_with(RunMode::Continuous, Arc::new(drop))
        .await;
    worker.refresh(Depth::Vault).await.unwrap();
    let is_copied = async |session: &Transcript| {
        let copy = fixture
            .home
            .path(format!("vault/claude/{}.jsonl.zst", session.id()));
        poll_until("the copy", async || copy.exists().then_some(())).await;
    };
    assert_eq!(
        [&newest, &new].map(|session| fixture.has_copy(session.id())),
        [false, false]
    );

    worker.forget(oldest.id().into()).await.unwrap();
    is_copied(&new).await;

    let path = fixture.home.transcript(edited.id());
    fs::write(
        &path,
        edited
            .text()
            .replace(edited.record("done")["uuid"].as_str().unwrap(), oldest.id()),
    )
    .unwrap();
    worker.refresh(Depth::Fast).await.unwrap();
    fs::remove_file(path).unwrap();
    worker.refresh(Depth::Vault).await.unwrap();
    assert!(!fixture.has_copy(newest.id()));
    worker.drop_old_copies(&edited.id().into()).await.unwrap();
    is_copied(&newest).await;

    let late = save_aged_session(&fixture, 0, 100);
    worker.refresh(Depth::Vault).await.unwrap();
    assert!(!fixture.has_copy(late.id()));
    history.vault().set_policy(VaultPolicy::default());
    is_copied(&late).await;
}
