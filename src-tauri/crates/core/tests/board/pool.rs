//! The size of the pool, eviction, and the queue of messages that wait for a slot.

use std::time::Duration;

use pretty_assertions::assert_eq;
use smoor_core::agent::AgentEvent;
use smoor_core::board::{Action, Input, Limits, Session};
use smoor_core::session::{Attention, ParkCause, Phase, Preference, State, WaitsFor};
use smoor_core::{Refusal, Verified};

use crate::world::{IDLE, OPEN_ELSEWHERE, World, disk_full, restore, send, set};

fn states<const N: usize>(world: &World, ids: [&str; N]) -> [State; N] {
    ids.map(|id| world.state(id))
}

/// Creates a simulated board whose pool has room for one process, which the live session "s" is
/// using.
fn full() -> World {
    let mut world = World::new(1);
    world.find("past");
    world.idle(&["parked"]);
    world.start("s");
    world.settle();
    world.sent.clear();
    world
}

fn queued(world: &World, id: &str) -> Vec<(String, WaitsFor)> {
    world
        .session(id)
        .queued_messages()
        .map(|message| (message.text, message.waits_for))
        .collect()
}

#[test]
fn a_slot_is_freed_only_after_the_reap() {
    let mut world = full();
    world.ask("s", Action::Close);
    world.write(Ok(()));
    let caller = world.ask("past", restore());
    world.prove(Ok(Verified::default()));
    assert_eq!(
        (
            world.reply(caller),
            world.processes.len(),
            world.board.pool_usage().used
        ),
        (None, 1, 1)
    );
    world.settle();
    assert_eq!(
        (world.reply(caller), world.state("past")),
        (Some(Ok(())), State::Idle)
    );
}

#[test]
fn the_least_recently_used_idle_session_is_parked_and_still_shows_that_it_finished() {
    let mut world = World::new(3);
    world.idle(&["a", "b", "c"]);
    world.perform("a", send("again")).unwrap();
    world.agent_reports("a", IDLE);
    world.idle(&["d"]);
    assert_eq!(
        states(&world, ["a", "b", "c", "d"]),
        [State::Idle, State::Parked, State::Idle, State::Idle]
    );
    assert_eq!(
        world.session("b").inactive_state().unwrap().park_cause(),
        Some(ParkCause::Evicted)
    );
    assert_eq!(
        world.session("b").attention().unwrap().0,
        Attention::Finished
    );
}

#[test]
fn a_viewed_session_is_spared_longer_and_a_pinned_one_longest() {
    let mut world = World::new(3);
    world.idle(&["pinned"]);
    world
        .perform("pinned", set(Preference::Pinned(true)))
        .unwrap();
    world.idle(&["viewed"]);
    world.step(Input::ViewChanged {
        id: "viewed".into(),
        is_viewed: true,
    });
    world.idle(&["other"]);
    for (newcomer, parked) in [("1", 1), ("2", 2), ("3", 3)] {
        world.start(newcomer);
        world.settle();
        let expected = [0, 1, 2].map(|index| {
            if index < parked {
                State::Parked
            } else {
                State::Idle
            }
        });
        assert_eq!(states(&world, ["other", "viewed", "pinned"]), expected);
    }
}

#[test]
fn an_eviction_candidate_that_fails_any_check_stays_up_says_why_and_yields_to_the_next() {
    let failures: [fn(&mut World); 4] = [
        |world| world.agent_reports("a", AgentEvent::Probed { has_work: true }),
        |world| world.pass_in_silence(Duration::from_secs(11)),
        |world| {
            world.advance(world.generation("a"));
            assert_eq!(world.proofs[0].1.last_reply, ["its last reply"]);
            world.prove(Err(Refusal::ReplyNotSaved));
        },
        |world| {
            world.advance(world.generation("a"));
            world.prove(Ok(Verified::default()));
            world.write(Err(disk_full()));
        },
    ];
    for fail in failures {
        let mut world = World::new(2);
        world.idle(&["a", "b"]);
        world.agent_reports("a", AgentEvent::ReplyMarker(vec!["its last reply".into()]));
        world.settle();
        world.start("c");
        fail(&mut world);
        world.settle();
        assert_eq!(
            states(&world, ["a", "b", "c"]),
            [State::Idle, State::Parked, State::Live]
        );
        assert!(world.session("a").refusal().is_some());
    }
}

