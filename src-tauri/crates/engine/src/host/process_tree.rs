//! Finds and stops the processes that an agent has started.
//!
//! A process is *attached* while its chain of parents leads to the agent, as with an MCP server or
//! a running command. Attached processes are stopped with the agent. A crash of the agent breaks
//! those chains, so attached processes are recorded while the agent runs.
//!
//! Any other descendant is *detached*, such as a tmux server or an editor. A `nohup` job counts as
//! detached even while the command that started it still runs. A detached process belongs to the
//! user, and is stopped only at their request. To find detached processes, each agent is given an
//! environment variable with a unique name, the *marker*, which its descendants inherit.
//!
//! All functions here block.

use std::collections::HashSet;
use std::time::Duration;

use smoor_core::SessionId;
use smoor_store::{ChildProcess, ProcessId};
use smoor_system::processes::{self, Handle, Process, StopSignal, boot_id, is_this_boot, open};
use uuid::Uuid;

/// How long the agent has to exit after each signal.
const AGENT_GRACE_PERIOD: Duration = Duration::from_secs(5);
/// How long an agent's descendant processes have to exit after each signal.
const DESCENDANT_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// How many times SIGKILL is sent to an agent's descendants at most, because a process can start
/// another while it is being stopped.
const KILL_ROUNDS: usize = 5;

/// A function that lists the processes below a process.
type ListDescendants = fn(&Process) -> Vec<Process>;

/// Creates the record by which an agent's processes can be found after a crash of Smoor. The record
/// has a new *marker*: a uniquely named environment variable that those processes inherit.
pub(super) fn new_record(session: &SessionId) -> ChildProcess {
    ChildProcess {
        marker: format!("SMOOR_CHILD_{}", Uuid::new_v4().simple()),
        session: Some(session.clone()),
        boot: boot_id(),
        process: None,
        attached: Vec::new(),
    }
}

/// Returns a process's pid and start time, which identify it even if the pid is reused.
pub(super) fn identify(process: &Process) -> ProcessId {
    ProcessId {
        pid: process.pid,
        started: process.started,
    }
}

/// Returns the pids of the agents in these stored process records that are still running.
pub(crate) fn running_agent_pids(records: &[ChildProcess]) -> Vec<u32> {
    let agents = records.iter().filter_map(running_agent);
    agents.map(|agent| agent.pid).collect()
}

/// Returns the agent's process that a stored record names, if that process is still running.
fn running_agent(record: &ChildProcess) -> Option<Process> {
    let id = record.process.filter(|_| is_this_boot(&record.boot))?;
    find_running(&id)
}

/// Returns the processes to record so that everything which runs under the agent can be found after
/// a crash, or `None` if the agent is not running.
///
/// These are the children of the spawned process. If that is a wrapper, the real agent shares its
/// process group, so the children of any process in that group are included too. Deeper processes
/// are left out: a command's child may still detach, and until then its parent leads to it.
pub(super) fn attached_roots(record: &ChildProcess) -> Option<Vec<ProcessId>> {
    let agent = running_agent(record)?;
    let mut roots = Vec::new();
    let mut parents = vec![agent.pid];
    while let Some(parent) = parents.pop() {
        let children = if parent == agent.pid {
            processes::children(parent)
        } else {
            attached_children(parent)
        };
        for child in children {
            if processes::group(child.pid) == Some(agent.pid) {
                parents.push(child.pid);
            }
            roots.push(identify(&child));
        }
    }
    // If the agent died during the scan, its children have new parents and the list is incomplete.
    running_agent(record)?;
    Some(roots)
}

/// Returns the processes that the agent started and that no longer run under it, such as a tmux
/// server, oldest first. Their own descendants are left out.
pub(crate) fn detached_roots(record: &ChildProcess) -> Vec<Process> {
    let Some(agent) = record.process.filter(|_| is_this_boot(&record.boot)) else {
        return Vec::new();
    };
    let mut detached = processes::all();
    detached.retain(|process| {
        process.started >= agent.started
            && !process.has_ended
            && identify(process) != agent
            && processes::variable(process.pid, &record.marker).is_some()
    });
    let attached_pids = pids_of(&attached_processes(record));
    detached.retain(|process| !attached_pids.contains(&process.pid));

    let detached_pids = pids_of(&detached);
    detached.retain(|process| {
        !processes::ancestors(process.pid).any(|ancestor| detached_pids.contains(&ancestor))
    });
    detached.sort_by_key(|process| (process.started, process.pid));
    detached
}

