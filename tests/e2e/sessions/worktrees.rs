//! Creating and removing git worktrees without ever losing work.

use std::fs;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;

use crate::rig::{Rig, assert_says};

const NEW: [&str; 5] = ["new", "--agent", "claude", "--worktree", "--wait"];

#[tokio::test]
async fn a_worktree_is_removed_only_when_asked_and_never_with_work_that_is_on_no_branch() {
    let rig = Rig::new().await;
    rig.commit_project().await;
    let _engine = rig.serve().await;
    let session = rig
        .session(&[&NEW[..], &["--cwd", "src", "Fix the café's $(cart)"]].concat())
        .await;
    let (id, folder) = (session.id.as_str(), session.cwd.unwrap());
    let (root, remove) = (folder.parent().unwrap(), ["remove-worktree", id]);
    assert!(folder.join("cart.rs").exists() && !folder.starts_with(&rig.project));
    assert_says(&session.branch.unwrap(), &["smoor/fix-the-cafe-s-cart-"]);
    rig.refused("worktree_in_use", &remove).await;

    rig.session(&["close", id]).await;
    fs::write(folder.join("new.rs"), "").unwrap();
    assert_says(&rig.refused("unsaved_work", &remove).await, &["src/new.rs"]);
    for arguments in [
        &["switch", "--quiet", "--detach"][..],
        &["add", "."],
        &["commit", "--quiet", "--message=More"],
    ] {
        rig.git(root, arguments).await;
    }
    assert_says(&rig.refused("unsaved_work", &remove).await, &["1 commit"]);
    rig.git(root, &["branch", "saved"]).await;
    fs::write(root.join(".env"), "").unwrap();
    rig.git(root, &["update-index", "--skip-worktree", "src/cart.rs"])
        .await;
    fs::write(folder.join("cart.rs"), "mine").unwrap();
    assert_says(
        &rig.refused("ignored_files", &remove).await,
        &[".env", "src/cart.rs"],
    );

    rig.session(&[&remove[..], &["--with-ignored"]].concat())
        .await;
    assert_eq!(
        (
            root.exists(),
            rig.git(&rig.project, &["branch", "--list", "smoor/*"])
                .await
                .lines()
                .count()
        ),
        (false, 1)
    );
    rig.refused("no_worktree", &remove).await;
}

#[tokio::test]
async fn a_start_that_fails_or_is_withdrawn_leaves_no_worktree_and_no_branch() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let start = [&NEW[..], &["hi"]].concat();
    assert_says(
        &rig.refused("git_refused", &start).await,
        &["not a git repository"],
    );
    rig.git(&rig.project, &["init", "--quiet"]).await;
    assert_says(
        &rig.refused("git_refused", &start).await,
        &["no commit yet"],
    );
    rig.commit_project().await;
    let hook = "shop/.git/hooks/post-checkout";
    rig.home
        .script(hook, "touch generated; echo 'npx: not found' >&2; exit 127");
    assert_eq!(
        rig.refused("git_refused", &start).await,
        "Git could not create the worktree: npx: not found"
    );

    rig.home.script(hook, "touch generated .env");
    let settings = rig.home.write(".claude/settings.json", r#"{"model": 5}"#);
    rig.refused("invalid_agent_settings", &start).await;
    fs::remove_file(settings).unwrap();
    rig.set_pool_size(1).await;
    let _gate = rig.model.hold("slow", "So", " far");
    rig.session(&["new", "--agent", "claude", "slow"]).await;
    let waiting = rig.session(&[&NEW[..4], &["hi"]].concat()).await;
    rig.json::<serde_json::Value>(0, &["queued", waiting.id.as_str(), "withdraw"])
        .await;
    for listing in [["worktree", "list"], ["branch", "--list"]] {
        assert_eq!(rig.git(&rig.project, &listing).await.lines().count(), 1);
    }
    assert_eq!(
        fs::read_dir(rig.home.path(".local/share/smoor/worktrees/shop"))
            .unwrap()
            .count(),
        0
    );

    // A file that the user put there while the session waited is theirs, even if git ignores it.
    let waiting = rig.session(&[&NEW[..4], &["hi"]].concat()).await;
    let secret = waiting.cwd.unwrap().join(".env");
    fs::write(&secret, "mine").unwrap();
    rig.json::<serde_json::Value>(0, &["queued", waiting.id.as_str(), "withdraw"])
        .await;
    assert_eq!(fs::read_to_string(secret).unwrap(), "mine");
}

/// Makes the project a repository with the submodule `lib`, which has the submodule `inner`.
async fn commit_project_with_submodules(rig: &Rig) {
    rig.home
        .write(".gitconfig", "[protocol \"file\"]\nallow = always\n");
    for tool in ["basename", "sed", "uname"] {
        rig.home.install(tool);
    }
    rig.commit_project().await;
    for name in ["inner", "lib"] {
        let folder = rig
            .home
            .write(format!("{name}/.gitignore"), "*.log\n")
            .with_file_name("");
        rig.git(&folder, &["init", "--quiet"]).await;
        commit_all(rig, &folder).await;
    }
    for (parent, name) in [("lib", "inner"), ("shop", "lib")] {
        let (parent, url) = (rig.home.path(parent), rig.home.path(name));
        rig.git(&parent, &["submodule", "add", url.to_str().unwrap(), name])
            .await;
        commit_all(rig, &parent).await;
    }
}

