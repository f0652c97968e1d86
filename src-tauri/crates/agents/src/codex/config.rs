//! The two things in Codex's settings that decide a resume. The values of its providers, which can
//! hold a key, are passed over.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use serde::de::IgnoredAny;
use smoor_core::Refusal;

const BUILT_IN_PROVIDERS: [&str; 4] = ["openai", "ollama", "lmstudio", "amazon-bedrock"];
const OF_THE_SYSTEM: [&str; 2] = ["/etc/codex/managed_config.toml", "/etc/codex/config.toml"];

pub(super) struct Config {
    path: PathBuf,
    providers: BTreeSet<String>,
    /// The folder of its SQLite files.
    pub databases: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    model_providers: BTreeMap<String, IgnoredAny>,
    sqlite_home: Option<PathBuf>,
}

impl Config {
    pub(super) fn of(home: &Path) -> Result<Self, Refusal> {
        let path = home.join("config.toml");
        let (mut providers, mut databases) = (BTreeSet::from(BUILT_IN_PROVIDERS.map(str::to_owned)), None);
        for path in [&*path].into_iter().chain(OF_THE_SYSTEM.map(Path::new)) {
            let file = read(path).map_err(|cause| Refusal::AgentRefused {
                cause: format!("its settings in {} cannot be read ({cause})", path.display()),
            })?;
            providers.extend(file.model_providers.into_keys());
            databases = databases.or(file.sqlite_home);
        }
        let databases = databases.or_else(|| env::var_os("CODEX_SQLITE_HOME").map(Into::into)).unwrap_or_default();
        let in_user_home = databases.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, user)| user.join(rest));
        Ok(Self { path, providers, databases: in_user_home.unwrap_or_else(|| home.join(databases)) })
    }

    pub(super) fn has_provider(&self, name: &str) -> Result<(), Refusal> {
        let cause = || format!("the thread's model provider \"{name}\" is no longer in {}", self.path.display());
        self.providers.contains(name).then_some(()).ok_or_else(|| Refusal::AgentRefused { cause: cause() })
    }
}

/// The error quotes nothing of the file.
fn read(path: &Path) -> Result<File, String> {
    match fs::read_to_string(path) {
        Ok(text) => toml::from_str(&text).map_err(|_| "it is not valid TOML".to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(File::default()),
        Err(error) => Err(error.to_string()),
    }
}
