//! The process that takes an agent's place in the demo, and plays a script for each message.

use std::collections::VecDeque;
use std::io;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;
use smoor_core::board::CONTINUE_MESSAGE;

use super::conversation::{Conversation, SessionInfo, UserMessage, new_id};
use super::dialect::{self, Dialect, Input, Mode, StepEnd, TurnEnd};
use super::script::{Step, Tool};
use super::{STAND_IN_FLAG, scenes};
use crate::common::program;

/// How long a tool runs after the user has allowed it.
const ALLOWED_CALL_TIME: Duration = Duration::from_secs(3);
const WORDS_PER_CHUNK: usize = 4;
const CHUNK_INTERVAL: Duration = Duration::from_millis(80);

/// Acts as a scripted agent for the demo if this process's arguments ask for that, and returns the
/// process's exit code.
pub fn run_stand_in_if_requested() -> Option<ExitCode> {
    let arguments: Vec<String> = env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned())
        .collect();
    let [flag, agent, arguments @ ..] = &arguments[..] else {
        return None;
    };
    if flag != STAND_IN_FLAG {
        return None;
    }
    Some(match run(agent, arguments) {
        // Smoor stops an agent by closing its input.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("The demo's agent stopped: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    })
}

fn run(agent: &str, arguments: &[String]) -> io::Result<()> {
    if arguments == ["--version"] {
        println!("The demo's scripted stand-in");
        return Ok(());
    }
    let mut dialect = dialect::for_agent(agent)?;
    let mut chat = Conversation::new(SessionInfo {
        home: env::home_dir().ok_or_else(|| io::Error::other("HOME is not set"))?,
        id: new_id().into(),
        folder: env::current_dir()?,
        branch: None,
        model: dialect.models()[0].id.to_owned(),
    });
    match dialect.start(&mut chat, arguments)? {
        Mode::Protocol => return StandIn::new(dialect, chat).serve(),
        Mode::SignIn(report) => println!("{report}"),
        Mode::Terminal => {
            println!("Outside the demo, the session would open here. Press Enter to close.");
            io::stdin().read_line(&mut String::new())?;
        }
    }
    Ok(())
}

/// The branch that is checked out in this process's folder, if git is installed and knows one.
pub(super) fn current_branch() -> Option<String> {
    let (_, output) = program::ask(Command::new("git").args(["branch", "--show-current"])).ok()?;
    Some(output.trim().to_owned()).filter(|branch| !branch.is_empty())
}

/// The scripted agent of the demo. It plays each turn's steps, and answers Smoor's requests
/// whenever a step takes time.
struct StandIn {
    dialect: Box<dyn Dialect>,
    chat: Conversation,
    frames: Receiver<Value>,
    /// The messages that have arrived and are not yet part of the conversation.
    unread: VecDeque<UserMessage>,
    /// The rest of the current turn's script, or of the last turn's if that turn was cut short.
    steps: VecDeque<Step>,
}

impl StandIn {
    fn new(dialect: Box<dyn Dialect>, chat: Conversation) -> Self {
        let (sender, frames) = mpsc::channel();
        thread::spawn(move || {
            let input = serde_json::Deserializer::from_reader(io::stdin().lock());
            for frame in input.into_iter().map_while(Result::ok) {
                sender.send(frame).ok();
            }
        });
        Self {
            dialect,
            chat,
            frames,
            unread: VecDeque::new(),
            steps: VecDeque::new(),
        }
    }

    /// Plays a turn for each message. Fails with a broken pipe when Smoor closes the input.
    fn serve(mut self) -> io::Result<()> {
        loop {
            if let Some(Input::Message(message)) = self.next_input(None)? {
                self.dialect.begin_turn(&mut self.chat);
                self.dialect.read_message(&mut self.chat, &message);
                if self.steps.is_empty() || message.text != CONTINUE_MESSAGE {
                    self.steps = scenes::script_for(&message.text).into();
                }
                let end = self.play_steps()?;
                self.unread.clear();
                self.dialect.end_turn(&mut self.chat, end);
            }
        }
    }

    fn play_steps(&mut self) -> io::Result<TurnEnd> {
        loop {
            if let Some(message) = self.unread.pop_front() {
                self.dialect.read_message(&mut self.chat, &message);
                self.steps.push_front(scenes::AFTER_STEERING);
            }
            let end = match self.steps.pop_front() {
                None => return Ok(TurnEnd::Completed),
                Some(Step::Fail(error)) => return Ok(TurnEnd::Failed(error)),
                Some(Step::Say(text)) => self.say(text)?,
                Some(Step::Think(seconds)) => {
                    self.dialect.begin_thinking(&mut self.chat);
                    let end = self.wait(Some(Duration::from_secs(seconds)))?;
                    self.dialect.end_thinking(&mut self.chat);
                    end
                }
                Some(Step::Use(seconds, tool)) => {
                    self.dialect.begin_call(&mut self.chat, tool);
                    self.finish_call(tool, Duration::from_secs(seconds))?
                }
                Some(Step::Ask(tool)) => self.call_with_consent(tool)?,
            };
            match end {
                StepEnd::Interrupted => return Ok(TurnEnd::Interrupted),
                StepEnd::Denied => self.steps = [scenes::AFTER_DENIAL].into(),
                StepEnd::Done | StepEnd::Answered(_) => {}
            }
        }
    }

    /// Streams a reply. That takes only a moment, so Smoor's frames wait until the reply is whole.
    fn say(&mut self, text: &str) -> io::Result<StepEnd> {
        self.dialect.begin_reply(&mut self.chat);
        let words: Vec<&str> = text.split_inclusive(' ').collect();
        for chunk in words.chunks(WORDS_PER_CHUNK) {
            self.dialect.stream_reply(&mut self.chat, &chunk.concat());
            self.chat.flush(&mut io::stdout())?;
            thread::sleep(CHUNK_INTERVAL);
        }
        let is_final = self.steps.is_empty() && self.unread.is_empty();
        self.dialect.end_reply(&mut self.chat, text, is_final);
        Ok(StepEnd::Done)
    }

    fn call_with_consent(&mut self, tool: Tool) -> io::Result<StepEnd> {
        self.dialect.begin_call(&mut self.chat, tool);
        self.dialect.ask_user(&mut self.chat, tool);
        let answer = self.wait(None)?;
        if answer == StepEnd::Done {
            return self.finish_call(tool, ALLOWED_CALL_TIME);
        }
        if answer == StepEnd::Interrupted {
            self.steps.push_front(Step::Ask(tool));
        }
        self.dialect.end_call(&mut self.chat, tool, &answer);
        Ok(answer)
    }

    fn finish_call(&mut self, tool: Tool, running_time: Duration) -> io::Result<StepEnd> {
        let end = self.wait(Some(running_time))?;
        self.dialect.end_call(&mut self.chat, tool, &end);
        Ok(end)
    }

    /// Waits until the time limit has passed, or the user answers or interrupts.
    fn wait(&mut self, limit: Option<Duration>) -> io::Result<StepEnd> {
        let deadline = limit.map(|limit| Instant::now() + limit);
        loop {
            match self.next_input(deadline)? {
                None => return Ok(StepEnd::Done),
                Some(Input::Answer(end)) => return Ok(end),
                Some(Input::Interrupt) => return Ok(StepEnd::Interrupted),
                Some(Input::Message(message)) => self.unread.push_back(message),
            }
        }
    }

    /// Answers Smoor's requests until the user does something. Returns `None` at the deadline.
    fn next_input(&mut self, deadline: Option<Instant>) -> io::Result<Option<Input>> {
        loop {
            self.chat.flush(&mut io::stdout())?;
            let remaining = deadline.map_or(Duration::MAX, |deadline| {
                deadline.saturating_duration_since(Instant::now())
            });
            let frame = match self.frames.recv_timeout(remaining) {
                Ok(frame) => frame,
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            };
            if let Some(input) = self.dialect.receive(&mut self.chat, &frame)? {
                return Ok(Some(input));
            }
        }
    }
}
