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
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const number = (count) => count.toLocaleString("en");
const percent = (score) => (score === null ? "–" : `${score.toFixed(1)}%`);
const pill = (tone, text) => element("span", { class: `pill ${tone}` }, text);
const sign = (kind) => element("span", { class: `toned ${kind}`, "aria-hidden": true }, `${KINDS[kind].sign} `);

function withCode(sentence) {
  const parts = sentence.split("`");
  return parts.length % 2 === 0 ? sentence : parts.map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

// Shows the first items of a long list, and a button for the rest.
function expanding(list, items, draw, first = 10) {
  list.append(...items.slice(0, first).map(draw));
  const click = () => {
    items.slice(first).forEach((item) => list.append(draw(item)));
    more.remove();
  };
  const more = items.length > first && element("button", { type: "button", class: "more", click }, `Show all ${number(items.length)}`);
  return element("div", {}, list, more);
}

// All that the reader has chosen lives in the address, so that it outlasts a reload and can be shared.
const wanted = (name) => new URLSearchParams(location.hash.slice(1)).get(name) ?? "";

function addressWith(changes) {
  const all = { ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), ...changes };
  return `#${new URLSearchParams(Object.entries(all).filter(([, value]) => value))}`;
}

const remember = (changes) => history.replaceState(null, "", addressWith(changes));

// Its target is worked out anew when it is used, since the choices may have changed.
function link(attributes, place, ...children) {
  const aim = () => node.setAttribute("href", addressWith({ file: "", id: "", ...place }));
  const node = element("a", { ...attributes, click: aim, pointerdown: aim, focus: aim }, ...children);
  aim();
  return node;
}

// A view is its node, what to do once that is on the page, and its keys.
let view;

function route() {
  const [id, holds] = [wanted("id"), ({ mutants }) => mutants.some((mutant) => mutant.id === wanted("id"))];
  const file = (id && files.find(holds)) || files.find(({ path }) => path === wanted("file"));
  const lost = (id && !(file && holds(file)) && `mutant ${id}`) || (wanted("file") && !file && `file ${wanted("file")}`);
  const notice = lost && element("p", { class: "stale gone", role: "alert" }, `This report has no ${lost}. Its code may have changed.`);
  document.documentElement.style.colorScheme = wanted("theme");
  view = file ? sourceView(file, id) : overview(view?.file);
  document.title = `${file ? file.path : run.label} · DeployProof`;
  document.getElementById("view").replaceChildren(notice || "", view.node);
  scrollTo(0, 0);
  view.enter();
}

function switchTheme() {
  const dark = wanted("theme") ? wanted("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember({ theme: dark ? "light" : "dark" });
  document.documentElement.style.colorScheme = wanted("theme");
}

addEventListener("DOMContentLoaded", () => {
  document.querySelector("header").prepend(link({ class: "brand" }, {}, "DeployProof"));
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
