//! Each command as a request to the engine.

use std::process::ExitCode;

use serde::de::DeserializeOwned;
use smoor_api::{ApiError, Client, Failure, Filter, NewRequest, Paths, Request, RestoreRequest, Session, Status};
use smoor_core::agent::Answer;
use smoor_core::{Refusal, Verdict};
use smoor_engine::{Claim, Engine, Reply, Termination, claim};

use crate::arguments::Command;
use crate::output::{Output, REFUSED, note};
use crate::text;

pub(crate) async fn run(command: Command, output: Output) -> Result<ExitCode, ApiError> {
    let paths = Paths::discover()?;
    let client = Client::new(paths.socket());
    let action = match command {
        Command::Serve => return serve(&paths).await,
        Command::Status => return Ok(output.print(&client.call::<Status>(&Request::Status).await?, text::status)),
        Command::Ls { state, agent, project, limit } => {
            let filter = Filter { state, agent: agent.map(Into::into), project, limit };
            let is_filtered = filter != Filter::default();
            let sessions: Vec<Session> = read(&paths, Request::List(filter)).await?;
            return Ok(output.print(&sessions, |sessions| text::sessions(sessions, is_filtered)));
        }
        Command::Show { id } => return Ok(output.print(&read(&paths, Request::Show { id }).await?, text::details)),
        Command::Check { id, cwd } => {
            let verdict: Verdict = read(&paths, Request::Check { id, cwd }).await?;
            let printed = output.print(&verdict, text::verdict);
            return Ok(if verdict.restorable { printed } else { REFUSED.into() });
        }
        Command::New { agent, cwd, model, permission_mode, wait, text } => {
            Request::New(NewRequest { agent: agent.into(), cwd, text, model, permission_mode, trust: true, wait })
        }
        Command::Send { id, wait, text } => Request::Send { id, text, wait },
        Command::Answer { id, prompt, wait, answer } => Request::Answer { id, prompt, answer: answer_of(answer), wait },
        Command::Park { id } => Request::Park { id },
        Command::Close { id } => Request::Close { id },
        Command::Restore { id, cwd, parked, accept } => {
            Request::Restore(RestoreRequest { id, cwd, trust: true, parked, accept })
        }
    };
    Ok(output.print(&client.call(&action).await?, text::outcome))
}

async fn serve(paths: &Paths) -> Result<ExitCode, ApiError> {
    let Claim::Ours(lock) = claim(paths).await? else {
        return Err(Refusal::AlreadyRunning { data: paths.data.clone() }.into());
    };
    let mut termination = Termination::catch();
    let engine = Engine::serve(paths, lock).await?;
    note(&format!("Serving on {}. Ctrl-C parks every session and exits.", paths.socket().display()));
    pass_on_notices(&engine).await;
    termination.requested().await;
    engine.quit().await;
    Ok(ExitCode::SUCCESS)
}

/// Asks the running engine, or else one that lasts for this request alone.
async fn read<T: DeserializeOwned>(paths: &Paths, request: Request) -> Result<T, ApiError> {
    let engine = match claim(paths).await? {
        Claim::Served(client) => return client.call(&request).await,
        Claim::Ours(lock) => Engine::for_reading(paths, lock).await?,
    };
    let reply = engine.call(request).await;
    pass_on_notices(&engine).await;
    engine.quit().await;
    // Through JSON, as from the socket, so that both ways give the same answer.
    let reply = serde_json::to_value(reply?).and_then(serde_json::from_value);
    Ok(reply.map_err(|error| Failure::Disconnected { cause: error.to_string() })?)
}

async fn pass_on_notices(engine: &Engine) {
    if let Ok(Reply::Status(status)) = engine.call(Request::Status).await {
        status.notices.iter().for_each(|notice| note(notice));
    }
}

fn answer_of(words: Vec<String>) -> Answer {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["allow"] => Answer::Allow,
        ["always"] => Answer::Always,
        ["deny"] => Answer::Deny,
        _ => Answer::Replies(words),
    }
}
