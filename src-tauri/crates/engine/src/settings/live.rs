//! Applies a change of the settings to a running engine.

use smoor_agents::Agents;
use smoor_api::Paths;
use smoor_core::board::Input;
use smoor_history::{FileWatch, History, Restarts};

use super::Settings;
use super::last_good::LastGood;
use crate::actor::Inbox;
use crate::feed::Reported;

/// `at_start` is what the engine was started with. It never returns.
pub(crate) async fn follow(paths: Paths, at_start: Settings, history: History, inbox: Inbox) {
    let run = async || {
        let mut watch = FileWatch::on(paths.settings.clone());
        let mut in_force = (at_start.agents.clone(), at_start.prices.clone());
        let mut last_good = LastGood::load(&paths);
        loop {
            let Settings { limits, vault, notifications, agents, prices, notices } =
                Settings::reload(&paths, &mut last_good);
            inbox.input(Input::Configured(limits));
            inbox.visit(move |actor| actor.feed.revise(|it| it.notifications = notifications)).await.ok();
            history.set_vault_policy(vault);
            if (&agents, &prices) != (&in_force.0, &in_force.1) {
                let found = Agents::discover(&paths.user_home, &agents);
                inbox.input(Input::Priced(found.terms(prices.clone())));
                history.reconfigure(found, prices.clone());
                in_force = (agents, prices);
            }
            let revised =
                |it: &mut Reported| (it.settings_notices, it.settings_revision) = (notices, it.settings_revision + 1);
            inbox.visit(|actor| actor.feed.revise(revised)).await.ok();
            watch.next().await;
        }
    };
    let mut restarts = Restarts::of("settings");
    while restarts.after(run()).await {}
}
