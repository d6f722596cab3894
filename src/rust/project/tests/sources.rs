//! Which workspaces a run covers, and which files their targets reach.

use super::*;

/// Each source as `path module`, with its role unless that is `Product`, and `?` if it is conditional.
fn described(project: &Project) -> Vec<String> {
    let describe = |source: &SourceFile| {
        let role = if source.role == Role::Product { String::new() } else { format!(" {:?}", source.role) };
        format!("{} {}{role}{}", source.path, source.module, if source.conditional { "?" } else { "" })
    };
    project.sources.iter().map(describe).collect()
}

fn only_project(folder: &Folder) -> Project {
    let mut projects = projects(&folder.settings(), &folder.whole()).unwrap();
    assert_eq!(projects.len(), 1);
    projects.remove(0)
}

/// The sources of a package with these files, and an empty file at each path in `empty`.
fn sources_of(files: &[(&str, &str)], empty: &str) -> Vec<String> {
    let folder = Folder::plain(&[&[("Cargo.toml", MANIFEST)], files].concat());
    empty.split_whitespace().for_each(|path| folder.write(path, ""));
    described(&only_project(&folder))
}

#[test]
fn modules_are_found_where_rustc_looks_for_them() {
    let files = [
        ("src/lib.rs", "\u{feff}mod a; pub mod r#type; #[path = \"x/y.rs\"] mod moved; mod outer { mod inner; }"),
        (
            "src/a.rs",
            r#"mod b; #[path = "beside.rs"] mod c; mod d { #[path = "e.rs"] mod e; } #[path = "f"] mod g { mod h; }"#,
        ),
        ("src/x/y.rs", "#!/usr/bin/env run\r\nmod /* a comment */ z;"),
        (
            "src/type/mod.rs",
            "fn body() { #[path = \"local.rs\"] mod local; } // mod decoy;\nconst A: &str = \"mod decoy;\";",
        ),
    ];
    let empty = "src/a/b.rs src/beside.rs src/a/d/e.rs src/f/h.rs src/x/z.rs src/outer/inner.rs src/type/local.rs \
                 src/b.rs src/a/beside.rs src/x/y/z.rs src/inner.rs src/type/decoy.rs";
    let expected = [
        "src/a/b.rs demo::a::b",
        "src/a/d/e.rs demo::a::d::e",
        "src/a.rs demo::a",
        "src/beside.rs demo::a::c",
        "src/f/h.rs demo::a::g::h",
        "src/lib.rs demo",
        "src/outer/inner.rs demo::outer::inner",
        "src/type/local.rs demo::type::local",
        "src/type/mod.rs demo::type",
        "src/x/y.rs demo::moved",
        "src/x/z.rs demo::moved::z",
    ];
    assert_eq!(sources_of(&files, empty), expected);
}

