//! What `smoorctl doctor` says of the agents and their history.

use jiff::Timestamp;
use smoor_agents::Agent;
use smoor_core::checkup::Check;

use crate::books::Cause;
use crate::follow::unwatchable;
use crate::watching::Watch;
use crate::{History, blocking};

impl History {
    /// As of the last scan. It runs each agent, to ask for its version and its sign-in.
    pub async fn all_checks(&self) -> Vec<Check> {
        let history = self.clone();
        blocking(move || {
            let mut checks: Vec<Check> = Vec::new();
            let agents = history.agents();
            for check in agents.iter().flat_map(|agent| {
                let own = agent.launcher().check_up().into_iter().map(|check| Check {
                    agent: Some(agent.info().id.clone()),
                    ..check
                });
                [home(&**agent)].into_iter().chain(own)
            }) {
                // Homes share their program.
                if !checks.contains(&check) {
                    checks.push(check);
                }
            }
            checks.push(match Watch::new(history.agents().history_roots()) {
                Ok(_) => Check::fine(
                    "Watching",
                    "Changes to transcripts are noticed at once, or within 5 s on a network mount.",
                ),
                Err(error) => Check::warning("Watching", unwatchable(&error)),
            });
            checks.extend(history.check_vault());
            checks.extend(history.transcript_and_price_checks());
            checks
        })
        .await
    }

    /// Names the first of the files that cannot be read.
    pub(crate) fn unreadable_notice(&self) -> Option<String> {
        let books = self.books();
        let mut unreadable = books
            .flaws
            .iter()
            .filter(|(_, flaw)| flaw.cause != Cause::SkippedLine);
        let (path, flaw) = unreadable.next()?;
        let others = match unreadable.count() {
            0 => String::new(),
            count => format!(" `smoorctl doctor` names {count} more."),
        };
        Some(format!("{} {}.{others}", path.display(), flaw.cause))
    }

    /// The part of the check-up that runs no agent.
    pub fn transcript_and_price_checks(&self) -> Vec<Check> {
        let books = self.books();
        let flaws = books
            .flaws
            .iter()
            .map(|(path, flaw)| format!("{} {}.", path.display(), flaw.cause));
        let unpriced = books.spend_since(Timestamp::MIN).unpriced_models.into_iter().map(|model| {
            format!("{model} has no price, so costs leave it out. Give it one under [[prices]] in config.toml.")
        });
        let or_fine = |topic, warnings: Vec<String>, fine| {
            let all_fine = warnings.is_empty().then(|| Check::fine(topic, fine));
            warnings
                .into_iter()
                .map(move |warning| Check::warning(topic, warning))
                .chain(all_fine)
        };
        let transcripts = or_fine(
            "Transcripts",
            flaws.collect(),
            "Every file was read in full.",
        );
        transcripts
            .chain(or_fine(
                "Prices",
                unpriced.collect(),
                "Every model that was used has a price.",
            ))
            .collect()
    }
}

fn home(agent: &dyn Agent) -> Check {
    let (topic, home) = (
        format!("{}'s home", agent.info().name),
        agent.home().display(),
    );
    match agent.presence().holders() {
        _ if !agent.home().is_dir() => Check::warning(
            &topic,
            format!(
                "{home} does not exist. If its history is elsewhere, add that to agents.{}.homes in config.toml.",
                agent.info().id
            ),
        ),
        Ok(_) => Check::fine(&topic, home),
        Err(error) => Check::problem(
            &topic,
            format!(
                "{} cannot be read: {error}. Fix that, so that Smoor can tell which sessions are open.",
                agent.presence().folder().display()
            ),
        ),
    }
}
