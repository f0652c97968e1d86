//! The only two ways in which Smoor writes to an agent's home: it puts back what the vault has, and
//! it writes a repaired copy. Neither edits or deletes a file.

mod put_back;
mod repair;
mod staged;
