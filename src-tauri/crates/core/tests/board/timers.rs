//! What time does to a session, and what a machine that slept does not.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, ExitStatus};
use smoor_core::board::{Action, Effect, Input, Limits, ProofPurpose};
use smoor_core::session::{CloseCause, Facts, ParkCause, Preference, SessionSummary, State};
use smoor_core::tasks::{TaskEvent, TaskStatus};

use crate::world::{IDLE, OPEN_ELSEWHERE, World, asked, restore, send, set};

fn minutes(count: u64) -> Duration {
    Duration::from_mins(count)
}

fn days(count: u64) -> Duration {
    Duration::from_hours(24 * count)
}

fn sleep(world: &mut World, time: Duration) {
    world.now += time;
    world.step(Input::Tick);
}

fn task(event: TaskEvent) -> AgentEvent {
    AgentEvent::Task {
        id: "t".into(),
        event,
    }
}

#[test]
fn an_idle_session_parks_after_half_an_hour_and_use_restarts_the_clock() {
    let mut world = World::with(State::Idle);
    world.pass(minutes(29));
    world.perform("s", send("more")).unwrap();
    world.pass(minutes(60));
    world.agent_reports("s", IDLE);
    world.pass(minutes(29));
    assert_eq!(world.state("s"), State::Idle);
    world.pass(minutes(2));
    assert_eq!(
        world.session("s").inactive_state().unwrap().park_cause(),
        Some(ParkCause::Idle)
    );
    assert_eq!(world.board.pool_usage().used, 0);
}

#[test]
fn neither_never_nor_a_huge_time_fires() {
    for wait in [None, Some(Duration::MAX)] {
        let mut world = World::with(State::Idle);
        world.step(Input::LimitsChanged(Limits {
            park_after: wait,
            close_after: wait,
            ..Limits::default()
        }));
        world.pass(minutes(600));
        assert_eq!(world.state("s"), State::Idle);
        world.perform("s", Action::Park).unwrap();
        world.pass(days(30));
        assert_eq!(world.state("s"), State::Parked);
    }
}

#[test]
fn being_in_view_or_pinned_holds_the_clock_off_and_it_starts_afresh_after() {
    let holds: [fn(&mut World, bool); 2] = [
        |world, is_viewed| {
            world.step(Input::ViewChanged {
                id: "s".into(),
                is_viewed,
            })
        },
        |world, is_pinned| {
            world
                .perform("s", set(Preference::Pinned(is_pinned)))
                .unwrap()
        },
    ];
    for hold in holds {
        let mut world = World::with(State::Idle);
        hold(&mut world, true);
        world.pass(minutes(120));
        hold(&mut world, false);
        world.pass(minutes(29));
        assert_eq!(world.state("s"), State::Idle);
        world.pass(minutes(2));
        assert_eq!(world.state("s"), State::Parked);
    }
}

#[test]
fn a_night_asleep_neither_parks_nor_crashes_nor_stalls_a_session() {
    for state in [State::Idle, State::Live] {
        let mut world = World::with(state);
        world.pass_in_silence(Duration::from_secs(35));
        sleep(&mut world, days(1));
        assert_eq!(
            (
                world.state("s"),
                world.session("s").phase(),
                world.session("s").is_stalled()
            ),
            (state, None, false)
        );
    }
}

#[test]
fn a_parked_session_closes_after_three_days_by_the_calendar_unless_it_is_pinned_or_unprovable() {
    let mut world = World::with(State::Parked);
    world.pass(days(2));
    let mut world = world.restarted(1);
    assert_eq!(world.state("s"), State::Parked);
    sleep(&mut world, days(1));
    world.prove(Err(OPEN_ELSEWHERE));
    assert_eq!(
        (world.state("s"), world.session("s").refusal()),
        (State::Parked, Some(&OPEN_ELSEWHERE))
    );
    world.pass(minutes(6));
    assert_eq!(
        world.store[&"s".into()].inactive_state.close_cause(),
        Some(CloseCause::Expired)
    );

    let mut world = World::with(State::Parked);
    world.perform("s", set(Preference::Pinned(true))).unwrap();
    let mut world = world.restarted(1);
    world.pass(days(30));
    assert_eq!(world.state("s"), State::Parked);
}

