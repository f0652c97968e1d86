//! Keeps slow work from stalling the engine's async runtime.

use std::{io, thread};

use smoor_system::current_process::lower_thread_priority;
use tokio::runtime::{Builder, Handle, RuntimeFlavor};
use tokio::task::block_in_place;

/// Runs slow work that borrows from its caller. On a multi-threaded runtime, the current thread's
/// other tasks move to another thread meanwhile.
pub(crate) fn run_in_place<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => block_in_place(work),
        _ => work(),
    }
}

/// Runs `task` on a new low-priority thread. The task gets a runtime of its own, because a thread
/// passes its priority on to the threads that it starts.
pub(crate) fn spawn_low_priority(
    name: &str,
    task: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    // `task` blocks its own thread for long periods. The one worker thread meanwhile runs what
    // `task` spawns, above all the return of the database's only connection to its pool, which
    // everything else would wait for.
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_time()
        .build()?;
    thread::Builder::new()
        .name(name.to_owned())
        .spawn(move || {
            lower_thread_priority();
            runtime.block_on(task);
        })?;
    Ok(())
}
