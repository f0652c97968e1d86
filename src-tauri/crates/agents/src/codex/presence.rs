//! Finds the processes that have a thread open.
//!
//! Such a process holds a lock on `<thread>.lock`. The file alone proves nothing, since it outlives
//! a crash. Trying to take the lock could make a real resume fail at that moment, so the operating
//! system is asked who holds it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use smoor_core::session::{ActivitySource, Holder, Location};
use smoor_system::{containers, locks, processes};

pub(super) fn holders(folder: &Path) -> io::Result<Vec<Holder>> {
    let locks = match locks::holders(folder, |path| thread_of(path).is_some()) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        locks => locks?,
    };
    let holder = |(path, pid): (PathBuf, u32)| {
        let session = thread_of(&path)?.into();
        let started_at = processes::started_at(&processes::find(pid)?)?;
        let activity_source = ActivitySource::TranscriptSince(started_at.try_into().ok()?);
        // The kernel also lists the locks in containers, under their holders' pids on the host.
        let location = if containers::inner_pid(pid).is_some() {
            Location::Container
        } else {
            Location::Local
        };
        Some(Holder {
            agent: super::ID.into(),
            session,
            pid: Some(pid),
            location,
            activity_source,
        })
    };
    Ok(locks.into_iter().filter_map(holder).collect())
}

/// Returns the id of a lock file's thread. The file `.coordination.lock` always exists, and belongs
/// to no thread.
fn thread_of(lock: &Path) -> Option<&str> {
    lock.file_name()?
        .to_str()?
        .strip_suffix(".lock")
        .filter(|name| !name.starts_with('.'))
}
