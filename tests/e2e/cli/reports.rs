//! `spend`, `search`, `sync`, `log`, `export` and `doctor`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use smoor_api::{BoardMirror, Hit, SpendRow, Synced};
use smoor_core::checkup::{Check, CheckLevel};
use smoor_testkit::{Reply, Rollout, TestProcess, Transcript};

use crate::rig::{Rig, assert_says};

#[tokio::test]
async fn spend_and_search_are_the_same_and_never_stale_with_or_without_an_engine() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    rig.home
        .save_rollout(&Rollout::new(&rig.project).turn("other"));
    let alone = rig.run(&["spend", "--by", "project"]).await.stdout;
    assert_says(
        &alone,
        &[
            "claude-opus-5-6",
            "gpt-6.3-astra",
            "Total",
            "$0.05",
            "API-equivalent",
        ],
    );
    let _engine = rig.serve().await;
    assert_eq!(rig.run(&["spend", "--by", "project"]).await.stdout, alone);

    rig.home.save(&past.clone().turn("a fresh needle"));
    let hits: Vec<Hit> = rig
        .json(
            0,
            &[
                "search",
                "fresh",
                "needle",
                "--agent",
                "claude",
                "--project",
                ".",
            ],
        )
        .await;
    assert_eq!(
        hits.iter().map(|hit| hit.id.as_str()).collect::<Vec<_>>(),
        [past.id()]
    );
    assert_eq!(
        rig.json::<Vec<SpendRow>>(0, &["spend", "--by", "model"])
            .await[0]
            .requests,
        2
    );
}

#[tokio::test]
async fn the_real_agents_requests_are_all_counted_with_its_subagent_and_its_compaction() {
    let rig = Rig::new().await;
    let _engine = rig.serve().await;
    let task = json!({"description": "help", "prompt": "help me", "subagent_type": "general-purpose", "run_in_background": false});
    rig.model.on("delegate", Reply::call("Agent", task));
    let id = rig.start("delegate").await.id;
    rig.send(id.as_str(), "/compact").await;
    rig.send(id.as_str(), "two").await;
    rig.session(&["park", id.as_str()]).await;
    let rows: Vec<SpendRow> = rig.json(0, &["spend", "--by", "session"]).await;
    let seen: Vec<_> = rows
        .iter()
        .map(|row| (row.key.as_str(), row.requests, row.tokens.output))
        .collect();
    assert_eq!(
        (seen, rig.model.requests().len()),
        (vec![(id.as_str(), 5, 10_000)], 5)
    );
}

#[tokio::test]
async fn days_are_the_callers_own_unless_a_zone_is_named() {
    let mut rig = Rig::new().await;
    rig.save_transcript(&["one"]);
    let _engine = rig.serve().await;
    rig.home.set("TZ", "Pacific/Auckland");
    let days = async |more: &[&str]| {
        let rows: Vec<SpendRow> = rig
            .json(0, &[&["spend", "--by", "day"], more].concat())
            .await;
        rows.into_iter().map(|row| row.key).collect::<Vec<_>>()
    };
    assert_eq!(days(&[]).await, ["2026-03-02"]);
    assert_eq!(
        days(&[
            "--tz",
            "UTC",
            "--since",
            "2026-03-01",
            "--until",
            "2026-03-01"
        ])
        .await,
        ["2026-03-01"]
    );
    assert_eq!(days(&["--until", "2026-03-01"]).await, [""; 0]);

    let mistakes = [
        (&["--tz", "Mars"][..], "Europe/Paris"),
        (&["--since", "01/03/2026"], "2026-03-01"),
        (&["--since", "2026-03-02", "--until", "2026-03-01"], "Swap"),
    ];
    for (mistake, advice) in mistakes {
        let output = rig.run(&[&["spend"], mistake].concat()).await;
        assert_eq!(
            (output.code, output.stderr.contains(advice)),
            (2, true),
            "{output:?}"
        );
    }
}

#[tokio::test]
async fn a_csv_cell_is_never_a_formula_and_an_unpriced_cost_is_empty() {
    let rig = Rig::new().await;
    let transcript = Transcript::new("/shop")
        .prompt("=SUM(A1, \"x\")")
        .reply("done");
    rig.home.save(
        &transcript
            .clone()
            .edited("done", |line| line["message"]["model"] = "@local".into()),
    );
    let heading = "agent,key,model,input,output,cache_read,cache_write_5m,cache_write_1h,requests,cost_usd,lower_bound,parent,title,project";
    let row = format!(
        "claude,{},'@local,1000,2000,0,0,0,1,,true,,\"'=SUM(A1, \"\"x\"\")\",/shop",
        transcript.id()
    );
    assert_eq!(
        rig.run(&["spend", "--by", "session", "--csv"]).await.stdout,
        format!("{heading}\n{row}\n")
    );
}

#[tokio::test]
async fn a_conversation_is_logged_and_exported() {
    let rig = Rig::new().await;
    let past = Transcript::new(&rig.project)
        .prompt("one\u{1b}[2J")
        .call("r", "```")
        .result("```")
        .reply("done");
    rig.home.save(&past);
    assert_says(
        &rig.run(&["log", past.id()]).await.stdout,
        &["User 2026-03-01 12:00\none\u{fffd}[2J", "done"],
    );
    let markdown = rig.run(&["export", past.id()]).await.stdout;
    assert_says(
        &markdown,
        &[
            "# one",
            "## User",
            "````\nBash run ```\n````",
            "## Assistant\n\ndone\n",
        ],
    );
    let exported: Value = serde_json::from_str(
        &rig.run(&["export", past.id(), "--format", "json"])
            .await
            .stdout,
    )
    .unwrap();
    assert_eq!(
        (&exported["session"]["id"], &exported["entries"]),
        (&json!(past.id()), &rig.json(0, &["log", past.id()]).await)
    );
}

