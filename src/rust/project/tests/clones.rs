//! Shallow, partial and sparse clones, linked worktrees, submodules and newer formats.

use super::*;

/// `main` and `feature` have each moved on from their first commit. `feature` is checked out.
fn diverged() -> Folder {
    let origin = Folder::library();
    origin.git("branch feature");
    origin.edit("src/b.rs", 1);
    origin.commit();
    origin.git("checkout -q feature");
    for line in [2, 4] {
        origin.edit("src/a.rs", line);
        origin.commit();
    }
    origin
}

/// Runs the git commands that an error quotes.
#[track_caller]
fn follow_advice(folder: &Folder, error: &str) {
    let commands: Vec<&str> = error.split('`').filter_map(|quoted| quoted.strip_prefix("git ")).collect();
    assert!(!commands.is_empty(), "{error}");
    commands.iter().for_each(|command| drop(folder.git(command)));
}

#[test]
fn a_shallow_clone_stops_with_a_fetch_command_that_works() {
    let origin = diverged();
    let clone = origin.clone_with(&["--depth=1"]);
    follow_advice(&clone, &message(resolve(&clone.settings())));
    assert_eq!(listed(&clone.scope()), ["src/a.rs{4}"]);

    let error = message(clone.since("main"));
    assert!(error.starts_with("Git reference 'main' does not exist.\n"), "{error}");
    follow_advice(&clone, &error);
    assert_eq!(listed(&clone.since("origin/main").unwrap()), ["src/a.rs{2, 4}"]);

    let clone = origin.clone_with(&["--depth=1", "--no-single-branch"]);
    follow_advice(&clone, &message(clone.since("origin/main")));
    assert_eq!(listed(&clone.since("origin/main").unwrap()), ["src/a.rs{2, 4}"]);
}

#[test]
fn a_linked_worktree_of_a_shallow_clone_uses_its_own_head_and_index() {
    let origin = diverged();
    let clone = origin.clone_with(&["--depth=2"]);
    let linked = Folder::plain(&[]);
    clone.try_git(&["worktree", "add", "-q", "-b", "linked", linked.root.as_str(), "HEAD~1"]).unwrap();
    clone.edit("src/b.rs", 9);
    clone.git("add -A");
    assert!(message(resolve(&linked.settings())).contains("git fetch --deepen=1"));
    linked.edit("src/b.rs", 7);
    assert_eq!(listed(&linked.scope()), ["src/b.rs{7}"]);
    linked.commit();
    assert_eq!(listed(&linked.since("feature").unwrap()), ["src/b.rs{7}"]);
}

#[test]
fn a_partial_clone_says_how_to_fetch_what_it_lacks() {
    let origin = diverged();
    origin.git("config uploadpack.allowFilter true");
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let clone = origin.clone_with(&[filter]);
        let error = message(resolve(&clone.settings()));
        assert!(error.contains("partial clone"), "{error}");
        follow_advice(&clone, &error);
        assert_eq!(listed(&clone.scope()), ["src/a.rs{4}"]);
    }
}

#[test]
fn reftable_and_sha256_repositories_work() {
    for format in ["--ref-format=reftable", "--object-format=sha256"] {
        let project = Folder::plain(&[("Cargo.toml", MANIFEST), ("src/lib.rs", &functions("a"))]);
        if let Err(error) = project.try_git(&["init", "-q", "-b", "main", format]) {
            assert!(error.contains("unknown option"), "only a git before 2.45 may refuse {format}: {error}");
            continue;
        }
        project.commit();
        project.git("checkout -q -b feature");
        project.edit("src/lib.rs", 2);
        let digest = tree_digest(&project.settings()).unwrap();
        project.commit();
        assert_eq!(listed(&project.scope()), ["src/lib.rs{2}"], "{format}");
        assert_eq!(listed(&project.since("main").unwrap()), ["src/lib.rs{2}"], "{format}");
        assert_eq!(tree_digest(&project.settings()).unwrap(), digest, "{format}");
    }
}

