//! Who holds a lock on a file, found without trying the lock.

use std::collections::HashMap;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use procfs::process::{FDTarget, Process};
use procfs::{LockKind, LockType, ProcError};

/// The wanted files in `folder` that are locked for writing, each with the pid of its holder.
pub fn holders(folder: &Path, is_wanted: fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, u32)>> {
    let mut files: HashMap<u64, PathBuf> = fs::read_dir(folder)?
        .map(|file| file.map(|it| (it.ino(), it.path())))
        .collect::<io::Result<_>>()?;
    files.retain(|_, path| is_wanted(path));
    // The kernel takes about 10 ms to list its locks.
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let locks = procfs::locks().map_err(io::Error::other)?;
    let exclusive = locks
        .iter()
        .filter(|lock| lock.lock_type == LockType::FLock && matches!(lock.kind, LockKind::Write));
    let holder = |lock: &procfs::Lock| {
        let (path, pid) = (files.get(&lock.inode)?, lock.pid?);
        has_open(pid, path).then(|| (path.clone(), pid.cast_unsigned()))
    };
    Ok(exclusive.filter_map(holder).collect())
}

/// An inode's number is unique only on its device, and some file systems give the list another device.
fn has_open(pid: i32, path: &Path) -> bool {
    let descriptors = match Process::new(pid).and_then(|process| process.fd()) {
        Ok(descriptors) => descriptors,
        // Another user's process, such as root's in a container, shows no descriptors. The inode has to do.
        Err(error) => return matches!(error, ProcError::PermissionDenied(_)),
    };
    descriptors
        .flatten()
        .any(|it| matches!(it.target, FDTarget::Path(open) if open.file_name() == path.file_name()))
}
