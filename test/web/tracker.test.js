const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const test = require("node:test");
const {browse, eventually, manifests, serve, widerow} = require("./rig.js");

const ad = (id, top) => `<div data-ad-id="${id}" data-ad-campaign="${id}-campaign" style="position:absolute;top:${top}px;width:100px;height:100px"></div>`;

test("a page view goes from a page to the publisher's cube", async (t) => {
  let server;
  const story = (_, response) => response.setHeader("Content-Type", "text/html").end(`<!doctype html><body style="margin:0;height:4000px">
    <script src="${server.url}/tracker.js" data-write-key="fragments" data-site="acme" data-category="recipes" data-author="ann"></script>
    ${ad("top", 0)}${ad("mostly-out", 960)}${ad("low", 2940)}`);
  const [allowed, other] = [await serve(t, story), await serve(t, story)];
  const publisher = fs.readFileSync(path.join(__dirname, "../../config/samples/publisher.yaml"), "utf8")
    .replace("http://localhost:3000", allowed).replace("maxDuration: 1h", "maxDuration: 1h\n  allowedLateness: 10s");
  server = await widerow(t, ...manifests("publisher", publisher), "--listen", "127.0.0.1:0");

  const page = await browse(t, {viewport: {width: 800, height: 1000}});
  await Promise.all([page.waitForEvent("requestfailed"), page.goto(`${other}/elsewhere`)]);
  await page.goto("about:blank");

  // The visitor's clock is hours slow, and moves only when the test says so.
  await page.clock.install({time: Date.now() - 3 * 36e5});
  await page.clock.pauseAt(Date.now() - 2 * 36e5);
  const observed = () => page.evaluate(() => new Promise((resolve) => new IntersectionObserver(resolve).observe(document.body)).then(() => {}));
  const hide = (hidden) => page.evaluate((value) => { // a headless tab is never hidden
    Object.defineProperty(document, "hidden", {value, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
  await Promise.all([page.waitForResponse(/batch/), page.goto(`${allowed}/recipes/soup?secret=1`)]);
  await observed();
  await page.clock.runFor(3000);
  await page.evaluate(() => Object.assign(document.querySelector("[data-ad-id=top]").dataset, {adId: "next", adCampaign: "next-campaign"}));
  await page.clock.runFor(1000);
  await page.evaluate(() => scrollTo(0, 2000));
  await observed();
  await page.context().setOffline(true);
  await page.clock.runFor(3000);
  await hide(true);
  await page.context().setOffline(false);
  await page.clock.runFor(3000);
  await hide(false);
  await page.clock.runFor(32000); // idle from the 25th second
  await page.goto("about:blank");

  const query = "/v1/cubes/audience/query?tenant=acme&metrics=pageViews,reads,engagedSeconds&by=";
  const {engagedSeconds, ...row} = await eventually(async () => ({...(await server.call(query + "url")).rows[0] ?? assert.fail("no page view yet")}));
  assert.deepEqual([row, Math.round(engagedSeconds)], [{url: "/recipes/soup", pageViews: 1, reads: 1}, 25]);
  assert.equal((await server.call(query + "category&where.category=recipes&where.author=ann&where.device=desktop")).rows.length, 1);
  const {events: [view, ...more]} = await server.call("/v1/streams/pageviews/events?tenant=acme");
  assert.deepEqual([view.closedBy, view.scrollDepth, more], ["closeWhen", 75, []]);
  assert.deepEqual(view.ads.map((a) => [a.campaign, a.visibleSeconds]), [["top-campaign", 3], ["next-campaign", 1], ["low-campaign", 35]]);
  const {events} = await server.call("/v1/streams/fragments/events?tenant=acme");
  assert.deepEqual([...new Set(events.map((e) => e.type))].sort(), ["ad", "idle", "leave", "scroll", "start"]);
  assert.deepEqual((await server.call("/v1/streams/fragments/rejects?tenant=acme")).rejects, []);
});

test("fragments have the server's time while the visitor's clock is wrong, and is set", async (t) => {
  let server;
  const site = await serve(t, (_, response) => response.setHeader("Content-Type", "text/html").end(`<script src="${server.url}/tracker.js" data-write-key="fragments"></script>`));
  server = await widerow(t, ...manifests("clocks", {"EventStream/fragments": {allowedOrigins: [site]}}), "--listen", "127.0.0.1:0");
  const page = await browse(t), began = Date.now(), clocks = [-12e4, 72e5, -365 * 864e5, 0];
  await page.addInitScript((off) => { // Playwright's own clock would also replace performance.now
    const now = Date.now;
    window.off = off;
    Date.now = () => now() + window.off;
  }, -365 * 864e5);
  await page.goto(site);
  const started = async () => (await server.call("/v1/streams/fragments/events")).events.filter((event) => event.type === "start");
  for (const [i, off] of clocks.entries()) {
    await eventually(async () => assert.equal((await started()).length, i + 1));
    await page.evaluate((off) => widerow.page({off: window.off = off}), off);
  }
  await eventually(async () => assert.equal((await started()).length, clocks.length + 1));
  for (const {type, off, timestamp} of (await server.call("/v1/streams/fragments/events")).events) {
    assert.ok(began - 2000 < new Date(timestamp) && new Date(timestamp) < Date.now() + 2000, `${type} at ${timestamp}, with a clock off by ${off}`);
  }
  assert.deepEqual((await server.call("/v1/streams/fragments/rejects")).rejects, []);
});
