//! Where an external session runs, and the way to it if that is a tmux pane.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use procfs::process::{FDTarget, Process};
use smoor_api::Focus;

use crate::blocking;
use crate::presence::ancestors;

/// They are in every chain of parents, and tell nothing.
const GO_BETWEENS: [&str; 10] = ["bash", "zsh", "fish", "sh", "dash", "node", "sudo", "login", "systemd", "init"];

pub async fn focus(pid: u32) -> Focus {
    blocking(move || {
        let process = |pid: u32| Process::new(pid.cast_signed()).ok();
        let terminal = process(pid).and_then(|it| match it.fd_from_fd(0).ok()?.target {
            FDTarget::Path(path) if path.starts_with("/dev/pts") => Some(path.display().to_string()),
            _ => None,
        });
        let names = ancestors(pid).filter_map(|ancestor| Some(process(ancestor)?.stat().ok()?.comm));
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
    let environment = Process::new(pid.cast_signed()).ok()?.environ().ok()?;
    let variable = |name: &str| environment.get(OsStr::new(name))?.to_str();
    let (socket, pane) = (variable("TMUX")?.rsplitn(3, ',').last()?, variable("TMUX_PANE")?);
    let tmux = |arguments: &[&str]| {
        let output =
            Command::new("tmux").args(["-N", "-S", socket]).args(arguments).stdin(Stdio::null()).output().ok()?;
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
