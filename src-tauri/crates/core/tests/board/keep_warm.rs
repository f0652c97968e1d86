//! How keep-warm interacts with the board's other rules. The scheduler has its own tests.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentCommand, AgentEvent, Choice, ExitStatus};
use smoor_core::board::{Action, Input, Limits};
use smoor_core::catalog::UsageWindow;
use smoor_core::session::{Preference, SessionSummary, State};
use smoor_core::usage::UsageCounts;
use smoor_core::warm::{
    CacheHistory, PingOutcome, PingRecordKind, PingTotal, WarmEnd, WarmMode, WarmPolicy,
};
use smoor_core::{RefusalCode, SessionId};

use crate::world::{IDLE, World, asked, billed, disk_full, restore, send, set};

const HIT: PingOutcome = PingOutcome::Used(UsageCounts {
    input: 10,
    output: 1,
    cache_read: 20_000,
    cache_write: 0,
    cache_write_1h: 0,
    web_searches: 0,
});

impl World {
    /// Creates a simulated board whose one idle session, "s", is being kept warm.
    pub(crate) fn keeping_warm() -> Self {
        let mut world = Self::with(State::Live);
        world.agent_reports("s", billed(1));
        world.agent_reports("s", IDLE);
        world
            .perform("s", set(Preference::WarmMode(Some(WarmMode::Auto))))
            .unwrap();
        assert_eq!(world.period("s"), (true, None));
        world
    }

    pub(crate) fn period(&self, id: &str) -> (bool, Option<WarmEnd>) {
        (
            self.session(id).keep_warm().is_active(),
            self.session(id).keep_warm().last_end(),
        )
    }

    fn pings(&self) -> Vec<u64> {
        let commands = self
            .processes
            .values()
            .flat_map(|process| &process.commands);
        commands
            .filter_map(|command| {
                if let AgentCommand::Ping(number) = command {
                    Some(*number)
                } else {
                    None
                }
            })
            .collect()
    }

    fn bookings_by_session(&self) -> Vec<(SessionId, PingRecordKind)> {
        self.ledger
            .values()
            .map(|booking| (booking.session.clone(), booking.kind))
            .collect()
    }

    pub(crate) fn ping_in_flight(&mut self) -> u64 {
        self.ask("s", Action::Ping);
        self.settle();
        self.pings().pop().unwrap()
    }
}

#[test]
fn a_ping_is_stored_then_sent_then_settled_and_only_then_answered() {
    let mut world = World::keeping_warm();
    let caller = world.ask("s", Action::Ping);
    assert_eq!(
        (world.bookings[0].1.kind, world.pings()),
        (PingRecordKind::Estimate, vec![])
    );
    world.book(Ok(()));
    world.agent_reports("s", AgentEvent::PingFinished(world.pings()[0], HIT));
    assert_eq!(world.reply(caller), None);
    world.book(Ok(()));
    assert_eq!(
        (world.reply(caller), world.bookings_by_session()),
        (Some(Ok(())), vec![("s".into(), PingRecordKind::Hit)])
    );
}

#[test]
fn no_ping_is_sent_if_its_estimate_cannot_be_stored_or_is_stored_too_late() {
    for (outcome, wait) in [(Err(disk_full()), 0), (Ok(()), 290)] {
        let mut world = World::keeping_warm();
        world.ask("s", Action::Ping);
        world.now += Duration::from_secs(wait);
        world.book(outcome);
        world.book(Ok(()));
        assert_eq!(
            (world.pings(), world.bookings_by_session()),
            (vec![], vec![("s".into(), PingRecordKind::Void)])
        );
    }
}

#[test]
fn the_clock_pings_and_holds_off_the_park_until_the_bound_is_reached() {
    let mut world = World::keeping_warm();
    for count in 1..=11 {
        assert_eq!(world.state("s"), State::Idle);
        while world.pings().len() < count {
            world.pass(Duration::from_secs(10));
        }
        world.agent_reports("s", AgentEvent::PingFinished(world.pings()[count - 1], HIT));
    }
    world.pass(Duration::from_secs(20));
    assert_eq!(
        (world.period("s"), world.state("s")),
        ((false, Some(WarmEnd::Bound)), State::Parked)
    );
}

