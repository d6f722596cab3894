//! Turns a unified diff, from git or from `diff -u`, into a mutation. Nothing is written.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

use super::files;
use super::mutation::{FileChange, Mutation};
use crate::base::config::Settings;
use crate::base::text::{BYTE_ORDER_MARK, line_end};

impl Mutation {
    pub fn from_patch_file(settings: &Settings, file: &Utf8Path) -> Result<Mutation> {
        let patch = files::read_text(file)?;
        from_patch(settings, &patch).with_context(|| format!("the patch {file} does not apply"))
    }
}

fn from_patch(settings: &Settings, patch: &str) -> Result<Mutation> {
    let lines = patch.trim_start_matches(BYTE_ORDER_MARK).lines();
    let patch: String = lines.flat_map(|line| [line, "\n"]).collect();
    let is_git = patch.lines().any(|line| line.starts_with("diff --git "));
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let mut tree = Overlay { settings, changes: BTreeMap::new() };
    let mut changed_lines: usize = 0;
    for part in PatchSet::parse(&patch, options) {
        let part =
            part.map_err(|cause| anyhow!("it is not a well-formed unified diff ({cause}); make it with `git diff`"))?;
        let lines = part.patch().as_text().into_iter().flat_map(|text| text.hunks()).flat_map(|hunk| hunk.lines());
        changed_lines += lines.filter(|line| !matches!(line, diffy::Line::Context(_))).count();
        tree.apply(&part)?;
    }
    // The parser passes over what follows a hunk, so a count that is too low would drop part of the mutation.
    ensure!(
        written_changes(&patch) <= changed_lines,
        "it has `+` or `-` lines beyond the counts in an `@@` line; correct them, or make it with `git diff`"
    );
    Mutation::new(tree.changes.into_values().collect())
}

/// The lines that look like additions and removals, in the runs of lines that follow `@@`.
fn written_changes(patch: &str) -> usize {
    let mut in_hunk = false;
    let is_change = |line: &&str| {
        let is_header = line.starts_with("--- ") || line.starts_with("+++ ") || line.trim_end() == "--";
        let goes_on = line.is_empty() || line.starts_with([' ', '+', '-', '\\']);
        in_hunk = line.starts_with("@@ ") || (in_hunk && goes_on && !is_header);
        in_hunk && line.starts_with(['+', '-'])
    };
    patch.lines().filter(is_change).count()
}

/// The tree as the patch has left it so far.
struct Overlay<'a> {
    settings: &'a Settings,
    changes: BTreeMap<Utf8PathBuf, FileChange>,
}

impl Overlay<'_> {
    fn apply(&mut self, part: &FilePatch<str>) -> Result<()> {
        let (from, to): (Option<Utf8PathBuf>, Option<Utf8PathBuf>) = match part.operation() {
            FileOperation::Create(name) => (None, Some(self.resolve(name)?)),
            FileOperation::Delete(name) => (Some(self.resolve(name)?), None),
            FileOperation::Modify { original, modified } => {
                // `diff -u lib.rs lib.rs.new` and `diff -u lib.rs.orig lib.rs` both mean lib.rs.
                let paths = [modified, original].into_iter().filter_map(|name| self.resolve(name).ok());
                let path = paths.filter(|path| self.exists(path)).min_by_key(|path| path.as_str().len());
                let path = path.map_or_else(|| self.resolve(modified), Ok)?;
                (Some(path.clone()), Some(path))
            }
            FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
                let inside = |name: &str| files::inside(&self.settings.root, name.into());
                (Some(inside(from)?), Some(inside(to)?))
            }
        };
        let name: &Utf8Path = from.as_deref().or(to.as_deref()).unwrap_or("".into());
        let modes = [part.old_mode(), part.new_mode()];
        ensure!(
            !modes.iter().any(|mode| matches!(mode, Some(FileMode::Symlink | FileMode::Gitlink))),
            "{name} is a link or a submodule, and a probe changes only files"
        );
        let old = match &from {
            Some(path) => {
                self.file(path, to.is_none())?.new.clone().with_context(|| format!("{path} does not exist"))?
            }
            None => String::new(),
        };
        let new = match part.patch().as_text() {
            Some(text) => apply_hunks(&old, text.hunks()).with_context(|| name.to_owned())?,
            None if to.is_none() => String::new(),
            None => bail!("{name} is binary, and a probe can only delete such a file"),
        };
        if let Some(path) =
            from.as_ref().filter(|_| from != to && !matches!(part.operation(), FileOperation::Copy { .. }))
        {
            self.file(path, true)?.new = None;
        }
        if let Some(path) = &to {
            let change = self.file(path, false)?;
            ensure!(from == to || change.new.is_none(), "{path} exists already");
            change.new = Some(new);
            change.executable = match modes {
                [old, Some(FileMode::Executable)] if old != Some(&FileMode::Executable) => Some(true),
                [Some(FileMode::Executable), Some(FileMode::Regular)] => Some(false),
                _ => change.executable,
            };
        }
        Ok(())
    }

    fn exists(&self, path: &Utf8Path) -> bool {
        self.changes.contains_key(path) || self.settings.root.join(path).exists()
    }

    /// A name in a patch may or may not have a prefix such as `a/`, and starts at the root or the current folder.
    fn resolve(&self, name: &str) -> Result<Utf8PathBuf> {
        let Settings { root, current_dir, .. } = self.settings;
        let name = name.trim_end();
        let mut names = vec![name];
        match name.split_once('/') {
            Some(("a" | "b" | "c" | "i" | "w", rest)) => names.insert(0, rest),
            Some((prefix, rest)) if !["", ".."].contains(&prefix) && root.join(rest).is_file() => names.push(rest),
            _ => {}
        }
        let paths = names.iter().flat_map(|name| [root.join(name), current_dir.join(name)]);
        let existing = paths.filter_map(|path| files::inside(root, &path).ok()).find(|path| self.exists(path));
        existing.map_or_else(|| files::inside(root, names[0].into()), Ok)
    }

    fn file(&mut self, path: &Utf8Path, may_be_binary: bool) -> Result<&mut FileChange> {
        let full = self.settings.root.join(path);
        let text = match full.exists() && !self.changes.contains_key(path) {
            true if may_be_binary => Some(files::read_lossy(&full)?),
            true => Some(files::read_text(&full)?),
            false => None,
        };
        let unchanged = FileChange { path: path.to_owned(), old: text.clone(), new: text, executable: None };
        Ok(self.changes.entry(path.to_owned()).or_insert(unchanged))
    }
}

