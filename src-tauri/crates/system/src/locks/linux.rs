//! Finds the processes that hold file locks on Linux, without trying to take the locks.

use std::collections::HashMap;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use procfs::process::{FDTarget, Process};
use procfs::{LockKind, LockType, ProcError};

/// Returns the files in `folder` that `is_wanted` accepts and that are locked for writing, each
/// with the pid of the process that holds the lock.
pub fn holders(folder: &Path, is_wanted: fn(&Path) -> bool) -> io::Result<Vec<(PathBuf, u32)>> {
    let mut files: HashMap<u64, PathBuf> = fs::read_dir(folder)?
        .map(|entry| entry.map(|entry| (entry.ino(), entry.path())))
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

/// Whether the process has a file of this name open. The inode in the kernel's list of locks is not
/// proof enough: an inode number is unique only on its device, and for some file systems the list
/// shows a different device than `stat` does.
fn has_open(pid: i32, path: &Path) -> bool {
    let descriptors = match Process::new(pid).and_then(|process| process.fd()) {
        Ok(descriptors) => descriptors,
        // The descriptors of another user's process, such as root's in a container, are hidden. The
        // matching inode is then the only evidence.
        Err(error) => return matches!(error, ProcError::PermissionDenied(_)),
    };
    descriptors.flatten().any(|descriptor| {
matches!(descriptor.target, FDTarget::Path(open) if open.file_name() == path.file_name())
})
}
