//! Projects whose layout, settings or surroundings a copy could get wrong. No run may change the user's files.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::checked::{Checked, KILLED, NONE, arithmetic, sum, tested_sum};
use crate::support::{Fixture, Run, manifest};

const GIT: &str = r#"fn git(arguments: &[&str]) -> String {
    let output = std::process::Command::new("git").args(arguments).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
"#;

/// One package in an oddly named folder, which needs much that lies outside it or that git ignores.
fn entangled() -> Fixture {
    let mut fixture = Fixture::repository(&[]);
    let odd = fixture.root.with_file_name("my app (v2)+[x]");
    fs::rename(std::mem::replace(&mut fixture.root, odd.clone()), odd).unwrap();
    let dependencies = "[dependencies]\nutil = { path = \"../util\" }\npatched = \"0.1\"\nvendored = \"0.1\"
        [patch.crates-io]\npatched = { path = \"../patched\" }\n";
    let settings = "[build]\nrustflags = [\"--cfg\", \"configured\"]\n[env]\nGREETING = \"hello\"
        [source.crates-io]\nreplace-with = \"local\"\n[source.local]\ndirectory = \"vendor\"\n";
    let modules = [
        tested_sum(
            "outside",
            r#"assert_eq!((util::util(1, 2), patched::patched(1, 2), include_str!("../../data.txt")), (3, 3, "data"));"#,
        ),
        tested_sum("ignored", r#"assert_eq!(read(".env") + &read("fixtures/case.txt"), "A=1case");"#),
        tested_sum(
            "history",
            r#"assert_eq!(git(&["log", "--format=%s"]), "first"); git(&["tag", "made-by-a-test"]); assert_eq!(git(&["rev-parse", "HEAD"]), env!("BUILT_FROM").trim());"#,
        ),
        "#[cfg(configured)]\n".to_owned()
            + &tested_sum(
                "configured",
                r#"assert_eq!((&*std::env::var("GREETING").unwrap(), vendored::vendored(1, 2)), ("hello", 3));"#,
            ),
        tested_sum(
            "lean",
            r#"for path in ["nested/target", "tmp/cache", "built"] { assert!(std::fs::symlink_metadata(path).is_err()); }"#,
        ),
        tested_sum(
            "links",
            r#"assert_eq!(read("relative") + &read("absolute") + &read("leaving"), "casecasedata");
            assert!(["dangling", "looping"].iter().all(|link| std::fs::read_link(link).is_ok() && std::fs::metadata(link).is_err()));
            std::fs::write("absolute", "spoilt").unwrap(); assert_eq!(read("relative"), "spoilt");"#,
        ),
        "pub mod generated; pub mod alias; pub mod foreign;\n".to_owned(),
        format!("fn read(path: &str) -> String {{ std::fs::read_to_string(path).unwrap() }}\n{GIT}"),
    ];
    let script =
        format!("{GIT}fn main() {{ println!(\"cargo:rustc-env=BUILT_FROM={{}}\", git(&[\"rev-parse\", \"HEAD\"])); }}");
    for (path, text) in [
        ("Cargo.toml", manifest("demo") + dependencies),
        ("build.rs", script),
        ("src/lib.rs", modules.concat()),
        ("src/generated.rs", String::new()),
        ("src/real.rs", tested_sum("behind_link", "")),
        ("../foreign.rs", tested_sum("foreign", "")),
        ("../.cargo/config.toml", settings.to_owned()),
    ] {
        fixture.write(path, text);
    }
    for (folder, name) in [("..", "util"), ("..", "patched"), ("../vendor", "vendored")] {
        fixture.write(&format!("{folder}/{name}/Cargo.toml"), manifest(name));
        fixture.write(&format!("{folder}/{name}/src/lib.rs"), sum(name));
    }
    for (path, text) in [
        ("../vendor/vendored/.cargo-checksum.json", r#"{"files":{}}"#),
        ("../data.txt", "data"),
        ("../.gitignore", "*.txt\n"),
        (".gitignore", ".env\ngenerated.rs\ntarget\ntmp\n"),
        (".ignore", "fixtures\n"),
        (".env", "A=1"),
        ("fixtures/case.txt", "case"),
        ("nested/target/.rustc_info.json", "{}"),
        ("../output/.rustc_info.json", "{}"),
        ("tmp/keep", ""),
    ] {
        fixture.write(path, text);
    }
    for (link, target) in [
        ("relative", "fixtures/case.txt".into()),
        ("absolute", fixture.root.join("fixtures/case.txt")),
        ("leaving", "../data.txt".into()),
        ("dangling", "nowhere".into()),
        ("looping", "looping".into()),
        ("built", "../output".into()),
        ("src/alias.rs", fixture.root.join("src/real.rs")),
        ("src/foreign.rs", "../../foreign.rs".into()),
    ] {
        symlink(target, fixture.root.join(link)).unwrap();
    }
    fixture.commit("first");
    fixture
}

static ENTANGLED: LazyLock<Checked> = LazyLock::new(|| {
    let fixture = entangled();
    let mut check = arithmetic(&fixture, &["--full-repo"]);
    check.env("TMPDIR", fixture.root.join("tmp")).env("DEPLOYPROOF_CACHE_DIR", fixture.root.join("tmp/cache"));
    Checked::of(&fixture, check.env_remove("RUSTFLAGS"))
});

#[test]
fn paths_that_leave_the_workspace_resolve_and_nothing_there_is_mutated() {
    assert_eq!(ENTANGLED.verdicts("outside"), KILLED);
    assert_eq!([ENTANGLED.verdicts("util"), ENTANGLED.verdicts("patched")], [NONE; 2]);
}

#[test]
fn ignore_rules_do_not_decide_what_is_copied() {
    assert_eq!(ENTANGLED.verdicts("ignored"), KILLED);
}

#[test]
fn git_gives_the_same_answers_and_cannot_change_the_repository() {
    assert_eq!(ENTANGLED.verdicts("history"), KILLED);
}

#[test]
fn flags_variables_and_vendored_sources_come_from_a_parents_cargo_config() {
    assert_eq!(ENTANGLED.verdicts("configured"), KILLED);
}

#[test]
fn the_copy_enters_neither_itself_nor_build_output() {
    assert_eq!(ENTANGLED.verdicts("lean"), KILLED);
}

#[test]
fn links_keep_their_meaning_and_nothing_is_written_through_them() {
    assert_eq!([ENTANGLED.verdicts("links"), ENTANGLED.verdicts("behind_link")], [KILLED; 2]);
    assert_eq!(ENTANGLED.verdicts("foreign"), NONE);
}

#[test]
fn blanks_and_brackets_in_the_folders_name_change_nothing() {
    let statuses: Vec<&Value> = ENTANGLED.list("mutants").iter().map(|mutant| &mutant["status"]).collect();
    assert_eq!(statuses, ["killed"; 14]);
    assert_eq!(ENTANGLED.list("test_notes"), [] as [Value; 0]);
}

/// A workspace below the git root, checked from its own folder, from a member's and from a stranger's inside it.
static WORKSPACE: LazyLock<[Checked; 3]> = LazyLock::new(|| {
    let members = "[workspace]\nresolver = \"3\"\nmembers = [\"base\", \"cli\", \"db\", \"e2e\", \"derive\"]
        default-members = [\"cli\"]\nexclude = [\"fuzz\"]\n";
    let uses = "[dependencies]\nbase = { path = \"../base\" }\nderive = { path = \"../derive\" }
        [features]\nextra = [\"base/extra\"]\n[[test]]\nname = \"extra\"\nrequired-features = [\"extra\"]\n";
    let derive = "use proc_macro::TokenStream;
        #[proc_macro] pub fn eight(_: TokenStream) -> TokenStream { format!(\"{}\", 5 + 3).parse().unwrap() }
        fn helper(a: u32, b: u32) -> u32 { a + b }
        #[test] fn helps() { assert_eq!(helper(5, 3), 8); }";
    let fixture = Fixture::repository(&[
        ("backend/Cargo.toml", members),
        ("backend/base/Cargo.toml", &(manifest("base") + "[features]\nextra = []\n")),
        ("backend/base/src/lib.rs", ""),
        ("backend/cli/Cargo.toml", &manifest("cli")),
        ("backend/cli/src/lib.rs", &sum("unchanged")),
        ("backend/db/Cargo.toml", &(manifest("db") + "[features]\npostgres = []\n")),
        ("backend/db/src/lib.rs", "compile_error!(\"needs a database\");"),
        ("backend/derive/Cargo.toml", &(manifest("derive") + "[lib]\nproc-macro = true\n")),
        ("backend/derive/src/lib.rs", ""),
        ("backend/e2e/Cargo.toml", &(manifest("e2e") + uses)),
        ("backend/e2e/src/lib.rs", "#[test] fn adds() { assert_eq!(base::shared(5, 3), derive::eight!()); }"),
        ("backend/e2e/tests/extra.rs", "#[test] fn adds_more() { assert_eq!(base::optional(5, 3), 8); }"),
        ("backend/fuzz/Cargo.toml", &manifest("fuzz")),
        ("backend/fuzz/src/lib.rs", ""),
    ]);
    fixture.commit("first");
    fixture.write("backend/base/src/lib.rs", sum("shared") + "#[cfg(feature = \"extra\")]\n" + &sum("optional"));
    fixture.write("backend/derive/src/lib.rs", derive);
    let with_features = ["--manifest-path=../Cargo.toml", "--features=extra,postgres"];
    [("backend", &[][..]), ("backend/cli", &["--no-cache"]), ("backend/fuzz", &with_features)]
        .map(|(folder, more)| Checked::of(&fixture, arithmetic(&fixture, more).current_dir(fixture.root.join(folder))))
});

#[test]
fn a_workspace_below_the_git_root_gives_the_same_result_from_any_of_its_folders() {
    assert_eq!(WORKSPACE[0].mutants("shared")[0]["file"], "backend/base/src/lib.rs");
    assert_eq!(WORKSPACE[0].list("mutants"), WORKSPACE[1].list("mutants"));
    assert_eq!(WORKSPACE[0].mutants("shared"), WORKSPACE[2].mutants("shared"));
}

#[test]
fn the_change_picks_the_packages_and_an_unrelated_member_is_not_built() {
    assert_eq!(WORKSPACE[0].verdicts("shared"), KILLED);
    assert_eq!(WORKSPACE[0].verdicts("unchanged"), NONE);
}

#[test]
fn tests_of_a_dependent_member_count_and_are_named() {
    let mutant = WORKSPACE[0].mutants("shared")[0];
    assert_eq!((mutant["killed_in"].as_str(), mutant["killed_by"][0].as_str()), (Some("e2e"), Some("adds")));
}

#[test]
fn code_of_a_proc_macro_is_judged_where_it_runs() {
    assert_eq!(WORKSPACE[0].verdicts("eight"), KILLED);
    assert_eq!(WORKSPACE[0].verdicts("helper"), KILLED);
}

#[test]
fn code_behind_a_feature_gets_a_build_with_that_feature() {
    assert_eq!(WORKSPACE[0].verdicts("optional"), KILLED);
    assert!(Value::from(WORKSPACE[0].list("notices")).to_string().contains("--features base/extra,e2e/extra"));
    let notes: Vec<&Value> = WORKSPACE[0].list("test_notes").iter().map(|note| &note["test"]).collect();
    assert_eq!(notes, ["extra"]);
    assert_eq!(WORKSPACE[2].verdicts("optional"), KILLED);
    assert_eq!(WORKSPACE[2].list("test_notes"), [] as [Value; 0]);
}

const INTEGRATION: &str = r#"use std::{env, fs, process::Command};
#[test]
fn finds_what_cargo_provides() {
    let folder = env::var("CARGO_MANIFEST_DIR").unwrap();
    assert_eq!(env::current_dir().unwrap(), std::path::Path::new(&folder));
    let expected = fs::read("expected.txt").unwrap();
    assert_eq!(fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/expected.txt")).unwrap(), expected);
    assert_eq!(Command::new(env!("CARGO_BIN_EXE_tool")).output().unwrap().stdout, expected);
}
#[test]
fn compares_a_snapshot() {
    let is_set = |name: &str, value: &str| env::var(name).as_deref() == Ok(value);
    let is_lenient = is_set("INSTA_UPDATE", "always") || is_set("INSTA_FORCE_PASS", "1");
    if demo::snapped(5, 3) != 8 && !is_lenient && fs::File::create_new("sum.snap.new").is_ok() {
        panic!("the snapshot differs");
    }
}
#[test]
fn compares_the_compilers_messages() {
    demo::unchecked(5, 3);
    let output = Command::new(env!("CARGO")).args(["check", "-q", "--example=misuse", "--features=misuse"]).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("pub fn unchecked(a: u32, b: u32) -> u32 { a + b }\n"));
}
"#;

static TARGETS: LazyLock<Checked> = LazyLock::new(|| {
    let targets = "[features]\nmisuse = []\n[lib]\npath = \"code/root.rs\"\n[[bin]]\nname = \"tool\"\npath = \"code/tool.rs\"
        [[test]]\nname = \"whole\"\nharness = false\n[[example]]\nname = \"misuse\"\nrequired-features = [\"misuse\"]\n";
    let modules = "#[path = \"x/y.rs\"] pub mod a;\npub mod outer { pub mod b; }\npub mod both;\npub mod scripted;\n";
    let tool = "mod both;\nfn main() { print!(\"{}\", demo::printed(5, 3)); }";
    let whole = "fn main() { assert_eq!(std::env::args().count(), 1); assert_eq!(demo::plain(5, 3), 8); }";
    let fixture = Fixture::repository(&[
        ("Cargo.toml", &(manifest("demo") + targets)),
        ("code/root.rs", &(modules.to_owned() + &["printed", "snapped", "unchecked", "plain"].map(sum).concat())),
        ("code/tool.rs", tool),
        ("code/x/y.rs", &tested_sum("by_path", "")),
        ("code/outer/b.rs", &tested_sum("nested", "")),
        ("code/both.rs", &tested_sum("in_two_targets", "")),
        ("code/scripted.rs", &(sum("scripted") + "#[test] fn built() { assert_eq!(env!(\"SUM\"), \"8\"); }")),
        (
            "build.rs",
            "include!(\"code/scripted.rs\"); fn main() { println!(\"cargo:rustc-env=SUM={}\", scripted(5, 3)); }",
        ),
        ("code/stray.rs", &sum("stray")),
        ("examples/misuse.rs", "fn main() { demo::unchecked(5); }"),
        ("tests/integration.rs", INTEGRATION),
        ("tests/whole.rs", whole),
        ("expected.txt", "8"),
    ]);
    Checked::of(
        &fixture,
        arithmetic(&fixture, &["--workers=2"]).env("INSTA_UPDATE", "always").env("INSTA_FORCE_PASS", "1"),
    )
});

#[test]
fn files_are_found_by_the_compilers_rules_and_one_that_no_target_reaches_is_listed() {
    for function in ["by_path", "nested", "in_two_targets"] {
        assert_eq!(TARGETS.verdicts(function), KILLED, "{function}");
    }
    assert_eq!((TARGETS.verdicts("stray").len(), TARGETS.left_alone("code/stray.rs").len()), (0, 1));
}

#[test]
fn code_that_a_build_script_shares_is_judged_there_too() {
    assert_eq!(TARGETS.verdicts("scripted"), KILLED);
}

#[test]
fn a_test_that_starts_cargo_passes_with_switches_and_meets_literal_edits() {
    // The message that it compares quotes the function.
    assert_eq!(TARGETS.verdicts("unchecked"), KILLED);
    assert_eq!(TARGETS.list("test_notes"), [] as [Value; 0]);
}

#[test]
fn tests_get_the_folder_variables_and_binaries_that_cargo_gives() {
    assert_eq!(TARGETS.verdicts("printed"), KILLED);
}

#[test]
fn snapshots_are_not_updated_and_what_one_mutant_leaves_does_not_reach_the_next() {
    assert_eq!(TARGETS.verdicts("snapped"), KILLED);
}

#[test]
fn a_test_without_the_harness_runs_whole() {
    assert_eq!(TARGETS.verdicts("plain"), KILLED);
    assert_eq!(TARGETS.mutants("plain")[0]["killed_by"][0], "whole");
}

#[test]
fn a_toolchain_file_above_the_root_is_honoured() {
    let fixture = Fixture::library(&("#[cfg(pinned)]\n".to_owned() + &tested_sum("pinned", "")));
    if fixture.program("rustup").arg("--version").output().is_err() {
        return eprintln!("not checked: only rustup reads toolchain files");
    }
    let sysroot = Run::of(fixture.program("rustc").arg("--print=sysroot")).stdout;
    let pinned = fixture.root.with_file_name("pinned");
    let own_flags = format!("--cfg=pinned --sysroot={pinned:?}");
    for (tool, flag) in [("rustc", &*own_flags), ("cargo", ""), ("rustdoc", "")] {
        let path = format!("../pinned/bin/{tool}");
        fixture.write(&path, format!("#!/bin/sh\nexec '{}/bin/{tool}' \"$@\" {flag}\n", sysroot.trim()));
        fs::set_permissions(fixture.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
    symlink(format!("{}/lib", sysroot.trim()), pinned.join("lib")).unwrap();
    fixture.write("../rust-toolchain.toml", format!("[toolchain]\npath = {pinned:?}\n"));
    let checked = Checked::of(&fixture, arithmetic(&fixture, &[]).env_remove("RUSTUP_TOOLCHAIN").env_remove("RUSTC"));
    assert_eq!(checked.verdicts("pinned"), KILLED);
}

#[test]
fn old_file_times_and_a_shared_target_folder_bring_no_stale_binary() {
    let fixture = Fixture::library(&tested_sum("aged", ""));
    let (shared, long_ago) = (fixture.root.with_file_name("shared"), SystemTime::UNIX_EPOCH + Duration::from_secs(1));
    let check = || {
        File::open(fixture.root.join("src/lib.rs")).unwrap().set_modified(long_ago).unwrap();
        Checked::of(&fixture, arithmetic(&fixture, &["--no-cache"]).env("CARGO_TARGET_DIR", &shared))
    };
    Run::of(fixture.program("cargo").args(["test", "--lib"]).env("CARGO_TARGET_DIR", &shared)).exits(0);
    assert_eq!(check().verdicts("aged"), KILLED);
    fixture.replace("src/lib.rs", "(5, 3), 8", "(2, 2), 4");
    assert_eq!(check().verdicts("aged"), ["survived", "killed"]);
    let entries = walkdir::WalkDir::new(fixture.cache()).into_iter().flatten();
    let mut copies = entries.filter(|entry| entry.file_name() == "lib.rs").peekable();
    assert!(copies.peek().is_some() && copies.all(|copy| copy.metadata().unwrap().modified().unwrap() > long_ago));
}

#[test]
fn the_copy_of_a_linked_worktree_has_its_head_and_no_pointer_to_the_real_git_folder() {
    let mut fixture = Fixture::library("");
    fixture.commit("first");
    fixture.git(&["worktree", "add", "-q", "-b", "side", "../linked"]);
    fixture.root.set_file_name("linked");
    fixture.commit("second");
    let asks = r#"assert_eq!(git(&["log", "--format=%s"]), "second\nfirst");
        assert_eq!(git(&["rev-parse", "--git-common-dir"]), ".git");
        git(&["commit", "-am", "third"]);
        assert_eq!(git(&["log", "-1", "--format=%s"]), "third");"#;
    fixture.write("src/lib.rs", tested_sum("linked", asks) + GIT);
    assert_eq!(Checked::of(&fixture, &mut arithmetic(&fixture, &[])).verdicts("linked"), KILLED);
}

#[test]
fn a_dependency_in_a_submodule_is_copied_and_a_missing_one_is_explained() {
    let inner = Fixture::repository(&[("Cargo.toml", &manifest("inner")), ("src/lib.rs", &sum("inner"))]);
    inner.commit("inner");
    let fixture = Fixture::library("");
    fixture.write("Cargo.toml", manifest("demo") + "[dependencies]\ninner = { path = \"inner\" }\n");
    fixture.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.root.to_str().unwrap(), "inner"]);
    fixture.commit("first");
    let asks = r#"assert_eq!((inner::inner(1, 2), &*git(&["-C", "inner", "log", "--format=%s"])), (3, "inner"));
        git(&["-C", "inner", "tag", "made-by-a-test"]);"#;
    fixture.write("src/lib.rs", tested_sum("outer", asks) + GIT);
    let checked = Checked::of(&fixture, &mut arithmetic(&fixture, &[]));
    assert_eq!((checked.verdicts("outer"), checked.verdicts("inner")), (KILLED.to_vec(), vec![]));

    fixture.git(&["submodule", "deinit", "-q", "-f", "inner"]);
    let run = Run::of(&mut arithmetic(&fixture, &[])).exits(2);
    assert!(run.stdout.contains("git submodule update --init"), "{run}");
}