#[tokio::test]
async fn more_homes_are_read_and_a_session_is_restored_in_its_own() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["work"]);
    rig.home
        .save_rollout(&Rollout::new(&rig.project).turn("other"));
    for (from, to) in [(".claude", "work claude"), (".codex", "work codex")] {
        fs::rename(rig.home.path(from), rig.home.path(to)).unwrap();
    }
    rig.save_transcript(&["own"]);
    rig.configure("agents.claude.homes = ['~/work claude', '~/.claude']\nagents.codex.homes = ['~/work codex']");
    let _engine = rig.serve().await;
    assert_eq!(rig.list().await.len(), 3);
    rig.session(&["restore", past.id()]).await;
    rig.send(past.id(), "two").await;
    assert_eq!(rig.model.last_request().prompts(), ["work", "two"]);
}

#[tokio::test]
async fn doctor_reports_on_the_real_agents_and_a_price_of_the_users_settles_its_warning() {
    let rig = Rig::new().await;
    rig.home.install_codex(&rig.model);
    rig.home
        .save_rollout(&Rollout::new(&rig.project).model("local-coder").turn("one"));
    rig.save_transcript(&["one"]);
    let report = rig.run(&["doctor"]).await.stdout;
    let topics = [
        "2.1.358",
        "Signed in with an API key",
        "after 30 days",
        "0.177.3",
        "codex login",
        "local-coder has no price",
        "is intact",
    ];
    assert_says(&report, &topics);

    rig.configure("[[prices]]\nmodel = \"local-coder\"\ninput = 1\noutput = 2\n");
    rig.home
        .write(".claude/settings.json", r#"{"cleanupPeriodDays": 3650}"#);
    let checks: Vec<Check> = rig.json(0, &["doctor"]).await;
    let troubles: Vec<_> = checks
        .iter()
        .filter(|check| check.level != CheckLevel::Fine)
        .map(|check| &check.topic)
        .collect();
    assert_eq!(troubles, ["Codex's sign-in"]);
    assert_eq!(
        rig.json::<Vec<SpendRow>>(0, &["spend"]).await[1].cost_usd,
        Some(0.0011)
    );
}

#[tokio::test]
async fn an_unreadable_file_is_named_and_makes_a_lower_bound_and_stops_nothing() {
    let mut rig = Rig::new().await;
    let start = Transcript::new(&rig.project);
    let path = rig
        .home
        .save(&start.clone().turn("one"))
        .with_extension("")
        .join("subagents/agent-a.jsonl");
    rig.home.write(&path, start.clone().reply("aside").text());
    rig.drop_privileges();
    let cost = async || {
        let session = rig.session(&["show", start.id()]).await;
        (session.cost_usd, session.lower_bound)
    };
    fs::set_permissions(&path, fs::Permissions::from_mode(0o000)).unwrap();
    assert_eq!(
        (
            cost().await,
            rig.json::<Synced>(0, &["sync"]).await.files_flawed
        ),
        ((Some(0.044), true), 1)
    );
    let doctor = rig.run(&["doctor"]).await;
    assert_says(
        &doctor.stdout,
        &[path.to_str().unwrap(), "Permission denied"],
    );
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    assert_eq!(cost().await, (Some(0.088), false));
}

#[tokio::test]
async fn a_first_scan_that_is_killed_goes_on_where_it_was_newest_first() {
    const SESSIONS: usize = 1_500;
    let rig = Rig::new().await;
    let filler = "and so on ".repeat(500);
    for _ in 0..SESSIONS {
        rig.save_transcript(&["one", &filler]);
    }
    let newest = rig.save_transcript(&["newest"]);
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    fs::File::open(rig.home.transcript(newest.id()))
        .unwrap()
        .set_modified(later)
        .unwrap();

    let engine = rig.serve().await;
    let is_early = |board: &BoardMirror| {
        let has_newest = board.sessions.contains_key(&newest.id().into());
        (has_newest || board.sessions.len() > SESSIONS / 2).then_some(has_newest)
    };
    let has_newest = rig.wait_for_board("the first batches", is_early).await;
    engine.kill().await;
    let synced: Synced = rig.json(0, &["sync"]).await;
    assert!(has_newest && synced.files_read <= SESSIONS, "{synced:?}");
    assert_eq!(
        rig.json::<Vec<SpendRow>>(0, &["spend"]).await[0].requests,
        2 * SESSIONS as u64 + 1
    );
    assert_eq!(
        rig.json::<Vec<Hit>>(0, &["search", "so", "--limit", "9999"])
            .await
            .len(),
        SESSIONS
    );
}

#[tokio::test]
async fn with_no_watches_left_smoor_says_so_and_reads_on_a_timer() {
    let rig = Rig::new().await;
    let past = rig.save_transcript(&["one"]);
    // A user namespace has limits of its own, so the system's are not touched.
    let script = "echo 0 > /proc/sys/user/max_inotify_watches && exec \"$0\" serve";
    let mut command = rig.home.command("/usr/bin/unshare");
    let _engine = TestProcess::start(
        command
            .args(["--map-root-user", "sh", "-c", script])
            .arg(&rig.smoorctl)
            .stderr(Stdio::null()),
    );
    let notice = rig
        .wait_for_board("a notice", |board| {
            board.status.as_ref()?.notices.first().cloned()
        })
        .await;
    assert_says(
        &notice,
        &[
            "cannot be watched",
            "every 10 s",
            "fs.inotify.max_user_watches",
        ],
    );
    rig.home.save(&past.clone().turn("two"));
    rig.wait_for_session(past.id(), |session| session.cost_usd == Some(0.088))
        .await;
}
