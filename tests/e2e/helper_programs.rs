//! Helper programs that misbehave, by leaving a child process behind or by never ending.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_api::CatalogRequest;
use smoor_core::catalog::Catalog;
use smoor_core::session::State;
use smoor_testkit::{Signal, TestProcess, is_alive, poll_until, signal};

use crate::rig::{AGENTS, Rig, SMOOR, assert_says};

/// A shell command that leaves a child process holding the script's output open.
const LEAVE_A_CHILD: &str = "sleep 600 & echo $! >> ~/children";

/// Returns the pids of the children that have been left so far, and clears the list.
async fn take_children(rig: &Rig) -> Vec<u32> {
    let path = rig.home.path("children");
    let listed = poll_until("a child", async || {
        fs::read_to_string(&path)
            .ok()
            .filter(|text| text.ends_with('\n'))
    })
    .await;
    fs::remove_file(path).unwrap();
    listed.lines().map(|pid| pid.parse().unwrap()).collect()
}

async fn assert_children_were_left_running(rig: &Rig) {
    for child in take_children(rig).await {
        assert!(is_alive(child));
        signal(child, Signal::KILL);
    }
}

async fn wait_for_children_to_be_stopped(rig: &Rig) {
    for child in take_children(rig).await {
        poll_until("the child to be stopped", async || {
            (!is_alive(child)).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn agents_behind_wrappers_that_leave_a_child_give_their_version_sign_in_and_models() {
    let rig = Rig::with_codex().await;
    rig.home.folder(".claude");
    for agent in AGENTS {
        fs::rename(
            rig.home.path("bin").join(agent),
            rig.home.folder("real").join(agent),
        )
        .unwrap();
        rig.home.script(
            &format!("bin/{agent}"),
            &format!("{LEAVE_A_CHILD}\nexec ~/real/{agent} \"$@\""),
        );
    }
    let _engine = rig.serve().await;
    assert_says(
        &rig.run(&["doctor"]).await.stdout,
        &[
            "(Claude Code), at",
            "codex-cli",
            "Signed in with an API key",
        ],
    );
    for agent in AGENTS {
        let request = CatalogRequest {
            agent: agent.into(),
            cwd: None,
        };
        let catalog: Catalog = rig.listening().await.call(request).await.unwrap();
        assert!(!catalog.models.is_empty(), "{agent}");
    }
    assert_children_were_left_running(&rig).await;
}

#[tokio::test]
async fn an_agent_that_never_answers_is_stopped_with_its_children_and_holds_up_nothing_else() {
    let rig = Rig::new().await;
    let stuck = rig.home.script("stuck", &format!("{LEAVE_A_CHILD}\nwait"));
    rig.configure(&format!("agents.claude.path = {stuck:?}"));
    let _engine = rig.serve().await;
    let client = rig.listening().await;
    let request = CatalogRequest {
        agent: "claude".into(),
        cwd: None,
    };
    let (doctor, catalog, sessions) =
        tokio::join!(rig.run(&["doctor"]), client.call(request), rig.list());
    assert_says(&doctor.stdout, &["did not finish within 20 s"]);
    assert_says(
        &catalog.unwrap_err().message,
        &["did not finish within 20 s"],
    );
    assert_eq!(sessions, []);
    wait_for_children_to_be_stopped(&rig).await;
}

#[tokio::test]
async fn a_git_hook_that_leaves_a_child_does_not_delay_a_start() {
    let rig = Rig::new().await;
    rig.commit_project().await;
    rig.home
        .script("shop/.git/hooks/post-checkout", LEAVE_A_CHILD);
    let _engine = rig.serve().await;
    assert_eq!(
        rig.session(&["new", "--agent", "claude", "--worktree", "--wait", "hi"])
            .await
            .state,
        State::Idle
    );
    assert_children_were_left_running(&rig).await;
}

#[tokio::test]
async fn a_git_hook_that_never_ends_does_not_delay_a_quit() {
    let rig = Rig::new().await;
    rig.commit_project().await;
    rig.home.script(
        "shop/.git/hooks/post-checkout",
        &format!("{LEAVE_A_CHILD}\nwait"),
    );
    let engine = rig.serve().await;
    let quit_during_the_hook = async {
        let children = take_children(&rig).await;
        assert_eq!(engine.terminate().await.code(), Some(0));
        for child in children.into_iter().filter(|child| is_alive(*child)) {
            signal(child, Signal::KILL);
        }
    };
    let (start, ()) = tokio::join!(
        rig.run(&["new", "--agent", "claude", "--worktree", "hi"]),
        quit_during_the_hook
    );
    assert_ne!(start.code, 0);
}

#[tokio::test]
async fn the_app_starts_whether_the_login_shell_leaves_a_child_or_never_ends() {
    let mut rig = Rig::new().await;
    let _desktop = rig.desktop().await;
    rig.home.unset("TERM");
    let profile = format!("{LEAVE_A_CHILD}\nexport FROM_THE_PROFILE=1\nshift 2; exec sh \"$@\"");
    rig.home
        .set("SHELL", rig.home.script("bin/login", &profile));
    let app = TestProcess::start(rig.home.command(SMOOR).arg("--tray"));
    rig.listening().await;
    assert_says(
        &fs::read_to_string(format!("/proc/{}/environ", app.pid())).unwrap(),
        &["FROM_THE_PROFILE=1"],
    );
    assert_children_were_left_running(&rig).await;
    app.terminate().await;

    rig.home.set(
        "SHELL",
        rig.home
            .script("bin/stuck", &format!("{LEAVE_A_CHILD}\nwait")),
    );
    let _app = TestProcess::start(rig.home.command(SMOOR).arg("--tray"));
    rig.listening().await;
    wait_for_children_to_be_stopped(&rig).await;
}

#[tokio::test]
async fn a_tmux_that_never_answers_is_stopped_and_the_session_is_still_located() {
    let mut rig = Rig::new().await;
    let past = rig.past_session(&["one"]);
    rig.home.script(
        "bin/tmux",
        &format!("[ \"$1\" = -N ] || exit 1\n{LEAVE_A_CHILD}\nwait"),
    );
    let _engine = rig.serve().await;
    rig.home.set(
        "TMUX",
        format!("{},1,0", rig.home.path("tmux.sock").display()),
    );
    rig.home.set("TMUX_PANE", "%0");
    let claude = rig.open_elsewhere(past.id()).await;
    assert_says(
        &rig.run(&["focus", past.id()]).await.stdout,
        &[&format!(
            "This session is running in process {}",
            claude.pid()
        )],
    );
    wait_for_children_to_be_stopped(&rig).await;
}
