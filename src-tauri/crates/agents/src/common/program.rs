//! Finds an agent's executable, and runs it briefly to ask it about itself.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use smoor_core::Refusal;
use smoor_core::agent::{AgentEvent, AgentInfo};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_system::subprocess::{self, Dialogue, DialogueAction, Streams};

use crate::demo::{STAND_IN_FLAG, STAND_IN_VARIABLE};
use crate::{Codec, CodecOutput};

/// How long an agent may take to report something about itself, such as its version or its models.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// How much of an executable is read to tell whether it is a script that calls `smoorctl`.
const WRAPPER_SCAN_BYTES: u64 = 16 << 10;

/// Finds an agent's executable: at the `configured` path if there is one, and otherwise as
/// `command` on the `PATH`. The refusal for a missing agent suggests `install_command`. In the
/// demo, the executable is always Smoor's scripted stand-in for the agents.
pub(crate) fn locate(
    agent: &AgentInfo,
    command: &str,
    configured: Option<&Path>,
    install_command: &str,
) -> Result<PathBuf, Refusal> {
    let search_path = env::var_os("PATH");
    locate_on(
        search_path.as_deref(),
        agent,
        command,
        configured,
        install_command,
    )
}

/// Like [`locate`], but searches `search_path` instead of this process's `PATH`.
pub(crate) fn locate_on(
    search_path: Option<&OsStr>,
    agent: &AgentInfo,
    command: &str,
    configured: Option<&Path>,
    install_command: &str,
) -> Result<PathBuf, Refusal> {
    if let Some(stand_in) = env::var_os(STAND_IN_VARIABLE) {
        return Ok(stand_in.into());
    }
    let missing = |looked: String, advice: String| Refusal::AgentMissing {
        agent: agent.name.clone(),
        looked,
        advice,
    };
    let setting = format!("\"{} executable\" in Settings", agent.name);
    let find = |name: &OsStr| {
        let working_folder = env::current_dir().unwrap_or_default();
        let mut found = which::which_in_all(name, search_path, working_folder).ok()?;
        found.find(|program| !calls_smoorctl(program))
    };
    match configured {
        Some(path) => find(path.as_os_str()).ok_or_else(|| {
            missing(
                format!("at {}", path.display()),
                format!("Correct {setting}."),
            )
        }),
        None => find(command.as_ref()).ok_or_else(|| {
            let advice =
                format!("Run \"{install_command}\" in a terminal to install it, or set {setting}.");
            missing("on the PATH".to_owned(), advice)
        }),
    }
}

/// Whether a program is a script that has `smoorctl run` in a line other than a comment. Such a
/// script takes the agent's name to send the user to Smoor, so running it would start Smoor again.
fn calls_smoorctl(program: &Path) -> bool {
    let mut beginning = Vec::new();
    let read = File::open(program)
        .and_then(|file| file.take(WRAPPER_SCAN_BYTES).read_to_end(&mut beginning));
    let is_call = |line: &str| {
        let mut after_name = line.split("smoorctl").skip(1);
        !line.trim_start().starts_with('#')
            && after_name.any(|rest| rest.split_whitespace().any(|word| word == "run"))
    };
    read.is_ok()
        && beginning.starts_with(b"#!")
        && String::from_utf8_lossy(&beginning).lines().any(is_call)
}

/// Starts building a command that runs `program`, a result of [`locate`], as the agent with this id.
pub(crate) fn command(program: &Path, agent: &str) -> Command {
    let mut command = Command::new(program);
    if env::var_os(STAND_IN_VARIABLE).is_some() {
        command.args([STAND_IN_FLAG, agent]);
    }
    command
}

