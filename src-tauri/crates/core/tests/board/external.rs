//! Sessions that another program has open.

use pretty_assertions::assert_eq;
use smoor_core::agent::Choice;
use smoor_core::board::{Action, Input};
use smoor_core::session::{
    Activity, ActivitySource, Attention, CloseCause, ExternalExit, Facts, Holder, InactiveState,
    Location, Preference, SessionSummary, State, TurnFailure,
};
use smoor_core::{Spend, Verified};

use crate::world::{OPEN_ELSEWHERE, World, conversation, holder, restore, send, set, summary};

fn open(world: &mut World, activity: Activity) {
    world.open_externally("s", activity);
}

#[test]
fn an_external_session_is_live_or_idle_as_its_process_says_and_closes_when_that_ends() {
    let mut world = World::new(1);
    world.find("s");
    let seen = [
        Activity::Idle,
        Activity::Busy,
        Activity::Waiting(Attention::Permission),
        Activity::Busy,
        Activity::Idle,
    ]
    .map(|activity| {
        open(&mut world, activity);
        world.step(Input::Tick);
        (
            world.state("s"),
            world
                .session("s")
                .attention()
                .map(|(attention, _)| attention),
        )
    });
    let (live, idle) = (State::Live, State::Idle);
    let expected = [
        (idle, None),
        (live, None),
        (live, Some(Attention::Permission)),
        (live, None),
        (idle, Some(Attention::Finished)),
    ];
    assert_eq!(
        (
            seen,
            world.session("s").pid(),
            world.board.pool_usage().used
        ),
        (expected, Some(7), 0)
    );

    world.step(Input::ExternalProcessesListed(Vec::new()));
    let closed = InactiveState::closed(world.now, CloseCause::Exited);
    world.settle();
    assert_eq!(
        (
            world.store[&"s".into()].inactive_state,
            world.session("s").attention()
        ),
        (closed, None)
    );
}

#[test]
fn a_parked_session_that_is_opened_elsewhere_is_left_alone() {
    let mut world = World::with(State::Parked);
    open(&mut world, Activity::Idle);
    for action in [send("hello"), restore(), Action::Park, Action::Close] {
        assert_eq!(world.perform("s", action), Err(OPEN_ELSEWHERE));
    }
    assert!(world.session("s").is_external() && world.processes.is_empty());
}

#[test]
fn a_hosted_session_that_is_opened_elsewhere_warns_and_takes_no_message_until_that_ends() {
    let mut world = World::with(State::Idle);
    open(&mut world, Activity::Idle);
    assert!(world.session("s").error().unwrap().contains("process 7"));
    assert_eq!(world.perform("s", send("hello")), Err(OPEN_ELSEWHERE));
    let behind = world.generation("s");
    world.step(Input::ExternalProcessesListed(Vec::new()));
    assert_eq!(world.perform("s", send("hello")), Ok(()));
    assert_ne!(
        world.generation("s"),
        behind,
        "only a new process has what was said elsewhere"
    );
}

#[test]
fn a_live_session_warns_that_it_is_out_of_date_when_the_external_process_ends() {
    let mut world = World::with(State::Live);
    open(&mut world, Activity::Idle);
    world.step(Input::ExternalProcessesListed(Vec::new()));
    world.settle();
    assert!(
        world
            .session("s")
            .error()
            .unwrap()
            .contains("Park the session")
            && world.state("s") == State::Live
    );
}

#[test]
fn a_session_that_is_opened_elsewhere_while_it_wakes_is_sent_nothing() {
    let mut world = World::with(State::Parked);
    let caller = world.ask("s", send("hello"));
    world.prove(Ok(Verified::default()));
    open(&mut world, Activity::Idle);
    world.settle();
    assert_eq!(
        (world.reply(caller), &world.sent[..]),
        (Some(Err(OPEN_ELSEWHERE)), &["first".to_owned()][..])
    );
    assert!(world.session("s").error().unwrap().contains("process 7"));
}

