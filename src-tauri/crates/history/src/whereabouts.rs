//! Where an external session runs, and the way to it if that is a tmux pane.

use std::process::Command;
use std::time::Duration;

use smoor_api::Focus;
use smoor_system::helper::{self, Streams};
use smoor_system::processes::{self, ancestors, variable};

use crate::blocking;

const TMUX_TIME_LIMIT: Duration = Duration::from_secs(5);
/// They are in every chain of parents, and tell nothing.
const GO_BETWEENS: [&str; 10] = ["bash", "zsh", "fish", "sh", "dash", "node", "sudo", "login", "systemd", "init"];

pub async fn focus(pid: u32) -> Focus {
    blocking(move || {
        let terminal = processes::terminal(pid);
        let names = ancestors(pid).filter_map(processes::find).map(|ancestor| ancestor.name);
        let program = { names }.find(|name| !GO_BETWEENS.contains(&name.as_str()));
        let pane = select_pane(pid);
        let message = match &pane {
            Some(pane) => format!("Its tmux pane, {pane}, is selected."),
            None => {
                let details = [
                    terminal.as_ref().map(|it| format!(" on {it}")),
                    program.as_ref().map(|it| format!(" under {it}")),
                ];
                format!("It runs in process {pid}{}.", details.into_iter().flatten().collect::<String>())
            }
        };
        Focus { pid, pane, terminal, program, message }
    })
    .await
}

/// Of the process's environment, only the two variables that tmux sets are used.
fn select_pane(pid: u32) -> Option<String> {
    let (server, pane) = (variable(pid, "TMUX")?, &*variable(pid, "TMUX_PANE")?);
    let socket = server.rsplitn(3, ',').last()?;
    let tmux = |arguments: &[&str]| {
        let mut tmux = Command::new("tmux");
        tmux.args(["-N", "-S", socket]).args(arguments);
        let output = helper::run(&mut tmux, TMUX_TIME_LIMIT, Streams::Captured)
            .inspect_err(|error| tracing::warn!(%error, "tmux could not select the pane"))
            .ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let about = tmux(&["display-message", "-p", "-t", pane, "#{pane_pid} #S:#I.#P"])?;
    // A daemon, or an editor, keeps the variables of the pane that it was once started in.
    let (root, name) = about.split_once(' ')?;
    [pid].into_iter().chain(ancestors(pid)).find(|ancestor| root.parse() == Ok(*ancestor))?;
    tmux(&["select-window", "-t", pane, ";", "select-pane", "-t", pane])?;
    // This fails if no client is attached, and then there is nothing more to do.
    tmux(&["switch-client", "-t", pane]);
    Some(name.to_owned())
}
