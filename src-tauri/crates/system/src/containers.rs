//! Processes in other pid namespaces. Only Linux has those: elsewhere a container runs in a virtual
//! machine, whose processes cannot be seen.

use std::fs;

/// The kernel gives the outermost pid namespace this fixed name.
const ROOT_NAMESPACE: &str = "pid:[4026531836]";

/// The name of this process's pid namespace, as in `pid:[4026531836]`.
pub fn own_namespace() -> Option<String> {
    Some(
        fs::read_link("/proc/self/ns/pid")
            .ok()?
            .to_string_lossy()
            .into_owned(),
    )
}

/// Whether the processes of every container on this machine are visible from here.
pub fn sees_all_processes() -> bool {
    own_namespace().as_deref() == Some(ROOT_NAMESPACE)
}

/// The id that this installation of Linux has. Many containers have none.
pub fn machine_id() -> Option<String> {
    Some(
        fs::read_to_string("/etc/machine-id")
            .ok()?
            .trim()
            .to_owned(),
    )
    .filter(|id| !id.is_empty())
}

/// The pid that a process has inside its container, or `None` if it shares this process's namespace.
pub fn inner_pid(pid: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let pids = status
        .lines()
        .find_map(|line| line.strip_prefix("NSpid:"))?;
    pids.split_whitespace().skip(1).last()?.parse().ok()
}