#[test]
fn a_busy_eviction_candidate_is_asked_again_after_ever_longer_delays() {
    let mut world = World::new(1);
    world.idle(&["a"]);
    world.start("b");
    let mut waits = Vec::new();
    for _ in 0..4 {
        world.agent_reports("a", AgentEvent::Probed { has_work: true });
        let failed_at = world.awake;
        while world.session("a").phase().is_none() {
            world.step(Input::Tick);
        }
        waits.push((world.awake - failed_at).as_secs());
    }
    world.settle();
    assert_eq!(
        (waits, states(&world, ["a", "b"])),
        (vec![2, 4, 8, 16], [State::Parked, State::Live])
    );
}

#[test]
fn background_work_that_only_the_check_finds_keeps_a_session_up() {
    let mut world = World::new(1);
    world.idle(&["a"]);
    world.start("b");
    world.agent_reports("a", AgentEvent::Idle { background: 1 });
    world.settle();
    assert_eq!(
        (world.state("a"), world.session("b").phase()),
        (State::Live, Some(Phase::Queued))
    );
}

#[test]
fn a_message_to_the_eviction_candidate_cancels_its_eviction() {
    let mut world = World::new(1);
    world.idle(&["a"]);
    let process = world.generation("a");
    world.start("b");
    world.perform("a", send("wait")).unwrap();
    assert_eq!(
        (world.generation("a"), world.session("b").phase()),
        (process, Some(Phase::Queued))
    );
}

#[test]
fn with_nothing_to_evict_messages_are_stored_before_the_reply_and_sent_in_order_of_arrival() {
    let mut world = full();
    let first = world.ask("parked", send("one"));
    world.prove(Ok(Verified::default()));
    assert_eq!(world.reply(first), None);
    world.settle();
    assert_eq!(
        (world.reply(first), &world.store[&"parked".into()].queued),
        (Some(Ok(())), &vec!["one".into()])
    );
    world.start_saying("new", "three");
    world.perform("parked", send("two")).unwrap();
    assert_eq!(
        (
            world.board.pool_usage().waiting,
            world.state("new"),
            world.sent.len()
        ),
        (3, State::Parked, 0)
    );

    world.agent_reports("s", IDLE);
    world.settle();
    assert_eq!(world.sent, ["one", "two"]);
    world.agent_reports("parked", IDLE);
    world.settle();
    assert_eq!(
        (world.sent.join(" "), world.board.pool_usage().waiting),
        ("one two three".into(), 0)
    );
    assert!(
        world
            .store
            .values()
            .all(|record| record.queued.is_empty() && !record.is_new)
    );
}

#[test]
fn a_session_that_has_waited_is_proved_again_and_its_message_given_back_if_that_fails() {
    let mut world = full();
    let waiting = world.ask(
        "parked",
        Action::Send {
            message: "one".into(),
            wait: true,
        },
    );
    world.settle();
    world.ask("s", Action::Close);
    world.write(Ok(()));
    world.advance(world.generation("s"));
    world.prove(Ok(Verified::default()));
    assert_eq!(world.reply(waiting), None);
    world.prove(Err(OPEN_ELSEWHERE));
    world.settle();
    assert_eq!(
        (world.reply(waiting), world.processes.len()),
        (Some(Err(OPEN_ELSEWHERE)), 0)
    );
    assert_eq!(world.store[&"parked".into()].queued, ["one".into()]);
    assert_eq!(queued(&world, "parked")[0].1, WaitsFor::Confirmation);
}

#[test]
fn a_restore_with_no_message_does_not_wait_and_a_doomed_one_evicts_nobody() {
    let mut world = full();
    assert_eq!(
        world.perform("past", restore()),
        Err(Refusal::PoolFull { cap: 1 })
    );
    world.agent_reports("s", IDLE);
    world.ask("past", restore());
    world.prove(Err(OPEN_ELSEWHERE));
    world.settle();
    assert_eq!(states(&world, ["s", "past"]), [State::Idle, State::Closed]);
}

#[test]
fn a_message_that_cannot_be_stored_is_refused_and_never_sent() {
    let mut world = full();
    let caller = world.start_saying("new", "one");
    world.write(Err(disk_full()));
    world.agent_reports("s", IDLE);
    world.settle();
    assert_eq!(
        (
            world.reply(caller),
            world.sent.len(),
            world.board.get(&"new".into()).is_none()
        ),
        (Some(Err(disk_full())), 0, true)
    );
}

