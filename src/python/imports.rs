//! The packages that a source imports, and the distributions that provide them.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, Stmt};

use super::requirements::normalized;
use super::syntax::{Parsed, dotted, range};
use crate::base::text::contains_any;

/// Those of CPython 3.9 to 3.14.
const STANDARD_MODULES: &str = include_str!("standard_modules.txt");
/// Imports whose distribution has another name.
const DISTRIBUTIONS: &str = "attr:attrs bs4:beautifulsoup4 cv2:opencv-python Crypto:pycryptodome Cryptodome:pycryptodomex \
    dateutil:python-dateutil dns:dnspython docx:python-docx dotenv:python-dotenv fitz:pymupdf gi:pygobject git:gitpython \
    github:pygithub google:protobuf grpc:grpcio jose:python-jose jwt:pyjwt ldap:python-ldap magic:python-magic \
    mpl_toolkits:matplotlib multipart:python-multipart MySQLdb:mysqlclient nacl:pynacl OpenGL:pyopengl OpenSSL:pyopenssl \
    PIL:pillow pkg_resources:setuptools pptx:python-pptx pythoncom:pywin32 pywintypes:pywin32 rest_framework:djangorestframework \
    ruamel:ruamel-yaml serial:pyserial skimage:scikit-image sklearn:scikit-learn slugify:python-slugify socks:pysocks \
    telegram:python-telegram-bot usb:pyusb websocket:websocket-client win32api:pywin32 win32com:pywin32 win32con:pywin32 \
    wx:wxpython xdist:pytest-xdist yaml:pyyaml zmq:pyzmq";

const IMPORT_ERRORS: [&str; 2] = ["ImportError", "ModuleNotFound"];

pub struct Import {
    /// The top-level name.
    pub module: String,
    pub line: usize,
    /// By `import_module` or `__import__`.
    pub is_dynamic: bool,
}

/// Those from outside the standard library that the code counts on. One whose `ImportError` is handled is left out.
pub fn required(parsed: &Parsed) -> Vec<Import> {
    let mut finder = Finder { parsed, found: Vec::new() };
    finder.visit_body(parsed.body());
    finder.found
}

pub fn distribution(module: &str) -> String {
    let known = DISTRIBUTIONS.split_whitespace().find_map(|pair| pair.strip_prefix(module)?.strip_prefix(':'));
    normalized(known.unwrap_or(module))
}

struct Finder<'a> {
    parsed: &'a Parsed<'a>,
    found: Vec<Import>,
}

impl Finder<'_> {
    fn add(&mut self, path: &str, byte: usize, is_dynamic: bool) {
        let module = path.split('.').next().unwrap_or_default();
        // No distribution's name starts with an underscore.
        if module.starts_with(char::is_alphabetic) && !STANDARD_MODULES.split_whitespace().any(|it| it == module) {
            self.found.push(Import { module: module.to_owned(), line: self.parsed.line(byte), is_dynamic });
        }
    }
}

impl Visitor<'_> for Finder<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Import(it) => it.names.iter().for_each(|alias| self.add(&alias.name, range(alias).start, false)),
            Stmt::ImportFrom(it) if it.level == 0 => {
                self.add(it.module.as_deref().unwrap_or_default(), range(it).start, false)
            }
            Stmt::Try(it) if it.handlers.iter().any(|it| contains_any(self.parsed.source(it), &IMPORT_ERRORS)) => {}
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Expr::Call(call) = expression
            && matches!(&*dotted(&call.func), "importlib.import_module" | "import_module" | "__import__")
            && let Some(Expr::StringLiteral(name)) = call.arguments.args.first()
        {
            self.add(name.value.to_str(), range(call).start, true);
        }
        visitor::walk_expr(self, expression);
    }
}
