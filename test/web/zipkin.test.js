const assert = require("node:assert/strict");
const {spawn} = require("node:child_process");
const {once} = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const test = require("node:test");
const {browse, eventually, manifests, shoot, widerow} = require("./rig.js");

const {WIDEROW_TEST_CADDY: CADDY, WIDEROW_TEST_JAVA: JAVA, WIDEROW_TEST_ZIPKIN_JAR: JAR} = process.env;
const MANUAL = fs.readFileSync(path.join(__dirname, "../../docs/traces.md"), "utf8").split("## The Zipkin UI")[1];
const block = (language) => MANUAL.match(new RegExp("```" + language + "\n([^]*?)```"))[1];

async function freeAddress() {
  const listener = net.createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const address = `127.0.0.1:${listener.address().port}`;
  await once(listener.close(), "close");
  return address;
}

/** Follows the manual, with other ports, and returns the UI's address. */
async function followManual(t, server) {
  const address = await freeAddress(), home = process.cwd();
  fs.writeFileSync("Caddyfile", block("caddyfile").replace("127.0.0.1:9411", address).replace("127.0.0.1:8080", new URL(server.url).host));
  fs.symlinkSync(JAR, path.basename(JAR));
  const PATH = [path.dirname(CADDY), path.dirname(fs.realpathSync(JAVA)), process.env.PATH].join(path.delimiter);
  const env = {...process.env, PATH, HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home};
  const caddy = spawn("sh", ["-ec", block("bash").replace("caddy run", "exec $&")], {env});
  t.after(() => caddy.kill("SIGKILL"));
  let output = "";
  caddy.stderr.on("data", (text) => output += text);
  await eventually(() => assert.ok(caddy.exitCode !== null || output.includes("serving initial configuration"), output));
  assert.equal(caddy.exitCode, null, output);
  return `http://${address}`;
}

test("Zipkin's UI searches, opens a trace and shows the dependencies", async (t) => {
  const server = await widerow(t, ...manifests("traces", {"TraceStore/apps": {indexedTags: ["customer"], workers: {flushInterval: "100ms"}}}), "--listen", "127.0.0.1:0");
  const span = (traceId, id, serviceName, name, more) =>
    ({traceId, id, name, kind: "SERVER", localEndpoint: {serviceName}, timestamp: (Date.now() - 6e4 + Number(id)) * 1000, duration: 52000 / id, ...more});
  await server.call("/v1/traces/apps/api/v2/spans?wait=true", {method: "POST", body: JSON.stringify([
    span("a1", "1", "shop", "checkout", {tags: {customer: "ann"}}), span("a1", "2", "payments", "charge", {parentId: "1", tags: {error: "card declined"}}),
    span("b2", "1", "shop", "checkout", {tags: {customer: "bob"}}), span("b2", "2", "payments", "charge", {parentId: "1"}),
    span("c3", "1", "shop", "browse"), span("c3", "2", "shop", "select", {parentId: "1", kind: "CLIENT", remoteEndpoint: {serviceName: "database"}}),
  ])});
  const [address, page] = await Promise.all([followManual(t, server), browse(t)]), refused = [];
  page.on("response", (response) => response.status() >= 400 && refused.push(`${response.status()} ${response.url()}`));
  const show = page.getByRole("button", {name: "Show"});
  const found = async (count) => {
    await page.getByRole("button", {name: "Run Query"}).click();
    await show.nth(count).waitFor({state: "detached"});
    await show.nth(count - 1).waitFor();
    assert.equal(await show.count(), count);
  };
  const choose = async (...options) => {
    await page.getByTestId("add-button").click();
    for (const option of options) await page.getByText(option, {exact: true}).last().click();
  };

  await page.goto(address);
  await found(3);
  await choose("serviceName", "payments");
  await found(2);
  await page.goto(address);
  await choose("customer", "ann");
  await found(1);
  await shoot(page, "zipkin-search");

  await show.click();
  await page.waitForURL(/\/zipkin\/traces\/0*a1$/);
  await page.reload();
  await page.getByText("payments: charge").click();
  await page.getByText("card declined").waitFor();
  await shoot(page, "zipkin-trace");

  await page.getByRole("link", {name: "Dependencies"}).click();
  await page.getByRole("button", {name: "Run Query"}).click();
  await page.getByTestId("dependencies-graph").locator("canvas").waitFor();
  await page.getByPlaceholder("Select...").click(); // the graph is a picture, and this filter lists its nodes
  await page.getByRole("option").first().waitFor();
  assert.deepEqual((await page.getByRole("option").allTextContents()).sort(), ["database", "payments", "shop"]);
  await shoot(page, "zipkin-dependencies");
  assert.deepEqual(refused, []);
});
