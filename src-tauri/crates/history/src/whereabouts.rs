//! Where an external session runs, and the way to it if that is a tmux pane or a background job.

use std::process::Command;
use std::time::Duration;

use smoor_api::{Focus, Terminal};
use smoor_core::Refusal;
use smoor_core::session::{Holder, Location};
use smoor_system::helper::{self, Streams};
use smoor_system::processes::{self, ancestors, variable};

use crate::{History, blocking};

const TMUX_TIME_LIMIT: Duration = Duration::from_secs(5);
/// They are in every chain of parents, and tell nothing.
const GO_BETWEENS: [&str; 10] = [
    "bash", "zsh", "fish", "sh", "dash", "node", "sudo", "login", "systemd", "init",
];

impl History {
    /// Takes the user as near as it can to the process that has a session open.
    pub async fn focus(&self, holder: Holder) -> Result<Focus, Refusal> {
        let history = self.clone();
        blocking(move || match (&holder.location, holder.pid) {
            (Location::Daemon { job }, _) => history.focus_job(&holder, job),
            (location, Some(pid)) => Ok(focus_process(pid, location)),
            (_, None) => Ok(only_a_message(&holder, holder.refusal().to_string())),
        })
        .await
    }

    fn focus_job(&self, holder: &Holder, job: &str) -> Result<Focus, Refusal> {
        // Each home has a daemon of its own.
        let has_job =
            |others: Vec<Holder>| others.iter().any(|other| other.location == holder.location);
        let home = self
            .homes_of(&holder.agent)
            .into_iter()
            .find(|home| home.presence().holders().is_ok_and(has_job));
        let home = home.ok_or(Refusal::NotExternal)?;
        let command = home
            .launcher()
            .attach_command(job)?
            .ok_or(Refusal::NotExternal)?;
        let attach = Terminal::new(holder.session.clone(), Vec::new(), &command);
        let line = shlex::try_join(attach.words().iter().map(String::as_str)).map_err(|error| {
            Refusal::AgentRefused {
                cause: format!("its background job has no usable id ({error})"),
            }
        })?;
        let message = format!(
            "It runs in {}'s background daemon. To open it, run:\n{line}",
            home.info().name
        );
        Ok(Focus {
            attach: Some(attach),
            ..only_a_message(holder, message)
        })
    }
}

fn only_a_message(holder: &Holder, message: String) -> Focus {
    Focus {
        pid: holder.pid,
        pane: None,
        terminal: None,
        program: None,
        attach: None,
        message,
    }
}

fn focus_process(pid: u32, location: &Location) -> Focus {
    let terminal = processes::terminal(pid);
    let mut names = ancestors(pid)
        .filter_map(processes::find)
        .map(|ancestor| ancestor.name);
    let program = names.find(|name| !GO_BETWEENS.contains(&name.as_str()));
    let pane = select_pane(pid);
    let message = match &pane {
        Some(pane) => format!("Its tmux pane, {pane}, is selected."),
        None if *location == Location::Container => {
            format!("It runs in a container, as process {pid} of this machine.")
        }
        None => {
            let details = [
                terminal.as_ref().map(|terminal| format!(" on {terminal}")),
                program.as_ref().map(|program| format!(" under {program}")),
            ];
            format!(
                "It runs in process {pid}{}.",
                details.into_iter().flatten().collect::<String>()
            )
        }
    };
    Focus {
        pid: Some(pid),
        pane,
        terminal,
        program,
        attach: None,
        message,
    }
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
        output
            .status
            .success()
            .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let about = tmux(&["display-message", "-p", "-t", pane, "#{pane_pid} #S:#I.#P"])?;
    // A daemon, or an editor, keeps the variables of the pane that it was once started in.
    let (root, name) = about.split_once(' ')?;
    [pid]
        .into_iter()
        .chain(ancestors(pid))
        .find(|ancestor| root.parse() == Ok(*ancestor))?;
    tmux(&["select-window", "-t", pane, ";", "select-pane", "-t", pane])?;
    // This fails if no client is attached, and then there is nothing more to do.
    tmux(&["switch-client", "-t", pane]);
    Some(name.to_owned())
}
