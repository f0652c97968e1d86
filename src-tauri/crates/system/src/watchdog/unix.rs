//! Tells processes to stop when Smoor dies, even by SIGKILL.
//!
//! The watchdog is a shell that reads pids from a pipe. The system closes that pipe however Smoor
//! ends, and the shell then sends SIGTERM to each pid. Linux's parent-death signal would not do: it
//! reaches only the direct child, which can be a wrapper script, and macOS has none.

use std::io;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, Command};

const SCRIPT: &str = r#"
    while read -r line; do
        case $line in repeat) repeat=1 ;; *) set -- "$@" "$line" ;; esac
    done
    kill -TERM "$@"
    if [ "$repeat" ]; then sleep 1; kill -TERM "$@"; fi
"#;

/// A helper shell that sends SIGTERM to the watched processes if Smoor dies. Dropping this value
/// ends the helper without signalling any process.
#[derive(Debug)]
pub struct Watchdog {
    // The shell is killed before its pipe is closed, because fields are dropped in this order.
    shell: Child,
    pids: ChildStdin,
}

impl Watchdog {
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", SCRIPT, "agent-watchdog"])
            .env_clear()
            .current_dir("/");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // The shell gets its own process group, so that it survives a signal to Smoor's group.
        let mut shell = command.process_group(0).kill_on_drop(true).spawn()?;
        let pids = shell.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { shell, pids })
    }

    /// Adds a process to those that get SIGTERM when Smoor dies.
    pub async fn watch(&mut self, pid: u32) -> io::Result<()> {
        self.pids.write_all(format!("{pid}\n").as_bytes()).await
    }

    /// Makes the watchdog send SIGTERM a second time, one second after the first.
    pub async fn repeat_signal(&mut self) -> io::Result<()> {
        self.pids.write_all(b"repeat\n").await
    }

    /// Ends the watchdog, and waits until it is gone.
    pub async fn dismiss(mut self) {
        self.shell.kill().await.ok();
    }
}
