//! Tests the codec of a terminal session with orders of events that are hard to bring about in the
//! real UI. Each test plays the part of both the server and the UI.

use std::collections::BTreeMap;
use std::mem;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{
    Agent, Codec, CodecOutput, Codex, TerminalContext, TerminalEvent, TerminalPlan,
};
use smoor_core::agent::{AgentCommand, AgentEvent, Choice, Launch, Opening, PromptKind};
use smoor_core::session::Interface;
use smoor_testkit::Home;

const THREAD: &str = "thread";

struct FakeCodex {
    codec: Box<dyn Codec>,
    out: CodecOutput,
}

impl FakeCodex {
    /// Returns a server that has answered `account/read` with `account`, and whose UI is starting.
    fn starting(account: Value) -> Self {
        let home = Home::empty();
        let agent = Codex::new(home.path(".codex"), Some(home.path("bin/sh")));
        let launch = Launch {
            interface: Interface::Terminal,
            ..crate::support::launch("codex", "unnamed", &home.folder("shop"), Opening::New)
        };
        let context = TerminalContext {
            folder: home.folder("launch"),
            socket: home.path("launch/socket"),
            environment: BTreeMap::new(),
            prompt: Vec::new(),
            draft: String::new(),
        };
        let plan = agent.terminal().host(&launch, None, &context);
        let Ok(TerminalPlan::Server { codec, .. }) = plan else {
            panic!("Codex is not hosted as a server");
        };
        let out = CodecOutput::default();
        let mut codex = Self { codec, out };
        codex.codec.open(1, &mut codex.out);
        codex.reply("initialize", json!({}));
        codex.reply("account/read", account);
        assert!(codex.out.start_ui.is_some());
        codex
    }

    /// Returns a server whose UI shows a new thread, and takes keys.
    fn ready() -> Self {
        let mut codex = Self::starting(json!({}));
        let thread = json!({"id": THREAD, "threadSource": "user"});
        codex.notify("thread/started", json!({"thread": thread}));
        codex.reply("thread/section/move", json!({}));
        codex.reply("thread/resume", json!({"thread": thread, "model": "first"}));
        codex.reply("config/read", json!({}));
        codex.status("state=idle");
        assert!(!codex.out.is_ui_ready, "the thread has no permissions yet");
        codex.reply("thread/settings/update", json!({}));
        codex.reply("thread/backgroundTerminals/list", json!({}));
        assert!(codex.out.is_ui_ready);
        codex.take_events();
        codex
    }

    fn send(&mut self, line: &Value) {
        self.codec
            .decode(line.to_string().as_bytes(), &mut self.out);
    }

    fn notify(&mut self, method: &str, mut params: Value) {
        if params["threadId"].is_null() {
            params["threadId"] = THREAD.into();
        }
        self.send(&json!({"method": method, "params": params}));
    }

    fn last_request(&self, method: &str) -> Option<Value> {
        let mut lines = self
            .out
            .lines
            .iter()
            .map(|line| line.parse::<Value>().unwrap());
        lines.rfind(|line| line["method"] == method)
    }

    fn reply(&mut self, method: &str, result: Value) {
        let request = self.last_request(method).unwrap();
        self.send(&json!({"id": request["id"], "result": result}));
    }

    fn status(&mut self, payload: &str) {
        let event = TerminalEvent::Status(format!("app=codex:{payload}"));
        self.codec.observe(event, &mut self.out);
    }

    fn take_events(&mut self) -> Vec<AgentEvent> {
        mem::take(&mut self.out.events)
    }

    fn has_terminal_prompt(&self) -> bool {
        let latest = self.out.events.iter().rev().find_map(|event| match event {
            AgentEvent::PromptOpened(prompt) if prompt.kind == PromptKind::Terminal => Some(true),
            AgentEvent::PromptWithdrawn { prompt } if prompt == "terminal" => Some(false),
            _ => None,
        });
        latest == Some(true)
    }

    /// Plays steps that are separated by `|`, and returns whether a draft is then held. A step is a
    /// status in brackets, `sent:` and a message from the UI, a notification's method, or keys.
    fn holds_after(steps: &str) -> bool {
        let mut codex = Self::ready();
        for step in steps.split('|') {
            if let Some(state) = step.strip_prefix('(') {
                codex.status(&format!("state={}", state.trim_end_matches(')')));
            } else if let Some(text) = step.strip_prefix("sent:") {
                let item =
                    json!({"type": "userMessage", "clientId": "ui", "content": [{"text": text}]});
                codex.notify("item/started", json!({"item": item}));
            } else if step.starts_with("thread/") {
                codex.notify(step, json!({}));
            } else {
                codex
                    .codec
                    .observe(TerminalEvent::Typed(step.into()), &mut codex.out);
            }
        }
        let latest = codex.out.events.iter().rev().find_map(|event| match event {
            AgentEvent::Holds(holds) => Some(!holds.is_empty()),
            _ => None,
        });
        latest == Some(true)
    }
}

#[test]
fn a_draft_is_held_for_as_long_as_the_ui_may_have_text() {
    for steps in [
        "hello",
        "hello\r",
        "hello\r|more|sent:hello",
        "see @fi\r|(working)|(done)",
        "ab\x1b[D\x7f\x7f",
        "first\nsecond\x15",
        "\x1b[200~pasted\r\x03|\x1b|[201~",
        "\x1b[A",
        "\x07",
        "/nosuch and a long text\r",
        "/status\rhello|thread/name/updated",
        "hello\x14\x03",
        "(working)|first\r|second\r|sent:first",
        "(working)|queued\t|steer\r|sent:steer",
        "(working)|queued\t\x03|(idle)",
        "hello|(blocked)|\x03|(working)|(done)",
        "(blocked)|yhello|(working)",
        "\x1b|\x1b|\r|thread/reverted",
    ] {
        assert!(FakeCodex::holds_after(steps), "{steps:?}");
    }
}

