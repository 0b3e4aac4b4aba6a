// "Find more like this". The search runs on the server, and its matches get a page of their own.

import { $, count, make } from "./dom.js";
import { ask } from "./server.js";

const POLL_MS = 500;

export const moreKey = (selected) => (
  { keys: ["m"], name: "More like this", help: "Find more like this in all the recordings", does: () => selected() && findMore(selected()) }
);

const findMore = async (card) => follow(await ask("more", { refs: [card.ref] }));

/** Also after a reload, which the search outlasts. */
export async function follow(state) {
  const status = $("more");
  while (state.share != null) {
    status.replaceChildren("Finding more ", Object.assign(make("progress"), { value: state.share }));
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    state = await ask("finding");
  }
  status.replaceChildren();
  if (state.error) throw new Error(state.error);
  if (!state.address) return;
  const link = make("a", "", `Open ${count(state.count)} matches in “${state.folder}”`);
  status.append(Object.assign(link, { href: state.address, target: "_blank" }), state.failed ? ` (${count(state.failed)} recordings failed)` : "");
}
