//! Reads from Codex's settings where its databases are, the name of its default provider, and which
//! projects are trusted. All other settings, which can hold a key, are passed over.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use smoor_core::Refusal;

use super::trust::TrustLevel;

const SYSTEM_SETTINGS: [&str; 2] = ["/etc/codex/managed_config.toml", "/etc/codex/config.toml"];
const USUAL_PROVIDER: &str = "openai";

#[derive(Default, Deserialize)]
struct File {
    sqlite_home: Option<PathBuf>,
    model_provider: Option<String>,
    #[serde(default)]
    projects: BTreeMap<PathBuf, Project>,
}

#[derive(Deserialize)]
struct Project {
    trust_level: Option<TrustLevel>,
}

/// The folder of the SQLite files that belong to this home.
pub(super) fn database_folder(home: &Path) -> Result<PathBuf, Refusal> {
    let folder = read_all(home)?
        .into_iter()
        .find_map(|file| file.sqlite_home);
    let folder = folder
        .or_else(|| env::var_os("CODEX_SQLITE_HOME").map(Into::into))
        .unwrap_or_default();
    let in_user_home = folder
        .strip_prefix("~")
        .ok()
        .zip(env::home_dir())
        .map(|(rest, user)| user.join(rest));
    Ok(in_user_home.unwrap_or_else(|| home.join(folder)))
}

/// The provider that a new thread in this home would use.
pub(super) fn default_provider(home: &Path) -> Result<String, Refusal> {
    let configured = read_all(home)?
        .into_iter()
        .find_map(|file| file.model_provider);
    Ok(configured.unwrap_or_else(|| USUAL_PROVIDER.to_owned()))
}

/// The trust level of each project, by its path without links. Where two entries disagree, distrust counts.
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

/// The user's settings first, and then the system's.
fn read_all(home: &Path) -> Result<Vec<File>, Refusal> {
    let paths = [home.join("config.toml")]
        .into_iter()
        .chain(SYSTEM_SETTINGS.map(PathBuf::from));
    let read_one = |path: PathBuf| {
        read(&path).map_err(|cause| Refusal::AgentRefused {
            cause: format!(
                "its settings in {} cannot be read ({cause})",
                path.display()
            ),
        })
    };
    paths.map(read_one).collect()
}

/// The error quotes nothing of the file.
fn read(path: &Path) -> Result<File, String> {
    match fs::read_to_string(path) {
        Ok(text) => toml::from_str(&text)
            .map_err(|_| "it is not valid TOML, or a value has the wrong type".to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(File::default()),
        Err(error) => Err(error.to_string()),
    }
}
