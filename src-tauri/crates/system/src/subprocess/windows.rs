//! Isolates and stops a program on Windows. A program without a console cannot be asked to end, so
//! it is killed at once. Its children are left running.

use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub(super) fn isolate(command: &mut Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

pub(super) fn terminate(child: &mut Child) {
    kill(child);
}

pub(super) fn kill(child: &mut Child) {
    // This fails only if the program has ended already.
    child.kill().ok();
}
