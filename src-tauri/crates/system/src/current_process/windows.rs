//! Smoor's own process, and how it starts others.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::{self, Command, ExitStatus};

use tokio::signal::windows::{CtrlBreak, CtrlC, CtrlClose, ctrl_break, ctrl_c, ctrl_close};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub struct TerminationSignals(CtrlC, CtrlBreak, CtrlClose);

impl TerminationSignals {
    pub fn catch() -> Self {
        let catch = || io::Result::Ok(Self(ctrl_c()?, ctrl_break()?, ctrl_close()?));
        catch().expect("these events can be caught")
    }

    pub async fn requested(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
            _ = self.2.recv() => {}
        }
    }
}

/// A process cannot be replaced here, so this one waits and ends with it.
pub fn exec(mut command: Command) -> io::Error {
    // Ctrl-C is for the other one.
    let _caught = ctrl_c();
    match command.status() {
        Ok(status) => process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// That would take unsafe code.
pub fn lower_thread_priority() {}

pub fn use_new_process_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

pub fn fatal_signal(_: ExitStatus) -> Option<i32> {
    None
}
