//! Starts the engines, agents and sessions that the measurements need.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use smoor_testkit::{Home, Model, TestProcess, Transcript};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

use crate::measure::run;

/// The id and the name of each agent.
pub(crate) const AGENTS: [(&str, &str); 2] = [("claude", "Claude Code"), ("codex", "Codex")];
/// Smoor's data folder, relative to the home.
pub(crate) const DATA: &str = ".local/share/smoor";
/// The `smoorctl` arguments that report the spend of every session.
pub(crate) const SPEND: [&str; 4] = ["spend", "--by", "session", "--json"];

/// Starts the simulated model, and a home in which both agents use that model.
pub(crate) async fn with_both_agents() -> (Model, Home) {
    let model = Model::start().await;
    let home = Home::with_claude(&model);
    home.install_codex(&model);
    (model, home)
}

/// Creates a home with `count` closed sessions of one turn in twenty projects, and scans it.
pub(crate) async fn with_closed_sessions(count: usize, smoorctl: &Path) -> Home {
    let home = Home::empty();
    home.write(".config/smoor/config.toml", "vault.scope = 'off'");
    for number in 0..count {
        let project = home.folder(&format!("project-{}", number % 20));
        let time = Timestamp::now() - Duration::from_mins(30 * (number as u64 + 1));
        home.save(&Transcript::new(project).at(time).turn("Task"));
    }
    run(&home, smoorctl, &["sync"]).await;
    home
}

/// Subscribes to the updates of every session on the board.
pub(crate) async fn watch_board(home: &Home) -> UnixStream {
    let mut watcher = home.connect_to_engine().await;
    watcher.write_all(b"{\"type\": \"watch\"}\n").await.unwrap();
    watcher
}

/// Starts a session, waits for its first turn, and returns its id.
pub(crate) async fn start_session(home: &Home, smoorctl: &Path, agent: &str) -> String {
    let arguments = ["new", "--json", "--agent", agent, "--wait", "hello"];
    let session = run(home, smoorctl, &arguments).await.json();
    session["id"].as_str().unwrap().to_owned()
}

/// Starts Claude Code without Smoor, to resume the session with this id.
pub(crate) fn resume_claude(home: &Home, id: &str) -> TestProcess {
    let mut command = home.command(home.path("bin/claude"));
    command.args([
        "-p",
        "--verbose",
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--resume",
        id,
    ]);
    TestProcess::start(command.stderr(Stdio::null()))
}
