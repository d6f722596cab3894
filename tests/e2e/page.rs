//! The HTML page in headless Chromium, which `.ci/run` provides.

use crate::checked::{sum, tested_sum};
use crate::support::{Fixture, Run};

/// `page.html` looks for `words`, and does more with the report that it knows as `failing`.
fn browse(project: &Fixture, arguments: &[&str], name: &str, words: &str) {
    let folder = project.outside.path();
    let report = format!("--html={}/report.html", folder.display());
    project.deployproof(&[&["check", &report], arguments].concat());
    std::fs::write(folder.join("driver.html"), include_str!("page.html")).unwrap();
    let mut chromium = project.program("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--allow-file-access-from-files",
        "--virtual-time-budget=9000",
        "--dump-dom",
    ]);
    chromium.arg("--host-resolver-rules=MAP * ~NOTFOUND").arg(format!("--user-data-dir={}/profile", folder.display()));
    let run = Run::of(chromium.arg(format!("file://{}/driver.html#{name}:{words}", folder.display())));
    assert!(run.stdout.contains("Faults: none"), "{name}: {}", run.stdout);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_on_a_phone_whatever_the_verdict() {
    let module = "a_module_with_a_name_so_long_that_no_phone_could_show_it_on_one_line";
    let source = format!("pub mod {module};\n{}", tested_sum("tested", ""));
    let project = Fixture::library(&source);
    let untested: String = (0..12).map(|number| sum(&format!("f{number}"))).collect();
    project.write(
        &format!("src/{module}.rs"),
        format!("pub fn ships_free(total: u32) -> bool {{ total >= 50 }}\n{untested}"),
    );
    project.write("src/stray.rs", "fn stray() {}");
    project.commit("Start");
    browse(&project, &["--full-repo", "--suggest-tests", "--heal-budget=2"], "failing", "FAILED");
    browse(&project, &["--full-repo", "--threshold=0"], "passing", "PASSED");
    project.write("src/lib.rs", source.replace("assert_eq!(tested(5, 3), 8)", "tested(5, 3)"));
    browse(&project, &["--base=HEAD"], "lost", "Lost kill at src/lib.rs");
    project.write("src/lib.rs", source.replace("a + b", "a + absent"));
    browse(&project, &[], "error", "absent");
}
