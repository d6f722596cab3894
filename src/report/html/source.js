
// One file: its source with the mutants marked in place, and the chosen mutant beside it.

// Lines are marked up a block at a time, as they come into sight. Until then they are plain text.
const BLOCK = 100;
const LINE_HEIGHT = 22;
const FIRST_KINDS = totals.survived + totals.unreached > 0 ? ["survived", "unreached"] : presentKinds;
const gapOf = new Map(run.gaps.flatMap((gap) => gap.mutants.map((id) => [id, gap])));

const worst = (mutants) => Object.keys(KINDS).find((kind) => mutants.some((mutant) => mutant.kind === kind));

// The part of line `at` that a mutant replaces, as offsets.
function extent({ span: [start, end] }, at, text) {
  return [at === start.line ? start.column - 1 : text.search(/\S|$/), at === end.line ? end.column - 1 : text.length];
}

// Cuts a line wherever an edit starts or ends. A click on a piece chooses the narrowest edit over it.
function markedText(path, text, at, mutants, chosen, choose) {
  const edits = mutants.map((mutant) => [...extent(mutant, at, text), mutant]).sort((a, b) => a[1] - a[0] - (b[1] - b[0]));
  const cuts = [...new Set([0, text.length, ...edits.flatMap(([from, to]) => [from, to])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = coloured(path, text, cuts[index], end);
    const over = edits.filter(([from, to]) => from <= cuts[index] && end <= to).map(([, , mutant]) => mutant);
    if (over.length === 0) return piece;
    const look = over.includes(chosen) ? `${chosen.kind} chosen` : worst(over);
    return element("mark", { class: look, click: () => choose(over[0]) }, piece);
  });
}

function sourceLine(path, text, at, starting, chosen, choose) {
  const chips = starting.map((mutant) => {
    const label = `${KINDS[mutant.kind].label}: ${mutant.description}`;
    return element("button", {
      type: "button", class: `chip ${mutant.kind}`, title: label, "aria-label": label, click: () => choose(mutant),
      "aria-current": mutant === chosen, tabindex: mutant === chosen ? 0 : -1,
    }, KINDS[mutant.kind].sign);
  });
  const continues = chosen && chosen.span[0].line < at && at <= chosen.span[1].line;
  const pieces = markedText(path, text, at, continues ? [chosen, ...starting] : starting, chosen, choose);
  const look = starting.length > 0 ? `line marked ${worst(starting)}` : "line";
  return element("div", { class: look, "data-number": at }, pieces, chips);
}

function diff(lines) {
  return element("pre", {}, lines.map((line) => element("div", { class: `toned ${line[0] === "-" ? "failed" : "passed"}` }, line)));
}

function testToCopy({ caption, code }) {
  const text = element("pre", {}, code);
  // Where the browser keeps the clipboard to itself, the text is selected instead.
  const select = () => {
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  };
  const click = () => navigator.clipboard?.writeText(code).then(() => (button.textContent = "Copied"), select) ?? select();
  const button = element("button", { type: "button", class: "copy", click }, "Copy");
  return [element("div", { class: "row" }, element("h3", {}, "Suggested test"), button), element("p", {}, caption), text];
}

function details(mutant) {
  const [test, gap] = [run.tests[mutant.test], gapOf.get(mutant.id)];
  return element("div", {},
    element("h2", {}, mutant.description),
    element("p", {}, element("strong", { class: `toned ${mutant.kind}` }, mutant.state)),
    element("p", { class: "quiet" }, `Line ${mutant.span[0].line}, in `, element("code", {}, mutant.function)),
    diff(mutant.change),
    mutant.whole_change && element("details", {}, element("summary", {}, "The whole change"), diff(mutant.whole_change)),
    element("dl", {}, mutant.facts.flatMap(([label, fact]) => [element("dt", {}, label), element("dd", {}, withCode(fact))])),
    test && testToCopy(test),
    gap && element("p", { class: "quiet" }, "To accept its gap: ", element("code", {}, `deployproof accept ${gap.id} --reason TEXT`)),
    element("p", { class: "quiet" }, "As a patch: ", element("code", {}, `deployproof show ${mutant.id}`)));
}

function sourceView(file, wantedId) {
  let chosen = file.mutants.find(({ id }) => id === wantedId);
  const shownKinds = new Set(wanted("show") ? wanted("show").split(",") : FIRST_KINDS);
  let shown, byLine;
  const position = element("span", { class: "quiet" });
  const panel = element("div", { class: "panel", "aria-live": "polite" });
  const blocks = Array.from({ length: Math.ceil(file.lines.length / BLOCK) }, (_, index) => {
    const lines = file.lines.slice(index * BLOCK, (index + 1) * BLOCK);
    const style = `contain-intrinsic-height: auto ${lines.length * LINE_HEIGHT}px`;
    return { first: index * BLOCK + 1, lines, node: element("div", { class: "block", style }, `${lines.join("\n")}\n`) };
  });
  const inSight = new Set();
  const watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) {
      const block = blocks.find(({ node }) => node === target);
      if (isIntersecting) inSight.add(block);
      else inSight.delete(block);
      if (isIntersecting && !block.current) draw(block);
    }
  }, { rootMargin: "600px" });

  function draw(block) {
    const lines = block.lines.map((text, index) =>
      sourceLine(file.path, text, block.first + index, byLine.get(block.first + index) ?? [], chosen, choose));
    block.node.replaceChildren(...lines);
    block.node.classList.add("drawn");
    block.current = true;
  }

  function show(mutant) {
    chosen = mutant;
    blocks.forEach((block) => (block.current = false));
    const home = chosen && blocks[Math.floor((chosen.span[0].line - 1) / BLOCK)];
    new Set([...inSight, home]).forEach((block) => block && draw(block));
    position.textContent = chosen ? `${number(shown.indexOf(chosen) + 1)} of ${number(shown.length)}` : "";
    panel.replaceChildren(chosen ? details(chosen) : element("p", {}, "No mutant in this file has a ticked status."));
    panel.scrollTop = 0;
    return home?.node.querySelector("[aria-current]");
  }

  // The buttons keep the focus, so that Enter can be pressed again.
  function choose(mutant) {
    const chip = show(mutant);
    if (!document.activeElement.matches("aside button, input")) chip?.focus({ preventScroll: true });
    const { top } = chip?.getBoundingClientRect() ?? { top: innerHeight / 2 };
    if (top < 140 || top > innerHeight * 0.55) scrollBy(0, top - innerHeight * 0.35);
    remember({ file: file.path, id: mutant?.id });
  }

  function filter() {
    shown = file.mutants.filter(({ kind }) => shownKinds.has(kind));
    byLine = Map.groupBy(shown, ({ span }) => span[0].line);
    choose(shown.includes(chosen) ? chosen : shown[0]);
  }

  const step = (by) => choose(shown.at((shown.indexOf(chosen) + by) % shown.length));
  if (chosen) shownKinds.add(chosen.kind);
  const boxes = presentKinds.map((kind) => {
    const change = () => {
      if (!shownKinds.delete(kind)) shownKinds.add(kind);
      remember({ show: [...shownKinds].join(",") || "none" });
      filter();
    };
    const box = element("input", { type: "checkbox", value: kind, checked: shownKinds.has(kind) && "", change });
    return element("label", {}, box, " ", sign(kind), `${KINDS[kind].label} ${number(file.counts[kind])}`);
  });
  const title = element("h1", { tabindex: -1 }, file.path);
  const button = (text, key, by) => element("button", { type: "button", click: () => step(by) }, text, element("kbd", {}, key));
  const node = element("div", {},
    element("div", { class: "tools" },
      element("div", { class: "row" }, link({ class: "back" }, {}, "← All files (Esc)"), title, percent(file.score)),
      element("div", { class: "row", role: "group", "aria-label": "Statuses to show" }, boxes),
      file.warning && element("p", { class: "stale" }, file.warning)),
    element("div", { class: "split" },
      element("div", { class: "source" }, blocks.map(({ node }) => node)),
      element("aside", { "aria-label": "Chosen mutant" },
        element("div", { class: "row" }, button("Previous ", "k", -1), button("Next ", "j", 1), position), panel)));
  return {
    node,
    file,
    enter() {
      title.focus();
      filter();
      blocks.forEach(({ node }) => watcher.observe(node));
    },
    keys: { j: () => step(1), k: () => step(-1), Escape: () => (location.hash = addressWith({ file: "", id: "" })) },
  };
}
