//! JUnit XML, which most runners can write.

use roxmltree::{Document, Node};

use super::{Failure, message, pytest};

/// The failures in the report that `text` holds, perhaps among other output.
pub fn read(text: &str) -> Vec<Failure> {
    let end = |tag: &str| text.rfind(tag).map(|at| at + tag.len());
    let bounds = text.find("<testsuite").zip(end("</testsuites>").or_else(|| end("</testsuite>")));
    let Some(Ok(document)) = bounds.and_then(|(start, end)| text.get(start..end)).map(Document::parse) else {
        return Vec::new();
    };
    document.descendants().filter(|node| node.has_tag_name("testcase")).filter_map(failure).collect()
}

fn failure(case: Node) -> Option<Failure> {
    let child = |tag: &str| case.children().find(|child| child.has_tag_name(tag));
    let fault = child("failure").or_else(|| child("error")).filter(|_| child("skipped").is_none())?;
    let title = case.attribute("name")?;
    // Node gives every test the class `test`.
    let class = case.attribute("classname").filter(|class| !["test", title].contains(class)).unwrap_or_default();
    let said = fault.attribute("message").filter(|said| !said.is_empty());
    let never_ran = said == Some("collection failure");
    let mut path = pytest::path(class);
    let is_prose = title.split(['[', '(']).next()?.contains(' ');
    path.extend(if is_prose { vec![title.to_owned()] } else { pytest::path(title) });
    Some(Failure {
        name: if class.is_empty() { title.to_owned() } else { format!("{class}::{title}") },
        message: message(said.filter(|_| !never_ran).or(fault.text()).unwrap_or_default().lines()),
        path,
        file: case.attribute("file").map(str::to_owned),
        example_line: None,
        never_ran,
    })
}

#[cfg(test)]
mod tests {
    use super::super::summary;
    use super::*;

    #[test]
    fn failures_and_errors_count_and_skipped_tests_do_not() {
        let report = r#"noise <?xml version="1.0"?><testsuites><testsuite name="s">
            <testcase classname="t.TestK" name="test_ok"/>
            <testcase classname="t.TestK" name="test_p[a b]"><failure message="no&#10;1 &lt; 2">long</failure></testcase>
            <testcase classname="test" name="it works" file="a.js"><error><![CDATA[boom]]></error></testcase>
            <testcase name="later"><skipped/><failure message="x"/></testcase>
            </testsuite></testsuites> noise"#;
        assert_eq!(summary(read(report)), ["t.TestK::test_p[a b] @ : no\n1 < 2", "it works @ a.js: boom"]);
        assert_eq!(read(report)[0].path, ["t", "TestK", "test_p"]);
        assert_eq!(read("</testsuite><testsuite><testcase"), []);
    }
}