/// Checks that an agent is installed, that it runs, and that it is signed in.
///
/// `program` is the result of [`locate`]. `command` builds a command that runs the program in
/// `home`, and `check_sign_in` uses such a command to report on the sign-in.
pub(crate) fn check_installation(
    name: &str,
    home: &Path,
    program: Result<PathBuf, Refusal>,
    command: impl Fn(&Path) -> Command,
    check_sign_in: impl FnOnce(Command) -> io::Result<Check>,
) -> Vec<Check> {
    let program = match program {
        Ok(program) => program,
        Err(refusal) => return vec![Check::warning(name, refusal).needing_setup()],
    };
    let path = program.display();
    let failure = |error: io::Error| {
        let advice = match error.kind() {
            io::ErrorKind::TimedOut => "Run it in a terminal to see what it is waiting for.",
            _ => "Install it again.",
        };
        Check::problem(name, format!("{path} does not run: {error}. {advice}")).needing_setup()
    };
    let version = match ask(command(&program).arg("--version")) {
        Ok((true, version)) => Check::fine(name, format!("{}, at {path}", version.trim())),
        Ok((false, _)) => return vec![failure(io::Error::other("--version failed"))],
        Err(error) => return vec![failure(error)],
    };
    // An agent that is asked about its sign-in would create a missing home.
    let sign_in = if home.is_dir() {
        check_sign_in(command(&program)).unwrap_or_else(failure)
    } else {
        let text =
            format!("{name} has never run for this user. Run {path} in a terminal, and sign in.");
        Check::warning(&format!("{name}'s sign-in"), text).needing_setup()
    };
    vec![version, sign_in]
}

/// Runs `command` in an empty folder until `codec` reports the models and commands that the agent
/// offers, or reports that the agent cannot be used.
pub(crate) fn catalog(mut command: Command, codec: impl Codec) -> Result<Catalog, Refusal> {
    let refused = |cause: String| Refusal::AgentRefused {
        cause: format!("it did not respond to Smoor ({cause})"),
    };
    let folder = tempfile::tempdir().map_err(|error| refused(error.to_string()))?;
    let mut query = CatalogDialogue {
        codec,
        answer: None,
    };
    let outcome = subprocess::run(
        command.current_dir(&folder),
        ANSWER_TIMEOUT,
        Streams::Dialogue(&mut query),
    );
    match (query.answer, outcome) {
        (Some(answer), _) => answer,
        (None, Ok(output)) => Err(refused(format!(
            "the process ended early, {}",
            output.status
        ))),
        (None, Err(error)) => Err(refused(error.to_string())),
    }
}

/// Runs a command, and returns whether it succeeded and its standard output. Its standard error is
/// discarded, because that can contain an API key.
pub(crate) fn ask(command: &mut Command) -> io::Result<(bool, String)> {
    let output = subprocess::run(command, ANSWER_TIMEOUT, Streams::Captured)?;
    Ok((
        output.status.success(),
        String::from_utf8_lossy(&output.stdout).into_owned(),
    ))
}

/// Connects a codec to a short-lived agent process, until the codec reports the agent's models and
/// commands, or a refusal.
struct CatalogDialogue<C> {
    codec: C,
    answer: Option<Result<Catalog, Refusal>>,
}

impl<C> CatalogDialogue<C> {
    fn respond(&mut self, output: CodecOutput) -> DialogueAction {
        self.answer = output.events.into_iter().find_map(|event| match event {
            AgentEvent::Catalog(catalog) => Some(Ok(catalog)),
            AgentEvent::Unusable(refusal) => Some(Err(refusal)),
            _ => None,
        });
        if self.answer.is_some() {
            DialogueAction::Finish
        } else {
            DialogueAction::Write(output.lines)
        }
    }
}

impl<C: Codec> Dialogue for CatalogDialogue<C> {
    fn on_start(&mut self, pid: u32) -> DialogueAction {
        let mut output = CodecOutput::default();
        self.codec.open(pid, &mut output);
        self.respond(output)
    }

    fn on_line(&mut self, line: &[u8]) -> DialogueAction {
        let mut output = CodecOutput::default();
        self.codec.decode(line, &mut output);
        self.respond(output)
    }
}
