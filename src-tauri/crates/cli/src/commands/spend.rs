//! The commands for spend reports, budgets and keep-warm.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Subcommand};
use jiff::civil::Date;
use serde_json::{Map, Value, json};
use smoor_api::{
    Advice, AdviseRequest, AllowUnpricedRequest, BudgetRequest, ConfigureRequest, DateRange,
    Grouping, PingRequest, SpendRequest, WarmRequest, spend_csv,
};

use super::{CommandResult, local_time_zone, print_session};
use crate::arguments::{ID_HELP, parsers};
use crate::context::Context;
use crate::output::Output;
use crate::text;

#[derive(Debug, Subcommand)]
pub(crate) enum SpendCommand {
    /// Report token usage and its cost at API list prices
    Spend(SpendArguments),
    /// Set how much a session may spend
    Budget {
        #[arg(help = ID_HELP)]
        id: String,
        /// An amount in US dollars, `off` for no limit, or `default` to follow your settings
        #[arg(value_name = "USD|off|default", allow_negative_numbers = true)]
        usd: String,
    },
    /// Let a session with a budget use a model that has no price
    ///
    /// What the session spends on that model does not count towards any budget.
    #[command(verbatim_doc_comment)]
    AllowUnpriced {
        #[arg(help = ID_HELP)]
        id: String,
    },
    /// Keep a session's prompt cache warm between turns
    ///
    /// Modes:
    ///   off      Send no pings
    ///   auto     Send pings for up to 24 hours after a turn
    ///   1h..48h  Send pings for up to this long after a turn
    ///   default  Follow your settings
    ///   now      Send the next ping immediately, and wait for it
    #[command(verbatim_doc_comment)]
    Warm {
        #[arg(help = ID_HELP)]
        id: String,
        /// The keep-warm mode for this session, or `now` to send a ping
        #[arg(value_name = "off|auto|1h..48h|default|now")]
        mode: String,
    },
    /// Pause or resume keep-warm for all sessions
    PauseWarm {
        /// `on` pauses all pings, and `off` resumes them
        #[arg(
            action = ArgAction::Set,
            value_name = "on|off",
            value_parser = BoolishValueParser::new(),
            hide_possible_values = true
        )]
        paused: bool,
    },
    /// Find the keep-warm mode that would have saved you the most
    Advise {
        /// How many days of your history to replay
        #[arg(
            long,
            value_name = "N",
            default_value_t = Advice::DEFAULT_DAYS,
            value_parser = clap::value_parser!(u16).range(1..)
        )]
        days: u16,
        /// Save the best mode as the default in config.toml
        #[arg(long)]
        apply: bool,
    },
}

#[derive(Debug, Args)]
pub(crate) struct SpendArguments {
    /// How to group the rows
    #[arg(long, default_value = "day", value_parser = parsers::grouping())]
    by: Grouping,
    /// Count only this project, given by its name or by any folder in it
    #[arg(long, value_name = "NAME|DIR", value_parser = parsers::project())]
    project: Option<PathBuf>,
    /// The first day to include, such as 2026-03-01
    #[arg(long, value_name = "DAY", value_parser = parsers::date)]
    since: Option<Date>,
    /// The last day to include
    #[arg(long, value_name = "DAY", value_parser = parsers::date)]
    until: Option<Date>,
    /// The time zone for days, such as Europe/Paris [default: your local zone]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Print CSV instead of a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl SpendCommand {
    pub(super) async fn run(self, context: &Context, output: Output) -> CommandResult {
        Ok(match self {
            Self::Spend(arguments) => report(arguments, context, output).await?,
            Self::Budget { id, usd } => {
                let session = context.call(BudgetRequest { id, usd }).await?;
                output.print(&session, || text::spend::budget(&session))
            }
            Self::AllowUnpriced { id } => {
                print_session(&context.call(AllowUnpricedRequest { id }).await?, output)
            }
            Self::Warm { id, mode } => {
                let session = if mode == "now" {
                    context.call(PingRequest { id }).await?
                } else {
                    context.call(WarmRequest { id, mode }).await?
                };
                output.print(&session, || text::warm::summary(&session.warm))
            }
            Self::PauseWarm { paused } => {
                let status = context
                    .query(configure_keep_warm(json!({"paused": paused})))
                    .await?;
                let state = if paused { "paused" } else { "not paused" };
                output.print(&status, || format!("Keep-warm is {state}."))
            }
            Self::Advise { days, apply } => {
                let advice = context.query(AdviseRequest { days: Some(days) }).await?;
                let next_step = if apply {
                    context.query(apply_advice(&advice)).await?;
                    "Saved the best mode as your default."
                } else {
                    "Run `smoorctl advise --apply` to make the best mode your default."
                };
                output.print(&advice, || {
                    format!("{}\n{next_step}", text::warm::advice(&advice))
                })
            }
        })
    }
}

async fn report(arguments: SpendArguments, context: &Context, output: Output) -> CommandResult {
    let SpendArguments {
        by,
        project,
        since,
        until,
        tz,
        csv,
    } = arguments;
    let tz = tz.or_else(local_time_zone);
    let days = DateRange { since, until, tz };
    let request = SpendRequest {
        by,
        project,
        exact_project: false,
        days,
    };
    let rows = context.query(request).await?;
    Ok(output.print(&rows, || {
        if csv {
            spend_csv(&rows).trim_end().to_owned()
        } else {
            text::spend::report(&rows, by)
        }
    }))
}

/// Returns the request that saves the best keep-warm policy as the default.
fn apply_advice(advice: &Advice) -> ConfigureRequest {
    let mut settings = json!({"mode": advice.best.mode});
    // A trial without `one_hour` used the lifetimes that the caches really had, which may already
    // be an hour. The lifetime setting is then left as it is.
    if advice.best.one_hour {
        settings["cache_lifetime"] = "1h".into();
    }
    configure_keep_warm(settings)
}

fn configure_keep_warm(settings: Value) -> ConfigureRequest {
    let mut patch = Map::new();
    patch.insert("keep_warm".to_owned(), settings);
    ConfigureRequest { patch }
}
