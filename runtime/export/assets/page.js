// Ties the controls to the graph and the table. The profile's text only ever goes into textContent.

const byId = id => document.getElementById(id);
const element = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), {textContent, className});
const grouped = new Intl.NumberFormat("en-US").format;

const profile = JSON.parse(byId("profile").textContent);
const paths = decodePaths(profile.paths, profile.sides);
const functions = profile.functions.map(([name, module, kind]) => ({name, module, kind}));
const sums = sumByFunction(paths, functions.length);
const trees = [new Tree(paths, false), new Tree(paths, true)];
const totals = trees[0].root.weights;
const isDifference = profile.sides === 2;
const state = {tree: trees[0], focus: trees[0].root, side: 0, matches: null};

// By enum function_kind: the name, hue, spread of hues and saturation.
const KINDS = [["user", 14, 30, 92], ["kernel", 200, 22, 72], ["JIT", 112, 36, 52], ["inlined", 272, 26, 66],
               ["unnamed", 30, 0, 14], ["label", 220, 0, 12]];
const ROOT = {name: "all", module: "", kind: KINDS.length - 1};
const UNITS = {
  nanoseconds: [1e-9, "s"], microseconds: [1e-6, "s"], milliseconds: [1e-3, "s"], bytes: [1, "B"],
};
const STEPS = {
  s: [[1, "s"], [1e-3, "ms"], [1e-6, "µs"], [1e-9, "ns"]],
  B: [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]],
};

const functionOf = node => functions[node.id] ?? ROOT;
const share = (weight, whole) => `${(100 * weight / (whole || 1)).toFixed(1)}%`;
const signed = weight => (weight > 0 ? "+" : weight < 0 ? "−" : "") + amount(Math.abs(weight));
const withUnit = weight => UNITS[profile.unit] ? amount(weight) : `${amount(weight)} ${profile.unit}`;

function amount(weight) {
  if (!UNITS[profile.unit] || !weight) return grouped(weight);
  const [scale, base] = UNITS[profile.unit];
  const [size, name] = STEPS[base].find(([size]) => weight * scale >= size) ?? STEPS[base].at(-1);
  return `${grouped(Number((weight * scale / size).toPrecision(4)))} ${name}`;
}

function kindColour(kind, variation) {
  const [, hue, spread, saturation] = KINDS[kind];
  return `hsl(${hue + spread * variation} ${saturation}% ${76 - 6 * variation}%)`;
}

function functionColour(entry) {
  if (!entry.colour) {
    let hash = 5381;
    for (let i = 0; i < entry.name.length; i++) hash = Math.imul(hash, 33) + entry.name.charCodeAt(i);
    entry.colour = kindColour(entry.kind, (Math.imul(hash, 2654435761) >>> 24) / 255);
  }
  return entry.colour;
}

// `change` is from -1 to 1.
function changeColour(change) {
  return `hsl(${change > 0 ? 4 : 214} ${85 * Math.min(1, 8 * Math.abs(change))}% ${90 - 27 * Math.abs(change)}%)`;
}

function nodeColour(node) {
  if (state.matches) return state.matches[node.id] ? "#f27ad6" : "#d9dce2";
  const [after, before] = node.weights;
  if (!isDifference) return functionColour(functionOf(node));
  // A change in a box of under 1% of the whole is mostly noise, and is drawn paler.
  return changeColour((after - before) / Math.max(1, after, before, totals[0] / 100));
}

const graph = new Graph(byId("graph"), byId("canvas"), {name: node => functionOf(node).name, colour: nodeColour});

function weightColumn(title, which) {
  const value = id => sums[state.side][which][id];
  return {title, value, className: "number", fill(cell, id) {
    const percentage = share(value(id), totals[state.side]);
    cell.append(amount(value(id)), " ", element("small", percentage));
    cell.style.setProperty("--share", percentage);
  }};
}

function changeColumn(title, which) {
  const value = id => sums[0][which][id] - sums[1][which][id];
  return {title, value, className: "number", fill(cell, id) {
    cell.append(element("span", signed(value(id)), value(id) > 0 ? "grew" : value(id) < 0 ? "shrank" : ""));
  }};
}

const columns = [
  {title: "Function", value: id => functions[id].name, className: "", fill(cell, id) {
    Object.assign(cell, {className: "key", textContent: functions[id].name, title: KINDS[functions[id].kind][0]});
    cell.style.setProperty("--key", functionColour(functions[id]));
  }},
  {title: "Module", value: id => functions[id].module, className: "module", fill(cell, id) {
    Object.assign(cell, {textContent: functions[id].module.split("/").pop(), title: functions[id].module});
  }},
  ...isDifference ? [changeColumn("Change in self", "self"), changeColumn("Change in total", "total")] : [],
  weightColumn("Self", "self"),
  weightColumn("Total", "total"),
];
const table = new FunctionTable(columns, columns[2], id => {
  const exact = `"${functions[id].name}"`;
  byId("search").value = byId("search").value === exact ? "" : exact;
  search();
});