#[test]
fn each_of_these_ends_a_period_with_its_reason() {
    let paused = Limits {
        warm: WarmPolicy {
            paused: true,
            ..WarmPolicy::default()
        },
        ..Limits::default()
    };
    let window = UsageWindow {
        label: "5 hours".into(),
        used_percent: Some(90.0),
        resets_at: None,
    };
    let heard = [
        (AgentEvent::Busy, WarmEnd::Turn),
        (
            AgentEvent::ChoiceApplied(Choice::Model("other".into())),
            WarmEnd::Changed,
        ),
        (
            AgentEvent::ChoiceApplied(Choice::Effort("low".into())),
            WarmEnd::Changed,
        ),
        (AgentEvent::PrefixChanged, WarmEnd::Changed),
        (AgentEvent::Compacted, WarmEnd::Compacted),
        (AgentEvent::UsageWindow(window), WarmEnd::UsageLimit),
        (
            AgentEvent::LimitReached("Come back at five".into()),
            WarmEnd::UsageLimit,
        ),
    ];
    let done = [
        (set(Preference::WarmMode(Some(WarmMode::Off))), WarmEnd::Off),
        (Action::Park, WarmEnd::Parked),
        (Action::Close, WarmEnd::Parked),
    ];
    let ends_as = |end, change: &dyn Fn(&mut World)| {
        let mut world = World::keeping_warm();
        change(&mut world);
        world.pass(Duration::from_secs(280));
        assert_eq!(
            (world.period("s"), world.bookings_by_session()),
            ((false, Some(end)), vec![])
        );
        assert_eq!(
            world.perform("s", Action::Ping).unwrap_err().code(),
            RefusalCode::NotWarming
        );
    };
    for (event, end) in heard {
        ends_as(end, &|world| world.agent_reports("s", event.clone()));
    }
    for (action, end) in done {
        ends_as(end, &|world| world.perform("s", action.clone()).unwrap());
    }
    ends_as(WarmEnd::Paused, &|world| {
        world.step(Input::LimitsChanged(paused))
    });
}

#[test]
fn viewing_renaming_pinning_and_a_permission_mode_do_not_end_a_period() {
    let mut world = World::keeping_warm();
    for is_viewed in [true, false] {
        world.step(Input::ViewChanged {
            id: "s".into(),
            is_viewed,
        });
    }
    for action in [
        set(Preference::Name(Some("mine".into()))),
        set(Preference::Pinned(true)),
        Action::Acknowledge,
    ] {
        world.perform("s", action).unwrap();
    }
    world.agent_reports("s", AgentEvent::ChoiceApplied(Choice::Mode("plan".into())));
    assert_eq!(world.period("s"), (true, None));
}

#[test]
fn a_period_begins_when_a_turn_waits_on_the_user_and_not_by_a_wake_alone() {
    let mut world = World::keeping_warm();
    world.perform("s", send("go")).unwrap();
    world.agent_reports("s", asked("p"));
    assert_eq!(world.period("s"), (true, Some(WarmEnd::Turn)));

    let mut world = World::keeping_warm();
    for action in [Action::Park, restore()] {
        world.perform("s", action).unwrap();
    }
    assert_eq!(world.period("s"), (false, Some(WarmEnd::Parked)));
    world
        .perform("s", set(Preference::WarmMode(Some(WarmMode::Hours(1)))))
        .unwrap();
    assert!(world.period("s").0);
}

#[test]
fn a_message_is_sent_at_once_and_the_ping_that_it_cancels_stays_with_its_conversation() {
    let mut world = World::keeping_warm();
    let ping = world.ping_in_flight();
    world.perform("s", send("/clear")).unwrap();
    assert!(world.process("s").commands.ends_with(&[
        AgentCommand::Send("/clear".into()),
        AgentCommand::CancelPing(ping)
    ]));
    world.agent_reports("s", AgentEvent::Cleared("successor".into()));
    world.agent_reports("successor", AgentEvent::PingFinished(ping, HIT));
    world.settle();
    assert_eq!(
        (
            world.bookings_by_session(),
            world.session("successor").warm_mode()
        ),
        (vec![("s".into(), PingRecordKind::Hit)], WarmMode::Auto)
    );
}