#[test]
fn a_withdrawn_message_is_never_sent_and_takes_a_session_that_never_began_with_it() {
    let mut world = full();
    world.perform("parked", send("one")).unwrap();
    world.start_saying("new", "two");
    world.settle();
    for id in ["parked", "new"] {
        world.perform(id, Action::Withdraw).unwrap();
    }
    assert_eq!(world.withdrawn, ["one", "two"]);
    world.agent_reports("s", IDLE);
    world.settle();
    assert_eq!(
        (
            world.sent.len(),
            world.state("s"),
            world.store.contains_key(&"new".into())
        ),
        (0, State::Idle, false)
    );
    assert_eq!(
        (
            world.session("parked").phase(),
            world.board.pool_usage().waiting
        ),
        (None, 0)
    );
}

#[test]
fn after_a_quit_or_a_kill_a_message_is_sent_only_once_the_user_confirms() {
    for quits in [true, false] {
        let mut world = full();
        world.perform("parked", send("one")).unwrap();
        world.start_saying("new", "two");
        world.settle();
        if quits {
            world.step(Input::Quit);
            world.settle();
        }
        let mut world = world.restarted(4);
        world.pass(Duration::from_hours(100));
        world.perform("parked", send("fresh")).unwrap();
        assert_eq!(
            (queued(&world, "parked"), &world.sent),
            (
                vec![("one".into(), WaitsFor::Confirmation)],
                &vec!["fresh".to_owned()]
            )
        );
        assert_eq!(world.perform("new", restore()), Err(Refusal::NotBegun));
        for id in ["parked", "new", "new"] {
            world.perform(id, Action::Confirm).unwrap();
        }
        assert_eq!(world.sent, ["fresh", "one", "two"]);
    }
}

#[test]
fn a_lowered_cap_takes_effect_as_sessions_fall_idle_and_a_raised_one_at_once() {
    let mut world = World::new(3);
    for id in ["a", "b", "c"] {
        world.start(id);
    }
    world.settle();
    world.step(Input::LimitsChanged(Limits {
        max_processes: 1,
        ..Limits::default()
    }));
    let used = ["a", "b", "c"].map(|id| {
        world.agent_reports(id, IDLE);
        world.settle();
        world.board.pool_usage().used
    });
    assert_eq!(used, [2, 1, 1]);

    let mut world = full();
    world.perform("parked", send("one")).unwrap();
    world.step(Input::LimitsChanged(Limits::default()));
    world.settle();
    assert_eq!(world.sent, ["one"]);
}

#[test]
fn starts_are_spread_out() {
    let mut world = World::new(2);
    world.start("a");
    world.awake -= Duration::from_secs(1);
    world.start("b");
    assert_eq!(
        (world.processes.len(), world.board.deadline(world.clocks())),
        (1, Some(Duration::from_millis(1_250)))
    );
    world.step(Input::Tick);
    assert_eq!(world.processes.len(), 2);
}

#[test]
fn an_interrupt_gives_a_waiting_message_back_and_it_stays_until_it_is_sent_again() {
    let mut world = full();
    world.perform("parked", send("one")).unwrap();
    world.perform("parked", Action::Interrupt).unwrap();
    world.step(Input::LimitsChanged(Limits::default()));
    world.perform("parked", send("two")).unwrap();
    assert_eq!(
        (
            world.session("parked").unsent_messages(),
            world.sent.contains(&"one".into())
        ),
        (&["one".into()][..], false)
    );
    world.perform("parked", send("one")).unwrap();
    assert!(world.session("parked").unsent_messages().is_empty());
}

#[test]
fn a_message_that_has_just_got_its_slot_can_still_be_withdrawn() {
    for phase in [Phase::Checking, Phase::Starting] {
        let mut world = full();
        world.perform("parked", send("one")).unwrap();
        world.ask("s", Action::Close);
        world.write(Ok(()));
        world.advance(world.generation("s"));
        while world.session("parked").phase() != Some(phase) {
            world.prove(Ok(Verified::default()));
        }
        assert_eq!(queued(&world, "parked").len(), 1);
        world.perform("parked", Action::Withdraw).unwrap();
        assert_eq!(
            (
                world.sent.len(),
                world.state("parked"),
                world.session("parked").unsent_messages()
            ),
            (0, State::Parked, &[][..])
        );
        assert_eq!(world.withdrawn, ["one"]);
    }
}

