//! Real terminals for tests of the agents' terminal UIs.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use tokio::net::UnixStream;
use tokio::time::timeout;

use crate::{EVENT_TIMEOUT, Home, Signal, TestProcess, poll_forever, poll_until, signal};

/// One pane of a home's private tmux server, in which a test reads the screen and types. The server
/// starts with the home's first pane, and ends when the last one is dropped.
pub struct Tmux<'a> {
    home: &'a Home,
    /// The pane's id in tmux, such as `%3`.
    pane: String,
    server: Arc<TestProcess>,
}

impl<'a> Tmux<'a> {
    /// Runs `command` in `folder`, in a new pane of 160 columns and 50 rows. The pane keeps its
    /// screen when the command exits.
    pub async fn run(home: &'a Home, folder: &Path, command: &[impl AsRef<OsStr>]) -> Self {
        let mut tmux = Self {
            home,
            pane: String::new(),
            server: shared_server(home).await,
        };
        let new_session = "new-session -d -x 160 -y 50 -P -F #{pane_id} -c".split(' ');
        let arguments = new_session
            .chain([folder.to_str().unwrap(), "--"])
            .map(OsStr::new)
            .chain(command.iter().map(AsRef::as_ref));
        tmux.pane = tmux.command(arguments).await.trim().to_owned();
        tmux
    }

    /// Waits until the terminal shows `text`.
    pub async fn shows(&self, text: &str) {
        self.wait_for_screen(&format!("{text:?}"), |screen| screen.contains(text))
            .await;
    }

    /// Waits until the terminal no longer shows `text`.
    pub async fn stops_showing(&self, text: &str) {
        self.wait_for_screen(&format!("{text:?} to go"), |screen| !screen.contains(text))
            .await;
    }

    /// Waits until the terminal's text meets `condition`, and returns that text.
    pub async fn wait_for_screen(
        &self,
        description: &str,
        condition: impl Fn(&str) -> bool,
    ) -> String {
        let check = async || Some(self.screen().await).filter(|screen| condition(screen));
        self.wait_for(description, check).await
    }

    /// Waits for `event`. If it does not happen in time, panics with the terminal's text.
    pub async fn expect<T>(&self, description: &str, event: impl Future<Output = T>) -> T {
        match timeout(EVENT_TIMEOUT, event).await {
            Ok(value) => value,
            Err(_) => panic!(
                "timed out waiting for {description}. The terminal shows:\n{}",
                self.screen().await
            ),
        }
    }

    /// Calls `check` until it returns a value. If it does not do so in time, panics with the
    /// terminal's text.
    pub async fn wait_for<T>(&self, description: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
        self.expect(description, poll_forever(check)).await
    }

    /// Returns the terminal's text, including its scrollback.
    pub async fn screen(&self) -> String {
        self.pane_command("capture-pane", &["-p", "-J", "-S", "-"])
            .await
    }

    /// Presses a key, given by its tmux name.
    pub async fn press(&self, key: &str) {
        self.pane_command("send-keys", &[key]).await;
    }

    /// Types `text` as keys, without waiting for it to appear.
    pub async fn type_text(&self, text: &str) {
        self.pane_command("send-keys", &["-l", "--", text]).await;
    }

    /// Pastes `text`, without waiting for it to appear.
    pub async fn paste(&self, text: &str) {
        self.command(["set-buffer", "-b", &self.pane, "--", text])
            .await;
        self.pane_command("paste-buffer", &["-p", "-b", &self.pane])
            .await;
    }

    /// Pastes `text` and presses Enter. If the text were typed, both agents would take the Enter
    /// that follows it for a line break.
    pub async fn enter(&self, text: &str) {
        self.paste(text).await;
        self.shows(text).await;
        self.press("Enter").await;
    }

    pub async fn resize(&self, columns: u16, rows: u16) {
        let size = ["-x", &columns.to_string(), "-y", &rows.to_string()];
        self.pane_command("resize-window", &size).await;
    }

    /// Closes the pane, which hangs up its terminal.
    pub async fn close(&self) {
        self.pane_command("kill-pane", &[]).await;
    }

    /// Returns the pid of the command that runs in the pane.
    pub async fn pid(&self) -> u32 {
        self.format("#{pane_pid}").await.parse().unwrap()
    }

    /// Waits until the pane's command has exited, and returns its exit status.
    pub async fn exit_status(&self) -> i32 {
        let status = async || {
            // tmux 3.3 can lose the SIGCHLD of a pane that has just closed, and never reap it.
            signal(self.server.pid(), Signal::CHILD);
            self.format("#{pane_dead_status}").await.parse().ok()
        };
        self.wait_for("the pane's command to exit", status).await
    }

    /// Expands a tmux format, such as `#{alternate_on}`, for this pane.
    pub async fn format(&self, format: &str) -> String {
        let expanded = self.pane_command("display-message", &["-p", format]).await;
        expanded.trim().to_owned()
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

    /// Runs a tmux command with this pane as its target, and returns its output.
    async fn pane_command(&self, name: &str, arguments: &[&str]) -> String {
        self.command([&[name, "-t", &self.pane], arguments].concat())
            .await
    }
}

/// Returns the home's tmux server, and starts one if none of the home's panes is left.
async fn shared_server(home: &Home) -> Arc<TestProcess> {
    let mut shared = home.tmux_server.lock().await;
    if let Some(server) = shared.upgrade() {
        return server;
    }
    home.install("tmux");
    let settings = home.write("tmux.conf", "set -g remain-on-exit on\n");
    let server = Arc::new(TestProcess::start(
        home.command(home.path("bin/tmux"))
            .arg("-S")
            .arg(home.path("tmux.sock"))
            .args(["-D", "-f"])
            .arg(settings),
    ));
    // The socket's file exists a moment before the server listens on it.
    poll_until("tmux to listen", async || {
        UnixStream::connect(home.path("tmux.sock")).await.ok()
    })
    .await;
    *shared = Arc::downgrade(&server);
    server
}
