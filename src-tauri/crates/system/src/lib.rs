//! What differs between operating systems, apart from the desktop. Each module has a file for each
//! kind of system, with the same items in it, so that no other crate needs to know which it runs on.

pub mod containers;
#[cfg_attr(unix, path = "current_process/unix.rs")]
#[cfg_attr(windows, path = "current_process/windows.rs")]
pub mod current_process;
#[cfg_attr(unix, path = "files/unix.rs")]
#[cfg_attr(windows, path = "files/windows.rs")]
pub mod files;
#[cfg_attr(target_os = "linux", path = "locks/linux.rs")]
#[cfg_attr(target_os = "macos", path = "locks/macos.rs")]
#[cfg_attr(windows, path = "locks/windows.rs")]
pub mod locks;
pub mod memory;
#[cfg_attr(target_os = "linux", path = "mounts/linux.rs")]
#[cfg_attr(target_os = "macos", path = "mounts/macos.rs")]
#[cfg_attr(windows, path = "mounts/windows.rs")]
pub mod mounts;
pub mod processes;
#[cfg_attr(unix, path = "socket/unix.rs")]
#[cfg_attr(windows, path = "socket/windows.rs")]
pub mod socket;
pub mod subprocess;
pub mod tasks;
#[cfg_attr(unix, path = "watchdog/unix.rs")]
#[cfg_attr(windows, path = "watchdog/windows.rs")]
pub mod watchdog;
