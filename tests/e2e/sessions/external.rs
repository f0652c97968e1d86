//! External sessions: the real agents, run by a program other than Smoor.

use std::fs;
use std::time::Duration;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{Focus, Session};
use smoor_core::conversation::Entry;
use smoor_core::session::{
    Activity, ActivitySource, Attention, CloseCause, Holder, Location, State,
};
use smoor_store::Store;
use smoor_system::processes::{self, Process, StopSignal};
use smoor_testkit::{AppServer, Reply, Rollout, Signal, Tmux, is_alive, poll_until, signal};

use crate::rig::{AGENTS, Rig, assert_says};

fn is(state: State) -> impl Fn(&Session) -> bool {
    move |session| session.external && session.state == state
}

#[tokio::test]
async fn claude_code_in_another_program_is_followed_and_is_lost_when_it_is_killed() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let mut claude = rig.open_elsewhere(past.id()).await;
    let idle = rig.wait_for_session(past.id(), is(State::Idle)).await;
    assert_eq!(
        (idle.hosted, idle.pid, rig.status().await.pool.used),
        (false, Some(claude.pid()), 0)
    );

    let gate = rig.model.hold("two", "So far", ", so good");
    let say =
        |text| json!({"type": "user", "message": {"role": "user", "content": text}}).to_string();
    claude.write_line(&say("two")).await;
    rig.wait_for_session(past.id(), is(State::Live)).await;
    rig.refused("already_open", &["close", past.id()]).await;
    gate.open();
    rig.wait_for_session(past.id(), |session| {
        session.attention == Some(Attention::Finished) && session.cost_usd > idle.cost_usd
    })
    .await;

    rig.model.on("make it", Reply::bash("touch made"));
    claude.write_line(&say("make it")).await;
    rig.wait_for_session(past.id(), |session| {
        session.attention == Some(Attention::Permission)
    })
    .await;
    claude.kill().await;
    let closed = rig
        .wait_for_session(past.id(), |session| session.state == State::Closed)
        .await;
    assert_eq!(
        (closed.closed.unwrap().cause, closed.pid, closed.attention),
        (CloseCause::Lost, None, None)
    );
}

#[tokio::test]
async fn codex_in_another_program_is_followed_counted_and_never_signalled() {
    let rig = Rig::with_codex().await;
    let engine = rig.serve().await;
    let mut codex = AppServer::start(&rig.home).await;
    let id = codex.new_thread(json!({"cwd": rig.project})).await;
    let gate = rig.model.hold("one 日本語", "So far", ", so good");
    codex.begin_turn(&id, "one 日本語").await;
    let live = rig
        .wait_for_session(&id, |session| {
            is(State::Live)(session) && session.title == "one 日本語"
        })
        .await;
    assert_eq!(
        (live.agent.as_str(), live.cwd.as_ref(), live.pid),
        ("codex", Some(&rig.project), Some(codex.pid()))
    );
    gate.open();
    assert_eq!(
        rig.wait_for_session(&id, is(State::Idle)).await.cost_usd,
        Some(Rollout::USD_PER_REQUEST)
    );
    let log: Vec<Entry> = rig.json(0, &["log", &id]).await;
    assert_eq!(
        log.iter().map(|entry| &entry.text).collect::<Vec<_>>(),
        ["one 日本語", "So far, so good"]
    );

    engine.terminate().await;
    assert!(
        is_alive(codex.pid()) && is(State::Idle)(&rig.list().await[0]),
        "it shows with no engine too"
    );
    let _engine = rig.serve().await;
    rig.wait_for_session(&id, is(State::Idle)).await;
    codex.terminate().await;
    rig.wait_for_session(&id, |session| {
        session
            .closed
            .is_some_and(|closed| closed.cause == CloseCause::Exited)
    })
    .await;
    assert_eq!(rig.session(&["restore", &id]).await.state, State::Idle);
}

#[tokio::test]
async fn smoors_own_children_are_never_taken_for_external() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start("one").await.id;
    let shown = rig.session(&["show", id.as_str()]).await;
    assert_eq!(
        (shown.hosted, shown.external, shown.error),
        (true, false, None)
    );
}

