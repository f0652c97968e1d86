use std::fs;

use pretty_assertions::assert_eq;

use crate::rig::{Rig, assert_says};

const NEW: [&str; 5] = ["new", "--agent", "claude", "--worktree", "--wait"];

#[tokio::test]
async fn a_worktree_is_removed_only_when_asked_and_never_with_work_that_is_on_no_branch() {
    let rig = Rig::new().await;
    rig.commit_project().await;
    let _engine = rig.serve().await;
    let session = rig.session(&[&NEW[..], &["--cwd", "src", "Fix the café's $(cart)"]].concat()).await;
    let (id, folder) = (session.id.as_str(), session.cwd.unwrap());
    let (root, remove) = (folder.parent().unwrap(), ["remove-worktree", id]);
    assert!(folder.join("cart.rs").exists() && !folder.starts_with(&rig.project));
    assert_says(&session.branch.unwrap(), &["smoor/fix-the-cafe-s-cart-"]);
    rig.refused("worktree_in_use", &remove).await;

    rig.session(&["close", id]).await;
    fs::write(folder.join("new.rs"), "").unwrap();
    assert_says(&rig.refused("unsaved_work", &remove).await, &["src/new.rs"]);
    for arguments in [&["switch", "--quiet", "--detach"][..], &["add", "."], &["commit", "--quiet", "--message=More"]] {
        rig.git(root, arguments).await;
    }
    assert_says(&rig.refused("unsaved_work", &remove).await, &["1 commit"]);
    rig.git(root, &["branch", "saved"]).await;
    fs::write(root.join(".env"), "").unwrap();
    rig.git(root, &["update-index", "--skip-worktree", "src/cart.rs"]).await;
    fs::write(folder.join("cart.rs"), "mine").unwrap();
    assert_says(&rig.refused("ignored_files", &remove).await, &[".env", "src/cart.rs"]);

    rig.session(&[&remove[..], &["--with-ignored"]].concat()).await;
    assert_eq!(
        (root.exists(), rig.git(&rig.project, &["branch", "--list", "smoor/*"]).await.lines().count()),
        (false, 1)
    );
    rig.refused("no_worktree", &remove).await;
}

#[tokio::test]
async fn a_start_that_fails_or_is_withdrawn_leaves_no_worktree_and_no_branch() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    assert_says(&rig.refused("git_refused", &[&NEW[..], &["hi"]].concat()).await, &["not a git repository"]);
    rig.commit_project().await;
    rig.refused("agent_refused", &[&NEW[..], &["--permission-mode", "reckless", "hi"]].concat()).await;
    rig.set_cap(1).await;
    let _gate = rig.model.hold("slow", "So", " far");
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    let waiting = rig.session(&[&NEW[..4], &["hi"]].concat()).await;
    rig.json::<serde_json::Value>(0, &["queued", waiting.id.as_str(), "withdraw"]).await;
    for listing in [["worktree", "list"], ["branch", "--list"]] {
        assert_eq!(rig.git(&rig.project, &listing).await.lines().count(), 1);
    }
}
