// Talking to the server. Calls go one at a time, so that they count in the order of the keys that were pressed.

import { $ } from "./dom.js";

const STOPPED = "raven-katydid browse has stopped. Start it again, and use the address that it prints.";
let queue = Promise.resolve();
let unsaved = 0;

export async function fetched(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(STOPPED)));
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? (response.status === 403 ? STOPPED : `The server failed (${response.status}).`));
}

/** `body` may be a function, which is called when its turn comes. */
export function ask(name, body = {}) {
  const answer = queue.then(async () => {
    const text = JSON.stringify(typeof body === "function" ? body() : body);
    return (await fetched(`api/${name}`, { method: "POST", body: text })).json();
  });
  queue = answer.catch(() => {});
  return answer;
}

export const settled = () => queue;

export async function save(name, body) {
  const status = $("saving");
  status.className = "";
  status.textContent = "Saving…";
  unsaved++;
  try {
    const answer = await ask(name, body);
    if (unsaved === 1 && !status.className) status.textContent = "✓ Saved";
    return answer;
  } catch (error) {
    status.className = "failed";
    status.textContent = "Not saved";
    throw new Error(`Not saved: ${error.message}`);
  } finally {
    unsaved--;
  }
}

export function stretchUrl(kind, card, stretch, size = {}) {
  return `${kind}?${new URLSearchParams({ recording: card.ref[0], channel: card.channel, ...stretch, ...size })}`;
}

/** Why a picture did not load. */
export const faultOf = (url) => fetched(url).then(() => "The picture could not be shown.", (error) => error.message);

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
