//! `deployproof lsp`: a language server that checks on opening and on saving, and shows the gaps as diagnostics.

mod actions;
mod checks;
mod client;
mod text;

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::background::Update;
use crate::base::config::Settings;
use crate::base::paths;
use crate::report::editor::Marker;
use crate::system::process;
use checks::{Purpose, Running};
use client::Client;
use text::{Position, Range};

/// Finds the repository that a folder lies in.
type SettingsIn<'a> = &'a dyn Fn(&Utf8Path) -> Result<Settings>;

enum News {
    Editor(Message),
    EditorHasGone,
    /// From the check with this number.
    Check(usize, Update),
}

struct Server<'a> {
    client: Client<'a>,
    settings: Settings,
    /// For `check`, from the editor's `initializationOptions`.
    arguments: Vec<String>,
    news: Sender<News>,
    /// How many checks have been started.
    count: usize,
    running: Option<Running>,
    /// By real path.
    documents: BTreeMap<Utf8PathBuf, Document>,
    markers: BTreeMap<Utf8PathBuf, Vec<(Range, Marker)>>,
}

/// A file that is open in the editor.
struct Document {
    /// As the editor spells it, which may be through a link.
    uri: String,
    text: String,
}

/// Returns whether the editor ended the session as the protocol says.
pub fn serve(settings_in: SettingsIn) -> Result<bool> {
    let (connection, _threads) = Connection::stdio();
    let is_alive = || process::interrupted().is_none();
    let (id, start) = connection.initialize_start_while(is_alive).context("this is for an editor to start")?;
    let uri = start["workspaceFolders"][0]["uri"].as_str().or(start["rootUri"].as_str());
    let folder = uri.and_then(text::path_of).unwrap_or_else(|| ".".into());
    let arguments = &start["initializationOptions"]["arguments"];
    let arguments = serde_json::from_value::<Option<Vec<String>>>(arguments.clone());
    let setup =
        settings_in(&folder).and_then(|it| Ok((it, arguments.context("`arguments` must be a list of strings")?)));
    let client = Client::new(&connection, &start["capabilities"]);
    let (settings, arguments) =
        setup.inspect_err(|error| client.refuse(id.clone(), ErrorCode::InvalidParams, &format!("{error:#}")))?;
    let capabilities = json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "hoverProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "executeCommandProvider": { "commands": [actions::WRITE_TEST, actions::ACCEPT] },
    });
    let about = json!({ "name": "deployproof", "version": env!("CARGO_PKG_VERSION") });
    connection.initialize_finish_while(id, json!({ "capabilities": capabilities, "serverInfo": about }), is_alive)?;

    let ((sender, news), from_editor) = (mpsc::channel(), connection.receiver.clone());
    let forward = sender.clone();
    std::thread::spawn(move || {
        from_editor.iter().map(News::Editor).chain([News::EditorHasGone]).try_for_each(|it| forward.send(it).ok())
    });
    let mut server = Server {
        client,
        settings,
        arguments: arguments.unwrap_or_default(),
        news: sender,
        count: 0,
        running: None,
        documents: BTreeMap::new(),
        markers: BTreeMap::new(),
    };
    let mut was_shut_down = false;
    while is_alive() {
        match news.recv_timeout(Duration::from_millis(100)) {
            Ok(News::Editor(Message::Request(request))) if request.method == "shutdown" => {
                server.stop();
                was_shut_down = true;
                server.client.send(Response::new_ok(request.id, ()));
            }
            Ok(News::Editor(Message::Request(request))) if was_shut_down => {
                server.client.refuse(request.id, ErrorCode::InvalidRequest, "the server has been shut down");
            }
            Ok(News::Editor(Message::Request(request))) => server.answer(request),
            Ok(News::Editor(Message::Notification(note))) if note.method == "exit" => break,
            Ok(News::Editor(Message::Notification(note))) if !was_shut_down => server.take_note(note),
            Ok(News::Check(number, update)) if number == server.count => server.follow(update),
            Ok(News::EditorHasGone) | Err(RecvTimeoutError::Disconnected) => break,
            _ => {}
        }
    }
    Ok(was_shut_down)
}

