//! Reads three things from Codex's configuration: the folder of its databases, its default
//! provider, and which projects are trusted. No other setting is kept, because one could hold an
//! API key.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use smoor_core::Refusal;

use super::trust::TrustLevel;

const SYSTEM_CONFIG_PATHS: [&str; 2] = ["/etc/codex/managed_config.toml", "/etc/codex/config.toml"];
const BUILT_IN_PROVIDER: &str = "openai";

#[derive(Default, Deserialize)]
struct ConfigFile {
    sqlite_home: Option<PathBuf>,
    model_provider: Option<String>,
    #[serde(default)]
    projects: BTreeMap<PathBuf, Project>,
}

#[derive(Deserialize)]
struct Project {
    trust_level: Option<TrustLevel>,
}

/// Returns the folder in which Codex keeps the SQLite databases of this agent home.
pub(super) fn database_folder(home: &Path) -> Result<PathBuf, Refusal> {
    let folder = read_all(home)?
        .into_iter()
        .find_map(|file| file.sqlite_home);
    let folder = folder
        .or_else(|| env::var_os("CODEX_SQLITE_HOME").map(Into::into))
        .unwrap_or_default();
    match (folder.strip_prefix("~"), env::home_dir()) {
        (Ok(relative), Some(user_home)) => Ok(user_home.join(relative)),
        _ => Ok(home.join(folder)),
    }
}

/// Returns the model provider that a new thread in this home would use.
pub(super) fn default_provider(home: &Path) -> Result<String, Refusal> {
    let configured = read_all(home)?
        .into_iter()
        .find_map(|file| file.model_provider);
    Ok(configured.unwrap_or_else(|| BUILT_IN_PROVIDER.to_owned()))
}

/// Returns the trust level of each project, by its canonical path. If two entries disagree, the
/// project is untrusted.
pub(super) fn projects(home: &Path) -> Result<BTreeMap<PathBuf, TrustLevel>, Refusal> {
    let mut levels = BTreeMap::new();
    for (path, project) in read_all(home)?.into_iter().flat_map(|file| file.projects) {
        let path = path.canonicalize().unwrap_or(path);
        if let Some(level) = project.trust_level
            && levels.get(&path) != Some(&TrustLevel::Untrusted)
        {
            levels.insert(path, level);
        }
    }
    Ok(levels)
}

/// Reads the user's configuration file, followed by the system's.
fn read_all(home: &Path) -> Result<Vec<ConfigFile>, Refusal> {
    let paths = [home.join("config.toml")]
        .into_iter()
        .chain(SYSTEM_CONFIG_PATHS.map(PathBuf::from));
    let read_one = |path: PathBuf| {
        read(&path).map_err(|cause| Refusal::AgentRefused {
            cause: format!(
                "Codex's settings in {} could not be read ({cause})",
                path.display()
            ),
        })
    };
    paths.map(read_one).collect()
}

/// Reads one configuration file. The error never quotes the file, which could hold an API key.
fn read(path: &Path) -> Result<ConfigFile, String> {
    match fs::read_to_string(path) {
        Ok(text) => toml::from_str(&text)
            .map_err(|_| "the file is not valid TOML, or a value has the wrong type".to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(ConfigFile::default()),
        Err(error) => Err(error.to_string()),
    }
}
