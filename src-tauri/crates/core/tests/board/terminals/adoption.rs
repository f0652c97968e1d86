//! Moving an external session into Smoor when its process exits.

use pretty_assertions::assert_eq;
use smoor_core::RefusalCode;
use smoor_core::board::{Action, Input};
use smoor_core::session::{Activity, Interface, ParkCause, State};

use super::missing;
use crate::world::World;

const NO_HOLDERS: Input = Input::ExternalProcessesListed(Vec::new());

/// Returns a simulated board whose external session, "s", is to be adopted.
fn adopting() -> World {
    let mut world = World::new(1);
    world.find("s");
    assert_eq!(
        world.refusal_code("s", Action::AdoptOnExit(true)),
        RefusalCode::NotExternal
    );
    world.open_externally("s", Activity::Idle);
    world.perform("s", Action::AdoptOnExit(true)).unwrap();
    assert!(world.session("s").adopts_on_exit());
    world
}

#[test]
fn a_session_is_adopted_once_even_if_it_exits_while_smoor_is_not_running() {
    for mut world in [adopting(), adopting().restarted(1)] {
        world.find("s");
        world.step(NO_HOLDERS);
        world.settle();
        assert_eq!(
            (
                world.park_cause("s"),
                world.session("s").interface(),
                world.processes.len()
            ),
            (Some(ParkCause::Adopted), Interface::Terminal, 0)
        );
        assert_eq!(world.stored_state("s"), State::Parked);

        world.open_externally("s", Activity::Idle);
        world.step(NO_HOLDERS);
        world.settle();
        assert_eq!(world.state("s"), State::Closed);
    }
}

#[test]
fn a_session_that_fails_its_proof_is_closed_with_the_reason() {
    let mut world = adopting();
    world.step(NO_HOLDERS);
    world.prove(Err(missing()));
    assert_eq!(
        (world.state("s"), world.session("s").refusal()),
        (State::Closed, Some(&missing()))
    );
}

#[test]
fn an_adoption_can_be_cancelled() {
    let mut world = adopting();
    world.perform("s", Action::AdoptOnExit(false)).unwrap();
    world.step(NO_HOLDERS);
    world.settle();
    assert_eq!(
        (world.state("s"), world.session("s").interface()),
        (State::Closed, Interface::Chat)
    );
}
