//! Each command as a request to the engine.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use clap::CommandFactory;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use smoor_api::{
    AdviseRequest, AllowUnpricedRequest, AnswerRequest, ApiError, BudgetRequest, CallRequest,
    CatalogRequest, CheckRequest, Client, CloseRequest, ConfigureRequest, ConfirmRequest,
    DateRange, DetachedRequest, DismissNoticesRequest, DoctorRequest, DropOldCopiesRequest,
    Failure, FocusRequest, ForgetRequest, InterruptRequest, KeepRequest, ListRequest, LogRequest,
    NewRequest, ParkIdleRequest, ParkRequest, Paths, PingRequest, RemoveWorktreeRequest,
    RenameRequest, RestoreLostRequest, RestoreRequest, ResumeRequest, SearchRequest, SendRequest,
    Session, SetRequest, ShowRequest, SpendRequest, StatusRequest, StopDetachedRequest,
    StopTaskRequest, SyncRequest, TasksRequest, Verbatim, WarmRequest, WatchRequest,
    WithdrawRequest, markdown, read_image_as_url, spend_csv,
};
use smoor_core::Refusal;
use smoor_core::agent::Answer;
use smoor_core::session::TurnOutcome;
use smoor_engine::{Claim, Clock, Engine, claim};
use smoor_system::current_process::{TerminationSignals, exec};

use crate::arguments::{Arguments, Command, Decision, Format};
use crate::output::{FAILED, Output, REFUSED, note};
use crate::reader::reading;
use crate::text;

