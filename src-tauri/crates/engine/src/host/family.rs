//! An agent's process and all that it started.
//!
//! A process is *attached* while its parents lead to the agent: an MCP server, or a running command.
//! Attached processes end with the agent. A crash of the agent cuts those links, so they are recorded
//! while it runs.
//!
//! Any other descendant has *detached*, as a tmux server or an editor does, and so has a `nohup` job
//! even while the command that started it runs. A detached process belongs
//! to the user, and is ended only at their request. Each agent gets a variable with a unique name,
//! the marker, by which its detached descendants are found.

use std::collections::HashSet;
use std::time::Duration;

use smoor_core::SessionId;
use smoor_store::{ChildProcess, ProcessId};
use smoor_system::processes::{
    self, Handle, Process, StopSignal, boot_id, is_this_boot, open, signal_and_wait,
};
use uuid::Uuid;

const AGENT_GRACE: Duration = Duration::from_secs(5);
const DESCENDANT_GRACE: Duration = Duration::from_secs(1);
/// A process can start another while it is being stopped.
const KILL_ROUNDS: usize = 5;

/// The record of an agent that has yet to be spawned.
pub(super) fn expected(session: &SessionId) -> ChildProcess {
    let marker = format!("SMOOR_CHILD_{}", Uuid::new_v4().simple());
    ChildProcess {
        marker,
        session: Some(session.clone()),
        boot: boot_id(),
        process: None,
        attached: Vec::new(),
    }
}

pub(super) fn identify(process: &Process) -> ProcessId {
    ProcessId {
        pid: process.pid,
        started: process.started,
    }
}

/// The agent's process, if it is still running.
pub(crate) fn living(child: &ChildProcess) -> Option<Process> {
    child
        .process
        .as_ref()
        .filter(|_| is_this_boot(&child.boot))
        .and_then(still_running)
}

/// The processes to record, so that all that is attached can be found after a crash: the children
/// of the agent, and those of any wrapper's child, which shares its process group.
///
/// Deeper ones are left out. A command's child may yet detach, and until then its parent leads to it.
pub(super) fn attached_roots(child: &ChildProcess) -> Option<Vec<ProcessId>> {
    let agent = living(child)?;
    let (mut roots, mut parents) = (Vec::new(), vec![agent.pid]);
    while let Some(parent) = parents.pop() {
        let children = if parent == agent.pid {
            processes::children(parent)
        } else {
            attached_children(parent)
        };
        parents.extend(
            children
                .iter()
                .map(|root| root.pid)
                .filter(|&pid| processes::group(pid) == Some(agent.pid)),
        );
        roots.extend(children.iter().map(identify));
    }
    // If the agent died meanwhile, it has lost children that were attached.
    living(child).map(|_| roots)
}

/// Ends the agent and what is attached to it. This blocks until all have ended, and reaps none.
///
/// The agent goes first: if it saw its command die, it would tell the model so, at a cost.
pub(crate) fn end(child: &ChildProcess) {
    if !is_this_boot(&child.boot) {
        return;
    }
    let mut doomed = attached(child);
    let agent = Vec::from_iter(living(child).as_ref().and_then(open));
    if !signal_and_wait(AGENT_GRACE, StopSignal::Terminate, &agent) {
        doomed.extend(attached(child));
        signal_and_wait(AGENT_GRACE, StopSignal::Kill, &agent);
    }
    end_with(doomed, attached_descendants);
}

/// All that is attached to the agent, or that was when it died.
fn attached(child: &ChildProcess) -> Vec<Process> {
    let roots = attached_roots(child).unwrap_or_else(|| child.attached.clone());
    let roots = Vec::from_iter(roots.iter().filter_map(still_running));
    roots
        .iter()
        .flat_map(attached_descendants)
        .chain(roots.iter().cloned())
        .collect()
}

/// The topmost of the processes that have detached from this agent.
pub(crate) fn detached(child: &ChildProcess) -> Vec<Process> {
    let Some(agent) = child.process.filter(|_| is_this_boot(&child.boot)) else {
        return Vec::new();
    };
    let mut marked = processes::all();
    marked.retain(|process| {
        process.started >= agent.started && !process.has_ended && identify(process) != agent
    });
    marked.retain(|process| processes::variable(process.pid, &child.marker).is_some());
    let own = attached(child);
    marked.retain(|process| own.iter().all(|attached| attached.pid != process.pid));
    let covering: HashSet<u32> = marked.iter().map(|process| process.pid).collect();
    marked.retain(|process| {
        !processes::ancestors(process.pid).any(|ancestor| covering.contains(&ancestor))
    });
    marked.sort_by_key(|process| (process.started, process.pid));
    marked
}

/// Ends these processes and everything that runs under them.
pub(crate) fn end_trees(roots: Vec<Process>) {
    end_with(roots, descendants);
}

