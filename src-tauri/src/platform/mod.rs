//! The parts of the shell that differ between operating systems. Every platform's version of a
//! module has the same interface.

#[cfg_attr(target_os = "linux", path = "desktop/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "desktop/other.rs")]
pub(crate) mod desktop;
pub(crate) mod login_env;
#[cfg_attr(target_os = "linux", path = "terminal/linux.rs")]
#[cfg_attr(target_os = "macos", path = "terminal/macos.rs")]
#[cfg_attr(windows, path = "terminal/windows.rs")]
pub(crate) mod terminal;
