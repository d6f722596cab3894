//! A pull request's comments, by GitHub's REST API.

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::{Method, Request};

use super::client::{Client, host};

/// At 100 comments to a page.
const MOST_PAGES: usize = 100;

pub struct PullRequest<'a> {
    pub client: &'a Client,
    /// The API's address of the repository.
    pub repository: String,
    pub number: u64,
    pub token: &'a str,
}

pub enum Refusal {
    /// The token may not do this, as that of a fork's pull request may not write.
    NotAllowed,
    Other(String),
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: String,
}

impl PullRequest<'_> {
    /// Puts `body` in the comment of ours that starts with `marker`. If there is none, `may_create` says whether to add it.
    pub fn keep_comment(&self, api: &str, marker: &str, body: &str, may_create: bool) -> Result<(), Refusal> {
        let (body, comments) = (json!({ "body": format!("{marker}\n{body}") }), self.comments_url());
        match self.find(api, marker)? {
            Some(id) => {
                self.call(Method::PATCH, &format!("{}/issues/comments/{id}", self.repository), Some(&body)).map(drop)
            }
            None if may_create => self.call(Method::POST, &comments, Some(&body)).map(drop),
            None => Ok(()),
        }
    }

    fn comments_url(&self) -> String {
        format!("{}/issues/{}/comments", self.repository, self.number)
    }

    fn find(&self, api: &str, marker: &str) -> Result<Option<u64>, Refusal> {
        // Anyone can write the marker. A workflow's own token has no user, and writes as a bot.
        let me = std::cell::LazyCell::new(|| {
            let (text, _) = self.call(Method::GET, &format!("{api}/user"), None).ok()?;
            serde_json::from_str::<User>(&text).ok()
        });
        let is_me = |user: &User| me.as_ref().map_or(user.kind == "Bot", |me| me.login == user.login);
        let is_ours = |comment: &Comment| {
            comment.body.as_ref().is_some_and(|body| body.starts_with(marker))
                && comment.user.as_ref().is_some_and(is_me)
        };
        let mut url = format!("{}?per_page=100", self.comments_url());
        for _ in 0..MOST_PAGES {
            let (text, links) = self.call(Method::GET, &url, None)?;
            let comments: Vec<Comment> = serde_json::from_str(&text)
                .map_err(|error| Refusal::Other(format!("its list of comments is not valid: {error}")))?;
            if let Some(ours) = comments.iter().find(|comment| is_ours(comment)) {
                return Ok(Some(ours.id));
            }
            let next = links.split(',').find(|link| link.contains("rel=\"next\""));
            match next.and_then(|link| link.split(['<', '>']).nth(1)) {
                None => return Ok(None),
                // The token goes nowhere else.
                Some(next) if next.starts_with(&format!("{api}/")) => next.clone_into(&mut url),
                Some(next) => return Err(Refusal::Other(format!("its next page of comments lies at {}", host(next)))),
            }
        }
        Err(Refusal::Other(format!("the pull request has over {} comments", MOST_PAGES * 100)))
    }

    /// The reply's text, and its `Link` header.
    fn call(&self, method: Method, url: &str, body: Option<&Value>) -> Result<(String, String), Refusal> {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", "application/vnd.github+json")
            .header("Content-Type", "application/json")
            .header("X-GitHub-Api-Version", "2022-11-28")
            .body(body.map(Value::to_string).unwrap_or_default());
        let request = request.map_err(|_| Refusal::Other("the address or the token is not valid".to_owned()))?;
        let reply = self.client.send(request).map_err(Refusal::Other)?;
        let header =
            |name: &str| reply.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or_default().to_owned();
        match reply.status().as_u16() {
            200..300 => Ok((reply.body().clone(), header("link"))),
            403 if header("x-ratelimit-remaining") != "0" && header("retry-after").is_empty() => {
                Err(Refusal::NotAllowed)
            }
            _ => Err(Refusal::Other(format!("{} answered {}", host(url), reply.status()))),
        }
    }
}
