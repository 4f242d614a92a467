// A document store's list, and a document with the source of each field.
import {segment} from "./api.js";
import {card, code, empty, failure, field, form, h, input, muted, swatch, table} from "./dom.js";
import {anything, instant, json, pairs, value} from "./format.js";

async function list(place) {
  const {documents, cursor} = await place.ask("", {limit: 50, cursor: place.state.get("cursor")});
  if (!documents.length && !cursor) {
    return empty("No documents here", "Write a source's part of one with ", code(`PUT ${place.resource.path}/ID/sources/SOURCE`), ".");
  }
  return card("Documents",
    table("Documents", ["Id", "Fields"], documents.map((d) => [h("a", {href: place.with({id: d.id, cursor: null})}, value(d.id)), pairs(Object.fromEntries(Object.entries(d.document).slice(0, 6)))])),
    cursor && h("p", {}, h("a", {href: place.with({cursor})}, "Next page")));
}

// Provenance has an entry for each field, or for each member where an object is merged member by member.
function fieldsOf(object, provenance, prefix = "") {
  return Object.entries(object).flatMap(([name, v]) => Object.hasOwn(provenance, prefix + name) || v === null || typeof v !== "object"
    ? [[prefix + name, v, provenance[prefix + name]]]
    : fieldsOf(v, provenance, `${prefix}${name}.`));
}

async function one(place, id) {
  const {document, provenance, sources} = await place.ask(segment(id));
  const names = Object.keys(sources), tag = (name) => h("span", {class: "tag"}, swatch(names.indexOf(name)), name);
  return [
    card(value(id), table("Fields", ["Field", "Value", "From", "Known since"], fieldsOf(document, provenance).map(([name, v, from]) => [
      value(name), anything(v), from && (from.sources ?? [from.source]).map(tag), from?.time && instant(from.time),
    ]))),
    h("div", {class: "columns"}, Object.entries(sources).map(([name, {state, time, part}]) => card(tag(name), muted(state, time && `, ${instant(time)}`), part && h("pre", {}, json(part, 2))))),
  ];
}

export async function documents(place) {
  const id = place.state.get("id");
  return [
    card(null, form((chosen) => place.go(chosen), "Look up", field("Document id", input("id", id)))),
    await (id ? one(place, id) : list(place)).catch(failure),
  ];
}
