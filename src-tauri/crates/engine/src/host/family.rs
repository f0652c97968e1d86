//! A child and all that it started. This is Linux's way: `/proc` and pidfds.
//!
//! Descendants have process groups of their own, and an orphan shows no trace of its parent. So each
//! child gets a variable of a name that nothing else has, which its descendants inherit.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fs, iter};

use procfs::process::{Process, Stat, all_processes};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use smoor_history::boot_id;
use smoor_store::Child;
use uuid::Uuid;

const CHILD_GRACE: Duration = Duration::from_secs(5);
const DESCENDANT_GRACE: Duration = Duration::from_secs(1);
/// A process can start another while it is being stopped.
const ROUNDS: usize = 5;

/// With a name for its variable. It has yet to be spawned.
pub(super) fn expected() -> Child {
    Child { marker: format!("SMOOR_CHILD_{}", Uuid::new_v4().simple()), boot: boot_id(), pid: None, started: None }
}

pub(super) fn spawned(child: Child, pid: Option<u32>) -> Child {
    let stat = pid.and_then(|pid| stat(pid.cast_signed()));
    Child { pid: stat.as_ref().map(|it| it.pid), started: stat.map(|it| it.starttime.cast_signed()), ..child }
}

/// Its pid, if that is still the same process.
pub(crate) fn living(child: &Child) -> Option<Stat> {
    stat(child.pid?).filter(|it| child.boot == boot_id() && Some(it.starttime.cast_signed()) == child.started)
}

/// Asks with SIGTERM and insists with SIGKILL. The child goes first: an agent that saw its command
/// die would tell the model so, at a cost. It blocks until all have ended, and reaps none.
///
/// `holders` are the processes that have a conversation open. What has detached itself and has one of
/// those in it is spared: that is a tmux server or an editor in which the user has since gone to work.
pub(crate) fn end(child: &Child, holders: &[u32]) {
    if child.boot != boot_id() {
        return;
    }
    let descendants = |child| descendants(child, holders);
    let mut others = descendants(child);
    let own = Vec::from_iter(living(child).as_ref().and_then(open));
    if !end_within(CHILD_GRACE, Signal::TERM, &own) {
        others.extend(descendants(child));
        end_within(CHILD_GRACE, Signal::KILL, &own);
    }
    others.extend(descendants(child));
    for signal in [Signal::TERM].into_iter().chain([Signal::KILL; ROUNDS]) {
        if others.is_empty() {
            break;
        }
        if end_within(DESCENDANT_GRACE, signal, &others) {
            others.clear();
        }
        others.extend(descendants(child));
    }
}

/// In bytes, with each shared page divided among those that share it.
pub(super) fn memory(pid: i32) -> Option<u64> {
    let process = Process::new(pid).ok()?;
    let own = *process.smaps_rollup().ok()?.memory_map_rollup.iter().next()?.extension.map.get("Pss")?;
    let children = process.tasks().into_iter().flatten().flatten().flat_map(|task| task.children().unwrap_or_default());
    Some(own + children.filter_map(|child| memory(child.cast_signed())).sum::<u64>())
}

/// False if any of them outlives the wait. A pidfd becomes readable when its process ends.
fn end_within(patience: Duration, signal: Signal, processes: &[OwnedFd]) -> bool {
    processes.iter().for_each(|process| _ = pidfd_send_signal(process, signal));
    let deadline = Instant::now() + patience;
    let has_ended = |process: &&OwnedFd| loop {
        let left = deadline.saturating_duration_since(Instant::now()).try_into().unwrap_or_default();
        match poll(&mut [PollFd::new(process, PollFlags::IN)], Some(&left)) {
            Err(rustix::io::Errno::INTR) => {}
            ready => break ready == Ok(1),
        }
    };
    processes.iter().filter(has_ended).count() == processes.len()
}

