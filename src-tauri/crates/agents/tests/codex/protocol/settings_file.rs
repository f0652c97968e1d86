//! Checks that the real Codex leaves its configuration file unchanged, whether or not the folder is
//! trusted.

use std::env;
use std::fs;
use std::process::Stdio;

use smoor_agents::{Agent, CodecOutput, Codex};
use smoor_core::agent::{AgentEvent, Launch};
use smoor_testkit::{Home, Model, TestProcess};

use super::new_session;

#[tokio::test]
async fn a_new_thread_never_writes_its_trust_into_the_settings() {
    let (home, model) = (Home::empty(), Model::start().await);
    home.install_codex(&model);
    let (folder, path) = (home.folder("shop"), home.path(".codex/config.toml"));
    let mut git = home.command(home.path("bin/git"));
    let init = git.arg("init").arg(&folder).output().await.unwrap();
    assert!(init.status.success());
    let settings = format!(
        "sandbox_mode = 'workspace-write'\n{}",
        fs::read_to_string(&path).unwrap()
    );
    fs::write(&path, &settings).unwrap();
    let codex = Codex::new(home.path(".codex"), Some(home.path("bin/codex")));

    for (is_trusted, mode) in [(true, None), (false, None), (false, Some("full-access"))] {
        let launch = Launch {
            permission_mode: mode.map(str::to_owned),
            ..new_session(&folder, is_trusted)
        };
        let (host_command, mut codec) = codex
            .launcher()
            .host(&launch, None, &env::vars_os().collect())
            .unwrap();
        let mut command = home.command(host_command.get_program());
        let mut process = TestProcess::start(
            command
                .args(host_command.get_args())
                .current_dir(&folder)
                .stderr(Stdio::null()),
        );
        let mut out = CodecOutput::default();
        codec.open(process.pid(), &mut out);
        while !out
            .events
            .contains(&AgentEvent::Ready { pid: process.pid() })
        {
            for line in out.lines.drain(..) {
                process.write_line(&line).await;
            }
            codec.decode(process.read_line().await.as_bytes(), &mut out);
        }
        process.terminate().await;
        assert_eq!(
            fs::read_to_string(&path).unwrap(),
            settings,
            "{is_trusted}, {mode:?}"
        );
    }
}
