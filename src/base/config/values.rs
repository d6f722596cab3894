//! Values with limits, checked in one place whether a flag or a file gives them.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Declares a number that only exists within its range.
macro_rules! bounded {
    ($name:ident($number:ty), $least:literal..=$most:literal, $allowed:literal) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
        #[schemars(inline)]
        pub struct $name(#[schemars(range(min = $least, max = $most))] pub(super) $number);

        impl $name {
            fn checked(number: Option<$number>) -> Result<$name, &'static str> {
                number.filter(|number| ($least..=$most).contains(number)).map($name).ok_or($allowed)
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<$name, Self::Err> {
                $name::checked(text.parse().ok())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<$name, D::Error> {
                $name::checked(<$number>::deserialize(deserializer).ok()).map_err(serde::de::Error::custom)
            }
        }
    };
}

bounded!(Percent(f64), 0.0..=100.0, "expected a number from 0 to 100");
bounded!(Seconds(f64), 0.001..=1e6, "expected a number of seconds from 0.001 to 1000000");
bounded!(Megabytes(u64), 16..=16_777_216, "expected a whole number of megabytes from 16 to 16777216");

impl Seconds {
    pub fn duration(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

/// A program and its arguments: a list, or one string that is split as a shell would. No shell runs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(inline)]
pub struct TestCommand(pub(super) Vec<String>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a command, as a string or a list of strings")]
#[schemars(inline)]
enum Written {
    Line(String),
    Words(Vec<String>),
}

impl TryFrom<Written> for TestCommand {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<TestCommand, Self::Error> {
        let words = match written {
            // A command pasted from a web page often has no-break spaces.
            Written::Line(line) => {
                shlex::split(&line.replace('\u{a0}', " ")).ok_or("expected a command whose quotes are closed")?
            }
            Written::Words(words) => words,
        };
        if words.first().is_none_or(String::is_empty) {
            return Err("expected a command, such as \"cargo nextest run\"");
        }
        if words.iter().any(|word| ["&&", "||", "|", ";", ">"].contains(&word.as_str())) {
            return Err("expected one command, since no shell runs it; write sh -c '...' or name a script");
        }
        Ok(TestCommand(words))
    }
}

impl FromStr for TestCommand {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<TestCommand, Self::Err> {
        Written::Line(line.to_owned()).try_into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct Glob(pub(super) String);

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(pattern: String) -> Result<Glob, String> {
        globset::Glob::new(&pattern).map_err(|error| format!("expected a glob: {}", error.kind()))?;
        Ok(Glob(pattern))
    }
}

/// A regular expression for the names of mutants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct NamePattern(pub(super) String);

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<NamePattern, String> {
        // The error's earlier lines repeat the pattern.
        let cause = |error: regex::Error| error.to_string().lines().last().unwrap_or_default().replace("error: ", "");
        regex::Regex::new(&pattern).map_err(|error| format!("expected a regular expression: {}", cause(error)))?;
        Ok(NamePattern(pattern))
    }
}
