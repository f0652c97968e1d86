//! Finds the processes that hold file locks on macOS. The system does not list locks, so any
//! process that has a lock file open counts as its holder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use crate::subprocess::{self, Streams};

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Returns the files in `folder` that `is_wanted` accepts and that are open, each with the pid of
/// the process that has it open.
pub fn holders(folder: &Path, is_wanted: fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, u32)>> {
    if !fs::read_dir(folder)?
        .flatten()
        .any(|file| is_wanted(&file.path()))
    {
        return Ok(Vec::new());
    }
    // The exit status is ignored, because lsof exits with 1 whenever one of the files is not open.
    let mut lsof = Command::new("/usr/sbin/lsof");
    let listed = subprocess::run(
        lsof.args(["-Fpn", "+d"]).arg(folder),
        TIME_LIMIT,
        Streams::Captured,
    )?;
    let (mut pid, mut holders) = (None, Vec::new());
    for field in String::from_utf8_lossy(&listed.stdout).lines() {
        match field.split_at_checked(1) {
            Some(("p", number)) => pid = number.parse().ok(),
            Some(("n", path)) if is_wanted(Path::new(path)) => {
                holders.extend(pid.map(|pid| (PathBuf::from(path), pid)))
            }
            _ => {}
        }
    }
    Ok(holders)
}
