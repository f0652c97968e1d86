//! What the demo's sessions say and do.

use super::script::OpeningState::{KeptWarm, Parked, Seen, Sent};
use super::script::Step::{Ask, Fail, Say, Think, Use};
use super::script::Tool::{Plan, Question, Run, Search};
use super::script::{Edit, OpenScene, OpeningState, PastTurn, Scene, Step, Tool};
use crate::claude::ID as CLAUDE;
use crate::codex::ID as CODEX;

/// How many times a working session goes through its steps, which takes about half an hour. After
/// that, a demo that was left open does nothing.
const LONG_TURN: usize = 40;

/// Returns the steps with which an agent responds to a message.
pub(super) fn script_for(message: &str) -> Vec<Step> {
    let scripted = OPEN
        .iter()
        .find(|open| open.state.message() == Some(message));
    scripted.map_or_else(
        || UNSCRIPTED.to_vec(),
        |open| open.steps.repeat(open.rounds),
    )
}

/// The demo agent's response to any message that has no script, such as one that the user has
/// typed.
const UNSCRIPTED: [Step; 3] = [
    Think(1),
    Use(2, Run("git status --short", " M README.md")),
    Say(
        "This is the demo, so my replies are scripted and no command really ran. Outside the \
         demo, your own agent answers here.",
    ),
];
pub(super) const AFTER_STEERING: Step =
    Say("Noted. A real agent would act on that, but in the demo I keep to my script.");
pub(super) const AFTER_DENIAL: Step =
    Say("Understood, I have stopped there. Tell me what you would like instead.");

/// The call with which every session begins.
pub(super) const FIRST_LOOK: Tool = Run(
    "git log --oneline -3",
    "9c1e2f0 Retry failed calls\n41b7a55 Split the worker\n0d93c1e Add the event log",
);
pub(super) const GENERAL_FINDINGS: &str = "This code last changed in **Split the worker**. Since \
    that commit, the worker reads its input before the write has finished.";

/// The turns that a closed session cycles through after its first.
pub(super) const LATER_TURNS: [PastTurn; 3] = [
    PastTurn {
        message: "Make the smallest change that fixes it",
        tool: WAIT_FOR_COMMIT,
        reply: "The worker now waits for the event instead of sleeping.",
    },
    PastTurn {
        message: "Run the tests",
        tool: Run("cargo test --quiet", TESTS_PASS),
        reply: "All 186 tests pass.",
    },
    PastTurn {
        message: "What is left?",
        tool: Search("TODO", "src/worker.rs:12\nsrc/worker.rs:40"),
        reply: "Two things, and neither blocks this change:\n\n\
                1. The timeout is still a constant.\n\
                2. A failed event is logged, but not counted.",
    },
];

const TESTS_PASS: &str = "test result: ok. 186 passed; 0 failed";
const SCHEMA_PLAN: &[&str] = &[
    "Add the new tables",
    "Write to both schemas",
    "Move the invoice queries",
    "Backfill old invoices",
    "Drop the old tables",
];

const fn edit(path: &'static str, old: &'static str, new: &'static str) -> Tool {
    Tool::Edit(Edit { path, old, new })
}

const WAIT_FOR_COMMIT: Tool = edit(
    "src/worker.rs",
    "pub async fn confirm(orders: &Orders, events: &Events) -> Result<Order> {
    sleep(Duration::from_millis(50)).await;
    let order = orders.latest().await?;
    Ok(order.confirmed())
}
",
    "pub async fn confirm(orders: &Orders, events: &Events) -> Result<Order> {
    // The order is readable only once its transaction has been committed.
    events.wait_for(Event::Committed).await?;
    let order = orders.latest().await?;
    Ok(order.confirmed())
}
",
);
const ROUND_TO_CENTS: Tool = edit(
    "web/cart.ts",
    "export function total(lines: Line[]): number {
  return sum(lines.map((line) => line.price * line.count));
}
",
    "export function total(lines: Line[]): number {
  const cents = lines.map((line) => Math.round(line.price * 100) * line.count);
  return sum(cents) / 100;
}
",
);
const QUERY_NEW_TABLE: Tool = edit(
    "src/invoice.rs",
    "const UNPAID: &str = \"SELECT * FROM invoices WHERE paid = 0\";\n",
    "const UNPAID: &str = \"SELECT * FROM invoices_v2 WHERE paid_at IS NULL\";\n",
);
const BUFFER_THE_READER: Tool = edit(
    "src/import.rs",
    "let rows = csv::Reader::from_reader(file);\n",
    "let rows = csv::Reader::from_reader(BufReader::with_capacity(1 << 20, file));\n",
);
const STACK_ON_PHONES: Tool = edit(
    "styles/docs.css",
    ".page {\n  grid-template-columns: 280px 1fr;\n}\n",
    ".page {\n  grid-template-columns: repeat(auto-fit, minmax(280px, 1fr));\n}\n",
);
const BACK_OFF: Tool = edit(
    "src/webhooks.rs",
    "let delay = Duration::from_secs(1);\n",
    "let delay = Duration::from_secs(1 << attempt.min(8));\n",
);

