//! Fork servers: a program is loaded once, and each job is a fork of it. That halves the cost of a short test.

#[cfg(unix)]
mod client;
#[cfg(unix)]
mod protocol;
// Compiled here as well, so that lints see it.
#[cfg(all(test, target_os = "linux"))]
#[allow(dead_code, clashing_extern_declarations)] // Only the user's test programs call it.
mod server;
#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests;

#[cfg(unix)]
pub(super) use client::{Heard, Server, Servers};

/// The module that makes a fork server of every program that links it.
pub fn server_source() -> String {
    let (protocol, server) = (include_str!("protocol.rs"), include_str!("server.rs"));
    // glibc alone hands the arguments to such a function. The number puts it before the program's own.
    format!(
        r#"#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod forks {{
mod protocol {{{protocol}}}
mod server {{{server}}}
#[used]
#[link_section = ".init_array.00001"]
static AT_START: unsafe extern "C" fn(i32, *mut *mut u8) = server::serve;
}}
"#
    )
    .replace("unsafe extern \"C\" {", "extern \"C\" {")
}
