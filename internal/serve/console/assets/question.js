// Turns what is chosen in the explorer into queries.
import {problem} from "./api.js";

const UNITS = {ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5};
const CUBE_GRAINS = {hour: UNITS.h, day: UNITS.d, week: 7 * UNITS.d, month: 30.44 * UNITS.d};
const SERIES_GRAINS = ["1s", "10s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "30d"];
const MOST_POINTS = 400;

const lengthOf = (text) => CUBE_GRAINS[text] ?? [...text.matchAll(/([\d.]+)(ms|[smhd])/g)].reduce((sum, [, n, unit]) => sum + n * UNITS[unit], 0);

export class Question {
  constructor(place) {
    const {state, resource: {outline}} = place;
    const list = (name) => state.get(name)?.split(",");
    this.place = place;
    this.outline = outline;
    this.hasCalendarGrains = !outline.resolutions;
    this.dimensions = [...outline.dimensions ?? [], ...outline.lookups ?? []].map((d) => d.name);
    this.metrics = outline.metrics.map((m) => m.name);
    this.filters = state.getAll("where").map(Question.parseFilter);
    const filtered = (name) => this.filters.some((f) => f.dimension === name && f.operator === "=");
    this.required = (outline.dimensions ?? []).filter((d) => d.required && !filtered(d.name)).map((d) => d.name);
    const chosen = list("by") ?? (this.required.length ? [] : this.dimensions.filter((d) => this.allows([d])).slice(0, 1));
    this.by = [...new Set([...this.required, ...chosen.filter((d) => d !== "-")])];
    this.metric = state.get("metric") ?? this.metrics[0];
    this.order = state.get("order") ?? `-${this.metric}`;
    this.limit = Number(state.get("limit") ?? 50);
    this.from = state.get("from");
    this.to = state.get("to");
    this.compare = state.has("compare");
    const steps = (outline.resolutions ?? []).map((r) => r.step);
    const fits = (grain) => steps.some((step) => lengthOf(grain) % lengthOf(step) === 0);
    this.grains = this.hasCalendarGrains ? Object.keys(CUBE_GRAINS) : [...new Set([...SERIES_GRAINS.filter(fits), ...steps])].sort((a, b) => lengthOf(a) - lengthOf(b));
  }

  // A filter is written "device=phone", "device!=phone" or "url^=/news". With nothing from the = on, its value is null.
  static parseFilter(text) {
    const [, dimension, sign, value] = text.match(/^([^=!^]*)([!^]?)(?:=(.*))?/s);
    return {text, dimension, operator: `${sign}=`, value: value ?? null};
  }

  static writeFilter(dimension, operator, value) {
    return value === null ? dimension + operator.slice(0, -1) : dimension + operator + value;
  }

  /** Whether some grouping has these dimensions, with those that are filtered or required. */
  allows(dimensions) {
    const stored = (name) => this.outline.lookups?.find((l) => l.name === name)?.dimension ?? name;
    const needed = [...dimensions, ...this.required, ...this.filters.map((f) => f.dimension)].map(stored);
    return this.outline.groupings?.some((g) => needed.every((d) => g.dimensions?.includes(d))) ?? true;
  }

  /** The filters, narrowed to the values that some rows have. */
  where(rows) {
    const where = Object.create(null);
    for (const {dimension, operator, value} of this.filters) {
      const condition = where[dimension] ??= {};
      if (operator === "^=") condition.prefix = value;
      else (operator === "=" ? condition.in ??= [] : (condition.not ??= {in: []}).in).push(value);
    }
    for (const dimension of rows ? this.by : []) where[dimension] = {in: [...new Set(rows.map((row) => row[dimension]))]};
    return where;
  }

  body(more) {
    return {where: this.where(), ...this.from && {from: this.from}, ...this.to && {to: this.to}, ...more};
  }

  ask(more) {
    return this.place.ask("/query", {}, this.body(more));
  }

  key(row) {
    return JSON.stringify(this.by.map((dimension) => row[dimension]));
  }

  /** The grain that was chosen, or else the finest that gives a readable chart of the period. */
  async grain({from, to}) {
    if (this.place.state.has("grain")) return this.place.state.get("grain");
    let [start, end] = [Date.parse(from), to ? Date.parse(to) : Date.now()];
    if (!from) {
      const coarse = this.hasCalendarGrains ? "day" : this.grains.find((grain) => lengthOf(grain) >= UNITS.d) ?? this.grains.at(-1);
      const {rows} = await this.ask({grain: coarse, by: this.required, metrics: [this.metric]});
      if (!rows.length) return coarse;
      [start, end] = [Date.parse(rows[0].time), Date.parse(rows.at(-1).time) + lengthOf(coarse)];
    }
    return this.grains.find((grain) => (end - start) / lengthOf(grain) <= MOST_POINTS) ?? this.grains.at(-1);
  }

  /** The period that ends where an answer's begins, and is as long. An open end counts as the end of the present bucket. */
  before({from, to}) {
    if (!from) throw problem("There is no period before all time", "Choose a period, or turn the comparison off.");
    const start = Date.parse(from), step = lengthOf(this.grains[0]);
    const length = to ? Date.parse(to) - start : Math.ceil((Date.now() - start) / step) * step;
    return {from: new Date(start - length).toISOString(), to: from};
  }

  /** Whether a grain's buckets are dates, which differ in length. */
  static isCalendar(grain) {
    return CUBE_GRAINS[grain] >= UNITS.d;
  }

  /** A bucket's start, moved by so many buckets. */
  static move(time, buckets, grain) {
    if (!Question.isCalendar(grain)) return new Date(Date.parse(time) + buckets * lengthOf(grain)).toISOString();
    const date = new Date(time.slice(0, 10));
    if (grain === "month") date.setUTCMonth(date.getUTCMonth() + buckets);
    else date.setUTCDate(date.getUTCDate() + buckets * lengthOf(grain) / UNITS.d);
    return date.toISOString().slice(0, 10);
  }

  static bucketsIn({from, to}, grain) {
    return to ? Math.round((Date.parse(to) - Date.parse(from)) / lengthOf(grain)) : Math.ceil((Date.now() - Date.parse(from)) / lengthOf(grain));
  }
}

export {lengthOf};
