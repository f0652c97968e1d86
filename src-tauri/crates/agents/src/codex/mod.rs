//! Support for Codex, as observed in version 0.177.3 and in rollouts back to version 0.39.0.
//!
//! Codex calls a session a *thread*, and its transcript a *rollout*. This file implements the
//! capability traits by delegating to these modules:
//!
//! - `layout`, `rollout` and `thread_names` find and read the history files.
//! - `proof` verifies and repairs a rollout, and `pending_work` finds what a resume would start.
//! - `presence` finds the processes that have a thread open.
//! - `protocol` talks to a hosted process, which `config` and `trust` help to start.
//! - `terminal` runs the terminal UI as a second client of such a process.

mod config;
mod layout;
mod pending_work;
mod presence;
mod proof;
mod protocol;
mod rollout;
mod terminal;
mod thread_names;
mod trust;

use std::env;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use smoor_core::agent::{AgentInfo, Launch};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_core::conversation::{ContextUse, Entry};
use smoor_core::session::Holder;
use smoor_core::warm::Caching;
use smoor_core::{Damage, Refusal, SessionId};

use self::layout::RolloutFolders;
use self::protocol::{CatalogDialogue, PathCheck, Protocol, VerifiedRollout};
use self::terminal::Flags;
use self::trust::Trust;
use crate::common::program;
use crate::{
    Agent, AgentLauncher, BaseReference, Codec, EntryFilter, Environment, FileSummary, HomeLayout,
    LineActivity, PresenceDetector, RepairRequest, Repairer, ScheduledWork, TerminalLauncher,
    TranscriptPart, TranscriptReader, TranscriptVerdict, Verifier, Viewer, WorktreeOrigin,
};

pub(crate) const ID: &str = "codex";
pub(crate) const HOME_VARIABLE: &str = "CODEX_HOME";
pub(crate) const USUAL_HOME: &str = ".codex";
const NAME: &str = "Codex";

/// The Codex agent, with one home folder.
#[derive(Debug)]
pub struct Codex {
    home: PathBuf,
    rollouts: RolloutFolders,
    /// The file that holds the names of threads, which the rollouts do not have.
    names_file: PathBuf,
    /// The path of the executable, if the user has configured one.
    program: Option<PathBuf>,
}

impl Codex {
    pub fn new(home: PathBuf, program: Option<PathBuf>) -> Self {
        Self {
            rollouts: RolloutFolders::in_home(&home),
            names_file: home.join("session_index.jsonl"),
            home,
            program,
        }
    }

    /// Whether a hosted session acts on Codex's request or notification with this method.
    pub fn handles(method: &str) -> bool {
        protocol::is_handled(method)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = program::command(program, ID);
        command.env(HOME_VARIABLE, &self.home);
        command
    }

    /// Finds Codex's executable, on `search_path` unless the user has configured one.
    fn program_on(&self, search_path: Option<&OsStr>) -> Result<PathBuf, Refusal> {
        let (configured, install) = (self.program.as_deref(), "npm install -g @openai/codex");
        program::locate_on(search_path, &self.info(), ID, configured, install)
    }

    fn trust(&self, launch: &Launch) -> Result<Trust, Refusal> {
        let projects = config::projects(&self.home)?;
        Ok(Trust::new(&launch.folder, launch.trusts_folder, &projects))
    }

    /// Returns the command that runs a session's server. The flags with which the session was
    /// started in a terminal hold in the chat too, because they can restrict it and shape its cache.
    fn server_command(
        &self,
        program: &Path,
        launch: &Launch,
        trust: &Trust,
    ) -> Result<Command, Refusal> {
        let flags = Flags::from_options(&launch.terminal_options)?;
        let mut command = self.command(program);
        command
            .arg("app-server")
            .args(trust.arguments())
            .args(flags.server_arguments(&self.home)?)
            .current_dir(&launch.folder);
        Ok(command)
    }

    fn protocol(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
        trust: Trust,
    ) -> Result<Protocol, Refusal> {
        let rollout = transcript
            .map(|path| self.verified_rollout(path))
            .transpose()?;
        Protocol::new(launch, rollout, trust)
    }

    fn verified_rollout(&self, rollout: &Path) -> Result<VerifiedRollout, Refusal> {
        let unarchive_folder = self
            .rollouts
            .is_archived(rollout)
            .then(|| self.rollouts.active_folder().to_owned());
        Ok(VerifiedRollout::new(
            rollout.to_owned(),
            unarchive_folder,
            config::database_folder(&self.home)?,
        ))
    }
}