const fn scene(
    agent: &'static str,
    project: &'static str,
    branch: &'static str,
    title: &'static str,
) -> Scene {
    Scene {
        agent,
        project,
        branch,
        title,
    }
}

const fn open(
    scene: Scene,
    findings: &'static str,
    state: OpeningState,
    steps: &'static [Step],
) -> OpenScene {
    OpenScene {
        scene,
        findings,
        state,
        steps,
        rounds: 1,
    }
}

const fn long_running(open: OpenScene) -> OpenScene {
    OpenScene {
        rounds: LONG_TURN,
        ..open
    }
}

/// The sessions that are blocked, working, stopped, finished, idle and parked, in that order.
pub(super) const OPEN: &[OpenScene] = &[
    open(
        scene(
            CLAUDE,
            "shop",
            "fix/checkout",
            "Fix the flaky checkout test",
        ),
        "The test fails about one run in ten. Since **Split the worker**, `confirm` sleeps for \
         50 ms and then assumes that the order has been written.",
        Sent("Fix the race, then run the test twenty times"),
        &[
            Use(0, WAIT_FOR_COMMIT),
            Say("The worker now waits for the commit instead of sleeping. Next I will check that."),
            Ask(Run(
                "cargo test -p checkout",
                "test result: ok. 20 passed; 0 failed",
            )),
            Say("The checkout test passed twenty times in a row."),
        ],
    ),
    open(
        scene(CODEX, "shop", "cents", "Stop the cart from losing cents"),
        "The cart adds floating-point prices, so three items at $0.10 come to 0.30000000000000004.",
        Sent("Add them up in cents"),
        &[
            Ask(ROUND_TO_CENTS),
            Use(3, Run("npm test -- cart", "Tests  31 passed (31)")),
            Say("Totals are now exact to the cent, and the cart's 31 tests pass."),
        ],
    ),
    open(
        scene(CLAUDE, "infra", "main", "Renew the expiring certificates"),
        "The certificates of all three staging regions expire on Friday.",
        Sent("Rotate them one region at a time"),
        &[
            Ask(Question(
                "Where should I begin?",
                &[
                    ("Europe", "It has the least traffic at this hour"),
                    ("US East", "Its certificate expires first"),
                    ("Asia", "The nightly tests do not use it"),
                ],
            )),
            Use(
                4,
                Run("./rotate-certs --env staging", "3 of 3 regions rotated"),
            ),
            Say("All three regions serve new certificates, valid for 90 days."),
        ],
    ),
    long_running(open(
        scene(
            CODEX,
            "billing",
            "schema",
            "Move invoices to the new schema",
        ),
        "Fourteen queries read the old table. I suggest five steps, each safe to deploy alone.",
        Sent("Go ahead with all five steps"),
        &[
            Use(0, Plan(SCHEMA_PLAN, 2)),
            Use(12, QUERY_NEW_TABLE),
            Use(8, Search("invoices", "src/invoice.rs:1\nsrc/reports.rs:88")),
            Use(0, Plan(SCHEMA_PLAN, 3)),
            Use(22, Run("sqlx migrate run", "Applied 0042_backfill (18.2s)")),
            Say("Another batch of invoices is on the new schema, and its totals match."),
        ],
    )),
    long_running(open(
        scene(CLAUDE, "ingest", "main", "Profile the importer"),
        "A 2 GB file takes 94 seconds to import, and only one core is busy.",
        Sent("Find the hot spots and fix them"),
        &[
            Use(
                21,
                Run("cargo flamegraph --bin import", "Wrote flamegraph.svg"),
            ),
            Think(7),
            Use(6, BUFFER_THE_READER),
            Use(14, Run("cargo bench import", "import/2gb  time: 61.2 s")),
            Say("Reading in larger blocks made the import faster again."),
        ],
    )),
    long_running(open(
        scene(
            CLAUDE,
            "site",
            "redesign",
            "Make the docs readable on a phone",
        ),
        "The sidebar has a fixed width, which leaves 95 px for the text on a small phone.",
        Sent("Fix every page that overflows"),
        &[
            Use(9, Search("grid-template-columns", "styles/docs.css:2")),
            Use(11, STACK_ON_PHONES),
            Use(19, Run("npx playwright test --project=phone", "18 passed")),
            Think(6),
            Say("One more section fits a 375 px screen."),
        ],
    )),
    long_running(open(
        scene(CODEX, "gateway", "hooks", "Resend webhooks that time out"),
        "A failed delivery is retried once, a second later, and then dropped.",
        Sent("Back off exponentially, for every kind of event"),
        &[
            Think(15),
            Use(9, BACK_OFF),
            Use(20, Run("cargo test webhooks", TESTS_PASS)),
            Say("One more kind of event now backs off, for up to four minutes."),
        ],
    )),
    open(
        scene(CLAUDE, "ingest", "queue", "Keep the jobs in Postgres"),
        "`SELECT … FOR UPDATE SKIP LOCKED` can replace the Redis list, with no change to callers.",
        Sent("Port it, and keep the tests green"),
        &[
            Use(0, Search("redis::", "src/queue.rs:3\nsrc/queue.rs:57")),
            Fail("API Error: 529 Overloaded"),
            Use(4, Run("cargo test queue", TESTS_PASS)),
            Say("The queue now runs on Postgres, and all 186 tests pass."),
        ],
    ),
    open(
        scene(
            CLAUDE,
            "gateway",
            "limits",
            "Design a rate limiter for the public API",
        ),
        "The usual choices are a fixed window, a sliding window and a token bucket.",
        Sent("Which would you choose?"),
        &[Say(
            "One token bucket for each key fits best, because bursts are normal here.\n\n\
               | Plan | Rate | Burst |\n|---|---|---|\n| Free | 5/s | 20 |\n| Team | 50/s | 200 |",
        )],
    ),
    open(
        scene(CODEX, "billing", "deps", "Upgrade the database driver"),
        "The new version renames two types and drops one feature flag that we use.",
        Sent("Upgrade it and run the tests"),
        &[
            Use(1, Run("cargo test", TESTS_PASS)),
            Say("All 186 tests pass with the new driver."),
        ],
    ),
    open(
        scene(CLAUDE, "shop", "main", "Trace how a refund is paid out"),
        "A refund is requested, approved and then settled by the payment provider's webhook.",
        KeptWarm("What if the webhook never comes?"),
        &[Say(
            "A nightly job asks the provider about every refund that is a day old.",
        )],
    ),
    open(
        scene(CODEX, "infra", "main", "Sort out the noisy alarms"),
        "Nine alerts are open, and seven of them come from one full disk.",
        Seen("And the other two?"),
        &[Say("Both are certificate warnings for staging.")],
    ),
    open(
        scene(CODEX, "gateway", "auth", "Review the auth refactor"),
        "The refactor is sound, but an expired token now gets a 500 instead of a 401.",
        Parked,
        &[],
    ),
    open(
        scene(CLAUDE, "billing", "main", "Fill in missing customer ids"),
        "1,840 old invoices have no customer id. All but 12 can be matched by email address.",
        Parked,
        &[],
    ),
    open(
        scene(CLAUDE, "shop", "main", "Write the 2.4 release notes"),
        "The release has three changes that users will notice. Retries come first.",
        Parked,
        &[],
    ),
    open(
        scene(
            CLAUDE,
            "ingest",
            "rank",
            "Try three ways to rank search results",
        ),
        "BM25 with a boost for recent documents wins on 41 of the 50 test queries.",
        Parked,
        &[],
    ),
];

