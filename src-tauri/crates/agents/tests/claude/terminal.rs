//! How Claude Code's terminal UI is launched, and the codec's handling of what the real UI cannot
//! reliably be made to do. The end-to-end tests cover the rest.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_agents::{
    Agent, Codec, CodecOutput, InteractiveUse, Invocation, ResumeTarget, TerminalContext,
    TerminalEvent, TerminalPlan,
};
use smoor_core::Message;
use smoor_core::agent::{AgentCommand, AgentEvent, Answer, Choice, Opening, PromptKind};
use smoor_core::session::Hold;
use smoor_core::tasks::{TaskEvent, TaskStatus};
use smoor_core::warm::PingOutcome;

use crate::{claude, support};

const RESUME: Opening = Opening::Resume {
    may_start_work: false,
};

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

fn classify(line: &str) -> Invocation {
    claude()
        .terminal()
        .classify(&words(line), Path::new("/shop"))
}

fn interactive(line: &str) -> InteractiveUse {
    match classify(line) {
        Invocation::Interactive(parts) => parts,
        _ => panic!("`claude {line}` would not be hosted"),
    }
}

fn plan(opening: Opening, options: &[String], draft: &str) -> (Command, Box<dyn Codec>) {
    let folder = tempfile::tempdir().unwrap();
    let mut launch = support::launch("claude", "s", Path::new("/shop"), opening);
    launch.terminal_options = options.to_vec();
    let context = TerminalContext {
        folder: folder.path().to_owned(),
        socket: folder.path().join("socket"),
        environment: BTreeMap::new(),
        prompt: Vec::new(),
        draft: draft.to_owned(),
    };
    match claude().terminal().host(&launch, None, &context) {
        Ok(TerminalPlan::Plugin { ui, codec }) => (ui, codec),
        _ => panic!("Claude Code's UI is hosted through a plugin"),
    }
}

/// A codec whose terminal UI and plugin are played by the test.
struct ScriptedUi {
    codec: Box<dyn Codec>,
    /// Every command that the codec has sent to the plugin.
    commands: Vec<Value>,
}

impl ScriptedUi {
    fn launch(draft: &str) -> Self {
        let (_, codec) = plan(RESUME, &[], draft);
        let commands = Vec::new();
        let mut ui = Self { codec, commands };
        ui.call(|codec, out| codec.open(1, out));
        ui
    }

    fn ready() -> Self {
        let mut ui = Self::launch("");
        ui.status("state=idle");
        ui.hello();
        ui
    }

    fn call(&mut self, method: impl FnOnce(&mut dyn Codec, &mut CodecOutput)) -> CodecOutput {
        let mut out = CodecOutput::default();
        method(&mut *self.codec, &mut out);
        let commands = out.lines.iter().map(|line| line.parse::<Value>().unwrap());
        self.commands.extend(commands);
        out
    }

    fn command(&mut self, command: AgentCommand) -> Vec<AgentEvent> {
        self.call(|codec, out| codec.encode(command, out)).events
    }

    fn status(&mut self, payload: &str) -> Vec<AgentEvent> {
        let event = TerminalEvent::Status(payload.to_owned());
        self.call(|codec, out| codec.observe(event, out)).events
    }

    fn time_out(&mut self) -> Vec<AgentEvent> {
        self.call(|codec, out| codec.handle_timeout(out)).events
    }

    fn line(&mut self, kind: &str, data: Value) -> CodecOutput {
        let line = json!({"type": kind, "data": data}).to_string();
        self.call(|codec, out| codec.decode(line.as_bytes(), out))
    }

    fn report(&mut self, kind: &str, data: Value) -> Vec<AgentEvent> {
        self.line(kind, data).events
    }

    fn hello(&mut self) -> CodecOutput {
        self.line("hello", json!({"id": "s"}))
    }