impl Agent for Codex {
    fn info(&self) -> AgentInfo {
        AgentInfo {
            id: ID.into(),
            name: NAME.to_owned(),
            can_host: true,
            steers: true,
            model_prefix: Some("gpt-".to_owned()),
            // A ping has to name a turn that has ended, so none can be sent during a turn.
            caching: Caching {
                minutes: 30,
                offers_an_hour: false,
                is_implicit: true,
                pings_in_turn: false,
            },
            permission_modes: protocol::permission_modes(),
        }
    }

    fn home(&self) -> &Path {
        &self.home
    }

    fn layout(&self) -> &dyn HomeLayout {
        self
    }

    fn reader(&self) -> &dyn TranscriptReader {
        self
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn presence(&self) -> &dyn PresenceDetector {
        self
    }

    fn launcher(&self) -> &dyn AgentLauncher {
        self
    }

    fn terminal(&self) -> &dyn TerminalLauncher {
        self
    }
}

impl HomeLayout for Codex {
    fn home_markers(&self) -> &'static [&'static str] {
        &["auth.json", "history.jsonl", "session_index.jsonl"]
    }

    fn history_roots(&self) -> Vec<PathBuf> {
        self.rollouts
            .folders()
            .iter()
            .chain([&self.names_file])
            .cloned()
            .collect()
    }

    fn is_history_file(&self, path: &Path) -> bool {
        layout::stem(path).is_some()
    }

    fn session_of(&self, path: &Path) -> Option<SessionId> {
        layout::thread_of(path).map(SessionId::from)
    }

    fn stable_name(&self, path: &Path) -> Option<String> {
        layout::stable_name(path)
    }

    fn is_transcript(&self, path: &Path) -> bool {
        layout::thread_of(path).is_some()
    }

    fn transcripts(&self, id: &SessionId) -> io::Result<Vec<PathBuf>> {
        self.rollouts
            .matching(|path| layout::thread_of(path) == Some(id.as_str()))
    }

    fn subagent_file(&self, _: &Path, name: &str) -> io::Result<Option<PathBuf>> {
        Ok(self.transcripts(&name.into())?.pop())
    }

    fn find_base(&self, base: &BaseReference) -> io::Result<Option<PathBuf>> {
        self.rollouts.find_by_suffix(&base.name_suffix)
    }

    fn deletes_old_transcripts(&self) -> bool {
        false
    }

    /// Codex creates a worktree at `<home>/worktrees/<id>/<repository's name>`. A rollout that was
    /// copied from another machine names that machine's home.
    fn worktree_origin(&self, folder: &Path) -> Option<WorktreeOrigin> {
        let is_home = |home: &Path| home == self.home || home.ends_with(USUAL_HOME);
        let worktrees = folder.ancestors().find(|ancestor| {
            ancestor.ends_with("worktrees") && ancestor.parent().is_some_and(is_home)
        })?;
        let name = folder.strip_prefix(worktrees).ok()?.iter().nth(1)?;
        Some(WorktreeOrigin::Named(worktrees.join(name)))
    }
}

impl TranscriptReader for Codex {
    fn summarize(
        &self,
        path: &Path,
        input: &mut dyn Read,
        reader_state: Option<&str>,
    ) -> io::Result<FileSummary> {
        if path == self.names_file {
            thread_names::summarize(input)
        } else {
            rollout::summarize(path, input, reader_state)
        }
    }

    fn read_entries(
        &self,
        input: &mut dyn Read,
        filter: EntryFilter,
        each: &mut dyn FnMut(Entry),
    ) -> io::Result<u64> {
        rollout::read_entries(input, filter, each)
    }

    fn viewer(&self, _: bool) -> Box<dyn Viewer> {
        Box::new(rollout::RolloutViewer::default())
    }

    fn context_use(&self, line: &[u8]) -> Option<ContextUse> {
        rollout::context_use(line)
    }

    fn activity(&self, line: &[u8]) -> Option<LineActivity> {
        rollout::line_activity(line)
    }

    fn inherited_bytes(&self, subagent: &mut dyn Read) -> io::Result<u64> {
        rollout::inherited_bytes(subagent)
    }

    /// Returns where a rollout's earlier history is. The rollout of a fork or a revert does not
    /// copy that history, but points to the place in another file where it ends.
    fn base_of(&self, transcript: &mut dyn Read) -> io::Result<Option<BaseReference>> {
        rollout::base_of(transcript)
    }

    /// Returns a rollout's format version, which is 1 if its lines are numbered. `codex
    /// migrate-rollouts` upgrades a rollout to that version, and rewrites its events.
    fn format_version(&self, transcript: &mut dyn Read) -> io::Result<u32> {
        rollout::is_numbered(transcript).map(u32::from)
    }
}

