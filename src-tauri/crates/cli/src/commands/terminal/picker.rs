//! Lets the user pick the conversation to resume. The agent's own picker would open a conversation
//! without the proof.

use std::io::ErrorKind;

use dialoguer::FuzzySelect;
use dialoguer::console::Term;
use smoor_api::{ApiError, Client, Failure, ResumableRequest, RunRequest};
use smoor_system::tasks::run_blocking;

use crate::console::Console;
use crate::text;

const PROMPT: &str = "Resume (type to search, Esc to cancel)";

/// Returns the id of the session that the user has picked, or `None` if the user has cancelled.
pub(super) async fn pick(client: &Client, run: &RunRequest) -> Result<Option<String>, ApiError> {
    let sessions = client.call(ResumableRequest(run.clone())).await?;
    let columns = Console::size().columns;
    let rows: Vec<String> = sessions
        .iter()
        .map(|session| text::terminal::picker_row(session, columns))
        .collect();
    let picked = run_blocking(move || {
        let picker = FuzzySelect::new().with_prompt(PROMPT).items(rows);
        let picker = picker.default(0).report(false).highlight_matches(false);
        picker.interact_on_opt(&Term::stdout())
    });
    match picked.await {
        Ok(index) => Ok(index.map(|index| sessions[index].id.to_string())),
        Err(dialoguer::Error::IO(error)) if error.kind() == ErrorKind::Interrupted => Ok(None),
        Err(error) => Err(Failure::Usage(format!(
            "The list of conversations cannot be shown: {error}. Name the conversation to resume."
        ))
        .into()),
    }
}
