// What a supervisor and a fork server say to each other. Both sides are compiled from this file.
//
// A request is its length as a `u32`, and then strings that each end in a NUL: the folder, `NAME=value` or `NAME` for
// each variable to set or remove, an empty one, and the arguments. A reply is two `i32`s: its kind and its value.

/// Holds the id of the supervisor. Only a child of that process serves, so a test's own children do not.
pub const SUPERVISOR_VARIABLE: &str = "__DEPLOYPROOF_SERVE_FORKS_TO__\0";
/// The server's end of the socket.
pub const SOCKET: i32 = 198;
pub const LONGEST_REQUEST: usize = 1 << 16;

/// With the id of the fork, which leads a process group of its own.
pub const STARTED: i32 = 1;
/// With the fork's wait status, as is the next.
pub const ENDED: i32 = 2;
/// Some of the processes that it started are still there.
pub const ENDED_WITH_ORPHANS: i32 = 3;