#[test]
fn macros_and_cfg_attr_lead_to_conditional_files() {
    let library = r#"
        cfg_if! { if #[cfg(test)] { mod fake; } else { mod real; } }
        cfg_select! { test => { mod selected; } }
        cfg_net! { pub mod net; }
        #[cfg_attr(unix, path = "unix.rs")]
        #[cfg_attr(test, cfg_attr(windows, path = "mock.rs"))]
        mod system;
        mod root;
        macro_rules! declare { ($($name:ident),*) => { $(pub mod $name;)* } }
        declare!(given, absent);
        include!("parts/items.rs");
        const TABLE: [u8; 1] = include!("table.rs");
        fn value() -> u8 { include!("table.rs") }
        #[path = "fixed.rs"] #[cfg_attr(unix, doc = "given.rs")] mod placed;
        #[cfg(unix)] mod absent_here;
    "#;
    let files = [
        ("src/lib.rs", library),
        ("src/root.rs", "macro_rules! root { () => { mod late; } }"),
        ("src/parts/items.rs", "mod part;"),
    ];
    let empty = "src/fake.rs src/real.rs src/selected.rs src/net.rs src/unix.rs src/mock.rs src/system.rs src/late.rs \
                 src/parts/part.rs src/table.rs src/given.rs src/fixed.rs src/placed.rs";
    let expected = [
        "src/fake.rs demo::fake Test?",
        "src/fixed.rs demo::placed",
        "src/given.rs demo::given?",
        "src/late.rs demo::root::late?",
        "src/lib.rs demo",
        "src/mock.rs demo::system Test?",
        "src/net.rs demo::net?",
        "src/parts/items.rs demo",
        "src/parts/part.rs demo::part",
        "src/real.rs demo::real?",
        "src/root.rs demo::root",
        "src/selected.rs demo::selected Test?",
        "src/system.rs demo::system?",
        "src/unix.rs demo::system?",
    ];
    assert_eq!(sources_of(&files, empty), expected);
}

#[test]
fn files_that_only_tests_compile_are_test_code() {
    let library = "#[cfg(all(test, unix))] pub(crate) mod t; mod inner; #[cfg(not(test))] mod live; \
                   #[cfg(any(test, feature = \"x\"))] mod either; #[cfg(test)] mod tests { mod deep; } mod after;";
    let files = [("src/lib.rs", library), ("src/inner.rs", "//! Tests.\n#![cfg(test)]\nmod below;")];
    let expected = [
        "src/after.rs demo::after",
        "src/either.rs demo::either?",
        "src/inner/below.rs demo::inner::below Test?",
        "src/inner.rs demo::inner Test?",
        "src/lib.rs demo",
        "src/live.rs demo::live?",
        "src/t.rs demo::t Test?",
        "src/tests/deep.rs demo::tests::deep Test?",
    ];
    let empty = "src/t.rs src/live.rs src/either.rs src/tests/deep.rs src/inner/below.rs src/after.rs";
    assert_eq!(sources_of(&files, empty), expected);
}

#[test]
fn targets_give_roles_and_a_shared_file_is_product_once() {
    let manifest = format!(
        "{MANIFEST}[features]\ncli = []\n[lib]\npath = \"code/root.rs\"\n\
         [[bin]]\nname = \"my-tool\"\npath = \"code/tool.rs\"\nrequired-features = [\"cli\"]\n"
    );
    let files = [
        ("Cargo.toml", manifest.as_str()),
        ("code/root.rs", "mod shared; mod build;"),
        ("code/tool.rs", "mod shared;"),
        ("tests/it.rs", "mod common; #[path = \"../code/shared.rs\"] mod shared;"),
    ];
    let expected = [
        "benches/speed.rs speed Other",
        "build.rs build_script_build Other",
        "code/build/mod.rs demo::build",
        "code/root.rs demo",
        "code/shared.rs demo::shared",
        "code/tool.rs my_tool?",
        "examples/show.rs show Other",
        "tests/common/mod.rs it::common Test",
        "tests/it.rs it Test",
    ];
    let empty = "code/shared.rs code/build/mod.rs tests/common/mod.rs build.rs examples/show.rs benches/speed.rs";
    assert_eq!(sources_of(&files, empty), expected);
}

#[test]
fn broken_circular_and_deep_files_are_still_sources() {
    let deep = format!("{}mod far;{}", "{".repeat(50_000), "}".repeat(50_000));
    let files = [
        ("src/lib.rs", "mod missing; mod unclosed; fn 1 2; mod deep; #[path = \"../src/lib.rs\"] mod again;"),
        ("src/unclosed.rs", "mod child;\nfn ( {"),
        ("src/deep.rs", &deep),
    ];
    assert_eq!(
        sources_of(&files, "src/unclosed/child.rs"),
        [
            "src/deep.rs demo::deep",
            "src/lib.rs demo",
            "src/unclosed/child.rs demo::unclosed::child",
            "src/unclosed.rs demo::unclosed"
        ]
    );
}

#[test]
fn a_source_that_is_not_utf8_is_named() {
    let folder = Folder::library();
    folder.write("src/a.rs", b"// caf\xe9\n");
    assert!(message(projects(&folder.settings(), &folder.scope())).starts_with("src/a.rs must be saved as UTF-8"));
}

#[cfg(unix)]
#[test]
fn sources_go_by_their_real_paths_and_none_is_outside_the_root() {
    let library = "mod linked; mod escaped; #[path = \"../../out.rs\"] mod out;";
    let folder = Folder::plain(&[("Cargo.toml", MANIFEST), ("src/lib.rs", library), ("shared/real.rs", "mod child;")]);
    folder.write("../out.rs", "");
    folder.write("src/linked/child.rs", "");
    std::os::unix::fs::symlink("../shared/real.rs", folder.root.join("src/linked.rs")).unwrap();
    std::os::unix::fs::symlink("../../out.rs", folder.root.join("src/escaped.rs")).unwrap();
    let expected = ["shared/real.rs demo::linked", "src/lib.rs demo", "src/linked/child.rs demo::linked::child"];
    assert_eq!(described(&only_project(&folder)), expected);
}

/// `backend` has the members `api` and `core`, and excludes `fuzz`. `tools` stands alone.
fn monorepo() -> Folder {
    let workspace = "[workspace]\nmembers = [\"api\", \"core\"]\nexclude = [\"fuzz\"]\nresolver = \"3\"\n";
    let folder = Folder::plain(&[("backend/Cargo.toml", workspace), ("web/app.js", "")]);
    for (path, name) in
        [("backend/api", "api"), ("backend/core", "kernel"), ("backend/fuzz", "fuzz"), ("tools", "tools")]
    {
        folder.write(&format!("{path}/Cargo.toml"), manifest(name));
        folder.write(&format!("{path}/src/lib.rs"), functions(name));
    }
    folder.git("init -q");
    folder.commit();
    folder
}

fn covered(folder: &Folder, change: impl FnOnce(&mut Settings)) -> (Scope, Vec<String>) {
    let settings = folder.settings_with(change);
    let scope = resolve(&settings).unwrap();
    let root = |project: &Project| paths::from_root(&folder.root, &project.workspace.root).unwrap().to_string();
    let roots = projects(&settings, &scope).unwrap().iter().map(root).collect();
    (scope, roots)
}

#[test]
fn a_workspace_below_the_root_gives_the_same_scope_from_any_folder() {
    let folder = monorepo();
    folder.edit("backend/core/src/lib.rs", 2);
    for start in ["", "backend", "backend/api/src", "web"] {
        let (scope, roots) = covered(&folder, |settings| settings.current_dir.push(start));
        assert_eq!(
            (listed(&scope), roots),
            (vec!["backend/core/src/lib.rs{2}".to_owned()], vec!["backend".to_owned()])
        );
    }
    let (scope, _) = covered(&folder, |settings| {
        settings.current_dir.push("backend/api");
        settings.selection.full_repo = true;
    });
    assert!(listed(&scope).contains(&"backend/core/src/lib.rs".to_owned()));
    assert!(scope.files.iter().all(|file| file.path.starts_with("backend")));
}

#[test]
fn a_change_in_another_workspace_is_covered_or_named() {
    let folder = monorepo();
    for package in ["backend/core", "backend/fuzz", "tools"] {
        folder.edit(&format!("{package}/src/lib.rs"), 1);
    }
    let (scope, roots) = covered(&folder, |_| {});
    assert_eq!(roots, ["backend", "tools"]);
    assert_notice(&scope, "backend/fuzz/src/lib.rs. Use --manifest-path backend/fuzz/Cargo.toml");

    let (scope, roots) = covered(&folder, |settings| settings.current_dir.push("backend"));
    assert_eq!(roots, ["backend"]);
    assert_notice(&scope, "tools/src/lib.rs. Use --manifest-path");

    let fuzz = folder.root.join("backend/fuzz/Cargo.toml");
    assert_eq!(covered(&folder, |settings| settings.cargo.manifest_path = Some(fuzz)).1, ["backend/fuzz"]);
    let named = vec!["backend/fuzz/src/lib.rs".into()];
    assert_eq!(covered(&folder, |settings| settings.selection.files = named).1, ["backend/fuzz"]);
}

#[test]
fn a_file_that_two_members_compile_is_owned_by_the_one_that_holds_it() {
    let folder = monorepo();
    folder.write("backend/api/src/lib.rs", "#[path = \"../../core/src/lib.rs\"] mod borrowed;");
    let projects = projects(&folder.settings(), &folder.scope()).unwrap();
    let source = projects[0].source("backend/core/src/lib.rs".into()).unwrap();
    assert_eq!((source.module.as_str(), &source.packages), ("kernel", &vec!["kernel".to_owned(), "api".to_owned()]));
}

#[test]
fn of_many_other_workspaces_the_first_are_named_and_the_rest_counted() {
    let folder = Folder::library();
    for number in 1..=6 {
        folder.write(&format!("fixtures/{number}/Cargo.toml"), MANIFEST);
        folder.write(&format!("fixtures/{number}/src/lib.rs"), "");
    }
    folder.write("fixtures/1/src/main.rs", "");
    folder.write("src/stray.rs", "");
    let scope = folder.since("HEAD").unwrap();
    assert_notice(&scope, "fixtures/1/src/lib.rs and 1 more. Use");
    assert_notice(&scope, "the Rust files of 1 more.");
    assert_eq!(scope.notices.len(), 6);
}