#[test]
fn the_estimate_stands_for_a_ping_that_hangs_or_dies_with_its_process() {
    let mut world = World::keeping_warm();
    let ping = world.ping_in_flight();
    world.pass(Duration::from_secs(280));
    assert_eq!(
        world.process("s").commands.last(),
        Some(&AgentCommand::CancelPing(ping))
    );
    assert_eq!(
        (world.period("s").1, world.bookings_by_session()),
        (
            Some(WarmEnd::Unaccounted),
            vec![("s".into(), PingRecordKind::Estimate)]
        )
    );

    let mut world = World::keeping_warm();
    let caller = world.ask("s", Action::Ping);
    world.settle();
    world.end(world.generation("s"), ExitStatus::Signal(9));
    world.settle();
    assert_eq!(
        (world.period("s").0, world.bookings_by_session()),
        (false, vec![("s".into(), PingRecordKind::Estimate)])
    );
    assert_eq!(world.reply(caller), Some(Ok(())));
}

#[test]
fn a_session_that_is_kept_warm_is_evicted_after_a_newer_one_that_is_not() {
    let mut world = World::keeping_warm();
    world.step(Input::LimitsChanged(Limits {
        max_processes: 2,
        ..Limits::default()
    }));
    world.idle(&["newer", "third"]);
    assert_eq!(
        [world.state("s"), world.state("newer")],
        [State::Idle, State::Parked]
    );
    world
        .perform("third", set(Preference::Pinned(true)))
        .unwrap();
    world.idle(&["fourth"]);
    assert_eq!(world.period("s"), (false, Some(WarmEnd::Evicted)));
}

#[test]
fn a_change_during_a_request_invalidates_its_cache_and_a_restart_remembers_it() {
    let mut world = World::keeping_warm();
    world.perform("s", send("go")).unwrap();
    for event in [
        AgentEvent::Requesting,
        AgentEvent::ChoiceApplied(Choice::Effort("low".into())),
        billed(2),
        IDLE,
    ] {
        world.agent_reports("s", event);
    }
    world.settle();
    assert_eq!(world.period("s"), (false, Some(WarmEnd::Changed)));

    let cache_history = CacheHistory {
        cache: world.session("s").keep_warm().cache().cloned(),
        ..CacheHistory::default()
    };
    let (id, agent, facts) = ("s".into(), "agent".into(), Default::default());
    let mut world = world.restarted(1);
    world.step(Input::SessionsScanned(vec![SessionSummary {
        id,
        agent,
        facts,
        spend: Default::default(),
        cache_history,
        changed_at: None,
    }]));
    assert!(world.session("s").keep_warm().cache().is_some());
    assert_eq!(world.session("s").keep_warm().expires_at(), None);
}

#[test]
fn each_ping_has_a_row_of_its_own_with_its_time_and_what_it_used() {
    let mut world = World::keeping_warm();
    let (miss, mut expected) = (
        UsageCounts {
            cache_write: 20_000,
            ..UsageCounts::default()
        },
        Vec::new(),
    );
    for (kind, outcome) in [
        (PingRecordKind::Hit, HIT),
        (PingRecordKind::Miss, PingOutcome::Used(miss)),
    ] {
        world.ask("s", Action::Ping);
        let estimate = world.bookings[0].1.request;
        assert_eq!(
            (estimate.at, estimate.counts.cache_read),
            (world.now.into(), 20_000)
        );
        world.settle();
        world.agent_reports(
            "s",
            AgentEvent::PingFinished(world.pings().pop().unwrap(), outcome),
        );
        world.settle();
        expected.push((estimate.key, kind, outcome));
    }
    expected.sort_by_key(|(key, ..)| *key);
    let rows = world
        .ledger
        .iter()
        .map(|(key, row)| (*key, row.kind, PingOutcome::Used(row.request.counts)));
    assert_eq!(rows.into_iter().collect::<Vec<_>>(), expected);
}

#[test]
fn a_ping_that_is_cancelled_before_it_is_stored_is_void_and_one_in_flight_is_cancelled_once() {
    let mut world = World::keeping_warm();
    world.ask("s", Action::Ping);
    world
        .perform("s", set(Preference::WarmMode(Some(WarmMode::Off))))
        .unwrap();
    assert_eq!(
        (world.pings(), world.bookings_by_session()),
        (vec![], vec![("s".into(), PingRecordKind::Void)])
    );

    let mut world = World::keeping_warm();
    let ping = world.ping_in_flight();
    world
        .perform("s", set(Preference::WarmMode(Some(WarmMode::Off))))
        .unwrap();
    assert_eq!(
        world.process("s").commands[1..],
        [AgentCommand::Ping(ping), AgentCommand::CancelPing(ping)]
    );
    assert!(
        world
            .perform("s", Action::Ping)
            .unwrap_err()
            .to_string()
            .contains("keep-warm is off")
    );
}

