//! Finds and selects the tmux pane that a process runs in.

use std::iter;
use std::process::Command;
use std::time::Duration;

use crate::processes::{ancestors, variable};
use crate::subprocess::{self, Streams};

const TIMEOUT: Duration = Duration::from_secs(5);

/// A pane of a running tmux server.
struct Pane {
    socket: String,
    /// The id by which tmux commands address the pane, such as `%3`.
    id: String,
    /// The name that the user knows, such as `work:0.1`.
    name: String,
}

/// Returns the name of the pane that process `pid` runs in, such as `work:0.1`. Returns `None` if
/// the process is not in a pane, or if tmux fails.
pub fn pane_name(pid: u32) -> Option<String> {
    Some(find_pane(pid)?.name)
}

/// Selects the pane that process `pid` runs in, and returns what [`pane_name`] does.
pub fn select_pane(pid: u32) -> Option<String> {
    let Pane { socket, id, name } = find_pane(pid)?;
    let select = ["select-window", "-t", &id, ";", "select-pane", "-t", &id];
    run(&socket, &select)?;
    // This fails if no client is attached, and then there is nothing more to do.
    run(&socket, &["switch-client", "-t", &id]);
    Some(name)
}

/// Finds a process's pane. Only the two variables that tmux sets are taken from the process's
/// environment.
fn find_pane(pid: u32) -> Option<Pane> {
    let server = variable(pid, "TMUX")?;
    let pane = &*variable(pid, "TMUX_PANE")?;
    // `TMUX` is `socket,pid,session`, and the socket's path can contain commas.
    let socket = server.rsplitn(3, ',').last()?;

    let format = "#{pane_pid} #S:#I.#P";
    let description = run(socket, &["display-message", "-p", "-t", pane, format])?;
    let (pane_pid, name) = description.split_once(' ')?;
    let pane_pid: u32 = pane_pid.parse().ok()?;
    // A daemon or an editor keeps the variables of the pane that it was once started in.
    let is_in_pane = iter::once(pid)
        .chain(ancestors(pid))
        .any(|ancestor| ancestor == pane_pid);
    is_in_pane.then(|| Pane {
        socket: socket.to_owned(),
        id: pane.to_owned(),
        name: name.to_owned(),
    })
}

/// Runs a tmux command without starting a server, and returns its output if it succeeds.
fn run(socket: &str, arguments: &[&str]) -> Option<String> {
    let mut tmux = Command::new("tmux");
    tmux.args(["-N", "-S", socket]).args(arguments);
    let output = subprocess::run(&mut tmux, TIMEOUT, Streams::Captured)
        .inspect_err(|error| tracing::warn!(%error, "could not run tmux"))
        .ok()?;
    if !output.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
