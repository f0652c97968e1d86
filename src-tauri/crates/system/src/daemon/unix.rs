//! Detaches a background process from the process that starts it, on Unix.

use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, dup2, fcntl_setfd};
use rustix::process::setsid;

const STDOUT: RawFd = 1;
const STDERR: RawFd = 2;

/// Makes the command run in a session of its own, so that it has no terminal and gets none of a
/// terminal's signals. It inherits no descriptor besides its standard streams, not even one that a
/// shell has left open in this process.
pub fn detach(command: &mut Command) {
    let descriptors: Vec<RawFd> = fs::read_dir("/dev/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&descriptor| descriptor > STDERR)
        .collect();
    // SAFETY: the closure makes only system calls, and neither allocates nor takes a lock. The
    // child has one thread, and a descriptor that was closed since the listing only fails its call.
    #[expect(
        unsafe_code,
        reason = "the standard library has no stable way to start a session"
    )]
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            for &descriptor in &descriptors {
                fcntl_setfd(BorrowedFd::borrow_raw(descriptor), FdFlags::CLOEXEC).ok();
            }
            Ok(())
        });
    }
}

/// Writes a last line to this process's standard output, and then connects that stream to nothing.
/// The stream is replaced even if its reader has gone.
pub fn finish_output(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let written = writeln!(stdout, "{line}");
    // SAFETY: the standard output is always open, and this handle never closes it.
    #[expect(
        unsafe_code,
        reason = "the standard library cannot replace a standard stream"
    )]
    let mut descriptor = ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(STDOUT) });
    dup2(
        File::options().write(true).open("/dev/null")?,
        &mut descriptor,
    )?;
    written
}