#[test]
fn a_ping_waits_for_its_own_estimate_and_not_for_any_other_write() {
    let mut world = World::keeping_warm();
    world.ask("s", Action::Ping);
    world.ask("s", set(Preference::Pinned(true)));
    world.write(Ok(()));
    assert_eq!(world.pings(), [0; 0]);
}

#[test]
fn pings_that_fall_due_together_are_spread_out() {
    let mut world = World::keeping_warm();
    world.idle(&["other"]);
    world.agent_reports("other", billed(2));
    world
        .perform("other", set(Preference::WarmMode(Some(WarmMode::Auto))))
        .unwrap();
    world.now += Duration::from_secs(268);
    world.step(Input::Tick);
    let wait = world.board.deadline(world.clocks()).unwrap() - world.awake;
    assert_eq!(
        (world.bookings.len(), wait),
        (1, Duration::from_millis(250))
    );
}

#[test]
fn only_a_window_that_is_nearly_used_and_has_not_reset_stops_pings() {
    for (used, resets_in, goes_on) in [
        (89.0, 600, true),
        (95.0, 600, false),
        (95.0, 1, true),
        (95.0, 0, true),
    ] {
        let mut world = World::keeping_warm();
        let resets_at = Some(world.now + Duration::from_secs(resets_in));
        let window = UsageWindow {
            label: "5 hours".into(),
            used_percent: Some(used),
            resets_at,
        };
        world.agent_reports("s", AgentEvent::UsageWindow(window));
        assert_eq!(world.period("s").0, goes_on, "{used}% for {resets_in} s");
    }
}

#[test]
fn the_default_mode_takes_effect_when_it_is_set_and_no_other_setting_begins_a_period() {
    let mut world = World::keeping_warm();
    for action in [
        set(Preference::WarmMode(None)),
        set(Preference::WarmMode(Some(WarmMode::Auto))),
        Action::Park,
        restore(),
    ] {
        world.perform("s", action).unwrap();
    }
    let mut limits = Limits::default();
    limits.budgets.day = "100".parse().unwrap();
    world.step(Input::LimitsChanged(limits));
    assert_eq!((world.period("s").0, world.board.limits()), (false, limits));
    limits.warm.mode = WarmMode::Hours(1);
    world.step(Input::LimitsChanged(limits));
    assert!(world.period("s").0);
}

#[test]
fn a_cache_is_as_old_as_the_sending_of_its_request() {
    let mut world = World::keeping_warm();
    world.agent_reports("s", AgentEvent::Requesting);
    let sent = world.now;
    world.pass(Duration::from_secs(20));
    world.agent_reports("s", billed(2));
    assert_eq!(
        world.session("s").keep_warm().expires_at(),
        Some(sent + Duration::from_mins(5))
    );
}

#[test]
fn a_restart_takes_up_the_cache_and_the_pings_total_from_the_ledger() {
    let world = World::keeping_warm();
    let (total, expiry) = (
        PingTotal {
            pings: 3,
            ..PingTotal::default()
        },
        world.session("s").keep_warm().expires_at(),
    );
    let cache_history = CacheHistory {
        cache: world.session("s").keep_warm().cache().cloned(),
        total,
        ..CacheHistory::default()
    };
    let mut world = world.restarted(1);
    world.perform("s", restore()).unwrap();
    let (id, agent, facts) = ("s".into(), "agent".into(), Default::default());
    world.step(Input::SessionsScanned(vec![SessionSummary {
        id,
        agent,
        facts,
        spend: Default::default(),
        cache_history,
        changed_at: None,
    }]));
    assert_eq!(
        (
            world.session("s").keep_warm().expires_at(),
            world.session("s").ping_total()
        ),
        (expiry, total)
    );
}

#[test]
fn naming_the_model_or_effort_that_is_in_force_keeps_the_cache() {
    let mut world = World::with(State::Live);
    world.agent_reports(
        "s",
        AgentEvent::TurnInfo {
            id: "s".into(),
            model: "large-2".into(),
        },
    );
    let effort = AgentEvent::ChoiceApplied(Choice::Effort("low".into()));
    for event in [
        effort.clone(),
        AgentEvent::Requesting,
        billed(1),
        IDLE,
        effort,
    ] {
        world.agent_reports("s", event);
    }
    world.agent_reports(
        "s",
        AgentEvent::ChoiceApplied(Choice::Model("large-2".into())),
    );
    assert!(world.session("s").keep_warm().expires_at().is_some());
}
