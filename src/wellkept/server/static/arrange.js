// Places the nodes of a small graph so that distance on the page follows distance along links.

const ROUNDS = 200;

/** For `count` nodes and links as pairs of their numbers: each node's [x, y], from 0 to 1. */
export function arrange(count, pairs) {
  const apart = hops(count, pairs);
  const tries = [1, 2.4, 3.9, 5.3].map((turn) => settle(apart, turn));
  const best = tries.reduce((a, b) => (stress(b, apart) < stress(a, apart) ? b : a));
  const level = levelled(best);
  const [xs, ys] = [0, 1].map((axis) => stretched(level.map((point) => point[axis])));
  return xs.map((x, node) => [x, ys[node]]);
}

function hops(count, pairs) {
  const nodes = [...Array(count).keys()];
  const apart = nodes.map((a) => nodes.map((b) => (a === b ? 0 : Infinity)));
  for (const [a, b] of pairs) if (a !== b) apart[a][b] = apart[b][a] = 1;
  for (const via of nodes) {
    for (const a of nodes) {
      for (const b of nodes) apart[a][b] = Math.min(apart[a][b], apart[a][via] + apart[via][b]);
    }
  }
  const unlinked = Math.max(...apart.flat().filter(Number.isFinite)) / 2 + 1;
  return apart.map((row) => row.map((hop) => (Number.isFinite(hop) ? hop : unlinked)));
}

const between = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]) || 1e-9;

/** Stress majorisation: each node moves to the weighted mean of where the others would have it. */
function settle(apart, turn) {
  const points = apart.map((_, n) => [Math.cos(n * turn), Math.sin(n * turn)]);
  for (let round = 0; round < ROUNDS && points.length > 1; round++) {
    points.forEach((point, a) => {
      let [x, y, total] = [0, 0, 0];
      points.forEach((other, b) => {
        if (a === b) return;
        const [weight, scale] = [apart[a][b] ** -2, apart[a][b] / between(point, other)];
        x += weight * (other[0] + (point[0] - other[0]) * scale);
        y += weight * (other[1] + (point[1] - other[1]) * scale);
        total += weight;
      });
      points[a] = [x / total, y / total];
    });
  }
  return points;
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function stress(points, apart) {
  const strain = (a, b) => (a === b ? 0 : (between(points[a], points[b]) / apart[a][b] - 1) ** 2);
  return sum(points.flatMap((_, a) => points.map((_, b) => strain(a, b))));
}

/** Turned so that the longest extent lies along x. */
function levelled(points) {
  const [cx, cy] = [0, 1].map((axis) => sum(points.map((point) => point[axis])) / points.length);
  const centred = points.map(([x, y]) => [x - cx, y - cy]);
  const total = (term) => sum(centred.map(([x, y]) => term(x, y)));
  const angle =
    Math.atan2(
      total((x, y) => 2 * x * y),
      total((x, y) => x * x - y * y),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return centred.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}

function stretched(numbers) {
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  return numbers.map((number) => (high - low < 0.5 ? 0.5 : (number - low) / (high - low)));
}
