//! How budgets warn, block and stop a session.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Prompt};
use smoor_core::board::{Action, Consent, Input, Limits, RestoreOptions};
use smoor_core::budget::{BudgetScope, BudgetSpend, Budgets};
use smoor_core::session::{
    Activity, ActivitySource, Attention, Holder, Location, ParkCause, Preference, SessionSummary,
    State,
};
use smoor_core::usage::UsageCounts;
use smoor_core::warm::{BillingTerms, CacheHistory, PingOutcome, WarmEnd};
use smoor_core::{CustomPrice, Money, Prices, Rate, Rates, RefusalCode, Spend};

use crate::world::{IDLE, World, billed, send, set};

fn cents(count: u128) -> Money {
    Money(count * 10_000_000_000)
}

fn budget(usd: &str) -> Action {
    set(Preference::Budget(Some(usd.parse().unwrap())))
}

impl World {
    fn spend(&mut self, priced: Money) {
        let (facts, spend) = (
            self.session("s").facts().clone(),
            Spend {
                priced,
                ..Spend::default()
            },
        );
        let (id, agent, cache_history) = ("s".into(), "agent".into(), CacheHistory::default());
        self.step(Input::SessionsScanned(vec![SessionSummary {
            id,
            agent,
            facts,
            spend,
            cache_history,
            changed_at: None,
        }]));
    }

    pub(crate) fn set_budgets(&mut self, session: &str, day: &str) {
        let budgets = Budgets {
            session: session.parse().unwrap(),
            day: day.parse().unwrap(),
            are_unknown: false,
        };
        self.step(Input::LimitsChanged(Limits {
            budgets,
            ..Limits::default()
        }));
    }

    fn attention_and_interrupts(&self) -> (Option<Attention>, usize) {
        let commands = self
            .processes
            .values()
            .flat_map(|process| &process.commands);
        (
            self.session("s").attention().map(|(need, _)| need),
            commands
                .filter(|command| **command == AgentCommand::Interrupt)
                .count(),
        )
    }
}

#[test]
fn a_session_is_warned_once_at_four_fifths_and_stopped_at_all_until_it_is_raised() {
    let mut world = World::with(State::Live);
    world.perform("s", budget("1")).unwrap();
    world.spend(cents(79));
    assert_eq!(world.attention_and_interrupts(), (None, 0));
    world.spend(cents(80));
    assert_eq!(
        world.attention_and_interrupts(),
        (Some(Attention::Budget), 0)
    );
    world.perform("s", Action::Acknowledge).unwrap();
    world.spend(cents(99));
    assert_eq!(world.attention_and_interrupts(), (None, 0));

    for count in [100, 101] {
        world.spend(cents(count));
    }
    world.agent_reports("s", IDLE);
    assert_eq!(
        world.attention_and_interrupts(),
        (Some(Attention::Budget), 1)
    );
    assert_eq!(
        world.perform("s", send("more")).unwrap_err().code(),
        RefusalCode::OverBudget
    );

    world.perform("s", budget("2")).unwrap();
    world.perform("s", send("more")).unwrap();
    assert_eq!(
        (
            world.attention_and_interrupts(),
            &world.store[&"s".into()].preferences.budget
        ),
        ((None, 1), &"2".parse().ok())
    );
}

#[test]
fn a_sessions_own_budget_goes_before_the_default_one_and_the_days_before_both() {
    let mut world = World::with(State::Idle);
    world.set_budgets("1", "5");
    world.spend(cents(100));
    assert!(world.perform("s", send("more")).is_err());
    world.perform("s", budget("off")).unwrap();
    world.perform("s", send("more")).unwrap();

    world.step(Input::SpentToday(cents(500)));
    let new = world.start("other");
    world.agent_reports("s", IDLE);
    assert_eq!(
        world.attention_and_interrupts(),
        (Some(Attention::Budget), 1)
    );
    assert_eq!(
        world.reply(new).unwrap().unwrap_err().code(),
        RefusalCode::OverBudget
    );
    world.step(Input::SpentToday(cents(0)));
    assert_eq!(
        world.session("s").budget_alert().unwrap(),
        "The turn was stopped because of a budget."
    );
    assert_eq!(
        (
            world.perform("s", send("tomorrow")),
            world.attention_and_interrupts().0
        ),
        (Ok(()), None)
    );
}

#[test]
fn a_message_that_was_on_its_way_is_given_back() {
    let mut world = World::with(State::Parked);
    world.set_budgets("off", "5");
    let caller = world.ask("s", send("late"));
    world.step(Input::SpentToday(cents(500)));
    world.settle();
    assert_eq!(
        (world.reply(caller).unwrap().unwrap_err().code(), world.sent),
        (RefusalCode::OverBudget, vec!["first".into()])
    );
}

