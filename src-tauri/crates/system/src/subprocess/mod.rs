//! Runs short-lived programs, such as git, tmux, the login shell or an agent's `--version`.
//!
//! Every run has a time limit and an output limit. A run is finished when the program exits, even
//! if a process that the program started still holds its output open.

mod output;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use self::output::{Capture, MAX_OUTPUT_BYTES};

const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How long a program has to clean up once its input is closed or it has been asked to end.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// What a program's standard streams are connected to.
pub enum Streams<'a> {
    /// None of the program's streams is connected. This suits a launcher whose child must outlive
    /// Smoor.
    Null,
    /// The program gets no input, and its output is returned.
    Captured,
    /// A [`Dialogue`] writes the program's input and reads its output line by line. The output is
    /// also returned.
    Dialogue(&'a mut dyn Dialogue),
}

/// Smoor's side of a line-based exchange with a program.
pub trait Dialogue {
    /// Called once, when the program has been spawned.
    fn on_start(&mut self, pid: u32) -> DialogueAction;
    /// Called with each line of standard output, without its line ending.
    fn on_line(&mut self, line: &[u8]) -> DialogueAction;
}

/// What a [`Dialogue`] does next.
pub enum DialogueAction {
    /// Write these lines, which have no line ends, and go on reading.
    Write(Vec<String>),
    /// Close the program's input, and stop the program if it does not exit by itself.
    Finish,
}

/// Why a program could not be run to its end. The message is a clause in which "it" is the program.
#[derive(Debug, thiserror::Error)]
pub enum SubprocessError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it did not finish within {} s and was stopped", .0.as_secs_f32())]
    TimedOut(Duration),
    #[error("it printed more than {} MB and was stopped", MAX_OUTPUT_BYTES >> 20)]
    TooMuchOutput,
}

impl From<SubprocessError> for io::Error {
    fn from(error: SubprocessError) -> Self {
        match error {
            SubprocessError::Io(error) => error,
            SubprocessError::TimedOut(_) => Self::new(io::ErrorKind::TimedOut, error),
            SubprocessError::TooMuchOutput => Self::other(error),
        }
    }
}

/// Runs `command` until it exits, and blocks the calling thread meanwhile.
///
/// A program that exits in time keeps whatever it left running in the background. A program that
/// passes `time_limit` is stopped together with its children.
pub fn run(
    command: &mut Command,
    time_limit: Duration,
    streams: Streams,
) -> Result<Output, SubprocessError> {
    let deadline = Instant::now() + time_limit;
    let mut capture = Capture::new();
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    if !matches!(streams, Streams::Null) {
        capture.attach(command)?;
    }
    let dialogue = match streams {
        Streams::Dialogue(dialogue) => Some(dialogue),
        Streams::Null | Streams::Captured => None,
    };
    if dialogue.is_some() {
        command.stdin(Stdio::piped());
    }
    platform::isolate(command);
    let spawned = command.spawn();
    // The command would otherwise keep its copies of the pipes open.
    command.stdout(Stdio::null()).stderr(Stdio::null());

    let mut child = spawned?;
    let outcome = supervise(&mut child, capture, dialogue, deadline, time_limit);
    if outcome.is_err() {
        stop(&mut child);
        // A process that is blocked on an unreachable disk outlasts even SIGKILL, so another thread
        // reaps it.
        thread::Builder::new().spawn(move || child.wait())?;
    }
    outcome
}

/// Starts a program that the user goes on working in, such as an editor. It outlives Smoor.
pub fn spawn_detached(program: &Path, arguments: &[String]) -> io::Result<()> {
    // `setsid` forks, so that an agent which is started from the program does not descend from
    // Smoor. On the other systems, an application's command-line tool does the same by itself.
    let mut command;
    if cfg!(target_os = "linux") {
        command = Command::new("setsid");
        command.arg("--fork").arg(program);
    } else {
        command = Command::new(program);
    }
    let mut child = command
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    thread::Builder::new().spawn(move || child.wait())?;
    Ok(())
}

/// Collects the program's output and drives the dialogue, until the program has exited and all of
/// its output has been read.
fn supervise(
    child: &mut Child,
    mut capture: Capture,
    dialogue: Option<&mut dyn Dialogue>,
    deadline: Instant,
    time_limit: Duration,
) -> Result<Output, SubprocessError> {
    let mut exchange = Exchange::start(dialogue, child)?;
    let mut exit_status = None;
    loop {
        if exit_status.is_none() {
            exit_status = child.try_wait()?;
            if exit_status.is_some() {
                capture.mark_end()?;
            } else if exchange
                .finished_at
                .is_some_and(|finished| finished.elapsed() > EXIT_GRACE)
            {
                stop(child);
            }
        }
        if let Some(status) = exit_status
            && capture.is_complete()
        {
            return Ok(capture.into_output(status));
        }
        if Instant::now() >= deadline {
            return Err(SubprocessError::TimedOut(time_limit));
        }
        if let Some(line) = capture.receive(EXIT_POLL_INTERVAL)? {
            exchange.handle_line(line);
        }
    }
}

/// Asks the program and its children to end, and kills what is left after the grace period.
fn stop(child: &mut Child) {
    if !matches!(child.try_wait(), Ok(None)) {
        return;
    }
    platform::terminate(child);
    let deadline = Instant::now() + EXIT_GRACE;
    while matches!(child.try_wait(), Ok(None)) && Instant::now() < deadline {
        thread::sleep(EXIT_POLL_INTERVAL);
    }
    platform::kill(child);
}

/// A line-based exchange with a running program, with the queue of lines for the program's input.
struct Exchange<'a> {
    open: Option<(&'a mut dyn Dialogue, mpsc::Sender<String>)>,
    finished_at: Option<Instant>,
}

impl<'a> Exchange<'a> {
    fn start(dialogue: Option<&'a mut dyn Dialogue>, child: &mut Child) -> io::Result<Self> {
        let mut exchange = Self {
            open: None,
            finished_at: None,
        };
        if let Some((dialogue, stdin)) = dialogue.zip(child.stdin.take()) {
            let first = dialogue.on_start(child.id());
            exchange.open = Some((dialogue, spawn_writer(stdin)?));
            exchange.apply(first);
        }
        Ok(exchange)
    }

    fn handle_line(&mut self, line: &[u8]) {
        if let Some((dialogue, _)) = &mut self.open {
            let next = dialogue.on_line(line.strip_suffix(b"\n").unwrap_or(line));
            self.apply(next);
        }
    }

    fn apply(&mut self, next: DialogueAction) {
        match (next, &self.open) {
            (DialogueAction::Write(lines), Some((_, input))) => {
                for line in lines {
                    // If the program has closed its input, its exit or the time limit ends the run.
                    input.send(line).ok();
                }
            }
            _ => {
                self.open = None;
                self.finished_at = Some(Instant::now());
            }
        }
    }
}

/// Returns a queue of lines for the program's input. A separate thread writes them, because a
/// program that reads nothing would block the writer.
fn spawn_writer(mut stdin: ChildStdin) -> io::Result<mpsc::Sender<String>> {
    let (sender, lines) = mpsc::channel::<String>();
    thread::Builder::new()
        .spawn(move || lines.iter().try_for_each(|line| writeln!(stdin, "{line}")))?;
    Ok(sender)
}