    /// Reports the result of the codec's latest command of this type.
    fn finish(&mut self, kind: &str, result: Value) -> CodecOutput {
        let mut commands = self.commands.iter();
        let command = commands.rfind(|command| command["type"] == kind).unwrap();
        self.line("done", json!({"command": command, "result": result}))
    }

    fn answer_status(&mut self, state: &str, draft: &str) -> Vec<AgentEvent> {
        let status = json!({"state": {"status": state}, "draft": draft});
        self.finish("status", status).events
    }

    fn change_input(&mut self, text: &str, origin: &str) -> Vec<AgentEvent> {
        let change = json!({"text": text, "origin": {"kind": origin}});
        self.report("input_changed", change)
    }

    fn add_row(&mut self, door: &str, text: &str) -> Vec<AgentEvent> {
        let message = json!({"type": "user", "content": [{"type": "text", "text": text}]});
        let origin = json!({"kind": "engine"});
        let row = json!({"uuid": "u", "door": door, "origin": origin, "message": message});
        self.report("row", row)
    }

    fn start_turn(&mut self) -> Vec<AgentEvent> {
        self.report("turn_started", json!({"turnId": "t"}))
    }

    fn end_turn(&mut self) -> Vec<AgentEvent> {
        self.report("turn_ended", json!({"turnId": "t"}));
        self.answer_status("idle", "")
    }
}

fn message(text: &str) -> Message {
    Message {
        text: text.to_owned(),
        images: Vec::new(),
    }
}

fn opened_prompt(events: &[AgentEvent]) -> (PromptKind, String) {
    match events {
        [AgentEvent::PromptOpened(prompt), ..] => (prompt.kind, prompt.id.clone()),
        _ => panic!("no prompt was opened: {events:?}"),
    }
}

#[test]
fn whatever_opens_no_provable_conversation_in_this_terminal_goes_straight_to_claude_code() {
    for line in [
        "-p hi",
        "hi --print",
        "-cp hi",
        "--model opus -p",
        "--help",
        "-h",
        "-v",
        "--version",
        "mcp list",
        "update",
        "--verbose doctor",
        "-- update",
        "--bg 'fix it'",
        "--background",
        "--cloud",
        "--teleport",
        "--from-pr 12",
        "-w --tmux",
        "--resume --fork-session",
        "--resume abc --unknown value -p",
        r#"--settings '{"env":{"KEY":"made-up"}}'"#,
        r#"--mcp-config a.json '{"mcpServers":{"a":{"headers":{"Key":"made-up"}}}}'"#,
        "--continue --resume abc",
        "--model",
        "--permission-mode nonsense",
        "--next-years-flag value-or-prompt",
        "next-years-command list",
    ] {
        assert_eq!(classify(line), Invocation::Direct, "claude {line}");
    }
}

#[test]
fn a_resume_is_taken_out_of_the_arguments_so_that_it_is_proved() {
    let named = |name: &str| ResumeTarget::Named(name.to_owned());
    for (line, target) in [
        ("-c", ResumeTarget::Latest),
        ("--continue", ResumeTarget::Latest),
        ("-r", ResumeTarget::Picker),
        ("--resume", ResumeTarget::Picker),
        ("--resume 'login bug'", named("login bug")),
        ("--resume=update", named("update")),
        ("-rabc", named("abc")),
    ] {
        let expected = InteractiveUse {
            resume: Some(target),
            ..InteractiveUse::default()
        };
        assert_eq!(interactive(line), expected, "claude {line}");
    }
    for (line, resume, fork) in [
        ("-c --fork-session", None, Some(ResumeTarget::Latest)),
        ("--resume abc --session-id def", Some(named("abc")), None),
        ("--resume abc -w x", Some(named("abc")), None),
        ("--unknown value -r abc", Some(named("abc")), None),
        (
            r#"-r abc --settings '{"env":{}}'"#,
            Some(named("abc")),
            None,
        ),
    ] {
        let expected = Invocation::Unhosted(InteractiveUse {
            resume,
            fork,
            ..InteractiveUse::default()
        });
        assert_eq!(classify(line), expected, "claude {line}");
    }
    let parts = interactive("--resume --verbose");
    assert_eq!(parts.resume, Some(ResumeTarget::Picker));
}