#[test]
fn three_probes_missed_in_a_row_are_a_crash_and_two_are_not() {
    let mut world = World::with(State::Idle);
    world.pass_in_silence(Duration::from_secs(95));
    world.settle();
    world.pass_in_silence(Duration::from_secs(95));
    assert!(!world.process("s").stopping);
    world.pass_in_silence(Duration::from_secs(30));
    let hung = world.generation("s");
    world.settle();
    assert!(
        world.generation("s") != hung
            && world
                .session("s")
                .error()
                .unwrap()
                .contains("stopped responding")
    );
}

#[test]
fn an_agent_that_never_gets_ready_is_given_up_and_its_message_given_back() {
    let mut world = World::new(1);
    let caller = world.start("s");
    world.pass_in_silence(minutes(3));
    world.end(world.generation("s"), ExitStatus::Signal(15));
    let refusal = Refusal::AgentRefused {
        cause: "it stopped responding".into(),
    };
    assert_eq!(
        (world.reply(caller), world.board.pool_usage().used),
        (Some(Err(refusal)), 0)
    );
}

#[test]
fn a_turn_with_no_output_for_minutes_is_stalled_but_not_one_that_waits_for_the_user() {
    let mut world = World::with(State::Live);
    world.pass(minutes(4));
    world.agent_reports("s", AgentEvent::Progress);
    world.pass(minutes(4));
    assert!(!world.session("s").is_stalled());
    world.pass(minutes(2));
    assert!(world.session("s").is_stalled());
    world.agent_reports("s", AgentEvent::Progress);
    assert!(!world.session("s").is_stalled());
    world.agent_reports("s", asked("p"));
    world.pass(minutes(60));
    assert!(!world.session("s").is_stalled());
}

#[test]
fn an_interrupt_that_is_not_answered_says_so_and_the_turn_stays_live() {
    let mut world = World::with(State::Live);
    let ignored = world.ask("s", Action::Interrupt);
    world.pass(Duration::from_secs(11));
    assert!(matches!(
        (world.reply(ignored), world.state("s")),
        (Some(Err(Refusal::Unanswered { .. })), State::Live)
    ));

    let heeded = world.ask("s", Action::Interrupt);
    world.agent_reports("s", AgentEvent::MessageReturned("behind it".into()));
    world.agent_reports("s", IDLE);
    let session = world.session("s");
    assert_eq!(
        (
            world.reply(heeded),
            session.attention(),
            session.unsent_messages()
        ),
        (Some(Ok(())), None, &["behind it".into()][..])
    );
}

#[test]
fn a_task_can_be_stopped_and_is_marked_so_when_its_process_ends() {
    let started = || {
        let mut world = World::with(State::Live);
        world.agent_reports(
            "s",
            task(TaskEvent::Started {
                command: "serve".into(),
            }),
        );
        world.agent_reports("s", AgentEvent::Idle { background: 1 });
        world.pass(minutes(600));
        world
    };
    let mut world = started();
    assert_eq!(
        world.perform("s", Action::StopTask("other".into())),
        Err(Refusal::NoTask)
    );
    let caller = world.ask("s", Action::StopTask("t".into()));
    assert_eq!(
        (world.reply(caller), world.process("s").commands.last()),
        (None, Some(&AgentCommand::StopTask("t".into())))
    );
    world.agent_reports("s", task(TaskEvent::Ended(TaskStatus::Stopped)));
    assert_eq!(world.reply(caller), Some(Ok(())));

    let mut world = started();
    world.perform("s", Action::Close).unwrap();
    assert_eq!(world.session("s").tasks()[0].status, TaskStatus::Stopped);
}

