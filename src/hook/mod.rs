//! The pre-push hook: installing it, reading what git tells it, and laying out the commits that it checks.

mod checkout;
mod input;
mod install;

pub use checkout::Checkout;
pub use input::Push;
pub use install::{HOOK_COMMAND, Installation, install};
