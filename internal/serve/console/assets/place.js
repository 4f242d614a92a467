// A place is a page with all that is chosen on it. It is kept in the address, so any view can be shared.
import {get} from "./api.js";

export class Place {
  constructor(catalog) {
    this.path = location.hash.match(/^#?\/?([^?]*)/)[1];
    this.resources = catalog.resources;
    this.resource = this.find(this.path);
    this.tenant = this.state.get("tenant") ?? catalog.tenants?.[0] ?? "";
  }

  /** It is read afresh, so that a choice made while the last one is loading adds to it. */
  get state() {
    return new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
  }

  find(name) {
    return this.resources.find((r) => `${r.kind}/${r.name}` === name);
  }

  /** The address of this page with some changes. A list repeats its name, and an empty value removes it. */
  with(changes) {
    const {state} = this;
    for (const [name, values] of Object.entries(changes)) {
      state.delete(name);
      for (const value of [values].flat()) if (value) state.append(name, value);
    }
    return `#/${this.path}${state.size ? "?" : ""}${state}`;
  }

  /** The address of another page, for the same tenant. */
  to(path, state = {}) {
    const query = new URLSearchParams({...this.tenant && {tenant: this.tenant}, ...state});
    return `#/${path}${query.size ? "?" : ""}${query}`;
  }

  go(changes) {
    const before = location.href;
    location.hash = this.with(changes);
    if (location.href === before) dispatchEvent(new HashChangeEvent("hashchange")); // asking again shows what is new
  }

  /** The parameters that every read of a resource needs. */
  scope(resource = this.resource) {
    return resource.perTenant ? {tenant: this.tenant} : {};
  }

  ask(path, parameters, body) {
    return get(this.resource.path + path, {...this.scope(), ...parameters}, body);
  }

  /** A stream's latest events, newest first, to suggest ids from. There are none if the token may not read them. */
  async samples(streamName, limit) {
    const stream = this.find(`stream/${streamName}`);
    const answer = stream && await get(`${stream.path}/events`, {...this.scope(stream), limit}).catch(() => {});
    return answer?.events.reverse() ?? [];
  }
}

// A kind needs no entry here. Without one it goes by its own name, and is listed last.
const TITLES = new Map(Object.entries({
  stream: "Stream", session: "Session assembler", cube: "Cube", series: "Time series",
  attribution: "Attribution model", graph: "Identity graph", document: "Document store", trace: "Trace store",
}));

export const titleOf = (kind) => TITLES.get(kind) ?? kind[0].toUpperCase() + kind.slice(1);

/** The kinds that some resource has, in the order in which they are listed. */
export function kindsOf(resources) {
  const present = resources.map((r) => r.kind).sort();
  const titled = [...TITLES.keys()].filter((kind) => present.includes(kind));
  return [...new Set([...titled, ...present])];
}

export const nameOf = (resource) => `${resource.kind}/${resource.name}`;
