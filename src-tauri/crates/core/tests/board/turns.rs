//! Turns, prompts and attention.

use pretty_assertions::assert_eq;
use smoor_core::Refusal;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Prompt, Question};
use smoor_core::board::Action;
use smoor_core::session::{Attention, Preference, State};

use crate::world::{IDLE, World, asked, send, set};

fn answer(prompt: Option<&str>, answer: Answer) -> Action {
    Action::Answer {
        prompt: prompt.map(Into::into),
        answer,
        wait: false,
    }
}

fn attention(world: &World) -> Option<Attention> {
    world
        .session("s")
        .attention()
        .map(|(attention, _)| attention)
}

#[test]
fn a_waiting_sender_hears_back_when_the_turn_ends_or_needs_the_user() {
    for event in [IDLE, asked("p")] {
        let mut world = World::with(State::Idle);
        let caller = world.ask(
            "s",
            Action::Send {
                message: "more".into(),
                wait: true,
            },
        );
        world.settle();
        assert_eq!(world.reply(caller), None);
        world.agent_reports("s", event);
        assert_eq!(world.reply(caller), Some(Ok(())));
    }
}

#[test]
fn a_late_idle_report_does_not_end_a_turn_that_is_about_to_begin() {
    let mut world = World::with(State::Live);
    world.ask("s", send("more"));
    world.agent_reports("s", IDLE);
    assert_eq!((world.state("s"), attention(&world)), (State::Live, None));
}

#[test]
fn a_finished_turn_wants_attention_until_it_is_seen() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", IDLE);
    assert_eq!(
        world.session("s").attention(),
        Some((Attention::Finished, world.now))
    );
    world.perform("s", Action::Acknowledge).unwrap();
    world.agent_reports("s", IDLE);
    assert_eq!(attention(&world), None);
}

#[test]
fn a_failed_turn_is_an_error_until_the_next_message() {
    let mut world = World::with(State::Live);
    world.agent_reports("s", AgentEvent::TurnFailed("overloaded".into()));
    world.agent_reports("s", IDLE);
    assert_eq!(
        (attention(&world), world.session("s").error()),
        (Some(Attention::Error), Some("overloaded"))
    );
    world.perform("s", send("again")).unwrap();
    assert_eq!(attention(&world), None);
}

#[test]
fn an_answer_is_never_a_guess() {
    let mut world = World::with(State::Live);
    assert_eq!(
        world.perform("s", answer(None, Answer::Allow)),
        Err(Refusal::NoPrompt)
    );
    world.agent_reports("s", asked("a"));
    world.agent_reports("s", asked("b"));
    let several = Refusal::SeveralPrompts {
        prompts: vec!["a".into(), "b".into()],
    };
    assert_eq!(
        world.perform("s", answer(None, Answer::Allow)),
        Err(several)
    );
    assert_eq!(
        world.perform("s", answer(Some("b"), Answer::Replies(vec!["yes".into()]))),
        Err(Refusal::NeedsDecision)
    );

    world.agent_reports("s", AgentEvent::PromptWithdrawn { prompt: "a".into() });
    assert_eq!(
        world.perform("s", answer(Some("a"), Answer::Allow)),
        Err(Refusal::NoPrompt)
    );
    assert_eq!(attention(&world), Some(Attention::Permission));
    assert_eq!(world.perform("s", answer(None, Answer::Deny)), Ok(()));
    assert_eq!(
        world.process("s").commands[1..],
        [AgentCommand::Answer {
            prompt: "b".into(),
            answer: Answer::Deny
        }]
    );
}

#[test]
fn a_question_that_the_agent_does_not_wait_on_is_answered_by_a_message() {
    let mut world = World::with(State::Idle);
    for id in ["a", "b", "c"] {
        let question = Question {
            text: format!("{id}?"),
            ..Question::default()
        };
        world.agent_reports(
            "s",
            AgentEvent::PromptOpened(Prompt {
                by_message: true,
                ..Prompt::questions(id.into(), vec![question])
            }),
        );
    }
    world.perform("s", answer(Some("a"), Answer::Deny)).unwrap();
    world
        .perform("s", answer(Some("b"), Answer::Replies(vec!["yes".into()])))
        .unwrap();
    assert_eq!(world.sent[1..], ["> b?\nyes"]);
    assert_eq!(attention(&world), Some(Attention::Question));
    world.perform("s", send("never mind")).unwrap();
    assert_eq!(attention(&world), None);
}

#[test]
fn a_choice_holds_once_the_agent_has_taken_it_and_a_wake_brings_it_back() {
    let (mut world, effort) = (World::with(State::Idle), |level: &str| {
        Choice::Effort(level.into())
    });
    let (taken, refused) = (
        world.ask("s", set(Preference::Agent(effort("high")))),
        world.ask("s", set(Preference::Agent(effort("max")))),
    );
    assert_eq!(
        (
            world.reply(taken),
            world.session("s").preferences().effort.as_deref()
        ),
        (None, None)
    );
    world.agent_reports("s", AgentEvent::ChoiceRejected(effort("max"), "no".into()));
    world.agent_reports("s", AgentEvent::ChoiceApplied(effort("high")));
    assert_eq!(
        [taken, refused].map(|caller| world.reply(caller).unwrap().is_ok()),
        [true, false]
    );

    world.perform("s", Action::Park).unwrap();
    world.perform("s", send("two")).unwrap();
    assert_eq!(world.process("s").launch.effort.as_deref(), Some("high"));
}

#[test]
fn a_park_that_the_user_asked_for_shows_that_the_finished_turn_was_seen() {
    assert_eq!(attention(&World::with(State::Parked)), None);
}

#[test]
fn an_interrupt_does_not_wait_behind_a_check_and_with_no_turn_reaches_no_agent() {
    let mut world = World::with(State::Idle);
    world.ask("s", Action::Park);
    let caller = world.ask("s", Action::Interrupt);
    assert_eq!(
        (world.reply(caller), world.process("s").commands.len()),
        (Some(Ok(())), 1)
    );
}

#[test]
fn a_question_takes_one_reply_for_each_of_its_parts() {
    let mut world = World::with(State::Live);
    world.agent_reports(
        "s",
        AgentEvent::PromptOpened(Prompt::questions("q".into(), vec![Question::default(); 2])),
    );
    let replies = |count| answer(None, Answer::Replies(vec!["yes".into(); count]));
    assert_eq!(
        world.perform("s", replies(1)),
        Err(Refusal::NeedsReplies { questions: 2 })
    );
    assert_eq!(world.perform("s", replies(2)), Ok(()));
}
