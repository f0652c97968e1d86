//! Codex's threads, which can lie in several files, compressed or not.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::Remedy;
use smoor_history::VaultScope;
use smoor_testkit::Rollout;

use super::{FROM_VAULT, UNASKED, text};
use crate::disk::Disk;

fn family() -> (Rollout, Rollout) {
    let parent = Rollout::new("/shop").turn("one").turn("two");
    (
        parent.clone().turn("only in the parent"),
        parent.fork().turn("three"),
    )
}

#[tokio::test]
async fn a_fork_whose_ancestor_is_gone_is_refused_unless_the_vault_has_that() {
    let (parent, fork) = family();
    let disk = Disk::with_rollouts(&[&fork]).await;
    disk.assert_refused(
        fork.id(),
        &format!("{}.jsonl, which is missing", parent.id()),
        &[Remedy::Repair],
    )
    .await;

    let path = disk.home.save_rollout(&parent);
    disk.sync().await;
    fs::remove_file(&path).unwrap();
    assert_eq!(
        (
            disk.restore(fork.id(), UNASKED).await.unwrap().turns,
            text(&path)
        ),
        (3, parent.text())
    );
}

#[tokio::test]
async fn a_change_in_the_ancestor_shows_in_the_fork_and_the_vault_undoes_it() {
    let (parent, fork) = family();
    let disk = Disk::with_rollouts(&[&parent, &fork]).await;
    disk.sync().await;
    let path = disk.home.rollout(parent.id());
    fs::write(
        &path,
        parent
            .text()
            .replace("only in the parent", "past the cut-off"),
    )
    .unwrap();
    disk.restore(fork.id(), UNASKED).await.unwrap();

    fs::write(&path, parent.text().replace("ONE", "UNO")).unwrap();
    disk.assert_refused(
        fork.id(),
        "was edited",
        &[Remedy::Accept, Remedy::FromVault],
    )
    .await;
    disk.restore(fork.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), parent.text());
}

#[tokio::test]
async fn files_that_point_to_each_other_are_refused() {
    let (parent, fork) = family();
    let disk = Disk::with_rollouts(&[&fork]).await;
    let back = json!({"thread_id": fork.id(), "end_ordinal_exclusive": 0, "end_byte_offset": 1});
    disk.home.write(
        std::path::Path::new(".codex").join(parent.relative_path()),
        parent
            .text()
            .replacen("\"cwd\"", &format!("\"history_base\":{back},\"cwd\""), 1),
    );
    disk.assert_refused(fork.id(), "refers back to this file", &[Remedy::Repair])
        .await;
}

#[tokio::test]
async fn a_rollout_keeps_one_copy_when_it_is_compressed_or_archived_and_a_cut_frame_is_damage() {
    let rollout = Rollout::new("/shop").turn("one");
    let disk = Disk::with_rollouts(&[&rollout]).await;
    disk.sync().await;
    fs::remove_file(disk.home.rollout(rollout.id())).unwrap();
    let longer = rollout.clone().turn("two");
    let packed = zstd::encode_all(longer.text().as_bytes(), 0).unwrap();
    let path = disk.home.write(
        format!(".codex/archived_sessions/{}.zst", rollout.name()),
        &packed,
    );
    disk.sync().await;
    assert_eq!(
        (
            disk.restore(rollout.id(), UNASKED).await.unwrap().turns,
            disk.copies().len()
        ),
        (2, 1)
    );

    fs::write(&path, &packed[..packed.len() - 9]).unwrap();
    disk.sync().await;
    disk.assert_refused(
        rollout.id(),
        "the file cannot be decompressed",
        &[Remedy::FromVault, Remedy::Repair],
    )
    .await;
    disk.restore(rollout.id(), FROM_VAULT).await.unwrap();
    assert_eq!(
        (text(&path.with_extension("")), path.exists()),
        (longer.text(), false)
    );
}

#[tokio::test]
async fn a_hosted_fork_brings_its_ancestor_into_the_vault_and_holds_it_there() {
    let ((parent, fork), other) = (family(), Rollout::new("/shop").turn("other"));
    let mut disk = Disk::with_rollouts(&[&parent, &fork, &other]).await;
    disk.policy.scope = VaultScope::Hosted;
    disk.sync().await;
    assert_eq!(disk.copies().len(), 0);
    disk.restore(fork.id(), UNASKED).await.unwrap();
    disk.sync().await;
    assert_eq!(
        [&parent, &fork, &other].map(|it| disk.has_copy(it.id())),
        [true, true, false]
    );

    disk.start()
        .await
        .1
        .forget(parent.id().into())
        .await
        .unwrap();
    assert!(disk.has_copy(parent.id()));
    disk.start().await.1.forget(fork.id().into()).await.unwrap();
    disk.sync().await;
    assert_eq!(disk.copies().len(), 0);
}

#[tokio::test]
async fn a_subagents_thread_comes_back_and_is_forgotten_with_the_session_that_it_worked_for() {
    let parent = Rollout::new("/shop").turn("one");
    let helper = parent
        .child(json!({"parent_thread_id": parent.id()}))
        .turn("part");
    let disk = Disk::with_rollouts(&[&parent, &helper]).await;
    disk.sync().await;
    fs::remove_dir_all(disk.home.path(".codex")).unwrap();
    disk.restore(parent.id(), UNASKED).await.unwrap();
    assert_eq!(text(&disk.home.rollout(helper.id())), helper.text());
    disk.start()
        .await
        .1
        .forget(parent.id().into())
        .await
        .unwrap();
    assert_eq!(disk.copies().len(), 0);
}
