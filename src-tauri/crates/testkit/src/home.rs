//! A scratch home folder with an environment of its own, which isolates a test from the user.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Weak;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use procfs::process::{Process, all_processes};
use rustix::process::{Signal, geteuid};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::Mutex;
use walkdir::WalkDir;

use crate::process::{end, is_engine};
use crate::{Model, Rollout, TestProcess, Transcript, eventually, poll_until};

const PINNED_AGENTS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../../tests/agents/node_modules"
);
/// The user id of `nobody`, as whom commands run after [`Home::drop_privileges`].
const NOBODY: u32 = 65534;
/// How long before midnight no more homes are created. This is longer than a passing test takes.
const MIDNIGHT_MARGIN: Duration = Duration::from_mins(3);
/// The prefixes of the names of the variables that a home's login shell exports.
const PROFILE_VARIABLES: [&str; 4] = ["PATH", "ANTHROPIC_", "CLAUDE_CODE_", "SIMULATED_KEY"];

/// A temporary home folder, and the environment of the commands that run in it. Agents that are
/// installed here talk to a simulated [`Model`].
pub struct Home {
    folder: TempDir,
    environment: BTreeMap<&'static str, OsString>,
    /// The user that commands run as, if that is not the current user.
    user: Option<u32>,
    /// The tmux server that this home's panes share, while there are any.
    pub(crate) tmux_server: Mutex<Weak<TestProcess>>,
}

/// Ends the processes that the test left behind, since Smoor starts detached ones.
impl Drop for Home {
    fn drop(&mut self) {
        self.stop_engines();
        end(&self.processes(), Signal::KILL);
    }
}

impl Home {
    /// Returns the pids of the processes that run in this home. They are recognised by a `HOME`
    /// that is this folder or a demo's folder inside it, which no other process has.
    pub fn processes(&self) -> Vec<u32> {
        let start_time = |process: &Process| process.stat().map(|stat| stat.starttime).ok();
        let tests_started = start_time(&Process::myself().unwrap());
        let root = self.folder.path().canonicalize().unwrap();
        let has_this_home = |process: &Process| {
            process.environ().is_ok_and(|variables| {
                let home = variables.get(OsStr::new("HOME"));
                home.is_some_and(|home| Path::new(home).starts_with(&root))
            })
        };
        all_processes()
            .unwrap()
            .flatten()
            .filter(|process| start_time(process) >= tests_started && has_this_home(process))
            .map(|process| process.pid.cast_unsigned())
            .collect()
    }

    /// Returns the pids of the engines that run in this home.
    pub fn engines(&self) -> Vec<u32> {
        let processes = self.processes().into_iter();
        processes.filter(|&process| is_engine(process)).collect()
    }

    /// Asks every engine in this home to quit, and waits until it has. An engine that the app or
    /// `smoorctl` has started in the background outlives them.
    pub fn stop_engines(&self) {
        end(&self.engines(), Signal::TERM);
    }

