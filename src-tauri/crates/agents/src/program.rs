//! An agent's executable: where it is, and what it says of itself.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use smoor_core::Refusal;
use smoor_core::agent::{AgentEvent, AgentInfo};
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use wait_timeout::ChildExt;

use crate::{Agent, Agents, Codec, Translation};

const ANSWER_LIMIT: Duration = Duration::from_secs(20);
const GOODBYE: Duration = Duration::from_secs(2);

/// Finds an agent's executable: at the path in the settings if there is one, else on the `PATH`.
pub(crate) fn locate(
    agent: &AgentInfo,
    command: &str,
    configured: Option<&Path>,
    install: &str,
) -> Result<PathBuf, Refusal> {
    if env::var_os(Agents::DEMO_VARIABLE).is_some() {
        let (looked, advice) = ("in the demo, where no agent runs", "To work with it, start Smoor without --demo.");
        return Err(Refusal::AgentMissing { agent: agent.name.clone(), looked: looked.into(), advice: advice.into() });
    }
    let setting = format!("agents.{}.path", agent.id);
    which::which(configured.unwrap_or(Path::new(command))).map_err(|_| {
        let (looked, advice) = match configured {
            Some(path) => (format!("at {}", path.display()), format!("Correct {setting} in config.toml.")),
            None => {
                ("on the PATH".to_owned(), format!("Install it with `{install}`, or set {setting} in config.toml."))
            }
        };
        Refusal::AgentMissing { agent: agent.name.clone(), looked, advice }
    })
}

/// `command` readies the program for the agent's home, and `sign_in` reports on that home.
pub(crate) fn check_up(
    agent: &dyn Agent,
    command: impl Fn(&Path) -> Command,
    sign_in: impl FnOnce(Command) -> io::Result<Check>,
) -> Vec<Check> {
    let name = agent.info().name;
    let program = match agent.program() {
        Ok(program) => program,
        Err(refusal) => return vec![Check::warning(&name, refusal)],
    };
    let failed =
        |error| Check::problem(&name, format!("{} does not run: {error}. Install it again.", program.display()));
    let version = match ask(command(&program).arg("--version")) {
        Ok((true, version)) => Check::fine(&name, format!("{}, at {}", version.trim(), program.display())),
        Ok((false, _)) => return vec![failed(io::Error::other("--version failed"))],
        Err(error) => return vec![failed(error)],
    };
    // Asked about a home that does not exist, an agent would make it.
    if !agent.home().is_dir() {
        let advice = format!("It has never run for this user. Start {} in a terminal, and sign in.", program.display());
        return vec![version, Check::warning(&format!("{name}'s sign-in"), advice)];
    }
    vec![version, sign_in(command(&program)).unwrap_or_else(failed)]
}

/// Speaks with a short-lived process in an empty folder, until its codec has heard what it offers.
pub(crate) fn catalog(mut command: Command, mut codec: impl Codec + 'static) -> Result<Catalog, Refusal> {
    let refused = |error: io::Error| Refusal::AgentRefused { cause: format!("it did not list its models ({error})") };
    let folder = tempfile::tempdir().map_err(refused)?;
    command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(refused)?;
    let (pipes, pid, (sender, outcome)) = (child.stdin.take().zip(child.stdout.take()), child.id(), mpsc::channel());
    thread::spawn(move || {
        let (mut stdin, stdout) = pipes?;
        let (mut lines, mut out) = (BufReader::new(stdout).split(b'\n'), Translation::default());
        codec.open(pid, &mut out);
        loop {
            for event in out.events.drain(..) {
                match event {
                    AgentEvent::Offers(catalog) => return sender.send(Ok(catalog)).ok(),
                    AgentEvent::Unusable(refusal) => return sender.send(Err(refusal)).ok(),
                    _ => {}
                }
            }
            out.lines.drain(..).try_for_each(|line| writeln!(stdin, "{line}")).ok()?;
            codec.decode(&lines.next()?.ok()?, &mut out);
        }
    });
    let outcome = outcome.recv_timeout(ANSWER_LIMIT).map_err(|_| refused(io::Error::other("it gave no answer")));
    // With its input closed it tidies up and ends.
    if child.wait_timeout(GOODBYE).map_err(refused)?.is_none() {
        child.kill().and_then(|()| child.wait()).map_err(refused)?;
    }
    outcome?
}

/// Whether it succeeded, and its short answer. What it says on stderr can name a key, and is dropped.
pub(crate) fn ask(command: &mut Command) -> io::Result<(bool, String)> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let Some(status) = child.wait_timeout(ANSWER_LIMIT)? else {
        child.kill().and_then(|()| child.wait())?;
        return Err(ErrorKind::TimedOut.into());
    };
    let mut answer = String::new();
    child.stdout.take().map(|mut stdout| stdout.read_to_string(&mut answer)).transpose()?;
    Ok((status.success(), answer))
}
