use std::ffi::OsStr;
use std::path::Path;

use tokio::net::UnixStream;
use tokio::time::timeout;

use crate::{Home, PATIENCE, TestProcess, keep_looking, poll_until};

/// A real terminal, with a server of its own, in which a test reads the screen and types.
pub struct Tmux<'a> {
    home: &'a Home,
    _server: TestProcess,
}

impl<'a> Tmux<'a> {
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
        let opening = [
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
        tmux.command(opening.into_iter().chain(command.iter().map(AsRef::as_ref)))
            .await;
        tmux
    }

    pub async fn shows(&self, text: &str) {
        if timeout(
            PATIENCE,
            keep_looking(async || self.screen().await.contains(text).then_some(())),
        )
        .await
        .is_err()
        {
            panic!(
                "gave up on {text:?}. The terminal shows:\n{}",
                self.screen().await
            );
        }
    }

    /// The text of the terminal, with the lines that have scrolled away.
    pub async fn screen(&self) -> String {
        self.command(["capture-pane", "-p", "-J", "-S", "-"]).await
    }

    /// Presses a key, named as tmux names it.
    pub async fn press(&self, key: &str) {
        self.command(["send-keys", key]).await;
    }

    /// As a paste, after which both agents take Enter for a key and not for more of the text.
    pub async fn enter(&self, text: &str) {
        self.command(["set-buffer", text, ";", "paste-buffer", "-p"])
            .await;
        self.shows(text).await;
        self.press("Enter").await;
    }

    /// Of the command that it was started with.
    pub async fn pid(&self) -> u32 {
        self.command(["display-message", "-p", "#{pane_pid}"])
            .await
            .trim()
            .parse()
            .unwrap()
    }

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