/// Each hunk goes where its old lines stand, nearest to where it says. Line ends and trailing blanks need not match,
/// and the file keeps its own.
fn apply_hunks(text: &str, hunks: &[diffy::Hunk<str>]) -> Result<String> {
    let body = text.trim_start_matches(BYTE_ORDER_MARK);
    let lines: Vec<&str> = body.split_inclusive('\n').collect();
    let bare: Vec<&str> = lines.iter().map(|line| line.trim_end()).collect();
    let end = line_end(text);
    let mut result: Vec<String> = Vec::new();
    let (mut next, mut drift): (usize, isize) = (0, 0);
    for hunk in hunks {
        let old = hunk.lines().iter().filter_map(|line| match line {
            diffy::Line::Context(text) | diffy::Line::Delete(text) => Some(*text),
            diffy::Line::Insert(_) => None,
        });
        let old: Vec<&str> = old.map(|line| line.trim_start_matches(BYTE_ORDER_MARK).trim_end()).collect();
        let stated = hunk.old_range().start().saturating_sub(usize::from(!old.is_empty()));
        let expected = stated.saturating_add_signed(drift).clamp(next, lines.len());
        let nearby = (0..=lines.len()).flat_map(|distance| [Some(expected + distance), expected.checked_sub(distance)]);
        let Some(start) = nearby.flatten().find(|&at| at >= next && bare.get(at..at + old.len()) == Some(&old)) else {
            let differing = old.iter().zip(expected..).find(|(line, at)| bare.get(*at) != Some(line));
            let (line, at) = differing.unwrap_or((&"", expected));
            let [wanted, found] = [line, bare.get(at).unwrap_or(&"")].map(|line| super::redact::shown(line));
            bail!(
                "the hunk for line {} matches nowhere; it expects `{wanted}` where line {} is `{found}`",
                stated + 1,
                at + 1
            );
        };
        result.extend(lines[next..start].iter().map(|line| line.to_string()));
        (next, drift) = (start, (start as isize).saturating_sub_unsigned(stated));
        for line in hunk.lines() {
            match line {
                diffy::Line::Context(_) => result.push(lines[next].to_owned()),
                diffy::Line::Insert(text) => result.push(text.replace('\n', end).replace(BYTE_ORDER_MARK, "")),
                diffy::Line::Delete(_) => {}
            }
            next += usize::from(!matches!(line, diffy::Line::Insert(_)));
        }
    }
    result.extend(lines[next..].iter().map(|line| line.to_string()));
    result.iter_mut().rev().skip(1).filter(|line| !line.ends_with('\n')).for_each(|line| line.push_str(end));
    Ok(text[..text.len() - body.len()].to_owned() + &result.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const HUNK: &str = "@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n";

    fn apply(text: &str, patch: &str) -> Result<Vec<String>, String> {
        let (_folder, root) = files::tree(&[("src/a b.txt", text), ("run.sh", "x\n")]);
        let mutation = from_patch(&Settings::new(root.clone(), root), patch).map_err(|error| format!("{error:#}"))?;
        let describe = |change: &FileChange| {
            let mode = change.executable.map(|bit| format!(" x={bit}")).unwrap_or_default();
            format!("{}={}{mode}", change.path, change.new.as_deref().unwrap_or("gone"))
        };
        Ok(mutation.changes.iter().map(describe).collect())
    }

    #[test]
    fn patches_from_any_tool_give_the_same_change() {
        let plain = format!("--- a/src/a b.txt\n+++ b/src/a b.txt\n{HUNK}");
        let git = format!("diff --git a/src/a b.txt b/src/a b.txt\nindex 1..2 100644\n{plain}");
        for patch in [
            plain.clone(),
            git.clone(),
            plain.trim_end().to_owned(),
            git.replace(".txt\n", ".txt \n"),
            format!("\u{feff}{}\r\n\r\n", git.replace('\n', "\r\n")),
            format!("From 1 Mon\nSubject: x\n\n- why\n---\n a | 2\n\n{git}-- \n2.47.0\n"),
            format!("--- src/a b.txt.orig\t2026-01-01 10:00:00\n+++ src/a b.txt\t2026-01-01 10:00:01\n{HUNK}"),
            format!("--- src/a b.txt\n+++ /elsewhere/copy.txt\n{HUNK}"),
            format!("--- old/src/a b.txt\n+++ new/src/a b.txt\n{HUNK}"),
            plain.replace("-1,3 +1,3", "-40,3 +40,3"),
        ] {
            assert_eq!(apply("one\ntwo\nthree\n", &patch).unwrap(), ["src/a b.txt=one\n2\nthree\n"], "{patch}");
        }
        let windows = apply("\u{feff}zero\r\none\r\ntwo\r\nthree", &plain).unwrap();
        assert_eq!(windows, ["src/a b.txt=\u{feff}zero\r\none\r\n2\r\nthree"]);
    }

    #[test]
    fn a_patch_can_add_delete_rename_and_change_modes() {
        let header = "diff --git a/run.sh b/run.sh\n";
        let cases: [(String, &[&str]); 5] = [
            ("--- /dev/null\n+++ b/new/n.txt\n@@ -0,0 +1 @@\n+n\n".into(), &["new/n.txt=n\n"]),
            (
                format!("{header}deleted file mode 100755\n--- a/run.sh\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"),
                &["run.sh=gone"],
            ),
            (format!("{header}old mode 100755\nnew mode 100644\n"), &["run.sh=x\n x=false"]),
            (
                "diff --git a/run.sh b/go.sh\nrename from run.sh\nrename to go.sh\n".into(),
                &["go.sh=x\n", "run.sh=gone"],
            ),
            ("--- a/run.sh\n+++ b/run.sh\n@@ -1,0 +2 @@\n+y\n".into(), &["run.sh=x\ny\n"]),
        ];
        for (patch, expected) in cases {
            assert_eq!(apply("", &patch).unwrap(), expected, "{patch}");
        }
    }

    #[test]
    fn a_patch_that_does_not_fit_says_why() {
        for (patch, cause) in [
            ("just words", "not a well-formed unified diff"),
            ("--- a/run.sh\n+++ b/run.sh\n@@ -1 +1 @@\n-y\n+z\n", "expects `y` where line 1 is `x`"),
            ("--- a/run.sh\n+++ b/run.sh\n@@ -1 +1 @@\n-x\n+y\n+z\n", "beyond the counts"),
            ("--- a/run.sh\n+++ b/run.sh\n@@ -1 +1 @@\n-x\n+x\n", "changes nothing"),
            ("--- a/none\n+++ b/none\n@@ -1 +1 @@\n-x\n+y\n", "none does not exist"),
            ("--- /dev/null\n+++ b/run.sh\n@@ -0,0 +1 @@\n+n\n", "exists already"),
            ("--- /dev/null\n+++ b/../out\n@@ -0,0 +1 @@\n+n\n", "not a file of the project"),
            ("--- /dev/null\n+++ b/.git/hooks/x\n@@ -0,0 +1 @@\n+n\n", "not a file of the project"),
        ] {
            let error = apply("", patch).unwrap_err();
            assert!(error.contains(cause), "{patch}: {error}");
        }
    }
}
