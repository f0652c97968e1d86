//! Which threads are open. Their owner holds a lock on `<thread>.lock`, and the file outlives it.
//! Trying the lock would make a real resume fail at that moment, so this asks the system.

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
        let activity_source = ActivitySource::TranscriptSince(
            processes::started_at(&processes::find(pid)?)?
                .try_into()
                .ok()?,
        );
        // The kernel lists a container's locks too, under the pids that its processes have outside it.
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

/// `.coordination.lock` is always there, and belongs to no thread.
fn thread_of(lock: &Path) -> Option<&str> {
    lock.file_name()?
        .to_str()?
        .strip_suffix(".lock")
        .filter(|name| !name.starts_with('.'))
}
