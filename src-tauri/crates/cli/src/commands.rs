//! Each command as a request to the engine.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::CommandFactory;
use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use smoor_api::{
    Advice, ApiError, Client, DateRange, DetachedProcess, Failure, Filter, Focus, Hit, NewRequest,
    Paths, Request, RestoreRequest, SearchRequest, Session, SpendRequest, SpendRow, Status,
    Terminal, read_image_as_url, markdown, spend_csv,
};
use smoor_core::agent::Answer;
use smoor_core::catalog::Catalog;
use smoor_core::checkup::Check;
use smoor_core::conversation::Entry;
use smoor_core::session::TurnOutcome;
use smoor_core::tasks::Task;
use smoor_core::{Refusal, Verdict};
use smoor_engine::{Claim, Clock, Engine, Reply, claim};
use smoor_system::current_process::{TerminationSignals, exec};

use crate::arguments::{Arguments, Command, Decision, Format};
use crate::output::{FAILED, Output, REFUSED, note};
use crate::reader::reading;
use crate::text;

pub(crate) async fn run(command: Command, output: Output) -> Result<ExitCode, ApiError> {
    let paths = Paths::discover()?;
    let client = Client::new(paths.socket());
    let action = match command {
        Command::Serve { clock_from_stdin } => return serve(&paths, clock_from_stdin).await,
        Command::Status => {
            return Ok(output.print(
                &client.call::<Status>(&Request::Status).await?,
                text::status,
            ));
        }
        Command::Ls {
            state,
            agent,
            project,
            limit,
        } => {
            let filter = Filter {
                state,
                agent: agent.map(Into::into),
                project,
                limit,
            };
            let is_filtered = filter != Filter::default();
            let sessions: Vec<Session> = read(&paths, Request::List(filter)).await?;
            return Ok(output.print(&sessions, |sessions| text::sessions(sessions, is_filtered)));
        }
        Command::Show { id } => {
            return Ok(output.print(&read(&paths, Request::Show { id }).await?, text::details));
        }
        Command::Check { id, cwd } => {
            let verdict: Verdict = read(&paths, Request::Check { id, cwd }).await?;
            let printed = output.print(&verdict, text::verdict);
            return Ok(if verdict.restorable {
                printed
            } else {
                REFUSED.into()
            });
        }
        Command::Log { id } => {
            let entries: Vec<Entry> = read(&paths, Request::Log { id }).await?;
            return Ok(output.print(&entries, |entries| text::log(entries)));
        }
        Command::Export { id, format } => {
            return export(
                &paths,
                id,
                Output {
                    json: output.json || format == Format::Json,
                },
            )
            .await;
        }
        Command::Spend {
            by,
            since,
            until,
            tz,
            csv,
        } => {
            let request = SpendRequest {
                by,
                days: DateRange {
                    since,
                    until,
                    tz: tz.or_else(own_zone),
                },
            };
            let rows: Vec<SpendRow> = read(&paths, Request::Spend(request)).await?;
            return Ok(output.print(&rows, |rows| {
                if csv {
                    spend_csv(rows).trim_end().to_owned()
                } else {
                    text::spend(rows, by)
                }
            }));
        }
        Command::Search {
            words,
            agent,
            project,
            since,
            limit,
        } => {
            let (text, agent, tz) = (
                words.join(" "),
                agent.map(Into::into),
                since.and_then(|_| own_zone()),
            );
            let request = SearchRequest {
                text,
                agent,
                project,
                since,
                tz,
                limit: Some(limit),
                wait: true,
            };
            let hits: Vec<Hit> = read(&paths, Request::Search(request)).await?;
            return Ok(output.print(&hits, |hits| text::hits(hits, limit)));
        }
        Command::Advise { days, apply } => {
            let advice: Advice = read(&paths, Request::Advise { days: Some(days) }).await?;
            if apply {
                // A trial without it had the lifetimes as they were, which may be an hour already.
                let mut patch = json!({"mode": advice.best.mode});
                if advice.best.one_hour {
                    patch["cache_lifetime"] = "1h".into();
                }
                read::<Status>(&paths, for_keep_warm(patch)).await?;
            }
            return Ok(output.print(&advice, |advice| text::advice(advice, apply)));
        }
        Command::PauseWarm { paused } => {
            let status: Status = read(&paths, for_keep_warm(json!({"paused": paused}))).await?;
            return Ok(output.print(&status, |_| {
                format!("Keep-warm is {}paused.", if paused { "" } else { "not " })
            }));
        }
        Command::Warm { id, mode } => {
            let request = if mode == "now" {
                Request::Ping { id }
            } else {
                Request::Warm { id, mode }
            };
            return Ok(output.print(&client.call(&request).await?, text::warming));
        }
        Command::Budget { id, usd } => {
            return Ok(output.print(
                &client.call(&Request::Budget { id, usd }).await?,
                text::budget,
            ));
        }
        Command::Sync => return Ok(output.print(&read(&paths, Request::Sync).await?, text::synced)),
        Command::Doctor => {
            let checks: Vec<Check> = read(&paths, Request::Doctor).await?;
            return Ok(output.print(&checks, |checks| text::checks(checks)));
        }
        Command::New {
            agent,
            cwd,
            model,
            effort,
            permission_mode,
            skip_checks,
            ignore_invalid_settings,
            worktree,
            image,
            wait,
            text,
        } => {
            let (agent, images, trust) = (agent.into(), images(&image)?, true);
            Request::New(NewRequest {
                agent,
                cwd,
                text,
                images,
                model,
                effort,
                permission_mode,
                skip_checks,
                ignore_invalid_settings,
                worktree,
                trust,
                wait,
            })
        }
        Command::Send {
            id,
            image,
            wait,
            text,
        } => Request::Send {
            id,
            text,
            images: images(&image)?,
            wait,
        },
        Command::Answer {
            id,
            prompt,
            reason,
            wait,
            stdin,
            answer,
        } => {
            let answer = if stdin {
                replies_from_stdin()?
            } else {
                answer_of(answer, reason)?
            };
            Request::Answer {
                id,
                prompt,
                answer,
                wait,
            }
        }
        Command::Set {
            id,
            model,
            effort,
            permission_mode,
            skip_checks,
        } => Request::Set {
            id,
            model,
            effort,
            permission_mode,
            skip_checks,
        },
        Command::DismissNotices { id } => Request::DismissNotices { id },
        Command::Models { agent } => {
            let catalog: Catalog = read(
                &paths,
                Request::Catalog {
                    agent: agent.into(),
                    cwd: None,
                },
            )
            .await?;
            return Ok(output.print(&catalog.models, |models| text::models(models)));
        }
        Command::RemoveWorktree { id, with_ignored } => {
            let session: Session = client
                .call(&Request::RemoveWorktree { id, with_ignored })
                .await?;
            return Ok(output.print(&session, |_| {
                "The worktree is removed. Its branch stays.".to_owned()
            }));
        }
        Command::Interrupt { id } => Request::Interrupt { id },
        Command::Queued {
            id,
            decision: Some(Decision::Confirm),
        } => Request::Confirm { id },
        Command::Queued { id, decision } => {
            let session: Session = client.call(&Request::Show { id: id.clone() }).await?;
            if decision.is_some() {
                client.call::<Session>(&Request::Withdraw { id }).await?;
            }
            return Ok(output.print(&session.queued, |_| {
                text::queued(&session, decision.is_some())
            }));
        }
        Command::Tasks { id } => {
            let tasks: Vec<Task> = client.call(&Request::Tasks { id }).await?;
            return Ok(output.print(&tasks, |tasks| text::tasks(tasks)));
        }
        Command::StopTask { id, task } => Request::StopTask { id, task },
        Command::Detached { id, stop } => {
            let request = match stop {
                Some(pid) => Request::StopDetached { id, pid },
                None => Request::Detached { id },
            };
            let processes: Vec<DetachedProcess> = read(&paths, request).await?;
            return Ok(output.print(&processes, |processes| text::detached(processes)));
        }
        Command::AllowUnpriced { id } => Request::AllowUnpriced { id },
        Command::Keep { id, kept } => Request::Keep { id, kept },
        Command::Rename { id, title } => Request::Rename { id, title },
        Command::Focus { id } => {
            let focus: Focus = read(&paths, Request::Focus { id }).await?;
            return Ok(output.print(&focus, |focus| text::safe(&focus.message)));
        }
        Command::Events => return events(&client).await,
        Command::RestoreLost => {
            return among_many(&client, Request::RestoreLost, "No session is lost.", output).await;
        }
        Command::ParkIdle => {
            return among_many(&client, Request::ParkIdle, "No session is idle.", output).await;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "smoorctl", &mut script);
            return Ok(output.print(&String::from_utf8_lossy(&script), ToString::to_string));
        }
        Command::Manual { folder } => {
            let written = clap_mangen::generate_to(Arguments::command(), &folder);
            written.map_err(|error| Failure::NotSaved {
                path: folder,
                cause: error.to_string(),
            })?;
            return Ok(ExitCode::SUCCESS);
        }
        Command::Park { id } => Request::Park { id },
        Command::Close { id } => Request::Close { id },
        Command::Restore {
            session,
            parked,
            ignore_invalid_settings,
        } => Request::Restore(RestoreRequest {
            parked,
            ignore_invalid_settings,
            ..session.into()
        }),
        Command::Resume(session) => return resume(&paths, session.into()).await,
        Command::DropOldCopies { id } => {
            let session: Session = read(&paths, Request::DropOldCopies { id }).await?;
            return Ok(output.print(&session, |_| {
                "Smoor keeps no earlier version of its files now.".to_owned()
            }));
        }
        Command::Forget { id } => {
            return Ok(output.print(
                &client.call(&Request::Forget { id }).await?,
                text::forgotten,
            ));
        }
    };
    let has_waited = matches!(
        action,
        Request::New(NewRequest { wait: true, .. })
            | Request::Send { wait: true, .. }
            | Request::Answer { wait: true, .. }
    );
    let session: Session = client.call(&action).await?;
    let printed = output.print(&session, text::outcome);
    Ok(
        if has_waited && session.last_turn.is_some_and(TurnOutcome::is_failure) {
            FAILED.into()
        } else {
            printed
        },
    )
}

