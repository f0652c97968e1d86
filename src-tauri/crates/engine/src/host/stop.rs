//! Ends a child and all that it started. This is Linux's way: `/proc` and pidfds.

use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use procfs::process::{Process, Stat, all_processes};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};
use tokio::process::Child;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

const CHILD_GRACE: Duration = Duration::from_secs(5);
const DESCENDANT_GRACE: Duration = Duration::from_secs(1);

/// Asks with SIGTERM and insists with SIGKILL. The child goes first: an agent that saw its command
/// die would tell the model so, at a cost.
pub(super) async fn stop(child: &mut Child) -> io::Result<ExitStatus> {
    let Some(pid) = child.id().and_then(|pid| Pid::from_raw(pid.cast_signed())) else { return child.wait().await };
    // Now, because they have process groups of their own, and orphans show no trace of their parent.
    let mut family = spawn_blocking(move || descendants(pid)).await?;
    // Until it is reaped, its pid cannot be another's.
    kill_process(pid, Signal::TERM).ok();
    if timeout(CHILD_GRACE, child.wait()).await.is_err() {
        family.extend(spawn_blocking(move || descendants(pid)).await?);
        child.start_kill().ok();
    }
    let status = child.wait().await;
    spawn_blocking(move || end_all(&family)).await?;
    status
}

fn end_all(family: &[OwnedFd]) {
    for signal in [Signal::TERM, Signal::KILL] {
        for member in family {
            pidfd_send_signal(member, signal).ok();
        }
        let deadline = Instant::now() + DESCENDANT_GRACE;
        for member in family {
            let patience = deadline.saturating_duration_since(Instant::now()).try_into().unwrap_or_default();
            poll(&mut [PollFd::new(member, PollFlags::IN)], Some(&patience)).ok();
        }
    }
}

/// As pidfds, which stay bound to their process, so that a reused pid is never signalled. One
/// becomes readable when its process ends.
fn descendants(root: Pid) -> Vec<OwnedFd> {
    let processes = all_processes().into_iter().flatten();
    let mut others: Vec<Stat> = processes.filter_map(|process| process.ok()?.stat().ok()).collect();
    let (mut parents, mut opened) = (vec![root.as_raw_pid()], Vec::new());
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.ppid == parent) {
            parents.push(child.pid);
            opened.extend(open(&child));
        }
    }
    opened
}

fn open(listed: &Stat) -> Option<OwnedFd> {
    let pidfd = pidfd_open(Pid::from_raw(listed.pid)?, PidfdFlags::empty()).ok()?;
    (Process::new(listed.pid).ok()?.stat().ok()?.starttime == listed.starttime).then_some(pidfd)
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    use tokio::io::{AsyncBufReadExt, BufReader};
    use tokio::process::Command;

    use super::*;

    #[tokio::test]
    async fn a_child_and_a_grandchild_that_ignore_sigterm_are_killed() {
        let script = "trap '' TERM; setsid sh -c 'echo $$; exec sleep 600' & wait";
        let mut child = Command::new("sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
        let grandchild = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();

        assert_eq!(stop(&mut child).await.unwrap().signal(), Some(9));
        let state = Process::new(grandchild.parse().unwrap()).and_then(|process| process.stat()).map(|stat| stat.state);
        assert!(matches!(state, Err(_) | Ok('Z' | 'X')), "the grandchild is in state {state:?}");
    }
}
