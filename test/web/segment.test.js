const assert = require("node:assert/strict");
const {once} = require("node:events");
const {buffer} = require("node:stream/consumers");
const test = require("node:test");
const {Analytics} = require("@segment/analytics-node");
const {eventually, manifests, serve, widerow} = require("./rig.js");

const app = (stream) => manifests("app", {
  "EventStream/app": stream,
  "CubeDefinition/calls": {input: {streamRef: {name: "app"}}, dimensions: [{name: "type"}], metrics: [{name: "calls", type: "count"}, {name: "revenue", type: "sum", field: "properties.revenue"}]},
});

test("Segment's own library counts each call once, through outages and its retries", async (t) => {
  let server = await widerow(t, ...app({}), "--listen", "127.0.0.1:0"), loseAnswers = 0;
  const outcomes = [];
  const relay = await serve(t, async (request, response) => {
    const {host, connection, ...headers} = request.headers;
    const answer = await fetch(server.url + request.url, {method: "POST", headers, body: await buffer(request)}).catch(() => {});
    const lost = answer?.ok && loseAnswers-- > 0;
    outcomes.push(lost ? "lost" : answer?.status ?? "refused");
    if (!answer || lost) response.destroy();
    else response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  const analytics = new Analytics({writeKey: "app", host: relay, flushAt: 50, flushInterval: 50, maxRetries: 20}), errors = [];
  analytics.on("error", (error) => errors.push(error));
  let orders = 0;
  const order = () => Promise.all(Array.from({length: 100}, () => new Promise((done) =>
    analytics.track({userId: `u${orders % 7}`, event: "Order Completed", properties: {revenue: ++orders}}, done))));
  const through = async (outcome, mend) => {
    const delivered = order();
    await eventually(() => assert.ok(outcomes.includes(outcome)));
    await mend?.();
    await delivered;
  };

  analytics.identify({userId: "ann", traits: {plan: "pro"}});
  analytics.page({userId: "ann", name: "Home"});
  analytics.screen({userId: "ann", name: "Cart"});
  analytics.group({userId: "ann", groupId: "acme"});
  analytics.alias({userId: "ann", previousId: "a1"});
  await order();

  loseAnswers = 2;
  await through("lost");

  server.child.kill("SIGKILL");
  await once(server.child, "exit");
  await through("refused", async () => server = await widerow(t, ...app({}), "--listen", new URL(server.url).host));

  app({suspend: true});
  await eventually(() => assert.match(server.output, /reloaded/));
  await through(503, () => app({}));

  await analytics.closeAndFlush({timeout: 60000});
  assert.deepEqual(errors, []);
  await server.send("app", "");
  const {rows} = await server.call("/v1/cubes/calls/query?by=type");
  assert.deepEqual(rows.map((row) => `${row.type} ${row.calls}`), ["alias 1", "group 1", "identify 1", "page 1", "screen 1", "track 400"]);
  assert.equal(rows.at(-1).revenue, 400 * 401 / 2);
  const {events} = await server.call("/v1/streams/app/events?limit=1000");
  assert.ok((await server.call("/v1/resources")).resources[0].volume.events > 405, "the stream holds the repeats");
  const {traits, context} = events.find((event) => event.type === "identify");
  assert.deepEqual([traits, context.library.name], [{plan: "pro"}, "@segment/analytics-node"]);
});