#[test]
fn flags_are_told_apart_from_their_values_and_from_the_prompt() {
    for (line, options, prompt) in [
        ("", "", ""),
        ("'fix -p'", "", "-- 'fix -p'"),
        ("-- -p", "", "-- -p"),
        ("-c hi", "", "-- hi"),
        ("--agent mcp", "--agent=mcp", ""),
        ("--system-prompt -p hi", "--system-prompt=-p", "-- hi"),
        ("--add-dir ./a /b", "--add-dir=/shop/a --add-dir=/b", ""),
        ("--add-dir=a hi", "--add-dir=/shop/a", "-- hi"),
        ("--tools '' --ide hi", "--tools= --ide", "-- hi"),
        ("-cd", "--debug", ""),
        ("-w fix hi", "--worktree=fix", "-- hi"),
        ("hi -n Login", "", "--name=Login -- hi"),
        ("hi --new=1 --newer", "--new=1 --newer", "-- hi"),
    ] {
        let parts = interactive(line);
        let expected = (words(options), words(prompt));
        assert_eq!((parts.options, parts.prompt), expected, "claude {line}");
    }

    let expected = InteractiveUse {
        id: Some("abc".to_owned()),
        model: Some("opus".to_owned()),
        effort: Some("low".to_owned()),
        permission_mode: Some("default".to_owned()),
        ..InteractiveUse::default()
    };
    let line = "--session-id abc --model opus --effort=low --permission-mode manual";
    assert_eq!(interactive(line), expected);

    let bypass = interactive("--dangerously-skip-permissions");
    assert_eq!(bypass.permission_mode.unwrap(), "bypassPermissions");
    assert_eq!(bypass.options, ["--allow-dangerously-skip-permissions"]);
}

