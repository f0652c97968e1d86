//! The test rig that every end-to-end test starts from.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use smoor_api::{ApiError, BoardMirror, Client, Outcome, Session, Status, Synced, WatchRequest};
use smoor_core::Verdict;
use smoor_core::conversation::Entry;
use smoor_core::session::State;
use smoor_testkit::{
    AppServer, Desktop, Home, Model, Reply, TestProcess, Transcript, Window, eventually, poll_until,
};

pub(crate) const SMOOR: &str = env!("CARGO_BIN_EXE_smoor");
pub(crate) const AGENTS: [&str; 2] = ["claude", "codex"];

/// A sealed home that contains a project folder, with methods for running Smoor in it.
///
/// When the test ends, every session in the home must pass the proof. So each test also shows that
/// Smoor accepts the transcripts that the real agents wrote during it.
pub(crate) struct Rig {
    pub home: Home,
    pub model: Model,
    pub project: PathBuf,
    pub smoorctl: PathBuf,
    leaves_damage: AtomicBool,
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.home.stop_engines();
        if !thread::panicking() && !self.leaves_damage.load(Ordering::Relaxed) {
            self.prove_every_session();
        }
    }
}

#[derive(Debug)]
pub(crate) struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Rig {
    pub(crate) async fn new() -> Self {
        let model = Model::start().await;
        let home = Home::with_claude(&model);
        let smoorctl = env!("CARGO_BIN_EXE_smoorctl").into();
        Self {
            project: home.folder("shop"),
            home,
            model,
            smoorctl,
            leaves_damage: false.into(),
        }
    }

    /// Skips the final proof, for a test that deliberately leaves a session or Smoor's data
    /// damaged.
    pub(crate) fn leaves_damage(&self) {
        self.leaves_damage.store(true, Ordering::Relaxed);
    }

    fn prove_every_session(&self) {
        let run = |arguments: &[&str]| {
            self.home
                .command(&self.smoorctl)
                .arg("--json")
                .args(arguments)
                .as_std_mut()
                .output()
                .unwrap()
        };
        let synced = run(&["sync"]);
        assert!(
            synced.status.success(),
            "the final proof could not run: {synced:?}"
        );
        let sessions: Vec<Session> = serde_json::from_slice(&run(&["ls"]).stdout).unwrap();
        for session in sessions.into_iter().filter(|session| !session.is_new) {
            let check =
                || serde_json::from_slice(&run(&["check", session.id.as_str()]).stdout).unwrap();
            let verdict: Verdict = session.verdict.unwrap_or_else(check);
            assert!(
                verdict.restorable,
                "\"{}\" failed the final proof: {}",
                session.title, verdict.message
            );
        }
    }

    pub(crate) async fn with_codex() -> Self {
        let rig = Self::new().await;
        rig.home.install_codex(&rig.model);
        rig
    }

    pub(crate) fn configure(&self, settings: &str) {
        self.home.write(".config/smoor/config.toml", settings);
    }

    /// Runs later commands as an unprivileged user, for tests of file permissions. `smoorctl` is
    /// copied into the home, because that user may not be able to reach the build folder.
    pub(crate) fn drop_privileges(&mut self) {
        std::fs::copy(&self.smoorctl, self.home.path("bin/smoorctl")).unwrap();
        self.smoorctl = self.home.path("bin/smoorctl");
        self.home.drop_privileges();
    }

    /// Runs git in a folder, and returns its output.
    pub(crate) async fn git(&self, folder: &Path, arguments: &[&str]) -> String {
        let mut git = self.home.command(self.home.path("bin/git"));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments)
            .current_dir(folder);
        let output = git.output().await.unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes the project a repository with one commit.
    pub(crate) async fn commit_project(&self) {
        self.home.write("shop/src/cart.rs", "fn pay() {}\n");
        self.home.write("shop/.gitignore", ".env\n");
        for arguments in [
            &["init", "--quiet"][..],
            &["add", "."],
            &["commit", "--quiet", "--message=First"],
        ] {
            self.git(&self.project, arguments).await;
        }
    }

    /// Puts a conversation in Claude Code's history.
    pub(crate) fn save_transcript(&self, prompts: &[&str]) -> Transcript {
        let transcript = Transcript::of(&self.project, prompts);
        self.home.save(&transcript);
        transcript
    }

    /// Runs a conversation in the real Codex without Smoor, and returns the thread's id. `settings`
    /// are the parameters of `thread/start`.
    pub(crate) async fn run_codex_thread(&self, mut settings: Value, prompts: &[&str]) -> String {
        let mut codex = AppServer::start(&self.home).await;
        settings["cwd"] = json!(self.project);
        let id = codex.new_thread(settings).await;
        for prompt in prompts {
            codex.turn(&id, prompt).await;
        }
        codex.terminate().await;
        id
    }

    pub(crate) async fn serve(&self) -> TestProcess {
        self.home.serve(&self.smoorctl).await
    }

    pub(crate) async fn desktop(&mut self) -> Desktop {
        Desktop::start(&mut self.home).await
    }

    pub(crate) async fn window(&self) -> Window {
        let window = Window::open(&self.home, SMOOR).await;
        window.shows("[data-column=closed]", "Closed").await;
        window
    }

    /// Opens a session in Claude Code, as another program would.
    pub(crate) async fn open_elsewhere(&self, id: &str) -> TestProcess {
        let mut command = self.home.command(self.home.path("bin/claude"));
        command.args([
            "-p",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--resume",
            id,
        ]);
        let mut claude = TestProcess::start(
            command
                .arg("--permission-prompt-tool=stdio")
                .current_dir(&self.project),
        );
        let hello = json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}});
        claude.write_line(&hello.to_string()).await;
        while !claude.read_line().await.contains("control_response") {}
        claude
    }

    pub(crate) async fn run(&self, arguments: &[&str]) -> Output {
        let mut command = self.home.command(&self.smoorctl);
        let output = command.args(arguments).current_dir(&self.project).output();
        let output = eventually(&format!("smoorctl {arguments:?}"), output)
            .await
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs `smoorctl --json`, which must exit with `code`.
    pub(crate) async fn json<T: DeserializeOwned>(&self, code: i32, arguments: &[&str]) -> T {
        let output = self.run(&[&["--json"], arguments].concat()).await;
        assert_eq!(output.code, code, "smoorctl {arguments:?}: {output:#?}");
        serde_json::from_str(&output.stdout).unwrap()
    }

    pub(crate) async fn session(&self, arguments: &[&str]) -> Session {
        self.json(0, arguments).await
    }

    pub(crate) async fn list(&self) -> Vec<Session> {
        self.json(0, &["ls"]).await
    }

    pub(crate) async fn sync(&self) -> Synced {
        self.json(0, &["sync"]).await
    }

    /// Returns the verdict of `smoorctl check`, whether or not the session is restorable.
    pub(crate) async fn verdict(&self, id: &str) -> Verdict {
        let output = self.run(&["check", id, "--json"]).await;
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:#?}"))
    }

    pub(crate) async fn status(&self) -> Status {
        self.json(0, &["status"]).await
    }

    /// Starts a session, and waits until its first turn ends or needs the user.
    pub(crate) async fn start(&self, prompt: &str) -> Session {
        self.start_with("claude", prompt).await
    }

    pub(crate) async fn start_with(&self, agent: &str, prompt: &str) -> Session {
        self.session(&["new", "--agent", agent, "--wait", prompt])
            .await
    }

    /// Starts a session whose turn has ended, and has left this command running.
    pub(crate) async fn start_in_background(&self, agent: &str, command: &str) -> Session {
        self.model
            .on("in the background", Reply::in_background(agent, command));
        let id = self.start_with(agent, "in the background").await.id;
        let session = self
            .session(&["answer", id.as_str(), "--wait", "allow"])
            .await;
        assert_eq!(
            (session.state, session.in_turn, session.background),
            (State::Live, false, 1),
            "{agent}"
        );
        session
    }

    /// Returns a model reply that proposes "# The plan". The model's last request must be from a
    /// session in plan mode.
    pub(crate) fn plan(&self, agent: &str) -> Reply {
        if agent != "claude" {
            return Reply::Text("<proposed_plan>\n# The plan\n</proposed_plan>".into());
        }
        // Claude Code shows the file that it has told the model to write.
        let told = self.model.last_request().conversation();
        self.home.write(
            told.split([' ', '`'])
                .find(|word| word.contains("/.claude/plans/"))
                .unwrap(),
            "# The plan",
        );
        Reply::call("ExitPlanMode", json!({}))
    }

    /// Waits for a command to write its pid to a file in the project, and deletes the file.
    pub(crate) async fn read_pid_file(&self, file: &str) -> u32 {
        let path = self.project.join(file);
        let read = async || {
            std::fs::read_to_string(&path)
                .ok()?
                .strip_suffix('\n')?
                .parse()
                .ok()
        };
        let pid = poll_until("the command to start", read).await;
        std::fs::remove_file(path).unwrap();
        pid
    }

    pub(crate) async fn show(&self, id: &str) -> Session {
        self.session(&["show", id]).await
    }

    /// Returns the text of the last entry in a session's transcript.
    pub(crate) async fn last_entry(&self, id: &str) -> String {
        let mut entries: Vec<Entry> = self.json(0, &["log", id]).await;
        entries.pop().unwrap().text
    }

    pub(crate) async fn send(&self, id: &str, prompt: &str) -> Session {
        self.session(&["send", id, "--wait", prompt]).await
    }

    /// Sends a message whose turn must fail or be stopped.
    pub(crate) async fn send_failing(&self, id: &str, prompt: &str) -> Session {
        self.json(1, &["send", id, "--wait", prompt]).await
    }

    /// Asserts that the command is refused with this code, and returns the message.
    pub(crate) async fn refused(&self, code: &str, arguments: &[&str]) -> String {
        let Outcome::<Value>::Error(ApiError {
            code: actual,
            message,
            ..
        }) = self.json(3, arguments).await
        else {
            panic!("smoorctl {arguments:?} printed no error")
        };
        assert_eq!(json!(actual), code, "{message}");
        message
    }

    /// Waits until the engine pushes a board on which `find` returns a value. This starts no scan.
    pub(crate) async fn wait_for_board<T>(
        &self,
        description: &str,
        find: impl Fn(&BoardMirror) -> Option<T>,
    ) -> T {
        let (mut updates, mut board) = (
            self.client()
                .await
                .subscribe(WatchRequest::default())
                .await
                .unwrap(),
            BoardMirror::default(),
        );
        let watching = async {
            loop {
                board.apply(updates.next().await.unwrap());
                if let Some(found) = find(&board) {
                    return found;
                }
            }
        };
        eventually(description, watching).await
    }

    pub(crate) async fn wait_for_session(
        &self,
        id: &str,
        condition: impl Fn(&Session) -> bool,
    ) -> Session {
        let find = |board: &BoardMirror| {
            board
                .sessions
                .get(&id.into())
                .filter(|session| condition(session))
                .cloned()
        };
        self.wait_for_board(&format!("a change of session {id}"), find)
            .await
    }

    /// Sets the pool's size, and waits until the running engine has applied it.
    pub(crate) async fn set_pool_size(&self, cap: usize) {
        self.configure(&format!("pool.max_processes = {cap}"));
        self.wait_for_board("the new cap", |board| {
            board
                .status
                .as_ref()
                .map(|status| status.pool)
                .filter(|pool| pool.cap == cap)
        })
        .await;
    }

    pub(crate) fn socket(&self) -> PathBuf {
        self.home.path(".local/share/smoor/smoor.sock")
    }

    pub(crate) async fn client(&self) -> Client {
        let client = Client::new(self.socket());
        poll_until("the engine to listen", async || {
            client.is_running().await.then_some(())
        })
        .await;
        client
    }
}

#[track_caller]
pub(crate) fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}
