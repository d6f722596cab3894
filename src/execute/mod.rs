//! Runs tests: once with no mutant to learn what each reaches, then against the mutants that it could notice.

mod case;
mod control;
mod explain;
mod judge;
mod pool;
mod standing;
mod test;
mod trial;
mod trust;
mod widen;
mod worker;

pub use case::{Case, Coverage};
pub use control::{Control, control, list_tests, passes_plain, record_again};
pub use explain::missed;
pub use judge::{Judge, Judgement};
pub use pool::Pool;
pub use test::{Needs, Test};
pub use trial::{Explored, Explorer, explore, prove};
pub use worker::Site;
