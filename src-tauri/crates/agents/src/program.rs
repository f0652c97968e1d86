use std::path::{Path, PathBuf};

use smoor_core::Refusal;
use smoor_core::agent::AgentInfo;

/// Finds an agent's executable: at the path in the settings if there is one, else on the `PATH`.
pub(crate) fn locate(
    agent: &AgentInfo,
    command: &str,
    configured: Option<&Path>,
    install: &str,
) -> Result<PathBuf, Refusal> {
    let setting = format!("agents.{}.path", agent.id);
    which::which(configured.unwrap_or(Path::new(command))).map_err(|_| {
        let (looked, advice) = match configured {
            Some(path) => {
                (format!("at {}", path.display()), format!("Correct {setting} in config.toml, and restart Smoor."))
            }
            None => {
                ("on the PATH".to_owned(), format!("Install it with `{install}`, or set {setting} in config.toml."))
            }
        };
        Refusal::AgentMissing { agent: agent.name.clone(), looked, advice }
    })
}
