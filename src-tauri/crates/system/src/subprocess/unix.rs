//! Isolates and stops a program on Unix. The program runs in a session of its own, so that it can
//! be stopped together with its children.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group, setsid};

/// Makes the command start a new session, which has no terminal. A new process group would not be
/// enough: an interactive shell in a background group stops itself until it gets the terminal.
pub(super) fn isolate(command: &mut Command) {
    let in_child = || {
        setsid()?;
        // Linux sends this signal when the spawning thread ends. That thread waits for the program
        // for as long as the program runs.
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor takes a lock.
    #[expect(
        unsafe_code,
        reason = "the standard library has no stable way to start a session"
    )]
    unsafe {
        command.pre_exec(in_child);
    }
}

pub(super) fn terminate(child: &mut Child) {
    signal_group(child, Signal::TERM);
}

pub(super) fn kill(child: &mut Child) {
    signal_group(child, Signal::KILL);
}

fn signal_group(child: &Child, signal: Signal) {
    // This fails only if the whole group has ended already.
    kill_process_group(Pid::from_child(child), signal).ok();
}
