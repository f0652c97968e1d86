use std::process::{ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use procfs::process::{Process, Stat, all_processes};
pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::eventually;

const QUIT_WITHIN: Duration = Duration::from_secs(15);

/// A process that a test started. If the test ends first, it is killed with all its descendants. A Smoor
/// among them is asked to quit before that, so that its agents finish writing their transcripts.
pub struct TestProcess {
    child: Child,
    stdout: Lines<BufReader<ChildStdout>>,
}

impl TestProcess {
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

    /// Its child processes, apart from the watchdog beside each agent. One that has ended counts until it is reaped.
    pub fn children(&self) -> Vec<u32> {
        let is_its = |stat: &Stat| stat.ppid.cast_unsigned() == self.pid() && !is_watchdog(stat);
        every_process()
            .iter()
            .filter(|it| is_its(it))
            .map(|it| it.pid.cast_unsigned())
            .collect()
    }

    pub fn descendants(&self) -> Vec<u32> {
        let (all, mut parents, mut found) =
            (every_process(), Vec::from_iter(self.child.id()), Vec::new());
        while let Some(parent) = parents.pop() {
            let children = all
                .iter()
                .filter(|it| it.ppid.cast_unsigned() == parent)
                .map(|it| it.pid.cast_unsigned());
            parents.extend(children.clone());
            found.extend(children);
        }
        found
    }

    pub async fn read_line(&mut self) -> String {
        eventually("a line of output", self.stdout.next_line())
            .await
            .unwrap()
            .expect("the process has ended")
    }

    pub async fn write_line(&mut self, line: &str) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
    }

    /// Sends SIGTERM, and waits for the end.
    pub async fn terminate(mut self) -> ExitStatus {
        kill_process(pid(self.pid()), Signal::TERM).unwrap();
        eventually("the process to end", self.child.wait())
            .await
            .unwrap()
    }

    /// Sends SIGKILL, and waits for the end.
    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}

impl Drop for TestProcess {
    fn drop(&mut self) {
        let family = |running: &Self| {
            Vec::from_iter(running.child.id().into_iter().chain(running.descendants()))
        };
        let smoors = Vec::from_iter(
            family(self)
                .into_iter()
                .filter(|&process| is_smoor(process)),
        );
        for &smoor in &smoors {
            kill_process(pid(smoor), Signal::TERM).ok();
        }
        let deadline = Instant::now() + QUIT_WITHIN;
        while smoors.iter().copied().any(is_alive) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        for process in family(self) {
            kill_process(pid(process), Signal::KILL).ok();
        }
    }
}

/// A watchdog is the only child that is plain `sh`. An agent that a script plays has the script's name.
fn is_watchdog(stat: &Stat) -> bool {
    stat.comm == "sh"
}

fn is_smoor(process: u32) -> bool {
    let stat = Process::new(process.cast_signed()).and_then(|process| process.stat());
    stat.is_ok_and(|stat| matches!(stat.comm.as_str(), "smoor" | "smoorctl"))
}

fn every_process() -> Vec<Stat> {
    all_processes()
        .unwrap()
        .filter_map(|process| process.ok()?.stat().ok())
        .collect()
}

pub fn is_alive(pid: u32) -> bool {
    Process::new(pid.cast_signed())
        .and_then(|process| process.stat())
        .is_ok_and(|stat| stat.state != 'Z')
}

/// For a process that the test's own Smoor started.
pub fn signal(process: u32, signal: Signal) {
    kill_process(pid(process), signal).unwrap();
}

fn pid(number: u32) -> Pid {
    Pid::from_raw(number.cast_signed()).unwrap()
}
