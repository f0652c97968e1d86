//! The vault's scope and its size.

use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use pretty_assertions::assert_eq;
use smoor_history::{Depth, RunMode, VaultPolicy, VaultScope};
use smoor_testkit::{Transcript, poll_until};

use super::{UNASKED, noise};
use crate::disk::Disk;

/// Its copy takes about three quarters of these kilobytes.
fn unused_for(disk: &Disk, days: u64, kilobytes: usize) -> Transcript {
    let transcript = Transcript::new("/shop")
        .prompt(&noise(kilobytes * 1_000))
        .reply("done");
    let file = File::open(disk.home.save(&transcript)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_hours(24 * days))
        .unwrap();
    transcript
}

async fn with_room_for_two() -> Disk {
    let mut disk = Disk::new().await;
    disk.policy.max_size = ByteSize::kb(200);
    disk
}

#[tokio::test]
async fn those_nearest_the_sweep_have_first_claim_on_the_room() {
    let disk = with_room_for_two().await;
    let [new, middle, old] = [1, 10, 20].map(|days| unused_for(&disk, days, 100));
    disk.sync().await;
    assert_eq!(
        [&new, &middle, &old].map(|it| disk.has_copy(it.id())),
        [false, true, true]
    );
    let oldest = unused_for(&disk, 29, 100);
    disk.sync().await;
    assert_eq!(
        [&new, &middle, &old, &oldest].map(|it| disk.has_copy(it.id())),
        [false, false, true, true]
    );
}

#[tokio::test]
async fn a_sole_copy_is_never_dropped_nor_one_whose_original_is_damaged() {
    let mut disk = with_room_for_two().await;
    let [swept, damaged] = [1, 2].map(|days| unused_for(&disk, days, 100));
    disk.sync().await;
    fs::remove_file(disk.home.transcript(swept.id())).unwrap();
    fs::write(
        disk.home.transcript(damaged.id()),
        damaged.text().replacen("user", "\0\0\0\0", 1),
    )
    .unwrap();
    let urgent = unused_for(&disk, 29, 100);
    disk.sync().await;
    disk.policy.max_size = ByteSize::b(0);
    disk.sync().await;
    assert_eq!(
        [&swept, &damaged, &urgent].map(|it| disk.has_copy(it.id())),
        [true, true, false]
    );
}

#[tokio::test]
async fn a_session_too_large_for_the_vault_takes_no_room_from_others() {
    let mut disk = with_room_for_two().await;
    let small = unused_for(&disk, 1, 100);
    disk.sync().await;
    let huge = unused_for(&disk, 29, 400);
    disk.sync().await;
    assert_eq!(
        [&small, &huge].map(|it| disk.has_copy(it.id())),
        [true, false]
    );

    disk.policy.max_size = ByteSize::kb(10);
    disk.sync().await;
    assert_eq!(disk.copies().len(), 0, "a lowered limit takes effect");
}

#[tokio::test]
async fn a_vault_that_is_off_takes_nothing_and_still_gives_what_it_has() {
    let mut disk = Disk::new().await;
    let before = unused_for(&disk, 1, 1);
    disk.sync().await;
    (disk.policy.scope, disk.policy.max_size) = (VaultScope::Off, ByteSize::b(0));
    let after = unused_for(&disk, 1, 1);
    assert_eq!(
        (disk.sync().await.sessions_proved, disk.has_copy(after.id())),
        (1, false)
    );
    fs::remove_file(disk.home.transcript(before.id())).unwrap();
    assert_eq!(disk.restore(before.id(), UNASKED).await.unwrap().turns, 1);
}

#[tokio::test]
async fn a_vault_that_has_room_again_fills_itself() {
    let disk = with_room_for_two().await;
    let [newest, new, edited, oldest] = [1, 5, 10, 20].map(|days| unused_for(&disk, days, 100));
    let (history, follower) = disk.start_with(RunMode::Continuous, Arc::new(drop)).await;
    follower.refresh(Depth::Vault).await.unwrap();
    let is_copied = async |session: &Transcript| {
        let copy = disk
            .home
            .path(format!("vault/claude/{}.jsonl.zst", session.id()));
        poll_until("the copy", async || copy.exists().then_some(())).await;
    };
    assert_eq!(
        [&newest, &new].map(|session| disk.has_copy(session.id())),
        [false, false]
    );

    follower.forget(oldest.id().into()).await.unwrap();
    is_copied(&new).await;

    let path = disk.home.transcript(edited.id());
    fs::write(
        &path,
        edited
            .text()
            .replace(edited.record("done")["uuid"].as_str().unwrap(), oldest.id()),
    )
    .unwrap();
    follower.refresh(Depth::Fast).await.unwrap();
    fs::remove_file(path).unwrap();
    follower.refresh(Depth::Vault).await.unwrap();
    assert!(!disk.has_copy(newest.id()));
    follower.drop_old_copies(&edited.id().into()).await.unwrap();
    is_copied(&newest).await;

    let late = unused_for(&disk, 0, 100);
    follower.refresh(Depth::Vault).await.unwrap();
    assert!(!disk.has_copy(late.id()));
    history.vault().set_policy(VaultPolicy::default());
    is_copied(&late).await;
}
