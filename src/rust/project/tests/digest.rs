//! What changes the tree's digest, and what must not.

use super::*;

fn digest(folder: &Folder) -> String {
    tree_digest(&folder.settings()).unwrap()
}

#[test]
fn the_digest_is_the_same_before_and_after_a_commit_and_in_any_checkout() {
    let project = Folder::library();
    project.edit("src/a.rs", 1);
    project.remove("src/b.rs");
    project.write("new/windows.txt", "one\r\ntwo\r\n");
    project.write("new/image.png", b"\0\r\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink("nowhere", project.root.join("link")).unwrap();
    let expected = digest(&project);
    project.git("add -A");
    assert_eq!(digest(&project), expected);
    project.commit();
    assert_eq!(digest(&project), expected);
    assert_eq!(digest(&project.clone_with(&["--config=core.autocrlf=true"])), expected);
    assert_eq!(digest(&project.clone_with(&[])), expected);
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    assert_eq!(digest(&project), expected);
}

#[test]
fn reports_and_output_leave_the_digest_alone_and_content_does_not() {
    let project = Folder::library();
    let mut seen = vec![digest(&project)];
    project.write(".deployproof/ledger.json", "{}");
    project.write("shard-1.json", r#"{"version": "1", "status": "passed", "summary": {"target_files_count": 1}}"#);
    project.write("shard-2.json", "");
    project.write("target/debug/demo", "");
    project.write(".git/info/exclude", "*.log\n");
    project.write("run.log", "");
    assert_eq!(digest(&project), seen[0]);

    let changes: [&dyn Fn(); 7] = [
        &|| project.write("empty", ""),
        &|| project.write("data.json", "{}"),
        &|| project.edit("src/a.rs", 1),
        &|| project.write("data.bin", b"\0\n"),
        &|| project.write("data.bin", b"\0\r\n"),
        &|| project.rename("src/b.rs", "src/c.rs"),
        &|| project.remove("src/c.rs"),
    ];
    for change in changes {
        change();
        assert!(!seen.contains(&digest(&project)), "change {}", seen.len());
        seen.push(digest(&project));
    }
}
