//! Controls Smoor's own process on Windows: its console events, and how it starts programs.

use std::ffi::OsString;
use std::io;
use std::os::windows::process::CommandExt;
use std::process::{self, Command, ExitStatus};

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// Receives the console events that ask Smoor to quit: Ctrl-C, Ctrl-Break and a closed console.
pub struct TerminationSignals(CtrlC, CtrlBreak, CtrlClose);

impl TerminationSignals {
    /// Installs the handlers. From then on, these events do not kill the process.
    pub fn catch() -> Self {
        let catch = || io::Result::Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?));
        catch().expect("these events can be caught")
    }

    /// Waits for one of the events.
    pub async fn requested(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}

/// Runs `command` and then exits with its status, because Windows cannot replace a process. Returns
/// only if the command cannot be started.
pub fn exec(mut command: Command) -> io::Error {
    // Ctrl-C is meant for the command, so this process ignores it.
    let _caught = ctrl_c();
    match command.status() {
        Ok(status) => process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Does nothing, because setting a thread's priority on Windows would take unsafe code.
pub fn lower_thread_priority() {}

/// Starts the command in its own process group with no window, so that a Ctrl-C meant for Smoor
/// does not reach it.
pub fn use_new_process_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

/// Returns the argument or environment variable that consists of these bytes. Bytes that are not
/// UTF-8 are replaced, because Windows has no strings of bytes.
pub fn os_string_from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Returns `None`, because Windows has no signals.
pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}
