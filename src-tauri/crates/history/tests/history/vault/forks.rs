//! Restoring Codex threads, which can span several files and can be compressed.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::Remedy;
use smoor_history::VaultScope;
use smoor_testkit::Rollout;

use super::{FROM_VAULT, NO_CONSENT, text};
use crate::fixture::Fixture;

fn parent_and_fork() -> (Rollout, Rollout) {
    let parent = Rollout::new("/shop").turn("one").turn("two");
    (
        parent.clone().turn("only in the parent"),
        parent.fork().turn("three"),
    )
}

#[tokio::test]
async fn a_fork_whose_ancestor_is_gone_is_refused_unless_the_vault_has_the_ancestor() {
    let (parent, fork) = parent_and_fork();
    let fixture = Fixture::with_rollouts(&[&fork]).await;
    fixture
        .assert_refused(
            fork.id(),
            &format!("{}.jsonl, which is missing", parent.id()),
            &[Remedy::Repair],
        )
        .await;

    let path = fixture.home.save_rollout(&parent);
    fixture.sync().await;
    fs::remove_file(&path).unwrap();
    assert_eq!(
        (
            fixture.restore(fork.id(), NO_CONSENT).await.unwrap().turns,
            text(&path)
        ),
        (3, parent.text())
    );
}

#[tokio::test]
async fn a_change_in_the_ancestor_shows_in_the_fork_and_the_vault_undoes_it() {
    let (parent, fork) = parent_and_fork();
    let fixture = Fixture::with_rollouts(&[&parent, &fork]).await;
    fixture.sync().await;
    let path = fixture.home.rollout(parent.id());
    fs::write(
        &path,
        parent
            .text()
            .replace("only in the parent", "past the cut-off"),
    )
    .unwrap();
    fixture.restore(fork.id(), NO_CONSENT).await.unwrap();

    fs::write(&path, parent.text().replace("ONE", "UNO")).unwrap();
    fixture
        .assert_refused(
            fork.id(),
            "was edited",
            &[Remedy::Accept, Remedy::FromVault],
        )
        .await;
    fixture.restore(fork.id(), FROM_VAULT).await.unwrap();
    assert_eq!(text(&path), parent.text());
}

#[tokio::test]
async fn files_that_point_to_each_other_are_refused() {
    let (parent, fork) = parent_and_fork();
    let fixture = Fixture::with_rollouts(&[&fork]).await;
    let back = json!({"thread_id": fork.id(), "end_ordinal_exclusive": 0, "end_byte_offset": 1});
    fixture.home.write(
        std::path::Path::new(".codex").join(parent.relative_path()),
        parent
            .text()
            .replacen("\"cwd\"", &format!("\"history_base\":{back},\"cwd\""), 1),
    );
    fixture
        .assert_refused(fork.id(), "refers back to this file", &[Remedy::Repair])
        .await;
}

#[tokio::test]
async fn a_rollout_keeps_one_copy_when_it_is_compressed_or_archived_and_a_cut_frame_is_damage() {
    let rollout = Rollout::new("/shop").turn("one");
    let fixture = Fixture::with_rollouts(&[&rollout]).await;
    fixture.sync().await;
    fs::remove_file(fixture.home.rollout(rollout.id())).unwrap();
    let longer = rollout.clone().turn("two");
    let compressed = zstd::encode_all(longer.text().as_bytes(), 0).unwrap();
    let path = fixture.home.write(
        format!(".codex/archived_sessions/{}.zst", rollout.name()),
        &compressed,
    );
    fixture.sync().await;
    assert_eq!(
        (
            fixture
                .restore(rollout.id(), NO_CONSENT)
                .await
                .unwrap()
                .turns,
            fixture.copies().len()
        ),
        (2, 1)
    );

    fs::write(&path, &compressed[..compressed.len() - 9]).unwrap();
    fixture.sync().await;
    fixture
        .assert_refused(
            rollout.id(),
            "the file cannot be decompressed",
            &[Remedy::FromVault, Remedy::Repair],
        )
        .await;
    fixture.restore(rollout.id(), FROM_VAULT).await.unwrap();
    assert_eq!(
        (text(&path.with_extension("")), path.exists()),
        (longer.text(), false)
    );
}

#[tokio::test]
async fn a_hosted_fork_brings_its_ancestor_into_the_vault_and_holds_it_there() {
    let ((parent, fork), other) = (parent_and_fork(), Rollout::new("/shop").turn("other"));
    let mut fixture = Fixture::with_rollouts(&[&parent, &fork, &other]).await;
    fixture.policy.scope = VaultScope::Hosted;
    fixture.sync().await;
    assert_eq!(fixture.copies().len(), 0);
    fixture.restore(fork.id(), NO_CONSENT).await.unwrap();
    fixture.sync().await;
    assert_eq!(
        [&parent, &fork, &other].map(|rollout| fixture.has_copy(rollout.id())),
        [true, true, false]
    );

    fixture
        .worker()
        .await
        .forget(parent.id().into())
        .await
        .unwrap();
    assert!(fixture.has_copy(parent.id()));
    fixture
        .worker()
        .await
        .forget(fork.id().into())
        .await
        .unwrap();
    fixture.sync().await;
    assert_eq!(fixture.copies().len(), 0);
}

#[tokio::test]
async fn a_subagents_thread_is_restored_and_forgotten_with_its_parent() {
    let parent = Rollout::new("/shop").turn("one");
    let helper = parent
        .child(json!({"parent_thread_id": parent.id()}))
        .turn("part");
    let fixture = Fixture::with_rollouts(&[&parent, &helper]).await;
    fixture.sync().await;
    fs::remove_dir_all(fixture.home.path(".codex")).unwrap();
    fixture.restore(parent.id(), NO_CONSENT).await.unwrap();
    assert_eq!(text(&fixture.home.rollout(helper.id())), helper.text());
    fixture
        .worker()
        .await
        .forget(parent.id().into())
        .await
        .unwrap();
    assert_eq!(fixture.copies().len(), 0);
}