/// Returns all processes below `root`.
pub(crate) fn descendants(root: &Process) -> Vec<Process> {
    walk(root, processes::children)
}

/// Stops the agent and the processes that still run under it, such as MCP servers, and waits until
/// they have ended. The caller must still reap the agent.
///
/// The agent is stopped first. If it saw its command die, it would tell the model, at a cost.
pub(super) fn stop_agent(record: &ChildProcess) {
    if !is_this_boot(&record.boot) {
        return;
    }
    let session = record.session.as_ref();
    let mut attached = attached_processes(record);
    if let Some(agent) = running_agent(record) {
        let agent = [agent];
        if !send_signal(session, &agent, StopSignal::Terminate, AGENT_GRACE_PERIOD) {
            attached.extend(attached_processes(record));
            send_signal(session, &agent, StopSignal::Kill, AGENT_GRACE_PERIOD);
        }
    }
    stop_with_descendants(session, attached, attached_descendants);
}

/// Stops these processes and all of their descendants.
pub(crate) fn stop_trees(roots: Vec<Process>) {
    stop_with_descendants(None, roots, descendants);
}

/// Sends SIGTERM to `targets` and their descendants, and then SIGKILL to those that remain.
fn stop_with_descendants(
    session: Option<&SessionId>,
    mut targets: Vec<Process>,
    list_descendants: ListDescendants,
) {
    let signals = [StopSignal::Terminate]
        .into_iter()
        .chain([StopSignal::Kill; KILL_ROUNDS]);
    for signal in signals {
        targets.retain(|process| find_running(&identify(process)).is_some());
        let below: Vec<Process> = targets.iter().flat_map(list_descendants).collect();
        targets.extend(below);
        targets.sort_by_key(|process| process.pid);
        targets.dedup_by_key(|process| process.pid);
        if targets.is_empty() || send_signal(session, &targets, signal, DESCENDANT_GRACE_PERIOD) {
            return;
        }
    }
    let session = session.map(SessionId::as_str);
    tracing::warn!(session, pids = ?pids_of(&targets), "processes survived SIGKILL");
}

/// Logs a signal, sends it and waits. Returns whether all `targets` ended within `timeout`.
fn send_signal(
    session: Option<&SessionId>,
    targets: &[Process],
    signal: StopSignal,
    timeout: Duration,
) -> bool {
    let name = match signal {
        StopSignal::Terminate => "SIGTERM",
        StopSignal::Kill => "SIGKILL",
    };
    let session = session.map(SessionId::as_str);
    tracing::info!(session, pids = ?pids_of(targets), "sending {name}");
    let handles: Vec<Handle> = targets.iter().filter_map(open).collect();
    processes::signal_and_wait(timeout, signal, &handles)
}

/// Returns all processes that run under the agent, such as its commands and MCP servers, or that
/// did when the agent died.
fn attached_processes(record: &ChildProcess) -> Vec<Process> {
    let ids = attached_roots(record).unwrap_or_else(|| record.attached.clone());
    let roots: Vec<Process> = ids.iter().filter_map(find_running).collect();
    let mut attached: Vec<Process> = roots.iter().flat_map(attached_descendants).collect();
    attached.extend(roots);
    attached
}

fn attached_descendants(root: &Process) -> Vec<Process> {
    walk(root, attached_children)
}

/// Returns the children of `parent`, except for `nohup` jobs. A `nohup` job is recognised by
/// ignoring SIGHUP while its parent does not, since otherwise it may just have inherited that.
fn attached_children(parent: u32) -> Vec<Process> {
    let is_nohup_job =
        |pid: u32| processes::ignores_hangup(pid) && !processes::ignores_hangup(parent);
    let mut children = processes::children(parent);
    children.retain(|child| !is_nohup_job(child.pid));
    children
}

/// Lists the processes below `root`, breadth first.
fn walk(root: &Process, children_of: fn(u32) -> Vec<Process>) -> Vec<Process> {
    let mut found = children_of(root.pid);
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children_of(parent.pid));
        next += 1;
    }
    found
}

fn find_running(id: &ProcessId) -> Option<Process> {
    processes::find(id.pid).filter(|process| process.started == id.started && !process.has_ended)
}

fn pids_of(processes: &[Process]) -> HashSet<u32> {
    processes.iter().map(|process| process.pid).collect()
}

