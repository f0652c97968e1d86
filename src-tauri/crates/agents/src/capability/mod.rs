//! The traits that each agent implements, with the types that their methods take and return.

pub(crate) mod launching;
pub(crate) mod layout;
pub(crate) mod presence;
pub(crate) mod reading;
pub(crate) mod terminal;
pub(crate) mod verifying;
