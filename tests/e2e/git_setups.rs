//! Repositories that are not plain full clones: partial, shallow, reftable, with filters, with tokens in their URLs.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::checked::{Checked, KILLED, arithmetic, sum, tested_sum};
use crate::support::{BINARY, Fixture, Run};

fn token() -> String {
    format!("ghp_{}", "Zq8Lw2Xv7Rk4Tn9Bd3Hy6Mf1Js5Gc0PuAeVo")
}

fn scan(project: &Fixture, flags: &[&str]) -> Run {
    project.deployproof(&[&["check", "--no-mutation", "--json"], flags].concat())
}

/// The hook, as git would start it for a push of `branch` to a remote that has `pushed`.
fn hook(project: &Fixture, branch: &str, pushed: &str, flags: &[&str]) -> Command {
    let line = format!("{branch} {} refs/heads/{branch} {pushed}\n", project.git(&["rev-parse", branch]));
    project.write("../pushed", line);
    let mut command = project.program(BINARY);
    command.args(["check", "--pre-push", "origin"]).args(flags);
    command.stdin(fs::File::open(project.root.join("../pushed")).unwrap());
    command
}

fn clone_of(origin: &Fixture, options: &[&str]) -> Fixture {
    let clone = Fixture::folder("clone");
    clone.git(&[&["clone", "-q", &format!("file://{}", origin.root.display()), "."], options].concat());
    clone
}

/// Runs the first git command that the error quotes.
#[track_caller]
fn follow_advice(project: &Fixture, stopped: Run) {
    let error = stopped.exits(2).stderr;
    let command = error.split('`').find_map(|quoted| quoted.strip_prefix("git ")).unwrap_or_else(|| panic!("{error}"));
    project.git(&command.split(' ').collect::<Vec<_>>());
}

/// `topic` adds a secret and removes it again, and is checked out.
fn with_removed_secret() -> Fixture {
    let origin = Fixture::repository(&[("notes.txt", "one\n")]);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    origin.commit("Start");
    origin.git(&["switch", "-q", "-c", "topic"]);
    origin.write("deep/key.txt", token());
    origin.commit("Add");
    origin.git(&["rm", "-q", "deep/key.txt"]);
    origin.commit("Remove");
    origin.write("more.txt", "two\n");
    origin.commit("Go on");
    origin
}

#[test]
fn a_partial_clone_gives_no_verdict_until_the_judged_commits_are_fetched() {
    let origin = with_removed_secret();
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let clone = clone_of(&origin, &[filter]);
        follow_advice(&clone, scan(&clone, &["--base", "origin/main"]));
        scan(&clone, &["--base", "origin/main"]).exits(1);

        // With no remote known to have any of them, every commit is judged.
        let clone = clone_of(&origin, &[filter]);
        let older = &scan(&clone, &["--full-repo"]).exits(0).json()["git_history_secrets"];
        assert!(older["not_checked"][0].as_str().unwrap().contains("partial clone"), "{older}");
        for branch in ["origin/HEAD", "origin/main", "origin/topic"] {
            clone.git(&["update-ref", "--no-deref", "-d", &format!("refs/remotes/{branch}")]);
        }
        follow_advice(&clone, Run::of(&mut hook(&clone, "topic", "0", &["--no-mutation"])));
        Run::of(&mut hook(&clone, "topic", "0", &["--no-mutation"])).exits(1);
    }
}

#[test]
fn a_shallow_clone_that_cuts_a_merged_branch_gives_no_verdict() {
    let origin = with_removed_secret();
    origin.git(&["switch", "-q", "main"]);
    origin.git(&["merge", "-q", "--no-ff", "--no-edit", "topic"]);
    let clone = clone_of(&origin, &["--depth=2"]);
    clone.git(&["worktree", "add", "-q", "../linked"]);
    let in_linked = |flags: &[&str]| {
        let mut command = clone.program(BINARY);
        Run::of(command.current_dir(clone.root.join("../linked")).args(["check", "--no-mutation"]).args(flags))
    };
    assert!(in_linked(&[]).exits(0).stdout.contains("history partly checked"));
    let strict = in_linked(&["--strict-scans"]).exits(1).stdout;
    assert!(!strict.contains("SECURITY ALERT"), "{strict}");
    let base = clone.git(&["rev-parse", "HEAD~"]);
    assert!(Run::of(&mut hook(&clone, "main", "0", &["--no-mutation"])).exits(2).stderr.contains("--unshallow"));
    follow_advice(&clone, in_linked(&["--base", &base]));
    in_linked(&["--base", &base]).exits(1);
}

/// `*.vault` files are stored scrambled, by a filter that needs a key in the git folder, as git-crypt's does.
fn with_filter(project: Fixture) -> Fixture {
    project.write(".git/key", "");
    project.git(&["config", "filter.scramble.clean", "test -f .git/key && tr A-Za-z N-ZA-Mn-za-m"]);
    project.git(&["config", "filter.scramble.smudge", "test -f .git/key && tr A-Za-z N-ZA-Mn-za-m"]);
    project.git(&["config", "filter.scramble.required", "true"]);
    project.git(&["config", "filter.plain.clean", "cat"]);
    project.write(".gitattributes", "*.vault filter=scramble\n.env filter=scramble\n*.plain filter=plain\n");
    project
}

