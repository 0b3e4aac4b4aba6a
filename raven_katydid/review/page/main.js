// Shows the screen that the address names, and hands it the keys.

import { $, make } from "./dom.js";
import * as grid from "./grid.js";
import { undo } from "./history.js";
import { follow } from "./more.js";
import * as overview from "./overview.js";
import * as recording from "./recording.js";
import { go, here, linkTo, onRoute } from "./route.js";
import { ask } from "./server.js";
import { stop } from "./sound.js";

const SCREENS = { overview, grid, recording };
const KEY_NAMES = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const RESIZE_WAIT_MS = 200;
const EVERYWHERE = [
  { keys: ["z", "Ctrl+z"], name: "Undo", does: undoAndShow },
  { keys: ["?"], help: "These keys", does: () => $("help").showModal() },
];
let screen, keys = [], resizing, undoing;

function keyName(key) {
  const [, held = "", last] = key.match(/^(\w+\+)?(.+)$/);
  return make("kbd", "", held + (KEY_NAMES[last] ?? (last.length === 1 ? last.toUpperCase() : last)));
}

function undoAndShow() {
  const shown = undo().then((scene) => go(scene.place, scene));
  undoing = shown.catch(() => {}).then(() => (undoing = undefined));
  return shown;
}

/** A key that follows Undo is meant for what that brings back. */
async function run({ does }) {
  while (undoing) await undoing;
  if (!$("saving").className) $("trouble").hidden = true;
  return does();
}

function route(scene) {
  const place = here(), name = !place.label ? "overview" : place.open ? "recording" : "grid";
  stop();
  for (const other in SCREENS) $(other).hidden = other !== name;
  screen = SCREENS[name];
  keys = [...screen.keys, ...EVERYWHERE];
  $("keys").replaceChildren(...keys.filter((one) => one.name).map((one) => {
    const onclick = (event) => (event.currentTarget.blur(), run(one));
    return Object.assign(make("button", "", keyName(one.keys[0]), ` ${one.name}`), { onclick });
  }));
  $("all-keys").replaceChildren(...keys.flatMap((one) => [make("dt", "", keyName(one.keys[0])), make("dd", "", one.help ?? one.name)]));
  const label = Object.assign(make(place.open ? "a" : "span", "", place.label), { href: linkTo({ ...place, open: "" }) });
  $("trail").replaceChildren(...(place.label ? [label] : []));
  return screen.show(place, scene);
}

/** Caps Lock must not turn one verdict into a page of them, and another alphabet goes by the keys' places. */
function pressed(event) {
  const isForeign = /^[^\x00-\x7f]$/.test(event.key) && event.code.startsWith("Key");
  const key = isForeign ? event.code.slice(3) : event.key;
  if (!/^[a-z ]$/i.test(key)) return event.ctrlKey || event.metaKey || event.altKey ? "" : key;
  return (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + (event.altKey ? "Alt+" : "") + (event.shiftKey ? "Shift+" : "") + key.toLowerCase();
}

addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  const isForControl = event.target.matches("select, input[type=date]") || (event.target.matches("a, button") && ["Enter", " "].includes(event.key));
  if (isForControl) return event.target.matches("input") && ["Enter", "Escape"].includes(event.key) && event.target.blur();
  const binding = keys.find((one) => one.keys.includes(pressed(event)));
  if (!binding) return;
  event.preventDefault();
  if (binding.repeats || !event.repeat) run(binding);
});

addEventListener("unhandledrejection", (event) => {
  $("trouble").textContent = event.reason.message;
  $("trouble").hidden = false;
});
$("trouble").onclick = () => ($("trouble").hidden = true);
$("help-button").onclick = (event) => (event.currentTarget.blur(), $("help").showModal());
$("home").onclick = (event) => (event.preventDefault(), event.currentTarget.blur(), go({}));
onRoute(route);
addEventListener("popstate", () => route());
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => screen?.resize?.(), RESIZE_WAIT_MS);
});

ask("finding").then((state) => state.error || follow(state));
ask("overview").then(({ name, sites }) => {
  document.title = `${name} · raven-katydid`;
  $("home").textContent = name;
  $("filters").elements.site.append(new Option("All", ""), ...sites.map((site) => new Option(site, site)));
  return route();
});
