//! Turns, keys and exits that happen in the terminal UI, without a request to the board.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::RefusalCode;
use smoor_core::agent::{AgentCommand, AgentEvent, Choice, ExitStatus};
use smoor_core::board::{Action, Input};
use smoor_core::session::{
    Attention, CloseCause, MissingFeature, ParkCause, Phase, Preference, State, TurnOutcome,
};
use smoor_core::warm::{WarmEnd, WarmMode};
use smoor_core::{Money, Verified};

use super::{LONG_IDLE, PAUSE, dialog, new_terminal};
use crate::world::{IDLE, World, billed, set};

impl World {
    fn attention(&self) -> Option<Attention> {
        self.session("s").attention().map(|(reason, _)| reason)
    }

    fn pass_the_daily_budget(&mut self) {
        self.set_budgets("off", "1");
        self.step(Input::SpentToday(Money(u64::MAX.into())));
    }
}

#[test]
fn a_finished_turn_needs_the_user_until_they_type_but_one_that_they_stopped_does_not() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", AgentEvent::Busy);
    world.agent_reports("s", dialog("p"));
    assert_eq!(world.attention(), Some(Attention::Permission));
    world.agent_reports("s", AgentEvent::PromptWithdrawn { prompt: "p".into() });
    world.agent_reports("s", AgentEvent::TurnInterrupted);
    world.agent_reports("s", IDLE);
    assert_eq!(
        (world.attention(), world.session("s").last_turn()),
        (None, Some(TurnOutcome::Interrupted))
    );

    world.agent_reports("s", AgentEvent::Busy);
    world.agent_reports("s", IDLE);
    assert_eq!(world.attention(), Some(Attention::Finished));
    world.type_in("s");
    assert_eq!(world.attention(), None);
}

#[test]
fn typing_restarts_the_idle_clock() {
    let mut world = World::with_terminal(1);
    world.pass(Duration::from_mins(25));
    world.type_in("s");
    world.pass(Duration::from_mins(25));
    assert_eq!(world.state("s"), State::Idle);
    world.pass(Duration::from_mins(10));
    assert_eq!(world.park_cause("s"), Some(ParkCause::Idle));
    assert!(world.ended_terminals.is_empty());
}

#[test]
fn a_terminal_is_evicted_only_once_the_typing_has_paused() {
    let mut world = World::with_terminal(1);
    world.start_as(new_terminal("next"));
    world.advance(world.generation("s"));
    world.prove(Ok(Verified::default()));
    // The park has passed its checks, and is being saved.
    for _ in 0..20 {
        world.type_in("s");
        world.settle();
    }
    assert_eq!(
        (world.state("s"), world.session("next").phase()),
        (State::Idle, Some(Phase::Queued))
    );

    world.pass(2 * PAUSE);
    assert_eq!(
        (world.park_cause("s"), world.state("next")),
        (Some(ParkCause::Evicted), State::Idle)
    );
}

#[test]
fn silence_is_a_hang_unless_a_dialog_is_open_or_a_key_came_last() {
    type Step = fn(&mut World);
    let cases: [(Step, bool); 4] = [
        (|_| (), true),
        (|world| world.agent_reports("s", dialog("p")), false),
        (|world| world.type_in("s"), false),
        (
            |world| {
                world.type_in("s");
                world.agent_reports("s", AgentEvent::Probed { has_work: false });
            },
            true,
        ),
    ];
    for (prepare, is_hang) in cases {
        let mut world = World::with_terminal(1);
        prepare(&mut world);
        world.pass_in_silence(LONG_IDLE);
        assert_eq!(world.process("s").stopping, is_hang);
    }
}

