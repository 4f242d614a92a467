const assert = require("node:assert/strict");
const {once} = require("node:events");
const fs = require("node:fs");
const test = require("node:test");
const {browse, eventually, shoot, widerow} = require("./rig.js");

test("the demo fills every page of the console, moves, and stops cleanly", async (t) => {
  const demo = await widerow(t, "demo");
  await eventually(() => assert.match(demo.output, /recipes[^]*Spoke Cycles[^]*The rest is in the console/));
  const figures = async () => [
    (await demo.call("/v1/cubes/audience/query?tenant=acme")).rows[0].pageViews,
    (await demo.call("/v1/cubes/revenue/query?where.model=decay")).rows[0].revenue,
    (await demo.call("/v1/traces/platform/api/v2/traces?limit=1"))[0][0].timestamp,
  ];
  const before = await figures(), page = await browse(t), main = page.locator("main"), addresses = [];
  const link = (name) => main.getByRole("link", {name}).first();
  const seen = async (name, sign) => {
    await sign.first().waitFor();
    assert.deepEqual(await main.getByRole("alert").allTextContents(), []);
    addresses.push([name, page.url(), sign]);
    await shoot(page, name);
  };
  const open = async (resource) => {
    await page.goto(`${demo.url}/#/`);
    await link(`${resource}:`).click();
  };

  await page.goto(demo.url);
  await seen("pipeline", link(/stream\/fragments: .* events, .*\/s, 0 rejected/));
  assert.equal(await main.locator(".node").count(), 14);
  await open("cube/audience");
  await main.getByLabel("Period").first().selectOption("now-3d");
  await main.getByLabel("Compare").click();
  await seen("cube", main.locator(".chart .earlier"));
  await open("series/traffic");
  await seen("series", link("recipes"));
  await open("cube/revenue");
  await main.getByRole("button", {name: "advertiser"}).click();
  await seen("revenue", link("Spoke Cycles"));
  await open("attribution/ads");
  await main.getByRole("row", {name: /yes$/}).first().getByRole("link").click();
  await seen("conversion", main.getByRole("columnheader", {name: "by-attention"}));
  assert.ok(await main.getByRole("cell", {name: /^100%/}).count() >= 1, "the last touch has all of one model's credit");
  await open("graph/people");
  await link(/^customerId-/).click();
  await seen("cluster", main.locator(".network .marked"));
  await open("document/campaigns");
  await link("spring-sale").click();
  await seen("document", main.getByRole("row", {name: /status live adserver/}));
  await open("archive/purchases");
  await seen("archive", main.getByText("GET /v1/archives/purchases/days"));
  await open("session/pageviews");
  await seen("sessions", main.locator("summary").getByText("tenant"));
  await open("trace/platform");
  await seen("traces", link("payments"));
  await link("payments").click();
  await page.waitForURL(/serviceName=payments/);
  await link("post /checkout").click();
  await main.getByText("charge").click();
  await seen("waterfall", main.locator(".span"));
  assert.deepEqual(await main.locator(".who bdi:first-of-type:not(.muted *)").allTextContents(), ["gateway", "checkout", "profiles", "database", "payments", "database"]);

  await page.setViewportSize({width: 360, height: 740});
  await page.emulateMedia({colorScheme: "dark"});
  for (const [name, address, sign] of addresses) {
    await page.goto("about:blank");
    await page.goto(address);
    await sign.first().waitFor();
    await shoot(page, `narrow-${name}`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, name);
  }

  await eventually(async () => (await figures()).forEach((figure, i) => assert.ok(figure > before[i], `figure ${i} stands still`)));
  demo.child.kill("SIGINT");
  assert.deepEqual(await once(demo.child, "exit"), [0, null]);
  assert.doesNotMatch(demo.output, /WARN|widerow:/);
  assert.deepEqual(fs.readdirSync("."), []);
});