#[cfg(test)]
#[cfg(unix)]
#[allow(clippy::disallowed_types, reason = "these tests run only on Unix")]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{self, Command, Stdio};

    use super::*;

    const SIGKILL: i32 = 9;
    const SIGTERM: i32 = 15;

    /// A real process that stands in for an agent in tests, and the record by which Smoor would
    /// find it.
    struct FakeAgent {
        process: process::Child,
        record: ChildProcess,
    }

    impl FakeAgent {
        fn spawn(command: &mut Command) -> Self {
            let mut record = new_record(&"session".into());
            command
                .env(&record.marker, "1")
                .process_group(0)
                .stdout(Stdio::piped());
            let process = command.spawn().unwrap();
            record.process = processes::find(process.id()).as_ref().map(identify);
            Self { process, record }
        }

        /// Spawns a fake agent with a job that detaches from it, and a server that stays its child
        /// but has cleared its environment. All three ignore SIGTERM. Also returns the pids of the
        /// job and the server.
        fn with_job_and_server() -> (Self, [u32; 2]) {
            let script = "trap '' TERM; sh -c 'sleep 600 >/dev/null & echo $!'; \
                          env -i /bin/sleep 600 & echo $!; wait";
            let mut agent = Self::spawn(Command::new("sh").args(["-c", script]));
            let pids = agent.read_pids();
            (agent, pids)
        }

        fn read_pids<const N: usize>(&mut self) -> [u32; N] {
            let mut lines = BufReader::new(self.process.stdout.take().unwrap()).lines();
            std::array::from_fn(|_| lines.next().unwrap().unwrap().parse().unwrap())
        }

        fn detached_pids(&self) -> Vec<u32> {
            let roots = detached_roots(&self.record);
            roots.iter().map(|process| process.pid).collect()
        }
    }

    fn is_alive(pid: u32) -> bool {
        processes::find(pid).is_some_and(|process| !process.has_ended)
    }

    #[test]
    fn attached_processes_stop_with_the_agent_and_detached_ones_only_on_request() {
        let (mut agent, [job, server]) = FakeAgent::with_job_and_server();
        assert_eq!(agent.detached_pids(), [job]);

        stop_agent(&agent.record);
        assert_eq!(agent.process.wait().unwrap().signal(), Some(SIGKILL));
        assert_eq!([server, job].map(is_alive), [false, true]);

        stop_trees(detached_roots(&agent.record));
        assert!(!is_alive(job));
    }

    #[test]
    fn after_a_crash_the_recorded_processes_stop_and_detached_ones_stay() {
        let (mut agent, [job, server]) = FakeAgent::with_job_and_server();
        agent.record.attached = attached_roots(&agent.record).unwrap();
        agent.process.kill().unwrap();
        agent.process.wait().unwrap();

        stop_agent(&agent.record);

        assert_eq!([server, job].map(is_alive), [false, true]);
        stop_trees(detached_roots(&agent.record));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_nohup_job_is_detached_while_the_command_that_started_it_still_runs() {
        let agent_script = r#"sh -c "$0" & wait"#;
        let command = "nohup sh -c 'echo $$; exec sleep 600' 2>/dev/null & wait";
        let arguments = ["--default-signal=HUP", "sh", "-c", agent_script, command];
        let mut agent = FakeAgent::spawn(Command::new("env").args(arguments));
        let [job] = agent.read_pids();
        let shell = processes::find(job).unwrap().parent;
        assert_eq!(agent.detached_pids(), [job]);

        stop_agent(&agent.record);

        agent.process.wait().unwrap();
        assert_eq!([shell, job].map(is_alive), [false, true]);
        stop_trees(detached_roots(&agent.record));
    }

    #[test]
    fn a_pid_that_was_reused_or_is_from_before_a_reboot_is_left_alone() {
        let mut other = FakeAgent::spawn(Command::new("sleep").arg("600"));
        let mut earlier = other.record.process.unwrap();
        earlier.started -= 1;

        stop_agent(&ChildProcess {
            process: Some(earlier),
            attached: vec![earlier],
            ..other.record.clone()
        });
        stop_agent(&ChildProcess {
            boot: "earlier".to_owned(),
            ..other.record.clone()
        });
        assert!(is_alive(other.process.id()));

        stop_agent(&other.record);
        assert_eq!(other.process.wait().unwrap().signal(), Some(SIGTERM));
    }
}