async fn among_many(
    client: &Client,
    request: Request,
    if_none: &str,
    output: Output,
) -> Result<ExitCode, ApiError> {
    let sessions: Vec<Session> = client.call(&request).await?;
    let printed = output.print(&sessions, |sessions| text::outcomes(sessions, if_none));
    Ok(
        if sessions.iter().any(|session| session.refusal.is_some()) {
            REFUSED.into()
        } else {
            printed
        },
    )
}

async fn serve(paths: &Paths, clock_from_stdin: bool) -> Result<ExitCode, ApiError> {
    let Claim::Ours(lock) = claim(paths).await? else {
        return Err(Refusal::AlreadyRunning {
            data: paths.data.clone(),
        }
        .into());
    };
    let mut termination = TerminationSignals::catch();
    let clock = Clock::system();
    let engine = Engine::serve(paths, lock, clock.clone()).await?;
    if clock_from_stdin {
        thread::spawn(move || follow_stdin(&clock));
    }
    note(&format!(
        "Serving on {}. Ctrl-C parks every session and exits.",
        paths.socket().display()
    ));
    if let Ok(Reply::Status(status)) = engine.call(Request::Status).await {
        status.notices.iter().for_each(|notice| note(notice));
    }
    termination.requested().await;
    engine.quit().await;
    Ok(ExitCode::SUCCESS)
}