pub(crate) async fn run(command: Command, output: Output) -> Result<ExitCode, ApiError> {
    let paths = Paths::discover()?;
    let client = Client::new(paths.socket());
    match command {
        Command::Serve { clock_from_stdin } => serve(&paths, clock_from_stdin).await,
        Command::Status => {
            Ok(output.print_reply(&client.call_verbatim(StatusRequest {}).await?, text::status))
        }
        Command::Ls {
            state,
            agent,
            project,
            limit,
        } => {
            let filter = ListRequest {
                state,
                agent: agent.map(Into::into),
                project,
                limit,
            };
            let is_filtered = filter != ListRequest::default();
            let sessions = read(&paths, filter).await?;
            Ok(output.print_reply(&sessions, |sessions| text::sessions(sessions, is_filtered)))
        }
        Command::Show { id } => {
            Ok(output.print_reply(&read(&paths, ShowRequest { id }).await?, text::details))
        }
        Command::Check { id, cwd } => {
            let verdict = read(&paths, CheckRequest { id, cwd }).await?;
            let printed = output.print_reply(&verdict, text::verdict);
            Ok(if verdict.restorable {
                printed
            } else {
                REFUSED.into()
            })
        }
        Command::Log { id } => {
            let entries = read(&paths, LogRequest { id }).await?;
            Ok(output.print_reply(&entries, |entries| text::log(entries)))
        }
        Command::Export { id, format } => {
            export(
                &paths,
                id,
                Output {
                    json: output.json || format == Format::Json,
                },
            )
            .await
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
            let rows = read(&paths, request).await?;
            Ok(output.print_reply(&rows, |rows| {
                if csv {
                    spend_csv(rows).trim_end().to_owned()
                } else {
                    text::spend(rows, by)
                }
            }))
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
            let hits = read(&paths, request).await?;
            Ok(output.print_reply(&hits, |hits| text::hits(hits, limit)))
        }
        Command::Advise { days, apply } => {
            let advice = read(&paths, AdviseRequest { days: Some(days) }).await?;
            if apply {
                // A trial without it had the lifetimes as they were, which may be an hour already.
                let mut patch = json!({"mode": advice.best.mode});
                if advice.best.one_hour {
                    patch["cache_lifetime"] = "1h".into();
                }
                read(&paths, for_keep_warm(patch)).await?;
            }
            Ok(output.print_reply(&advice, |advice| text::advice(advice, apply)))
        }
        Command::PauseWarm { paused } => {
            let status = read(&paths, for_keep_warm(json!({"paused": paused}))).await?;
            Ok(output.print_reply(&status, |_| {
                format!("Keep-warm is {}paused.", if paused { "" } else { "not " })
            }))
        }
        Command::Warm { id, mode } => {
            let session = if mode == "now" {
                client.call_verbatim(PingRequest { id }).await?
            } else {
                client.call_verbatim(WarmRequest { id, mode }).await?
            };
            Ok(output.print_reply(&session, text::warming))
        }
        Command::Budget { id, usd } => Ok(output.print_reply(
            &client.call_verbatim(BudgetRequest { id, usd }).await?,
            text::budget,
        )),
        Command::Sync => Ok(output.print_reply(&read(&paths, SyncRequest {}).await?, text::synced)),
        Command::Doctor => {
            let checks = read(&paths, DoctorRequest {}).await?;
            Ok(output.print_reply(&checks, |checks| text::checks(checks)))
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
            act(
                &client,
                NewRequest {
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
                },
                wait,
                output,
            )
            .await
        }
        Command::Send {
            id,
            image,
            wait,
            text,
        } => {
            act(
                &client,
                SendRequest {
                    id,
                    text,
                    images: images(&image)?,
                    wait,
                },
                wait,
                output,
            )
            .await
        }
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
            act(
                &client,
                AnswerRequest {
                    id,
                    prompt,
                    answer,
                    wait,
                },
                wait,
                output,
            )
            .await
        }
        Command::Set {
            id,
            model,
            effort,
            permission_mode,
            skip_checks,
        } => {
            act(
                &client,
                SetRequest {
                    id,
                    model,
                    effort,
                    permission_mode,
                    skip_checks,
                },
                false,
                output,
            )
            .await
        }
        Command::DismissNotices { id } => {
            act(&client, DismissNoticesRequest { id }, false, output).await
        }
        Command::Models { agent } => {
            let catalog = read(
                &paths,
                CatalogRequest {
                    agent: agent.into(),
                    cwd: None,
                },
            )
            .await?;
            Ok(output.print(&catalog.models, |models| text::models(models)))
        }
        Command::RemoveWorktree { id, with_ignored } => {
            let session = client
                .call_verbatim(RemoveWorktreeRequest { id, with_ignored })
                .await?;
            Ok(output.print_reply(&session, |_| {
                "The worktree is removed. Its branch stays.".to_owned()
            }))
        }
        Command::Interrupt { id } => act(&client, InterruptRequest { id }, false, output).await,
        Command::Queued {
            id,
            decision: Some(Decision::Confirm),
        } => act(&client, ConfirmRequest { id }, false, output).await,
        Command::Queued { id, decision } => {
            let session = client.call_verbatim(ShowRequest { id: id.clone() }).await?;
            if decision.is_some() {
                client.call_verbatim(WithdrawRequest { id }).await?;
            }
            Ok(output.print(&json!(session)["queued"], |_| {
                text::queued(&session, decision.is_some())
            }))
        }
        Command::Tasks { id } => {
            let tasks = client.call_verbatim(TasksRequest { id }).await?;
            Ok(output.print_reply(&tasks, |tasks| text::tasks(tasks)))
        }
        Command::StopTask { id, task } => {
            act(&client, StopTaskRequest { id, task }, false, output).await
        }
        Command::Detached { id, stop } => {
            let processes = match stop {
                Some(pid) => read(&paths, StopDetachedRequest { id, pid }).await?,
                None => read(&paths, DetachedRequest { id }).await?,
            };
            Ok(output.print_reply(&processes, |processes| text::detached(processes)))
        }
        Command::AllowUnpriced { id } => {
            act(&client, AllowUnpricedRequest { id }, false, output).await
        }
        Command::Keep { id, kept } => act(&client, KeepRequest { id, kept }, false, output).await,
        Command::Rename { id, title } => {
            act(&client, RenameRequest { id, title }, false, output).await
        }
        Command::Focus { id } => {
            let focus = read(&paths, FocusRequest { id }).await?;
            Ok(output.print_reply(&focus, |focus| text::safe(&focus.message)))
        }
        Command::Events => events(&client).await,
        Command::RestoreLost => {
            among_many(
                &client,
                RestoreLostRequest {},
                "No session is lost.",
                output,
            )
            .await
        }
        Command::ParkIdle => {
            among_many(&client, ParkIdleRequest {}, "No session is idle.", output).await
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "smoorctl", &mut script);
            Ok(output.print(&String::from_utf8_lossy(&script), ToString::to_string))
        }
        Command::Manual { folder } => {
            let written = clap_mangen::generate_to(Arguments::command(), &folder);
            written.map_err(|error| Failure::NotSaved {
                path: folder,
                cause: error.to_string(),
            })?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Park { id } => act(&client, ParkRequest { id }, false, output).await,
        Command::Close { id } => act(&client, CloseRequest { id }, false, output).await,
        Command::Restore {
            session,
            parked,
            ignore_invalid_settings,
        } => {
            act(
                &client,
                RestoreRequest {
                    parked,
                    ignore_invalid_settings,
                    ..session.into()
                },
                false,
                output,
            )
            .await
        }
        Command::Resume(session) => resume(&paths, session.into()).await,
        Command::DropOldCopies { id } => {
            let session = read(&paths, DropOldCopiesRequest { id }).await?;
            Ok(output.print_reply(&session, |_| {
                "Smoor keeps no earlier version of its files now.".to_owned()
            }))
        }
        Command::Forget { id } => Ok(output.print_reply(
            &client.call_verbatim(ForgetRequest { id }).await?,
            text::forgotten,
        )),
    }
}