/// Asks processes and their `dependents` to end with SIGTERM, and insists with SIGKILL.
fn end_with(mut doomed: Vec<Process>, dependents: fn(&Process) -> Vec<Process>) {
    for ending in [StopSignal::Terminate]
        .into_iter()
        .chain([StopSignal::Kill; KILL_ROUNDS])
    {
        doomed.retain(|process| still_running(&identify(process)).is_some());
        doomed.extend(Vec::from_iter(doomed.iter().flat_map(dependents)));
        doomed.sort_by_key(|process| process.pid);
        doomed.dedup_by_key(|process| process.pid);
        let handles: Vec<Handle> = doomed.iter().filter_map(open).collect();
        if signal_and_wait(DESCENDANT_GRACE, ending, &handles) {
            break;
        }
    }
}

pub(crate) fn descendants(root: &Process) -> Vec<Process> {
    walk(root, processes::children)
}

fn attached_descendants(root: &Process) -> Vec<Process> {
    walk(root, attached_children)
}

/// Leaves out a `nohup` job. One that merely inherits its parent's deafness to SIGHUP is none.
fn attached_children(parent: u32) -> Vec<Process> {
    let mut children = processes::children(parent);
    children
        .retain(|child| !processes::ignores_hangup(child.pid) || processes::ignores_hangup(parent));
    children
}

fn walk(root: &Process, children_of: fn(u32) -> Vec<Process>) -> Vec<Process> {
    let mut found = children_of(root.pid);
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children_of(parent.pid));
        next += 1;
    }
    found
}

fn still_running(id: &ProcessId) -> Option<Process> {
    processes::find(id.pid).filter(|process| process.started == id.started && !process.has_ended)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Command, Stdio};

    use super::*;

    fn is_alive(pid: u32) -> bool {
        processes::find(pid).is_some_and(|process| !process.has_ended)
    }

    fn record_of(expected: ChildProcess, pid: u32) -> ChildProcess {
        ChildProcess {
            process: processes::find(pid).as_ref().map(identify),
            ..expected
        }
    }

    /// A stand-in for an agent, with one detached process and one attached process that has dropped its
    /// environment. All three ignore SIGTERM.
    fn family() -> (std::process::Child, ChildProcess, u32, u32) {
        let script = "trap '' TERM; sh -c 'sleep 600 >/dev/null & echo $!'; env -i /bin/sleep 600 & echo $!; wait";
        let child = expected(&"session".into());
        let mut command = Command::new("sh");
        command
            .args(["-c", script])
            .env(&child.marker, "1")
            .process_group(0);
        let mut agent = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(agent.stdout.take().unwrap()).lines();
        let pids: Vec<u32> = lines
            .take(2)
            .map(|line| line.unwrap().parse().unwrap())
            .collect();
        let child = record_of(child, agent.id());
        (agent, child, pids[0], pids[1])
    }

    #[test]
    fn attached_processes_end_with_the_agent_and_detached_ones_only_on_request() {
        let (mut agent, child, job, server) = family();
        assert_eq!(
            Vec::from_iter(detached(&child).iter().map(|process| process.pid)),
            [job]
        );

        end(&child);
        assert_eq!(
            (
                agent.wait().unwrap().signal(),
                is_alive(server),
                is_alive(job)
            ),
            (Some(9), false, true)
        );

        end_trees(detached(&child));
        assert!(!is_alive(job));
    }

    #[test]
    fn after_a_crash_the_recorded_processes_end_and_detached_ones_stay() {
        let (mut agent, mut child, job, server) = family();
        child.attached = attached_roots(&child).unwrap();
        agent.kill().unwrap();
        agent.wait().unwrap();

        end(&child);

        assert_eq!((is_alive(server), is_alive(job)), (false, true));
        end_trees(detached(&child));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_nohup_job_is_detached_while_the_command_that_started_it_still_runs() {
        let command = r#"nohup sh -c 'echo $$; exec sleep 600' 2>/dev/null & wait"#;
        let child = expected(&"session".into());
        let mut agent = Command::new("env");
        agent
            .args([
                "--default-signal=HUP",
                "sh",
                "-c",
                r#"sh -c "$0" & wait"#,
                command,
            ])
            .env(&child.marker, "1");
        let mut agent = agent
            .process_group(0)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let job: u32 = BufReader::new(agent.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
            .parse()
            .unwrap();
        let (child, shell) = (
            record_of(child, agent.id()),
            processes::find(job).unwrap().parent,
        );
        assert_eq!(
            Vec::from_iter(detached(&child).iter().map(|process| process.pid)),
            [job]
        );

        end(&child);

        agent.wait().unwrap();
        assert_eq!([shell, job].map(is_alive), [false, true]);
        end_trees(detached(&child));
    }

    #[test]
    fn a_pid_that_was_reused_or_is_from_before_a_reboot_is_left_alone() {
        let mut other = Command::new("sleep").arg("600").spawn().unwrap();
        let child = record_of(expected(&"session".into()), other.id());
        let earlier = child.process.map(|id| ProcessId {
            started: id.started - 1,
            ..id
        });

        end(&ChildProcess {
            process: earlier,
            attached: Vec::from_iter(earlier),
            ..child.clone()
        });
        end(&ChildProcess {
            boot: "earlier".to_owned(),
            ..child.clone()
        });
        assert!(is_alive(other.id()));

        end(&child);
        assert_eq!(other.wait().unwrap().signal(), Some(15));
    }
}
