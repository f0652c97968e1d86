//! `smoorctl`'s output, exit statuses and error messages.

mod bad_input;
mod exit_status;
mod following;
mod reports;
mod scripting;
