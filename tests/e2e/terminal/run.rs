//! `smoorctl run` as a user's alias for an agent.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::session::{Interface, Phase, State};
use smoor_testkit::{Signal, Tmux, Transcript};

use super::{Pane, is_running};
use crate::rig::{AGENTS, Rig, assert_says};

/// Puts a script named `claude` before the real program on the `PATH`.
fn wrap_claude(rig: &mut Rig, commands: &str) {
    let path = format!(
        "{}:{}",
        rig.home.folder("wrappers").display(),
        rig.home.variable("PATH")
    );
    rig.home.script("wrappers/claude", commands);
    rig.home.set("PATH", path);
}

#[tokio::test]
async fn other_uses_go_straight_to_the_agent_and_start_no_engine() {
    let mut rig = Rig::for_terminals().await;
    let wrapper = format!(r#"exec "{}" run claude -- "$@""#, rig.smoorctl.display());
    wrap_claude(&mut rig, &wrapper);

    let printed = rig.run_in_lasting_pane(&["claude", "-p", "one"]).await;
    printed.shows("Reply to: one").await;
    assert_eq!(printed.exit_status().await, 0);
    let version = rig
        .smoorctl_in_lasting_pane(&["run", "codex", "--version"])
        .await;
    version.shows("codex-cli").await;

    // Without a terminal, even the arguments of an interactive use go to the program as they are.
    let program = rig.home.script(
        "bin/stand-in",
        r#"printf '%s|' "$@" "${PWD##*/}"; [ "$1" = --model ] && exit 7; kill -PIPE $$"#,
    );
    rig.configure(&format!("agents.claude.path = '{}'", program.display()));
    let mut command = rig.home.command(&rig.smoorctl);
    command.args([
        "run", "claude", "--cwd", "shop", "--", "--model", "a b", "--",
    ]);
    let output = command.arg(OsStr::from_bytes(b"\xff")).output();
    let output = output.await.unwrap();
    assert_eq!(output.stdout, b"--model|a b|--|\xff|shop|");
    assert_eq!(output.status.code(), Some(7));
    let mut command = rig.home.command(&rig.smoorctl);
    let killed = command.args(["run", "claude"]).output().await.unwrap();
    assert_eq!(killed.status.signal(), Some(Signal::PIPE.as_raw()));

    // A wrapper that cannot be recognised ends in an error, not in a loop.
    rig.configure("");
    rig.home.script("wrappers/inner", &wrapper);
    rig.home.script("wrappers/claude", r#"exec inner "$@""#);
    let looping = rig.run(&["run", "claude", "--", "-p", "two"]).await;
    assert_eq!(looping.code, 2);
    assert_says(&looping.stderr, &["wrappers/claude", "agents.claude.path"]);

    assert!(!rig.home.path(".local/share/smoor").exists());
}

#[tokio::test]
async fn it_starts_the_engine_and_keeps_the_keys_that_are_typed_meanwhile() {
    let mut rig = Rig::for_terminals().await;
    let wrapper = format!(r#""{}" run claude -- "$@""#, rig.smoorctl.display());
    wrap_claude(&mut rig, &wrapper);
    let terminal = Tmux::run(&rig.home, &rig.project, &["claude", "--effort=low"]).await;
    terminal.type_text("typed early").await;

    let has_text = |line: &str| line.starts_with('❯') && line.contains("typed early");
    terminal
        .wait_for_screen("the text in the field", |screen| {
            screen.lines().any(has_text)
        })
        .await;
    terminal.press("Enter").await;
    terminal.shows("Reply to: typed early").await;
    assert_eq!(rig.model.take_requests("typed early")[0].effort(), "low");
    let sessions = rig.list().await;
    let interfaces: Vec<_> = sessions.iter().map(|session| session.interface).collect();
    assert_eq!(interfaces, [Interface::Terminal]);
}

#[tokio::test]
async fn the_callers_environment_reaches_each_process_and_is_never_stored() {
    const SECRET: &[u8] = b"secret-of-this-terminal";
    let mut rig = Rig::for_terminals().await;
    rig.home.set("SMOOR_LOG", "debug");
    let engine = rig.serve().await;
    let value = [SECRET, b"\xff"].concat();
    rig.home.set("TOKEN", OsStr::from_bytes(&value));

    for agent in AGENTS {
        let pane = Pane::run(&rig, agent).await;
        for message in ["one", "two"] {
            pane.say(message).await;
            let pid = rig.show(&pane.id).await.pid.unwrap();
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap();
            let mut variables = environment.split(|byte| *byte == 0);
            let token = variables.find_map(|variable| variable.strip_prefix(b"TOKEN="));
            assert_eq!(token, Some(&value[..]), "{agent}");
            assert_nowhere_in_data_folder(&rig, SECRET);
            rig.session(&["park", &pane.id]).await;
        }
    }
    engine.terminate().await;
    assert_nowhere_in_data_folder(&rig, SECRET);
}

fn assert_nowhere_in_data_folder(rig: &Rig, secret: &[u8]) {
    let data = walkdir::WalkDir::new(rig.home.path(".local/share/smoor"));
    // A file that cannot be read is a socket, or has just been deleted.
    let read = |entry: walkdir::DirEntry| Some((fs::read(entry.path()).ok()?, entry.into_path()));
    let files: Vec<_> = data.into_iter().flatten().filter_map(read).collect();
    assert!(files.iter().any(|(_, path)| path.ends_with("smoor.log")));
    for (contents, path) in files {
        let has_secret = contents.windows(secret.len()).any(|part| part == secret);
        assert!(!has_secret, "{}", path.display());
    }
}

#[tokio::test]
async fn a_conversation_is_resumed_as_the_latest_or_by_its_id_and_never_runs_twice() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    for (agent, latest, by_id, flag, unhosted) in [
        (
            "claude",
            &["--continue"][..],
            "--resume",
            "--add-dir=.",
            "--worktree=x",
        ),
        (
            "codex",
            &["resume", "--last"],
            "resume",
            "-sworkspace-write",
            "--oss",
        ),
    ] {
        let mut id = String::new();
        for message in ["older", "newer"] {
            id = rig.start_with(agent, message).await.id.to_string();
            rig.session(&["close", &id]).await;
        }
        let first = Pane::start(&rig, &[&["run", agent, "--", flag], latest].concat()).await;
        assert_eq!(first.id, id);
        assert_eq!(first.say("two").await.prompts(), ["newer", "two"]);

        let pid = rig.show(&id).await.pid;
        let second = rig
            .smoorctl_in_pane(&["run", agent, "--", flag, by_id, &id])
            .await;
        second.shows("Reply to: two").await;
        assert_eq!(rig.show(&id).await.pid, pid);

        for extra in ["three", unhosted] {
            let refused = rig
                .smoorctl_in_lasting_pane(&["run", agent, by_id, &id, extra])
                .await;
            refused.shows("already running in Smoor").await;
            assert_eq!(refused.exit_status().await, 3);
        }
    }
}

#[tokio::test]
async fn claude_codes_flags_hold_in_chat_and_a_bypass_ends_with_its_session() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let hook = json!([{"hooks": [{"type": "command", "command": "echo from-the-inline-hook"}]}]);
    let settings = json!({"hooks": {"UserPromptSubmit": hook}}).to_string();
    let flags = [
        "run",
        "claude",
        "--disallowedTools=Bash",
        "--settings",
        &settings,
    ];
    let pane = Pane::start(&rig, &flags).await;
    let id = pane.id.as_str();
    pane.say("one").await;

    rig.session(&["switch", id, "chat"]).await;
    rig.wait_for_session(id, |session| {
        session.interface == Interface::Chat && is_running(session)
    })
    .await;
    rig.send(id, "two").await;
    let request = rig.model.take_requests("two").pop().unwrap();
    assert!(request.offers_tool("Read") && !request.offers_tool("Bash"));
    assert_eq!(
        request
            .conversation()
            .matches("from-the-inline-hook")
            .count(),
        2
    );

    rig.session(&["close", id]).await;
    let bypass = [
        "set",
        id,
        "--permission-mode",
        "bypassPermissions",
        "--skip-checks",
    ];
    assert_eq!(
        rig.session(&bypass).await.permission_mode.unwrap(),
        "bypassPermissions"
    );
    let resumed = Pane::start(&rig, &["run", "claude", "-c"]).await;
    assert!(resumed.say("three").await.offers_tool("Bash"));
    assert_ne!(
        rig.show(id).await.permission_mode.as_deref(),
        Some("bypassPermissions")
    );
}

#[tokio::test]
async fn a_conversation_that_is_named_or_picked_goes_through_the_proof() {
    let rig = Rig::for_terminals().await;
    rig.leaves_damage();
    let healthy = rig.save_transcript(&["apples"]);
    let damaged = Transcript::of(&rig.project, &["pears", "plums"]).without("PEARS");
    rig.home.save(&damaged);
    let _engine = rig.serve().await;

    let refused = rig
        .smoorctl_in_lasting_pane(&["run", "claude", "-r", "pears"])
        .await;
    assert_eq!(refused.exit_status().await, 3);
    refused.shows("--repair").await;
    refused.shows(damaged.id()).await;
    assert_eq!(rig.show(damaged.id()).await.state, State::Closed);

    // Smoor hosts neither of these uses, and proves the conversation all the same.
    for unhosted in ["--fork-session", r#"--settings={"env":{}}"#] {
        let refused = rig
            .smoorctl_in_pane(&["run", "claude", "-r", "pears", unhosted])
            .await;
        assert_eq!(refused.exit_status().await, 3, "{unhosted}");
    }

    let picker = rig.smoorctl_in_pane(&["run", "claude", "--resume"]).await;
    picker.shows("pears").await;
    picker.type_text("apples").await;
    picker.stops_showing("pears").await;
    picker.press("Enter").await;
    let pane = Pane::showing(&rig, picker, healthy.id());
    pane.wait_until("the agent to run", is_running).await;
    assert_eq!(pane.say("two").await.prompts(), ["apples", "two"]);

    let fork = ["run", "claude", "-r", healthy.id(), "--fork-session"];
    rig.smoorctl_in_pane(&fork)
        .await
        .shows("Reply to: two")
        .await;
}

#[tokio::test]
async fn the_callers_agent_home_decides_the_account() {
    let mut rig = Rig::for_terminals().await;
    let usual = rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    let copy = |from: &str, to: &str| rig.home.write(to, fs::read(rig.home.path(from)).unwrap());
    copy(".claude.json", "work/claude/.claude.json");
    copy(".codex/config.toml", "work/codex/config.toml");
    rig.home
        .set("CLAUDE_CONFIG_DIR", rig.home.path("work/claude"));
    rig.home.set("CODEX_HOME", rig.home.path("work/codex"));

    for (agent, history) in [("claude", "projects"), ("codex", "sessions")] {
        let pane = Pane::run(&rig, agent).await;
        pane.say("at work").await;
        rig.session(&["park", &pane.id]).await;
        assert_eq!(pane.say("more").await.prompts(), ["at work", "more"]);
        let mut files = rig.home.files(&format!("work/{agent}/{history}"));
        assert!(files.any(|path| path.to_string_lossy().contains(&pane.id)));
    }

    let other_account = ["run", "claude", "--resume", usual.id()];
    let refused = rig.smoorctl_in_lasting_pane(&other_account).await;
    refused.shows("another account").await;
    assert_eq!(refused.exit_status().await, 3);
}

#[tokio::test]
async fn with_a_worktree_the_agent_works_on_a_new_branch() {
    let rig = Rig::for_terminals().await;
    rig.commit_project().await;
    let _engine = rig.serve().await;
    let pane = Pane::start(&rig, &["run", "codex", "--worktree"]).await;
    let request = pane.say("one").await;

    let folder = rig.show(&pane.id).await.cwd.unwrap();
    assert!(folder.starts_with(rig.home.path(".local/share/smoor/worktrees")));
    assert!(request.mentions(folder.to_str().unwrap()));
    let branch = rig.git(&folder, &["branch", "--show-current"]).await;
    assert!(branch.starts_with("smoor/codex-"), "{branch}");
}

#[tokio::test]
async fn an_agent_that_exits_at_once_leaves_its_message_its_status_and_no_session() {
    let rig = Rig::for_terminals().await;
    let _engine = rig.serve().await;
    let untrusted = rig.home.folder("downloads");
    let elsewhere = ["run", "claude", "--cwd", untrusted.to_str().unwrap()];
    let declined = rig.smoorctl_in_lasting_pane(&elsewhere).await;
    // The dialog stays on the screen after the agent's exit, so the farewell marks its end.
    tokio::select! {
        () = declined.choose("Trust this folder?", "No, exit") => {}
        () = declined.shows("folder isn't trusted") => {}
    }
    assert_eq!(declined.exit_status().await, 1);

    let mistaken = rig
        .smoorctl_in_lasting_pane(&["run", "claude", "--bogus"])
        .await;
    mistaken.shows("unknown option '--bogus'").await;
    assert_eq!(mistaken.exit_status().await, 1);
    assert!(!mistaken.screen().await.contains("smoorctl attach"));

    rig.wait_for_board("an empty board", |board| {
        let is_free = board.status.as_ref()?.pool.used == 0;
        (is_free && board.sessions.is_empty()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn at_the_cap_it_waits_for_a_slot_and_then_sends_its_first_message() {
    let rig = Rig::for_terminals().await;
    rig.configure("pool.max_processes = 1");
    let _engine = rig.serve().await;
    let gate = rig.model.hold("slow", "So far", ".");
    let busy = rig.session(&["new", "--agent", "codex", "slow"]).await;

    let waiting = rig.smoorctl_in_pane(&["run", "claude", "--", "one"]).await;
    waiting.shows("slot").await;
    let sessions = rig.list().await;
    let queued = sessions.iter().find(|session| session.agent != busy.agent);
    assert_eq!(queued.unwrap().phase, Some(Phase::Queued));

    gate.open();
    waiting.shows("Reply to: one").await;
    assert_eq!(rig.show(busy.id.as_str()).await.state, State::Parked);
}

#[tokio::test]
async fn ctrl_c_while_it_waits_for_a_slot_discards_its_first_message() {
    let rig = Rig::for_terminals().await;
    rig.configure("pool.max_processes = 1");
    let _engine = rig.serve().await;
    let gate = rig.model.hold("slow", "So far", ".");
    rig.session(&["new", "--agent", "codex", "slow"]).await;

    let waiting = rig.smoorctl_in_pane(&["run", "claude", "--", "one"]).await;
    waiting.shows("slot").await;
    waiting.press("C-c").await;
    // Keys arrive in order, so the engine has seen Ctrl+C once it reports the text.
    waiting.type_text("two").await;
    waiting.shows("What you have typed is kept").await;
    waiting.press("Enter").await;

    gate.open();
    waiting.shows("Reply to: two").await;
    assert!(rig.model.take_requests("one").is_empty());
}