fn real_path(params: &Value) -> Option<Utf8PathBuf> {
    paths::real(text::path_of(params["textDocument"]["uri"].as_str()?)?).ok()
}

impl Server<'_> {
    fn take_note(&mut self, Notification { method, params }: Notification) {
        let document = &params["textDocument"];
        let path = real_path(&params).filter(|path| path.starts_with(&self.settings.root));
        match (method.as_str(), path) {
            ("textDocument/didOpen", Some(path)) => {
                let [uri, text] = ["uri", "text"].map(|key| document[key].as_str().unwrap_or_default().to_owned());
                self.documents.insert(path.clone(), Document { uri, text });
                if self.markers.contains_key(&path) {
                    self.publish(&path);
                }
                if self.running.is_none() {
                    self.start(Purpose::Gaps, Vec::new());
                }
            }
            ("textDocument/didChange", Some(path)) => {
                let text = params["contentChanges"].as_array().and_then(|changes| changes.last()?["text"].as_str());
                if let Some((document, text)) = self.documents.get_mut(&path).zip(text) {
                    text.clone_into(&mut document.text);
                }
            }
            ("textDocument/didClose", Some(path)) => drop(self.documents.remove(&path)),
            ("textDocument/didSave", Some(_)) => self.start(Purpose::Gaps, Vec::new()),
            ("window/workDoneProgress/cancel", _) if params["token"] == Client::token(self.count) => self.stop(),
            _ => {}
        }
    }

    fn answer(&mut self, Request { id, method, params }: Request) {
        let answer = match method.as_str() {
            "textDocument/hover" => {
                serde_json::from_value(params["position"].clone()).map_err(Into::into).map(|at| self.hover(&params, at))
            }
            "textDocument/codeAction" => self.code_actions(&params),
            "workspace/executeCommand" => self.execute(&params),
            _ => return self.client.refuse(id, ErrorCode::MethodNotFound, &format!("{method} is not served")),
        };
        match answer {
            Ok(answer) => self.client.send(Response::new_ok(id, answer)),
            Err(error) => self.client.refuse(id, ErrorCode::RequestFailed, &format!("{error:#}")),
        }
    }

    /// Those in the document of `params` whose lines meet `from` to `to`.
    fn markers_at(&self, params: &Value, from: Position, to: Position) -> impl Iterator<Item = &(Range, Marker)> {
        let own = real_path(params).and_then(|path| self.markers.get(&path)).into_iter().flatten();
        own.filter(move |(range, _)| range.start.line <= to.line && from.line <= range.end.line)
    }

    fn hover(&self, params: &Value, at: Position) -> Value {
        let here = self.markers_at(params, at, at).filter(|(range, _)| range.start <= at && at <= range.end);
        let (ranges, details): (Vec<Range>, Vec<&str>) = here.map(|(range, it)| (*range, it.details.as_str())).unzip();
        let contents = json!({ "kind": "markdown", "value": details.join("\n\n") });
        ranges.first().map_or(Value::Null, |range| json!({ "contents": contents, "range": range }))
    }

    fn uri(&self, path: &Utf8Path) -> String {
        self.documents.get(path).map_or_else(|| text::uri_of(path), |document| document.uri.clone())
    }

    fn diagnostics(&self, path: &Utf8Path) -> Vec<Value> {
        self.markers.get(path).into_iter().flatten().map(diagnostic).collect()
    }

    fn publish(&self, path: &Utf8Path) {
        let params = json!({ "uri": self.uri(path), "diagnostics": self.diagnostics(path) });
        self.client.notify("textDocument/publishDiagnostics", params);
    }
}

fn diagnostic((range, marker): &(Range, Marker)) -> Value {
    let severity = if marker.is_lost_kill { 1 } else { 2 };
    json!({ "range": range, "severity": severity, "source": "deployproof", "code": marker.id.get(..10), "message": marker.message })
}
