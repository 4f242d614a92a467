const assert = require("node:assert/strict");
const fs = require("node:fs");
const test = require("node:test");
const {browse, eventually, manifests, serve, widerow} = require("./rig.js");

const LIBRARY = fs.readFileSync(require.resolve("@segment/analytics-next/dist/umd/index.js"));
const MINUTE = 6e4, CLOCKS = {right: 0, slow: -2 * MINUTE, fast: 120 * MINUTE, "last-year": -365 * 24 * 60 * MINUTE};
const input = {streamRef: {name: "app"}}, workers = {flushInterval: "100ms"};

async function shop(t, name) {
  const site = await serve(t, (request, response) => request.url === "/analytics.js"
    ? response.setHeader("Content-Type", "text/javascript; charset=utf-8").end(LIBRARY)
    : response.setHeader("Content-Type", "text/html").end(`<!doctype html><script src="/analytics.js"></script>`));
  const declare = (stream) => manifests(name, {
    "EventStream/app": {allowedOrigins: [site], keyField: "anonymousId", partitions: 1, ...stream}, "EventStream/visits": {},
    "CubeDefinition/calls": {input, workers, dimensions: [{name: "type"}], metrics: [{name: "calls", type: "count"}, {name: "revenue", type: "sum", field: "properties.revenue"}]},
    "SessionAssembler/visits": {input, workers, outputRef: {name: "visits"}, inactivityGap: "5s", allowedLateness: "5s", fields: [{name: "calls", type: "count"}, {name: "userId", type: "last"}]},
  });
  const server = await widerow(t, ...declare({}), "--listen", "127.0.0.1:0"), page = await browse(t);
  const open = async (options) => {
    await page.goto(site);
    await page.evaluate(async ([cdnURL, options]) => {
      [window.analytics] = await AnalyticsNext.AnalyticsBrowser.load({writeKey: "app", cdnURL}, options);
    }, [server.url, options]);
  };
  const calls = async () => {
    await server.send("app", "");
    return (await server.call("/v1/cubes/calls/query?from=now-5m&to=now%2B5m&by=type&order=type")).rows.map((row) => `${row.type} ${row.calls} ${row.revenue ?? 0}`);
  };
  return {server, page, declare, open, calls};
}

test("analytics.js counts now and has its session, whatever the visitor's clock says", async (t) => {
  const {server, page, open, calls} = await shop(t, "clocks");
  for (const [visitor, off] of Object.entries(CLOCKS)) {
    await page.clock.setSystemTime(Date.now() + off);
    await open();
    await page.evaluate(async (visitor) => {
      analytics.reset();
      await Promise.all([analytics.identify(visitor), analytics.page(), analytics.track("Order Completed", {revenue: 60})]);
    }, visitor);
  }
  assert.deepEqual(await calls(), ["identify 4 0", "page 4 0", "track 4 240"]);
  for (const {userId, timestamp, originalTimestamp} of (await server.call("/v1/streams/app/events")).events) {
    assert.ok(Math.abs(new Date(originalTimestamp) - new Date(timestamp) - CLOCKS[userId]) < 10000, `${userId}: ${originalTimestamp} became ${timestamp}`);
  }
  await eventually(async () => assert.deepEqual(
    (await server.call("/v1/streams/visits/events")).events.map((visit) => `${visit.userId} ${visit.calls}`).sort(), ["fast 3", "last-year 3", "right 3", "slow 3"]));
  assert.deepEqual((await server.call("/v1/streams/app/rejects")).rejects, []);
});

for (const strategy of ["standard", "batching"]) {
  test(`analytics.js counts each call once through a 503 and a lost answer: ${strategy}`, async (t) => {
    const {server, page, declare, open, calls} = await shop(t, strategy), paths = new Set();
    const answered = (status) => page.waitForResponse((response) => response.status() === status && response.request().method() === "POST");
    page.on("request", (request) => request.url().startsWith(server.url) && paths.add(new URL(request.url()).pathname));
    await page.clock.install({time: Date.now() + CLOCKS["last-year"]});
    await open({integrations: {"Segment.io": {deliveryStrategy: {strategy, config: {timeout: 100}}}}});

    declare({suspend: true});
    await eventually(() => assert.match(server.output, /reloaded/));
    await Promise.all([answered(503), page.evaluate(() => void analytics.track("Order Completed", {revenue: 60}))]);
    const retried = answered(200);
    declare({});
    assert.ok(await (await retried).request().headerValue("X-Retry-Count") >= 1);

    await page.route(`${server.url}/v1/*`, (route) => route.fetch().then(() => route.abort()), {times: 1});
    await Promise.all([answered(200), page.evaluate(() => void analytics.track("Order Completed", {revenue: 7}))]);
    assert.equal((await server.call("/v1/resources")).resources.find((r) => r.name === "app").volume.events, 3, "the stream holds the repeat");
    assert.deepEqual(await calls(), ["track 2 67"]);

    await page.clock.runFor(MINUTE); // by when the library would have reported on itself
    assert.deepEqual([...paths], ["/v1/projects/app/settings", strategy === "batching" ? "/v1/b" : "/v1/t"]);
  });
}