#[test]
fn no_draft_is_held_after_ordinary_use() {
    for steps in [
        "hello\r|sent:hello",
        "see @fi\t\r|sent:see src/file.rs",
        "\x1b[200~two\rlines\x1b[2|01~\r|sent:two\nlines",
        "hello\x1b[13u\x1b[13;1:3u|sent:hello",
        "héllo\x7f\x7f\x7f\x7f\x7f",
        "hello\x15",
        "hello\x1b[D\x03",
        "hello\x1b[99;5u",
        "hello\x1b[27;5;99~",
        "\x1b[Z\x1b[5~?|\x1b",
        "/status\r",
        "/mod\t\r\x1b[B\x1b[A\r",
        "/model\r2s|thread/name/updated",
        "/rename my task\r|thread/name/updated",
        "(working)|queued\t|sent:queued|(done)",
        "(working)|queued\t|\x1b|(idle)|\x03",
        "(blocked)|y|(working)",
        "(blocked)|\x1b[B\tsome notes\r|(working)",
    ] {
        assert!(!FakeCodex::holds_after(steps), "{steps:?}");
    }
}

#[test]
fn a_stored_draft_is_pasted_once_and_only_into_a_ui_that_is_ready() {
    let mut codex = FakeCodex::starting(json!({}));
    codex.codec.restore_draft("early".into(), &mut codex.out);
    assert_eq!(codex.out.draft_to_paste, None);

    let mut codex = FakeCodex::ready();
    codex.codec.restore_draft("saved".into(), &mut codex.out);
    assert_eq!(codex.out.draft_to_paste.take().as_deref(), Some("saved"));
    codex.status("state=working");
    assert_eq!(codex.out.draft_to_paste, None);
}

#[test]
fn a_dialog_becomes_a_terminal_prompt_unless_a_request_stands_for_it() {
    let mut codex = FakeCodex::starting(json!({"requiresOpenaiAuth": true}));
    assert!(codex.has_terminal_prompt());
    codex.status("state=idle");
    assert!(!codex.has_terminal_prompt());

    let mut codex = FakeCodex::ready();
    codex.status("state=blocked");
    let params = json!({"threadId": THREAD, "command": "ls"});
    codex.send(
        &json!({"id": 0, "method": "item/commandExecution/requestApproval", "params": params}),
    );
    codex.codec.handle_timeout(&mut codex.out);
    assert!(!codex.has_terminal_prompt());

    // An error in reply would take this request away from the UI.
    let lines_before = codex.out.lines.len();
    codex.notify("serverRequest/resolved", json!({"requestId": 0}));
    codex.send(&json!({"id": 1, "method": "item/tool/call", "params": params}));
    codex.codec.handle_timeout(&mut codex.out);
    assert!(codex.has_terminal_prompt());
    assert_eq!(codex.out.lines.len(), lines_before);
}

#[test]
fn a_change_in_the_ui_becomes_a_choice_and_smoors_own_change_does_not() {
    let mut codex = FakeCodex::ready();
    let mut settings = codex.last_request("thread/settings/update").unwrap()["params"].take();
    settings["model"] = "first".into();
    let mut choices_after = |settings: &Value| {
        codex.notify(
            "thread/settings/updated",
            json!({"threadSettings": settings}),
        );
        let choice = |event| match event {
            AgentEvent::ChoiceApplied(choice) => Some(choice),
            _ => None,
        };
        codex
            .take_events()
            .into_iter()
            .filter_map(choice)
            .collect::<Vec<_>>()
    };
    assert_eq!(choices_after(&settings), []);

    settings["model"] = "second".into();
    settings["effort"] = "low".into();
    settings["sandboxPolicy"]["type"] = "workspaceWrite".into();
    settings["collaborationMode"] = json!({"mode": "plan"});
    let expected = [
        Choice::Mode("workspace".into()),
        Choice::Model("second".into()),
        Choice::Effort("low".into()),
        Choice::Mode("plan".into()),
    ];
    assert_eq!(choices_after(&settings), expected);

    codex
        .codec
        .encode(AgentCommand::Send("hi".into()), &mut codex.out);
    let expected = json!({"threadId": THREAD, "input": [{"type": "text", "text": "hi"}]});
    assert_eq!(
        codex.last_request("turn/start").unwrap()["params"],
        expected
    );
}

#[test]
fn the_session_follows_neither_a_title_nor_a_subagent_and_a_stop_waits_for_their_turns() {
    let mut codex = FakeCodex::ready();
    codex.out.lines.clear();
    codex.notify(
        "thread/started",
        json!({"thread": {"id": "title", "ephemeral": true}}),
    );
    for thread in ["title", "helper"] {
        let params = json!({"threadId": thread, "status": {"type": "active"}});
        codex.notify("thread/status/changed", params);
    }
    codex.reply(
        "thread/read",
        json!({"thread": {"id": "helper", "parentThreadId": THREAD}}),
    );
    assert_eq!(codex.last_request("thread/resume"), None);

    let turn = json!({"threadId": "helper", "turn": {"id": "turn"}});
    codex.notify("turn/started", turn.clone());
    codex.codec.prepare_to_stop(&mut codex.out);
    assert!(!codex.out.may_stop && codex.last_request("turn/interrupt").is_some());
    codex.notify("turn/completed", turn);
    assert!(codex.out.may_stop);
}
