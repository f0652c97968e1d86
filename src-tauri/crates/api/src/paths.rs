use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::{env, io, path};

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
        let no_home = || Failure::DataFolder { path: "~".into(), cause: "HOME is not set".to_owned() };
        let base = BaseDirs::new().ok_or_else(no_home)?;
        let chosen = env::var_os("SMOOR_HOME").and_then(|folder| path::absolute(folder).ok());
        let folder = |platform: &Path| chosen.clone().unwrap_or_else(|| platform.join("smoor"));
        Ok(Self {
            user_home: base.home_dir().to_owned(),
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

/// Names a socket through its open folder, since a socket's address holds only 107 bytes.
#[derive(Debug)]
pub struct ShortPath {
    path: PathBuf,
    _folder: File,
}

impl ShortPath {
    pub fn to(socket: &Path) -> io::Result<Self> {
        let (folder, name) = socket.parent().zip(socket.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
        let folder = File::open(folder)?;
        Ok(Self { path: Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name), _folder: folder })
    }
}

impl AsRef<Path> for ShortPath {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}
