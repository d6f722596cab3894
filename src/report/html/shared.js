// The data, the page's frame, and the choice between its two views.
"use strict";

const { run, files } = JSON.parse(document.getElementById("data").textContent);

// Worst first. Each has a sign, so that colour is never the only clue.
const KINDS = {
  survived: { label: "Survived", sign: "✕" },
  unreached: { label: "Never run", sign: "○" },
  error: { label: "Runner error", sign: "!" },
  killed: { label: "Killed", sign: "✓" },
  timeout: { label: "Timed out", sign: "t" },
  admitted: { label: "Admitted", sign: "a" },
  other: { label: "Left out", sign: "–" },
};
const SCORED = ["survived", "unreached", "killed", "timeout"];

const noCounts = () => Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, 0]));
const totals = noCounts();
for (const file of files) {
  file.counts = noCounts();
  for (const { kind } of file.mutants) {
    file.counts[kind] += 1;
    totals[kind] += 1;
  }
  file.missed = file.counts.survived + file.counts.unreached;
  file.detected = file.counts.killed + file.counts.timeout;
}
const presentKinds = Object.keys(KINDS).filter((kind) => totals[kind] > 0);

// Strings among the children become text nodes: nothing is ever parsed as markup.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

const number = (count) => count.toLocaleString("en");
const percent = (score) => (score === null ? "–" : `${score.toFixed(1)}%`);
const pill = (tone, text) => element("span", { class: `pill ${tone}` }, text);
const sign = (kind) => element("span", { class: `toned ${kind}`, "aria-hidden": true }, `${KINDS[kind].sign} `);
const address = (file, mutant) => `#${new URLSearchParams({ file: file.path, ...(mutant && { id: mutant.id }) })}`;

// A view is its node, what to do once that is on the page, and its keys.
let view;

function route() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const file = files.find(({ path }) => path === wanted.get("file"));
  view = file ? sourceView(file, wanted.get("id")) : overview(view?.file);
  document.title = `${file ? file.path : run.label} · DeployProof`;
  document.getElementById("view").replaceChildren(view.node);
  scrollTo(0, 0);
  view.enter();
}

function switchTheme() {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

addEventListener("DOMContentLoaded", () => {
  document.getElementById("status").append(pill(run.status, run.label));
  document.getElementById("tier").append(run.tier);
  document.getElementById("theme").addEventListener("click", switchTheme);
  route();
});
addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input[type=search], select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !view.keys[event.key]) return;
  event.preventDefault();
  view.keys[event.key]();
});
