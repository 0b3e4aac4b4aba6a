// A page of one class's detections. It fills the window, so that nothing is judged unseen.

import { $, clamp, count, hertz, lay, make, measures, seconds, verdictText } from "./dom.js";
import { change } from "./history.js";
import { boxOf, isSame, soundOf, verdictKeys, viewAround } from "./judging.js";
import { moreKey } from "./more.js";
import { detectionsOf } from "./overview.js";
import { go, here, note } from "./route.js";
import { ask, faultOf, stretchUrl } from "./server.js";
import { play, stop } from "./sound.js";

const CARD = { width: 255, height: 190, caption: 58, gap: 12 }, MOST_COLUMNS = 10, MOST_ROWS = 6;
const FILTERS = { order: "best", show: "unreviewed", site: "", first_night: "", last_night: "" };
const form = $("filters"), holder = $("cards");
let page = { cards: [] }, earlier = [], at = 0, layout, turn = 0, isLoading = false;

const selected = () => (isLoading ? undefined : page.cards[at]);
const wider = () => 3 ** Number(here().wider ?? 0);
const viewOf = (card) => viewAround(card, wider());
const pictureOf = (card) => stretchUrl("picture", card, viewOf(card), layout.size);

/** What it takes to show this page again as it is, though its cards no longer pass the filters. */
const scene = () => ({ place: here(), at, page: { ...page, cards: [] }, refs: page.cards.map(({ ref }) => ref) });

export async function show(place, again) {
  for (const [name, usual] of Object.entries(FILTERS)) {
    const control = form.elements[name], value = place[name] ?? usual;
    if (control.value !== value) control.value = value; // or a date could not be typed
  }
  if (!again) earlier = [];
  await load(place, again);
}

function arrange() {
  const width = holder.clientWidth - CARD.gap, height = holder.clientHeight;
  const columns = clamp(Math.floor(width / CARD.width), 1, MOST_COLUMNS);
  const rows = clamp(Math.round(height / (CARD.height + width / 60)), 1, MOST_ROWS);
  const pixels = (length) => clamp(Math.round(length * Math.min(2, devicePixelRatio)), 16, 1200);
  const size = { width: pixels(width / columns - CARD.gap), height: pixels(height / rows - CARD.gap - CARD.caption) };
  layout = { columns, rows, size };
}

function wanted({ label, after, ...place }) {
  const filters = Object.keys(FILTERS).filter((name) => place[name]).map((name) => [name, place[name]]);
  return { label, after: Number(after ?? 0), count: layout.columns * layout.rows, ...Object.fromEntries(filters) };
}

async function load(place, again) {
  const own = ++turn;
  isLoading = true;
  holder.ariaBusy = true;
  arrange();
  try {
    let next = again?.refs?.length
      ? { ...again.page, ...(await ask("cards", { refs: again.refs })) }
      : await ask("grid", wanted(place));
    if (!next.cards.length && next.total) next = await ask("grid", wanted((place = { ...place, after: 0 })));
    if (own !== turn) return;
    page = next;
    note(place);
    draw();
    select(again?.at ?? 0);
    showProgress();
  } finally {
    if (own === turn) holder.ariaBusy = isLoading = false;
  }
  fetchAhead(place, own).catch(() => {}); // turning the page will say what is wrong
}

async function fetchAhead(place, own) {
  await Promise.allSettled([...holder.querySelectorAll("img")].map((image) => image.decode()));
  if (own !== turn || page.next == null) return;
  for (const card of (await ask("grid", wanted({ ...place, after: page.next }))).cards) new Image().src = pictureOf(card);
}

function draw() {
  const { cards, before, total } = page, { order, show } = { ...FILTERS, ...here() };
  holder.style.setProperty("--columns", layout.columns);
  holder.style.setProperty("--rows", Math.max(layout.rows, Math.ceil(cards.length / layout.columns)));
  const none = show === "unreviewed" ? "Nothing is left to review here." : "There are none.";
  holder.replaceChildren(...(cards.length ? cards.map(cardElement) : [make("p", "empty", none)]));
  const noun = order === "nights" && show !== "added" ? " site-nights" : "";
  $("position").textContent = total ? `${count(before + 1)} to ${count(before + cards.length)} of ${count(total)}${noun}` : "";
}

async function showProgress() {
  const { label } = here(), { counts } = await ask("counts", { label });
  const total = detectionsOf(counts);
  if (here().label === label) $("progress").textContent = `${count(total - counts.unreviewed)} of ${count(total)} reviewed`;
}

function cardElement(card, number) {
  const view = viewOf(card), fault = make("p", "fault"), measured = measures(card);
  const image = Object.assign(new Image(), { src: pictureOf(card), alt: "", draggable: false });
  image.onerror = async () => (fault.textContent = await faultOf(image.src));
  const scales = { high: hertz(view.high_hz), low: hertz(view.low_hz), span: seconds(view.end_s - view.begin_s) };
  const element = make("div", "card",
    make("div", "picture", image, lay(make("div", "box"), boxOf(card), view),
      ...Object.entries(scales).map(([kind, text]) => make("span", `scale ${kind}`, text)), fault, make("span", "badge")),
    make("div", "line", make("b", "", card.score?.toFixed(2) ?? "added"), make("span", "site", card.site),
      make("span", "", card.time?.slice(0, -3) ?? `at ${card.box.begin_s.toFixed(2)} s`)),
    make("div", "measures", ...measured.map(([, value]) => make("span", "", value))),
  );
  element.role = "option";
  element.title = [`${card.file}, channel ${card.channel}`, card.site, card.time ?? "", ...measured.map((pair) => pair.join(" ").trim())].join("\n");
  element.onclick = () => select(number);
  element.ondblclick = open;
  return mark(element, card);
}

