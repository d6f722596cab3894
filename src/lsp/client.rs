//! What the server says to the editor.

use std::cell::Cell;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

pub struct Client<'a> {
    connection: &'a Connection,
    shows_progress: bool,
    pub creates_files: bool,
    requests: Cell<i32>,
}

#[derive(Clone, Copy)]
pub enum Severity {
    Warning = 2,
    Information = 3,
}

impl<'a> Client<'a> {
    pub fn new(connection: &'a Connection, capabilities: &Value) -> Client<'a> {
        let operations = capabilities["workspace"]["workspaceEdit"]["resourceOperations"].as_array();
        Client {
            connection,
            shows_progress: capabilities["window"]["workDoneProgress"] == true,
            creates_files: operations.is_some_and(|all| all.contains(&json!("create"))),
            requests: Cell::new(0),
        }
    }

    /// An editor that has gone is noticed where its messages are read.
    pub fn send(&self, message: impl Into<Message>) {
        self.connection.sender.send(message.into()).ok();
    }

    pub fn refuse(&self, id: RequestId, code: ErrorCode, message: &str) {
        self.send(Response::new_err(id, code as i32, message.to_owned()));
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(Notification::new(method.to_owned(), params));
    }

    /// Nothing depends on the answer.
    pub fn request(&self, method: &str, params: Value) {
        self.requests.set(self.requests.get() + 1);
        self.send(Request::new(self.requests.get().into(), method.to_owned(), params));
    }

    pub fn show(&self, severity: Severity, message: &str) {
        self.notify(
            "window/showMessage",
            json!({ "type": severity as u8, "message": format!("deployproof: {message}") }),
        );
    }

    pub fn log(&self, message: &str) {
        self.notify("window/logMessage", json!({ "type": Severity::Warning as u8, "message": message }));
    }

    pub fn token(check: usize) -> String {
        format!("deployproof/{check}")
    }

    /// `kind` is `begin`, `report` or `end`.
    pub fn progress(&self, check: usize, kind: &str, message: &str) {
        if !self.shows_progress {
            return;
        }
        let (token, mut value) = (Client::token(check), json!({ "kind": kind, "message": message }));
        if kind == "begin" {
            self.request("window/workDoneProgress/create", json!({ "token": token }));
            (value["title"], value["cancellable"]) = (json!("deployproof"), json!(true));
        }
        self.notify("$/progress", json!({ "token": token, "value": value }));
    }
}
