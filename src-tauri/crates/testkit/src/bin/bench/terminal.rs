//! Compares terminal sessions with tmux, and with the agents' terminal UIs run without Smoor.

use std::path::Path;
use std::time::{Duration, Instant};

use procfs::process::Process;
use serde_json::Value;
use smoor_testkit::{Home, Model, poll_until};
use tokio::time::sleep;

use crate::SLOW_REPEATS;
use crate::measure::{Report, median, run};
use crate::pty::{RawTerminal, Terminal};
use crate::setup::{AGENTS, start_session, with_both_agents};

/// A debug build only shows that the measurements work, so it takes them at a tenth of the size.
const SCALE: usize = if cfg!(debug_assertions) { 1 } else { 10 };
const KEYS: usize = 30 * SCALE;
const BURST_MEGABYTES: usize = 5 * SCALE;
const TERMINALS: usize = 2 * SCALE;
/// The pause between two keys, which lets the previous key's output end.
const KEY_PAUSE: Duration = Duration::from_millis(10);
/// The pause before and after each wake. It is longer than the pool's minimum interval between
/// starts.
const START_PAUSE: Duration = Duration::from_secs(1);

/// The characters that a measurement waits for. Each begins with a byte of its own, which no escape
/// sequence and no other output contains.
const KEY: &str = "é";
const READY_MARK: &str = "§";
const BURST_MARKS: [&str; 3] = ["α", "ж", "ā"];
/// The key for each wake, which cannot be mistaken for the draft of an earlier one.
const WAKE_KEYS: [&str; SLOW_REPEATS] = ["α", "β", "γ", "δ", "ε"];
const DELETE_LINE: &str = "\x15";
const REPLY: &str = "Reply to: hello";

/// Compares the echo of a key and a burst of output through `smoorctl` and through tmux. A script
/// stands in for the agent, whose own drawing would hide the difference.
pub(crate) async fn relay(report: &mut Report, smoorctl: &Path) {
    let model = Model::start().await;
    let home = Home::with_claude(&model);
    home.install("tmux");
    let line = format!("\x1b[32m{}\x1b[m{}\n", "+ ".repeat(8), "word ".repeat(15));
    home.write(
        "burst",
        line.repeat(BURST_MEGABYTES * 1_000_000 / line.len()),
    );
    let script = format!(
        r"printf '\033]7501;state=idle\007{READY_MARK}\n'
        for mark in {}; do read -r line; cat burst; echo $mark; done; exec cat",
        BURST_MARKS.join(" ")
    );
    let agent = home.script("bin/stand-in", &script);
    let settings = format!("agents.claude.path = '{}'", agent.display());
    home.write(".config/smoor/config.toml", settings);
    home.write("tmux.conf", "set -g status off\n");
    let _engine = home.serve(smoorctl).await;

    let mut own = RawTerminal::start(&home, &[smoorctl.to_str().unwrap(), "run", "claude"]);
    own.read_until(READY_MARK).await;
    wait_for_sessions(&home, smoorctl, "idle", 1).await;
    let tmux = "tmux -u -S tmux.sock -f tmux.conf new-session stand-in";
    let mut tmux = RawTerminal::start(&home, &tmux.split(' ').collect::<Vec<_>>());
    tmux.read_until(READY_MARK).await;

    let mut terminals = [own, tmux];
    let mut echoes = [Vec::new(), Vec::new()];
    for _ in 0..KEYS {
        for (terminal, times) in terminals.iter_mut().zip(&mut echoes) {
            times.push(1e6 * time_until(terminal, KEY, KEY).await);
        }
    }
    let label = "Echo of a key through `attach` (vs. tmux)";
    report.ratio(label, "µs", echoes.map(median), [1.0, 1.0]);

    let mut bursts = [Vec::new(), Vec::new()];
    for mark in BURST_MARKS {
        for (terminal, times) in terminals.iter_mut().zip(&mut bursts) {
            times.push(time_until(terminal, "\r", mark).await);
        }
    }
    let label = format!("{BURST_MEGABYTES} MB of output through `attach` (vs. tmux)");
    report.ratio(&label, "s", bursts.map(median), [1.0, 1.0]);
}

/// Compares waking a parked terminal with resuming the same conversation in the bare agent. A
/// prompt is usable once the conversation is on the screen and a key is in the message field.
pub(crate) async fn wake(report: &mut Report, smoorctl: &Path) {
    let (_model, home) = with_both_agents().await;
    home.skip_onboarding(&home.path("").canonicalize().unwrap());
    let _engine = home.serve(smoorctl).await;
    for (agent, name) in AGENTS {
        let own = start_session(&home, smoorctl, agent).await;
        let bare = start_session(&home, smoorctl, agent).await;
        run(&home, smoorctl, &["close", &bare]).await;
        let terminal = Terminal::start(&home, &[smoorctl.to_str().unwrap(), "attach", &own]);
        terminal.shows(REPLY, |line| line.contains(REPLY)).await;
        wait_for_sessions(&home, smoorctl, "idle", 1).await;

        let (mut wakes, mut resumes) = (Vec::new(), Vec::new());
        for key in WAKE_KEYS {
            resumes.push(resume_bare(&home, agent, &bare, key).await);

            wait_for_sessions(&home, smoorctl, "idle", 1).await;
            run(&home, smoorctl, &["park", &own]).await;

            sleep(START_PAUSE).await;
            let start = Instant::now();
            terminal.type_text(key).await;
            shows_in_field(&terminal, key).await;
            terminal.shows(REPLY, |line| line.contains(REPLY)).await;
            wakes.push(start.elapsed().as_secs_f64());
            // A terminal with unsent text may not be parked.
            terminal.type_text(DELETE_LINE).await;
            sleep(START_PAUSE).await;
        }
        run(&home, smoorctl, &["close", &own]).await;
        let label = format!("Key on a parked terminal to a usable prompt (vs. {name} resuming)");
        report.ratio(&label, "s", [median(wakes), median(resumes)], [1.3, 1.1]);
    }
}

