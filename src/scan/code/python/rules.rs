//! The rules in their Python form.

use crate::base::model::Severity;
use crate::scan::code::context::{Fault, Rule};
use crate::scan::code::sast_rules as shared;
pub(super) use crate::scan::code::sast_rules::{
    ALL_INTERFACES, DYNAMIC_CODE, HTML, SQL, UNVERIFIED_TLS, WEAK_CRYPTOGRAPHY,
};

const PASS_A_LIST: &str = "Give `subprocess.run` a list of arguments, without `shell=True`.";

pub(super) const SHELL_INJECTION: Rule = Rule { advice: PASS_A_LIST, ..shared::SHELL_INJECTION };
pub(super) const SHELL: Rule = Rule { advice: PASS_A_LIST, ..shared::SHELL };
pub(super) const PATH: Rule =
    Rule { advice: "Resolve the path, and check that it stays in its folder.", ..shared::PATH };
pub(super) const WEAK_RANDOMNESS: Rule = Rule { advice: "Use the `secrets` module.", ..shared::WEAK_RANDOMNESS };
pub(super) const PICKLE: Rule = Rule {
    description: "data is loaded in a format that can run code",
    advice: "Use JSON for data that others can write.",
    ..shared::UNCHECKED_DATA
};
pub(super) const YAML: Rule = Rule {
    id: "DP-SAST-005",
    severity: Severity::High,
    description: "YAML is loaded with a loader that can run code",
    advice: "Use `yaml.safe_load`.",
    ..shared::UNCHECKED_DATA
};
pub(super) const DEBUG_MODE: Rule = Rule {
    name: "Debug Mode",
    severity: Severity::High,
    cwe: "CWE-489",
    description: "a server runs with its debugger on",
    advice: "Take `debug` from configuration, and leave it off by default.",
    ..shared::ALL_INTERFACES
};
pub(super) const XML: Rule = Rule {
    id: "DP-SAST-013",
    name: "XML External Entities",
    severity: Severity::Medium,
    cwe: "CWE-611",
    description: "XML that is not a literal is parsed",
    advice: "Parse outside XML with `defusedxml`.",
    ..shared::UNCHECKED_DATA
};

const NARROW_IT: &str = "Catch only the errors that you expect, or raise it again.";
pub(super) const SWALLOWED: Fault = Fault {
    rule: "swallowed_exception",
    message: "Every error is at most logged, and the code goes on",
    advice: NARROW_IT,
};
pub(super) const BARE_EXCEPT: Fault =
    Fault { rule: "bare_except", message: "Every error is caught, Ctrl-C included", advice: NARROW_IT };
