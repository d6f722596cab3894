//! A job's limits on memory, files and stack, which a child inherits from the process that starts it.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::system::process::Limits;

/// Lays a job's limits on this process until it is dropped. It holds the earlier ones.
pub(super) struct ResourceLimits(Vec<(Resource, Rlimit)>);

impl ResourceLimits {
    pub(super) fn impose(limits: &Limits) -> ResourceLimits {
        let wanted = [
            (Resource::Data, limits.memory_bytes),
            (Resource::Fsize, limits.file_bytes),
            (Resource::Stack, limits.stack_bytes),
            (Resource::Core, Some(0)),
        ];
        let impose = |(resource, bytes): (Resource, Option<u64>)| {
            let (mut bytes, earlier) = (bytes?, getrlimit(resource));
            // The stack's limit is there to give room, never to take it.
            if resource == Resource::Stack {
                bytes = bytes.max(earlier.current?);
            }
            let current = Some(bytes.min(earlier.maximum.unwrap_or(u64::MAX)));
            // macOS refuses a limit on data. The supervisor weighs the job there instead.
            setrlimit(resource, Rlimit { current, ..earlier }).ok()?;
            Some((resource, earlier))
        };
        ResourceLimits(wanted.into_iter().filter_map(impose).collect())
    }
}

impl Drop for ResourceLimits {
    fn drop(&mut self) {
        for &(resource, earlier) in &self.0 {
            setrlimit(resource, earlier).ok();
        }
    }
}