/// Sends a request that acts on a session, and prints the outcome. With `has_waited`, a failed turn
/// makes the command fail.
async fn act(
    client: &Client,
    request: impl CallRequest<Reply = Session>,
    has_waited: bool,
    output: Output,
) -> Result<ExitCode, ApiError> {
    let session = client.call_verbatim(request).await?;
    let printed = output.print_reply(&session, text::outcome);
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
    request: impl CallRequest<Reply = Vec<Session>>,
    if_none: &str,
    output: Output,
) -> Result<ExitCode, ApiError> {
    let sessions = client.call_verbatim(request).await?;
    let printed = output.print_reply(&sessions, |sessions| text::outcomes(sessions, if_none));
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
    if let Ok(status) = engine.call(StatusRequest {}).await {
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
        clock.advance(
            times.next().unwrap_or_default(),
            times.next().unwrap_or_default(),
        );
        writeln!(io::stdout(), "{line}").ok();
    }
}

fn for_keep_warm(settings: Value) -> ConfigureRequest {
    ConfigureRequest {
        patch: [("keep_warm".to_owned(), settings)].into_iter().collect(),
    }
}

/// Ends when its reader does, or with an error when the engine does.
async fn events(client: &Client) -> Result<ExitCode, ApiError> {
    let mut updates = client.subscribe_raw(WatchRequest {}.into()).await?;
    while writeln!(io::stdout(), "{}", updates.next().await?).is_ok() {}
    Ok(ExitCode::SUCCESS)
}

/// Returns only if the agent could not take this process's place.
async fn resume(paths: &Paths, request: RestoreRequest) -> Result<ExitCode, ApiError> {
    let terminal = read(paths, ResumeRequest(request)).await?;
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
    let (session, entries) = reading(paths, async |reader| {
        Ok((
            reader.call(ShowRequest { id: id.clone() }).await?,
            reader.call(LogRequest { id }).await?,
        ))
    })
    .await?;
    Ok(
        output.print(&json!({"session": session, "entries": entries}), |_| {
            text::safe(&markdown(&session, &entries))
        }),
    )
}

async fn read<R: CallRequest>(paths: &Paths, request: R) -> Result<Verbatim<R::Reply>, ApiError> {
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
