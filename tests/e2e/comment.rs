//! `deployproof comment`, against a server that answers as GitHub's API does.

use serde_json::json;

use crate::server::{Reply, Request, Server};
use crate::support::{BINARY, Fixture, Run};

const FIRST_PAGE: &str = "/repos/o/r/issues/7/comments?per_page=100";

fn comment(project: &Fixture, server: &Server) -> Run {
    let event = project.outside.path().join("event.json");
    std::fs::write(&event, r#"{"pull_request": {"number": 7}}"#).unwrap();
    let mut command = project.program(BINARY);
    command.arg("comment").env("GITHUB_EVENT_PATH", event).env("GITHUB_API_URL", &server.url);
    Run::of(command.env("GITHUB_REPOSITORY", "o/r").env("GITHUB_TOKEN", "a-token").env("NO_PROXY", "*"))
}

fn writes(server: &Server) -> Vec<Request> {
    server.requests().into_iter().filter(|request| !request.head[0].starts_with("GET")).collect()
}

#[test]
fn one_comment_is_kept_up_to_date_and_a_read_only_token_fails_nothing() {
    let project = Fixture::copy("untested_boundary");
    project.deployproof(&["check", "--full-repo"]).exits(1);

    let empty = Server::start(|_| Reply::Body("[]".into()));
    comment(&project, &empty).exits(0);
    let [post] = &writes(&empty)[..] else { panic!("{:?}", empty.requests()) };
    assert!(post.head[0].starts_with("POST /repos/o/r/issues/7/comments "), "{post:?}");
    assert!(post.head.iter().any(|line| line.eq_ignore_ascii_case("authorization: Bearer a-token")), "{post:?}");
    let body = serde_json::from_str::<serde_json::Value>(&post.body).unwrap()["body"].clone();
    assert!(body.as_str().unwrap().contains("ships_free"), "{body}");

    // A person has quoted the comment on the first page; ours is on the second.
    let by = move |id: u32, kind: &str| json!([{ "id": id, "body": body, "user": { "login": "x", "type": kind } }]);
    let paged = Server::start(move |request| match request.target.as_str() {
        FIRST_PAGE => Reply::Page(by(1, "User").to_string(), "/next".into()),
        "/next" => Reply::Body(by(2, "Bot").to_string()),
        "/user" => Reply::Status(403),
        _ => Reply::Body("{}".into()),
    });
    comment(&project, &paged).exits(0);
    let lines: Vec<String> = writes(&paged).iter().map(|request| request.head[0].clone()).collect();
    assert_eq!(lines, ["PATCH /repos/o/r/issues/comments/2 HTTP/1.1"]);

    let refusing = |status: u16| {
        Server::start(move |it| if it.target == FIRST_PAGE { Reply::Body("[]".into()) } else { Reply::Status(status) })
    };
    assert!(comment(&project, &refusing(403)).exits(0).stderr.contains("may not write comments"));
    assert!(comment(&project, &refusing(422)).exits(2).stderr.contains("422"));
}
