//! Smoor's own process, and how it starts others.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use tokio::signal::unix::{Signal, SignalKind, signal};

/// What asks a program to end: SIGTERM, Ctrl-C and a closed terminal.
pub struct TerminationSignals([Signal; 3]);

impl TerminationSignals {
    /// From here on they no longer kill the process.
    pub fn catch() -> Self {
        let kinds = [
            SignalKind::terminate(),
            SignalKind::interrupt(),
            SignalKind::hangup(),
        ];
        Self(kinds.map(|kind| signal(kind).expect("these signals can be caught")))
    }

    pub async fn requested(&mut self) {
        let [terminate, interrupt, hangup] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

/// Returns only if it fails.
pub fn exec(mut command: Command) -> io::Error {
    command.exec()
}

/// Only on Linux is niceness a thread's own.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        rustix::process::nice(10).ok();
    }
}

/// So that a Ctrl-C meant for Smoor does not reach it.
pub fn use_new_process_group(command: &mut Command) {
    command.process_group(0);
}

pub fn fatal_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}