#[test]
fn the_users_settings_stay_in_force_and_a_worktree_is_made_only_once() {
    let last_value = |opening: Opening, line: &str, flag: &str| {
        let (command, _) = plan(opening, &interactive(line).options, "");
        let arguments = command
            .get_args()
            .map(|argument| argument.to_str().unwrap());
        let values = arguments.filter_map(|argument| argument.strip_prefix(flag));
        values.last().map(str::to_owned)
    };
    let inline = last_value(RESUME, r#"--settings '{"model":"opus"}'"#, "--settings=");
    assert_eq!(
        inline.unwrap().parse::<Value>().unwrap(),
        json!({"model": "opus", "cleanupPeriodDays": 36_500})
    );
    let file = last_value(RESUME, "--settings team.json", "--settings=");
    assert_eq!(file.unwrap(), "/shop/team.json");

    let worktree = |opening| last_value(opening, "-w fix", "--worktree=");
    assert_eq!(worktree(Opening::New).unwrap(), "fix");
    assert_eq!(worktree(RESUME), None);
}

#[test]
fn a_conversation_that_is_to_begin_in_a_worktree_does_not_begin_in_chat() {
    let refusal_in_chat = |opening: Opening, line: &str| {
        let mut launch = support::launch("claude", "s", Path::new("/shop"), opening);
        launch.terminal_options = interactive(line).options;
        let hosted = claude().launcher().host(&launch, None, &BTreeMap::new());
        hosted.err().map(|refusal| refusal.to_string())
    };
    for line in ["-w", "--worktree fix"] {
        let refusal = refusal_in_chat(Opening::New, line).unwrap();
        assert!(refusal.contains("Switch to the terminal"), "{refusal}");
        assert_eq!(refusal_in_chat(RESUME, line), None);
    }
    assert_eq!(refusal_in_chat(Opening::New, "--verbose"), None);
}

#[test]
fn a_silent_start_is_a_dialog_and_a_late_plugin_turns_the_features_back_on() {
    let mut ui = ScriptedUi::launch("");
    let query = TerminalEvent::Status("?".to_owned());
    let drawing = ui.call(|codec, out| codec.observe(query, out));
    assert!(drawing.timeout.is_some());
    let (kind, prompt) = opened_prompt(&ui.time_out());
    assert_eq!(kind, PromptKind::Terminal);
    let withdrawn = AgentEvent::PromptWithdrawn { prompt };
    assert_eq!(ui.status("state=idle"), [withdrawn]);

    let events = ui.time_out();
    assert!(
        matches!(
            &events[..],
            [AgentEvent::FeaturesOff(missing), AgentEvent::Ready { pid: 1 }, ..]
                if !missing.is_empty()
        ),
        "{events:?}"
    );
    assert_eq!(ui.hello().events, [AgentEvent::FeaturesOff(Vec::new())]);
}

#[test]
fn keys_wait_for_the_restored_draft_and_a_long_draft_survives_being_collapsed() {
    let mut ui = ScriptedUi::launch("a long draft");
    assert!(!ui.hello().is_ui_ready);
    assert_eq!(
        ui.commands,
        [json!({"type": "fill", "text": "a long draft"})]
    );

    let label = "[Pasted text #1 +900 lines]";
    assert_eq!(ui.change_input(label, "plugin"), []);
    let filled = ui.finish("fill", json!({"isFilled": true, "text": label}));
    assert!(filled.is_ui_ready);
    assert_eq!(filled.events, []);

    ui.call(|codec, out| codec.prepare_to_stop(out));
    let status = json!({"draft": format!("{label}, and more")});
    let read = ui.finish("status", status);
    assert!(read.may_stop);
    let draft = AgentEvent::Draft("a long draft, and more".to_owned());
    assert_eq!(read.events, [draft]);
}

#[test]
fn a_draft_is_put_back_again_if_the_plugin_is_reloaded_meanwhile() {
    let mut ui = ScriptedUi::launch("draft");
    ui.hello();
    ui.hello();
    let fill = json!({"type": "fill", "text": "draft"});
    assert_eq!(ui.commands, [fill.clone(), fill]);
    ui.finish("fill", json!({"isFilled": true, "text": "draft"}));
    let stored = AgentEvent::Draft("more".to_owned());
    assert_eq!(ui.change_input("more", "history"), [stored]);
}

#[test]
fn being_signed_out_is_no_dialog_once_the_ui_has_started() {
    let mut ui = ScriptedUi::ready();
    assert_eq!(ui.status("state=blocked:kind=auth"), []);
    assert_eq!(ui.time_out(), []);
    ui.command(AgentCommand::Probe);
    let has_no_work = AgentEvent::Probed { has_work: false };
    assert_eq!(ui.answer_status("idle", ""), [has_no_work]);
}

#[test]
fn input_that_cannot_be_put_back_holds_the_session() {
    let held = AgentEvent::Holds(vec![Hold::UnsentDraft]);
    let released = AgentEvent::Holds(Vec::new());
    let mut ui = ScriptedUi::ready();

    let draft = AgentEvent::Draft("see [issue #1] ".to_owned());
    let events = ui.change_input("see [issue #1] [Image #2]", "engine");
    assert_eq!(events, [draft, held.clone()]);
    let events = ui.report("input_edited", json!({"text": "see [issue #1] "}));
    assert_eq!(events, std::slice::from_ref(&released));

    ui.report("stash_key", json!({}));
    assert!(ui.change_input("", "clear").contains(&held));
    ui.report("stash_key", json!({}));
    assert!(ui.change_input("back", "engine").contains(&released));

    let panel = json!({"status": "waiting", "waitingFor": "dialog open"});
    assert!(ui.report("state", panel).contains(&held));
    assert!(
        ui.report("state", json!({"status": "idle"}))
            .contains(&released)
    );

    ui.change_input("", "clear");
    assert_eq!(ui.report("shell_mode", json!({})), []);
    ui.command(AgentCommand::Probe);
    assert!(ui.answer_status("idle", "rm build").contains(&held));
}

#[test]
fn a_ui_that_is_frozen_by_an_editor_or_runs_the_users_command_has_work() {
    let has_work = AgentEvent::Probed { has_work: true };
    let mut ui = ScriptedUi::ready();
    ui.command(AgentCommand::Probe);
    assert_eq!(ui.time_out(), std::slice::from_ref(&has_work));
    assert_eq!(ui.answer_status("idle", ""), []);

    assert_eq!(ui.report("state", json!({"status": "busy"})), []);
    assert_eq!(ui.time_out(), [AgentEvent::Idle { background: 1 }]);
    ui.command(AgentCommand::Probe);
    assert_eq!(ui.answer_status("busy", ""), [has_work]);
    let events = ui.report("state", json!({"status": "idle"}));
    assert_eq!(events, [AgentEvent::Idle { background: 0 }]);
}

#[test]
fn the_wait_for_a_usage_limit_holds_the_session_until_it_is_cancelled_or_over() {
    let held = AgentEvent::Holds(vec![Hold::UsageLimitWait]);
    let released = AgentEvent::Holds(Vec::new());
    let failure = json!({
        "error": "rate_limit", "last_assistant_message": "Limit hit", "waits_for_limit": true,
    });
    let mut ui = ScriptedUi::ready();
    let with_api_key = ui.report("failed", failure.clone());
    assert!(matches!(with_api_key[..], [AgentEvent::LimitReached(_)]));

    let limits = json!({"rateLimits": [{"kind": "five_hour", "percentUsed": 100}]});
    assert!(ui.report("measured", limits).contains(&held));
    assert!(!ui.add_row("notice", "Will continue").contains(&released));
    ui.report("escape_key", json!({}));
    assert!(ui.add_row("notice", "Cancelled").contains(&released));

    assert!(ui.report("failed", failure).contains(&held));
    assert!(ui.start_turn().contains(&released));
}

#[test]
fn an_interrupt_returns_waiting_messages_and_catches_a_turn_that_is_about_to_start() {
    let mut ui = ScriptedUi::ready();
    ui.command(AgentCommand::Send(message("first")));
    ui.command(AgentCommand::Send(message("second")));
    let events = ui.command(AgentCommand::Interrupt);
    assert_eq!(events[0], AgentEvent::MessageReturned(message("second")));
    ui.finish("submit", json!({}));
    ui.start_turn();
    assert_eq!(ui.commands[0], json!({"type": "submit", "text": "first"}));
    assert_eq!(
        ui.commands.last().unwrap(),
        &json!({"type": "abort", "turn": "t"})
    );
    assert_eq!(ui.answer_status("busy", ""), []);
    assert_eq!(ui.end_turn(), [AgentEvent::Idle { background: 0 }]);

    let picture = Message {
        images: vec!["data:image/png;base64,AA==".into()],
        ..message("look")
    };
    for impossible in [picture, message("/etc/hosts is empty")] {
        let events = ui.command(AgentCommand::Send(impossible));
        assert!(
            matches!(events[..], [AgentEvent::Rejected(_)]),
            "{events:?}"
        );
    }
}

#[test]
fn an_answer_to_a_request_that_the_terminal_has_answered_reaches_no_later_request() {
    let mut ui = ScriptedUi::ready();
    ui.start_turn();
    let ask = |ui: &mut ScriptedUi, request: u64, command: &str| {
        let input = json!({"command": command});
        assert_eq!(ui.status("state=blocked:kind=permission"), []);
        let call = json!({"tool_use_id": command, "tool": "Bash", "input": input});
        ui.report("call_needs_approval", call);
        let request = json!({"request": request, "tool_name": "Bash", "tool_input": input});
        assert_eq!(ui.report("permission_requested", request), []);
        let waiting = json!({"status": "waiting", "waitingFor": "permission prompt"});
        opened_prompt(&ui.report("state", waiting))
    };
    let (kind, prompt) = ask(&mut ui, 1, "ls");
    assert_eq!(kind, PromptKind::Permission);
    ui.report("state", json!({"status": "busy"}));
    ask(&mut ui, 2, "rm -r .");

    let answer = Answer::Allow;
    ui.command(AgentCommand::Answer { prompt, answer });
    let released = json!({"type": "answer", "request": 1, "decision": null});
    assert_eq!(ui.commands, [released]);

    ui.report(
        "state",
        json!({"status": "waiting", "waitingFor": "sandbox request"}),
    );
    assert_eq!(opened_prompt(&ui.time_out()).0, PromptKind::Terminal);
}

#[test]
fn a_task_that_has_ended_stays_ended_and_an_interrupted_turns_schedule_is_asked_for() {
    let mut ui = ScriptedUi::ready();
    ui.start_turn();
    ui.status("state=working:id=b1:title=YnVpbGQ=");
    ui.status("state=clear:id=b1");
    let overtaken = json!({"background_tasks": [{"id": "b1"}], "session_crons": []});
    assert_eq!(ui.report("stopped", overtaken), []);
    let notification = "<task-notification><task-id>b1</task-id><status>failed</status>";
    let (id, event) = ("b1".to_owned(), TaskEvent::Ended(TaskStatus::Failed));
    assert_eq!(
        ui.add_row("queue", notification),
        [AgentEvent::Task { id, event }]
    );

    let call = json!({"type": "tool_use", "id": "c", "name": "CronCreate", "input": {}});
    let message = json!({"type": "assistant", "content": [call]});
    let origin = json!({"kind": "model"});
    let row = json!({"uuid": "u", "door": "response", "origin": origin, "message": message});
    ui.report("row", row);
    assert!(ui.end_turn().contains(&AgentEvent::Idle { background: 1 }));
    let denied = ui.finish("list_crons", json!({"deny": "a hook said no"}));
    assert_eq!(denied.events, []);
    let listed = ui.finish("list_crons", json!({"result": {"jobs": []}}));
    assert_eq!(listed.events, [AgentEvent::Idle { background: 0 }]);
}

#[test]
fn an_effort_from_a_menu_replaces_the_one_that_the_session_was_launched_with() {
    let mut ui = ScriptedUi::ready();
    let saved = json!({"opus": {"effortLevel": "high"}});
    let menu = json!({"command": "effort", "args": "", "efforts_after": saved});
    let default = AgentEvent::ChoiceApplied(Choice::DefaultEffort);
    assert!(ui.report("command_ran", menu).contains(&default));

    let high = AgentEvent::ChoiceApplied(Choice::Effort("high".to_owned()));
    let request = |effort: &str| json!({"model": "opus", "effort": effort});
    assert!(ui.report("requesting", request("high")).contains(&high));
    let for_a_skill = ui.report("requesting", request("low"));
    assert!(matches!(
        for_a_skill[..],
        [AgentEvent::TurnInfo { .. }, AgentEvent::Requesting]
    ));
}

#[test]
fn a_ping_is_free_only_if_it_is_known_not_to_have_been_billed() {
    for (result, outcome) in [
        (json!({"reason": "nothing-to-fork"}), PingOutcome::Refused),
        (
            json!({"reason": "api-error", "status": 529}),
            PingOutcome::Refused,
        ),
        (
            json!({"reason": "api-error", "status": null}),
            PingOutcome::Unknown,
        ),
        (json!({"reason": "aborted"}), PingOutcome::Unknown),
        (json!({"isAnswered": true}), PingOutcome::Unaccounted),
    ] {
        let mut ui = ScriptedUi::ready();
        ui.command(AgentCommand::Ping(7));
        let events = ui.finish("ping", result).events;
        assert_eq!(events.last(), Some(&AgentEvent::PingFinished(7, outcome)));
    }
}
