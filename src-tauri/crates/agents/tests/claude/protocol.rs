//! What the real Claude Code cannot be made to say. The end-to-end tests cover the rest.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{Agent, Codec, CodecOutput};
use smoor_core::RefusalCode;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Opening, Prompt};

use crate::claude;

/// A codec, and all that it has written.
struct Wire {
    codec: Box<dyn Codec>,
    written: Vec<Value>,
}

impl Wire {
    fn open() -> Self {
        let launch = crate::support::launch(
            "claude",
            "s",
            "/shop".as_ref(),
            Opening::Resume {
                may_start_work: false,
            },
        );
        let mut wire = Self {
            codec: claude().launcher().host(&launch, None).unwrap().1,
            written: Vec::new(),
        };
        wire.step(|codec, out| codec.open(1, out));
        wire
    }

    fn step(&mut self, act: impl FnOnce(&mut dyn Codec, &mut CodecOutput)) -> CodecOutput {
        let mut out = CodecOutput::default();
        act(&mut *self.codec, &mut out);
        self.written
            .extend(out.lines.iter().map(|line| line.parse::<Value>().unwrap()));
        out
    }

    fn hear(&mut self, line: impl ToString) -> CodecOutput {
        self.step(|codec, out| codec.decode(line.to_string().as_bytes(), out))
    }

    fn latest_request(&self, subtype: &str) -> Value {
        self.written
            .iter()
            .rfind(|line| line["request"]["subtype"] == subtype)
            .unwrap()["request_id"]
            .clone()
    }

    fn reply(&mut self, subtype: &str, response: Value) -> CodecOutput {
        let response = json!({"request_id": self.latest_request(subtype), "response": response});
        self.hear(json!({"type": "control_response", "response": response}))
    }

    fn ask(&mut self, request: Value) -> Prompt {
        let out =
            self.hear(json!({"type": "control_request", "request_id": "7", "request": request}));
        let [AgentEvent::PromptOpened(prompt)] = &out.events[..] else {
            panic!("{out:?}")
        };
        prompt.clone()
    }
}

fn decode(line: impl ToString) -> CodecOutput {
    Wire::open().hear(line)
}

fn status() -> Value {
    json!({
        "pid": 1, "account": {}, "session_state": "idle", "current_permission_mode": "default", "sandbox_enabled": true,
        "work_in_flight": {"background_tasks": 0, "session_crons": 0},
    })
}

fn is_ready(out: &CodecOutput) -> bool {
    out.events
        .iter()
        .any(|event| matches!(event, AgentEvent::Ready { .. }))
}

#[track_caller]
fn assert_notice(out: &CodecOutput, part: &str) {
    let says_it = |event: &AgentEvent| matches!(event, AgentEvent::Notice(notice) if notice.text.contains(part));
    assert!(out.events.iter().any(says_it), "{part:?} is not in {out:?}");
}

#[test]
fn lines_of_a_later_version_and_stray_output_are_passed_over() {
    for line in [
        r#"{"type": "novelty"}"#,
        r#"{"type": "system", "subtype": "novelty"}"#,
        "Debugger attached.",
    ] {
        assert_eq!(decode(line), CodecOutput::default());
    }
}

#[test]
fn an_unknown_or_unreadable_request_is_answered_and_shown() {
    for subtype in ["novelty", "can_use_tool"] {
        let out = decode(
            json!({"type": "control_request", "request_id": "7", "request": {"subtype": subtype}}),
        );
        let response = serde_json::from_str::<Value>(&out.lines[0]).unwrap()["response"].take();
        assert_eq!(
            (&response["subtype"], &response["request_id"]),
            (&json!("error"), &json!("7"))
        );
        assert_notice(&out, subtype);
    }
}

#[test]
fn an_undeclared_dialog_is_shown_and_not_answered_in_the_users_name() {
    let dialog = json!({"subtype": "request_user_dialog", "dialog_kind": "novelty", "payload": {}});
    let out = decode(json!({"type": "control_request", "request_id": "7", "request": dialog}));
    assert_notice(&out, "novelty");
    assert_eq!(out.lines, [""; 0]);
}

#[test]
fn reports_for_the_user_become_notices() {
    let system = [
        (
            json!({"subtype": "session_writes_lost", "error_code": "ENOSPC", "lost": ["transcript"]}),
            "part of the transcript",
        ),
        (
            json!({"subtype": "model_refusal_fallback", "content": "Now on B", "fallback_model": "b"}),
            "Now on B",
        ),
        (
            json!({"subtype": "model_refusal_no_fallback", "content": "It refused"}),
            "It refused",
        ),
        (
            json!({"subtype": "model_fallback", "content": "A is busy"}),
            "A is busy",
        ),
        (
            json!({"subtype": "notification", "key": "k", "text": "\u{1b}[1mLook\u{1b}[0m here"}),
            "Look here",
        ),
        (
            json!({"subtype": "local_command_output", "content": "Done"}),
            "Done",
        ),
        (
            json!({"subtype": "plugin_install", "status": "failed", "name": "p", "error": "No network"}),
            "No network",
        ),
        (
            json!({"subtype": "memory_recall", "memories": [{"path": "a.md"}]}),
            "a.md",
        ),
        (
            json!({"subtype": "elicitation_complete", "mcp_server_name": "notes"}),
            "notes",
        ),
        (
            json!({"subtype": "status", "status": null, "compact_error": "Too short"}),
            "Too short",
        ),
        (
            json!({"subtype": "init", "session_id": "s", "model": "m", "plugin_errors": [{"message": "Gone"}]}),
            "Gone",
        ),
    ];
    for (mut line, part) in system {
        line["type"] = "system".into();
        assert_notice(&decode(line), part);
    }
    assert_notice(
        &decode(json!({"type": "auth_status", "output": [], "error": "Expired"})),
        "Expired",
    );
    assert_notice(
        &decode(json!({"type": "active_goal", "value": {"condition": "Tests pass"}})),
        "Tests pass",
    );
}

