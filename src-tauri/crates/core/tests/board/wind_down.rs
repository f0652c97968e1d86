//! How an engine ends by itself: without a client, or after a request to quit when idle.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::AgentEvent;
use smoor_core::board::Input;
use smoor_core::session::{Hold, ParkCause, Preference, State};

use crate::world::{IDLE, OPEN_ELSEWHERE, World, asked, set};

const A_WHILE: Duration = Duration::from_secs(60);

#[test]
fn each_session_is_parked_as_it_finishes_and_then_the_board_quits() {
    for reason in [Input::Unattended(true), Input::QuitWhenIdle] {
        let mut world = World::with(State::Live);
        world.idle(&["idle", "pinned"]);
        world
            .perform("pinned", set(Preference::Pinned(true)))
            .unwrap();
        world.step(reason);
        world.pass(A_WHILE);
        assert_eq!(
            ["s", "idle", "pinned"].map(|id| world.state(id)),
            [State::Live, State::Parked, State::Parked]
        );
        assert!(!world.board.is_quitting());

        world.agent_reports("s", IDLE);
        world.pass(A_WHILE);
        let cause = world.session("s").inactive_state().unwrap().park_cause();
        assert_eq!(cause, Some(ParkCause::Quit));
        assert!(world.board.has_quit());
    }
}

#[test]
fn a_new_session_cancels_a_request_to_quit_when_idle() {
    let mut world = World::with(State::Live);
    world.step(Input::QuitWhenIdle);
    world.idle(&["new"]);
    assert!(!world.board.quits_when_idle());

    world.agent_reports("s", IDLE);
    world.pass(A_WHILE);
    assert_eq!(["s", "new"].map(|id| world.state(id)), [State::Idle; 2]);
}

#[test]
fn background_work_and_an_open_prompt_keep_the_engine_running() {
    for event in [AgentEvent::Idle { background: 1 }, asked("p")] {
        let mut world = World::with(State::Live);
        world.agent_reports("s", event);
        world.step(Input::Unattended(true));
        world.pass(A_WHILE);
        assert_eq!(world.state("s"), State::Live);
        assert!(!world.board.is_quitting());
    }
}

#[test]
fn an_idle_session_with_a_hold_keeps_running_until_the_hold_ends() {
    let mut world = World::with(State::Idle);
    world.agent_reports("s", AgentEvent::Holds(vec![Hold::UnsentDraft]));
    world.step(Input::Unattended(true));
    world.pass(A_WHILE);
    assert_eq!(world.state("s"), State::Idle);
    assert_eq!(world.board.pool_usage().held, 1);

    world.agent_reports("s", AgentEvent::Holds(Vec::new()));
    world.pass(A_WHILE);
    assert!(world.board.has_quit());
}

#[test]
fn a_session_that_fails_its_proof_keeps_running_until_a_later_proof_passes() {
    let mut world = World::with(State::Idle);
    world.step(Input::QuitWhenIdle);
    assert!(world.tick_before(world.awake + A_WHILE));
    world.agent_reports("s", AgentEvent::Probed { has_work: false });
    world.prove(Err(OPEN_ELSEWHERE));
    world.step(Input::Tick);
    assert_eq!(world.state("s"), State::Idle);
    assert!(!world.board.is_quitting());
    world.pass(A_WHILE);
    assert!(world.board.has_quit());
}

#[test]
fn a_client_that_returns_in_time_keeps_everything_running_unless_a_quit_was_requested() {
    for state in [State::Idle, State::Parked] {
        let mut world = World::with(state);
        for _ in 0..3 {
            world.step(Input::Unattended(true));
            world.pass(Duration::from_secs(4));
            world.step(Input::Unattended(false));
        }
        world.pass(A_WHILE);
        assert_eq!(world.state("s"), state);
        assert!(!world.board.is_quitting());

        world.step(Input::QuitWhenIdle);
        world.step(Input::Unattended(false));
        world.pass(A_WHILE);
        assert!(world.board.has_quit());
    }
}
