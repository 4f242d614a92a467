// The HTTP API. Paths are taken relative to the page, so the console also works behind a proxy's prefix.

const TOKEN = "widerow.token";

export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (secret) => secret ? sessionStorage.setItem(TOKEN, secret) : sessionStorage.removeItem(TOKEN),
};

export const problem = (title, detail, status) => Object.assign(new Error(detail), {title, status});

export async function request(path, parameters = {}, body) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  const headers = token.get() ? {Authorization: `Bearer ${token.get()}`} : {};
  const answer = await fetch(`.${path}?${new URLSearchParams(given)}`, body ? {method: "POST", headers, body: JSON.stringify(body)} : {headers}).catch(() => {
    throw problem("No answer from the server", "Check that it is running, and that any port-forward is still open.");
  });
  if (answer.ok) return answer;
  const {title, detail} = await answer.json().catch(() => ({}));
  throw problem(title ?? `Status ${answer.status}`, detail ?? "The answer was not Widerow's. Check any proxy in between.", answer.status);
}

// Counts and sums are exact to 64 bits, which is more than a Number holds.
const exactly = (_, value, context) => Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source) ? BigInt(context.source) : value;

export const get = async (...args) => JSON.parse(await (await request(...args)).text(), exactly);

export function segment(id) {
  if (id === "." || id === "..") throw problem("The id cannot be opened here", `A browser takes "${id}" for part of the path. Ask the API for it as ${id.replaceAll(".", "%2E")}.`);
  return "/" + encodeURIComponent(id);
}
