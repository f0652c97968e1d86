//! A made-up month of work, written where the agents would have left it.

use std::io;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use smoor_agents::Agents;
use smoor_agents::demo::{DemoConversation, DemoTurn, write_conversations};
use uuid::Uuid;

const SESSIONS: usize = 48;
/// The project, the branch and the first prompt.
const WORK: [(&str, &str, &str); 12] = [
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
/// A prompt, the command that it leads to, what that prints, and the reply.
const STEPS: [[&str; 4]; 4] = [
    [
        "Look at it once more",
        "git log --oneline -3",
        "9c1e2f0 Retry the payment call\n41b7a55 Split the worker\n0d93c1e Add the order events",
        "The last change to this came with **Split the worker**. Since then it reads before the write has landed.",
    ],
    [
        "Make the smallest change that would do",
        "git diff --stat",
        " src/worker.rs | 3 ++-\n 1 file changed, 2 insertions(+), 1 deletion(-)",
        "It now waits for the event, and no longer sleeps:\n\n```rust\nevents.wait_for(Event::Committed).await?;\nlet order = orders.latest().await?;\n```",
    ],
    [
        "Run the tests",
        "cargo test --quiet",
        "test result: ok. 214 passed; 0 failed",
        "All 214 pass, twenty times in a row.",
    ],
    [
        "What is left?",
        "git grep -c TODO",
        "src/worker.rs:2",
        "Two things, and neither blocks this:\n\n1. The timeout is still a constant.\n2. A failed event is logged, but not counted.",
    ],
];
/// In minutes. The longer ones outlast a cache.
const PAUSES: [u64; 7] = [1, 2, 9, 1, 3, 40, 2];

/// Set it for the process that shows the demo.
pub const VARIABLE: &str = Agents::DEMO_VARIABLE;

pub fn write_history(home: &Path, now: Timestamp) -> io::Result<()> {
    let conversations = (0..SESSIONS).map(|number| conversation(number, home, now));
    write_conversations(home, conversations)
}

fn conversation(number: usize, home: &Path, now: Timestamp) -> DemoConversation {
    let (project, branch, title) = WORK[number % WORK.len()];
    let pauses = Vec::from_iter(
        PAUSES
            .into_iter()
            .cycle()
            .skip(number)
            .take(4 + number * 7 % 19),
    );
    let ended = now - Duration::from_mins(1 + 18 * (number as u64).pow(2));
    let (mut at, mut context) = (ended - Duration::from_mins(pauses.iter().sum()), 0);
    let turn = |(index, pause): (usize, u64)| {
        let [prompt, command, printed, reply] = STEPS[index % STEPS.len()].map(str::to_owned);
        let cached = if pause < 5 { context } else { 0 };
        (at, context) = (at + Duration::from_mins(pause), context.max(18_000) + 5_000);
        let prompt = if index == 0 { title.to_owned() } else { prompt };
        DemoTurn {
            at,
            prompt,
            command,
            printed,
            reply,
            context,
            cached,
            output: 700,
        }
    };
    let turns = pauses.into_iter().enumerate().map(turn).collect();
    DemoConversation {
        id: Uuid::new_v4().to_string().into(),
        folder: home.join("code").join(project),
        branch: branch.to_owned(),
        turns,
    }
}