function mark(element, card) {
  element.dataset.state = card.state;
  element.querySelector(".badge").textContent = verdictText(card);
  return element;
}

function select(number) {
  stop();
  at = clamp(number, 0, page.cards.length - 1);
  [...holder.children].forEach((element, own) => (element.ariaSelected = element.classList.toggle("selected", own === at)));
}

/** A card shows its verdict only once that is on disk. */
async function judge(numbers, said) {
  const { cards } = page, elements = numbers.map((number) => holder.children[number]);
  for (const element of elements) element.classList.add("pending");
  try {
    const answer = await change("judge", { refs: numbers.map((number) => cards[number].ref), ...said }, scene());
    numbers.forEach((number, own) => {
      const removed = { ...cards[number], state: "false", classes: [] };
      mark(elements[own], (cards[number] = answer.cards.find((card) => isSame(card, cards[number])) ?? removed));
    });
  } finally {
    for (const element of elements) element.classList.remove("pending");
  }
  showProgress();
}

/** The page turns once each card has its verdict, and no key counts until then. */
async function judgeAndGoOn(numbers, said) {
  const isOpen = (card, number) => card.state === "unreviewed" && !numbers.includes(number) && !holder.children[number].matches(".pending");
  const completes = numbers.some((number) => page.cards[number].state === "unreviewed") && !page.cards.some(isOpen);
  const saved = judge(numbers, said), own = turn;
  if (said.verdict === "unreviewed") return saved;
  if (!completes) return select(at + 1), saved;
  isLoading = true;
  await saved.finally(() => own === turn && (isLoading = false));
  if (own === turn && page.cards.every(({ state }) => state !== "unreviewed")) await forward(true);
}

function judgeRest(verdict) {
  const isSeen = (element) => element.querySelector("img").naturalWidth && !element.matches(".pending");
  const numbers = [...page.cards.keys()].filter((n) => page.cards[n].state === "unreviewed" && isSeen(holder.children[n]));
  return selected() && numbers.length && judgeAndGoOn(numbers, { verdict });
}

/** After the last page come those that were skipped, and the next best of nights that are still open. */
async function forward(isDone) {
  const { show } = { ...FILTERS, ...here() };
  if (isLoading || (page.next == null && show !== "unreviewed") || (!isDone && !page.total)) return;
  earlier.push(scene());
  await load({ ...here(), after: page.next ?? 0 });
}

function back() {
  const last = isLoading ? undefined : earlier.pop();
  return last ? load(last.place, last) : here().after && load({ ...here(), after: 0 });
}

function open() {
  if (selected()) go({ ...here(), open: JSON.stringify(selected().ref) }, { grid: scene() });
}

const listen = () => selected() && play(selected(), soundOf(selected(), wider()), holder.children[at].firstChild, viewOf(selected()));

form.onsubmit = (event) => event.preventDefault();
form.onchange = (event) => {
  if (event.target.matches("select")) event.target.blur(); // or it would take the next key
  go({ label: here().label, wider: here().wider, ...Object.fromEntries(new FormData(form)) });
};

function cycle(name) {
  const list = form.elements[name];
  list.selectedIndex = (list.selectedIndex + 1) % list.length;
  form.onchange({ target: list });
}

const widen = (step) => selected() && load({ ...here(), wider: clamp(Number(here().wider ?? 0) + step, -1, 4) }, scene());

export const resize = () => load(here(), page.cards.some(({ state }) => state !== "unreviewed") ? scene() : undefined);

export const keys = [
  ...verdictKeys(selected, (said) => judgeAndGoOn([at], said)),
  { keys: ["Shift+c"], name: "Confirm the rest", help: "Confirm the page's unreviewed cards", does: () => judgeRest("confirmed") },
  { keys: ["Shift+f"], name: "The rest are false", help: "Mark the page's unreviewed cards false", does: () => judgeRest("false") },
  { keys: [" "], name: "Play", does: listen },
  { keys: ["Enter"], name: "Open", help: "Open it in its recording", does: open },
  moreKey(selected),
  { keys: ["n", "PageDown"], name: "Next page", does: () => forward(false) },
  { keys: ["p", "PageUp"], name: "Previous", help: "Previous page", does: back },
  { keys: ["ArrowRight"], help: "Next card", repeats: true, does: () => select(at + 1) },
  { keys: ["ArrowLeft"], help: "Previous card", repeats: true, does: () => select(at - 1) },
  { keys: ["ArrowDown"], help: "Card below", repeats: true, does: () => select(at + layout.columns) },
  { keys: ["ArrowUp"], help: "Card above", repeats: true, does: () => select(at - layout.columns) },
  { keys: ["-"], name: "Wider", help: "Show and play more time around each call", does: () => widen(1) },
  { keys: ["+", "="], help: "Show and play less time", does: () => widen(-1) },
  { keys: ["o"], help: "Next order", does: () => cycle("order") },
  { keys: ["s"], help: "Show the next kind of verdict", does: () => cycle("show") },
  { keys: ["Escape"], help: "Back to the classes", does: () => go({}) },
];