impl Verifier for Codex {
    fn verify(&self, parts: &mut [TranscriptPart]) -> io::Result<TranscriptVerdict> {
        proof::verify(parts)
    }

    fn pending_work_on_resume(
        &self,
        id: &SessionId,
        _: &ScheduledWork,
        _: &Path,
        _: Timestamp,
    ) -> Result<Vec<String>, Refusal> {
        Ok(pending_work::find(
            &config::database_folder(&self.home)?,
            id,
        ))
    }

    fn repairer(&self) -> Option<&dyn Repairer> {
        Some(self)
    }
}

impl PresenceDetector for Codex {
    fn folder(&self) -> PathBuf {
        self.home.join("thread-writer-locks")
    }

    fn holders(&self) -> io::Result<Vec<Holder>> {
        presence::holders(&self.folder())
    }

    /// Whether a Codex process was killed, which shows in the lock file that it removes on a normal
    /// exit.
    fn was_killed(&self, holder: &Holder) -> bool {
        self.folder()
            .join(format!("{}.lock", holder.session))
            .exists()
    }
}

impl AgentLauncher for Codex {
    fn program(&self) -> Result<PathBuf, Refusal> {
        self.program_on(env::var_os("PATH").as_deref())
    }

    fn check_up(&self) -> Vec<Check> {
        program::check_installation(
            NAME,
            &self.home,
            self.program(),
            |program| self.command(program),
            check_sign_in,
        )
    }

    fn catalog(&self) -> Result<Catalog, Refusal> {
        let mut command = self.command(&self.program()?);
        command.arg("app-server");
        program::catalog(command, CatalogDialogue::new())
    }

    fn host(
        &self,
        launch: &Launch,
        transcript: Option<&Path>,
        environment: &Environment,
    ) -> Result<(Command, Box<dyn Codec>), Refusal> {
        let search_path = environment.get(OsStr::new("PATH"));
        let program = self.program_on(search_path.map(AsRef::as_ref))?;
        let trust = self.trust(launch)?;
        let command = self.server_command(&program, launch, &trust)?;
        Ok((command, Box::new(self.protocol(launch, transcript, trust)?)))
    }

    /// Returns the command that resumes a thread in Codex's terminal UI. That UI accepts only an
    /// id, so a short-lived Codex process is first asked which file the id stands for.
    fn prepare_terminal(
        &self,
        id: &SessionId,
        transcript: &Path,
        folder: &Path,
        mode: Option<&str>,
        options: &[String],
    ) -> Result<Command, Refusal> {
        let mut flags = Flags::from_options(options)?;
        let program = self.program()?;
        let mut server = self.command(&program);
        server.arg("app-server");
        let path_check = PathCheck::new(id.clone(), self.verified_rollout(transcript)?);
        program::catalog(server, path_check)?;
        let mut command = self.command(&program);
        command
            .args(["resume", id.as_str(), "--cd"])
            .arg(folder)
            .current_dir(folder);
        if let Some(mode) = mode.filter(|mode| *mode != protocol::CONFIGURED_MODE) {
            // The user has chosen this mode since giving the flags.
            flags.drop_permissions();
            command.args(protocol::terminal_arguments(mode)?);
        }
        command.args(flags.to_options());
        Ok(command)
    }
}

impl Repairer for Codex {
    /// Whether a damaged rollout can be repaired, which is always worth trying. Even a rollout that
    /// Codex refuses to open, such as one without a header, still holds its messages.
    fn can_repair(&self, _: &Damage) -> bool {
        true
    }

    fn copy_path(&self, damaged: &Path, copy: &SessionId) -> PathBuf {
        self.rollouts.path_beside(damaged, copy.as_str())
    }

    fn repair(
        &self,
        damaged: &mut [TranscriptPart],
        request: &RepairRequest,
    ) -> io::Result<Vec<u8>> {
        let default_provider = config::default_provider(&self.home).map_err(io::Error::other)?;
        proof::repair(damaged, request, &default_provider)
    }
}

fn check_sign_in(mut codex: Command) -> io::Result<Check> {
    const TOPIC: &str = "Codex's sign-in";
    Ok(match program::ask(codex.args(["login", "status"]))? {
        (true, _) => Check::fine(
            TOPIC,
            "Signed in. On a subscription, Smoor shows what the same use would cost at API prices. \
             Use beyond the subscription's limits is paid for with credits, if you have any.",
        ),
        (false, _) => Check::warning(
            TOPIC,
            "Not signed in. Run \"codex login\" in a terminal, unless your provider uses its own \
             API key.",
        )
        .needing_setup(),
    })
}