#[test]
fn an_external_session_is_only_warned() {
    let mut world = World::new(1);
    world.find("s");
    world.step(Input::ExternalProcessesListed(vec![Holder {
        agent: "agent".into(),
        session: "s".into(),
        pid: Some(7),
        location: Location::Local,
        activity_source: ActivitySource::Reported(Activity::Busy),
    }]));
    world.perform("s", budget("1")).unwrap();
    world.spend(cents(200));
    assert_eq!(
        (
            world.attention_and_interrupts(),
            world.session("s").in_turn()
        ),
        ((Some(Attention::Budget), 0), true)
    );
}

#[test]
fn pings_stop_where_a_miss_would_pass_a_budget() {
    for (usd, period) in [
        ("0.08", (true, None)),
        ("0.07", (false, Some(WarmEnd::Budget))),
    ] {
        let mut world = World::keeping_warm();
        world.perform("s", budget(usd)).unwrap();
        assert_eq!(world.period("s"), period);
    }
}

#[test]
fn pings_in_flight_count_against_the_day_as_misses() {
    let mut world = World::keeping_warm();
    world.set_budgets("off", "0.10");
    world.idle(&["other"]);
    world.agent_reports("other", billed(2));
    world
        .perform("other", set(Preference::WarmMode("auto".parse().ok())))
        .unwrap();
    world.ask("s", Action::Ping);
    assert_eq!(
        world.perform("other", Action::Ping).unwrap_err().code(),
        RefusalCode::NotWarming
    );
    assert_eq!(
        [world.period("s"), world.period("other")],
        [(true, None), (false, Some(WarmEnd::Budget))]
    );
}

#[test]
fn a_message_that_is_refused_leaves_open_the_plan_that_it_would_answer() {
    let mut world = World::with(State::Idle);
    world.agent_reports(
        "s",
        AgentEvent::PromptOpened(Prompt {
            by_message: true,
            ..Prompt::plan("p".into(), "Do it".into())
        }),
    );
    world.perform("s", budget("1")).unwrap();
    world.spend(cents(100));
    for action in [
        Action::Answer {
            prompt: None,
            answer: Answer::Allow,
            wait: false,
        },
        send("two"),
    ] {
        assert_eq!(
            world.perform("s", action).unwrap_err().code(),
            RefusalCode::OverBudget
        );
        assert!(world.session("s").prompts()[0].is_plan);
    }
}

#[test]
fn a_warning_shows_its_figures_and_goes_when_the_budget_is_raised() {
    let mut world = World::with(State::Live);
    world.spend(cents(90));
    world.set_budgets("1", "off");
    let (card, spend) = (
        world.session("s"),
        BudgetSpend {
            scope: BudgetScope::Session,
            limit: cents(100),
            spent: cents(90),
        },
    );
    assert_eq!(
        (card.budget(), card.budget_warning(), card.spend().priced),
        (Some(spend), Some(spend), cents(90))
    );
    assert_eq!(
        spend.to_string(),
        "This session has spent $0.90 of a $1.00 budget."
    );
    world.set_budgets("2", "off");
    assert_eq!(world.session("s").budget_alert(), None);
}

#[test]
fn no_process_is_started_for_a_message_that_a_budget_refuses() {
    let mut world = World::with(State::Parked);
    world.set_budgets("1", "off");
    world.spend(cents(100));
    let refusal = world.perform("s", send("more")).unwrap_err();
    assert!(
        refusal.to_string().contains("Raise the session's budget") && world.processes.is_empty()
    );

    let consent = Consent {
        start_work: true,
        ..Consent::default()
    };
    assert_eq!(
        world.perform(
            "s",
            Action::Restore(RestoreOptions {
                consent,
                ..RestoreOptions::default()
            })
        ),
        Err(refusal)
    );
}

#[test]
fn a_ping_that_missed_counts_against_the_day_at_once_and_one_that_hit_frees_its_share() {
    for (cache_read, share_of_a_miss) in [(20_000, 0), (0, 1)] {
        let mut world = World::keeping_warm();
        world.set_budgets("off", "0.10");
        let ping = world.ping_in_flight();
        world.agent_reports(
            "s",
            AgentEvent::PingFinished(
                ping,
                PingOutcome::Used(UsageCounts {
                    cache_read,
                    ..UsageCounts::default()
                }),
            ),
        );
        assert_eq!(
            world.board.day_budget().unwrap().spent.usd(),
            f64::from(share_of_a_miss) * 0.0777
        );
        assert_eq!(world.period("s").0, share_of_a_miss == 0);
    }
}

