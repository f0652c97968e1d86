//! Takes the user to an external session: selects its tmux pane, gives the command that attaches
//! to its background job, or else describes where its process runs.

use smoor_api::{Focus, Terminal};
use smoor_core::Refusal;
use smoor_core::session::{Holder, Location};
use smoor_history::History;
use smoor_system::processes::{self, ancestors};
use smoor_system::tasks::run_blocking;
use smoor_system::tmux;

/// Ancestor processes that do not tell the user which application a session runs in.
const UNINFORMATIVE_ANCESTORS: [&str; 10] = [
    "bash", "zsh", "fish", "sh", "dash", "node", "sudo", "login", "systemd", "init",
];

/// Finds where an external session's process runs, and selects its tmux pane if it has one.
pub(crate) async fn focus(history: &History, holder: Holder) -> Result<Focus, Refusal> {
    let history = history.clone();
    run_blocking(move || match (&holder.location, holder.pid) {
        (Location::Daemon { job }, _) => focus_background_job(&history, &holder, job),
        (location, Some(pid)) => Ok(focus_process(pid, location)),
        (_, None) => Ok(message_only(&holder, holder.refusal().to_string())),
    })
    .await
}

fn focus_background_job(history: &History, holder: &Holder, job: &str) -> Result<Focus, Refusal> {
    // Each home has a daemon of its own.
    let has_job =
        |others: Vec<Holder>| others.iter().any(|other| other.location == holder.location);
    let home = history
        .homes()
        .of_agent(&holder.agent)
        .into_iter()
        .find(|home| home.presence().holders().is_ok_and(has_job))
        .ok_or(Refusal::NotExternal)?;
    let command = home
        .launcher()
        .attach_command(job)?
        .ok_or(Refusal::NotExternal)?;
    let attach = Terminal::new(holder.session.clone(), Vec::new(), &command);
    let command_line =
        shlex::try_join(attach.argv().iter().map(String::as_str)).map_err(|error| {
            Refusal::AgentRefused {
                cause: format!("the background job has an invalid ID ({error})"),
            }
        })?;
    let message = format!(
        "This session is running in {}'s background daemon. To open it, run:\n{command_line}",
        home.info().name
    );
    Ok(Focus {
        attach: Some(attach),
        ..message_only(holder, message)
    })
}

fn focus_process(pid: u32, location: &Location) -> Focus {
    let terminal = processes::terminal(pid);
    let program = ancestors(pid)
        .filter_map(processes::find)
        .map(|ancestor| ancestor.name)
        .find(|name| !UNINFORMATIVE_ANCESTORS.contains(&name.as_str()));
    let pane = tmux::select_pane(pid);
    let message = match &pane {
        Some(pane) => format!("Switched to tmux pane {pane}."),
        None if *location == Location::Container => {
            format!("This session is running in a container, as process {pid} on this machine.")
        }
        None => {
            let mut message = format!("This session is running in process {pid}");
            if let Some(terminal) = &terminal {
                message += &format!(" on {terminal}");
            }
            if let Some(program) = &program {
                message += &format!(" under {program}");
            }
            message + "."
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

fn message_only(holder: &Holder, message: String) -> Focus {
    Focus {
        pid: holder.pid,
        pane: None,
        terminal: None,
        program: None,
        attach: None,
        message,
    }
}
