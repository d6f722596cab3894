//! `deployproof lsp`, as an editor speaks to it.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::{BINARY, Fixture};

const SOURCE: &str = "pub fn big(n: u32) -> bool { let _ = '😀'; n >= 50 }
#[test] fn far() { assert!(big(90) && !big(10)); }
";

struct Editor {
    server: Child,
    output: BufReader<ChildStdout>,
    document: Value,
}

impl Editor {
    fn open(project: &Fixture) -> Editor {
        let mut command = project.program(BINARY);
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, root) =
            (BufReader::new(server.stdout.take().unwrap()), format!("file://{}", project.root.display()));
        let mut editor = Editor { server, output, document: json!({ "uri": format!("{root}/src/lib.rs") }) };
        let options = json!({ "arguments": ["--operators=comparison"] });
        editor.ask("initialize", json!({ "rootUri": root, "capabilities": {}, "initializationOptions": options }));
        editor.tell("initialized", json!({}));
        let document = json!({ "uri": editor.document["uri"], "languageId": "rust", "version": 1, "text": SOURCE });
        editor.tell("textDocument/didOpen", json!({ "textDocument": document }));
        editor
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(0.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        self.next(Value::Null)["result"].take()
    }

    /// The next message with this method. An answer has none.
    fn next(&mut self, method: Value) -> Value {
        loop {
            let message = json!(Message::read(&mut self.output).unwrap().unwrap());
            assert_ne!(message["method"], "window/showMessage", "{message}");
            if message["method"] == method {
                return message;
            }
        }
    }

    fn diagnostics(&mut self) -> Value {
        self.next(json!("textDocument/publishDiagnostics"))["params"]["diagnostics"].take()
    }

    fn save(&mut self, project: &Fixture, text: &str) -> Value {
        project.write("src/lib.rs", text);
        self.tell("textDocument/didSave", json!({ "textDocument": self.document }));
        self.diagnostics()
    }
}

#[test]
fn a_gap_is_shown_explained_and_closed_by_either_action() {
    let project = Fixture::library(SOURCE);
    let mut editor = Editor::open(&project);
    let shown = editor.diagnostics();
    let range = shown[0]["range"].clone();
    let column = SOURCE.split(">=").next().unwrap().encode_utf16().count();
    assert_eq!((shown.as_array().unwrap().len(), &range["start"]), (1, &json!({ "line": 0, "character": column })));

    let place = json!({ "textDocument": editor.document, "position": range["start"], "range": range });
    let hover = editor.ask("textDocument/hover", place.clone()).to_string();
    assert!(hover.contains("never with 50"), "{hover}");
    let actions = editor.ask("textDocument/codeAction", place);
    editor.ask("workspace/executeCommand", actions[0]["command"].clone());
    let edit = editor.next(json!("workspace/applyEdit")).to_string();
    assert!(edit.contains("big(50)"), "{edit}");

    assert_eq!(editor.save(&project, &SOURCE.replace("big(90)", "big(50)")), json!([]));
    assert_eq!(editor.save(&project, "pub fn big( {"), json!([]));
    assert_eq!(editor.save(&project, SOURCE), shown);
    editor.ask("workspace/executeCommand", actions[1]["command"].clone());
    assert_eq!(editor.diagnostics(), json!([]));

    editor.ask("shutdown", Value::Null);
    editor.tell("exit", Value::Null);
    assert!(editor.server.wait().unwrap().success());
}