#[test]
fn a_terminal_in_which_nothing_was_typed_leaves_no_card() {
    let mut world = World::new(1);
    open(&mut world, Activity::Idle);
    assert!(!world.session("s").is_listed());
    world.step(Input::ExternalProcessesListed(Vec::new()));
    assert!(!world.session("s").is_listed() && world.writes.is_empty());
}

#[test]
fn a_turn_that_an_earlier_process_left_open_is_not_running() {
    let mut world = World::new(1);
    let before = world.now;
    world.find("s");
    let (id, agent, started) = ("s".into(), "agent".into(), world.now);
    world.step(Input::ExternalProcessesListed(vec![Holder {
        agent,
        session: id,
        pid: Some(7),
        location: Location::Local,
        activity_source: ActivitySource::TranscriptSince(started),
    }]));
    let states = [before, world.now].map(|began| {
        let facts = Facts {
            open_turn: Some(began),
            begun: true,
            ..Facts::default()
        };
        let summary = SessionSummary {
            id: "s".into(),
            agent: "agent".into(),
            facts,
            spend: Spend::default(),
            cache_history: Default::default(),
            changed_at: None,
        };
        world.step(Input::SessionsScanned(vec![summary]));
        world.state("s")
    });
    assert_eq!(states, [State::Idle, State::Live]);
}

#[test]
fn an_external_session_is_lost_if_it_was_killed_or_ended_in_mid_turn() {
    let cases = [
        (&[Activity::Idle][..], true, false, CloseCause::Lost),
        (&[Activity::Busy], false, true, CloseCause::Lost),
        (
            &[Activity::Busy, Activity::Idle],
            false,
            true,
            CloseCause::Lost,
        ),
        (&[Activity::Busy], false, false, CloseCause::Exited),
        (&[Activity::Idle], false, true, CloseCause::Exited),
        (&[], true, false, CloseCause::Lost),
    ];
    for (activities, was_killed, lacks_reply, cause) in cases {
        let mut world = World::new(1);
        world.find("s");
        for activity in activities.iter() {
            open(&mut world, *activity);
        }
        world.step(Input::ExternalProcessExited(ExternalExit {
            session: "s".into(),
            was_killed,
            lacks_reply,
        }));
        let expected = InactiveState::closed(world.now, cause);
        world.step(Input::ExternalProcessesListed(Vec::new()));
        assert_eq!(
            world.session("s").inactive_state(),
            Some(expected),
            "{activities:?}"
        );
    }
}

#[test]
fn a_session_that_is_opened_elsewhere_during_its_proof_gets_no_second_process() {
    let mut world = World::with(State::Closed);
    let caller = world.ask("s", restore());
    open(&mut world, Activity::Idle);
    world.settle();
    assert_eq!(
        (world.reply(caller), world.processes.len()),
        (Some(Err(OPEN_ELSEWHERE)), 0)
    );
}

#[test]
fn a_pinned_session_is_parked_and_not_closed_when_its_terminal_ends() {
    let mut world = World::with(State::Parked);
    world.perform("s", set(Preference::Pinned(true))).unwrap();
    open(&mut world, Activity::Idle);
    world.step(Input::ExternalProcessesListed(Vec::new()));
    world.settle();
    assert_eq!(world.stored_state("s"), State::Parked);
}

#[test]
fn an_external_session_can_be_renamed_and_pinned_and_keeps_the_time_of_its_prompt() {
    let mut world = World::with(State::Parked);
    open(&mut world, Activity::Waiting(Attention::Question));
    let since = world.now;
    for action in [
        set(Preference::Name(Some("mine".into()))),
        set(Preference::Pinned(true)),
    ] {
        world.perform("s", action).unwrap();
    }
    open(&mut world, Activity::Waiting(Attention::Question));
    assert_eq!(
        world.session("s").attention(),
        Some((Attention::Question, since))
    );
}

