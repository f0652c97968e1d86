//! Which credential pays for Claude Code, and a subscription's paid extra usage.

use std::sync::Arc;

use parking_lot::Mutex;
use pretty_assertions::assert_eq;
use serde_json::json;
use smoor_core::catalog::Payer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::agents::claude_notices::notices;
use crate::rig::{Rig, assert_says};

const KEY: &str = "ANTHROPIC_API_KEY";
const NEW: [&str; 4] = ["new", "--agent", "claude", "--wait"];
const IN_OVERAGE: [&str; 5] = [
    "status: rejected",
    "reset: 4102444800",
    "representative-claim: seven_day_overage_included",
    "overage-status: allowed",
    "overage-in-use: true",
];

pub(crate) fn sign_in(rig: &Rig) {
    let login = json!({
        "accessToken": "sk-ant-oat01-made-up", "refreshToken": "made-up", "expiresAt": 4_102_444_800_000_u64,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "max",
    });
    rig.home.write(
        ".claude/.credentials.json",
        json!({"claudeAiOauth": login}).to_string(),
    );
}

/// A proxy between Claude Code and the simulated model, which records credentials and adds
/// rate-limit headers.
#[derive(Clone, Default)]
struct Relay {
    sent: Arc<Mutex<String>>,
}

impl Relay {
    async fn start(rig: &mut Rig, limits: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        rig.home.set(
            "ANTHROPIC_BASE_URL",
            format!("http://{}", listener.local_addr().unwrap()),
        );
        let model = rig.model.url().trim_start_matches("http://").to_owned();
        let headers = String::from_iter(
            limits
                .iter()
                .map(|limit| format!("anthropic-ratelimit-unified-{limit}\r\n")),
        );
        let relay = Self::default();
        let serving = relay.clone();
        tokio::spawn(async move {
            loop {
                let (agent, model) = (
                    listener.accept().await.unwrap().0,
                    TcpStream::connect(&model).await.unwrap(),
                );
                tokio::spawn(serving.clone().forward(agent, model, headers.clone()));
            }
        });
        relay
    }

    async fn forward(
        self,
        mut agent: TcpStream,
        mut model: TcpStream,
        headers: String,
    ) -> std::io::Result<()> {
        const STATUS_LINE: &[u8] = b"HTTP/1.1 200 OK\r\n";
        let (mut request, mut response) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        loop {
            tokio::select! {
                length = agent.read(&mut request) => {
                    let bytes = &request[..length?];
                    if bytes.is_empty() {
                        return Ok(());
                    }
                    self.sent.lock().push_str(&String::from_utf8_lossy(bytes));
                    model.write_all(bytes).await?;
                }
                length = model.read(&mut response) => {
                    let bytes = &response[..length?];
                    match bytes.strip_prefix(STATUS_LINE) {
                        Some(rest) => agent.write_all(&[STATUS_LINE, headers.as_bytes(), rest].concat()).await?,
                        None if bytes.is_empty() => return Ok(()),
                        None => agent.write_all(bytes).await?,
                    }
                }
            }
        }
    }

    /// Returns who would be billed, going by the credentials that Claude Code has sent to the
    /// proxy.
    fn payers(&self) -> Vec<Payer> {
        let sent = self.sent.lock();
        let credentials = [
            ("sk-ant-made-up", Payer::ApiKey),
            ("sk-ant-oat01-made-up", Payer::Subscription),
        ];
        credentials
            .into_iter()
            .filter(|(credential, _)| sent.contains(credential))
            .map(|(_, payer)| payer)
            .collect()
    }
}

#[tokio::test]
async fn a_key_beside_a_login_stops_the_start_before_any_request() {
    let rig = Rig::new().await;
    sign_in(&rig);
    let _engine = rig.serve().await;
    assert_says(
        &rig.refused(
            "payer_unclear",
            &[&NEW[..], &["--model", "sonnet", "one"]].concat(),
        )
        .await,
        &[KEY],
    );
    assert_says(
        &rig.run(&["doctor"]).await.stdout,
        &["\"Claude Code billing\" in Settings"],
    );
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn the_chosen_credential_pays_and_a_single_one_needs_no_choice() {
    let cases = [
        (
            "environment",
            true,
            Some("subscription"),
            Payer::Subscription,
        ),
        ("settings", true, Some("subscription"), Payer::Subscription),
        // Turning checkpoints off changes the agent's variables, and must not bring the key back.
        (
            "settings without checkpoints",
            true,
            Some("subscription"),
            Payer::Subscription,
        ),
        ("environment", true, Some("api_key"), Payer::ApiKey),
        ("environment", false, Some("subscription"), Payer::ApiKey),
        ("nowhere", true, None, Payer::Subscription),
    ];
    for case @ (key_place, has_login, pay_with, expected) in cases {
        let mut rig = Rig::new().await;
        let relay = Relay::start(&mut rig, &[]).await;
        if key_place.starts_with("settings") {
            let settings = json!({
                "env": {KEY: rig.home.variable(KEY)},
                "fileCheckpointingEnabled": key_place == "settings",
            });
            rig.home
                .write(".claude/settings.json", settings.to_string());
        }
        if key_place != "environment" {
            rig.home.unset(KEY);
        }
        if has_login {
            sign_in(&rig);
        }
        if let Some(choice) = pay_with {
            rig.configure(&format!("agents.claude.pay_with = '{choice}'"));
        }
        let _engine = rig.serve().await;
        let session = rig.start("one").await;
        assert_eq!(
            (relay.payers(), session.payer, session.in_overage),
            (vec![expected], Some(expected), false),
            "{case:?}"
        );
    }
}

#[tokio::test]
async fn paid_extra_usage_is_shown_and_waits_for_consent() {
    for (answer, model) in [("allow", "fable"), ("deny", "opus")] {
        let mut rig = Rig::new().await;
        Relay::start(&mut rig, &IN_OVERAGE).await;
        rig.home.unset(KEY);
        sign_in(&rig);
        let _engine = rig.serve().await;
        let first = rig
            .session(&[&NEW[..], &["--model", "fable", "one"]].concat())
            .await;
        let id = first.id.as_str();
        assert!(first.in_overage);

        let prompt = rig.send(id, "two").await.prompts.remove(0);
        assert_says(
            &prompt.text,
            &["Fable", "billed on top of your subscription"],
        );
        assert_eq!(
            (prompt.defaults_to_no, rig.model.requests().len()),
            (true, 1)
        );

        let answered = rig.session(&["answer", id, "--wait", answer]).await;
        assert_says(rig.model.last_request().model(), &[model]);
        assert_eq!(
            notices(&answered).contains("Switched to Opus"),
            answer == "deny"
        );
        rig.session(&["park", id]).await;
        rig.send(id, "three").await;
        assert_says(rig.model.last_request().model(), &[model]);
    }
}