async fn commit_all(rig: &Rig, folder: &Path) {
    rig.git(folder, &["add", "."]).await;
    rig.git(folder, &["commit", "--quiet", "--message=More"])
        .await;
}

/// Starts a session in a new worktree and closes it. Returns the session's id and the worktree's
/// root.
async fn closed_session_in_a_worktree(rig: &Rig) -> (String, PathBuf) {
    let session = rig.session(&[&NEW[..], &["hi"]].concat()).await;
    rig.session(&["close", session.id.as_str()]).await;
    (session.id.to_string(), session.cwd.unwrap())
}

#[tokio::test]
async fn a_file_in_a_submodule_is_never_deleted_unasked_and_a_clean_worktree_is_removed() {
    let rig = Rig::new().await;
    commit_project_with_submodules(&rig).await;
    let _engine = rig.serve().await;
    let (id, root) = closed_session_in_a_worktree(&rig).await;
    let refuses_for = async |code: &str, file: &str| {
        fs::write(root.join(file), "mine").unwrap();
        assert_says(&rig.refused(code, &["remove-worktree", &id]).await, &[file]);
        fs::remove_file(root.join(file)).unwrap();
    };
    refuses_for("unsaved_work", "lib/new.py").await;
    rig.git(&root, &["submodule", "update", "--init"]).await;
    refuses_for("unsaved_work", "lib/new.py").await;
    refuses_for("unsaved_work", "lib/inner/new.py").await;
    rig.git(&root, &["submodule", "update", "--init", "--recursive"])
        .await;
    refuses_for("unsaved_work", "lib/inner/new.py").await;
    refuses_for("ignored_files", "lib/inner/notes.log").await;
    rig.git(&root.join("src"), &["init", "--quiet"]).await;
    assert_says(
        &rig.refused("unsaved_work", &["remove-worktree", &id]).await,
        &["src/.git"],
    );
    fs::remove_dir_all(root.join("src/.git")).unwrap();

    rig.session(&["remove-worktree", &id]).await;
    assert!(!root.exists() && rig.project.join("lib/.gitignore").exists());
}

#[tokio::test]
async fn a_commit_that_only_the_submodule_of_the_worktree_has_keeps_the_worktree() {
    let rig = Rig::new().await;
    commit_project_with_submodules(&rig).await;
    let _engine = rig.serve().await;
    let (id, root) = closed_session_in_a_worktree(&rig).await;
    let (remove, lib) = (["remove-worktree", &id], root.join("lib"));
    let has_unpushed = async || {
        assert_says(
            &rig.refused("unsaved_work", &remove).await,
            &["unpushed", "submodule lib"],
        )
    };
    rig.git(&root, &["submodule", "update", "--init"]).await;
    fs::write(lib.join("new.py"), "mine").unwrap();
    commit_all(&rig, &lib).await;
    commit_all(&rig, &root).await;
    has_unpushed().await;
    rig.git(&root, &["submodule", "deinit", "lib"]).await;
    has_unpushed().await;

    rig.git(&root, &["submodule", "update", "--init"]).await;
    rig.git(
        &lib,
        &["push", "--quiet", "origin", "HEAD:refs/heads/saved"],
    )
    .await;
    fs::write(lib.join("new.py"), "stashed").unwrap();
    rig.git(&lib, &["stash"]).await;
    has_unpushed().await;
    rig.git(&lib, &["tag", "kept", "stash"]).await;
    rig.git(&lib, &["stash", "drop"]).await;
    assert_says(
        &rig.refused("ignored_files", &remove).await,
        &["only a tag"],
    );

    // The main checkout's copy of the submodule outlasts the worktree.
    rig.git(
        &rig.project.join("lib"),
        &["fetch", lib.to_str().unwrap(), "tag", "kept"],
    )
    .await;
    rig.session(&remove).await;
    assert!(!root.exists());
}

#[tokio::test]
async fn a_start_that_is_cut_off_during_a_hook_is_cleaned_up_by_the_next_engine() {
    let rig = Rig::new().await;
    rig.commit_project().await;
    let engine = rig.serve().await;
    let finished = rig
        .session(&["new", "--agent", "claude", "--worktree", "--wait", "kept"])
        .await;
    rig.home.script(
        "shop/.git/hooks/post-checkout",
        "echo $$ > ~/shop/hook; exec sleep 600",
    );
    let kill = async {
        rig.read_pid_file("hook").await;
        engine.kill().await;
    };
    tokio::join!(
        rig.run(&["new", "--agent", "claude", "--worktree", "cut off"]),
        kill
    );
    let branches = async || {
        rig.git(&rig.project, &["branch", "--list", "smoor/*"])
            .await
            .lines()
            .count()
    };
    assert_eq!(branches().await, 2);

    let _engine = rig.serve().await;

    let left = || {
        std::fs::read_dir(rig.home.path(".local/share/smoor/worktrees/shop"))
            .unwrap()
            .count()
    };
    smoor_testkit::poll_until("the clean-up", async || (left() == 1).then_some(())).await;
    assert_eq!(
        (branches().await, finished.cwd.unwrap().is_dir()),
        (1, true)
    );
}
