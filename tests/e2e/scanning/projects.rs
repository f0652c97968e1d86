//! Grouping sessions into projects, with real git repositories.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use pretty_assertions::assert_eq;
use smoor_api::{FoldersRequest, Hit, ProjectSummary, Session, SpendRow};
use smoor_testkit::Transcript;

use crate::rig::{Rig, assert_says};

/// Creates a repository with one commit, at a path relative to the home.
async fn repository(rig: &Rig, path: &str) -> PathBuf {
    let folder = rig.home.folder(path);
    rig.git(&folder, &["init", "--quiet"]).await;
    let commit = ["commit", "--quiet", "--allow-empty", "--message=First"];
    rig.git(&folder, &commit).await;
    folder
}

/// Adds a linked worktree of `repository`, at a path relative to the home.
async fn add_worktree(rig: &Rig, repository: &Path, path: &str) -> PathBuf {
    let folder = rig.home.path(path);
    let add = ["worktree", "add", "--detach", folder.to_str().unwrap()];
    rig.git(repository, &add).await;
    folder
}

/// Saves a session in each folder, which is relative to the home and is also the session's title.
fn save_sessions<'a>(rig: &Rig, folders: impl IntoIterator<Item = &'a str>) {
    for folder in folders {
        let transcript = Transcript::of(rig.home.path(folder), &[folder, "needle"]);
        rig.home.save(&transcript);
    }
}

/// Asserts the project of every session, as the title and a path relative to the home.
async fn assert_projects(rig: &Rig, expected: &[(&str, &str)]) {
    let sessions = rig.list().await.into_iter();
    let found: BTreeMap<String, PathBuf> = sessions
        .map(|session| (session.title, session.project.unwrap()))
        .collect();
    let expected: BTreeMap<String, PathBuf> = expected
        .iter()
        .map(|(title, project)| (title.to_string(), rig.home.path(project)))
        .collect();
    assert_eq!(found, expected);
}

#[tokio::test]
async fn every_kind_of_checkout_belongs_to_its_repository_and_stays_there_when_deleted() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    rig.commit_project().await;
    repository(&rig, "").await;
    repository(&rig, "shop/vendor/clone").await;
    let library = repository(&rig, "library").await;
    // `git submodule` is a shell script.
    for tool in ["basename", "sed", "uname"] {
        rig.home.install(tool);
    }
    let add_submodule = ["-c", "protocol.file.allow=always", "submodule", "add"];
    let arguments = [&add_submodule[..], &[library.to_str().unwrap(), "library"]].concat();
    rig.git(&rig.project, &arguments).await;
    for worktree in [
        "shop-fix",
        "shop/.claude/worktrees/113",
        ".codex/worktrees/ab12/shop",
    ] {
        add_worktree(&rig, &rig.project, worktree).await;
    }
    for (bare, worktree) in [("site.git", "site-main"), ("blog/.bare", "blog/main")] {
        let clone = ["clone", "--quiet", "--bare", "library", bare];
        rig.git(&rig.home.path(""), &clone).await;
        add_worktree(&rig, &rig.home.path(bare), worktree).await;
    }
    symlink(rig.project.join("src"), rig.home.path("link")).unwrap();
    rig.home.folder("notes");

    let expected = [
        ("shop", "shop"),
        ("shop/src", "shop"),
        ("link", "shop"),
        ("shop/library", "shop"),
        ("shop-fix", "shop"),
        ("shop-fix/src", "shop"),
        ("shop/.claude/worktrees/113", "shop"),
        (".codex/worktrees/ab12/shop/src", "shop"),
        ("shop/vendor/clone", "shop/vendor/clone"),
        ("site-main", "site.git"),
        ("blog/main", "blog"),
        ("notes", "notes"),
    ];
    save_sessions(&rig, expected.map(|(folder, _)| folder));
    assert_projects(&rig, &expected).await;

    for folder in [
        "shop-fix",
        "shop/vendor",
        ".codex/worktrees",
        "site-main",
        "site.git",
        "blog",
    ] {
        fs::remove_dir_all(rig.home.path(folder)).unwrap();
    }
    rig.git(&rig.project, &["worktree", "prune"]).await;
    assert_projects(&rig, &expected).await;

    let projects: Vec<ProjectSummary> = rig.json(0, &["projects"]).await;
    assert!(projects.is_sorted_by(|left, right| left.last_activity >= right.last_activity));
    let mut rows: Vec<_> = projects
        .iter()
        .map(|project| (project.name.as_str(), project.sessions, project.exists))
        .collect();
    rows.sort();
    assert_eq!(
        rows,
        [
            ("blog", 1, false),
            ("clone", 1, false),
            ("notes", 1, true),
            ("shop", 8, true),
            ("site", 1, false)
        ]
    );
    assert_says(
        &rig.run(&["projects"]).await.stdout,
        &["site.git (missing)"],
    );
}

