//! Each step of the cascade, and the lines that it takes.

use super::*;
use crate::base::config::HEALED_TESTS;

/// A library whose last commit changed line 3 of `a.rs`.
fn after_a_commit() -> Folder {
    let project = Folder::library();
    project.edit("src/a.rs", 3);
    project.commit();
    project
}

#[test]
fn staged_unstaged_and_untracked_changes_are_taken_and_the_index_is_not_written() {
    let project = after_a_commit();
    project.edit("src/b.rs", 2);
    project.git("add src/b.rs");
    project.edit("src/b.rs", 7);
    project.write("tests/deep/main.rs", "");
    project.write("Cargo.toml", MANIFEST);
    let index = fs::read(project.root.join(".git/index")).unwrap();
    let scope = project.scope();
    assert_eq!(scope.origin, Origin::Uncommitted);
    assert_eq!(listed(&scope), ["src/b.rs{2, 7}", "tests/deep/main.rs"]);
    assert!(fs::read(project.root.join(".git/index")).unwrap() == index, "the index was written");
}

#[test]
fn what_is_not_rust_code_does_not_hide_the_last_commit() {
    let project = after_a_commit();
    project.write("notes.txt", "");
    project.write("scratch.rs", "fn main() {}");
    project.write("src/unused.rs", "fn unused() {}");
    // Staged, and then undone on disk.
    project.edit("src/b.rs", 1);
    project.git("add src/b.rs");
    project.write("src/b.rs", functions("b"));
    project.git("rm -q --cached src/lib.rs");
    let scope = project.scope();
    assert_eq!(scope.origin, Origin::LastCommit);
    assert_eq!(listed(&scope), ["notes.txt", "scratch.rs", "src/a.rs{3}", "src/unused.rs"]);
    assert!(scope.deleted.is_empty());
}

#[test]
fn a_changed_or_deleted_test_is_changed_rust_code() {
    let project = Folder::library();
    project.write("tests/it.rs", "#[test]\nfn works() {}\n");
    project.commit();
    project.replace("tests/it.rs", "fn", "#[ignore]\nfn");
    assert_eq!(project.scope().origin, Origin::Uncommitted);
    project.remove("tests/it.rs");
    let scope = project.scope();
    assert_eq!((scope.origin, scope.deleted), (Origin::Uncommitted, vec!["tests/it.rs".into()]));
}

