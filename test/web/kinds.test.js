const assert = require("node:assert/strict");
const test = require("node:test");
const {browse, eventually, manifests, shoot, widerow} = require("./rig.js");

const SHOP = {
  "EventStream/sales": {}, "EventStream/alerts": {},
  "CubeDefinition/sales": {input: {streamRef: {name: "sales"}}, workers: {flushInterval: "100ms"}, dimensions: [{name: "shop"}], metrics: [{name: "amount", type: "sum"}]},
};
const DETECTOR = {
  kind: "detector", name: "fraud", path: "/v1/detectors/fraud", perTenant: false, routes: ["GET /v1/detectors/fraud/scores/{id}"],
  reads: ["sales"], emits: ["alerts"], uses: ["funnel/sales"], outline: {}, state: {lagEvents: 7, lagSeconds: 2, rejectedEvents: 3, lostEvents: 0},
};

test("a kind that the console does not know is drawn, and gets a page by what it offers", async (t) => {
  const server = await widerow(t, ...manifests("kinds", SHOP), "--listen", "127.0.0.1:0");
  await server.send("sales", [{timestamp: new Date().toISOString(), shop: "north", amount: 12}]);
  const {resources} = await server.call("/v1/resources");
  const renamed = resources.map((r) => r.kind === "cube" ? {...r, kind: "funnel"} : r);
  const page = await browse(t);
  const main = page.locator("main");
  const shows = (locator, texts) => eventually(async () => assert.deepEqual(await locator.allTextContents(), texts));
  await page.route("**/v1/resources?*", (route) => route.fulfill({json: {resources: [...renamed, DETECTOR]}}));

  await page.goto(server.url);
  await shows(main.locator(".node.detector text"), ["Detector", "fraud", "lag 7, 2 s", "3 rejected"]);
  assert.equal(await main.locator(".pipeline > path").count(), 4);
  await shows(page.locator("nav [role=group] > span"), ["Stream", "Detector", "Funnel"]);
  await shoot(page, "unknown-pipeline");

  await main.locator(".node.detector").click();
  await shows(main.locator("td"), ["Reads", "stream/sales", "Emits to", "stream/alerts", "Uses", "funnel/sales", "GET /v1/detectors/fraud/scores/{id}"]);
  await shoot(page, "unknown-overview");

  await main.getByRole("link", {name: "funnel/sales"}).click();
  await shows(main.locator("td"), ["north", "12"]);
});
