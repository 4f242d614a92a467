// The frame of the console: the token, the tenant, the list of resources, and which page is shown.
import {get, token} from "./api.js";
import {card, code, empty, failure, field, form, h, input, muted, replace} from "./dom.js";
import {pageOf} from "./pages.js";
import {pipeline} from "./pipeline.js";
import {kindsOf, nameOf, Place, titleOf} from "./place.js";

const RETRY = 3000;

const [main, nav, account] = ["main", "nav", "#account"].map((selector) => document.querySelector(selector));
let turn = 0, timer, shownPath;

function useToken(secret) {
  token.set(secret);
  show();
}

function signIn(error) {
  return [
    h("h1", {}, "Sign in"),
    token.get() && failure(error),
    card(null,
      form(({secret}) => useToken(secret.trim()), "Sign in",
        field("Token", input("secret", "", {type: "password", required: true, pattern: "\\s*[ -~]+\\s*"}))),
      muted("It is kept in this tab only. For the admin token of the Backend named default, run:"),
      h("pre", {}, "kubectl get secret default-api-token -o jsonpath='{.data.token}' | base64 -d")),
  ];
}

function drawFrame(place, tenants = []) {
  const link = (path, ...text) => h("a", {href: place.to(path), "aria-current": path === place.path && "page", "data-key": path}, text);
  replace(nav, link("", "Pipeline"), kindsOf(place.resources).map((kind) => {
    const title = titleOf(kind);
    const all = place.resources.filter((r) => r.kind === kind).sort((a, b) => a.name.localeCompare(b.name));
    return h("div", {role: "group", "aria-label": title}, h("span", {"aria-hidden": "true"}, title), all.map((r) => link(nameOf(r), r.name)));
  }));
  replace(account,
    place.resources.some((r) => r.perTenant) && [
      field("Tenant", input("tenant", place.tenant, {list: "tenants", size: 12, onchange: (event) => place.go({tenant: event.target.value})})),
      h("datalist", {id: "tenants"}, tenants.map((value) => h("option", {value}))),
    ],
    token.get() && h("button", {type: "button", onclick: () => useToken()}, "Sign out"));
}

async function content(place) {
  const {resource} = place;
  if (!place.path) return pipeline(place);
  if (!resource) return empty(`There is no ${place.path}`, "It may have been removed, or the token may not cover it. Pick a resource from the list.");
  const heading = h("h1", {}, resource.name, " ", h("small", {}, titleOf(resource.kind)));
  if (resource.error) return [heading, failure({title: "It cannot be served", message: resource.error})];
  if (resource.perTenant && !place.tenant) {
    return [heading, empty("Choose a tenant", "This data is kept apart by tenant. Under Tenant, above, type a value of the stream's ", code("tenantField"), ".")];
  }
  return [heading, await pageOf(resource)(place).catch(failure)];
}

async function show() {
  const mine = ++turn;
  clearTimeout(timer);
  main.setAttribute("aria-busy", "true");
  let place, page;
  try {
    const catalog = await get("/v1/resources", {state: false});
    if (mine !== turn) return;
    place = new Place(catalog);
    drawFrame(place, catalog.tenants);
    page = await content(place);
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 401) [nav, account].forEach((part) => replace(part));
    else timer = setTimeout(show, RETRY);
    page = error.status === 401 ? signIn(error) : [failure(error), muted("Trying again…")];
  }
  if (mine !== turn) return;
  replace(main, page);
  main.removeAttribute("aria-busy");
  document.title = `${place?.path || (place ? "Pipeline" : "Console")} · Widerow`;
  if (shownPath !== undefined && (place?.path !== shownPath || document.activeElement === document.body)) main.focus({preventScroll: true});
  if (place?.path !== shownPath) scrollTo(0, 0);
  shownPath = place?.path ?? null;
}

document.querySelector("#skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", show);
show();
