//! A real terminal for tests of the agents' terminal UIs.

use std::ffi::OsStr;
use std::path::Path;

use tokio::net::UnixStream;
use tokio::time::timeout;

use crate::{EVENT_TIMEOUT, Home, TestProcess, poll_forever, poll_until};

/// A private tmux server with one pane, in which a test reads the screen and types.
pub struct Tmux<'a> {
    home: &'a Home,
    _server: TestProcess,
}

impl<'a> Tmux<'a> {
    /// Starts the server, and runs `command` in `folder`.
    pub async fn run(home: &'a Home, folder: &Path, command: &[impl AsRef<OsStr>]) -> Self {
        home.install("tmux");
        let settings = home.write("tmux.conf", "set -g remain-on-exit on\n");
        let server = TestProcess::start(
            home.command(home.path("bin/tmux"))
                .arg("-S")
                .arg(home.path("tmux.sock"))
                .args(["-D", "-f"])
                .arg(settings),
        );
        let tmux = Self {
            home,
            _server: server,
        };
        // The socket's file exists a moment before the server listens on it.
        poll_until("tmux to listen", async || {
            UnixStream::connect(home.path("tmux.sock")).await.ok()
        })
        .await;
        let new_session = [
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "50",
            "-c",
            folder.to_str().unwrap(),
            "--",
        ]
        .map(OsStr::new);
        tmux.command(
            new_session
                .into_iter()
                .chain(command.iter().map(AsRef::as_ref)),
        )
        .await;
        tmux
    }

    /// Waits until the terminal shows `text`.
    pub async fn shows(&self, text: &str) {
        let is_shown = async || self.screen().await.contains(text).then_some(());
        if timeout(EVENT_TIMEOUT, poll_forever(is_shown))
            .await
            .is_err()
        {
            panic!(
                "timed out waiting for {text:?}. The terminal shows:\n{}",
                self.screen().await
            );
        }
    }

    /// Returns the terminal's text, including its scrollback.
    pub async fn screen(&self) -> String {
        self.command(["capture-pane", "-p", "-J", "-S", "-"]).await
    }

    /// Presses a key, given by its tmux name.
    pub async fn press(&self, key: &str) {
        self.command(["send-keys", key]).await;
    }

    /// Pastes `text` and presses Enter. If the text were typed, both agents would take the Enter
    /// that follows it for a line break.
    pub async fn enter(&self, text: &str) {
        self.command(["set-buffer", text, ";", "paste-buffer", "-p"])
            .await;
        self.shows(text).await;
        self.press("Enter").await;
    }

    /// Returns the pid of the command that runs in the pane.
    pub async fn pid(&self) -> u32 {
        self.command(["display-message", "-p", "#{pane_pid}"])
            .await
            .trim()
            .parse()
            .unwrap()
    }

    /// Runs a tmux command against this server, and returns its output.
    pub async fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
        let mut command = self.home.command(self.home.path("bin/tmux"));
        let output = command
            .args(["-N", "-S", "tmux.sock"])
            .args(arguments)
            .output()
            .await
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