/// Compares the memory of parked terminals, with their engine and clients, and of as many idle
/// agents without Smoor. Half of them are each agent's, and each has had one turn.
pub(crate) async fn memory(report: &mut Report, smoorctl: &Path) {
    let mut megabytes = [0.0; 2];
    for (is_own, total) in [true, false].into_iter().zip(&mut megabytes) {
        let (_model, home) = with_both_agents().await;
        home.skip_onboarding(&home.path("").canonicalize().unwrap());
        let mut terminals = Vec::new();
        for (agent, _) in AGENTS.into_iter().cycle().take(TERMINALS) {
            let terminal = if is_own {
                let smoorctl = smoorctl.to_str().unwrap();
                Terminal::start(&home, &[smoorctl, "run", agent, "--", "hello"])
            } else {
                Terminal::start(&home, &[agent, "hello"])
            };
            terminal.shows(REPLY, |line| line.contains(REPLY)).await;
            terminals.push(terminal);
            if is_own {
                let id = finished_session(&home, smoorctl).await;
                run(&home, smoorctl, &["park", &id]).await;
            }
        }
        if is_own {
            wait_for_sessions(&home, smoorctl, "parked", TERMINALS).await;
            // The engine, and one client for each terminal.
            assert_eq!(home.processes().len(), 1 + TERMINALS);
        }
        *total = home
            .processes()
            .into_iter()
            .map(proportional_megabytes)
            .sum();
    }
    let label = format!("Memory of {TERMINALS} parked terminals (vs. as many idle agents)");
    report.ratio(&label, "MB", megabytes, [0.1, 0.05]);
}

/// Returns the seconds from typing `keys` until the terminal has printed `mark`.
async fn time_until(terminal: &mut RawTerminal, keys: &str, mark: &str) -> f64 {
    sleep(KEY_PAUSE).await;
    let start = Instant::now();
    terminal.type_text(keys).await;
    terminal.read_until(mark).await;
    start.elapsed().as_secs_f64()
}

/// Returns the seconds that the agent's own UI takes to resume a conversation and show `key`.
async fn resume_bare(home: &Home, agent: &str, id: &str, key: &str) -> f64 {
    let resume = if agent == "claude" {
        "--resume"
    } else {
        "resume"
    };
    let start = Instant::now();
    let terminal = Terminal::start(home, &[agent, resume, id]);
    terminal.shows(REPLY, |line| line.contains(REPLY)).await;
    // A UI may drop the keys that come right after its first screen.
    let keep_typing = async {
        loop {
            terminal.type_text(key).await;
            sleep(5 * KEY_PAUSE).await;
        }
    };
    tokio::select! {
        () = shows_in_field(&terminal, key) => {}
        () = keep_typing => {}
    }
    let seconds = start.elapsed().as_secs_f64();
    terminal.terminate().await;
    seconds
}

async fn shows_in_field(terminal: &Terminal, key: &str) {
    let is_field = |line: &str| line.starts_with(['❯', '›']) && line.contains(key);
    terminal
        .shows("the key in the message field", is_field)
        .await;
}

/// Waits until Smoor has `count` terminal sessions that have settled in this state.
async fn wait_for_sessions(home: &Home, smoorctl: &Path, state: &str, count: usize) {
    let is_settled =
        |session: &&Value| session["interface"] == "terminal" && session["phase"].is_null();
    poll_until(&format!("{count} {state} sessions"), async || {
        let listed = run(home, smoorctl, &["ls", "--json", "--state", state]).await;
        let settled = listed.json().as_array()?.iter().filter(is_settled).count();
        (settled == count).then_some(())
    })
    .await;
}

/// Waits for a session that is idle after a turn, not before its first, and returns its id.
async fn finished_session(home: &Home, smoorctl: &Path) -> String {
    poll_until("the turn to end", async || {
        let listed = run(home, smoorctl, &["ls", "--json", "--state", "idle"]).await;
        let session = &listed.json()[0];
        let id = session["id"].as_str()?.to_owned();
        (session["last_turn"] == "finished").then_some(id)
    })
    .await
}

/// Returns a process's memory, in which each shared page counts in proportion (PSS).
fn proportional_megabytes(pid: u32) -> f64 {
    let rollup = Process::new(pid.cast_signed()).and_then(|process| process.smaps_rollup());
    // A short-lived helper of an agent may have ended since it was listed.
    let maps = rollup
        .into_iter()
        .flat_map(|rollup| rollup.memory_map_rollup);
    maps.map(|map| map.extension.map["Pss"] as f64 / 1e6).sum()
}
