//! The version handshake, with which a client checks that it can work with the running engine.

use std::cmp::Ordering;

use semver::Version;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Failure;

/// The number of the protocol that this build speaks. A client works only with an engine that has
/// the same number. Adding a request, a field or an enum value does not change the number.
pub const PROTOCOL: u32 = 1;

/// The engine's reply to the `hello` handshake. Its shape is the same in every protocol.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct EngineVersion {
    /// The Smoor release, such as "0.2.0".
    pub version: String,
    /// The number of the protocol that the engine speaks.
    pub protocol: u32,
}

impl EngineVersion {
    /// Returns the version of this build.
    pub fn current() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            protocol: PROTOCOL,
        }
    }

    /// Returns the version of an engine that does not know the handshake. Only 0.1.0 lacks it.
    pub(crate) fn before_handshake() -> Self {
        Self {
            version: "0.1.0".to_owned(),
            protocol: 0,
        }
    }

    /// Returns whether a client of this build can work with an engine of this version.
    pub fn is_compatible(&self) -> bool {
        self.protocol == PROTOCOL
    }

    /// Returns whether this version is from an earlier release than this build.
    pub fn is_outdated(&self) -> bool {
        let rank = |version: &Self| (version.protocol, Version::parse(&version.version).ok());
        rank(self) < rank(&Self::current())
    }

    /// Returns whether an engine of this version knows the `quit` request, which is the same in
    /// every protocol since the handshake.
    pub fn accepts_quit(&self) -> bool {
        *self != Self::before_handshake()
    }

    /// Fails unless a client of this build can work with an engine of this version.
    pub(crate) fn check_compatible(self) -> Result<(), Failure> {
        let advice = match self.protocol.cmp(&PROTOCOL) {
            Ordering::Equal => return Ok(()),
            Ordering::Less => "Quit the running Smoor, then start it again from this version.",
            Ordering::Greater => "Update this program to that version, then start it again.",
        };
        Err(Failure::IncompatibleVersion {
            engine: self,
            client: Self::current(),
            advice,
        })
    }
}
