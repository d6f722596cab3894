
// The overview: the verdict, the files with the weakest first, and the other gates.

const COLUMNS = [
  { label: "File", value: (file) => file.path, rising: true },
  { label: "Score", value: (file) => file.score ?? Infinity, rising: true },
  { label: "Missed", value: (file) => file.missed, rising: false },
  { label: "Killed", value: (file) => file.detected, rising: false },
];
// Kept while a file is open, so that the way back leads to the same list.
const listing = { column: COLUMNS[2], rising: false, text: "", kind: "" };

function bar(counts, attributes) {
  const kinds = SCORED.filter((kind) => counts[kind] > 0);
  const label = kinds.map((kind) => `${KINDS[kind].label}: ${counts[kind]}`).join(", ") || "Nothing was measured";
  const parts = kinds.map((kind) => element("span", { class: kind, style: `flex: ${counts[kind]}` }));
  return element("div", { class: "bar", role: "img", "aria-label": label, title: label, ...attributes }, parts);
}

function fileRow(file, largest) {
  const tone = file.score === null ? "other" : file.score < run.threshold ? "failed" : "passed";
  return element("tr", {},
    element("td", {}, element("a", { href: address(file) }, file.path), file.warning && " (changed)"),
    element("td", { class: `number toned ${tone}` }, percent(file.score)),
    element("td", { class: "number" }, number(file.missed)),
    element("td", { class: "number" }, number(file.detected)),
    element("td", {}, bar(file.counts, { style: `width: ${(100 * (file.missed + file.detected)) / largest}%` })));
}

function listedFiles() {
  const { column: { value }, rising, text, kind } = listing;
  const compare = (one, other) => (value(one) > value(other)) - (value(one) < value(other));
  return files
    .filter((file) => file.path.toLowerCase().includes(text.toLowerCase()) && (!kind || file.counts[kind] > 0))
    .sort((one, other) => (rising ? compare(one, other) : compare(other, one)));
}

function fileList() {
  const largest = files.reduce((most, file) => Math.max(most, file.missed + file.detected), 1);
  const body = element("tbody", {});
  const count = element("span", { class: "quiet", role: "status" });
  const heads = COLUMNS.map((column, index) => {
    const click = () => update({ column, rising: column === listing.column ? !listing.rising : column.rising });
    return element("th", { class: index > 0 && "number" }, element("button", { type: "button", click }, column.label));
  });
  function update(change) {
    Object.assign(listing, change);
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[COLUMNS.indexOf(listing.column)].setAttribute("aria-sort", listing.rising ? "ascending" : "descending");
    const listed = listedFiles();
    body.replaceChildren();
    listed.forEach((file) => body.append(fileRow(file, largest)));
    count.textContent = `${number(listed.length)} of ${number(files.length)} files`;
  }
  update({});
  const search = element("input", {
    type: "search", placeholder: "Find a file ( / )", "aria-label": "Find a file", value: listing.text,
    input: () => update({ text: search.value }),
  });
  const kinds = element("select", { "aria-label": "Status", change: () => update({ kind: kinds.value }) },
    element("option", { value: "" }, "Any status"),
    presentKinds.map((kind) => element("option", { value: kind, selected: kind === listing.kind && "" }, KINDS[kind].label)));
  const head = element("thead", {}, element("tr", {}, heads, element("th", {}, "Mutants")));
  return [
    element("h2", {}, "Files"),
    element("div", { class: "row" }, search, kinds, count),
    element("div", { class: "scroll" }, element("table", { class: "files" }, head, body)),
  ];
}

function gateList() {
  const rows = run.gates.map(({ name, status, label, detail }) =>
    element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, pill(status, label)), element("td", {}, detail)));
  return [element("h2", {}, "Gates"), element("table", {}, element("tbody", {}, rows))];
}

function findingList(heading, findings) {
  const items = findings.map(({ title, fails, text }) =>
    element("section", {}, element("h3", { class: `toned ${fails ? "failed" : "warning"}` }, title), element("pre", {}, text)));
  return items.length > 0 && [element("h2", {}, heading), ...items];
}

function overview(lastFile) {
  const tone = run.gates[0].status === "warning" ? "passed" : run.gates[0].status;
  const legend = presentKinds.map((kind) => element("span", {}, sign(kind), `${KINDS[kind].label} ${number(totals[kind])}`));
  const node = element("div", { class: "overview" },
    element("div", { class: "row headline" },
      run.score !== null && element("div", { class: `score toned ${tone}` }, percent(run.score)),
      element("div", {},
        element("h1", {}, run.verdict),
        element("div", { class: "quiet" }, `Scope: ${run.scope}. Time: ${run.seconds.toFixed(1)}s.`))),
    run.error && element("pre", {}, run.error),
    files.length > 0 && [bar(totals, { class: "bar total" }), element("div", { class: "row" }, legend)],
    findingList("Findings that fail the gate", run.findings.filter(({ fails }) => fails)),
    files.length > 0 && fileList(),
    gateList(),
    findingList("Other findings", run.findings.filter(({ fails }) => !fails)),
    run.notes.length > 0 && [element("h2", {}, "Notes"), element("ul", {}, run.notes.map((note) => element("li", {}, note)))]);
  const links = () => [...node.querySelectorAll(".files a")];
  const step = (by) => links()[Math.max(0, links().indexOf(document.activeElement) + by)]?.focus();
  return {
    node,
    enter: () => links().find((link) => link.textContent === lastFile?.path)?.focus(),
    keys: { "/": () => node.querySelector("input")?.focus(), j: () => step(1), k: () => step(-1) },
  };
}
