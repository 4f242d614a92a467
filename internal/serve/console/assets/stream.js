// A stream's latest events and rejects, and an assembler's latest sessions.
import {card, code, empty, h, muted, table} from "./dom.js";
import {cut, instant, json} from "./format.js";
import {live} from "./live.js";

const LIMIT = 20, EVERY = 3000;

const folded = (summary, whole, key) => h("details", {}, h("summary", {"data-key": key}, code(cut(summary, 160))), h("pre", {}, whole));
const listed = (events) => events.map((event, i) => folded(json(event), json(event, 2), `event ${i}`));

export function stream(place) {
  return live(EVERY, async () => {
    const [{events}, {rejects}] = await Promise.all(["/events", "/rejects"].map((path) => place.ask(path, {limit: LIMIT})));
    return [
      card("Latest rejects", rejects.length
        ? table("Rejects", ["Time", "Rejected by", "Reason", "Event"], rejects.reverse().map((r, i) => {
          const text = r.event ?? r.eventBase64 ?? "";
          return [instant(r.time), r.workload ?? "the API", r.reason, folded(cut(text, 40), text, `reject ${i}`)];
        }))
        : muted("None.")),
      card("Latest events", events.length
        ? listed(events.reverse())
        : empty("No events yet", "Send some with ", code(`widerow send ${place.resource.name} FILE`), place.resource.perTenant && ", or check the tenant", ".")),
    ];
  });
}

export function assembler(place) {
  const {reads: [input], emits: [output]} = place.resource;
  const link = (name) => h("a", {href: place.to(`stream/${name}`), "data-key": name}, name);
  return live(EVERY, async () => {
    const sessions = await place.samples(output, LIMIT);
    return card("Latest sessions", muted("It joins the fragments of ", link(input), ", and emits each session to ", link(output), "."), sessions.length
      ? listed(sessions)
      : empty("No sessions to show", "A session is emitted some time after it closes. Reading them takes a token with the scope ", code("readRaw"), " for that stream."));
  });
}
