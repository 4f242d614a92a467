// A line chart over time. The pointer or the arrow keys pick a time, and the legend gives the values there.
import {colour, h, replace, svg, swatch} from "./dom.js";
import {compact, number} from "./format.js";

const HEIGHT = 240, LEFT = 46, RIGHT = 10, TOP = 8, BOTTOM = 22, DAY = 864e5;

function ticks(low, high) {
  const rough = (high - low || 1) / 4, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((m) => m * power >= rough), first = Math.floor(low / step);
  return Array.from({length: Math.max(Math.ceil(high / step) - first, 1) + 1}, (_, i) => (first + i) * step);
}

// An empty bucket has no row. Its line drops to zero there, or else breaks.
function withGaps(points, {step, gapsAreZero}) {
  const filler = gapsAreZero ? 0 : null;
  return points.flatMap((point, i) => i && point[0] - points[i - 1][0] > 1.5 * step ? [[points[i - 1][0] + step, filler], [point[0] - step, filler], point] : [point]);
}

/** A line is {name, index, earlier, points: [[milliseconds, value]]}. */
export function chart(lines, options) {
  const points = lines.flatMap((line) => line.points), times = [...new Set(points.map(([time]) => time))].sort((a, b) => a - b);
  if (!times.length) return h("p", {class: "muted"}, "This grain has no data in the period. Choose a coarser one.");
  const levels = ticks(...[Math.min, Math.max].map((pick) => points.reduce((best, [, v]) => pick(best, Number(v)), 0)));
  const [start, span] = [times[0], times.at(-1) - times[0]], {timeZone, step} = options;
  const [day, clock] = [{month: "short", day: "numeric"}, {hour: "2-digit", minute: "2-digit", ...step < 6e4 && {second: "2-digit"}}];
  const axisTime = new Intl.DateTimeFormat(undefined, {timeZone, ...span > 300 * DAY ? {year: "numeric", month: "short"} : step >= DAY || span > 6 * DAY ? day : Date.now() - start > DAY ? {...day, ...clock} : clock});
  const fullTime = new Intl.DateTimeFormat(undefined, {timeZone, year: "numeric", ...day, ...step < DAY && clock});
  const width = Math.max(280, document.querySelector("main").clientWidth - 74);
  const x = (time) => LEFT + (span ? (time - start) / span : 0.5) * (width - LEFT - RIGHT);
  const y = (v) => TOP + (levels.at(-1) - Number(v)) / (levels.at(-1) - levels[0]) * (HEIGHT - TOP - BOTTOM);
  const path = (line) => withGaps(line.points, options).map(([time, v], i, all) => v === null ? "" : `${i && all[i - 1][1] !== null ? "L" : "M"}${x(time).toFixed(1)} ${y(v).toFixed(1)}h0`).join("");

  const cursor = svg("line", {class: "cursor", y1: TOP, y2: HEIGHT - BOTTOM}), legend = h("div", {class: "legend", "aria-live": "polite"});
  let picked;
  function pick(at) {
    picked = at === undefined ? at : Math.max(0, Math.min(times.length - 1, at));
    const time = times[picked], valueOf = (line) => number(line.points.find(([t]) => t === time)?.[1]);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, time === undefined ? -10 : x(time));
    replace(legend, time !== undefined && h("strong", {}, fullTime.format(time)), lines.filter((line) => !line.earlier).map((line) => {
      const before = lines.find((other) => other.earlier && other.index === line.index);
      return h("span", {}, swatch(line.index), h("bdi", {}, line.name), time !== undefined && h("b", {}, ` ${valueOf(line)}`, before && ` (before: ${valueOf(before)})`));
    }));
  }
  const onpointermove = (event) => {
    const box = event.currentTarget.getBoundingClientRect(), at = (event.clientX - box.left) / box.width * width;
    pick(times.reduce((best, time, i) => Math.abs(x(time) - at) < Math.abs(x(times[best]) - at) ? i : best, 0));
  };
  const onkeydown = (event) => {
    const next = {ArrowLeft: (picked ?? times.length) - 1, ArrowRight: (picked ?? -1) + 1, Home: 0, End: times.length}[event.key];
    if (next === undefined) return;
    event.preventDefault();
    pick(next);
  };
  pick();
  const marks = Math.min(times.length, Math.floor(width / 150) + 1);
  return [
    svg("svg", {class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, tabindex: 0, role: "img", "data-key": "chart", "aria-label": `${options.title}. The arrow keys read its values.`,
      onpointermove, onkeydown, onpointerleave: () => pick()},
    levels.map((level) => [svg("line", {x1: LEFT, x2: width - RIGHT, y1: y(level), y2: y(level)}), svg("text", {x: LEFT - 6, y: y(level) + 4, "text-anchor": "end"}, compact(level))]),
    Array.from({length: marks}, (_, i) => {
      const time = marks === times.length ? times[i] : start + Math.round(span * i / (marks - 1) / step) * step;
      return svg("text", {x: x(time), y: HEIGHT - 5, "text-anchor": !span || i && i < marks - 1 ? "middle" : i ? "end" : "start"}, axisTime.format(time));
    }),
    lines.map((line) => svg("path", {d: path(line), class: line.earlier ? "earlier" : line.points.length === 1 && "point", stroke: colour(line.index)})), cursor),
    legend,
  ];
}
