//! Smoor's interface to the operating system, apart from the desktop: files, processes, signals,
//! locks, mounts, pseudo-terminals and the local socket. It also has the helpers for async
//! [`tasks`] that several crates share.
//!
//! This is the only library crate that uses the interfaces of a single operating system. Where
//! systems differ, a module has one file for each, with the same items in it, so no other crate
//! needs to know which system it runs on.

pub mod containers;
#[cfg_attr(unix, path = "current_process/unix.rs")]
#[cfg_attr(windows, path = "current_process/windows.rs")]
pub mod current_process;
#[cfg_attr(unix, path = "daemon/unix.rs")]
#[cfg_attr(windows, path = "daemon/windows.rs")]
pub mod daemon;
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
#[cfg_attr(unix, path = "pty/unix.rs")]
#[cfg_attr(windows, path = "pty/windows.rs")]
pub mod pty;
pub mod socket;
pub mod subprocess;
pub mod tasks;
pub mod tmux;
#[cfg_attr(unix, path = "tty/unix.rs")]
#[cfg_attr(windows, path = "tty/windows.rs")]
pub mod tty;
#[cfg_attr(unix, path = "watchdog/unix.rs")]
#[cfg_attr(windows, path = "watchdog/windows.rs")]
pub mod watchdog;
