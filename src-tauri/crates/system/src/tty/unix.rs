//! The user's terminal on Unix: its settings, its size, and unbuffered input and output.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread, retry_on_intr};
use rustix::process::kill_current_process_group;
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetwinsize, tcsetattr,
};
use tokio::io::Interest;
use tokio::net::unix::pipe::Receiver;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// The value with which a terminal's special character is turned off (`_POSIX_VDISABLE`).
const DISABLED: u8 = if cfg!(target_os = "linux") { 0 } else { 0xff };

/// The settings of the terminal on stdin, such as whether it echoes keys.
#[derive(Debug, Clone)]
pub struct Settings(Termios);

impl Settings {
    pub fn current() -> io::Result<Self> {
        Ok(Self(tcgetattr(io::stdin())?))
    }

    /// Returns these settings changed so that every byte passes through as it is.
    pub fn raw(&self) -> Self {
        let mut termios = self.0.clone();
        termios.make_raw();
        Self(termios)
    }

    /// Like [`raw`](Self::raw), but Ctrl+C still sends SIGINT, and a line feed in the output still
    /// begins a new line.
    pub fn interruptible(&self) -> Self {
        let Self(mut termios) = self.raw();
        termios.output_modes = self.0.output_modes;
        termios.local_modes |= LocalModes::ISIG;
        termios.special_codes[SpecialCodeIndex::VQUIT] = DISABLED;
        termios.special_codes[SpecialCodeIndex::VSUSP] = DISABLED;
        Self(termios)
    }

    /// Puts these settings into effect. Keys that have been typed and not yet read are kept.
    pub fn apply(&self) -> io::Result<()> {
        let apply = || tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
        Ok(retry_on_intr(apply)?)
    }
}

/// Something that has happened at the terminal.
pub enum Event {
    /// The terminal has sent these bytes.
    Input(Vec<u8>),
    Resized,
}

/// Receives the [`Event`]s of the terminal on stdin, which must not be in line mode.
pub struct Events {
    /// Stdin stays blocking, because the shell shares it. It is read only when it has input.
    stdin: Receiver,
    resizes: Signal,
}

impl Events {
    pub fn open() -> io::Result<Self> {
        let stdin = io::stdin().as_fd().try_clone_to_owned()?;
        Ok(Self {
            stdin: Receiver::from_owned_fd_unchecked(stdin)?,
            resizes: signal(SignalKind::window_change())?,
        })
    }

    /// Waits for the next event. Returns `None` if the terminal is gone. This is cancel-safe.
    pub async fn next(&mut self) -> Option<Event> {
        tokio::select! {
            input = read(&self.stdin) => input.map(Event::Input),
            _ = self.resizes.recv() => Some(Event::Resized),
        }
    }

    /// Like [`next`](Self::next), but leaves a resize for later.
    pub async fn next_input(&mut self) -> Option<Vec<u8>> {
        read(&self.stdin).await
    }
}

/// Waits for input, and returns all that there is. Returns `None` if the terminal is gone.
async fn read(stdin: &Receiver) -> Option<Vec<u8>> {
    loop {
        let readiness = stdin.ready(Interest::READABLE).await.ok()?;
        match stdin.try_io(|| read_waiting(stdin)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock && !readiness.is_read_closed() => {}
            outcome => return outcome.ok().filter(|input| !input.is_empty()),
        }
    }
}

fn read_waiting(stdin: &Receiver) -> io::Result<Vec<u8>> {
    let waiting = ioctl_fionread(stdin)?;
    if waiting == 0 {
        return Err(ErrorKind::WouldBlock.into());
    }
    let mut input = vec![0; waiting as usize];
    let length = retry_on_intr(|| rustix::io::read(stdin, &mut input))?;
    input.truncate(length);
    Ok(input)
}

/// Writes all of `bytes` to stdout, waiting for as long as the terminal takes to accept them.
pub fn write(mut bytes: &[u8]) -> io::Result<()> {
    let stdout = io::stdout();
    while !bytes.is_empty() {
        match rustix::io::write(&stdout, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            // An earlier program has left the terminal non-blocking.
            Err(Errno::AGAIN) => {
                retry_on_intr(|| poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// Returns the terminal's rows and columns. Both are zero if the terminal has no size.
pub fn size() -> (u16, u16) {
    tcgetwinsize(io::stdout()).map_or((0, 0), |size| (size.ws_row, size.ws_col))
}

/// Stops this job as Ctrl+Z would, and returns when the shell continues it. Without a shell that
/// could continue the job, the system ignores the request.
pub fn suspend() -> io::Result<()> {
    Ok(kill_current_process_group(rustix::process::Signal::TSTP)?)
}
