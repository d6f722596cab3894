//! What git, or the pre-commit framework, tells a hook about a push.

use std::env;

use anyhow::{Result, bail};

use crate::system::git::RefUpdate;

#[derive(Debug, PartialEq, Eq)]
pub struct Push {
    /// A remote's name, or a URL.
    pub remote: String,
    /// Deletions are left out.
    pub updates: Vec<RefUpdate>,
}

impl Push {
    /// Reads the lines that git writes to a pre-push hook.
    pub fn from_git(remote: &str, input: &str) -> Result<Push> {
        let mut updates: Vec<RefUpdate> = Vec::new();
        for line in input.lines().map(str::trim).filter(|line| !line.is_empty()) {
            // From the right, since the first field is as typed and may hold spaces: `main@{2 days ago}`.
            let fields: Vec<&str> = line.rsplitn(4, ' ').collect();
            let [remote_object, remote_ref, local, _] = fields[..] else {
                bail!("--pre-push reads what git gives a pre-push hook, four fields a line, and got {line:?}");
            };
            updates.extend(object(local).map(|local| RefUpdate {
                local,
                remote_ref: remote_ref.to_owned(),
                remote_object: object(remote_object),
            }));
        }
        Ok(Push { remote: remote.to_owned(), updates })
    }

    /// The framework reads git's lines itself, and at its pre-push stage passes one ref on in variables.
    pub fn from_pre_commit() -> Option<Push> {
        let variable = |name: &str| env::var(format!("PRE_COMMIT_{name}")).ok();
        let update = RefUpdate {
            local: variable("TO_REF").or_else(|| variable("LOCAL_BRANCH"))?,
            remote_ref: variable("REMOTE_BRANCH")?,
            remote_object: variable("FROM_REF"),
        };
        Some(Push { remote: variable("REMOTE_NAME")?, updates: vec![update] })
    }
}

/// All zeros stands for a ref that does not exist.
fn object(id: &str) -> Option<String> {
    id.bytes().any(|digit| digit != b'0').then(|| id.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_and_moved_refs_are_read_and_deletions_are_not() {
        let input =
            "refs/heads/a 1a refs/heads/a 000\r\n\n(delete) 000 refs/heads/b 2b\nc@{2 days ago} 3c refs/tags/c 4d\n";
        let update = |local: &str, remote_ref: &str, remote_object: Option<&str>| RefUpdate {
            local: local.to_owned(),
            remote_ref: remote_ref.to_owned(),
            remote_object: remote_object.map(str::to_owned),
        };
        let expected = [update("1a", "refs/heads/a", None), update("3c", "refs/tags/c", Some("4d"))];
        assert_eq!(Push::from_git("origin", input).unwrap().updates, expected);
        assert!(Push::from_git("origin", "main").unwrap_err().to_string().contains("four fields"));
    }
}
