//! Interrupts, and commands that outlive their turn.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::ViewRequest;
use smoor_core::session::State;
use smoor_core::tasks::{Task, TaskStatus};
use smoor_testkit::{Reply, eventually, is_alive, poll_until};

use crate::rig::{AGENTS, Rig, assert_says};

#[tokio::test]
async fn an_interrupt_ends_a_reply_or_a_prompt_and_the_session_can_be_parked_and_go_on() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let (_engine, _gate) = (rig.serve().await, rig.model.hold("slow", "So far", "."));
        let id = rig.start_with(agent, "one").await.id;
        let id = id.as_str();
        rig.session(&["send", id, "slow"]).await;
        poll_until("the request", async || {
            (rig.model.requests().len() == 2).then_some(())
        })
        .await;
        let stopped = rig.session(&["interrupt", id]).await;
        assert_eq!(
            (stopped.state, stopped.attention),
            (State::Idle, None),
            "{agent}"
        );

        rig.model.on("ask", Reply::command(agent, "touch made"));
        assert_eq!(rig.send(id, "ask").await.prompts.len(), 1);
        rig.session(&["interrupt", id]).await;
        rig.wait_for_session(id, |session| session.state == State::Idle)
            .await;
        rig.session(&["interrupt", id]).await;
        rig.session(&["park", id]).await;
        assert_eq!(
            rig.send(id, "two").await.last_reply.unwrap(),
            "Reply to: two"
        );
        assert_eq!(
            (
                rig.project.join("made").exists(),
                rig.model.requests().len()
            ),
            (false, 4)
        );
    }
}

#[tokio::test]
async fn a_background_command_collects_late_output_until_it_ends() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let wait_for = |file| format!("until [ -e {file} ]; do sleep 0.05; done");
        let command = format!(
            "{}; echo late 出力; {}; echo last",
            wait_for("go"),
            wait_for("end")
        );
        let id = rig.start_in_background(agent, &command).await.id;
        let view = ViewRequest { id: id.to_string() };
        let mut view = rig.client().await.subscribe(view).await.unwrap();
        let mut next = async || {
            eventually("news of the task", view.next())
                .await
                .unwrap()
                .remove(0)
        };
        let task = next().await;
        assert_says(&task.command, &["echo late"]);
        assert_eq!(task.status, TaskStatus::Running);

        rig.home.write("shop/go", "");
        while !next().await.output.contains("late 出力") {}
        rig.home.write("shop/end", "");
        let has_ended =
            |task: Task| task.status == TaskStatus::Completed && task.output.contains("last");
        while !has_ended(next().await) {}
        rig.wait_for_session(id.as_str(), |session| session.state == State::Idle)
            .await;
    }
}

#[tokio::test]
async fn of_two_background_commands_one_is_stopped_and_the_other_runs_on() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let _engine = rig.serve().await;
        let sleeper = |file| format!("sh -c 'echo $$ > {file}; exec sleep 600'");
        let id = rig.start_in_background(agent, &sleeper("first")).await.id;
        rig.model
            .on("another", Reply::in_background(agent, &sleeper("second")));
        rig.send(id.as_str(), "another").await;
        assert_eq!(
            rig.session(&["answer", id.as_str(), "--wait", "allow"])
                .await
                .background,
            2
        );
        let (first, second) = (
            rig.read_pid_file("first").await,
            rig.read_pid_file("second").await,
        );

        let tasks: Vec<Task> = rig.json(0, &["tasks", id.as_str()]).await;
        let doomed = &tasks
            .iter()
            .find(|task| task.command.contains("first"))
            .unwrap()
            .id;
        rig.session(&["stop-task", id.as_str(), doomed]).await;
        poll_until("the command to end", async || {
            (!is_alive(first)).then_some(())
        })
        .await;
        rig.wait_for_session(id.as_str(), |session| session.background == 1)
            .await;
        assert_says(
            &rig.run(&["tasks", id.as_str()]).await.stdout,
            &["stopped", "running"],
        );
        assert_eq!(
            (is_alive(second), rig.model.requests().len()),
            (true, 4),
            "{agent}"
        );
        rig.refused("no_task", &["stop-task", id.as_str(), doomed])
            .await;
    }
}

#[tokio::test]
async fn a_command_that_a_codex_subagent_left_running_holds_the_session_up() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    rig.model.on("delegate", Reply::subagent("codex", "serve"));
    rig.model.on(
        "serve",
        Reply::in_background("codex", "sh -c 'echo $$ > sleeper; exec sleep 600'"),
    );
    let id = rig.start_with("codex", "delegate").await.id;
    rig.wait_for_session(id.as_str(), |session| !session.prompts.is_empty())
        .await;
    rig.session(&["answer", id.as_str(), "allow"]).await;
    let sleeper = rig.read_pid_file("sleeper").await;
    let its_task = async || {
        rig.json::<Vec<Task>>(0, &["tasks", id.as_str()])
            .await
            .into_iter()
            .find(|task| task.command.contains("sleeper"))
    };
    let task = poll_until("the command to be listed", its_task).await;
    rig.refused("live", &["park", id.as_str()]).await;

    rig.session(&["stop-task", id.as_str(), &task.id]).await;
    rig.wait_for_session(id.as_str(), |session| session.state == State::Idle)
        .await;
    poll_until("the command to end", async || {
        (!is_alive(sleeper)).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_scheduled_prompt_holds_the_session_up_and_is_listed() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    rig.model.on(
        "remind",
        Reply::call("CronCreate", json!({"cron": "0 3 1 1 *", "prompt": "leap"})),
    );
    let id = rig.start("remind").await.id;
    rig.refused("live", &["park", id.as_str()]).await;
    let tasks: Vec<Task> = rig.json(0, &["tasks", id.as_str()]).await;
    assert_eq!(tasks[0].command, "At 0 3 1 1 *: leap");
    rig.refused("is_timer", &["stop-task", id.as_str(), &tasks[0].id])
        .await;
    rig.model.on(
        "cancel",
        Reply::call("CronDelete", json!({"id": tasks[0].id})),
    );
    assert_eq!(rig.send(id.as_str(), "cancel").await.state, State::Idle);
}
