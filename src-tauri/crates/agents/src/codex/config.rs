//! Reads from Codex's settings where its databases are. All other settings, which can hold a key,
//! are passed over.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use smoor_core::Refusal;

const SYSTEM_SETTINGS: [&str; 2] = ["/etc/codex/managed_config.toml", "/etc/codex/config.toml"];

#[derive(Default, Deserialize)]
struct File {
    sqlite_home: Option<PathBuf>,
}

/// The folder of the SQLite files that belong to this home.
pub(super) fn database_folder(home: &Path) -> Result<PathBuf, Refusal> {
    let mut folder = None;
    for path in [home.join("config.toml")].into_iter().chain(SYSTEM_SETTINGS.map(PathBuf::from)) {
        let file = read(&path).map_err(|cause| Refusal::AgentRefused {
            cause: format!("its settings in {} cannot be read ({cause})", path.display()),
        })?;
        folder = folder.or(file.sqlite_home);
    }
    let folder = folder.or_else(|| env::var_os("CODEX_SQLITE_HOME").map(Into::into)).unwrap_or_default();
    let in_user_home = folder.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, user)| user.join(rest));
    Ok(in_user_home.unwrap_or_else(|| home.join(folder)))
}

/// The error quotes nothing of the file.
fn read(path: &Path) -> Result<File, String> {
    match fs::read_to_string(path) {
        Ok(text) => toml::from_str(&text).map_err(|_| "it is not valid TOML".to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(File::default()),
        Err(error) => Err(error.to_string()),
    }
}