#[test]
fn the_next_external_turn_clears_the_result_of_the_last() {
    let mut world = World::with(State::Parked);
    for activity in [Activity::Busy, Activity::Idle, Activity::Busy] {
        open(&mut world, activity);
    }
    assert_eq!(world.session("s").attention(), None);
}

#[test]
fn after_a_restart_too_the_chosen_model_is_dropped_from_the_store_once_it_is_open_elsewhere() {
    let mut world = World::with(State::Parked);
    world
        .perform("s", set(Preference::Agent(Choice::Model("large".into()))))
        .unwrap();
    let mut world = world.restarted(1);
    open(&mut world, Activity::Idle);
    world.settle();
    assert_eq!(world.store[&"s".into()].preferences.model, None);
}

#[test]
fn a_background_shell_keeps_it_live_after_its_turn_has_finished() {
    let mut world = World::new(1);
    world.find("s");
    open(&mut world, Activity::Busy);
    open(&mut world, Activity::Background);
    world.step(Input::Tick);
    let session = world.session("s");
    assert_eq!(
        (session.state(), session.in_turn(), session.background()),
        (State::Live, false, 1)
    );
    assert_eq!(
        session.attention().map(|(attention, _)| attention),
        Some(Attention::Finished)
    );
    open(&mut world, Activity::Idle);
    assert_eq!(
        (world.state("s"), world.session("s").background()),
        (State::Idle, 0)
    );
}

fn scan_failure(world: &mut World, is_usage_limit: bool) {
    let facts = Facts {
        turn_failure: Some(TurnFailure::new("Overloaded", is_usage_limit)),
        ..conversation()
    };
    world.scan(summary("s", facts));
}

fn result(world: &World) -> (Option<Attention>, Option<&str>) {
    let session = world.session("s");
    (session.attention().map(|(kind, _)| kind), session.error())
}

#[test]
fn a_failed_external_turn_is_never_announced_as_finished_although_the_scan_comes_second() {
    for (is_usage_limit, attention) in [(false, Attention::Error), (true, Attention::Limit)] {
        let mut world = World::new(1);
        world.find("s");
        open(&mut world, Activity::Busy);
        open(&mut world, Activity::Idle);
        assert_eq!(result(&world), (None, None));
        scan_failure(&mut world, is_usage_limit);
        assert_eq!(result(&world), (Some(attention), Some("Overloaded")));
    }
}

#[test]
fn a_failure_that_is_scanned_late_corrects_the_result_unless_the_user_has_seen_it() {
    for (is_seen, expected) in [(false, Some(Attention::Error)), (true, None)] {
        let mut world = World::new(1);
        world.find("s");
        open(&mut world, Activity::Busy);
        open(&mut world, Activity::Idle);
        world.step(Input::Tick);
        assert_eq!(result(&world), (Some(Attention::Finished), None));
        if is_seen {
            world.perform("s", Action::Acknowledge).unwrap();
        }
        scan_failure(&mut world, false);
        assert_eq!(result(&world).0, expected);
    }
}

#[test]
fn a_failure_does_not_turn_into_a_finish_when_the_user_writes_again() {
    let mut world = World::new(1);
    world.find("s");
    open(&mut world, Activity::Busy);
    open(&mut world, Activity::Idle);
    scan_failure(&mut world, false);
    world.scan(summary("s", conversation()));
    assert_eq!(result(&world), (Some(Attention::Error), Some("Overloaded")));
}

#[test]
fn a_failed_turn_that_only_the_transcript_shows_is_announced_at_once() {
    let mut world = World::new(1);
    let source = ActivitySource::TranscriptSince(world.now);
    world.step(Input::ExternalProcessesListed(vec![holder("s", source)]));
    let in_turn = Facts {
        open_turn: Some(world.now),
        ..conversation()
    };
    world.scan(summary("s", in_turn));
    scan_failure(&mut world, false);
    assert_eq!(result(&world), (Some(Attention::Error), Some("Overloaded")));
}
