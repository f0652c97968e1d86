//! Codex's side of the differential tests: writing conversations, and resuming copies of them.

use serde_json::json;
use smoor_testkit::{AppServer, Reply};

use super::{Case, File, PROBE};
use crate::rig::Rig;

/// Makes Codex write conversations with plain turns, tool calls, a subagent and a compaction, in
/// three forms: with numbered lines, in the legacy format, and as a fork.
pub(super) async fn conversations() -> Vec<Case> {
    let rig = Rig::with_codex().await;
    let text = |text: &str| Reply::Text(text.to_owned());
    let say = |marker: &str| {
        Reply::call(
            "exec",
            json!(format!("text('MK{marker}Z'); text('MK1' + '{marker}Z')")),
        )
    };
    let subagent = Reply::call(
        "collaboration.spawn_agent",
        json!({"task_name": "part", "message": "MK13Z"}),
    );
    rig.model.on("MK03Z", say("04"));
    rig.model.on(
        "MK07Z",
        Reply::Several(vec![text("MK08Z"), say("09"), say("10")]),
    );
    rig.model.on("MK12Z", subagent);

    let mut cases = Vec::new();
    for (mode, is_forked) in [("paginated", false), ("legacy", false), ("paginated", true)] {
        let mut codex = AppServer::start(&rig.home).await;
        let mut ids = vec![
            codex
                .new_thread(json!({"cwd": rig.project, "historyMode": mode}))
                .await,
        ];
        for (prompt, reply) in [
            ("MK01Z", "MK02Z"),
            ("MK03Z", "MK05Z"),
            ("", "MK06Z"),
            ("MK07Z", "MK11Z"),
            ("MK12Z", "MK15Z"),
            ("MK16Z", "MK17Z"),
        ] {
            rig.model.set_default_reply(text(reply));
            let id = ids.last().unwrap().clone();
            match (prompt, is_forked) {
                ("", true) => ids.push(codex.fork(&id).await),
                ("", false) => {
                    codex
                        .request("thread/compact/start", json!({"threadId": id}))
                        .await;
                    codex.wait_for_turn_end(|thread| thread == id).await;
                }
                _ => drop(codex.turn(&id, prompt).await),
            }
            if prompt == "MK12Z" {
                codex.wait_for_turn_end(|thread| thread != id).await;
            }
        }
        codex.terminate().await;
        let file = |id: String| {
            let path = rig.home.rollout(&id);
            let place = path
                .strip_prefix(rig.home.path(""))
                .unwrap()
                .to_str()
                .unwrap()
                .replace(&id, "{id}");
            File {
                text: std::fs::read_to_string(path).unwrap(),
                id,
                place,
            }
        };
        cases.push(Case {
            files: ids.into_iter().map(file).collect(),
        });
    }
    cases
}

/// Returns what a resume sends to the model, or `None` if Codex refuses to resume. The resume
/// appends to the file.
pub(super) async fn sent(rig: &Rig, id: &str) -> Option<String> {
    let (mut codex, probe) = (AppServer::start(&rig.home).await, format!("{PROBE} {id}"));
    let settings = json!({"threadId": id, "excludeTurns": true, "cwd": rig.project});
    if codex.try_request("thread/resume", settings).await.is_ok() {
        codex.turn(id, &probe).await;
    }
    codex.terminate().await;
    Some(rig.model.take_requests(&probe).pop()?.conversation())
}
