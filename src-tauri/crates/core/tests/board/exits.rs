//! What becomes of a session when its process or Smoor ends.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::{AgentEvent, Choice, Exit, ExitStatus};
use smoor_core::board::{Action, Input};
use smoor_core::session::{CloseCause, InactiveState, ParkCause, Preference, State};
use smoor_core::{Refusal, Verified};

use crate::world::{OPEN_ELSEWHERE, World, asked, disk_full, restore, send, set};

fn crash(world: &mut World) {
    world.end(world.generation("s"), ExitStatus::Signal(9));
}

/// Creates a simulated board whose one session has crashed once and has been restarted.
fn reopened() -> World {
    let mut world = World::with(State::Idle);
    crash(&mut world);
    world.settle();
    world
}

#[track_caller]
fn assert_parked_with_the_error(world: &World) {
    assert_eq!(
        world.store[&"s".into()].inactive_state.park_cause(),
        Some(ParkCause::Crashed)
    );
    assert_eq!(
        (
            world.state("s"),
            world.session("s").error().is_some(),
            world.processes.len()
        ),
        (State::Parked, true, 0)
    );
}

#[test]
fn a_crash_is_reopened_once_with_its_cause_and_no_message_is_sent_again() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", asked("p"));
    let caller = world.ask("s", send("more"));
    crash(&mut world);
    assert!(matches!(
        world.reply(caller),
        Some(Err(Refusal::AgentRefused { .. }))
    ));
    world.settle();
    assert_eq!(
        (
            world.state("s"),
            world.session("s").prompts(),
            &world.process("s").commands[..]
        ),
        (State::Idle, &[][..], &[][..])
    );
    assert!(
        world
            .session("s")
            .error()
            .unwrap()
            .contains("signal 9 and printed \"last words\"")
    );
}

#[test]
fn a_crashed_session_gets_its_own_slot_back_before_the_queue_does() {
    let mut world = World::new(1);
    world.start("s");
    world.start("waiting");
    world.settle();
    crash(&mut world);
    world.prove(Ok(smoor_core::Verified::default()));
    assert_eq!(world.process("s").launch.id.as_str(), "s");
}

#[test]
fn a_second_crash_within_a_minute_closes_it_and_a_later_one_does_not() {
    let mut world = reopened();
    world.pass(std::time::Duration::from_secs(61));
    crash(&mut world);
    world.settle();
    assert_eq!(world.state("s"), State::Idle);
    crash(&mut world);
    world.settle();
    assert_eq!(
        world.store[&"s".into()].inactive_state.close_cause(),
        Some(CloseCause::Crashed)
    );
    assert_eq!(
        (
            world.session("s").title(),
            world.session("s").error().is_some()
        ),
        ("first", true)
    );
}

#[test]
fn a_second_crash_only_parks_a_session_that_is_pinned_unprovable_or_cannot_be_recorded() {
    let mut pinned = reopened();
    pinned.perform("s", set(Preference::Pinned(true))).unwrap();
    crash(&mut pinned);

    let mut unprovable = reopened();
    crash(&mut unprovable);
    unprovable.prove(Err(OPEN_ELSEWHERE));

    let mut unrecorded = reopened();
    crash(&mut unrecorded);
    unrecorded.write(Ok(()));
    unrecorded.prove(Ok(smoor_core::Verified::default()));
    for _ in 0..2 {
        unrecorded.write(Err(disk_full()));
    }

    for mut world in [pinned, unprovable, unrecorded] {
        world.settle();
        assert_parked_with_the_error(&world);
    }
}

#[test]
fn a_reopen_that_is_refused_leaves_it_parked() {
    let mut by_proof = World::with(State::Idle);
    crash(&mut by_proof);
    by_proof.prove(Err(OPEN_ELSEWHERE));

    let mut by_agent = World::with(State::Idle);
    crash(&mut by_agent);
    by_agent.prove(Ok(smoor_core::Verified::default()));
    crash(&mut by_agent);

    for mut world in [by_proof, by_agent] {
        world.settle();
        assert_parked_with_the_error(&world);
        assert!(world.session("s").refusal().is_some());
    }
}

#[test]
fn a_closed_row_that_cannot_be_written_is_tried_once_more() {
    for (second, state) in [(Ok(()), State::Closed), (Err(disk_full()), State::Idle)] {
        let mut world = World::with(State::Idle);
        let caller = world.ask("s", Action::Close);
        world.write(Err(disk_full()));
        world.write(second.clone());
        world.settle();
        assert_eq!(
            (
                world.reply(caller),
                world.state("s"),
                world.session("s").refusal()
            ),
            (Some(second.clone()), state, second.err().as_ref())
        );
    }
}

#[test]
fn an_agent_that_exits_with_zero_unasked_is_closed_with_a_warning_if_it_cannot_come_back() {
    let mut world = World::with(State::Idle);
    world.end(world.generation("s"), ExitStatus::Code(0));
    let closed = InactiveState::closed(world.now, CloseCause::Exited);
    world.write(Ok(()));
    let path = "/s.jsonl".into();
    world.prove(Err(Refusal::ReplyLost { path }));
    assert_eq!(
        (
            world.store[&"s".into()].inactive_state,
            world.session("s").verdict().unwrap().restorable
        ),
        (closed, false)
    );
}

