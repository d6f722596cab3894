//! The ratchet: a committed baseline, compared mutant by mutant, so that what was killed stays killed.
//!
//! Only `ledgers` does I/O. The rules and the edits are pure functions of base, candidate and fresh rows.

mod admitted;
mod change;
mod edit;
mod format;
mod fresh;
mod ledgers;
mod movement;
mod names;
mod pairing;
mod record;
mod row;
mod soundness;
mod strict;
mod update;
mod verify;
mod violation;

#[cfg(test)]
mod cases;
#[cfg(test)]
mod testing;

pub use admitted::mark_admitted;
pub use change::Change;
pub use edit::{Request, admit, certify, id_starting_with, revoke};
pub use format::Merges;
pub use fresh::Fresh;
pub use ledgers::{Base, Baseline, LedgerKind, Ledgers, Mode};
pub use movement::Movement;
pub use record::{Admission, Certificate, Direction, Revocation};
pub use row::{Algorithm, Class, Grounds, Row, analyzer_difference, analyzer_record};
pub use update::update;
pub use verify::{Ruling, verify};
pub use violation::{Rule, Violation};
