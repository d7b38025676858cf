// The profile in typed arrays. Side 0 is the profile, or "after"; side 1 is "before".

// Path i is steps[starts[i]] up to steps[starts[i + 1]], outermost first. Paths with a common start are neighbours.
function decodePaths(flat, sides) {
  let count = 0, size = 0;
  for (let at = 0; at < flat.length; at += 2 + flat[at + 1] + sides, count++) size += flat[at] + flat[at + 1];
  const steps = new Int32Array(size), starts = new Int32Array(count + 1);
  const weights = Array.from({length: sides}, () => new Float64Array(count));
  for (let i = 0, at = 0, end = 0; i < count; i++) {
    const shared = flat[at++], added = flat[at++];
    if (shared) steps.copyWithin(end, starts[i - 1], starts[i - 1] + shared);
    end += shared;
    for (let j = 0; j < added; j++) steps[end++] = flat[at++];
    for (const side of weights) side[i] = flat[at++];
    starts[i + 1] = end;
  }
  return {count, steps, starts, weights};
}

// A node is a run of paths. Its children are found when it is first drawn, so a large profile costs only what shows.
class Tree {
  constructor(paths, inverted) {
    this.paths = paths;
    this.inverted = inverted;
    this.order = Int32Array.from({length: paths.count}, (_, i) => i);
    this.root = this.node(null, -1, 0, paths.count);
  }

  // -1 past the path's end.
  functionAt(path, depth) {
    const {steps, starts} = this.paths;
    if (depth >= starts[path + 1] - starts[path]) return -1;
    return steps[this.inverted ? starts[path + 1] - 1 - depth : starts[path] + depth];
  }

  node(parent, id, from, to) {
    const weights = this.paths.weights.map(side => {
      let sum = 0;
      for (let i = from; i < to; i++) sum += side[this.order[i]];
      return sum;
    });
    return {parent, id, from, to, weights, depth: parent ? parent.depth + 1 : 0, children: null};
  }

  // Makes neighbours of the node's paths that go on with the same function.
  group({from, to, depth}) {
    const groups = new Map();
    for (let i = from; i < to; i++) {
      const id = this.functionAt(this.order[i], depth), group = groups.get(id);
      if (group) group.push(this.order[i]);
      else groups.set(id, [this.order[i]]);
    }
    for (const group of groups.values())
      for (const path of group) this.order[from++] = path;
  }

  children(node) {
    if (node.children) return node.children;
    const at = path => this.functionAt(path, node.depth);
    if (this.inverted) this.group(node);
    node.children = [];
    for (let from = node.from, to = from; from < node.to; from = to) {
      const id = at(this.order[from]);
      while (to < node.to && at(this.order[to]) === id) to++;
      if (id >= 0) node.children.push(this.node(node, id, from, to));
    }
    if (this.inverted) node.children.sort((a, b) => b.weights[0] - a.weights[0]);
    return node.children;
  }
}

// For each side, each function's own weight, and its weight with callees, where recursion counts once.
function sumByFunction({count, steps, starts, weights}, functionCount) {
  return weights.map(side => {
    const self = new Float64Array(functionCount), total = new Float64Array(functionCount);
    const lastPath = new Int32Array(functionCount).fill(-1);
    for (let i = 0; i < count; i++) {
      self[steps[starts[i + 1] - 1]] += side[i];
      for (let at = starts[i]; at < starts[i + 1]; at++) {
        if (lastPath[steps[at]] !== i) total[steps[at]] += side[i];
        lastPath[steps[at]] = i;
      }
    }
    return {self, total};
  });
}

function matchedWeight({count, steps, starts, weights}, side, matches) {
  let sum = 0;
  for (let i = 0; i < count; i++) {
    let at = starts[i];
    while (at < starts[i + 1] && !matches[steps[at]]) at++;
    if (at < starts[i + 1]) sum += weights[side][i];
  }
  return sum;
}