/// Each line is echoed once it is in force.
fn follow_stdin(clock: &Clock) {
    for line in io::stdin().lines().map_while(Result::ok) {
        let mut times = line
            .split(' ')
            .map(|seconds| Duration::from_secs(seconds.parse::<u32>().unwrap_or(0).into()));
        clock.put_forward(
            times.next().unwrap_or_default(),
            times.next().unwrap_or_default(),
        );
        writeln!(io::stdout(), "{line}").ok();
    }
}

fn for_keep_warm(settings: Value) -> Request {
    Request::Configure {
        patch: [("keep_warm".to_owned(), settings)].into_iter().collect(),
    }
}

/// Ends when its reader does, or with an error when the engine does.
async fn events(client: &Client) -> Result<ExitCode, ApiError> {
    let mut updates = client.subscribe::<Value>(&Request::Watch).await?;
    while writeln!(io::stdout(), "{}", updates.next().await?).is_ok() {}
    Ok(ExitCode::SUCCESS)
}

/// Returns only if the agent could not take this process's place.
async fn resume(paths: &Paths, request: RestoreRequest) -> Result<ExitCode, ApiError> {
    let terminal: Terminal = read(paths, Request::Resume(request)).await?;
    terminal
        .notes
        .iter()
        .for_each(|text| note(&format!("Note: {text}")));
    let error = exec(terminal.command());
    Err(Refusal::AgentRefused {
        cause: format!("it could not be started ({error})"),
    }
    .into())
}

async fn export(paths: &Paths, id: String, output: Output) -> Result<ExitCode, ApiError> {
    let (session, entries): (Session, Vec<Entry>) = reading(paths, async |reader| {
        Ok((
            reader.call(Request::Show { id: id.clone() }).await?,
            reader.call(Request::Log { id }).await?,
        ))
    })
    .await?;
    Ok(
        output.print(&json!({"session": session, "entries": entries}), |_| {
            text::safe(&markdown(&session, &entries))
        }),
    )
}

async fn read<T: DeserializeOwned>(paths: &Paths, request: Request) -> Result<T, ApiError> {
    reading(paths, async |reader| reader.call(request).await).await
}

/// A running engine may have been started with another `TZ`.
fn own_zone() -> Option<String> {
    TimeZone::system().iana_name().map(str::to_owned)
}

fn images(files: &[PathBuf]) -> Result<Vec<Arc<str>>, Failure> {
    files.iter().map(|file| read_image_as_url(file)).collect()
}

fn replies_from_stdin() -> Result<Answer, Failure> {
    let replies = io::stdin().lines().collect::<io::Result<_>>();
    replies
        .map(Answer::Replies)
        .map_err(|error| Failure::Usage(format!("The replies cannot be read: {error}.")))
}

fn answer_of(words: Vec<String>, reason: Option<String>) -> Result<Answer, Failure> {
    Ok(
        match (
            &words.iter().map(String::as_str).collect::<Vec<_>>()[..],
            reason,
        ) {
            (["deny"], Some(reason)) => Answer::DenyBecause(reason),
            (_, Some(_)) => {
                return Err(Failure::Usage(
                    "Only deny takes a reason. Leave out --reason.".to_owned(),
                ));
            }
            (["allow"], None) => Answer::Allow,
            (["always"], None) => Answer::Always,
            (["deny"], None) => Answer::Deny,
            _ => Answer::Replies(words),
        },
    )
}
