//! `--demo`: the same program, started again with a scratch folder for its home.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use jiff::Timestamp;
use smoor_engine::demo;
use smoor_system::current_process::exec;

const PREFIX: &str = "smoor-demo-";

/// Returns only if it fails.
pub(crate) fn enter() -> io::Error {
    let prepare = || {
        let home = tempfile::Builder::new().prefix(PREFIX).tempdir()?.keep();
        demo::write_history(&home, Timestamp::now())?;
        let mut smoor = Command::new(env::current_exe()?);
        smoor_engine::places().for_each(|name| _ = smoor.env_remove(name));
        // The display's key is looked for in the home.
        let key = env::home_dir()
            .map(|own| own.join(".Xauthority"))
            .filter(|_| env::var_os("XAUTHORITY").is_none());
        smoor.envs(key.map(|key| ("XAUTHORITY", key)));
        smoor
            .envs(["HOME", "USERPROFILE", "SMOOR_HOME"].map(|name| (name, &home)))
            .env(demo::VARIABLE, "1")
            .arg("--demo-home")
            .arg(&home);
        Ok(smoor)
    };
    prepare().map_or_else(|error| error, exec)
}

pub(crate) fn leave(home: &Path) {
    if home
        .file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    {
        fs::remove_dir_all(home).ok();
    }
}