#[test]
fn an_event_from_an_ended_process_does_not_touch_its_successor() {
    let mut world = World::with(State::Idle);
    let generation = world.generation("s");
    world.perform("s", Action::Park).unwrap();
    world.perform("s", restore()).unwrap();
    world.step(Input::AgentEvent {
        generation,
        event: asked("p"),
    });
    world.step(Input::ProcessExited {
        generation,
        exit: Exit {
            status: ExitStatus::Code(1),
            stderr: String::new(),
        },
    });
    assert_eq!(
        (world.state("s"), world.board.pool_usage().used),
        (State::Idle, 1)
    );
}

#[test]
fn a_clear_closes_the_conversation_and_the_process_goes_on_as_the_new_one() {
    let mut world = World::with(State::Live);
    let generation = world.generation("s");
    world.agent_reports("s", AgentEvent::Cleared("successor".into()));
    assert_eq!(
        world.session("s").inactive_state(),
        Some(InactiveState::closed(world.now, CloseCause::Cleared))
    );
    world.settle();
    assert_eq!(
        (
            world.generation("successor"),
            world.stored_state("successor")
        ),
        (generation, State::Parked)
    );
}

#[test]
fn an_agent_that_speaks_in_another_conversation_is_stopped() {
    let mut world = World::with(State::Live);
    world.agent_reports(
        "s",
        AgentEvent::TurnInfo {
            id: "blank".into(),
            model: "m".into(),
        },
    );
    world.settle();
    assert_eq!(world.state("s"), State::Parked);
    assert!(
        world
            .session("s")
            .error()
            .unwrap()
            .contains("it opened conversation blank")
    );
}

#[test]
fn a_quit_parks_what_runs_cancels_what_starts_and_waits_for_both() {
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
    assert_eq!(
        world.store[&"s".into()].inactive_state,
        InactiveState::parked(quit_at, ParkCause::Quit)
    );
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
        world.agent_reports("s", AgentEvent::UnsavedMessages(vec!["and this".into()]));
        end(&mut world);
        world.settle();
        assert_eq!(world.store[&"s".into()].unsent, ["and this".into()]);
    }
}

#[test]
fn whoever_waits_for_a_turn_hears_that_it_was_cut_short() {
    let mut world = World::with(State::Idle);
    let caller = world.ask(
        "s",
        Action::Send {
            message: "more".into(),
            wait: true,
        },
    );
    world.settle();
    world.end(world.generation("s"), ExitStatus::Signal(9));
    assert_eq!(world.reply(caller), Some(Err(Refusal::TurnCutShort)));
}

#[test]
fn an_exit_with_zero_in_mid_turn_is_a_crash() {
    let mut world = World::with(State::Live);
    world.end(world.generation("s"), ExitStatus::Code(0));
    world.settle();
    assert!(
        world.state("s") == State::Idle && world.session("s").error().unwrap().contains("code 0")
    );
}

#[test]
fn a_pinned_session_whose_agent_exits_is_parked() {
    let mut world = World::with(State::Idle);
    world.perform("s", set(Preference::Pinned(true))).unwrap();
    world.end(world.generation("s"), ExitStatus::Code(0));
    world.settle();
    assert_eq!(
        world.store[&"s".into()].inactive_state.park_cause(),
        Some(ParkCause::Exited)
    );
}

#[test]
fn a_choice_that_the_process_did_not_live_to_take_holds_for_the_next() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", set(Preference::Agent(Choice::Mode("strict".into()))));
    world.perform("s", Action::Park).unwrap();
    world.perform("s", send("two")).unwrap();
    assert_eq!(
        (
            world.reply(caller),
            world.process("s").launch.permission_mode.as_deref()
        ),
        (Some(Ok(())), Some("strict"))
    );
}

#[test]
fn a_clear_during_a_close_leaves_no_process_behind() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", Action::Close);
    world.agent_reports("s", AgentEvent::Cleared("successor".into()));
    world.settle();
    assert_eq!(
        (
            world.reply(caller),
            world.processes.len(),
            world.board.sessions().count()
        ),
        (Some(Ok(())), 0, 1)
    );
}

#[test]
fn a_close_that_is_being_written_goes_through_a_crash_or_a_quit() {
    let endings: [fn(&mut World); 2] = [crash, |world| world.step(Input::Quit)];
    for end in endings {
        let mut world = World::with(State::Idle);
        let caller = world.ask("s", Action::Close);
        end(&mut world);
        world.settle();
        assert_eq!(
            (world.reply(caller), world.stored_state("s")),
            (Some(Ok(())), State::Closed)
        );
    }
}

#[test]
fn a_quit_leaves_a_close_closed_and_does_not_wait_for_its_warning() {
    let mut world = World::with(State::Idle);
    let caller = world.ask("s", Action::Close);
    world.write(Ok(()));
    world.step(Input::Quit);
    world.advance(world.generation("s"));
    assert_eq!(
        (world.reply(caller), world.proofs.len(), world.state("s")),
        (Some(Ok(())), 0, State::Closed)
    );
}

#[test]
fn a_restore_whose_process_is_given_up_while_it_is_recorded_is_refused() {
    let mut world = World::with(State::Closed);
    let caller = world.ask("s", restore());
    world.prove(Ok(Verified::default()));
    world.advance(world.generation("s"));
    world.agent_reports("s", AgentEvent::Unusable(OPEN_ELSEWHERE));
    world.settle();
    assert_eq!(
        (world.reply(caller), world.stored_state("s")),
        (Some(Err(OPEN_ELSEWHERE)), State::Closed)
    );
}

#[test]
fn no_clock_runs_during_a_quit() {
    let mut world = World::with(State::Parked);
    world.step(Input::Quit);
    world.now += Duration::from_hours(100);
    world.step(Input::Tick);
    assert!(world.proofs.is_empty() && world.board.has_quit());
}
