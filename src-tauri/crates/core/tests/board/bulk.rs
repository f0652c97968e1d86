//! Parking all idle sessions, and restoring all lost sessions.

use jiff::Timestamp;
use pretty_assertions::assert_eq;
use smoor_core::Refusal;
use smoor_core::board::{BulkAction, Input};
use smoor_core::session::{Activity, ExternalExit, Facts, Preference, State};

use crate::world::{World, conversation, set, summary};

/// Adds a closed session to the simulated board. The session was last used at `second`, in a
/// terminal that has since ended.
fn add_exited(world: &mut World, id: &str, second: i64, was_killed: bool) {
    let facts = Facts {
        folder: Some("/shop".into()),
        last_activity: Timestamp::from_second(second).ok(),
        ..conversation()
    };
    world.scan(summary(id, facts));
    world.step(Input::ExternalProcessExited(ExternalExit {
        session: id.into(),
        was_killed,
        lacks_reply: false,
    }));
    world.settle();
}

#[test]
fn park_idle_takes_only_hosted_idle_unpinned_sessions_and_reports_each_outcome() {
    let mut world = World::new(4);
    world.idle(&["a", "b", "pinned"]);
    world
        .perform("pinned", set(Preference::Pinned(true)))
        .unwrap();
    world.start("live");
    world.find("external");
    world.open_externally("external", Activity::Idle);
    world.settle();

    let caller = world.ask_many(BulkAction::ParkIdle);
    world.prove(Err(Refusal::ReplyNotSaved));
    assert!(
        world.bulk_replies.is_empty(),
        "one session has yet to finish"
    );
    world.settle();

    let outcomes = [
        ("a".into(), Err(Refusal::ReplyNotSaved)),
        ("b".into(), Ok(())),
    ];
    assert_eq!(world.bulk_replies[&caller], outcomes);
    assert_eq!(
        ["a", "b"].map(|id| world.state(id)),
        [State::Idle, State::Parked]
    );
}

#[test]
fn the_latest_lost_sessions_get_the_free_slots_and_nothing_is_evicted_for_the_others() {
    let mut world = World::new(2);
    world.idle(&["running"]);
    add_exited(&mut world, "earlier", 1, true);
    add_exited(&mut world, "latest", 2, true);
    add_exited(&mut world, "not lost", 3, false);

    let caller = world.ask_many(BulkAction::RestoreLost);
    world.settle();

    let outcomes = [("latest".into(), Ok(())), ("earlier".into(), Ok(()))];
    assert_eq!(world.bulk_replies[&caller], outcomes);
    assert_eq!(
        ["running", "latest", "earlier", "not lost"].map(|id| world.state(id)),
        [State::Idle, State::Idle, State::Parked, State::Closed]
    );
}

#[test]
fn restoring_more_sessions_than_there_are_slots_parks_the_rest() {
    let mut world = World::new(2);
    let ids = ["a", "b", "c", "d", "e"];
    for (id, second) in ids.into_iter().zip(1..) {
        add_exited(&mut world, id, second, false);
    }

    let caller = world.ask_many(BulkAction::Restore {
        ids: ids.map(Into::into).into(),
        parked: false,
    });
    world.settle();

    let outcomes = &world.bulk_replies[&caller];
    assert!(outcomes.iter().all(|(_, outcome)| outcome.is_ok()));
    let (idle, parked) = (State::Idle, State::Parked);
    assert_eq!(
        ids.map(|id| world.state(id)),
        [parked, parked, parked, idle, idle]
    );
}

#[test]
fn a_bulk_action_that_takes_no_session_is_answered_at_once() {
    let mut world = World::with(State::Live);
    for action in [BulkAction::ParkIdle, BulkAction::RestoreLost] {
        let caller = world.ask_many(action);
        assert_eq!(world.bulk_replies[&caller], []);
    }
}
