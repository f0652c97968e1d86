//! Starts the processes of a chat session or a terminal session.

use std::env;
use std::fs;
use std::io;
use std::path::Path;
use std::process::Stdio;

use smoor_agents::{Environment, TerminalContext, TerminalPlan};
use smoor_core::Refusal;
use smoor_core::agent::Launch;
use smoor_system::files;
use tempfile::TempDir;

use super::process::{AgentProcess, spawn_headless};
use super::supervisor::ProcessSupervisor;
use super::terminal_ui::TerminalUi;
use super::transport::{pipes, plugin, websocket};
use super::{HostDependencies, unusable};
use crate::callers::{Callers, apply_environment};
use crate::launch::{host_command, terminal_plan};
use crate::terminal::Pty;

/// The longest path that the address of a Unix socket can hold on every supported system.
const MAX_SOCKET_PATH_BYTES: usize = 103;

/// Starts an agent that speaks its protocol over stdin and stdout.
pub(super) async fn start_chat(
    dependencies: &HostDependencies,
    launch: &Launch,
    supervisor: &mut ProcessSupervisor,
) -> Result<AgentProcess, Refusal> {
    let environment = environment_of(&dependencies.callers, launch);
    let (mut command, codec) =
        host_command(&dependencies.history, launch.clone(), environment.clone()).await?;
    apply_environment(&mut command, &environment);
    let mut child = spawn_headless(command, Stdio::piped, supervisor).await?;
    let transport = pipes::connect(&mut child);
    Ok(AgentProcess::new(child, transport, codec))
}

/// Starts an agent for a terminal session. `draft` is the unsent text to put back into its UI.
pub(super) async fn start_in_terminal(
    dependencies: &HostDependencies,
    launch: &Launch,
    pty: Pty,
    draft: String,
    supervisor: &mut ProcessSupervisor,
) -> Result<(AgentProcess, TerminalUi), Refusal> {
    let HostDependencies {
        history,
        callers,
        launch_folders,
        ..
    } = dependencies;
    let folder = create_launch_folder(launch_folders)?;
    let socket = folder.path().join("socket");
    if socket.as_os_str().len() > MAX_SOCKET_PATH_BYTES {
        return Err(unusable(format!(
            "the path {} is too long for a socket, so Smoor's data folder needs a shorter path",
            socket.display()
        )));
    }
    let environment = environment_of(callers, launch);
    let context = TerminalContext {
        folder: folder.path().to_owned(),
        socket: socket.clone(),
        environment: environment.clone(),
        prompt: callers.take_prompt(&launch.id),
        draft,
    };
    let mut ui = TerminalUi::new(pty, environment.clone(), folder);
    let process = match terminal_plan(history, launch.clone(), context).await? {
        TerminalPlan::Plugin { ui: command, codec } => {
            let transport = plugin::listen(&socket).map_err(|error| {
                unusable(format!(
                    "the socket for its plugin could not be opened ({error})"
                ))
            })?;
            let child = ui.spawn_agent(command, supervisor).await?;
            AgentProcess::new(child, transport, codec)
        }
        TerminalPlan::Server { mut server, codec } => {
            apply_environment(&mut server, &environment);
            let child = spawn_headless(server, Stdio::null, supervisor).await?;
            supervisor.mark_as_server().await?;
            AgentProcess::new(child, websocket::connect(&socket), codec)
        }
    };
    Ok((process, ui))
}

/// Returns the environment of a session's caller, or the engine's own if the session has no caller.
fn environment_of(callers: &Callers, launch: &Launch) -> Environment {
    let of_caller = callers.environment(&launch.id);
    of_caller.unwrap_or_else(|| env::vars_os().collect())
}

/// Deletes the folders of the terminal sessions that were running when an engine was killed.
pub(crate) fn remove_launch_folders(parent: &Path) {
    if let Err(error) = fs::remove_dir_all(parent)
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::warn!(%error, "could not delete the folders of earlier terminal sessions");
    }
}

fn create_launch_folder(parent: &Path) -> Result<TempDir, Refusal> {
    let create = || -> io::Result<TempDir> {
        files::create_private_folder(parent)?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(parent)?;
        files::make_folder_private(folder.path())?;
        Ok(folder)
    };
    create().map_err(|error| {
        let parent = parent.display();
        unusable(format!(
            "its folder in {parent} could not be created ({error})"
        ))
    })
}