#[tokio::test]
async fn a_folder_that_was_deleted_before_smoor_saw_it_is_placed_by_what_is_left() {
    let rig = Rig::new().await;
    rig.leaves_damage();
    rig.commit_project().await;
    repository(&rig, "work/api").await;
    repository(&rig, "oss/api").await;
    fs::remove_dir_all(add_worktree(&rig, &rig.project, "not-pruned").await).unwrap();
    let data = rig.socket().parent().unwrap().to_owned();
    let smoors = data.join("worktrees/shop/fix-cart-e585/src");
    let smoors = smoors.strip_prefix(rig.home.path("")).unwrap();

    let expected = [
        ("shop", "shop"),
        ("shop/removed", "shop"),
        ("not-pruned/src", "shop"),
        (smoors.to_str().unwrap(), "shop"),
        (".codex/worktrees/ab12/shop", "shop"),
        ("gone/.claude/worktrees/109", "gone"),
        ("gone/.claude/worktrees/113/core", "gone"),
        ("gone/build/cwd", "gone"),
        // Two repositories have this name, so neither may be charged for the worktrees.
        (".codex/worktrees/cd34/api", ".codex/worktrees/api"),
        (".codex/worktrees/ef56/api", ".codex/worktrees/api"),
        ("work/api", "work/api"),
        ("oss/api", "oss/api"),
    ];
    save_sessions(&rig, expected.map(|(folder, _)| folder));
    assert_projects(&rig, &expected).await;
}

#[tokio::test]
async fn lists_searches_and_spend_select_a_project_by_name_or_by_any_folder_in_it() {
    let rig = Rig::new().await;
    rig.commit_project().await;
    add_worktree(&rig, &rig.project, "shop-fix").await;
    let api = repository(&rig, "work/api").await;
    add_worktree(&rig, &api, "api-fix").await;
    repository(&rig, "oss/api").await;
    save_sessions(
        &rig,
        ["shop/src", "shop-fix", "work/api", "api-fix", "oss/api"],
    );
    let (work, worktree) = (rig.home.path("work"), rig.home.path("shop-fix/src"));

    for is_served in [false, true] {
        let _engine = if is_served {
            Some(rig.serve().await)
        } else {
            None
        };
        for (project, expected) in [
            ("shop", ["shop-fix", "shop/src"]),
            ("src", ["shop-fix", "shop/src"]),
            (worktree.to_str().unwrap(), ["shop-fix", "shop/src"]),
            ("work/api", ["api-fix", "work/api"]),
            (work.to_str().unwrap(), ["api-fix", "work/api"]),
        ] {
            let filtered = |command: &[&'static str]| [command, &["--project", project]].concat();
            // The search goes first, because it has to find a project that nothing has scanned.
            let hits: Vec<Hit> = rig.json(0, &filtered(&["search", "needle"])).await;
            let listed: Vec<Session> = rig.json(0, &filtered(&["ls"])).await;
            let rows: Vec<SpendRow> = rig.json(0, &filtered(&["spend", "--by", "session"])).await;
            let titles: [Vec<String>; 3] = [
                hits.into_iter().map(|hit| hit.title).collect(),
                listed.into_iter().map(|session| session.title).collect(),
                rows.into_iter().filter_map(|row| row.title).collect(),
            ];
            for mut titles in titles {
                titles.sort();
                assert_eq!(titles, expected, "--project {project}");
            }
        }

        let rows: Vec<SpendRow> = rig.json(0, &["spend", "--by", "project"]).await;
        let rows: Vec<_> = rows
            .into_iter()
            .map(|row| (row.key.into(), row.project_name.unwrap(), row.requests))
            .collect();
        let row = |path: &str, requests| (rig.home.path(path), path.to_owned(), requests);
        assert_eq!(
            rows,
            [row("oss/api", 2), row("shop", 4), row("work/api", 4)]
        );

        for (name, reason) in [
            ("api", "oss/api or work/api"),
            ("shoop", "No project is named"),
        ] {
            let output = rig.run(&["ls", "--project", name]).await;
            assert_eq!(output.code, 2);
            assert_says(&output.stderr, &[reason]);
        }
    }
}

#[tokio::test]
async fn a_running_engine_follows_a_new_repository_and_its_own_worktrees() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let subfolder = rig.home.folder("shop/src");
    let earlier = Transcript::of(&subfolder, &["earlier"]);
    rig.home.save(&earlier);
    assert_eq!(rig.show(earlier.id()).await.project, Some(subfolder));

    rig.commit_project().await;
    let earlier = earlier.turn("later");
    rig.home.save(&earlier);
    let is_in_shop = |session: &Session| session.project.as_ref() == Some(&rig.project);
    rig.wait_for_session(earlier.id(), is_in_shop).await;

    let start = ["new", "--agent", "claude", "--worktree", "--wait", "Fix"];
    let session = rig.session(&start).await;
    assert!(is_in_shop(&session) && !session.cwd.unwrap().starts_with(&rig.project));
    rig.session(&["close", session.id.as_str()]).await;
    rig.session(&["remove-worktree", session.id.as_str()]).await;
    rig.leaves_damage();
    let projects: Vec<ProjectSummary> = rig.json(0, &["projects"]).await;
    assert_eq!((projects.len(), projects[0].sessions), (1, 2));

    rig.home.folder("shop/Scripts");
    let client = rig.client().await;
    for (text, expected) in [
        ("~/shop/", &["~/shop/Scripts/", "~/shop/src/"][..]),
        ("~/shop/sc", &["~/shop/Scripts/"]),
        ("~/shop/.gi", &["~/shop/.git/"]),
        ("~/nowhere/", &[]),
        ("shop", &[]),
    ] {
        let request = FoldersRequest { text: text.into() };
        assert_eq!(client.call(request).await.unwrap(), expected);
    }
}
