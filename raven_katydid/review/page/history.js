// What this tab can undo. It outlasts a reload.

import { save, settled } from "./server.js";

const MOST = 500;
const KEY = `changes ${location.pathname}`;
const changes = JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
const keep = () => sessionStorage.setItem(KEY, JSON.stringify(changes.slice(-MOST)));

/** `scene` is whatever its screen needs to show this change again. */
export async function change(name, body, scene) {
  const answer = await save(name, body);
  changes.push({ change: answer.change, scene });
  keep();
  return answer;
}

/** Gives the scene of what was undone. */
export async function undo() {
  await settled();
  await new Promise(setTimeout); // lets the latest change be noted
  const last = changes.pop();
  if (!last) throw new Error("There is nothing to undo.");
  keep();
  await save("undo", { change: last.change });
  return last.scene;
}
