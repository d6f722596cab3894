//! Requirements: list items and headings in Markdown that start with an id.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use globset::GlobBuilder;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde::Serialize;

use super::files;
use crate::base::config::{CONFIG_FILE, Settings};
use crate::base::model::digest;
use crate::base::text::{BYTE_ORDER_MARK, LineNumbers, on_one_line, regex};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Requirement {
    pub id: String,
    /// What follows the id, without markup and on one line.
    pub text: String,
    pub file: Utf8PathBuf,
    pub line: usize,
}

impl Requirement {
    pub fn hash(&self) -> String {
        digest([&self.text])
    }
}

/// Ids are compared without regard to letter case.
pub(super) fn key(id: &str) -> String {
    id.trim().to_uppercase()
}

/// Every requirement of the project, in the order of its files.
pub fn load(settings: &Settings) -> Result<Vec<Requirement>> {
    let patterns = &settings.review.requirements;
    ensure!(
        !patterns.is_empty(),
        "no requirements are configured; list their Markdown files in {CONFIG_FILE}, \
         as in \"requirements\": [\"docs/requirements.md\"]"
    );
    let mut paths: BTreeSet<Utf8PathBuf> = BTreeSet::new();
    for pattern in patterns {
        paths.extend(matching(&settings.root, pattern)?);
    }
    let mut requirements: Vec<Requirement> = Vec::new();
    for path in &paths {
        requirements.extend(parse(path, &files::read_text(&settings.root.join(path))?));
    }
    ensure!(
        !requirements.is_empty(),
        "found no requirement in {}; each is a list item or heading that starts with an id, \
         as in `- EDIT-1 Only admins MUST be able to edit.`",
        patterns.join(", ")
    );
    let mut seen: HashMap<String, &Requirement> = HashMap::new();
    for second in &requirements {
        if let Some(first) = seen.insert(key(&second.id), second) {
            let places = format!("{}:{} and {}:{}", first.file, first.line, second.file, second.line);
            bail!("the requirement {} is defined twice, at {places}; give one of them another id", first.id);
        }
    }
    Ok(requirements)
}

pub fn find<'a>(requirements: &'a [Requirement], id: &str) -> Result<&'a Requirement> {
    let wanted = key(id);
    requirements.iter().find(|requirement| key(&requirement.id) == wanted).with_context(|| {
        let nearest = requirements.iter().min_by_key(|requirement| strsim::levenshtein(&key(&requirement.id), &wanted));
        let hint = nearest.map(|near| format!(" (the nearest is {})", near.id)).unwrap_or_default();
        format!("there is no requirement {id}{hint}; `deployproof evidence list` shows them all")
    })
}

fn matching(root: &Utf8Path, pattern: &str) -> Result<Vec<Utf8PathBuf>> {
    let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
    if root.join(pattern).is_file() {
        return Ok(vec![files::inside(root, pattern.into())?]);
    }
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob.with_context(|| format!("`{pattern}` in `requirements` is not a glob"))?.compile_matcher();
    let folder: Utf8PathBuf = pattern.split('/').take_while(|part| !part.contains(['*', '?', '[', '{'])).collect();
    let found: Vec<Utf8PathBuf> = files::walk(root, &folder).filter(|path| glob.is_match(path)).collect();
    ensure!(!found.is_empty(), "`{pattern}` in `requirements` matches no file; globs start at {root}");
    Ok(found)
}

/// A list item or heading, with the text under it.
#[derive(Default)]
struct Block {
    heading: Option<HeadingLevel>,
    offset: usize,
    parent: Option<usize>,
    text: String,
    /// Where markup that opens the block ends, in `text`.
    marked: Option<usize>,
    /// It opens with a link, as an entry in a table of contents does.
    is_link: bool,
    /// Where its first paragraph or its title ends, in `text`.
    lead: Option<usize>,
}

pub(super) fn parse(file: &Utf8Path, markdown: &str) -> Vec<Requirement> {
    // What pasting brings along would hide a list marker or an id from the parser, and not from a reader.
    let markdown = crate::system::runner_output::plain(markdown).replace(['\u{a0}', '\u{202f}', '\u{3000}'], " ");
    let markdown = markdown.replace([BYTE_ORDER_MARK, '\u{200b}'], "");
    let blocks = blocks(&markdown);
    let lines = LineNumbers::of(&markdown);
    let mut requirements: Vec<Requirement> = Vec::new();
    // A block without an id belongs to the requirement around it.
    let mut owners: Vec<Option<usize>> = Vec::new();
    for block in &blocks {
        let mut owner = block.parent.and_then(|parent| owners[parent]);
        if let Some((id, text)) = split_id(block) {
            let line = lines.at(block.offset);
            owner = Some(requirements.len());
            requirements.push(Requirement { id, text: text.to_owned(), file: file.to_owned(), line });
        } else if let Some(owner) = owner {
            requirements[owner].text.extend([" ", &block.text]);
        }
        owners.push(owner);
    }
    for requirement in &mut requirements {
        requirement.text = on_one_line(&requirement.text);
    }
    requirements
}

