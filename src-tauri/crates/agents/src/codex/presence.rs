//! Which threads are open. Their owner holds a lock on `<thread>.lock`, and the file outlives it.
//! Trying the lock would make a real resume fail at that moment, so this reads the system's list.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use procfs::process::{FDTarget, Process};
use procfs::{LockKind, LockType};
use smoor_core::session::{Holder, Sign};

pub(super) fn holders(folder: &Path) -> io::Result<Vec<Holder>> {
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?,
    };
    let files: HashMap<u64, PathBuf> =
        files.map(|file| file.map(|it| (it.ino(), it.path()))).collect::<io::Result<_>>()?;
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let locks = procfs::locks().map_err(io::Error::other)?;
    let exclusive =
        locks.iter().filter(|lock| lock.lock_type == LockType::FLock && matches!(lock.kind, LockKind::Write));
    let holder = |lock: &procfs::Lock| {
        let (path, pid) = (files.get(&lock.inode)?, lock.pid?);
        let session = path.file_name()?.to_str()?.strip_suffix(".lock")?.into();
        let sign = Sign::StartedAt(start_time(pid)?);
        has_open(pid, path).then(|| Holder { agent: super::ID.into(), session, pid: pid.cast_unsigned(), sign })
    };
    Ok(exclusive.filter_map(holder).collect())
}

/// An inode's number is unique only on its device, and some file systems give the list another device.
fn has_open(pid: i32, path: &Path) -> bool {
    let descriptors = Process::new(pid).and_then(|process| process.fd()).into_iter().flatten();
    descriptors.flatten().any(|it| matches!(it.target, FDTarget::Path(open) if open.file_name() == path.file_name()))
}

/// Up to a second early, since the time of the boot is known only in whole seconds.
fn start_time(pid: i32) -> Option<Timestamp> {
    let since_boot = Process::new(pid).ok()?.stat().ok()?.starttime * 1000 / procfs::ticks_per_second();
    Timestamp::from_millisecond((procfs::boot_time_secs().ok()? * 1000 + since_boot).cast_signed()).ok()
}
