//! An agent's executable: where it is, and what it says of itself.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, io};

use smoor_core::Refusal;
use smoor_core::agent::{AgentEvent, AgentInfo};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_system::subprocess::{self, Dialogue, DialogueAction, Streams};

use crate::{Agent, Agents, Codec, CodecOutput};

const ANSWER_LIMIT: Duration = Duration::from_secs(20);

/// Finds an agent's executable: at the path in the settings if there is one, else on the `PATH`.
pub(crate) fn locate(
    agent: &AgentInfo,
    command: &str,
    configured: Option<&Path>,
    install: &str,
) -> Result<PathBuf, Refusal> {
    if env::var_os(Agents::DEMO_VARIABLE).is_some() {
        let (looked, advice) = (
            "in the demo, where no agent runs",
            "To work with it, start Smoor without --demo.",
        );
        return Err(Refusal::AgentMissing {
            agent: agent.name.clone(),
            looked: looked.into(),
            advice: advice.into(),
        });
    }
    let setting = format!("agents.{}.path", agent.id);
    which::which(configured.unwrap_or(Path::new(command))).map_err(|_| {
        let (looked, advice) = match configured {
            Some(path) => (
                format!("at {}", path.display()),
                format!("Correct {setting} in config.toml."),
            ),
            None => (
                "on the PATH".to_owned(),
                format!("Install it with `{install}`, or set {setting} in config.toml."),
            ),
        };
        Refusal::AgentMissing {
            agent: agent.name.clone(),
            looked,
            advice,
        }
    })
}

/// `command` readies the program for the agent's home, and `sign_in` reports on that home.
pub(crate) fn check_up(
    agent: &dyn Agent,
    command: impl Fn(&Path) -> Command,
    sign_in: impl FnOnce(Command) -> io::Result<Check>,
) -> Vec<Check> {
    let name = agent.info().name;
    let program = match agent.launcher().program() {
        Ok(program) => program,
        Err(refusal) => return vec![Check::warning(&name, refusal)],
    };
    let failed = |error: io::Error| {
        let advice = match error.kind() {
            io::ErrorKind::TimedOut => "Run it in a terminal to see what it waits for.",
            _ => "Install it again.",
        };
        Check::problem(
            &name,
            format!("{} does not run: {error}. {advice}", program.display()),
        )
    };
    let version = match ask(command(&program).arg("--version")) {
        Ok((true, version)) => Check::fine(
            &name,
            format!("{}, at {}", version.trim(), program.display()),
        ),
        Ok((false, _)) => return vec![failed(io::Error::other("--version failed"))],
        Err(error) => return vec![failed(error)],
    };
    // Asked about a home that does not exist, an agent would make it.
    if !agent.home().is_dir() {
        let advice = format!(
            "It has never run for this user. Start {} in a terminal, and sign in.",
            program.display()
        );
        return vec![
            version,
            Check::warning(&format!("{name}'s sign-in"), advice),
        ];
    }
    vec![version, sign_in(command(&program)).unwrap_or_else(failed)]
}

/// Asks a short-lived process in an empty folder which models and commands the agent offers.
pub(crate) fn catalog(mut command: Command, codec: impl Codec) -> Result<Catalog, Refusal> {
    let refused = |cause: String| Refusal::AgentRefused {
        cause: format!("it did not answer a question of Smoor's ({cause})"),
    };
    let folder = tempfile::tempdir().map_err(|error| refused(error.to_string()))?;
    let mut query = CatalogQuery {
        codec,
        answer: None,
    };
    let outcome = subprocess::run(
        command.current_dir(&folder),
        ANSWER_LIMIT,
        Streams::Dialogue(&mut query),
    );
    match (query.answer, outcome) {
        (Some(answer), _) => answer,
        (None, Ok(output)) => Err(refused(format!(
            "it gave no answer, and ended with {}",
            output.status
        ))),
        (None, Err(error)) => Err(refused(error.to_string())),
    }
}

/// Returns whether the command succeeded, and its standard output. Its standard error can name a key,
/// and is dropped.
pub(crate) fn ask(command: &mut Command) -> io::Result<(bool, String)> {
    let output = subprocess::run(command, ANSWER_LIMIT, Streams::Captured)?;
    Ok((
        output.status.success(),
        String::from_utf8_lossy(&output.stdout).into_owned(),
    ))
}

/// Drives a codec until the agent has said what it offers, or why it cannot be used.
struct CatalogQuery<C> {
    codec: C,
    answer: Option<Result<Catalog, Refusal>>,
}

impl<C> CatalogQuery<C> {
    fn respond(&mut self, translation: CodecOutput) -> DialogueAction {
        self.answer = translation
            .events
            .into_iter()
            .find_map(|event| match event {
                AgentEvent::Catalog(catalog) => Some(Ok(catalog)),
                AgentEvent::Unusable(refusal) => Some(Err(refusal)),
                _ => None,
            });
        if self.answer.is_some() {
            DialogueAction::Finish
        } else {
            DialogueAction::Write(translation.lines)
        }
    }
}

impl<C: Codec> Dialogue for CatalogQuery<C> {
    fn on_start(&mut self, pid: u32) -> DialogueAction {
        let mut translation = CodecOutput::default();
        self.codec.open(pid, &mut translation);
        self.respond(translation)
    }

    fn on_line(&mut self, line: &[u8]) -> DialogueAction {
        let mut translation = CodecOutput::default();
        self.codec.decode(line, &mut translation);
        self.respond(translation)
    }
}
