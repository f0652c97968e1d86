//! Records every system call of the real app and its web view, and checks them against the privacy
//! promises.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use pretty_assertions::assert_eq;
use smoor_testkit::{Home, Reply, Screen, TestProcess, is_alive, poll_until};
use walkdir::WalkDir;

use crate::rig::{AGENTS, Rig, SMOOR};

const CREDENTIALS: [&str; 4] = [
    ".claude/.credentials.json",
    ".claude/sessions/1.key",
    ".codex/auth.json",
    ".ssh/id_ed25519",
];
const CHANGES: [&str; 13] = [
    "O_WRONLY", "O_RDWR", "O_CREAT", "mkdir", "rename", "unlink", "rmdir", "link", "chmod",
    "chown", "utime", "truncate", "setxattr",
];

/// Returns the recorded system calls in two lists: those of Smoor's own processes, and those of the
/// agents and their descendants.
fn calls(home: &Home) -> (Vec<String>, Vec<String>) {
    let read = |path: std::path::PathBuf| {
        (
            path.extension().unwrap().to_str().unwrap().to_owned(),
            String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
        )
    };
    let traces: BTreeMap<String, String> = home.files("trace").map(read).collect();
    let programs = AGENTS.map(|agent| format!("execve({:?}", home.path("bin").join(agent)));
    let is_agent = |trace: &str| programs.iter().any(|program| trace.contains(program));
    let mut of_agents: Vec<_> = traces
        .keys()
        .filter(|pid| is_agent(&traces[*pid]))
        .map(String::as_str)
        .collect();
    let mut seen = BTreeSet::new();
    while let Some(pid) = of_agents.pop() {
        let trace = traces.get(pid).filter(|_| seen.insert(pid));
        let forks = trace
            .into_iter()
            .flat_map(|file| file.lines())
            .filter(|call| {
                ["clone", "fork", "vfork"]
                    .iter()
                    .any(|pattern| call.starts_with(pattern))
            });
        of_agents.extend(
            forks
                .filter_map(|call| call.rsplit_once(" = "))
                .map(|(_, child)| child),
        );
    }
    let lines = |is_agents| {
        let traces = traces
            .iter()
            .filter(|(pid, _)| seen.contains(pid.as_str()) == is_agents);
        traces
            .flat_map(|(_, trace)| trace.lines().map(str::to_owned))
            .collect()
    };
    (lines(false), lines(true))
}

#[tokio::test]
async fn smoor_opens_no_network_or_credential_writes_to_a_home_only_to_restore_and_logs_no_prompt()
{
    let mut rig = Rig::with_codex().await;
    let swept = rig.save_transcript(&["secret-past"]);
    for name in CREDENTIALS.iter() {
        rig.home.write(name, "{}");
    }
    let lure = format!(
        "![picture]({0}/a.png) <img src='{0}/b.png'> <link rel=preconnect href='{0}'>",
        rig.model.url()
    );
    rig.model.set_default_reply(Reply::Text(lure));
    rig.home.set("SMOOR_LOG", "trace");
    rig.home.install("strace");
    let desktop = rig.desktop().await;
    let (tray, screen) = (desktop.tray().await, Screen::of(&rig.home));
    let mut traced = rig.home.command(rig.home.path("bin/strace"));
    traced
        .args([
            "-ff",
            "-y",
            "--seccomp-bpf",
            "--trace=%file,%network,%process",
            "-o",
        ])
        .arg(rig.home.folder("trace").join("of"));
    let app = TestProcess::start(
        traced
            .arg(SMOOR)
            .stderr(fs::File::create(rig.home.path("stderr")).unwrap()),
    );
    rig.client().await;
    screen.window().await;

    let mut prompts = Vec::new();
    for agent in AGENTS {
        let [first, second] = ["one", "two"].map(|word| format!("secret-{agent}-{word}"));
        let id = rig.start_with(agent, &first).await.id.to_string();
        // The window shows the reply, and then says that it was seen.
        tray.click(&first).await;
        screen.focus().await;
        rig.wait_for_session(&id, |session| session.attention.is_none())
            .await;
        for step in ["park", "close", "restore", "park", "check", "log"] {
            assert_eq!(rig.run(&[step, &id]).await.code, 0, "{step}");
        }
        rig.send(&id, &second).await;
        prompts.extend([first, second]);
    }
    for command in [
        &["sync"][..],
        &["doctor"],
        &["spend"],
        &["advise"],
        &["search", "secret"],
    ] {
        assert_eq!(rig.run(command).await.code, 0, "{command:?}");
    }
    let place = rig.home.transcript(swept.id());
    fs::remove_file(&place).unwrap();
    rig.session(&["restore", swept.id()]).await;
    let assert_private = |path: &Path| {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            path.display()
        );
    };
    let data = rig.home.path(".local/share/smoor");
    for name in ["smoor.sock", "smoor.db-wal", "smoor.db-shm"] {
        assert_private(&data.join(name));
    }
    tray.click("Quit").await;
    poll_until("the app to end", async || {
        (!is_alive(app.pid())).then_some(())
    })
    .await;
    for entry in WalkDir::new(data) {
        assert_private(entry.unwrap().path());
    }

    let (own, of_agents) = calls(&rig.home);
    let having = |calls: &[String], words: &[&str]| {
        calls
            .iter()
            .filter(|call| words.iter().any(|word| call.contains(word)))
            .cloned()
            .collect::<Vec<_>>()
    };
    assert!(
        !having(&of_agents, &["socket(AF_INET"]).is_empty()
            && !having(&own, &["WebKitNetworkProcess"]).is_empty()
    );
    assert_eq!(having(&own, &["socket(AF_INET"]), [""; 0]);
    assert_eq!(having(&having(&own, &["open"]), &CREDENTIALS), [""; 0]);

    let homes = [".claude", ".codex"].map(|name| rig.home.path(name).display().to_string());
    let is_change = |call: &String| {
        !call.starts_with("readlink") && !having(std::slice::from_ref(call), &CHANGES).is_empty()
    };
    let changes = having(&own, &[&homes[0], &homes[1]])
        .into_iter()
        .filter(is_change);
    let folder = place.parent().unwrap().display().to_string();
    let is_the_restore = |call: &String| {
        [format!("{folder}\""), format!("{folder}/.smoor-")]
            .iter()
            .any(|pattern| call.contains(pattern))
    };
    let (restore, others): (Vec<_>, Vec<_>) = changes.partition(is_the_restore);
    assert_eq!(
        (having(&restore, &[swept.id()]).is_empty(), others),
        (false, Vec::new())
    );

    assert_eq!(
        rig.model
            .requests()
            .iter()
            .map(|request| request.newest_prompt().unwrap())
            .collect::<Vec<_>>(),
        prompts
    );
    for (log, sign_of_life) in [
        ("stderr", "TRACE"),
        (".local/share/smoor/smoor.log", "agent process started"),
    ] {
        let log = fs::read_to_string(rig.home.path(log)).unwrap();
        assert!(log.contains(sign_of_life), "{log}");
        assert_eq!(
            log.lines()
                .filter(|line| line.contains("secret") || line.contains("made-up"))
                .collect::<Vec<_>>(),
            [""; 0]
        );
    }
}