// "name" is that name alone, /pattern/ is a regular expression, and other text is any part of a name, in any case.
function matcherFor(query) {
  if (/^".*"$/.test(query)) return name => name === query.slice(1, -1);
  if (!/^\/.+\/$/.test(query)) return name => name.toLowerCase().includes(query.toLowerCase());
  const pattern = new RegExp(query.slice(1, -1));
  return name => pattern.test(name);
}

function search() {
  const query = byId("search").value;
  let matcher;
  try {
    matcher = matcherFor(query);
  } catch {
    byId("matched").textContent = "Not a regular expression";
    return;
  }
  state.matches = query ? functions.map(entry => matcher(entry.name)) : null;
  const weight = query ? matchedWeight(paths, state.side, state.matches) : 0;
  byId("matched").textContent = query && `${share(weight, totals[state.side])} matched (${withUnit(weight)})`;
  graph.draw();
}

function searchAndList() {
  search();
  table.show([...functions.keys()].filter(id => state.matches?.[id] ?? true));
}

function show(changes) {
  Object.assign(state, changes);
  const pressed = {flame: !state.tree.inverted, inverted: state.tree.inverted, before: state.side, after: !state.side};
  for (const [id, isPressed] of Object.entries(pressed)) byId(id).setAttribute("aria-pressed", Boolean(isPressed));
  byId("reset").disabled = !state.focus.parent;
  byId("tip").hidden = true;
  graph.show(state.tree, state.focus, state.side);
}

function showTree(tree) {
  show({tree, focus: tree.root});
}

function showSide(side) {
  show({side, focus: state.focus.weights[side] ? state.focus : state.tree.root});
  searchAndList();
}

function describe(node) {
  const {name, module, kind} = functionOf(node), {side} = state, weight = node.weights[side];
  const own = weight - state.tree.children(node).reduce((sum, child) => sum + child.weights[side], 0);
  const [after, before] = node.weights;
  return [
    name,
    node.parent ? [KINDS[kind][0], module].filter((text, i, all) => text && text !== all[i - 1]).join(" · ") : "",
    `${withUnit(weight)}, ${share(weight, totals[side])} of all${state.tree.inverted ? "" : `; self ${amount(own)}`}`,
    isDifference ? `${amount(before)} → ${amount(after)} (${signed(after - before)})` : "",
  ];
}

function point(event) {
  const node = event.type === "mouseleave" ? null : graph.nodeAt(event.offsetX, event.offsetY), tip = byId("tip");
  graph.hover(node);
  tip.hidden = !node;
  if (!node) return;
  describe(node).forEach((text, i) => { tip.children[i].textContent = text; });
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.max(0, Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 8))}px`;
}

function press(event) {
  const isTyping = event.target === byId("search");
  if (event.key === "Escape") {
    if (!isTyping) show({focus: state.tree.root});
    byId("search").value = "";
    byId("search").blur();
    searchAndList();
  } else if (event.ctrlKey || event.metaKey ? event.key === "f" : event.key === "/" && !isTyping) {
    event.preventDefault();
    byId("search").select();
  } else if (event.key === "i" && !isTyping && !event.ctrlKey && !event.metaKey) {
    showTree(trees[state.tree.inverted ? 0 : 1]);
  }
}

function fillHeader() {
  document.title = byId("title").textContent = profile.title;
  const start = `${new Date(profile.startMs).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  byId("facts").textContent = [`${grouped(paths.count)} distinct stacks`, profile.host, `Linux ${profile.kernel}`,
    `${start} for ${(profile.durationMs / 1000).toFixed(1)} s`, ...profile.labels].join(" · ");
  byId("total").textContent = (isDifference ? `${amount(totals[1])} → ` : "") + withUnit(totals[0]);
  byId("total").title = `${totals[0]} ${profile.unit}`;
  byId("losses").append(...profile.losses.map(line => element("li", `⚠ ${line}`)));
  byId("losses").hidden = !profile.losses.length;
  byId("sides").hidden = !isDifference;

  const kinds = [...new Set(functions.map(entry => entry.kind))].sort();
  const keys = isDifference ? [["grew", changeColour(1)], ["same", changeColour(0)], ["shrank", changeColour(-1)]]
                            : kinds.map(kind => [KINDS[kind][0], kindColour(kind, 0.5)]);
  for (const [name, colour] of keys)
    byId("legend").appendChild(element("span", name, "key")).style.setProperty("--key", colour);
}

byId("flame").onclick = () => showTree(trees[0]);
byId("inverted").onclick = () => showTree(trees[1]);
byId("after").onclick = () => showSide(0);
byId("before").onclick = () => showSide(1);
byId("reset").onclick = () => show({focus: state.tree.root});
byId("search").oninput = searchAndList;
byId("canvas").onmousemove = byId("canvas").onmouseleave = point;
byId("canvas").onclick = event => {
  const focus = graph.nodeAt(event.offsetX, event.offsetY);
  if (focus) show({focus});
};
document.onkeydown = press;
fillHeader();
show({});
searchAndList();
