//! The `DP-SAST` rules that have a Rust form.

use super::context::Rule;
use crate::base::model::Severity;

pub(super) const DYNAMIC_CODE: Rule = Rule {
    id: "DP-SAST-001",
    name: "Dynamic Code Execution",
    severity: Severity::Critical,
    cwe: "CWE-95",
    owasp: "A03:2021-Injection",
    description: "code that is chosen at run time is loaded or evaluated",
    advice: "Run only code that ships with the program, and pass outside values to it as data.",
};

pub(super) const SHELL_INJECTION: Rule = Rule {
    id: "DP-SAST-002",
    name: "Command Injection",
    severity: Severity::Critical,
    cwe: "CWE-78",
    owasp: "A03:2021-Injection",
    description: "a shell runs a script that is not a literal",
    advice: "Run the program itself with `Command::new`, and give it each value with `.arg`.",
};

pub(super) const SHELL: Rule = Rule {
    id: "DP-SAST-003",
    name: "Shell Invocation",
    severity: Severity::High,
    description: "a command is run through a shell",
    advice: "Run the program itself with `Command::new`.",
    ..SHELL_INJECTION
};

pub(super) const UNCHECKED_DATA: Rule = Rule {
    id: "DP-SAST-004",
    name: "Insecure Deserialization",
    severity: Severity::Critical,
    cwe: "CWE-502",
    owasp: "A08:2021-Software and Data Integrity Failures",
    description: "an archive is read without validation",
    advice: "Use the checked form, such as `rkyv::access`.",
};

pub(super) const SQL: Rule = Rule {
    id: "DP-SAST-006",
    name: "SQL Injection",
    severity: Severity::High,
    cwe: "CWE-89",
    owasp: "A03:2021-Injection",
    description: "a value is formatted or concatenated into a query",
    advice: "Write a placeholder in the query and bind the value to it.",
};

pub(super) const HTML: Rule = Rule {
    id: "DP-SAST-007",
    name: "Cross-Site Scripting",
    severity: Severity::High,
    cwe: "CWE-79",
    owasp: "A03:2021-Injection",
    description: "a value that is not a literal is used as HTML or as a template, without escaping",
    advice: "Escape the value, or pass it to a template that does.",
};

pub(super) const PATH: Rule = Rule {
    id: "DP-SAST-008",
    name: "Path Traversal",
    severity: Severity::High,
    cwe: "CWE-22",
    owasp: "A01:2021-Broken Access Control",
    description: "outside input is part of a file's path",
    advice: "Keep only its `file_name()`, or canonicalize the path and check that it stays in its folder.",
};

pub(super) const WEAK_CRYPTOGRAPHY: Rule = Rule {
    id: "DP-SAST-009",
    name: "Weak Cryptography",
    severity: Severity::Medium,
    cwe: "CWE-327",
    owasp: "A02:2021-Cryptographic Failures",
    description: "a broken hash or cipher is used",
    advice: "Use SHA-256, Argon2 for passwords, or AES-GCM. Where security is not the aim, \
             add the comment `deployproof: allow`.",
};

pub(super) const UNVERIFIED_TLS: Rule = Rule {
    id: "DP-SAST-010",
    name: "Disabled Certificate Verification",
    severity: Severity::High,
    cwe: "CWE-295",
    owasp: "A05:2021-Security Misconfiguration",
    description: "certificates are not checked",
    advice: "Leave the check on, and add your own authority's certificate as a root.",
};

pub(super) const ALL_INTERFACES: Rule = Rule {
    id: "DP-SAST-011",
    name: "Binding to All Interfaces",
    severity: Severity::Low,
    cwe: "CWE-1327",
    owasp: "A05:2021-Security Misconfiguration",
    description: "a server listens on every network interface",
    advice: "Bind to 127.0.0.1, or take the address from configuration.",
};

pub(super) const WEAK_RANDOMNESS: Rule = Rule {
    id: "DP-SAST-012",
    name: "Insecure Randomness",
    severity: Severity::Medium,
    cwe: "CWE-338",
    owasp: "A07:2021-Identification and Authentication Failures",
    description: "a secret comes from a predictable generator",
    advice: "Use `rand::rng()` or `getrandom`, with no fixed seed.",
};
