//! What a card says that its agent is doing.

use pretty_assertions::assert_eq;
use smoor_core::activity::ActivityEvent::{
    AwaitingCommand, Ended, Plan, Requested, Started, TurnStarted,
};
use smoor_core::activity::ActivityKind::{
    Command, Editing, Retrying, Subagents, Thinking, Writing,
};
use smoor_core::activity::{
    ActivityEvent, ActivityKind, ActivityTracker, AgentAction, CurrentActivity, PlanChange,
};
use smoor_core::agent::{AgentEvent, Answer};
use smoor_core::board::{Action, Input};
use smoor_core::conversation::TodoStatus;
use smoor_core::notices::Notice;
use smoor_core::session::{Activity, Attention, ExternalDetails, State};

use crate::world::{IDLE, World, asked, billed, send};

impl World {
    fn does(&mut self, event: ActivityEvent) {
        self.agent_reports("s", AgentEvent::Activity(event));
    }

    fn activity(&self) -> CurrentActivity {
        self.session("s").activity().unwrap()
    }

    #[track_caller]
    fn assert_shows(&self, kind: ActivityKind, detail: Option<&str>) {
        let activity = self.activity();
        assert_eq!((activity.kind, activity.detail.as_deref()), (kind, detail));
    }
}

#[test]
fn the_newest_action_is_shown_in_one_short_line_until_it_or_the_turn_ends() {
    let mut world = World::with(State::Live);
    world.assert_shows(Thinking, None);

    world.does(Started(AgentAction::new("1", Command, "make\n  test")));
    let started_at = world.now;
    world.does(Started(AgentAction::new("2", Editing, "/shop/src/cart.rs")));
    world.assert_shows(Editing, Some("src/cart.rs"));

    world.does(Ended("2".into()));
    world.assert_shows(Command, Some("make test"));
    assert_eq!(world.activity().since, started_at);

    world.does(Started(AgentAction::new("3", Command, &"x".repeat(9_000))));
    assert_eq!(world.activity().detail.unwrap().chars().count(), 101);

    world.agent_reports("s", IDLE);
    assert_eq!(world.session("s").activity(), None);
    world.perform("s", send("next")).unwrap();
    world.assert_shows(Thinking, None);
}

#[test]
fn calls_that_were_requested_together_are_shown_in_turn_and_subagents_together() {
    let mut world = World::with(State::Live);
    world.does(Requested(AgentAction::new("1", Command, "make")));
    world.does(Requested(AgentAction::new("2", Command, "make test")));
    world.does(Requested(AgentAction::new("3", Subagents, "review")));
    world.does(Requested(AgentAction::new("4", Subagents, "measure")));
    world.assert_shows(Command, Some("make"));

    world.does(Ended("1".into()));
    world.assert_shows(Command, Some("make test"));
    assert_eq!(world.activity().since, world.now);

    world.does(Ended("2".into()));
    world.assert_shows(Subagents, Some("review, measure"));
}

#[test]
fn a_wait_for_more_output_continues_the_latest_command() {
    let mut world = World::with(State::Live);
    world.does(Requested(AgentAction::new("1", Command, "make")));
    let started_at = world.now;
    world.does(Ended("1".into()));
    world.does(AwaitingCommand("2".into()));
    world.assert_shows(Command, Some("make"));
    assert_eq!(world.activity().since, started_at);
    world.does(Ended("2".into()));
    world.assert_shows(Thinking, None);
}

#[test]
fn the_time_spent_at_a_prompt_is_not_part_of_an_action() {
    let mut world = World::with(State::Live);
    world.does(Requested(AgentAction::new("1", Command, "make")));
    world.agent_reports("s", asked("p"));
    assert_eq!(world.session("s").activity(), None);

    let allow = Action::Answer {
        prompt: None,
        answer: Answer::Allow,
        wait: false,
    };
    world.ask("s", allow);
    world.assert_shows(Command, Some("make"));
    assert_eq!(world.activity().since, world.now);
}

#[test]
fn retries_are_shown_from_the_first_failure_until_the_model_answers() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", AgentEvent::Notice(Notice::retry("Retry 1")));
    let failed_at = world.now;
    world.agent_reports("s", AgentEvent::Notice(Notice::retry("Retry 2")));
    world.assert_shows(Retrying, Some("Retry 2"));
    assert_eq!(world.activity().since, failed_at);

    world.agent_reports("s", billed(1));
    world.assert_shows(Thinking, None);
}

#[test]
fn a_plans_step_is_shown_only_in_a_turn_that_works_on_the_plan() {
    let set = |id: &str, status| {
        let id = id.to_owned();
        Plan(PlanChange::StatusChanged { id, status })
    };
    let add = |id: &str| {
        let (id, text) = (id.to_owned(), format!("Step {id}"));
        Plan(PlanChange::StepAdded { id, text })
    };
    let step = |world: &World| {
        let step = world.activity().step?;
        Some(format!("{} of {}: {}", step.number, step.total, step.text))
    };
    let mut world = World::with(State::Live);
    for event in [add("1"), set("1", TodoStatus::Completed)] {
        world.does(event);
    }
    for id in ["2", "3", "4"] {
        world.does(add(id));
    }
    assert_eq!(step(&world), None);
    world.does(set("3", TodoStatus::InProgress));
    assert_eq!(step(&world).unwrap(), "2 of 3: Step 3");

    world.agent_reports("s", IDLE);
    world.perform("s", send("something else")).unwrap();
    assert_eq!(step(&world), None);
    world.does(Plan(PlanChange::StepRemoved { id: "2".into() }));
    assert_eq!(step(&world).unwrap(), "1 of 2: Step 3");
}

#[test]
fn an_external_session_shows_its_transcripts_activity_only_while_it_is_busy() {
    let mut world = World::new(1);
    world.find("s");
    world.open_externally("s", Activity::Busy);
    world.assert_shows(Thinking, None);

    let mut tracker = ActivityTracker::default();
    tracker.apply(TurnStarted, world.now);
    tracker.apply(Started(AgentAction::new("1", Writing, "")), world.now);
    let details = ExternalDetails {
        activity: tracker.current(),
        tmux_pane: Some("work:0.0".into()),
    };
    let id = "s".into();
    world.step(Input::ExternalDetailsChanged { id, details });
    world.assert_shows(Writing, None);
    assert_eq!(world.session("s").tmux_pane(), Some("work:0.0"));

    world.open_externally("s", Activity::Waiting(Attention::Permission));
    assert_eq!(world.session("s").activity(), None);
    world.open_externally("s", Activity::Busy);
    assert_eq!(world.activity().since, world.now);

    world.step(Input::ExternalProcessesListed(Vec::new()));
    let card = world.session("s");
    assert_eq!((card.activity(), card.tmux_pane()), (None, None));
}