    /// Writes the profile from which Smoor's login shell gets this home's agents and their model,
    /// in place of the system's `PATH`. The agents' own shells are not interactive, and skip it.
    fn write_profile(&self) {
        let exports: String = self
            .environment
            .iter()
            .filter(|(name, _)| {
                PROFILE_VARIABLES
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
            })
            .map(|(name, value)| format!("export {name}='{}'\n", value.display()))
            .collect();
        let profile = format!("[[ $- == *i* && $- == *c* ]] || return 0\n{exports}");
        self.write(".bash_profile", profile);
    }
    /// Creates a home with basic shell tools and no agent.
    pub fn empty() -> Self {
        avoid_midnight();
        // Codex refuses a home under /tmp.
        let folder = tempfile::Builder::new()
            .prefix("smoor-test-")
            .tempdir_in("/var/tmp")
            .unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["bin", "run", "tmp"] {
            DirBuilder::new()
                .mode(0o700)
                .create(root.join(name))
                .unwrap();
        }
        // The system's `PATH` could contain the user's own agents, so only these tools are linked.
        for tool in ["bash", "cat", "env", "git", "sh", "sleep", "touch"] {
            symlink(which::which(tool).unwrap(), root.join("bin").join(tool)).unwrap();
        }
        let environment = [
            ("HOME", root.clone().into()),
            ("PATH", root.join("bin").into()),
            ("SHELL", root.join("bin/bash").into()),
            ("TMPDIR", root.join("tmp").into()),
            ("XDG_RUNTIME_DIR", root.join("run").into()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("SIMULATED_KEY", "made-up".into()),
            ("CLAUDE_CODE_TMPDIR", root.join("tmp").into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            // Claude Code's terminal UI would otherwise clone its plugin marketplace from the
            // internet.
            (
                "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
                "1".into(),
            ),
        ];
        let home = Self {
            folder,
            environment: environment.into(),
            user: None,
            tmux_server: Mutex::default(),
        };
        home.write_profile();
        home
    }

    /// Creates a home in which the pinned Claude Code is installed and signed in.
    pub fn with_claude(model: &Model) -> Self {
        let mut home = Self::empty();
        home.install_claude();
        home.set("ANTHROPIC_BASE_URL", model.url());
        home.set("ANTHROPIC_API_KEY", "sk-ant-made-up");
        home
    }

    /// Puts one of the system's tools on this home's `PATH`.
    pub fn install(&self, tool: &str) {
        let path = which::which(tool)
            .unwrap_or_else(|_| panic!("{tool} is missing. `scripts/test` installs it."));
        if !self.path("bin").join(tool).exists() {
            symlink(path, self.path("bin").join(tool)).unwrap();
        }
    }

    /// Pre-answers the questions that the agents' terminal UIs ask on their first start, including
    /// whether to trust `project`.
    pub fn skip_onboarding(&self, project: &Path) {
        let key = self.variable("ANTHROPIC_API_KEY");
        let claude = json!({
            "hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [key]},
            "projects": {project.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        self.write(".claude.json", claude.to_string());
        let codex = fs::read_to_string(self.path(".codex/config.toml")).unwrap_or_default();
        self.write(
            ".codex/config.toml",
            format!(
                "{codex}\n[projects.{}]\ntrust_level = \"trusted\"\n",
                json!(project)
            ),
        );
    }

    /// Installs the pinned Claude Code without signing it in.
    pub fn install_claude(&self) {
        let pinned = Path::new(PINNED_AGENTS).join(".bin/claude").canonicalize();
        let pinned = pinned.expect("the pinned Claude Code is missing. `scripts/test` installs it");
        symlink(pinned, self.path("bin/claude")).unwrap();
    }

    /// Installs the pinned Codex binary, without its Node wrapper. Its configuration sends every
    /// request to `model`.
    pub fn install_codex(&self, model: &Model) {
        let packages = WalkDir::new(Path::new(PINNED_AGENTS).join("@openai"))
            .into_iter()
            .flatten();
        let mut programs = packages
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.ends_with("bin/codex"));
        let pinned = programs
            .next()
            .expect("the pinned Codex is missing. `scripts/test` installs it");
        symlink(pinned.canonicalize().unwrap(), self.path("bin/codex")).unwrap();
        self.write(
            ".codex/config.toml",
            include_str!("codex.toml").replace("{url}", model.url()),
        );
    }

    /// Sets an environment variable for the commands that are started from here on.
    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.environment.insert(name, value.into());
        self.write_profile();
    }

    /// Returns the value of one of this home's environment variables.
    pub fn variable(&self, name: &str) -> &str {
        self.environment[name].to_str().unwrap()
    }

    pub fn unset(&mut self, name: &str) {
        self.environment.remove(name);
        self.write_profile();
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        Path::new(self.variable("HOME")).join(relative)
    }

    /// Creates a folder in the home, and returns its full path.
    pub fn folder(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative)).unwrap();
        self.path(relative)
    }

    /// Writes a file in the home, creating its parent folders, and returns its full path.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // The file is not emptied first, because an engine that watches it could read it then.
        let mut options = fs::File::options();
        let mut file = options
            .write(true)
            .create(true)
            .truncate(false)
            .open(&path)
            .unwrap();
        file.write_all(contents.as_ref()).unwrap();
        file.set_len(contents.as_ref().len() as u64).unwrap();
        path
    }

