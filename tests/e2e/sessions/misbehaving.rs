//! Misbehaviour that the real agents cannot be made to show. A script stands in for Codex, beside a
//! real Claude Code that must stay unaffected.

use pretty_assertions::assert_eq;
use smoor_api::Session;
use smoor_core::session::State;
use smoor_testkit::TestProcess;

use crate::rig::{Rig, assert_says};

const NEW: [&str; 4] = ["new", "--agent", "codex", "hello"];
/// A script that speaks enough of Codex's protocol to open a thread and answer the next two
/// requests.
const OPENS: &str = r#"read _; echo '{"id":1,"result":{}}'; read _; read _; echo '{"id":2,"result":{}}'
read _; echo '{"id":3,"result":{"thread":{"id":"scripted"}}}'; read _; echo '{"id":4,"result":{"data":[]}}'
read _; echo '{"id":5,"result":{"data":[]}}'"#;

struct Scene {
    rig: Rig,
    engine: TestProcess,
    bystander: Session,
}

impl Scene {
    async fn new() -> Self {
        let rig = Rig::new().await;
        for tool in ["head", "tr", "yes"] {
            rig.home.install(tool);
        }
        let engine = rig.serve().await;
        Self {
            bystander: rig.start("one").await,
            rig,
            engine,
        }
    }

    fn codex(&self, script: &str) {
        self.rig.home.script("bin/codex", script);
    }

    async fn assert_nothing_else_suffered(&self) {
        assert_eq!(
            self.rig
                .send(self.bystander.id.as_str(), "two")
                .await
                .last_reply
                .unwrap(),
            "Reply to: two"
        );
        assert_eq!(
            (self.engine.children(), self.rig.status().await.pool.used),
            (vec![self.bystander.pid.unwrap()], 1)
        );
    }
}

#[tokio::test]
async fn an_agent_that_is_of_no_use_from_its_start_is_refused_with_what_it_did() {
    let scene = Scene::new().await;
    let scripts = [
        (
            "yes 'Segmentation\u{1b}[2J fault'",
            "printed unexpected output, such as \"Segmentation",
        ),
        ("tr '\\0' x </dev/zero", "a line of over 64 MB"),
        ("echo 'no such library' >&2; exit 127", "no such library"),
        (
            "yes chatter | head -c 50000000 >&2; echo 'the real cause' >&2; exit 3",
            "the real cause",
        ),
        ("exit 0", "code 0"),
    ];
    for (script, account) in scripts {
        scene.codex(script);
        let message = scene.rig.refused("agent_refused", &NEW).await;
        assert_says(&message, &[account]);
        assert!(message.len() < 2_500, "only the end of stderr is kept");
    }
    assert_eq!(scene.rig.list().await.len(), 1);
    scene.assert_nothing_else_suffered().await;
}

#[tokio::test]
async fn an_agent_that_closes_its_input_starts_no_turn_and_the_message_goes_back() {
    let scene = Scene::new().await;
    scene.codex(&format!("{OPENS}\nread _; echo '{{\"id\":6,\"result\":{{\"turn\":{{\"id\":\"t\"}}}}}}'; exec <&-; echo $$ > closed; exec sleep 600"));
    let id = scene.rig.session(&NEW).await.id;
    scene.rig.read_pid_file("closed").await;
    assert_says(
        &scene
            .rig
            .refused("agent_refused", &["send", id.as_str(), "more"])
            .await,
        &["closed its input"],
    );
    let parked = scene.rig.show(id.as_str()).await;
    assert_eq!((parked.state, parked.in_turn), (State::Parked, false));
    scene.assert_nothing_else_suffered().await;
}

#[tokio::test]
async fn an_agent_that_stops_reading_holds_up_neither_the_others_nor_its_own_close() {
    let scene = Scene::new().await;
    scene.codex(&format!(
        "trap '' TERM\n{OPENS}\necho $$ > deaf; exec sleep 600"
    ));
    let long = "x".repeat(120_000);
    let start = ["new", "--agent", "codex", &long];
    let close = async {
        scene.rig.read_pid_file("deaf").await;
        scene
            .rig
            .wait_for_session("scripted", |session| {
                session.in_turn && session.phase.is_none()
            })
            .await;
        scene
            .rig
            .send(scene.bystander.id.as_str(), "meanwhile")
            .await;
        scene.rig.session(&["close", "scripted"]).await
    };
    let (_, closed) = tokio::join!(scene.rig.refused("agent_refused", &start), close);
    assert_says(
        &closed.verdict.unwrap().notes[0],
        &["before it wrote anything"],
    );
    scene.assert_nothing_else_suffered().await;
}

#[tokio::test]
async fn an_agent_that_dies_before_its_first_write_is_parked_with_the_cause_and_its_first_message()
{
    let scene = Scene::new().await;
    scene.codex(&format!("{OPENS}\nread _; echo '{{\"id\":6,\"result\":{{\"turn\":{{\"id\":\"t\"}}}}}}'; echo 'out of memory' >&2; exit 9"));
    scene.rig.session(&NEW).await;
    let parked = scene
        .rig
        .wait_for_session("scripted", |session| !session.queued.is_empty())
        .await;
    assert_eq!(
        (parked.state, parked.title.as_str(), &*parked.queued[0].text),
        (State::Parked, "hello", "hello")
    );
    assert_says(&parked.error.unwrap(), &["code 9", "out of memory"]);
    scene.assert_nothing_else_suffered().await;
}

#[tokio::test]
async fn messages_of_an_unknown_kind_and_a_few_stray_lines_are_passed_over() {
    let rig = Rig::with_codex().await;
    let _engine = rig.serve().await;
    for agent in crate::rig::AGENTS {
        let link = rig.home.path("bin").join(agent);
        let real = link.canonicalize().unwrap();
        std::fs::remove_file(link).unwrap();
        let noise = r#"echo 'Debugger attached.'; echo '{"type":"novel","method":"thread/novel","params":7}'; echo '{"id":[]}'"#;
        rig.home.script(
            &format!("bin/{agent}"),
            &format!("{noise}; exec {} \"$@\"", real.display()),
        );
        assert_eq!(
            rig.start_with(agent, "one").await.last_reply.unwrap(),
            "Reply to: one"
        );
    }
}
