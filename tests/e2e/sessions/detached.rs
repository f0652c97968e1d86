//! Processes that have detached from an agent survive it. The agent's own children do not.

use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_api::DetachedProcess;
use smoor_core::session::State;
use smoor_testkit::{Reply, Signal, is_alive, poll_until, signal};

use crate::rig::{AGENTS, Rig, assert_says};

/// An MCP server with no tools that outlasts both the end of its input and SIGTERM.
const STUBBORN_SERVER: &str = r#"trap '' TERM; echo $$ > "$1"
while read -r line; do
    id=${line##*\"id\":}; id=${id%%[,\}]*}
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}' ;;
        *'"id":'*) result='{"tools":[]}' ;;
        *) continue ;;
    esac
    echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
exec sleep 600"#;

/// Makes Claude Code start a tmux server and a `nohup` job. Returns the session's id, and the pids
/// of a tmux pane and of the job.
pub(crate) async fn with_tmux_and_a_job(rig: &Rig) -> (String, [u32; 2]) {
    for tool in ["tmux", "nohup"] {
        rig.home.install(tool);
    }
    let tmux = "tmux -S ~/tmux.sock new-session -d 'echo $$ > pane; exec sleep 600'";
    rig.model.on(
        "serve",
        Reply::bash(&format!(
            "{tmux}; nohup sleep 601 >/dev/null 2>&1 & echo $! > job"
        )),
    );
    let id = rig.start("serve").await.id.to_string();
    rig.session(&["answer", &id, "--wait", "allow"]).await;
    (
        id,
        [
            rig.read_pid_file("pane").await,
            rig.read_pid_file("job").await,
        ],
    )
}

#[tokio::test]
async fn tmux_and_a_nohup_job_outlive_a_park_an_eviction_a_quit_and_a_kill_and_are_stopped_on_request()
 {
    let rig = Rig::new().await;
    rig.configure("pool.max_processes = 1");
    let engine = rig.serve().await;
    let (id, [pane, job]) = with_tmux_and_a_job(&rig).await;
    let listed: Vec<DetachedProcess> = rig.json(0, &["detached", &id]).await;
    assert_eq!(
        listed
            .iter()
            .map(|process| process.descendants)
            .collect::<Vec<_>>(),
        [1, 0]
    );
    assert_eq!(
        (listed[1].pid, listed[1].command.as_str()),
        (job, "sleep 601")
    );

    let other = rig.start("takes its slot").await;
    assert_eq!(rig.show(&id).await.state, State::Parked);
    assert_eq!(
        rig.json::<Vec<DetachedProcess>>(0, &["detached", other.id.as_str()])
            .await,
        []
    );
    engine.terminate().await;
    rig.serve().await.kill().await;
    let _engine = rig.serve().await;
    assert_eq!(
        rig.json::<Vec<DetachedProcess>>(0, &["detached", &id])
            .await,
        listed
    );

    rig.refused(
        "not_detached",
        &["detached", other.id.as_str(), "--stop", &job.to_string()],
    )
    .await;
    rig.refused(
        "not_detached",
        &["detached", &id, "--stop", &std::process::id().to_string()],
    )
    .await;
    assert_says(
        &rig.run(&["detached", &id, "--stop", &listed[0].pid.to_string()])
            .await
            .stdout,
        &["sleep 601"],
    );
    assert_eq!([pane, job].map(is_alive), [false, true]);
}

#[tokio::test]
async fn an_mcp_server_ends_with_its_agent_after_a_close_and_after_a_crash() {
    for agent in AGENTS {
        let rig = Rig::with_codex().await;
        let (server, pid_file) = (
            rig.home.script("bin/server", STUBBORN_SERVER),
            rig.project.join("server"),
        );
        let servers = json!({"mcpServers": {"stubborn": {"command": server, "args": [pid_file]}}});
        rig.home.write(".claude.json", servers.to_string());
        let codex = std::fs::read_to_string(rig.home.path(".codex/config.toml")).unwrap();
        let table = format!(
            "[mcp_servers.stubborn]\ncommand = {}\nargs = [{}]",
            json!(server),
            json!(pid_file)
        );
        rig.home
            .write(".codex/config.toml", format!("{codex}\n{table}\n"));
        let _engine = rig.serve().await;

        let session = rig.start_with(agent, "one").await;
        let (id, first_server) = (session.id.as_str(), rig.read_pid_file("server").await);
        rig.wait_for_session(id, |session| session.cost_usd > Some(0.0))
            .await;
        signal(session.pid.unwrap(), Signal::KILL);
        rig.wait_for_session(id, |now| now.state == State::Idle && now.pid != session.pid)
            .await;
        assert!(!is_alive(first_server), "{agent}");

        rig.send(id, "two").await;
        let second_server = rig.read_pid_file("server").await;
        rig.session(&["close", id]).await;
        assert!(!is_alive(second_server), "{agent}");
    }
}

#[tokio::test]
async fn an_agent_in_a_tool_loop_stops_when_the_engine_is_killed_even_behind_a_wrapper() {
    for (agent, is_wrapped) in AGENTS
        .into_iter()
        .flat_map(|agent| [(agent, false), (agent, true)])
    {
        let rig = Rig::with_codex().await;
        if is_wrapped {
            let link = rig.home.path("bin").join(agent);
            let real = link.canonicalize().unwrap();
            std::fs::remove_file(link).unwrap();
            rig.home.script(
                &format!("bin/{agent}"),
                &format!("{} \"$@\"; exit $?", real.display()),
            );
        }
        let engine = rig.serve().await;
        rig.model
            .set_default_reply(crate::spending::budgets::harmless_command(agent));
        rig.session(&["new", "--agent", agent, "loop"]).await;
        poll_until("the loop", async || {
            (rig.model.requests().len() > 2).then_some(())
        })
        .await;
        let processes = engine.descendants();

        engine.kill().await;

        let have_ended = async || (!processes.iter().copied().any(is_alive)).then_some(());
        poll_until(
            &format!("{agent} to stop, with no engine to stop it"),
            have_ended,
        )
        .await;
    }
}