#[test]
fn an_agent_that_works_on_past_a_budget_loses_its_process() {
    let ways_to_work_on: [fn(&mut World); 3] = [
        |world| {
            world.agent_reports("s", AgentEvent::Idle { background: 1 });
            world.agent_reports("s", AgentEvent::Busy);
        },
        |world| {
            world.agent_reports("s", AgentEvent::Busy);
            assert!(
                !world.process("s").stopping,
                "one report can have crossed the interrupt"
            );
            world.agent_reports("s", AgentEvent::Busy);
        },
        |world| world.pass_in_silence(Duration::from_secs(11)),
    ];
    for work_on in ways_to_work_on {
        let mut world = World::with(State::Live);
        world.perform("s", budget("1")).unwrap();
        world.spend(cents(100));

        work_on(&mut world);
        world.settle();

        assert_eq!(
            world.session("s").inactive_state().unwrap().park_cause(),
            Some(ParkCause::Budget)
        );
        assert_eq!(
            (world.attention_and_interrupts().0, world.processes.len()),
            (Some(Attention::Budget), 0)
        );
    }
}

#[test]
fn a_background_command_that_starts_no_turn_runs_on_past_a_budget() {
    let mut world = World::with(State::Live);
    world.perform("s", budget("1")).unwrap();
    world.spend(cents(100));
    world.agent_reports("s", AgentEvent::Idle { background: 1 });

    world.pass(Duration::from_hours(1));

    assert_eq!(
        (world.state("s"), world.session("s").background()),
        (State::Live, 1)
    );
}

fn billed_for(model: &str) -> AgentEvent {
    let AgentEvent::Usage { request, .. } = billed(1) else {
        unreachable!()
    };
    AgentEvent::Usage {
        model: model.into(),
        request,
    }
}

#[test]
fn with_a_budget_an_unpriced_model_waits_for_the_users_decision() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", billed_for("novel"));
    assert_eq!(
        world.attention_and_interrupts(),
        (None, 0),
        "without a budget there is nothing to decide"
    );

    world.set_budgets("off", "5");
    world.agent_reports("s", IDLE);
    assert_eq!(
        world.attention_and_interrupts(),
        (Some(Attention::Budget), 1)
    );
    assert_eq!(
        world.perform("s", send("more")).unwrap_err().code(),
        RefusalCode::UnpricedModel
    );

    world.perform("s", set(Preference::AllowUnpriced)).unwrap();
    world.perform("s", send("more")).unwrap();
    assert_eq!(
        world.store[&"s".into()].preferences.allowed_unpriced,
        ["novel"]
    );

    world.agent_reports("s", billed_for("another"));
    world.agent_reports("s", IDLE);
    assert_eq!(
        world.attention_and_interrupts(),
        (Some(Attention::Budget), 2),
        "the decision was about one model"
    );
}

#[test]
fn giving_the_model_a_price_is_a_decision_too() {
    let mut world = World::with(State::Idle);
    world.set_budgets("5", "off");
    world.agent_reports("s", billed_for("novel"));
    assert!(world.session("s").budget_block().is_some());

    let (input, output) = (Rate::per_million(1.0), Rate::per_million(2.0));
    let rates = Rates {
        input,
        output,
        cache_read: None,
        cache_write_5m: None,
        cache_write_1h: None,
        web_search: None,
    };
    let prices = Prices {
        custom: vec![CustomPrice {
            model: "novel".into(),
            since: None,
            rates,
        }],
    };
    world.step(Input::PricesChanged(BillingTerms::new(prices, [].into())));

    assert_eq!(world.session("s").budget_block(), None);
}

#[test]
fn a_budget_that_cannot_be_checked_stops_turns_messages_and_pings() {
    let unknown = Limits {
        budgets: Budgets {
            are_unknown: true,
            ..Budgets::default()
        },
        ..Limits::default()
    };
    for doubt in [Input::SpendIsCurrent(false), Input::LimitsChanged(unknown)] {
        let mut world = World::keeping_warm();
        world.set_budgets("off", "5");
        world.start("busy");
        world.settle();

        world.step(doubt);

        let new = world.start("new");
        assert_eq!(
            world.reply(new).unwrap().unwrap_err().code(),
            RefusalCode::BudgetUnknown
        );
        assert_eq!(
            world.perform("s", send("more")).unwrap_err().code(),
            RefusalCode::BudgetUnknown
        );
        assert_eq!(
            (world.attention_and_interrupts().1, world.period("s")),
            (1, (false, Some(WarmEnd::Budget)))
        );

        world.step(Input::SpendIsCurrent(true));
        world.set_budgets("off", "5");
        world.perform("s", send("more")).unwrap();
    }
}

#[test]
fn spend_that_cannot_be_stored_stops_nothing_without_a_budget() {
    let mut world = World::with(State::Idle);
    world.step(Input::SpendIsCurrent(false));
    assert_eq!(world.perform("s", send("more")), Ok(()));
}
