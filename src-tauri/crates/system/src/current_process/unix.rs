//! Controls Smoor's own process on Unix: its signals, its priority, and how it starts programs.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Receives the signals that ask Smoor to quit: SIGTERM, Ctrl-C and a closed terminal.
pub struct TerminationSignals([Signal; 3]);

impl TerminationSignals {
    /// Installs the handlers. From then on, these signals do not kill the process.
    pub fn catch() -> Self {
        let kinds = [
            SignalKind::terminate(),
            SignalKind::interrupt(),
            SignalKind::hangup(),
        ];
        Self(kinds.map(|kind| signal(kind).expect("these signals can be caught")))
    }

    /// Waits for one of the signals.
    pub async fn requested(&mut self) {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

/// Replaces this process with `command`. Returns only if that fails.
pub fn exec(mut command: Command) -> io::Error {
    command.exec()
}

/// Lowers the calling thread's priority on Linux. On other systems niceness applies to the entire
/// process, so nothing is changed there.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        rustix::process::nice(10).ok();
    }
}

/// Starts the command in its own process group, so that a Ctrl-C meant for Smoor does not reach it.
pub fn use_new_process_group(command: &mut Command) {
    command.process_group(0);
}

/// Returns the argument or environment variable that consists of these bytes.
pub fn os_string_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// Returns the signal that ended a process, if a signal did.
pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}
