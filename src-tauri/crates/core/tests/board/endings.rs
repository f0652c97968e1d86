//! What becomes of a session when its process or Smoor ends.

use pretty_assertions::assert_eq;
use smoor_core::Refusal;
use smoor_core::agent::{AgentEvent, Exit, ExitStatus};
use smoor_core::board::{Action, Input};
use smoor_core::session::{CloseCause, ParkCause, Rest, State};

use crate::world::{World, asked, restore, send};

#[test]
fn a_crash_parks_with_the_error_withdraws_prompts_and_gives_a_message_back() {
    let mut world = World::with(State::Live);
    world.hear("s", asked("p"));
    let caller = world.ask("s", send("more"));
    world.end(world.generation("s"), ExitStatus::Signal(9));
    let session = world.session("s");
    assert_eq!((session.rest(), session.prompts()), (Some(Rest::parked(world.now, ParkCause::Crashed)), &[][..]));
    assert!(session.error().unwrap().contains("signal 9, saying \"last words\""));
    assert!(matches!(world.reply(caller), Some(Err(Refusal::AgentRefused { .. }))));
}

#[test]
fn an_agent_that_exits_with_zero_unasked_is_closed() {
    let mut world = World::with(State::Idle);
    world.end(world.generation("s"), ExitStatus::Code(0));
    assert_eq!(world.session("s").rest(), Some(Rest::closed(world.now, CloseCause::Exited)));
    world.settle();
    assert_eq!(world.stored_state("s"), State::Closed);
}

#[test]
fn word_from_an_ended_process_does_not_touch_its_successor() {
    let mut world = World::with(State::Idle);
    let generation = world.generation("s");
    world.perform("s", Action::Park).unwrap();
    world.perform("s", restore()).unwrap();
    world.step(Input::Heard { generation, event: asked("p") });
    world.step(Input::Exited { generation, exit: Exit { status: ExitStatus::Code(1), stderr: String::new() } });
    assert_eq!((world.state("s"), world.board.pool().used), (State::Idle, 1));
}

#[test]
fn a_clear_closes_the_conversation_and_the_process_goes_on_as_the_new_one() {
    let mut world = World::with(State::Live);
    let generation = world.generation("s");
    world.hear("s", AgentEvent::Cleared("heir".into()));
    assert_eq!(world.session("s").rest(), Some(Rest::closed(world.now, CloseCause::Cleared)));
    world.settle();
    assert_eq!((world.generation("heir"), world.stored_state("heir")), (generation, State::Parked));
}

#[test]
fn an_agent_that_speaks_in_another_conversation_is_stopped() {
    let mut world = World::with(State::Live);
    world.hear("s", AgentEvent::Speaking { id: "blank".into(), model: "m".into() });
    world.settle();
    assert_eq!(world.state("s"), State::Parked);
    assert!(world.session("s").error().unwrap().contains("it opened conversation blank"));
}

#[test]
fn a_quit_parks_what_runs_calls_off_what_starts_and_waits_for_both() {
    let mut world = World::with(State::Live);
    world.find("past");
    let starting = world.start("new");
    let checking = world.ask("past", restore());
    world.step(Input::Quit);
    let quit_at = world.now;
    let late = world.ask("s", send("more"));
    assert!(!world.board.has_quit());

    world.settle();
    assert!(world.board.has_quit() && world.processes.is_empty());
    assert_eq!(world.store[&"s".into()].rest, Rest::parked(quit_at, ParkCause::Quit));
    for caller in [starting, checking, late] {
        assert_eq!(world.reply(caller), Some(Err(Refusal::Quitting)));
    }
}

#[test]
fn a_message_that_the_agent_never_began_on_is_stored_however_the_process_ends() {
    let endings: [fn(&mut World); 3] = [
        |world| world.step(Input::Quit),
        |world| world.perform("s", Action::Close).unwrap(),
        |world| world.end(world.generation("s"), ExitStatus::Signal(9)),
    ];
    for end in endings {
        let mut world = World::with(State::Live);
        world.hear("s", AgentEvent::Holding(vec!["and this".into()]));
        end(&mut world);
        world.settle();
        assert_eq!(world.store[&"s".into()].unsent, ["and this"]);
    }
}

#[test]
fn whoever_waits_for_a_turn_hears_that_it_was_cut_short() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", Action::Send { text: "more".into(), wait: true });
    world.settle();
    world.end(world.generation("s"), ExitStatus::Signal(9));
    assert_eq!(world.reply(caller), Some(Err(Refusal::TurnCutShort)));
}