fn blocks(markdown: &str) -> Vec<Block> {
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES;
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        let opened = match &event {
            Event::Start(Tag::Item) => Some(None),
            Event::Start(Tag::Heading { level, .. }) => Some(Some(*level)),
            _ => None,
        };
        if let Some(heading) = opened {
            while heading.is_some() && open.last().is_some_and(|&last| blocks[last].heading >= heading) {
                open.pop();
            }
            blocks.push(Block { heading, offset: range.start, parent: open.last().copied(), ..Block::default() });
            open.push(blocks.len() - 1);
        } else if event == Event::End(TagEnd::Item) {
            while open.pop().is_some_and(|last| blocks[last].heading.is_some()) {}
        } else if let Some(&last) = open.last() {
            blocks[last].take(event);
        }
    }
    blocks
}

impl Block {
    fn take(&mut self, event: Event) {
        let at_start = self.text.is_empty();
        match event {
            Event::Text(text) => self.text.push_str(&text),
            Event::Code(text) => {
                self.text.push_str(&text);
                self.marked.get_or_insert(self.text.len());
            }
            Event::InlineHtml(html) if !at_start && !html.starts_with("<!--") && !html.starts_with("</") => {
                self.text.push_str(&html);
            }
            Event::Start(Tag::Link { dest_url, .. }) => self.is_link |= at_start && !dest_url.contains("://"),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => _ = self.marked.get_or_insert(self.text.len()),
            Event::Start(Tag::Strong | Tag::Emphasis) | Event::End(TagEnd::Link) => {}
            Event::Start(Tag::CodeBlock(_)) | Event::End(_) => {
                self.lead.get_or_insert(self.text.len());
                self.text.push(' ');
            }
            Event::SoftBreak | Event::HardBreak => self.text.push(' '),
            _ => {}
        }
    }
}

/// An optional section number, an id in optional brackets, and what parts it from the text.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let id = r"[A-Za-z][A-Za-z0-9]*(?:[-_.‐‑–][A-Za-z0-9]+)*";
    let pattern = format!(r"^ *(?:[0-9][0-9.]*\)? +)?(?<open>[\[(] *)?(?<id>{id})(?: *[\])])?(?<colon> *[:：])?");
    regex(&pattern)
});

/// `UTF-8 is used` states no requirement.
const STANDARDS: [&str; 10] = ["UTF", "SHA", "ISO", "RFC", "AES", "RSA", "CRC", "TLS", "HTTP", "IEEE"];

