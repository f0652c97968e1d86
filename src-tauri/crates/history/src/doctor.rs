//! The health checks of the agents and their history, which `smoorctl doctor` and the window's
//! diagnostics show.

use bytesize::ByteSize;
use jiff::Timestamp;
use smoor_agents::Agent;
use smoor_core::checkup::Check;
use smoor_core::usage::UnixMillis;
use smoor_system::tasks::run_blocking;

use crate::homes::Homes;
use crate::scan::watch_failure_notice;
use crate::state::SharedScanState;
use crate::vault::{VaultCopies, VaultScope, VaultWriter};
use crate::watch::TreeWatch;

/// Runs the health checks. The checks of transcripts and prices use the results of the last scan.
#[derive(Debug, Clone)]
pub struct Doctor {
    state: SharedScanState,
    homes: Homes,
    copies: VaultCopies,
    vault: VaultWriter,
}

impl Doctor {
    pub(crate) fn new(
        state: &SharedScanState,
        homes: &Homes,
        copies: &VaultCopies,
        vault: &VaultWriter,
    ) -> Self {
        Self {
            state: state.clone(),
            homes: homes.clone(),
            copies: copies.clone(),
            vault: vault.clone(),
        }
    }

    /// Runs every check. This starts each agent, to ask for its version and its sign-in.
    pub async fn all_checks(&self) -> Vec<Check> {
        let this = self.clone();
        run_blocking(move || {
            let mut checks = this.agent_checks();
            checks.push(this.watch_check());
            checks.extend(this.vault_checks());
            checks.extend(this.transcript_and_price_checks());
            checks
        })
        .await
    }

    /// Checks that every file was read in full and that every model has a price.
    pub fn transcript_and_price_checks(&self) -> Vec<Check> {
        let state = self.state.lock();
        let problems = state
            .problems()
            .iter()
            .map(|(path, problem)| problem.message(path));
        let all_time = UnixMillis::from(Timestamp::MIN)..UnixMillis::UNKNOWN;
        let unpriced = state
            .spend_in(all_time)
            .unpriced_models
            .into_iter()
            .map(|model| {
                format!(
                    "{model} has no price, so it is left out of all costs. Add its price under \
                 \"Custom prices\" in Settings."
                )
            });
        let mut checks = warnings_or_fine("Transcripts", problems, "Every file was read in full.");
        checks.extend(warnings_or_fine(
            "Prices",
            unpriced,
            "Every model that was used has a price.",
        ));
        checks
    }

    fn agent_checks(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        for agent in self.homes.agents().iter() {
            let reported = agent.launcher().check_up().into_iter().map(|check| Check {
                agent: Some(agent.info().id.clone()),
                ..check
            });
            for check in [home_check(&**agent)].into_iter().chain(reported) {
                // The homes of one agent share a program, and so repeat its checks.
                if !checks.contains(&check) {
                    checks.push(check);
                }
            }
        }
        checks
    }

    fn watch_check(&self) -> Check {
        const TOPIC: &str = "Watching";
        match TreeWatch::new(self.homes.agents().history_roots()) {
            Ok(_) => Check::fine(
                TOPIC,
                "Changes to transcripts are detected immediately, or within 5 seconds on a \
                 network mount.",
            ),
            Err(error) => Check::warning(TOPIC, watch_failure_notice(&error)),
        }
    }

    fn vault_checks(&self) -> Vec<Check> {
        const TOPIC: &str = "Vault";
        let summary = self.vault_summary();
        let mut checks = vec![match self.vault.policy().scope {
            VaultScope::Off => Check::warning(
                TOPIC,
                format!("The vault is off, so nothing new is copied. {summary}"),
            ),
            VaultScope::All | VaultScope::Hosted => Check::fine(TOPIC, summary),
        }];
        if let Some(notice) = self.vault.full_notice() {
            checks.push(Check::warning(TOPIC, notice));
        }
        for file in self.copies.vault().get().unlabeled_files() {
            let message = format!(
                "{} is not a readable vault copy, so it is not used.",
                file.display()
            );
            checks.push(Check::warning(TOPIC, message));
        }
        checks
    }

    fn vault_summary(&self) -> String {
        let vault = self.copies.vault().get();
        let ids = vault.sessions();
        let mut summary = format!(
            "{} holds {} and uses {} of {}.",
            vault.folder().display(),
            sessions(ids.len()),
            ByteSize(vault.bytes()).display().si(),
            self.vault.policy().max_size.display().si(),
        );
        let lacks_an_original = |id| {
            self.copies
                .of_session(id)
                .iter()
                .any(|copy| !copy.path.exists())
        };
        let only_in_vault = ids.iter().filter(|&id| lacks_an_original(id)).count();
        if only_in_vault > 0 {
            summary += &format!(" It has the only copy of {}.", sessions(only_in_vault));
        }
        summary
    }
}

/// Checks that an agent's home exists, and that its list of open sessions can be read.
fn home_check(agent: &dyn Agent) -> Check {
    let name = agent.info().name;
    let topic = format!("{name}'s home");
    let home = agent.home().display();
    if !agent.home().is_dir() {
        let message = format!(
            "{home} does not exist. If your {name} history is in another folder, add that \
             folder to \"Extra {name} folders\" in Settings."
        );
        return Check::warning(&topic, message);
    }
    match agent.presence().holders() {
        Ok(_) => Check::fine(&topic, home),
        Err(error) => {
            let message = format!(
                "{} cannot be read: {error}. Smoor needs to read this folder to tell which \
                 sessions are open, so check its permissions.",
                agent.presence().folder().display()
            );
            Check::problem(&topic, message)
        }
    }
}

/// Returns a warning for each message, or a single passed check if there are no messages.
fn warnings_or_fine(topic: &str, warnings: impl Iterator<Item = String>, fine: &str) -> Vec<Check> {
    let mut checks: Vec<Check> = warnings
        .map(|message| Check::warning(topic, message))
        .collect();
    if checks.is_empty() {
        checks.push(Check::fine(topic, fine));
    }
    checks
}

/// Formats a number of sessions, such as "1 session" or "3 sessions".
fn sessions(count: usize) -> String {
    match count {
        1 => "1 session".to_owned(),
        _ => format!("{count} sessions"),
    }
}
