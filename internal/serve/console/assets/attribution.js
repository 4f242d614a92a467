// A conversion's path, with each model's credit for each touch.
import {segment} from "./api.js";
import {bar, card, code, empty, failure, field, form, h, input, muted, table, warnings} from "./dom.js";
import {anything, duration, instant, json, number, pairs, percent, value} from "./format.js";

const MOST_TOUCHES = 500;

async function latest(place) {
  const [output] = place.resource.emits, credits = await place.samples(output, 1000);
  const conversions = [...Map.groupBy(credits, (c) => c.id.slice(0, 32))].slice(0, 20);
  if (!conversions.length) {
    return empty("No credited conversions to list", "One is credited its ", code("settleDelay"), ` after it arrives. Type its id above, or check the tenant, and that the token may read stream/${output}.`);
  }
  return card("Credited lately", table("Conversions", ["Conversion", "Time", "Visitor", "Attributed"], conversions.map(([id, all]) => [
    h("a", {href: place.with({id, match: null})}, anything(all[0].conversionId ?? id)), instant(all[0].timestamp), anything(all[0].visitor), all.some((c) => c.attributed) ? "yes" : "no",
  ])));
}

// A credit names its touch by time and fields. Of several touches that are alike, each takes one.
function creditsOf(touches, credits) {
  const key = (t) => `${t.touchTime} ${json(Object.entries(t.touch ?? {}).sort())}`;
  const waiting = Map.groupBy(credits.filter((c) => c.attributed), key);
  return touches.map((touch) => waiting.get(key(touch))?.shift());
}

const share = (credit, index) => credit ? [percent(credit.credit), credit.value != null && h("span", {class: "change"}, number(credit.value)), bar(credit.credit, index)] : "–";

async function path(place, id) {
  const match = Number(place.state.get("match") ?? 1);
  const {conversion, touches, credits, matches, warnings: notes} = await place.ask(`/conversions${segment(id)}`, {match});
  const models = [...Map.groupBy(credits, (c) => c.model)].map(([name, own]) => ({name, byTouch: creditsOf(touches, own), none: own.find((c) => !c.attributed)}));
  const rows = touches.map((t, i) => [
    h("span", {title: instant(t.touchTime)}, duration(1000 * (Date.parse(conversion.timestamp) - Date.parse(t.touchTime)))),
    value(t.visitor), pairs(t.touch), ...models.map((m, index) => share(m.byTouch[i], index)),
  ]).slice(-MOST_TOUCHES).reverse();
  if (models.some((m) => m.none)) rows.push(["", "", "No eligible touch", ...models.map((m, index) => share(m.none, index))]);
  return [
    warnings(notes),
    card("Conversion", pairs({time: instant(conversion.timestamp), visitor: conversion.visitor, value: conversion.value}),
      h("details", {}, h("summary", {}, "Its event"), h("pre", {}, json(conversion.event, 2))),
      matches > 1 && muted(`This is number ${match} of ${matches} with that id. `, h("a", {href: place.with({match: String(match % matches + 1)})}, "Next")),
      !conversion.settled && h("p", {class: "warning"}, `It is not yet credited. It is due at ${instant(conversion.dueAt)}`, conversion.waitingFor && `, and waits for ${conversion.waitingFor}`, ".")),
    card("Its path, the latest touch first",
      touches.length > MOST_TOUCHES && muted(`These are ${MOST_TOUCHES} of ${number(touches.length)} touches.`),
      table("Path", ["Before", "Visitor", "Touch", ...models.map(({name}) => ({name, numeric: true}))], rows)),
  ];
}

export async function attribution(place) {
  const id = place.state.get("id");
  return [
    card(null, form((chosen) => place.go({...chosen, match: null}), "Look up", field("Conversion id", input("id", id, {size: 34})))),
    await (id ? path(place, id) : latest(place)).catch(failure),
  ];
}
