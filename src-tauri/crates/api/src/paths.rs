//! The locations of Smoor's files, on which clients and the engine must agree.

use std::path::{Path, PathBuf};
use std::{env, path};

use directories::BaseDirs;

use crate::Failure;

/// Where Smoor keeps its files.
#[derive(Debug, Clone, PartialEq)]
pub struct Paths {
    pub user_home: PathBuf,
    /// The data folder, which holds all of Smoor's files except the settings.
    pub data: PathBuf,
    /// The settings file, `config.toml`.
    pub settings: PathBuf,
}

impl Paths {
    /// Uses the platform's data and config folders, or `SMOOR_HOME` for both if it is set.
    pub fn discover() -> Result<Self, Failure> {
        let no_home = || Failure::DataFolder {
            path: "~".into(),
            cause: "HOME is not set".to_owned(),
        };
        let base = BaseDirs::new().ok_or_else(no_home)?;
        let smoor_home = env::var_os("SMOOR_HOME").and_then(|folder| path::absolute(folder).ok());
        let folder = |platform_folder: &Path| match &smoor_home {
            Some(smoor_home) => smoor_home.clone(),
            None => platform_folder.join("smoor"),
        };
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

    /// Returns the folder that keeps the transcripts which a restore replaced with vault copies.
    pub fn set_aside(&self) -> PathBuf {
        self.data.join("set-aside")
    }

    /// Returns the folder in which the window keeps the drafts that no engine has stored yet.
    pub fn draft_backups(&self) -> PathBuf {
        self.data.join("draft-backups")
    }

    /// Returns the folder that holds a temporary folder for each running terminal session.
    pub fn launches(&self) -> PathBuf {
        self.data.join("launches")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.data.join("worktrees")
    }

    /// Returns the file that holds the last valid settings, which apply while `config.toml` has
    /// errors.
    pub fn last_good_settings(&self) -> PathBuf {
        self.data.join("last-good-settings.toml")
    }

    pub fn log(&self) -> PathBuf {
        self.data.join("smoor.log")
    }

    pub fn lock(&self) -> PathBuf {
        self.data.join("smoor.lock")
    }

    /// Returns the file that a client locks while it starts a background engine.
    pub fn start_lock(&self) -> PathBuf {
        self.data.join("start.lock")
    }

    pub fn socket(&self) -> PathBuf {
        self.data.join("smoor.sock")
    }
}
