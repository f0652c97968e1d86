//! Identifies processes that run in containers, that is, in other pid namespaces.
//!
//! Only Linux has pid namespaces. On other systems a container runs in a virtual machine whose
//! processes cannot be seen, and these functions find nothing.

use std::fs;

/// The name that the kernel gives to the outermost pid namespace.
const ROOT_NAMESPACE: &str = "pid:[4026531836]";

/// Returns the name of this process's pid namespace, such as `pid:[4026531836]`.
pub fn own_namespace() -> Option<String> {
    let link = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(link.to_string_lossy().into_owned())
}

/// Whether the processes of every container on this machine are visible from here.
pub fn sees_all_processes() -> bool {
    own_namespace().as_deref() == Some(ROOT_NAMESPACE)
}

/// Returns the id of this Linux installation. Many containers have no such id.
pub fn machine_id() -> Option<String> {
    let text = fs::read_to_string("/etc/machine-id").ok()?;
    let id = text.trim();
    (!id.is_empty()).then(|| id.to_owned())
}

/// Returns the pid that a process has inside its container, or `None` if the process is in the same
/// pid namespace as Smoor.
pub fn inner_pid(pid: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let pids = status
        .lines()
        .find_map(|line| line.strip_prefix("NSpid:"))?;
    pids.split_whitespace().skip(1).last()?.parse().ok()
}
