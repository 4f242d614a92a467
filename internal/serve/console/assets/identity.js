// An id's cluster in an identity graph.
import {segment} from "./api.js";
import {card, empty, failure, field, form, h, input, muted, select, swatch, table} from "./dom.js";
import {count, instant, value} from "./format.js";
import {network} from "./network.js";

const MOST_NODES = 150;

const read = (event, path) => event[path] ?? path.split(".").reduce((inner, name) => inner?.[name], event);

async function suggestions(place) {
  const {reads: [input], outline: {right}} = place.resource;
  const found = (await place.samples(input, 50)).map((event) => read(event, right.field ?? right.name)).filter((id) => id != null && typeof id !== "object");
  const ids = [...new Set(found.map(String))].slice(0, 12);
  return ids.length
    ? card("Seen lately", h("div", {class: "actions"}, ids.map((id) => h("a", {class: "chip", href: place.with({side: right.name, id})}, value(id)))))
    : empty("Look up an id", `Type one above. Each event of stream/${input} that has both ids links them.`);
}

async function cluster(place, sides, side, id) {
  const {nodes, edges, hubs, truncated} = await place.ask(`${segment(side)}${segment(id)}/cluster`, {maxNodes: MOST_NODES});
  if (!edges.length && !hubs.length && !truncated) {
    return empty("This id is linked to no other", "Check its side and its spelling, as case matters. A blocked or erased id has no links.");
  }
  const key = (node) => `${node.side}/${node.id}`, index = new Map(nodes.map((node, i) => [key(node), i]));
  const link = (node) => h("a", {href: place.with(node)}, value(node.id));
  const pick = ({side, id}) => ({side, id});
  return [
    card(`A cluster of ${count(nodes.length, "id")}`,
      truncated && h("p", {class: "warning"}, `This is a part of it: it has more than ${MOST_NODES} ids, or the id is a hub, which joins no one.`),
      network("Cluster",
        nodes.map((n) => ({name: n.id, href: place.with(pick(n)), index: sides.indexOf(n.side), marked: n.side === side && n.id === id})),
        edges.map((e) => ({from: index.get(key(e.left)), to: index.get(key(e.right)), title: `Last seen ${instant(e.lastSeen)}`}))),
      h("div", {class: "legend"}, sides.map((name, i) => h("span", {}, swatch(i), name))),
      hubs.length > 0 && muted("Left out as hubs: ", hubs.map((hub) => [link(pick(hub)), " "]))),
    card("Links", table("Links", [...sides, "First seen", "Last seen"], edges.map((e) => [link(e.left), link(e.right), instant(e.firstSeen), instant(e.lastSeen)]))),
  ];
}

export async function identity(place) {
  const {left, right} = place.resource.outline, sides = [left.name, right.name];
  const [side, id] = [place.state.get("side") ?? left.name, place.state.get("id")];
  return [
    card(null, form((chosen) => place.go(chosen), "Look up", field("Side", select("side", sides, side)), field("Id", input("id", id)))),
    await (id ? cluster(place, sides, side, id) : suggestions(place)).catch(failure),
  ];
}