/// Those that have its variable or descend from it, and all that descend from those. As pidfds,
/// which stay bound to their process, so that a reused pid is never signalled.
fn descendants(child: &Child, holders: &[u32]) -> Vec<OwnedFd> {
    let all = all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok());
    let may_be_one = |it: &Stat| {
        it.state != 'Z'
            && Some(it.starttime.cast_signed()) >= child.started
            && it.pid.cast_unsigned() != std::process::id()
    };
    let mut others: Vec<Stat> = all.filter(may_be_one).collect();
    let root = living(child).map(|own| own.pid);
    others.retain(|other| Some(other.pid) != root);
    // An agent behind a wrapper that has died is still in the child's group.
    let is_external = |it: &&Stat| holders.contains(&it.pid.cast_unsigned()) && Some(it.pgrp) != child.pid;
    let top_of = |process| top_of(process, &others);
    let tops = others.iter().filter(is_external).map(top_of).filter(|top| Some(top.ppid) != root);
    let spared: Vec<i32> = tops.map(|top| top.pid).collect();
    let mut others: Vec<Stat> = others.iter().filter(|it| !spared.contains(&top_of(it).pid)).cloned().collect();
    let mut found: Vec<Stat> =
        others.extract_if(.., |it| Some(it.ppid) == root || has_variable(it.pid, &child.marker)).collect();
    let mut opened = Vec::new();
    while let Some(next) = found.pop() {
        found.extend(others.extract_if(.., |other| other.ppid == next.pid));
        opened.extend(open(&next));
    }
    opened
}

/// Its furthest ancestor among `all`.
fn top_of<'a>(process: &'a Stat, all: &'a [Stat]) -> &'a Stat {
    let line = iter::successors(Some(process), |it| all.iter().find(|other| other.pid == it.ppid));
    line.take(all.len()).last().unwrap_or(process)
}

fn has_variable(pid: i32, name: &str) -> bool {
    let is_it = |variable: &[u8]| variable.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"="));
    fs::read(format!("/proc/{pid}/environ")).is_ok_and(|all| all.split(|&byte| byte == 0).any(is_it))
}

fn open(listed: &Stat) -> Option<OwnedFd> {
    let pidfd = pidfd_open(Pid::from_raw(listed.pid)?, PidfdFlags::empty()).ok()?;
    (stat(listed.pid)?.starttime == listed.starttime).then_some(pidfd)
}

fn stat(pid: i32) -> Option<Stat> {
    Process::new(pid).ok()?.stat().ok()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    fn is_alive(pid: i32) -> bool {
        stat(pid).is_some_and(|stat| !matches!(stat.state, 'Z' | 'X'))
    }

    #[test]
    fn a_child_a_detached_orphan_and_one_without_the_variable_are_killed_though_they_ignore_sigterm() {
        let script = "trap '' TERM; (setsid sh -c 'echo $$; exec sleep 600' &); env -i /bin/sh -c 'echo $$; exec /bin/sleep 600' & wait";
        let child = expected();
        let mut process =
            Command::new("sh").args(["-c", script]).env(&child.marker, "1").stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let others: Vec<i32> = lines.take(2).map(|line| line.unwrap().parse().unwrap()).collect();

        end(&spawned(child, Some(process.id())), &[]);
        assert_eq!((process.wait().unwrap().signal(), others.into_iter().any(is_alive)), (Some(9), false));
    }

    #[test]
    fn a_pid_that_is_now_anothers_or_from_before_a_reboot_is_left_alone() {
        let mut other = Command::new("sleep").arg("600").spawn().unwrap();
        let child = spawned(expected(), Some(other.id()));
        end(&Child { started: child.started.map(|ticks| ticks - 1), ..child.clone() }, &[]);
        end(&Child { boot: "earlier".to_owned(), ..child.clone() }, &[]);
        assert!(is_alive(other.id().cast_signed()));
        end(&child, &[]);
        assert_eq!(other.wait().unwrap().signal(), Some(15));
    }
}