#[test]
fn a_ping_refused_for_want_of_a_sign_in_says_so() {
    let mut wire = Wire::open();
    wire.step(|codec, out| codec.encode(AgentCommand::Ping(1), out));
    wire.reply("mcp_status", json!({}));
    wire.reply("get_usage", json!({}));
    let retry = json!({
        "type": "system", "subtype": "control_request_progress", "status": "api_retry", "error_status": 401,
        "request_id": wire.latest_request("side_question"),
    });
    assert_notice(&wire.hear(retry), "claude auth login");
}

#[test]
fn a_process_is_not_ready_before_its_settings_are_checked_and_then_reports_its_sandbox() {
    let mut wire = Wire::open();
    assert!(!is_ready(&wire.reply("initialize", status())));
    wire.reply("get_settings", json!({}));
    let out = wire.reply("initialize", status());
    let AgentEvent::Permissions(permissions) = &out.events[0] else {
        panic!("{out:?}")
    };
    assert!(is_ready(&out) && permissions.sandbox.is_some());
}

#[test]
fn a_mistake_in_a_file_that_is_loaded_anyway_is_only_a_notice() {
    let mut wire = Wire::open();
    let error = json!({"file": "/shop/managed-settings.json", "path": "model", "message": "Expected string"});
    let out = wire.reply(
        "get_settings",
        json!({"errors": [error], "sources": [{"source": "policySettings"}]}),
    );
    assert_notice(&out, "Expected string");
    assert!(is_ready(&wire.reply("initialize", status())));
}

#[test]
fn always_grants_nothing_where_the_agent_forbids_it() {
    let suggestion =
        json!({"type": "addRules", "behavior": "allow", "rules": [{"toolName": "Bash"}]});
    let mut wire = Wire::open();
    let prompt = wire.ask(json!({
        "subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": "ls"}, "permission_suggestions": [suggestion],
        "suppress_always_allow_rule": true, "default_to_no": true, "decision_reason": "\u{1b}[31mRisky\u{1b}[0m",
    }));
    assert_eq!(
        (prompt.always_grants, prompt.defaults_to_no, prompt.warnings),
        (vec![], true, vec!["Risky".into()])
    );

    wire.step(|codec, out| {
        codec.encode(
            AgentCommand::Answer {
                prompt: prompt.id,
                answer: Answer::Always,
            },
            out,
        )
    });
    assert_eq!(
        wire.written.last().unwrap()["response"]["response"],
        json!({"behavior": "allow"})
    );
}

#[test]
fn an_overwrite_of_what_cannot_be_shown_has_a_warning() {
    let home = smoor_testkit::Home::empty();
    let files = [
        (home.write("large", vec![b'a'; 2 << 20]), "larger than"),
        (home.write("picture", smoor_testkit::PNG), "not text"),
        (home.folder("folder"), "not a regular file"),
    ];
    for (path, cause) in files {
        let input = json!({"file_path": path, "content": "new"});
        let prompt = Wire::open()
            .ask(json!({"subtype": "can_use_tool", "tool_name": "Write", "input": input}));
        assert!(prompt.warnings[0].contains(cause), "{prompt:?}");
    }
}

#[test]
fn a_version_that_cannot_report_its_work_is_refused_with_the_way_to_update() {
    let out = Wire::open().reply("initialize", json!({"commands": []}));
    let [AgentEvent::Unusable(refusal)] = &out.events[..] else {
        panic!("{out:?}")
    };
    assert_eq!(
        (
            refusal.code(),
            refusal.to_string().contains("claude update")
        ),
        (RefusalCode::AgentRefused, true)
    );
}

#[test]
fn a_subscriptions_limit_is_passed_on_with_its_end() {
    let limit = json!({"status": "allowed_warning", "rateLimitType": "seven_day_opus", "utilization": 0.8, "resetsAt": 1_800_000_000});
    let out = decode(json!({"type": "rate_limit_event", "rate_limit_info": limit}));
    let [AgentEvent::UsageWindow(window)] = &out.events[..] else {
        panic!("{out:?}")
    };
    assert_eq!(
        (window.label.as_str(), window.used_percent),
        ("7 days, opus", Some(80.0))
    );
    assert_eq!(window.resets_at.unwrap().as_second(), 1_800_000_000);
}