#[test]
fn reports_and_build_output_are_never_in_scope() {
    let project = after_a_commit();
    project.write(".deployproof/report.txt", "text");
    project.write("out/shard.json", r#"{"version": "1", "status": "failed", "summary": {"target_files_count": 1}}"#);
    project.write("saved.txt", "DeployProof: LOCAL PRE-CHECK (approximate)");
    project.write("saved.md", "\u{feff}\n## DeployProof Verification: passed");
    project.write("junit.xml", "<?xml?>\n<testsuites name=\"deployproof\">");
    project.write("out.sarif", r#"{"runs":[{"tool":{"driver":{"name":"deployproof"}}}]}"#);
    project.write("target/debug/build/out/made.rs", "");
    project.write("elsewhere/CACHEDIR.TAG", "");
    project.write("cache/copy/lib.rs", "");
    project.write("src/target/kept.txt", "");
    project.write("package.json", r#"{"version": "1", "status": "new"}"#);
    let scope = resolve(&project.settings_with(|settings| settings.cache_dir = project.root.join("cache"))).unwrap();
    assert_eq!(listed(&scope), ["package.json", "src/a.rs{3}", "src/target/kept.txt"]);
}

#[test]
fn tests_that_a_run_wrote_do_not_hide_the_change_that_they_are_for() {
    let project = after_a_commit();
    project.write(HEALED_TESTS, "#[test]\nfn written() {}\n");
    assert_eq!(listed(&project.scope()), ["src/a.rs{3}", HEALED_TESTS]);
}

#[test]
fn ignored_files_stay_out_of_a_new_folder() {
    let project = after_a_commit();
    project.write("new/.gitignore", "*.log\nbuilt/\n");
    for path in ["new/kept.txt", "new/deep/run.log", "new/built/file"] {
        project.write(path, "");
    }
    assert_eq!(listed(&project.scope()), ["new/.gitignore", "new/kept.txt", "src/a.rs{3}"]);
}

#[test]
fn no_commits_and_a_root_commit_both_give_whole_files() {
    let project = Folder::plain(&[("Cargo.toml", MANIFEST), ("src/lib.rs", "")]);
    project.git("init -q");
    project.git("add Cargo.toml");
    let before = project.scope();
    project.commit();
    let after = project.scope();
    assert_eq!((&before.origin, &after.origin, after.base), (&Origin::Uncommitted, &Origin::LastCommit, None));
    assert_eq!(listed(&before), ["Cargo.toml", "src/lib.rs"]);
    assert_eq!(listed(&after), listed(&before));
}

#[test]
fn a_repository_without_rust_or_with_a_broken_manifest_has_a_scope() {
    let project = Folder::repository(&[("app.py", "1\n")]);
    project.write("app.py", "1\n2\n");
    project.commit();
    project.write("loose.rs", "");
    assert_eq!(listed(&project.scope()), ["app.py{2}", "loose.rs"]);
    assert!(projects(&project.settings(), &project.scope()).unwrap().is_empty());
    project.write("Cargo.toml", "[package");
    assert_eq!(listed(&project.scope()), ["Cargo.toml", "app.py{2}", "loose.rs"]);
    assert!(message(projects(&project.settings(), &project.scope())).contains("Cargo cannot read"));
}

#[test]
fn merges_are_measured_from_the_first_parent_or_the_merge_base() {
    let project = Folder::library();
    project.git("checkout -q -b feature");
    project.edit("src/a.rs", 1);
    project.commit();
    project.edit("src/a.rs", 5);
    project.commit();
    project.git("checkout -q main");
    project.edit("src/b.rs", 9);
    project.commit();
    project.git("checkout -q feature");
    assert_eq!(listed(&project.since("main").unwrap()), ["src/a.rs{1, 5}"]);

    // The trial merge of a pull request.
    project.git("checkout -q --detach main");
    project.git("merge -q --no-edit feature");
    assert_eq!(listed(&project.scope()), ["src/a.rs{1, 5}"]);
    assert_eq!(listed(&project.since("main").unwrap()), ["src/a.rs{1, 5}"]);

    project.git("checkout -q feature");
    project.git("merge -q --no-edit main");
    project.edit("src/a.rs", 8);
    let scope = project.since("main").unwrap();
    assert_eq!(listed(&scope), ["src/a.rs{1, 5, 8}"]);
    assert_eq!(scope.base.unwrap().to_string(), project.git("rev-parse main"));
}

#[test]
fn a_merge_in_conflict_has_a_scope() {
    let project = after_a_commit();
    project.git("checkout -q -b other HEAD~1");
    project.replace("src/a.rs", "{ 3 }", "{ 33 }");
    project.commit();
    assert!(project.try_git(&["merge", "main"]).is_err());
    assert_eq!(listed(&project.scope()), ["src/a.rs{3, 5, 6, 7}"]);
}

#[test]
fn a_moved_file_gives_only_its_edited_lines_staged_or_not() {
    let project = Folder::library();
    project.rename("src/a.rs", "src/a/mod.rs");
    project.rename("src/b.rs", "src/b/mod.rs");
    project.edit("src/b/mod.rs", 4);
    for step in ["status", "add -A", "commit -q -m move"] {
        project.git(step);
        let scope = project.scope();
        assert_eq!(listed(&scope), ["src/a/mod.rs{}", "src/b/mod.rs{4}"], "after {step}");
        assert_eq!((scope.files[1].old_path.clone(), scope.deleted), (Some("src/b.rs".into()), vec![]));
    }
}

#[test]
fn a_mass_move_is_followed_and_a_mass_rewrite_is_taken_whole_with_a_notice() {
    let project = Folder::library();
    let names: Vec<String> = (0..501).map(|number| format!("{number}.txt")).collect();
    names.iter().for_each(|name| project.write(&format!("old/{name}"), functions(name)));
    project.commit();
    fs::rename(project.root.join("old"), project.root.join("new")).unwrap();
    project.rename("src/a.rs", "src/a/mod.rs");
    project.edit("src/a/mod.rs", 4);
    let scope = project.scope();
    assert_eq!((listed(&scope)[0].as_str(), scope.deleted.len()), ("new/0.txt{}", 0));

    names.iter().for_each(|name| project.edit(&format!("new/{name}"), 1));
    let scope = project.scope();
    assert_eq!([&listed(&scope)[0], &listed(&scope)[501]], ["new/0.txt", "src/a/mod.rs{4}"]);
    assert_notice(&scope, "501 new files are taken whole");
}

#[test]
fn deleting_lines_puts_none_in_scope() {
    let project = Folder::library();
    project.replace("src/a.rs", "pub fn a_4() -> u32 { 4 }\n", "");
    assert_eq!(listed(&project.scope()), ["src/a.rs{}"]);
}

#[test]
fn images_deletions_and_mode_changes_do_not_disturb_a_rust_edit() {
    let project = Folder::library();
    project.write("logo.png", b"\x89PNG\0\x01");
    for path in ["one.txt", "two.txt", "run.sh"] {
        project.write(path, path);
    }
    project.commit();
    project.write("logo.png", b"\x89PNG\0\x02");
    project.remove("one.txt");
    project.remove("two.txt");
    project.write("two.txt/now-a-folder", "other");
    project.git("update-index --chmod=+x run.sh");
    project.edit("src/a.rs", 6);
    let scope = project.scope();
    assert_eq!(listed(&scope), ["logo.png", "src/a.rs{6}", "two.txt/now-a-folder"]);
    assert_eq!(scope.deleted, ["one.txt", "two.txt"]);
}

#[test]
fn names_outside_ascii_are_kept() {
    let project = Folder::library();
    project.git("config core.quotepath true");
    project.write("src/naïve one.rs", functions("naive"));
    project.write("src/lib.rs", "#[path = \"naïve one.rs\"]\nmod naive;\n");
    project.commit();
    project.edit("src/naïve one.rs", 2);
    project.write("docs/说明.md", "");
    let scope = project.scope();
    assert_eq!(scope.origin, Origin::Uncommitted);
    assert_eq!(listed(&scope), ["docs/说明.md", "src/naïve one.rs{2}"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_named_and_left_out() {
    use std::os::unix::ffi::OsStrExt;
    let project = Folder::library();
    fs::write(project.root.as_std_path().join(std::ffi::OsStr::from_bytes(b"caf\xe9.txt")), "").unwrap();
    assert_notice(&project.scope(), "caf\u{fffd}.txt is left out");
    project.commit();
    assert_notice(&project.scope(), "caf\u{fffd}.txt is left out");
    assert_notice(&project.whole(), "caf\u{fffd}.txt is left out");
}

#[test]
fn line_ends_and_byte_order_marks_change_no_line() {
    for autocrlf in ["true", "false"] {
        let project = Folder::library();
        project.git(&format!("config core.autocrlf {autocrlf}"));
        project.write("src/a.rs", format!("\u{feff}{}", functions("a").trim_end().replace('\n', "\r\n")));
        project.write("src/b.rs", functions("b").replace('\n', "\r\n"));
        project.edit("src/a.rs", 5);
        assert_eq!(listed(&project.scope()), ["src/a.rs{5}"]);
    }
}

#[cfg(unix)]
#[test]
fn links_are_listed_and_not_followed() {
    let project = after_a_commit();
    project.write("../outside/secret.rs", "");
    fs::create_dir(project.root.join("new")).unwrap();
    for (link, target) in [("escape", "../outside"), ("new/dangling", "nowhere"), ("new/loop", ".")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    assert_eq!(listed(&project.scope()), ["escape", "new/dangling", "new/loop", "src/a.rs{3}"]);
    assert_eq!(listed(&project.named(&["escape", "new"]).unwrap()), ["escape", "new/dangling", "new/loop"]);
    project.commit();
    assert_eq!(listed(&project.whole())[..4], ["Cargo.toml", "escape", "new/dangling", "new/loop"]);
}

#[test]
fn named_files_are_cut_to_their_changes_unless_the_run_is_whole() {
    let project = after_a_commit();
    project.edit("src/b.rs", 2);
    assert_eq!(listed(&project.named(&["src/a.rs", "./src/../src/b.rs"]).unwrap()), ["src/a.rs", "src/b.rs{2}"]);
    let mut settings = project.settings_with(|settings| settings.current_dir.push("src"));
    settings.selection.files = vec!["a.rs".into()];
    settings.selection.base = Some("HEAD~1".into());
    assert_eq!(listed(&resolve(&settings).unwrap()), ["src/a.rs{3}"]);
    settings.selection.full_repo = true;
    assert_eq!(listed(&resolve(&settings).unwrap()), ["src/a.rs"]);
}

#[test]
fn named_files_and_the_whole_project_need_no_git() {
    let project = Folder::plain(&[("Cargo.toml", MANIFEST), ("src/lib.rs", ""), ("target/made.rs", "")]);
    assert_eq!(listed(&project.named(&["src"]).unwrap()), ["src/lib.rs"]);
    assert_eq!(listed(&project.whole()), ["Cargo.toml", "src/lib.rs"]);
    let expected = "Not a git repository. Initialize git or specify files with --files.";
    assert_eq!(message(resolve(&project.settings())), expected);
    assert_eq!(message(project.since("main")), expected);
}

#[test]
fn names_that_match_nothing_are_errors() {
    let project = Folder::library();
    fs::create_dir(project.root.join("empty")).unwrap();
    project.write("../beside.rs", "");
    assert_eq!(message(project.since("nope")), "Git reference 'nope' does not exist.");
    assert!(message(project.named(&["src/a.rs", "src/c.rs"])).starts_with("--files names src/c.rs, which cannot be"));
    assert!(message(project.named(&["empty"])).contains("holds no file"));
    assert!(message(project.named(&["../beside.rs"])).contains("which is outside"));
    project.git("checkout -q --orphan unrelated");
    project.write("other", "");
    project.commit();
    assert!(message(project.since("main")).contains("no common commit"));
}

#[test]
fn a_mutant_is_looked_for_in_the_whole_repository() {
    let project = after_a_commit();
    let scope = resolve(&project.settings_with(|settings| settings.selection.mutants = vec!["ab12".into()])).unwrap();
    assert_eq!(scope.origin, Origin::FullRepo);
    assert_eq!(listed(&scope), ["Cargo.toml", "src/a.rs", "src/b.rs", "src/lib.rs"]);
}

#[test]
fn the_overlay_turns_the_working_tree_into_the_base() {
    let project = Folder::library();
    project.edit("src/a.rs", 1);
    project.rename("src/b.rs", "src/b/mod.rs");
    project.write("Cargo.lock", "");
    let expected = crate::engine::scope::Overlay::from([
        ("src/a.rs".into(), Some(functions("a").into_bytes())),
        ("src/b.rs".into(), Some(functions("b").into_bytes())),
        ("src/b/mod.rs".into(), None),
    ]);
    assert_eq!(base_overlay(&project.settings(), &project.scope()).unwrap(), expected);
    assert_eq!(base_overlay(&project.settings(), &project.named(&["src/a.rs"]).unwrap()).unwrap(), expected);
}

#[test]
fn output_that_was_committed_by_mistake_is_out_of_scope_and_its_namesakes_are_not() {
    let project = Folder::library();
    let output = ["tool/target/.rustc_info.json", "tool/target/made.rs", "tool/.deployproof/report.json"];
    let namesakes = [".deployproof/baseline.jsonl", "report.txt", "src/target/kept.txt"];
    output.iter().chain(&namesakes).for_each(|path| project.write(path, ""));
    project.commit();
    assert_eq!(listed(&project.scope()), namesakes);
    assert!(!listed(&project.whole()).iter().any(|path| path.starts_with("tool")));
}

#[test]
fn a_file_that_was_staged_and_then_deleted_hides_no_other() {
    let project = Folder::library();
    project.write("early.txt", "");
    project.git("add early.txt");
    project.remove("early.txt");
    project.edit("src/b.rs", 2);
    project.replace("src/a.rs", "{ 10 }\n", "{ 10 }");
    assert_eq!(listed(&project.scope()), ["src/b.rs{2}"]);
}

#[test]
fn a_file_that_is_not_rust_is_followed_when_it_moves_and_taken_whole_once_it_is_binary() {
    let project = Folder::repository(&[("old.txt", &functions("old")), ("data", "one\ntwo\n"), ("image", "\0\ntwo\n")]);
    project.rename("old.txt", "new.txt");
    project.edit("new.txt", 4);
    project.write("data", "one\n\0\n");
    project.write("image", "one\ntwo\n");
    assert_eq!(listed(&project.since("HEAD").unwrap()), ["data", "image", "new.txt{4}"]);
}

#[cfg(unix)]
#[test]
fn naming_a_link_names_the_source_behind_it() {
    let project = Folder::library();
    for (link, target) in [("source", "src/a.rs"), ("manifest", "Cargo.toml")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    assert_eq!(listed(&project.named(&["source", "manifest"]).unwrap()), ["manifest", "source", "src/a.rs"]);
}

#[test]
fn any_other_new_test_file_is_the_change_to_judge() {
    let project = after_a_commit();
    project.write("tests/new.rs", "");
    assert_eq!(listed(&project.scope()), ["tests/new.rs"]);
}
