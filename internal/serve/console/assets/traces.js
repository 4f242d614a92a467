// Trace search, and the graph of services.
import {bar, card, code, empty, failure, field, form, h, input, muted, select, table} from "./dom.js";
import {count, duration, instant, number, value} from "./format.js";
import {network} from "./network.js";
import {extent, failed, rootOf, serviceOf, waterfall} from "./waterfall.js";

const LOOKBACKS = [["900000", "15 minutes"], ["3600000", "Hour"], ["86400000", "Day"], ["604800000", "Week"]];
const MOST_CALLS = 300;

function results(place, found) {
  if (!found.length) {
    return empty("No traces match", "Look further back or drop a condition. To send spans, set ", code(`OTEL_EXPORTER_OTLP_ENDPOINT=${new URL(`.${place.resource.path}`, location)}`), ".");
  }
  const longest = Math.max(...found.map((spans) => extent(spans).length));
  return card("Latest traces", table("Traces", ["Trace", "Service", "Started", {name: "Spans", numeric: true}, {name: "Duration", numeric: true}], found.map((spans) => {
    const root = rootOf(spans), {start, length} = extent(spans);
    return [
      [h("a", {href: place.with({id: root.traceId})}, value(root.name ?? root.traceId)), spans.some(failed) && h("span", {class: "change down"}, "error")],
      value(serviceOf(root)), instant(start / 1000), number(spans.length), [duration(length), bar(length / longest)],
    ];
  })));
}

function services(place, all, chosen) {
  const calls = all.sort((a, b) => b.callCount - a.callCount).slice(0, MOST_CALLS), names = [...new Set(calls.flatMap((c) => [c.parent, c.child]))].sort();
  if (!calls.length) return card("Services", muted("No service has called another in this period."));
  return card("Services",
    network("Service graph",
      names.map((name, index) => ({name, index, href: place.with({serviceName: name, spanName: null}), marked: name === chosen})),
      calls.map((c) => ({
        from: names.indexOf(c.parent), to: names.indexOf(c.child), weight: c.callCount / calls[0].callCount, bad: c.errorCount > 0,
        title: `${count(c.callCount, "call")}, ${count(c.errorCount ?? 0, "error")}`,
      })), true),
    muted("A thicker line has more calls, and a red one has errors.", all.length > MOST_CALLS && ` These are the ${MOST_CALLS} busiest.`),
    h("details", {}, h("summary", {}, "As a table"), table("Calls", ["Caller", "Called", {name: "Calls", numeric: true}, {name: "Errors", numeric: true}],
      calls.map((c) => [value(c.parent), value(c.child), number(c.callCount), number(c.errorCount ?? 0)]))));
}

export async function traces(place) {
  const {id, serviceName, spanName, annotationQuery, minMs, lookback = "3600000"} = Object.fromEntries(place.state);
  const ask = (path, parameters) => place.ask(`/api/v2/${path}`, parameters);
  if (id) return [h("p", {}, h("a", {href: place.with({id: null})}, "← Search")), await ask(`trace/${encodeURIComponent(id)}`).then(waterfall, failure)];
  const [names, spans, found, graph] = await Promise.all([
    ask("services"), serviceName ? ask("spans", {serviceName}) : [],
    ask("traces", {serviceName, spanName, annotationQuery, lookback, minDuration: minMs && Math.round(1000 * minMs), limit: 15}).then((all) => results(place, all), failure),
    ask("dependencies", {endTs: Date.now(), lookback}).then((calls) => services(place, calls, serviceName), failure),
  ]);
  return [
    card(null, form((chosen) => place.go({...chosen, id: chosen.id.trim().toLowerCase()}), "Search",
      field("Service", select("serviceName", [["", "Any"], ...names], serviceName, {onchange: (event) => place.go({serviceName: event.target.value, spanName: null})})),
      field("Span", select("spanName", [["", "Any"], ...spans], spanName)),
      field("Tags", input("annotationQuery", annotationQuery, {placeholder: "error and host=web-1"})),
      field("At least, in ms", input("minMs", minMs, {type: "number", min: 0, step: "any"})),
      field("In the last", select("lookback", LOOKBACKS, lookback)),
      field("Or a trace id", input("id", "")))),
    h("div", {class: "columns wide"}, found, graph),
  ];
}
