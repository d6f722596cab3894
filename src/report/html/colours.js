
// Syntax colours for Rust and Python. A line is read by itself, so a text that spans lines stays plain.

const KEYWORDS = "and as assert async await break case class const continue crate def del dyn elif else enum except false False finally fn " +
  "for from if impl import in is lambda let loop match mod move mut None not or pass pub raise return self Self static struct " +
  "super trait true True try type unsafe use where while with yield";
const syntax = (comment, text) =>
  new RegExp(`(?<comment>${comment}.*)|(?<text>"(?:\\\\.|[^"\\\\])*"|${text})|\\b(?<figure>\\d[\\w.]*)|\\b(?<keyword>${KEYWORDS.replaceAll(" ", "|")})\\b`, "g");
const RUST = syntax("//", "'(?:\\\\.|[^'\\\\])'");
const PYTHON = syntax("#", "'(?:\\\\.|[^'\\\\])*'");

// The part of `line` from `from` to `to`, as plain strings and coloured spans.
function coloured(path, line, from, to) {
  const pieces = [];
  for (const { 0: token, index, groups } of line.slice(0, 2000).matchAll(path.endsWith(".py") ? PYTHON : RUST)) {
    const [start, end] = [Math.max(from, index), Math.min(to, index + token.length)];
    if (start >= end) continue;
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    pieces.push(line.slice(from, start), element("span", { class: kind }, line.slice(start, end)));
    from = end;
  }
  return [...pieces, line.slice(from, to)];
}