#[test]
fn a_new_session_that_has_just_got_its_slot_hands_back_its_withdrawn_message() {
    let mut world = full();
    world.start_saying("new", "one");
    world.settle();
    world.ask("s", Action::Close);
    world.write(Ok(()));
    world.advance(world.generation("s"));
    assert_ne!(world.session("new").phase(), Some(Phase::Queued));
    world.perform("new", Action::Withdraw).unwrap();
    assert_eq!(world.withdrawn, ["one"]);
    assert_eq!(world.sent.len(), 0);
}

#[test]
fn a_close_or_an_interrupt_cancels_a_wake_that_is_still_being_proved() {
    for (action, state) in [
        (Action::Close, State::Closed),
        (Action::Interrupt, State::Parked),
    ] {
        let mut world = World::with(State::Parked);
        let writer = world.ask("s", send("two"));
        world.perform("s", action).unwrap();
        assert_eq!(
            (world.reply(writer), world.state("s")),
            (Some(Err(Refusal::CalledOff)), state)
        );
        assert_eq!((world.sent.len(), world.processes.len()), (1, 0));
    }
}

#[test]
fn a_withdrawal_with_nothing_in_the_queue_leaves_a_restore_alone() {
    let mut world = World::with(State::Closed);
    let caller = world.ask("s", restore());
    world.prove(Ok(Verified::default()));
    world.perform("s", Action::Withdraw).unwrap();
    assert_eq!(
        (world.reply(caller), world.state("s")),
        (Some(Ok(())), State::Idle)
    );
}

#[test]
fn a_new_queued_session_keeps_its_place_when_restored_and_is_removed_when_closed() {
    let mut world = full();
    world.start("new");
    world.settle();
    assert_eq!(
        (
            world.perform("new", restore()),
            world.session("new").phase()
        ),
        (Ok(()), Some(Phase::Queued))
    );
    let (close, late) = (
        world.ask("new", Action::Close),
        world.ask("new", send("late")),
    );
    world.settle();
    assert_eq!(
        (world.reply(close), world.reply(late)),
        (Some(Ok(())), Some(Err(Refusal::NeverBegan)))
    );
    assert!(!world.store.contains_key(&"new".into()));
}

#[test]
fn the_count_of_waiting_messages_has_those_behind_a_wake() {
    let mut world = World::with(State::Parked);
    for text in ["one", "two", "three"] {
        world.ask("s", send(text));
    }
    assert_eq!(world.board.pool_usage().waiting, 3);
}

#[test]
fn a_request_that_removes_a_new_session_is_answered_with_its_last_card() {
    let cases = [
        (Action::Close, true),
        (Action::Withdraw, true),
        (Action::Close, false),
    ];
    for (action, is_queued) in cases {
        let mut world = if is_queued { full() } else { World::new(1) };
        world.start_saying("new", "one");
        if is_queued {
            world.settle();
        }
        let caller = world.ask("new", action);
        world.settle();

        let card = Session::from_record(world.removed[&caller].clone());
        assert_eq!(
            (card.state(), card.is_new(), card.title()),
            (State::Closed, true, "one")
        );
        assert_eq!(card.queued_messages().count(), 0);
        assert!(world.board.get(&"new".into()).is_none());
    }
}

#[test]
fn queued_sessions_are_numbered_in_the_order_in_which_they_start() {
    let mut world = World::new(1);
    for id in ["live", "c", "b", "a"] {
        world.start(id);
        world.settle();
    }
    let position = |world: &World, id| world.session(id).queue_position();
    assert_eq!(
        ["live", "c", "b", "a"].map(|id| position(&world, id)),
        [None, Some(1), Some(2), Some(3)]
    );

    world.perform("b", Action::Withdraw).unwrap();
    assert_eq!(position(&world, "a"), Some(2));
    world.perform("live", Action::Close).unwrap();
    assert_eq!(
        (
            world.state("c"),
            position(&world, "c"),
            position(&world, "a")
        ),
        (State::Live, None, Some(1))
    );
}
