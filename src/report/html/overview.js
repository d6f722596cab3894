
// The overview: the verdict, the gaps, the files with the weakest first, and the other gates.

const COLUMNS = [
  { label: "File", value: (file) => file.path, rising: true },
  { label: "Score", value: (file) => file.score ?? Infinity, rising: true },
  { label: "Missed", value: (file) => file.missed, rising: false },
  { label: "Killed", value: (file) => file.detected, rising: false },
];

// `sort` in the address is a column's label, with a minus before it for a falling order.
function order() {
  const sort = wanted("sort") || "-Missed";
  return { column: COLUMNS.find(({ label }) => sort.endsWith(label)) ?? COLUMNS[2], rising: !sort.startsWith("-") };
}

// The first mutant of `file` whose function or id the search names.
function foundIn(file, text) {
  return text && file.mutants.find((mutant) => mutant.id.startsWith(text) || mutant.function.toLowerCase().includes(text));
}

function bar(counts, attributes) {
  const kinds = SCORED.filter((kind) => counts[kind] > 0);
  const label = kinds.map((kind) => `${KINDS[kind].label}: ${counts[kind]}`).join(", ") || "Nothing was measured";
  const parts = kinds.map((kind) => element("span", { class: kind, style: `flex: ${counts[kind]}` }));
  return element("div", { class: "bar", role: "img", "aria-label": label, title: label, ...attributes }, parts);
}

function fileRow(file, largest) {
  const tone = file.score === null ? "other" : file.score < run.threshold ? "failed" : "passed";
  const found = foundIn(file, wanted("find").toLowerCase());
  return element("tr", {},
    element("td", {}, link({}, { file: file.path, id: found?.id }, file.path), file.warning && " (changed)",
      found && element("span", { class: "quiet" }, ` ${found.function}`)),
    element("td", { class: `number toned ${tone}` }, percent(file.score)),
    element("td", { class: "number" }, number(file.missed)),
    element("td", { class: "number" }, number(file.detected)),
    element("td", {}, bar(file.counts, { style: `width: ${(100 * (file.missed + file.detected)) / largest}%` })));
}

function listedFiles() {
  const [{ column: { value }, rising }, text, kind] = [order(), wanted("find").toLowerCase(), wanted("status")];
  const compare = (one, other) => (value(one) > value(other)) - (value(one) < value(other));
  return files
    .filter((file) => (file.path.toLowerCase().includes(text) || foundIn(file, text)) && (!kind || file.counts[kind] > 0))
    .sort((one, other) => (rising ? compare(one, other) : compare(other, one)));
}

function fileList() {
  const largest = files.reduce((most, file) => Math.max(most, file.missed + file.detected), 1);
  const body = element("tbody", {});
  const count = element("span", { class: "quiet", role: "status" });
  const heads = COLUMNS.map((column, index) => {
    const click = () => update({ sort: ((column === order().column ? !order().rising : column.rising) ? "" : "-") + column.label });
    return element("th", { class: index > 0 && "number" }, element("button", { type: "button", click }, column.label));
  });
  function update(change) {
    remember(change);
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[COLUMNS.indexOf(order().column)].setAttribute("aria-sort", order().rising ? "ascending" : "descending");
    const listed = listedFiles();
    body.replaceChildren();
    listed.forEach((file) => body.append(fileRow(file, largest)));
    count.textContent = `${number(listed.length)} of ${number(files.length)} files`;
  }
  update({});
  const search = element("input", {
    type: "search", placeholder: "File, function or id ( / )", "aria-label": "Find a file, function or id", value: wanted("find"),
    input: () => update({ find: search.value }),
  });
  const kinds = element("select", { "aria-label": "Status", change: () => update({ status: kinds.value }) },
    element("option", { value: "" }, "Any status"),
    presentKinds.map((kind) => element("option", { value: kind, selected: kind === wanted("status") && "" }, KINDS[kind].label)));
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
  const draw = ({ title, fails, text }) =>
    element("section", {}, element("h3", { class: `toned ${fails ? "failed" : "warning"}` }, title), element("pre", {}, text));
  return findings.length > 0 && [element("h2", {}, heading), expanding(element("div", {}), findings, draw)];
}

function gapList() {
  const draw = ({ file, line, headline, advice, mutants }) =>
    element("li", {}, link({}, { file, id: mutants[0] }, `${file}:${line}`), " ", withCode(headline),
      element("div", { class: "quiet" }, `To do: ${advice}. Survivors: ${number(mutants.length)}.`));
  return run.gaps.length > 0 && [element("h2", {}, "Gaps"), expanding(element("ol", { class: "gaps" }), run.gaps, draw)];
}

function textList(heading, texts) {
  return texts.length > 0 && [element("h2", {}, heading), expanding(element("ul", {}), texts, (text) => element("li", {}, text))];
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
    gapList(),
    files.length > 0 && fileList(),
    gateList(),
    findingList("Other findings", run.findings.filter(({ fails }) => !fails)),
    textList("Notes", run.notes),
    textList("Left out", run.leftOut));
  const links = () => [...node.querySelectorAll(".files a")];
  const step = (by) => links()[Math.max(0, links().indexOf(document.activeElement) + by)]?.focus();
  return {
    node,
    enter: () => links().find((node) => node.textContent === lastFile?.path)?.focus(),
    keys: { "/": () => node.querySelector("input")?.focus(), j: () => step(1), k: () => step(-1) },
  };
}