/// The sessions that are closed, newest first.
pub(super) const CLOSED: &[Scene] = &[
    scene(CLAUDE, "billing", "receipts", "Stop sending receipts twice"),
    scene(CODEX, "infra", "ci", "Make the CI builds faster"),
    scene(CLAUDE, "site", "dark", "Add dark mode to the settings page"),
    scene(CLAUDE, "gateway", "hooks", "Debug the lost webhooks"),
    scene(CODEX, "site", "main", "Add new pages to the sitemap"),
    scene(CLAUDE, "ingest", "main", "Plan the queue migration"),
    scene(CLAUDE, "shop", "stock", "Find out why stock goes negative"),
    scene(CODEX, "infra", "main", "Clean up the Terraform modules"),
    scene(CLAUDE, "gateway", "tracing", "Trace slow requests"),
    scene(CLAUDE, "billing", "vat", "Charge VAT by delivery address"),
    scene(CODEX, "shop", "coupons", "Let coupons expire"),
    scene(CLAUDE, "ingest", "dedupe", "Skip duplicate rows"),
    scene(CLAUDE, "site", "search", "Index the docs for search"),
    scene(CODEX, "gateway", "main", "Fix the shutdown hang"),
    scene(CLAUDE, "shop", "images", "Resize product images on upload"),
    scene(CLAUDE, "infra", "backups", "Test restoring from a backup"),
    scene(CODEX, "billing", "export", "Export invoices as CSV"),
    scene(CLAUDE, "ingest", "main", "Find the memory leak"),
    scene(CLAUDE, "gateway", "keys", "Let users revoke API keys"),
    scene(CODEX, "site", "main", "Check the docs for broken links"),
    scene(CLAUDE, "shop", "guest", "Allow checkout without an account"),
    scene(
        CLAUDE,
        "billing",
        "dunning",
        "Remind customers of failed payments",
    ),
    scene(CODEX, "ingest", "zstd", "Accept compressed uploads"),
    scene(CLAUDE, "infra", "logs", "Keep logs for thirty days"),
];