#[tokio::test]
async fn sessions_killed_or_cut_off_in_mid_turn_are_lost_and_come_back_together() {
    let rig = Rig::with_codex().await;
    rig.configure("pool.max_processes = 2");
    let [watched, unwatched, left] =
        ["one", "two", "three"].map(|prompt| rig.save_transcript(&[prompt]));
    let engine = rig.serve().await;
    let mut codex = AppServer::start(&rig.home).await;
    let (thread, _gate) = (
        codex.new_thread(json!({"cwd": rig.project})).await,
        rig.model.hold("slow", "So far", "."),
    );
    codex.begin_turn(&thread, "slow").await;
    rig.wait_for_session(&thread, is(State::Live)).await;
    poll_until("its request", async || rig.model.requests().pop()).await;
    codex.kill().await;
    let [first, second, third] = [
        rig.open_elsewhere(watched.id()).await,
        rig.open_elsewhere(unwatched.id()).await,
        rig.open_elsewhere(left.id()).await,
    ];
    rig.wait_for_session(left.id(), is(State::Idle)).await;
    first.kill().await;
    third.terminate().await;
    rig.list().await;
    engine.terminate().await;
    second.kill().await;

    let _engine = rig.serve().await;
    let cause = async |id| rig.show(id).await.closed.unwrap().cause;
    let causes = [
        cause(&thread).await,
        cause(watched.id()).await,
        cause(unwatched.id()).await,
        cause(left.id()).await,
    ];
    assert_eq!(
        causes,
        [
            CloseCause::Lost,
            CloseCause::Lost,
            CloseCause::Lost,
            CloseCause::Exited
        ]
    );
    let restored: Vec<Session> = rig.json(0, &["restore-lost"]).await;
    let count = |state| {
        restored
            .iter()
            .filter(|session| session.state == state)
            .count()
    };
    assert_eq!(
        (
            count(State::Idle),
            count(State::Parked),
            rig.model.requests().len()
        ),
        (2, 1, 1)
    );
    assert_eq!(rig.json::<Vec<Session>>(0, &["restore-lost"]).await, []);
}

#[tokio::test]
async fn a_session_that_was_open_when_the_machine_went_down_is_lost() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let engine = rig.serve().await;
    let claude = rig.open_elsewhere(past.id()).await;
    rig.wait_for_session(past.id(), is(State::Idle)).await;
    rig.list().await;
    engine.terminate().await;
    claude.terminate().await;
    let store = Store::open(&rig.home.path(".local/share/smoor/smoor.db"))
        .await
        .unwrap();
    let [was_open] = &store.open_elsewhere().await.unwrap()[..] else {
        panic!("it is not on record")
    };
    let (agent, session) = (was_open.agent.clone(), was_open.session.clone());
    let holder = Holder {
        agent,
        session,
        pid: Some(was_open.pid),
        location: Location::Local,
        activity_source: ActivitySource::Reported(Activity::Idle),
    };
    store
        .save_open_elsewhere(&[holder], "an earlier boot")
        .await
        .unwrap();
    store.close().await;

    let _engine = rig.serve().await;
    assert_eq!(
        rig.show(past.id()).await.closed.unwrap().cause,
        CloseCause::Lost
    );
}

#[tokio::test]
async fn a_session_that_a_terminal_opens_during_its_restore_is_left_to_the_terminal() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let real = rig.home.path("bin/claude").canonicalize().unwrap();
    let slow = format!(
        "echo $$ > started; until [ -e go ]; do sleep 0.05; done; exec {} \"$@\"",
        real.display()
    );
    rig.home.script("slow", &slow);
    rig.configure("agents.claude.path = \"~/slow\"");
    let engine = rig.serve().await;
    let overtake = async {
        rig.read_pid_file("started").await;
        let claude = rig.open_elsewhere(past.id()).await;
        rig.home.write("shop/go", "");
        claude
    };
    let restore = ["restore", past.id()];
    let (message, claude) = tokio::join!(rig.refused("already_open", &restore), overtake);
    assert_says(&message, &[&claude.pid().to_string()]);
    assert_eq!(
        (engine.children(), rig.show(past.id()).await.pid),
        (vec![], Some(claude.pid()))
    );
}

#[tokio::test]
async fn focus_selects_its_tmux_pane_or_says_where_it_runs() {
    let rig = Rig::new().await;
    let (in_tmux, piped) = (rig.save_transcript(&["one"]), rig.save_transcript(&["two"]));
    rig.home.skip_onboarding(&rig.project);
    let terminal = Tmux::run(
        &rig.home,
        &rig.project,
        &["claude", "--resume", in_tmux.id()],
    )
    .await;
    terminal.shows("ONE").await;
    terminal.command(["new-window", "sleep 600"]).await;
    poll_until("its sign", async || {
        rig.show(in_tmux.id()).await.external.then_some(())
    })
    .await;
    assert_eq!(
        rig.json::<Focus>(0, &["focus", in_tmux.id()])
            .await
            .pane
            .unwrap(),
        "0:0.0"
    );
    let shown = rig.run(&["show", in_tmux.id()]).await.stdout;
    assert_says(&shown, &["in tmux, 0:0.0"]);
    assert_eq!(rig.show(piped.id()).await.tmux_pane, None);
    assert_eq!(
        terminal.command(["display-message", "-p", "#I"]).await,
        "0\n"
    );

    rig.refused("not_external", &["focus", piped.id()]).await;
    let claude = rig.open_elsewhere(piped.id()).await;
    assert_says(
        &rig.run(&["focus", piped.id()]).await.stdout,
        &[&format!("process {}", claude.pid())],
    );
}

