//! Sessions that run in Claude Code's background daemon.

use std::fs;

use pretty_assertions::assert_eq;
use smoor_api::Session;
use smoor_core::session::{CloseCause, Location, State};
use smoor_system::processes::{self, Process};
use smoor_testkit::{Signal, Tmux, is_alive, poll_until, signal};

use super::is;
use crate::rig::{Rig, assert_says};

/// Stops Claude Code's daemon, which would otherwise outlive a test.
struct DaemonGuard<'a>(&'a Rig);

impl Drop for DaemonGuard<'_> {
    fn drop(&mut self) {
        let mut claude = self.0.home.command(self.0.home.path("bin/claude"));
        claude
            .args(["daemon", "stop", "--any"])
            .as_std_mut()
            .output()
            .unwrap();
    }
}

#[tokio::test]
async fn a_session_that_moved_to_claude_codes_daemon_is_neither_lost_nor_started_twice() {
    for is_in_turn in [false, true] {
        let rig = Rig::new().await;
        let (past, daemon) = (rig.save_transcript(&["one"]), DaemonGuard(&rig));
        rig.home.skip_onboarding(&rig.project);
        let _engine = rig.serve().await;
        let terminal = Tmux::run(&rig.home, &rig.project, &["claude", "--resume", past.id()]).await;
        terminal.shows("ONE").await;
        let gate = rig.model.hold("second", "So far", ", so good");
        terminal.enter("second").await;
        rig.wait_for_session(past.id(), is(State::Live)).await;
        if !is_in_turn {
            gate.open();
            terminal.shows("so good").await;
            rig.wait_for_session(past.id(), is(State::Idle)).await;
        }
        let terminal_pid = terminal.pid().await;
        terminal.press("Left").await;
        let moved = rig
            .wait_for_session(past.id(), |session| {
                session.external && session.pid != Some(terminal_pid)
            })
            .await;
        gate.open();
        if is_in_turn {
            // After its first turn, only the old transcript still tells where the job came from.
            let job = || {
                rig.home
                    .files(".claude/jobs")
                    .find(|file| file.ends_with("state.json"))
            };
            let has_taken_over = || {
                Some(
                    !fs::read_to_string(job()?)
                        .ok()?
                        .contains("movedFromSessionId"),
                )
            };
            poll_until("the job's first turn", async || {
                has_taken_over()?.then_some(())
            })
            .await;
        }
        terminal.close().await;
        poll_until("the terminal to end", async || {
            (!is_alive(terminal_pid)).then_some(())
        })
        .await;

        let sessions = rig.list().await;
        assert!(
            sessions
                .iter()
                .all(|session| session.external && session.pid == moved.pid),
            "{sessions:#?}"
        );
        assert_eq!(
            sessions.len(),
            if is_in_turn { 2 } else { 1 },
            "a spare process is no session"
        );
        for command in ["restore", "resume"] {
            assert_says(
                &rig.refused("already_open", &[command, past.id()]).await,
                &[&moved.pid.unwrap().to_string()],
            );
        }
        assert_eq!(rig.json::<Vec<Session>>(0, &["restore-lost"]).await, []);

        drop(daemon);
        let closed = rig
            .wait_for_session(past.id(), |session| session.state == State::Closed)
            .await;
        assert_eq!(closed.closed.unwrap().cause, CloseCause::Exited);
    }
}

#[tokio::test]
async fn a_session_in_claude_codes_daemon_says_so_and_going_to_it_attaches_a_terminal() {
    let mut rig = Rig::new().await;
    rig.home.skip_onboarding(&rig.project);
    for tool in ["setsid", "env", "xterm"] {
        rig.home.install(tool);
    }
    let _desktop = rig.desktop().await;
    let (window, daemon) = (rig.window().await, DaemonGuard(&rig));
    let mut claude = rig.home.command(rig.home.path("bin/claude"));
    assert!(
        claude
            .args(["--bg", "hello"])
            .current_dir(&rig.project)
            .output()
            .await
            .unwrap()
            .status
            .success()
    );
    let in_daemon = |session: &&Session| matches!(session.location, Some(Location::Daemon { .. }));
    let id = rig
        .wait_for_board("the job", |board| {
            Some(board.sessions.values().find(in_daemon)?.id.to_string())
        })
        .await;
    assert_says(
        &rig.run(&["show", &id]).await.stdout,
        &["background daemon"],
    );

    let printed = rig.run(&["focus", &id]).await.stdout;
    let command = printed.lines().last().unwrap();
    let terminal = Tmux::run(&rig.home, &rig.project, &["/bin/sh", "-c", command]).await;
    terminal.shows("Reply to: hello").await;
    terminal.close().await;

    window
        .shows(&format!("[data-session='{id}']"), "Background daemon")
        .await;
    window.click(&format!("[data-session='{id}'] a"), "").await;
    window.click("button", "Go to session").await;
    window.shows("[data-location]", "Background daemon").await;
    let attach = format!("attach {}", &id[..8]);
    let is_attached = |process: &Process| {
        processes::find(process.parent).is_some_and(|parent| parent.name == "xterm")
            && processes::command_line(process.pid).is_some_and(|line| line.ends_with(&attach))
    };
    let attached = poll_until("a terminal to attach", async || {
        processes::all().into_iter().find(is_attached)
    })
    .await;

    // The final proof needs the session to be closed, and the daemon's processes take a moment to
    // end.
    signal(attached.pid, Signal::KILL);
    drop(daemon);
    rig.wait_for_session(&id, |session| session.state == State::Closed)
        .await;
}