    /// Writes an executable shell script, and returns its full path.
    pub fn script(&self, relative: &str, commands: &str) -> PathBuf {
        // A child process writes the file. If this process had it open, a fork on another thread
        // would inherit the descriptor, and running the script would fail with "Text file busy".
        let path = self.path(relative);
        let text = format!("#!/bin/sh\n{commands}\n");
        let write = [
            "-c",
            r#"printf %s "$1" >"$0" && chmod +x "$0""#,
            path.to_str().unwrap(),
            &text,
        ];
        let status = std::process::Command::new("sh").args(write).status();
        assert!(status.unwrap().success());
        path
    }

    /// Writes a transcript where Claude Code would have written it, and returns its path.
    pub fn save(&self, transcript: &Transcript) -> PathBuf {
        self.write(
            Path::new(".claude").join(transcript.relative_path()),
            transcript.text(),
        )
    }

    /// Writes a rollout where Codex would have written it, and returns its path.
    pub fn save_rollout(&self, rollout: &Rollout) -> PathBuf {
        self.write(
            Path::new(".codex").join(rollout.relative_path()),
            rollout.text(),
        )
    }

    /// Starts `smoorctl serve` in this home, and waits until the engine answers.
    pub async fn serve(&self, smoorctl: &Path) -> TestProcess {
        let engine = TestProcess::start(self.command(smoorctl).arg("serve").stderr(Stdio::null()));
        self.request(&json!({"type": "status"})).await;
        engine
    }

    /// Connects to the socket of this home's engine, waiting until the engine listens.
    pub async fn connect_to_engine(&self) -> UnixStream {
        let socket = self.path(".local/share/smoor/smoor.sock");
        poll_until("the engine", async || {
            UnixStream::connect(&socket).await.ok()
        })
        .await
    }

    /// Sends a request that must succeed to this home's engine, and returns the reply.
    pub(crate) async fn request(&self, request: &Value) -> Value {
        let mut connection = BufReader::new(self.connect_to_engine().await);
        let request = format!("{request}\n");
        connection.write_all(request.as_bytes()).await.unwrap();
        let mut line = String::new();
        let reading = connection.read_line(&mut line);
        eventually("the engine's reply", reading).await.unwrap();
        let outcome: Value = serde_json::from_str(&line).unwrap();
        outcome.get("ok").expect(&line).clone()
    }

    /// Returns the path of a Claude Code session's transcript.
    pub fn transcript(&self, id: &str) -> PathBuf {
        let name = format!("{id}.jsonl");
        let mut found = self
            .files(".claude/projects")
            .filter(|path| path.ends_with(&name));
        found.next().unwrap_or_else(|| panic!("there is no {name}"))
    }

    /// Returns the path of a Codex thread's newest rollout.
    pub fn rollout(&self, id: &str) -> PathBuf {
        let is_of_thread =
            |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().contains(id);
        self.files(".codex/sessions")
            .filter(is_of_thread)
            .last()
            .unwrap_or_else(|| panic!("there is no rollout of {id}"))
    }

    /// Lists all files under a folder of the home, sorted by name.
    pub fn files(&self, relative: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = WalkDir::new(self.path(relative))
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap);
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
    }

    /// If the tests run as root, gives the home to another user and runs its commands as that user.
    /// Tests of file permissions need this, because root can read any file.
    pub fn drop_privileges(&mut self) {
        if geteuid().is_root() {
            self.user = Some(NOBODY);
            self.give_files_to_user();
        }
    }

    /// Makes the user that commands run as the owner of every file in the home.
    pub fn give_files_to_user(&self) {
        for entry in WalkDir::new(self.folder.path()) {
            lchown(entry.unwrap().path(), self.user, self.user).unwrap();
        }
    }

    /// Returns a command that runs in this home and sees only its environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.path(""))
            .kill_on_drop(true);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }
}

/// Waits for the next day if the current day is about to end in UTC, which is the homes' time zone.
/// Today's spend, daily budgets and the date in the agents' prompts all change at midnight.
fn avoid_midnight() {
    let day = Duration::from_hours(24).as_secs();
    let left = Duration::from_secs(day - UNIX_EPOCH.elapsed().unwrap().as_secs() % day);
    if left < MIDNIGHT_MARGIN {
        thread::sleep(left);
    }
}
