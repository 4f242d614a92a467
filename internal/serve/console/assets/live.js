import {failure, h, replace} from "./dom.js";

/** Resolves to an element that draw fills, and fills again every so many milliseconds while it is on a visible page. */
export async function live(every, draw) {
  const box = h("div");
  const refresh = async () => replace(box, await draw().catch(failure));
  const later = () => setTimeout(async () => {
    if (!box.isConnected) return;
    const reading = !getSelection().isCollapsed || box.querySelector("details[open]");
    if (!document.hidden && !reading) await refresh();
    later();
  }, every);
  await refresh();
  later();
  return box;
}
