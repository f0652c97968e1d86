//! `smoorctl`'s output, exit statuses and error messages.

mod bad_input;
pub(crate) mod editor;
mod exit_status;
mod following;
mod reports;
mod scripting;
