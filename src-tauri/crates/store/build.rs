//! Rebuilds this crate when a migration is added.

fn main() {
    // `sqlx::migrate!` cannot tell cargo about a migration that is added.
    println!("cargo:rerun-if-changed=../../../migrations");
}