#[tokio::test]
async fn a_terminal_in_a_tmux_server_that_a_hosted_agent_started_outlives_that_agent() {
    let rig = Rig::new().await;
    let own = rig.save_transcript(&["mine"]);
    rig.home.install("tmux");
    rig.home.skip_onboarding(&rig.project);
    let _engine = rig.serve().await;
    rig.model.on(
        "open",
        Reply::bash("tmux -S ~/tmux.sock new-session -d 'echo $$ > server; exec sleep 600'"),
    );
    let hosted = rig.start("open").await.id;
    rig.session(&["answer", hosted.as_str(), "--wait", "allow"])
        .await;
    let neighbour = rig.read_pid_file("server").await;
    let tmux = async |arguments: &[&str]| {
        rig.home
            .command(rig.home.path("bin/tmux"))
            .args(["-S", "tmux.sock"])
            .args(arguments)
            .status()
            .await
            .unwrap()
    };
    tmux(&[
        "new-window",
        "-c",
        rig.project.to_str().unwrap(),
        "env",
        "-u",
        "CLAUDECODE",
        "-u",
        "CLAUDE_CODE_CHILD_SESSION",
        "claude",
        "--resume",
        own.id(),
    ])
    .await;
    let terminal = rig
        .wait_for_session(own.id(), is(State::Idle))
        .await
        .pid
        .unwrap();

    rig.session(&["park", hosted.as_str()]).await;
    let are_alive = [terminal, neighbour].map(is_alive);
    tmux(&["kill-server"]).await;
    assert_eq!(are_alive, [true; 2]);
}

#[tokio::test]
async fn what_was_said_in_a_second_process_is_not_lost_to_the_first() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let id = rig.start_with("claude", "one").await.id.to_string();
    let mut other = rig.open_elsewhere(&id).await;
    rig.wait_for_session(&id, |session| session.error.is_some())
        .await;
    other
        .write_line(r#"{"type": "user", "message": {"role": "user", "content": "two"}}"#)
        .await;
    while !other.read_line().await.contains(r#""type":"result""#) {}
    other.terminate().await;

    rig.send(&id, "three").await;
    assert_eq!(rig.model.last_request().prompts(), ["one", "two", "three"]);
}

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
        terminal.command(["send-keys", "Left"]).await;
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
        terminal.command(["kill-pane"]).await;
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
async fn a_turn_that_fails_in_a_terminal_is_marked_as_an_error() {
    // The turn waits in a command until Smoor has seen it, and its next request then fails.
    const WAIT: &str = "until [ -e done ]; do sleep 0.1; done";
    let cases = [
        (
            &[
                "claude",
                "--allowedTools=Bash",
                "--permission-mode=manual",
                "fail",
            ][..],
            Reply::bash(WAIT),
        ),
        (
            &["codex", "--no-daemon", "fail"],
            Reply::script(
                "exec_command",
                json!({"cmd": WAIT, "yield_time_ms": 30_000}),
            ),
        ),
    ];
    for (command, call) in cases {
        let rig = Rig::with_codex().await;
        rig.home.skip_onboarding(&rig.project);
        let _engine = rig.serve().await;
        rig.model.on("fail", call);
        rig.model
            .set_default_reply(Reply::BadRequest("the moon is full".into()));
        let _terminal = Tmux::run(&rig.home, &rig.project, command).await;
        let live = rig
            .wait_for_board("the turn to begin", |board| {
                let mut sessions = board.sessions.values();
                sessions
                    .find(|session| session.external && session.in_turn)
                    .cloned()
            })
            .await;

        rig.home.write("shop/done", "");
        let failed = rig
            .wait_for_session(live.id.as_str(), |session| {
                session.attention == Some(Attention::Error)
            })
            .await;
        assert_says(&failed.error.unwrap(), &["the moon is full"]);
    }
}

#[tokio::test]
async fn a_terminal_with_a_background_shell_is_live_and_one_with_a_dialog_needs_the_user() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    rig.home.skip_onboarding(&rig.project);
    let _engine = rig.serve().await;
    rig.model.on(
        "serve",
        Reply::in_background("claude", "until [ -e done ]; do sleep 0.1; done"),
    );
    let command = [
        "claude",
        "--allowedTools=Bash",
        "--permission-mode=manual",
        "--resume",
        past.id(),
        "serve",
    ];
    let terminal = Tmux::run(&rig.home, &rig.project, &command).await;
    let session = rig
        .wait_for_session(past.id(), |session| session.background > 0)
        .await;
    assert_eq!(
        (session.state, session.external, session.in_turn),
        (State::Live, true, false)
    );

    terminal.enter("/model").await;
    rig.wait_for_session(past.id(), |session| {
        session.attention == Some(Attention::Question)
    })
    .await;
    terminal.command(["send-keys", "Escape"]).await;
    rig.home.write("shop/done", "");
    rig.wait_for_session(past.id(), is(State::Idle)).await;
}

