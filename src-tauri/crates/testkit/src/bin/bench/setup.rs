//! Starts the engines, agents and sessions that the measurements need.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use smoor_testkit::{Home, Model, TestProcess, poll_until};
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

/// Starts an engine, and waits until it listens.
pub(crate) async fn serve(home: &Home, smoorctl: &Path) -> TestProcess {
    let engine = TestProcess::start(home.command(smoorctl).arg("serve").stderr(Stdio::null()));
    poll_until("the engine", async || {
        UnixStream::connect(socket(home)).await.ok()
    })
    .await;
    engine
}

/// Subscribes to the board's updates, as the window does.
pub(crate) async fn watch_board(home: &Home) -> UnixStream {
    let mut watcher = UnixStream::connect(socket(home)).await.unwrap();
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

fn socket(home: &Home) -> PathBuf {
    home.path(DATA).join("smoor.sock")
}