#[test]
fn the_users_exit_ends_the_terminal_even_in_a_turn_but_only_a_second_crash_does() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", AgentEvent::Busy);
    world.end(world.generation("s"), ExitStatus::Code(0));
    world.settle();
    assert_eq!(
        (
            world.close_cause("s"),
            world.attention(),
            world.processes.len()
        ),
        (Some(CloseCause::Exited), None, 0)
    );
    assert_eq!(
        world.ended_terminals[&"s".into()],
        Some(ExitStatus::Code(0))
    );

    let mut world = World::with_terminal(1);
    world.end(world.generation("s"), ExitStatus::Signal(9));
    world.settle();
    assert_eq!(
        (world.state("s"), world.ended_terminals.len()),
        (State::Idle, 0)
    );
    world.end(world.generation("s"), ExitStatus::Signal(9));
    world.settle();
    assert_eq!(
        (world.close_cause("s"), world.ended_terminals.len()),
        (Some(CloseCause::Crashed), 1)
    );
}

#[test]
fn a_budget_interrupts_the_turn_and_stops_the_process_for_each_turn_typed_after_it() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", AgentEvent::Busy);
    world.pass_the_daily_budget();
    assert_eq!(world.process("s").commands, [AgentCommand::Interrupt]);
    world.agent_reports("s", AgentEvent::TurnInterrupted);
    world.agent_reports("s", IDLE);
    assert_eq!(world.session("s").last_turn(), Some(TurnOutcome::Budget));

    for _ in 0..2 {
        world.perform("s", Action::Wake).unwrap();
        world.type_in("s");
        world.agent_reports("s", AgentEvent::Busy);
        assert!(world.process("s").stopping);
        world.settle();
        assert_eq!(
            (world.park_cause("s"), world.attention()),
            (Some(ParkCause::Budget), Some(Attention::Budget))
        );
    }
}

#[test]
fn a_budget_stops_at_once_a_terminal_that_cannot_be_interrupted() {
    let mut world = World::with_terminal(1);
    world.agent_reports("s", AgentEvent::FeaturesOff(vec![MissingFeature::Messages]));
    world.agent_reports("s", AgentEvent::Busy);
    world.pass_the_daily_budget();
    let process = world.process("s");
    assert!(process.stopping && process.commands.is_empty());
}

#[test]
fn a_terminal_is_kept_warm_after_a_typed_turn_unless_that_feature_is_off() {
    let mut world = World::with_terminal(1);
    let auto = set(Preference::WarmMode(Some(WarmMode::Auto)));
    world.perform("s", auto).unwrap();
    world.agent_reports("s", AgentEvent::Busy);
    assert_eq!(world.period("s"), (false, Some(WarmEnd::Turn)));
    world.agent_reports("s", billed(2));
    world.agent_reports("s", IDLE);
    assert!(world.period("s").0);

    world.agent_reports("s", AgentEvent::FeaturesOff(vec![MissingFeature::KeepWarm]));
    assert_eq!(world.period("s"), (false, Some(WarmEnd::FeatureOff)));
    assert_eq!(
        world.refusal_code("s", Action::Ping),
        RefusalCode::NotWarming
    );
}

#[test]
fn a_choice_that_needs_a_restart_parks_an_idle_terminal_and_reaches_its_next_process() {
    let choice = Choice::Model("large".into());
    let mut world = World::with_terminal(1);
    let choose = |world: &mut World| {
        let caller = world.ask("s", set(Preference::Agent(choice.clone())));
        world.agent_reports("s", AgentEvent::ChoiceNeedsRestart(choice.clone()));
        world.settle();
        world
            .reply(caller)
            .unwrap()
            .map_err(|refusal| refusal.code())
    };
    world.agent_reports("s", AgentEvent::Busy);
    assert_eq!(choose(&mut world), Err(RefusalCode::Live));
    assert_eq!(world.session("s").model(), None);

    world.agent_reports("s", IDLE);
    assert_eq!(
        (choose(&mut world), world.state("s")),
        (Ok(()), State::Parked)
    );
    world.perform("s", Action::Wake).unwrap();
    assert_eq!(world.process("s").launch.model.as_deref(), Some("large"));
}