fn touch(project: &Fixture, path: &str) {
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    fs::File::options().write(true).open(project.root.join(path)).unwrap().set_modified(later).unwrap();
}

#[test]
fn filtered_files_are_judged_as_git_stores_them() {
    let project = with_filter(Fixture::repository(&[("keys.vault", &token()), (".env", "NAME=value\n")]));
    project.commit("Add secrets");
    let section = &scan(&project, &[]).exits(0).json()["secrets"];
    assert_eq!(
        section["skipped"][1],
        json!({ "name": "keys.vault", "reason": "a filter keeps its secrets out of git" })
    );

    project.commit("Go on");
    touch(&project, "keys.vault");
    assert_eq!(scan(&project, &[]).exits(0).json()["scope"]["files_count"], 0);
    project.write("keys.vault", token() + "\nmore\n");
    assert_eq!(scan(&project, &[]).exits(0).json()["scope"]["files_count"], 1);
    project.write("keys.plain", token());
    scan(&project, &[]).exits(1);
}

#[test]
fn a_clean_tree_with_a_touched_filtered_file_is_checked_in_place() {
    let project = with_filter(Fixture::repository(&[("keys.vault", &token())]));
    project.commit("Start");
    touch(&project, "keys.vault");
    Run::of(&mut hook(&project, "main", "0", &["--no-mutation"])).exits(0);
    assert!(!project.cache().exists());
}

fn files_holding(project: &Fixture, text: &str) -> Vec<std::path::PathBuf> {
    let entries =
        walkdir::WalkDir::new(project.cache()).into_iter().filter_entry(|entry| entry.file_name() != "target");
    let files = entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file() && entry.depth() > 2);
    let holds =
        |file: &std::path::PathBuf| fs::read(file).unwrap().windows(text.len()).any(|part| part == text.as_bytes());
    files.map(walkdir::DirEntry::into_path).filter(holds).collect()
}

#[test]
fn the_hooks_checkout_has_refs_filtered_files_and_no_token() {
    let reads = r#"let git = std::process::Command::new("git").args(["describe", "--tags"]).output().unwrap();
        assert!(git.stdout.starts_with(b"v1-1-"));
        assert_eq!(std::fs::read_to_string("words.vault").unwrap(), "committed");
        assert_eq!(std::fs::read_to_string("big.bin").unwrap(), "large");"#;
    // The source is scrambled too, and its untested first line is no part of the push.
    let project = with_filter(Fixture::library(&sum("earlier")));
    project.write("src/.gitattributes", "lib.rs filter=scramble\n");
    // A git before 2.46 cannot change the format, and leaves the refs as files.
    Run::of(project.program("git").args(["refs", "migrate", "--ref-format=reftable"]));
    let login = "made-up-login";
    project.git(&["remote", "add", "origin", &format!("https://job:{login}@git.invalid/a.git")]);
    project.git(&["config", &format!("url.https://{login}@git.invalid/.insteadOf"), "short:"]);
    project.git(&["config", "github.token", login]);
    project.commit("Start");
    project.git(&["tag", "-a", "-m", "First", "v1"]);
    let (pushed, digest) = (project.git(&["rev-parse", "HEAD"]), "ab".repeat(32));
    project.write(".git/info/attributes", "*.bin filter=lfs\n");
    project.write(&format!(".git/lfs/objects/ab/ab/{digest}"), "large");
    project.write("big.bin", format!("version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 5\n"));
    project.write("src/lib.rs", sum("earlier") + &tested_sum("add", reads));
    project.write("words.vault", "committed");
    project.write("keys.vault", token());
    project.commit("Add");
    project.git(&[
        "update-ref",
        "--create-reflog",
        "-m",
        &format!("pull https://{login}@git.invalid"),
        "refs/x",
        "HEAD",
    ]);
    project.write("words.vault", "not committed");

    Run::of(&mut hook(&project, "main", &pushed, &["--operators=arithmetic"])).exits(0);
    assert!(project.read(".deployproof/report.txt").contains("(2/2"));
    assert_eq!(files_holding(&project, login), [""; 0].map(std::path::PathBuf::from));
}

#[test]
fn sandboxes_of_the_release_that_copied_tokens_are_removed() {
    let project = Fixture::library(&tested_sum("add", ""));
    project.write("../cache/sandboxes/0123456789ab/deployproof-sandbox-of", project.root.to_str().unwrap());
    project.write("../cache/sandboxes/0123456789ab/w7/.git/config", "made-up-login");
    assert_eq!(files_holding(&project, "made-up-login").len(), 1);
    assert_eq!(Checked::of(&project, &mut arithmetic(&project, &[])).verdicts("add"), KILLED);
    assert_eq!(files_holding(&project, "made-up-login").len(), 0);
}
