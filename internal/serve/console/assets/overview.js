// The page of a resource that no other page fits: its neighbours in the pipeline, and its routes.
import {card, code, h, muted, table} from "./dom.js";

export async function overview(place) {
  const {reads = [], emits = [], uses = [], routes} = place.resource;
  const link = (name) => h("a", {href: place.to(name), "data-key": name}, name);
  const neighbours = [
    ...reads.map((name) => ["Reads", link(`stream/${name}`)]),
    ...emits.map((name) => ["Emits to", link(`stream/${name}`)]),
    ...uses.map((name) => ["Uses", link(name)]),
  ];
  return [
    neighbours.length > 0 && card("In the pipeline", table("Neighbours", ["Relation", "Resource"], neighbours)),
    card("HTTP API", routes.length ? table("Routes", ["Route"], routes.map((route) => [code(route)])) : muted("It has no routes.")),
  ];
}