/// Makes an agent start as process 1 of a pid namespace of its own, as it does in a container.
fn put_in_container(rig: &Rig, agent: &str) {
    let link = format!("bin/{agent}");
    let real = rig.home.path(&link).canonicalize().unwrap();
    fs::remove_file(rig.home.path(&link)).unwrap();
    rig.home.install("unshare");
    let unshare = "unshare --user --map-current-user --pid --fork --mount-proc --kill-child";
    rig.home
        .script(&link, &format!("exec {unshare} {} \"$@\"", real.display()));
}

#[tokio::test]
async fn a_session_in_a_container_is_open_elsewhere_until_the_container_is_killed() {
    let rig = Rig::with_codex().await;
    let (past, thread) = (
        rig.save_transcript(&["one"]),
        rig.run_codex_thread(json!({}), &["two"]).await,
    );
    let _engine = rig.serve().await;
    for agent in AGENTS {
        put_in_container(&rig, agent);
    }
    let (claude, mut codex) = (
        rig.open_elsewhere(past.id()).await,
        AppServer::start(&rig.home).await,
    );
    codex.resume(&thread).await.unwrap();
    for (id, container) in [(past.id(), claude.pid()), (&thread, codex.pid())] {
        let session = rig.wait_for_session(id, |session| session.external).await;
        assert_eq!(session.location, Some(Location::Container));
        assert_eq!(
            processes::find(session.pid.unwrap()).unwrap().parent,
            container
        );
        rig.refused("already_open", &["restore", id]).await;
        assert_says(&rig.run(&["focus", id]).await.stdout, &["in a container"]);

        let agent = processes::open(&processes::find(session.pid.unwrap()).unwrap()).unwrap();
        assert!(processes::signal_and_wait(
            Duration::from_mins(1),
            StopSignal::Kill,
            &[agent]
        ));
        let closed = rig
            .wait_for_session(id, |session| session.state == State::Closed)
            .await;
        assert_eq!(closed.closed.unwrap().cause, CloseCause::Lost);
    }

    // Most containers have a machine id of their own.
    let entry = rig.home.path(".claude/sessions/1.json");
    let mut leftover: Value = serde_json::from_slice(&fs::read(&entry).unwrap()).unwrap();
    leftover["pidDomain"] = json!("linux:0123abcd:pid:[4026539999]");
    fs::write(&entry, leftover.to_string()).unwrap();
    assert_eq!(rig.show(past.id()).await.state, State::Closed);
}

#[tokio::test]
async fn a_session_on_another_machine_is_not_started_twice_and_its_pid_is_not_taken_for_a_local_one()
 {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let namesake = processes::find(std::process::id()).unwrap();
    let announcement = json!({
        "sessionId": past.id(), "status": "busy", "procStart": namesake.started.to_string(),
        "pidDomain": "linux:0123abcd:pid:[4026531836]",
    });
    let entry = rig.home.write(
        format!(".claude/sessions/{}.json", namesake.pid),
        announcement.to_string(),
    );
    let session = rig.wait_for_session(past.id(), is(State::Live)).await;
    assert_eq!(
        (session.pid, session.location),
        (
            None,
            Some(Location::Remote {
                entry: entry.clone()
            })
        )
    );
    for command in ["restore", "resume"] {
        assert_says(
            &rig.refused("open_remotely", &[command, past.id()]).await,
            &[entry.to_str().unwrap()],
        );
    }
    assert_says(
        &rig.run(&["focus", past.id()]).await.stdout,
        &["another machine", entry.to_str().unwrap()],
    );

    fs::remove_file(entry).unwrap();
    assert_eq!(
        rig.session(&["restore", past.id()]).await.state,
        State::Idle
    );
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
    terminal.command(["kill-pane"]).await;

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
