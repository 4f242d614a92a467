// Widerow's tracker. It sends a page view's fragments: start, scroll, idle, ad and leave.
(() => {
  const script = document.currentScript;
  if (window.widerow || !script) return;

  const TICK = 5000, IDLE_AFTER = 15000, MAX_QUEUED = 500, LEAP = 1000;
  const BATCH_BYTES = 30000; // all that a closing page has in flight must fit 64 KiB
  const endpoint = new URL("v1/batch", script.src);
  const {writeKey, ...declared} = script.dataset;
  const newID = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");

  // The server's time, whatever the visitor's clock says. That clock may be set while the page is open. A leap back can only be
  // that, and is undone here. A leap ahead may instead be sleep, so from then on batches carry sentAt, and the server settles it.
  let skew = SERVER_TIME - Date.now(), epoch = Date.now() - performance.now(), leapt = false;
  function serverTime() {
    const leap = Math.round(Date.now() - performance.now() - epoch);
    epoch += leap;
    if (leap < -LEAP) skew -= leap;
    leapt ||= leap > LEAP;
    return Date.now() + skew;
  }

  let visitor = declared.visitor || newID();
  try {
    if (!declared.visitor) visitor = localStorage.widerowVisitor ||= visitor;
  } catch {
    // Storage is turned off, so each page has a visitor of its own.
  }

  const queue = new Set(), inFlight = new Set();
  const ads = new Map(); // by element: {id, campaign, half, since, seconds}
  let view, pageFields, lastTime = 0, lastInput, moved, idle, depth;

  function record(type, more) {
    lastTime = Math.max(serverTime(), lastTime + 1); // fragments of one time would be ordered by their content
    const timestamp = new Date(lastTime).toISOString();
    if (queue.size < MAX_QUEUED) queue.add(JSON.stringify({...view, type, messageId: newID(), timestamp, scrollDepth: depth, ...more}));
  }

  // A fragment stays queued until it is acknowledged. A closing page also resends those in flight: messageId makes that safe.
  function send(closing) {
    const batches = [];
    for (const message of queue) {
      if (inFlight.has(message) && !closing) continue;
      if (!batches.length || batches.at(-1).join().length + message.length > BATCH_BYTES) batches.push([]);
      batches.at(-1).push(message);
    }
    for (const batch of batches) {
      batch.forEach((message) => inFlight.add(message));
      const now = new Date(serverTime());
      const body = `{"writeKey":${JSON.stringify(writeKey ?? "")},"sentAt":${JSON.stringify(leapt ? now : null)},"batch":[${batch}]}`;
      fetch(endpoint, {method: "POST", body, keepalive: true, credentials: "omit"}).then(async (answer) => {
        if (answer.status >= 500 || answer.status === 429) return;
        batch.forEach((message) => queue.delete(message));
        const {detail, errors} = await answer.json();
        if (detail || errors.length) console.warn("widerow:", detail || errors[0].reason);
      }).catch(() => {}).finally(() => batch.forEach((message) => inFlight.delete(message)));
    }
  }

  // An ad is visible while half of it is in view, in a visible tab.
  function timeAds() {
    const now = performance.now();
    for (const ad of ads.values()) {
      if (ad.since !== undefined) ad.seconds += (now - ad.since) / 1000;
      ad.since = view && ad.half && !document.hidden ? now : undefined;
    }
  }

  const observer = new IntersectionObserver((entries) => {
    for (const entry of entries) {
      const ad = ads.get(entry.target), {width, height} = entry.boundingClientRect;
      if (ad) ad.half = entry.intersectionRatio >= 0.5 && width * height > 0;
    }
    timeAds();
  }, {threshold: [0.5, 1]});

  function findAds() {
    for (const element of document.querySelectorAll("[data-ad-id]")) {
      const {adId: id, adCampaign: campaign} = element.dataset, known = ads.get(element);
      if (!known) observer.observe(element);
      else if (known.id !== id || known.campaign !== campaign) reportAds(); // the slot shows another ad from here on
      ads.set(element, Object.assign(known ?? {seconds: 0}, {id, campaign}));
    }
  }

  // An ad in front of an idle reader is reported as "idle", so that it adds nothing to the engaged time.
  function reportAds() {
    timeAds();
    for (const [element, ad] of ads) {
      const visibleSeconds = Math.round(ad.seconds * 100) / 100;
      if (visibleSeconds > 0) record(idle ? "idle" : "ad", {ad: {id: ad.id, campaign: ad.campaign, visibleSeconds}});
      ad.seconds = 0;
      if (!element.isConnected) {
        ads.delete(element);
        observer.unobserve(element);
      }
    }
  }

  function measureDepth() {
    const height = document.documentElement.scrollHeight;
    if (document.readyState !== "loading" && height) depth = Math.max(depth, Math.min(100, Math.round(100 * (scrollY + innerHeight) / height)));
  }

  function wake() {
    if (!view || document.hidden) return;
    lastInput = serverTime();
    moved = !idle;
    measureDepth();
    if (idle) record("scroll");
    idle = false;
  }

  function tick() {
    if (!view) return send();
    if (moved) record("scroll");
    moved = false;
    reportAds();
    if (!idle && (document.hidden || serverTime() - lastInput >= IDLE_AFTER)) {
      idle = true;
      record("idle");
    }
    send(document.hidden && serverTime() - lastInput < IDLE_AFTER);
  }

  function start(fields) {
    const shortest = Math.min(screen.width, screen.height);
    const device = !matchMedia("(pointer: coarse)").matches ? "desktop" : shortest < 600 ? "phone" : "tablet";
    const referrer = document.referrer ? new URL(document.referrer).hostname : undefined;
    pageFields = fields;
    view = {site: location.hostname, url: location.pathname, device, referrer, ...declared, ...fields, visitor, pageViewId: newID()};
    [lastInput, moved, idle, depth] = [serverTime(), false, false, 0];
    measureDepth();
    findAds();
    timeAds();
    record("start");
    send();
  }

  function leave() {
    if (!view) return;
    reportAds();
    record("leave");
    view = undefined;
    timeAds();
    send(true);
  }

  for (const type of ["scroll", "keydown", "pointerdown", "pointermove"]) addEventListener(type, wake, {passive: true, capture: true});
  addEventListener("pagehide", leave);
  addEventListener("pageshow", (event) => event.persisted && start(pageFields));
  document.addEventListener("visibilitychange", () => {
    timeAds();
    if (document.hidden) tick(); // a phone may end the page with no other event
    else wake();
  });
  new MutationObserver(findAds).observe(document.documentElement, {childList: true, subtree: true, attributeFilter: ["data-ad-id", "data-ad-campaign"]});
  setInterval(tick, TICK);

  window.widerow = {visitor, page(fields) { leave(); start(fields); }};
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", () => view || start());
  else start();
})();
