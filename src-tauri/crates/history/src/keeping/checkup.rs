//! What the user is told of the vault's state.

use bytesize::ByteSize;
use smoor_core::checkup::Check;

use super::{Keeping, VaultPolicy, VaultScope};
use crate::History;

impl History {
    /// Why some sessions have no copy, if that is for want of room.
    pub(crate) fn vault_notice(&self) -> Option<String> {
        let VaultPolicy { scope, max_size } = self.coverage().policy;
        let keeping = (scope != VaultScope::Off).then(|| self.keeping())?;
        let (size, count) = (max_size.display().si(), keeping.left_out().len());
        (count > 0 || keeping.vault.bytes() > max_size.0).then(|| {
            let effect = match count {
                0 => "nothing new fits".to_owned(),
                1 => "1 session has no copy for that reason".to_owned(),
                _ => format!("{count} sessions have no copy for that reason"),
            };
            format!(
                "The vault is full at {size}, and {effect}. Raise vault.max_size in \
                 config.toml, or `smoorctl forget` those that you no longer need."
            )
        })
    }

    pub(crate) fn check_vault(&self) -> Vec<Check> {
        const TOPIC: &str = "Vault";
        let policy = self.coverage().policy;
        let full = self.vault_notice();
        let Keeping { vault, .. } = self.keeping();
        let sole = vault
            .sessions()
            .iter()
            .filter(|id| self.spares(id).iter().any(|copy| !copy.path.exists()))
            .count();
        let sole = if sole > 0 {
            format!(" It has the only copy of {sole}.")
        } else {
            String::new()
        };
        let state = format!(
            "{} holds {} sessions in {} of {}.{sole}",
            vault.folder().display(),
            vault.sessions().len(),
            ByteSize(vault.bytes()).display().si(),
            policy.max_size.display().si(),
        );
        let state = match policy.scope {
            VaultScope::Off => Check::warning(
                TOPIC,
                format!("It is off, so nothing new is copied. {state}"),
            ),
            VaultScope::All | VaultScope::Hosted => Check::fine(TOPIC, state),
        };
        let strays = vault.unlabeled_files().into_iter().map(|it| {
            format!(
                "{} cannot be read as a copy, and is not used.",
                it.display()
            )
        });
        [state]
            .into_iter()
            .chain(
                full.into_iter()
                    .chain(strays)
                    .map(|it| Check::warning(TOPIC, it)),
            )
            .collect()
    }
}
