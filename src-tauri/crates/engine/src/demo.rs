//! The history behind `smoor --demo`: a month of made-up sessions, written as real transcripts.

use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use smoor_agents::Agents;
use smoor_agents::demo::{DemoConversation, DemoTurn, write_conversations};
use uuid::Uuid;

/// The environment variable to set for the process that shows the demo. While it is set, Smoor
/// finds no agent program, so the demo cannot start a real session.
pub const VARIABLE: &str = Agents::DEMO_VARIABLE;

const SESSION_COUNT: usize = 48;

/// The project, the branch and the first message of each kind of session.
const TOPICS: [(&str, &str, &str); 12] = [
    ("shop", "fix/checkout", "Fix the flaky checkout test"),
    (
        "gateway",
        "limits",
        "Design a rate limiter for the public API",
    ),
    ("billing", "main", "Move invoices to the new schema"),
    ("site", "dark", "Add dark mode to the settings page"),
    ("ingest", "main", "Profile the importer"),
    ("billing", "hooks", "Debug the webhook retries"),
    ("gateway", "auth", "Review the auth refactor"),
    ("shop", "main", "Write the release notes"),
    ("ingest", "rank", "Try three ways to rank search results"),
    ("site", "redesign", "Make the docs readable on a phone"),
    ("billing", "deps", "Upgrade the database driver"),
    ("shop", "queue", "Plan the queue migration"),
];

/// The texts of one turn.
struct TurnScript {
    prompt: &'static str,
    command: &'static str,
    command_output: &'static str,
    reply: &'static str,
}

/// The turns that every session cycles through.
const TURN_SCRIPTS: [TurnScript; 4] = [
    TurnScript {
        prompt: "Take another look",
        command: "git log --oneline -3",
        command_output: "9c1e2f0 Retry the payment call\n\
                         41b7a55 Split the worker\n\
                         0d93c1e Add the order events",
        reply: "This code last changed in **Split the worker**. Since that commit, it reads the \
                order before the write has finished.",
    },
    TurnScript {
        prompt: "Make the smallest change that fixes it",
        command: "git diff --stat",
        command_output: " src/worker.rs | 3 ++-\n 1 file changed, 2 insertions(+), 1 deletion(-)",
        reply: "The worker now waits for the event instead of sleeping:\n\n\
                ```rust\n\
                events.wait_for(Event::Committed).await?;\n\
                let order = orders.latest().await?;\n\
                ```",
    },
    TurnScript {
        prompt: "Run the tests",
        command: "cargo test --quiet",
        command_output: "test result: ok. 214 passed; 0 failed",
        reply: "All 214 tests pass, twenty times in a row.",
    },
    TurnScript {
        prompt: "What is left?",
        command: "git grep -c TODO",
        command_output: "src/worker.rs:2",
        reply: "Two things, and neither blocks this change:\n\n\
                1. The timeout is still a constant.\n\
                2. A failed event is logged, but not counted.",
    },
];

/// The minutes that pass before each turn. The longer pauses outlast the prompt cache.
const PAUSE_MINUTES: [u64; 7] = [1, 2, 9, 1, 3, 40, 2];
const CACHE_LIFETIME_MINUTES: u64 = 5;
const INITIAL_CONTEXT_TOKENS: u32 = 18_000;
const CONTEXT_TOKENS_PER_TURN: u32 = 5_000;
const OUTPUT_TOKENS_PER_TURN: u32 = 700;

/// Writes the demo's transcripts and project folders under `home`. The newest session ends a
/// minute before `now`.
pub fn write_history(home: &Path, now: Timestamp) -> io::Result<()> {
    let conversations = (0..SESSION_COUNT).map(|number| conversation(number, home, now));
    write_conversations(home, conversations)
}

/// Builds the session with this number. Higher numbers are older, and ever further apart.
fn conversation(number: usize, home: &Path, now: Timestamp) -> DemoConversation {
    let (project, branch, first_message) = TOPICS[number % TOPICS.len()];
    let turn_count = 4 + number * 7 % 19;
    let pauses: Vec<u64> = PAUSE_MINUTES
        .into_iter()
        .cycle()
        .skip(number)
        .take(turn_count)
        .collect();
    let ended = now - Duration::from_mins(1 + 18 * (number as u64).pow(2));

    let mut at = ended - Duration::from_mins(pauses.iter().sum());
    let mut context = 0;
    let mut turns = Vec::new();
    for (pause, script) in pauses.into_iter().zip(TURN_SCRIPTS.iter().cycle()) {
        let prompt = if turns.is_empty() {
            first_message
        } else {
            script.prompt
        };
        let cached = if pause < CACHE_LIFETIME_MINUTES {
            context
        } else {
            0
        };
        at += Duration::from_mins(pause);
        context = context.max(INITIAL_CONTEXT_TOKENS) + CONTEXT_TOKENS_PER_TURN;
        turns.push(DemoTurn {
            at,
            prompt: prompt.to_owned(),
            command: script.command.to_owned(),
            printed: script.command_output.to_owned(),
            reply: script.reply.to_owned(),
            context,
            cached,
            output: OUTPUT_TOKENS_PER_TURN,
        });
    }
    DemoConversation {
        id: Uuid::new_v4().to_string().into(),
        folder: home.join("code").join(project),
        branch: branch.to_owned(),
        turns,
    }
}