#[test]
fn after_a_kill_the_days_until_it_closes_count_from_its_last_use() {
    let mut world = World::with(State::Live);
    world.now += days(5);
    let mut world = world.restarted(4);
    let facts = Facts {
        begun: true,
        last_activity: Some(world.now),
        ..Facts::default()
    };
    let (id, agent, (spend, cache_history)) = ("s".into(), "agent".into(), Default::default());
    world.step(Input::SessionsScanned(vec![SessionSummary {
        id,
        agent,
        facts,
        spend,
        cache_history,
        changed_at: None,
    }]));
    let states = [days(2), days(2)].map(|time| {
        sleep(&mut world, time);
        world.settle();
        world.state("s")
    });
    assert_eq!(states, [State::Parked, State::Closed]);
}

#[test]
fn the_output_of_a_task_is_fetched_every_two_seconds_only_while_it_runs_and_is_in_view() {
    for (runs, is_viewed, probes) in [(true, true, 5), (true, false, 0), (false, true, 0)] {
        let mut world = World::with(State::Live);
        world.agent_reports(
            "s",
            task(TaskEvent::Started {
                command: "make".into(),
            }),
        );
        world.agent_reports(
            "s",
            task(if runs {
                TaskEvent::Output(String::new())
            } else {
                TaskEvent::Ended(TaskStatus::Failed)
            }),
        );
        world.step(Input::ViewChanged {
            id: "s".into(),
            is_viewed,
        });
        world.pass_in_silence(Duration::from_secs(9));
        assert_eq!(world.process("s").probes, probes);
    }
}

#[test]
fn output_changes_a_card_only_if_it_ends_a_stall() {
    let mut world = World::with(State::Live);
    let output = Input::AgentEvent {
        generation: world.generation("s"),
        event: AgentEvent::Progress,
    };
    assert_eq!(world.board.step(output.clone(), world.clocks()), []);
    world.pass(minutes(6));
    assert_eq!(
        world.board.step(output, world.clocks()),
        [Effect::SessionChanged("s".into())]
    );
}

#[test]
fn the_time_spent_waiting_for_the_user_does_not_count_towards_a_stall() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", asked("p"));
    world.pass(minutes(6));
    world.pass_in_silence(Duration::from_secs(15));
    world.agent_reports("s", AgentEvent::PromptWithdrawn { prompt: "p".into() });
    world.pass(minutes(4) + Duration::from_secs(55));
    assert!(!world.session("s").is_stalled());
}

#[test]
fn pinning_or_restoring_a_parked_session_cancels_its_expiry() {
    for (action, state) in [
        (set(Preference::Pinned(true)), State::Parked),
        (restore(), State::Idle),
    ] {
        let mut world = World::with(State::Parked);
        sleep(&mut world, days(4));
        assert_eq!(world.proofs[0].1.purpose, ProofPurpose::Inform);
        world.perform("s", action).unwrap();
        assert_eq!(world.state("s"), state);
    }
}

#[test]
fn a_scheduled_prompt_cannot_be_stopped() {
    let mut world = World::with(State::Live);
    world.agent_reports(
        "s",
        task(TaskEvent::Scheduled {
            what: "every hour".into(),
        }),
    );
    assert_eq!(
        world.perform("s", Action::StopTask("t".into())),
        Err(Refusal::IsTimer)
    );
}

#[test]
fn a_question_about_its_tasks_is_answered_when_the_agent_has_answered() {
    let mut world = World::with(State::Live);
    let (interrupt, probe) = (
        world.ask("s", Action::Interrupt),
        world.ask("s", Action::RefreshTasks),
    );
    world.settle();
    assert_eq!(
        (world.reply(interrupt), world.reply(probe)),
        (None, Some(Ok(())))
    );
}

#[test]
fn a_restore_cancels_a_park_by_the_clock_but_not_one_by_the_user() {
    let mut world = World::with(State::Idle);
    let (generation, end) = (world.generation("s"), world.awake + minutes(31));
    while world.tick_before(end) && world.session("s").phase().is_none() {
        world.settle();
    }
    world.perform("s", restore()).unwrap();
    assert_eq!(world.generation("s"), generation);

    let park = world.ask("s", Action::Park);
    world.perform("s", restore()).unwrap();
    assert_eq!(world.reply(park), Some(Ok(())));
}