#[test]
fn formats_that_libgit2_refuses_are_named_with_a_way_round() {
    let set_ups: [&[&str]; 3] = [
        &["update-index --split-index"],
        &["sparse-checkout set --cone --sparse-index src"],
        &["config core.repositoryformatversion 1", "config extensions.partialclone origin"],
    ];
    for set_up in set_ups {
        let project = Folder::library();
        project.write("docs/page.md", "");
        project.commit();
        set_up.iter().for_each(|command| drop(project.git(command)));
        project.edit("src/a.rs", 2);
        assert_eq!(listed(&project.named(&["src/a.rs"]).unwrap()), ["src/a.rs"]);
        let error = message(resolve(&project.settings()));
        assert!(error.contains("not supported"), "{error}");
        follow_advice(&project, &error);
        let scope = project.scope();
        assert_eq!(listed(&scope), ["src/a.rs{2}"]);
        assert!(scope.deleted.is_empty(), "{set_up:?}");
    }
}

#[test]
fn a_moved_submodule_is_named_and_a_missing_one_is_asked_for() {
    let util = Folder::repository(&[("Cargo.toml", &manifest("util")), ("src/lib.rs", &functions("util"))]);
    let project = Folder::library();
    project.try_git(&["submodule", "add", "-q", util.root.as_str(), "util"]).unwrap();
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nutil = {{ path = \"util\" }}\n"));
    project.commit();
    let digest = tree_digest(&project.settings()).unwrap();
    project.edit("util/src/lib.rs", 1);
    project.git("-C util commit -q -a -m change");
    project.edit("src/a.rs", 1);
    project.write("util/Cargo.toml", manifest("util"));
    let index = || fs::read(project.root.join(".git/modules/util/index")).unwrap();
    let before = index();
    let scope = project.scope();
    assert!(index() == before, "the submodule's index was written");
    assert_eq!(listed(&scope), ["src/a.rs{1}"]);
    assert_notice(&scope, "The submodule util changed");
    project.git("checkout -q src");
    assert_ne!(tree_digest(&project.settings()).unwrap(), digest);

    for workspace in ["", "[workspace]\n"] {
        let clone = project.clone_with(&[]);
        clone.replace("Cargo.toml", "[dependencies]", &format!("{workspace}[dependencies]"));
        follow_advice(&clone, &message(projects(&clone.settings(), &clone.scope())));
        assert_eq!(projects(&clone.settings(), &clone.scope()).unwrap().len(), 1);
    }
}

#[test]
fn a_repository_inside_the_tree_is_named_and_left_out() {
    let project = Folder::library();
    project.write("other/file.rs", "");
    project.git("-C other init -q");
    project.edit("src/a.rs", 1);
    let scope = project.scope();
    assert_eq!(listed(&scope), ["src/a.rs{1}"]);
    assert_notice(&scope, "other is a git repository of its own");
}

#[test]
fn a_sparse_checkout_has_the_digest_of_a_full_one_and_names_the_changes_that_it_lacks() {
    let project = Folder::library();
    project.write("docs/page.md", "Words.\n");
    project.commit();
    let full = tree_digest(&project.settings()).unwrap();
    project.git("sparse-checkout set --cone --no-sparse-index src");
    assert_eq!(tree_digest(&project.settings()).unwrap(), full);
    assert_notice(&project.since("HEAD~1").unwrap(), "docs/page.md changed, but this sparse checkout leaves it out");
}

#[test]
fn an_audit_takes_the_modules_in_a_submodule_and_none_that_git_ignores() {
    let (project, shared) = (Folder::library(), Folder::repository(&[("mod.rs", "")]));
    project.try_git(&["submodule", "add", "-q", shared.root.as_str(), "src/shared"]).unwrap();
    project.write("src/lib.rs", "mod made;\nmod shared;\n");
    project.write("src/made.rs", "");
    project.write(".gitignore", "made.rs\n");
    let files = listed(&project.whole());
    assert!(files.contains(&"src/shared/mod.rs".to_owned()) && !files.contains(&"src/made.rs".to_owned()), "{files:?}");
}
