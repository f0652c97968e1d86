//! Child processes that end with the test that started them.

use std::process::{ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use procfs::process::{Process, Stat, all_processes};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::{eventually, poll_until};

/// How long Smoor gets to quit by itself before it is killed.
const QUIT_TIMEOUT: Duration = Duration::from_secs(15);

/// A process that a test started. Dropping this kills the process and all its descendants. If Smoor
/// is among them, it is first asked to quit, so that its agents finish writing their transcripts.
pub struct TestProcess {
    child: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl TestProcess {
    /// Starts the command, with its stdin and stdout connected to the test.
    pub fn start(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let program = command.as_std().get_program().display();
        let mut child =
            child.unwrap_or_else(|error| panic!("{program}: {error}. `scripts/test` installs it."));
        Self {
            stdout: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// Returns the pids of the direct children, except the watchdog that runs beside each agent. A
    /// child that has exited is listed until it is reaped.
    pub fn children(&self) -> Vec<u32> {
        all_process_stats()
            .iter()
            .filter(|stat| stat.ppid.cast_unsigned() == self.pid() && !is_watchdog(stat))
            .map(|stat| stat.pid.cast_unsigned())
            .collect()
    }

    /// Returns the pids of the children, their children, and so on.
    pub fn descendants(&self) -> Vec<u32> {
        let stats = all_process_stats();
        let mut parents: Vec<u32> = self.child.id().into_iter().collect();
        let mut descendants = Vec::new();
        while let Some(parent) = parents.pop() {
            for child in stats
                .iter()
                .filter(|stat| stat.ppid.cast_unsigned() == parent)
            {
                parents.push(child.pid.cast_unsigned());
                descendants.push(child.pid.cast_unsigned());
            }
        }
        descendants
    }

    /// Returns the pids of the process and all its descendants.
    fn process_tree(&self) -> impl Iterator<Item = u32> {
        self.child.id().into_iter().chain(self.descendants())
    }

    pub async fn read_line(&mut self) -> String {
        eventually("a line of output", self.stdout.next_line())
            .await
            .unwrap()
            .expect("the process has ended")
    }

    pub async fn write_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
    }

    /// Sends SIGTERM, and waits for the process to exit.
    pub async fn terminate(mut self) -> ExitStatus {
        kill_process(pid(self.pid()), Signal::TERM).unwrap();
        eventually("the process to end", self.child.wait())
            .await
            .unwrap()
    }

    /// Sends SIGKILL, and waits for the process to exit.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}

impl Drop for TestProcess {
    fn drop(&mut self) {
        let smoors: Vec<u32> = self
            .process_tree()
            .filter(|&process| is_smoor(process))
            .collect();
        end(&smoors, Signal::TERM);
        for process in self.process_tree() {
            kill_process(pid(process), Signal::KILL).ok();
        }
    }
}

/// Signals processes that a test has caused to start, and waits a limited time until they are gone.
pub(crate) fn end(processes: &[u32], signal: Signal) {
    for &process in processes {
        kill_process(pid(process), signal).ok();
    }
    let deadline = Instant::now() + QUIT_TIMEOUT;
    while processes.iter().copied().any(is_alive) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
}

/// Whether a process is one of Smoor's engines, in the background or not.
pub fn is_engine(process: u32) -> bool {
    let arguments = Process::new(process.cast_signed()).and_then(|process| process.cmdline());
    let serves = |arguments: Vec<String>| arguments.get(1).is_some_and(|word| word == "serve");
    is_smoor(process) && arguments.is_ok_and(serves)
}

/// Waits until all of these processes have ended.
pub async fn wait_until_ended(description: &str, processes: &[u32]) {
    let have_ended = async || (!processes.iter().copied().any(is_alive)).then_some(());
    poll_until(&format!("{description} to end"), have_ended).await;
}

/// Whether a child of Smoor is a watchdog. Only watchdogs are named `sh`, because a script that
/// stands in for an agent has the script's name.
fn is_watchdog(stat: &Stat) -> bool {
    stat.comm == "sh"
}

fn is_smoor(process: u32) -> bool {
    let stat = Process::new(process.cast_signed()).and_then(|process| process.stat());
    stat.is_ok_and(|stat| matches!(stat.comm.as_str(), "smoor" | "smoorctl"))
}

fn all_process_stats() -> Vec<Stat> {
    all_processes()
        .unwrap()
        .filter_map(|process| process.ok()?.stat().ok())
        .collect()
}

/// Whether the process exists and is not a zombie.
pub fn is_alive(pid: u32) -> bool {
    Process::new(pid.cast_signed())
        .and_then(|process| process.stat())
        .is_ok_and(|stat| stat.state != 'Z')
}

/// Sends a signal. Use this only on processes that the test, or its Smoor, started.
pub fn signal(process: u32, signal: Signal) {
    kill_process(pid(process), signal).unwrap();
}

fn pid(number: u32) -> Pid {
    Pid::from_raw(number.cast_signed()).unwrap()
}
