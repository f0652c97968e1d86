//! Hands a command line that opens no terminal session straight to the agent.

use std::env;
use std::path::Path;
use std::process::Command;

use smoor_api::{ApiError, Failure};
use smoor_core::Refusal;
use smoor_system::current_process;

use super::RunArguments;

/// The environment variable that counts how often `smoorctl run` has been passed on the way to a
/// process. The search for an agent skips the scripts that name `smoorctl`. This count ends the
/// loop through a wrapper that reaches `smoorctl` in another way.
const DEPTH_VARIABLE: &str = "SMOOR_RUN_DEPTH";
const MAX_DEPTH: u32 = 16;

/// Replaces this process with the agent's `program`. Returns only if that fails.
pub(super) fn exec(program: &Path, arguments: &RunArguments) -> ApiError {
    if arguments.worktree {
        return Failure::Usage(
            "`--worktree` needs a terminal session, and this command does not open one. Leave the \
             flag out, or use `smoorctl new --worktree`."
                .to_owned(),
        )
        .into();
    }
    let depth = env::var(DEPTH_VARIABLE).ok();
    let depth: u32 = depth.and_then(|depth| depth.parse().ok()).unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Failure::Usage(format!(
            "{} runs `smoorctl run` instead of the agent. Set agents.{}.path in config.toml to the \
             agent's own program.",
            program.display(),
            arguments.agent
        ))
        .into();
    }
    let mut command = Command::new(program);
    command.args(&arguments.arguments);
    command.env(DEPTH_VARIABLE, (depth + 1).to_string());
    if let Some(folder) = &arguments.cwd {
        if !folder.is_dir() {
            let path = Some(folder.clone());
            return Refusal::FolderMissing { path }.into();
        }
        command.current_dir(folder);
    }
    let error = current_process::exec(command);
    let cause = format!("it could not be started ({error})");
    Refusal::AgentRefused { cause }.into()
}
