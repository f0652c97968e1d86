//! A child and all that it started.
//!
//! Descendants have process groups of their own, and an orphan shows no trace of its parent. So each
//! child gets a variable of a name that nothing else has, which its descendants inherit.

use std::iter;
use std::time::Duration;

use smoor_store::Child;
use smoor_system::processes::{self, Ending, Handle, Process, boot_id, end_within, is_this_boot, open};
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
    let process = pid.and_then(processes::find);
    Child { pid: process.as_ref().map(|it| it.pid), started: process.map(|it| it.started.cast_signed()), ..child }
}

/// What has its pid, if that is still the same process.
pub(crate) fn living(child: &Child) -> Option<Process> {
    processes::find(child.pid?)
        .filter(|it| is_this_boot(&child.boot) && Some(it.started.cast_signed()) == child.started)
}

/// Asks with SIGTERM and insists with SIGKILL. The child goes first: an agent that saw its command
/// die would tell the model so, at a cost. It blocks until all have ended, and reaps none.
///
/// `holders` are the processes that have a conversation open. What has detached itself and has one of
/// those in it is spared: that is a tmux server or an editor in which the user has since gone to work.
pub(crate) fn end(child: &Child, holders: &[u32]) {
    if !is_this_boot(&child.boot) {
        return;
    }
    let descendants = |child| descendants(child, holders);
    let mut others = descendants(child);
    let own = Vec::from_iter(living(child).as_ref().and_then(open));
    if !end_within(CHILD_GRACE, Ending::Ask, &own) {
        others.extend(descendants(child));
        end_within(CHILD_GRACE, Ending::Force, &own);
    }
    others.extend(descendants(child));
    for ending in [Ending::Ask].into_iter().chain([Ending::Force; ROUNDS]) {
        if others.is_empty() {
            break;
        }
        if end_within(DESCENDANT_GRACE, ending, &others) {
            others.clear();
        }
        others.extend(descendants(child));
    }
}

/// Those that have its variable or descend from it, and all that descend from those.
fn descendants(child: &Child, holders: &[u32]) -> Vec<Handle> {
    let mut others = processes::all();
    others
        .retain(|it| !it.has_ended && Some(it.started.cast_signed()) >= child.started && it.pid != std::process::id());
    let root = living(child).map(|own| own.pid);
    others.retain(|other| Some(other.pid) != root);
    // An agent behind a wrapper that has died is still in the child's group.
    let is_external = |it: &&Process| {
        holders.contains(&it.pid) && processes::group(it.pid).is_none_or(|group| Some(group) != child.pid)
    };
    let top_of = |process| top_of(process, &others);
    let tops = others.iter().filter(is_external).map(top_of).filter(|top| Some(top.parent) != root);
    let spared: Vec<u32> = tops.map(|top| top.pid).collect();
    let mut others: Vec<Process> = others.iter().filter(|it| !spared.contains(&top_of(it).pid)).cloned().collect();
    let mut found: Vec<Process> = others
        .extract_if(.., |it| Some(it.parent) == root || processes::variable(it.pid, &child.marker).is_some())
        .collect();
    let mut opened = Vec::new();
    while let Some(next) = found.pop() {
        found.extend(others.extract_if(.., |other| other.parent == next.pid));
        opened.extend(open(&next));
    }
    opened
}

/// Its furthest ancestor among `all`.
fn top_of<'a>(process: &'a Process, all: &'a [Process]) -> &'a Process {
    let line = iter::successors(Some(process), |it| all.iter().find(|other| other.pid == it.parent));
    line.take(all.len()).last().unwrap_or(process)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use super::*;

    fn is_alive(pid: u32) -> bool {
        processes::find(pid).is_some_and(|it| !it.has_ended)
    }

    #[test]
    fn a_child_a_detached_orphan_and_one_without_the_variable_are_killed_though_they_ignore_sigterm() {
        let script = "trap '' TERM; (setsid sh -c 'echo $$; exec sleep 600' &); env -i /bin/sh -c 'echo $$; exec /bin/sleep 600' & wait";
        let child = expected();
        let mut process =
            Command::new("sh").args(["-c", script]).env(&child.marker, "1").stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let others: Vec<u32> = lines.take(2).map(|line| line.unwrap().parse().unwrap()).collect();

        end(&spawned(child, Some(process.id())), &[]);
        assert_eq!((process.wait().unwrap().signal(), others.into_iter().any(is_alive)), (Some(9), false));
    }

    #[test]
    fn a_pid_that_is_now_anothers_or_from_before_a_reboot_is_left_alone() {
        let mut other = Command::new("sleep").arg("600").spawn().unwrap();
        let child = spawned(expected(), Some(other.id()));
        end(&Child { started: child.started.map(|ticks| ticks - 1), ..child.clone() }, &[]);
        end(&Child { boot: "earlier".to_owned(), ..child.clone() }, &[]);
        assert!(is_alive(other.id()));
        end(&child, &[]);
        assert_eq!(other.wait().unwrap().signal(), Some(15));
    }
}
