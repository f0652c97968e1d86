use std::path::{Path, PathBuf};
use std::{env, path};

use directories::BaseDirs;

use crate::Failure;

/// Where Smoor keeps its files.
#[derive(Debug, Clone, PartialEq)]
pub struct Paths {
    pub user_home: PathBuf,
    pub data: PathBuf,
    pub settings: PathBuf,
}

impl Paths {
    /// The platform's data and config folders, or `SMOOR_HOME` for both.
    pub fn discover() -> Result<Self, Failure> {
        let no_home = || Failure::DataFolder {
            path: "~".into(),
            cause: "HOME is not set".to_owned(),
        };
        let base = BaseDirs::new().ok_or_else(no_home)?;
        let chosen = env::var_os("SMOOR_HOME").and_then(|folder| path::absolute(folder).ok());
        let folder = |platform: &Path| chosen.clone().unwrap_or_else(|| platform.join("smoor"));
        Ok(Self {
            user_home: env::home_dir().ok_or_else(no_home)?,
            data: folder(base.data_dir()),
            settings: folder(base.config_dir()).join("config.toml"),
        })
    }

    pub fn database(&self) -> PathBuf {
        self.data.join("smoor.db")
    }

    pub fn search_index(&self) -> PathBuf {
        self.data.join("search.db")
    }

    pub fn vault(&self) -> PathBuf {
        self.data.join("vault")
    }

    /// For the files that had to make room for the vault's copies.
    pub fn set_aside(&self) -> PathBuf {
        self.data.join("set-aside")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.data.join("worktrees")
    }

    /// The last settings that were read without a mistake.
    pub fn last_good_settings(&self) -> PathBuf {
        self.data.join("last-good-settings.toml")
    }

    pub fn log(&self) -> PathBuf {
        self.data.join("smoor.log")
    }

    pub fn lock(&self) -> PathBuf {
        self.data.join("smoor.lock")
    }

    pub fn socket(&self) -> PathBuf {
        self.data.join("smoor.sock")
    }
}