fn split_id(block: &Block) -> Option<(String, &str)> {
    let found = OPENING.captures(&block.text[..block.lead.unwrap_or(block.text.len())])?;
    let id = found["id"].replace(['‐', '‑', '–'], "-");
    let rest = &block.text[found.get(0)?.end()..];
    let text = rest.trim_start_matches(['.', ')']).trim_start();
    let text = ["- ", "– ", "—", "-- "].iter().find_map(|dash| text.strip_prefix(dash)).unwrap_or(text);

    let (prefix, _) = id.split_once(['-', '_']).unwrap_or((&id, ""));
    let last = id.rsplit(['-', '_']).next()?;
    let has_separator = prefix.len() < id.len();
    let is_upper = !prefix.contains(char::is_lowercase);
    let is_marked = found.name("open").or(found.name("colon")).is_some()
        || block.marked.is_some_and(|end| end <= found.get(0).map_or(0, |all| all.end()) + 1);
    let reads_as_id = if has_separator {
        let is_standard = STANDARDS.contains(&key(prefix).as_str());
        last.contains(|c: char| c.is_ascii_digit())
            && (is_upper || last.starts_with(|c: char| c.is_ascii_digit()))
            && (is_marked || (is_upper && !is_standard) || text.starts_with(char::is_uppercase))
    } else {
        is_marked && is_upper && id.ends_with(|c: char| c.is_ascii_digit())
    };
    let is_reference = block.is_link && block.heading.is_none() && !text.contains("MUST") && !text.contains("SHALL");
    let stands_alone = is_marked || !rest.starts_with(|c: char| !c.is_whitespace() && !".)—".contains(c));
    (reads_as_id && stands_alone && !is_reference).then_some((id, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(markdown: &str) -> Vec<String> {
        parse("r.md".into(), markdown).iter().map(|found| format!("{}={}", found.id, found.text)).collect()
    }

    #[test]
    fn ordinary_ways_of_writing_give_the_same_requirement() {
        for markdown in [
            "- EDIT-1 Only admins MUST edit.",
            "* **EDIT-1** Only admins MUST edit.",
            "+ **EDIT-1:** Only admins **MUST** edit.",
            "- __EDIT-1__: Only admins MUST edit.",
            "- [EDIT-1] Only admins MUST edit.",
            "- **[EDIT-1]** Only admins MUST edit.",
            "- (EDIT-1) Only admins MUST edit.",
            "- `EDIT-1` — Only admins MUST edit.",
            "-\u{a0}\u{200b}EDIT-1 Only admins MUST edit.",
            "- EDIT-1. Only admins MUST edit.",
            "- EDIT-1 - Only admins MUST edit.",
            "- EDIT‑1\u{a0}Only admins MUST edit.",
            "- [x] EDIT-1 Only admins MUST edit. <!-- agreed -->",
            "- <a id=\"edit-1\"></a>EDIT-1 Only admins MUST edit.",
            "- [EDIT-1](https://example.invalid/1) Only admins MUST edit.",
            "7. EDIT-1: Only admins\n   MUST edit.",
            "1) EDIT-1 Only admins\nMUST edit.\n\nAnother paragraph.",
            "> - EDIT-1 Only admins MUST edit.",
            "- Editing\n    - EDIT-1 Only admins MUST edit.\n- Other",
            "\u{feff}- EDIT-1 Only  admins\r\n  MUST edit.\r\n\r\n",
            "# Title\r\r- EDIT-1 Only admins\r  MUST edit.\r",
            "## EDIT-1 Only admins MUST edit.",
            "### 3.1 EDIT-1: Only admins MUST edit. ###\n## Next\nText",
            "## EDIT-1\n\nOnly admins\nMUST edit.\n\n## Notes\nText",
            "EDIT-1 Only admins MUST edit.\n---",
        ] {
            assert_eq!(read(markdown), ["EDIT-1=Only admins MUST edit."], "{markdown:?}");
        }
    }

    #[test]
    fn ids_take_many_shapes() {
        for id in ["REQ-AUTH-012", "FR-1.2", "NFR_3", "S3-2a", "edit-1", "Edit-1", "HTTP-1", "SEC-A1"] {
            assert_eq!(read(&format!("- {id} It holds.")), [format!("{id}=It holds.")]);
        }
        assert_eq!(read("- **R1** a\n- FR2.1: b"), ["R1=a", "FR2.1=b"]);
    }

    #[test]
    fn prose_examples_and_references_are_not_requirements() {
        for markdown in [
            "EDIT-1 is a paragraph.",
            "- See EDIT-1.",
            "- UTF-8 is used",
            "- python-3 is needed",
            "- S3 Buckets",
            "- READ-ONLY: files",
            "- EDIT-1's text is long",
            "- [EDIT-1](#edit-1) Editing",
            "- ~~EDIT-1 Withdrawn~~",
            "```\n- EDIT-1 An example\n```",
            "- ```\n  EDIT-1 An example\n  ```",
            "<!--\n- EDIT-1 Hidden\n-->",
            "#\nEDIT-1 after an empty heading",
        ] {
            assert_eq!(read(markdown), [""; 0], "{markdown:?}");
        }
    }

    #[test]
    fn details_belong_to_the_requirement_around_them() {
        let markdown =
            "# A-1 Top\nbody\n## Detail\n- more\n- A-2 Inner `Vec<u8>`\n  - case\n  - A-3 Innermost\n# End\n- x";
        assert_eq!(read(markdown), ["A-1=Top body Detail more", "A-2=Inner Vec<u8> case", "A-3=Innermost"]);
        let lines: Vec<usize> = parse("r.md".into(), markdown).iter().map(|found| found.line).collect();
        assert_eq!(lines, [1, 5, 7]);
    }

    #[test]
    fn a_configuration_that_checks_nothing_is_an_error() {
        let (_folder, root) = files::tree(&[("d/a.md", "- A-1 x"), ("d/e/b.md", "\n- a-1 Y"), ("none.md", "text")]);
        let error = |patterns: &[&str]| {
            let mut settings = Settings::new(root.clone(), root.clone());
            settings.review.requirements = patterns.iter().map(|pattern| pattern.to_string()).collect();
            load(&settings).err().map(|error| error.to_string()).unwrap_or_default()
        };
        assert_eq!(error(&["./d/*.md", "d/a.md"]), "");
        assert!(error(&[]).contains("no requirements are configured"));
        assert!(error(&["d/a.md", "spec/*.md"]).contains("`spec/*.md` in `requirements` matches no file"));
        assert!(error(&["none.md"]).contains("found no requirement in none.md"));
        assert!(error(&["**/*.md"]).contains("A-1 is defined twice, at d/a.md:1 and d/e/b.md:2"));
    }
}
