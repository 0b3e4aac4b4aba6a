// A detection in its recording: zoom, scroll, move the edges of a box, or draw one.

import { drawAxes } from "./axes.js";
import { chooseClass } from "./chooser.js";
import { $, clamp, count, lay, make, measures, percent, verdictText } from "./dom.js";
import { change } from "./history.js";
import { boxOf, isSame, soundOf, topOf, verdictKeys, viewAround } from "./judging.js";
import { moreKey } from "./more.js";
import { go, here } from "./route.js";
import { ask, faultOf, stretchUrl } from "./server.js";
import { play, stop } from "./sound.js";

const SHORTEST_S = 0.002, NARROWEST_HZ = 100, LEAST_DRAG_PX = 4, NAME_PX = 15, MOST_NAMES = 12;
const stage = $("stage"), fault = stage.querySelector(".fault");
let opened, chosen, cards = [], more = 0, view, pictured, grid, dragged, isFetching = false, isStale = false;

const scene = () => ({ place: here(), view, grid, ref: chosen?.ref });
const within = (box) => box.end_s > view.begin_s && box.begin_s < view.end_s;
const lengthOf = () => Math.max(opened.length_s, opened.box.end_s);
const placed = (box) => ({ recording: opened.ref[0], channel: opened.channel, ...box });

export async function show(place, again) {
  const refs = [JSON.parse(place.open), ...(again?.ref ? [again.ref] : [])];
  const found = (await ask("cards", { refs })).cards;
  if (!found.length) return leave();
  [opened, chosen, cards, grid] = [found[0], found.at(-1), found.slice(-1), again?.grid];
  $("trail").append(make("span", "", opened.file));
  $("wide").removeAttribute("src");
  look(again?.view ?? viewAround(opened, 8));
}

const leave = () => go({ ...here(), open: "" }, grid);

function look(wanted) {
  const length = clamp(wanted.end_s - wanted.begin_s, SHORTEST_S, Math.max(SHORTEST_S, lengthOf()));
  const band = clamp(wanted.high_hz - wanted.low_hz, NARROWEST_HZ, topOf(opened));
  const begin_s = clamp(wanted.begin_s, 0, lengthOf() - length), low_hz = clamp(wanted.low_hz, 0, topOf(opened) - band);
  view = { begin_s, end_s: begin_s + length, low_hz, high_hz: low_hz + band };
  stop();
  draw();
  refresh();
}

/** One picture is fetched at a time. Until it comes, the last one is stretched to fit. */
async function refresh() {
  if (isFetching) return (isStale = true);
  isFetching = stage.ariaBusy = true;
  try {
    const [asked, of] = [view, opened], size = { width: clamp(stage.clientWidth, 16, 2560), height: clamp(stage.clientHeight, 16, 1440) };
    const image = Object.assign(new Image(), { src: stretchUrl("picture", of, asked, size), id: "wide", alt: "", draggable: false });
    const [during, failure] = await Promise.all([ask("during", placed(asked)), image.decode().catch(() => faultOf(image.src))]);
    if (of !== opened) return;
    fault.textContent = failure ?? "";
    $("wide").replaceWith(image);
    ({ cards, more } = during);
    pictured = asked;
    chosen = cards.find((card) => isSame(card, chosen)) ?? chosen;
    draw();
  } finally {
    isFetching = stage.ariaBusy = false;
    if (isStale) (isStale = false), refresh();
  }
}

function draw() {
  if (pictured) lay($("wide"), pictured, view);
  const others = cards.filter((card) => !isSame(card, chosen) && within(card.box));
  const boxes = others.map((card) => boxElement(card, boxOf(card), others.length <= MOST_NAMES));
  if (chosen) {
    boxes.push(boxElement(chosen, dragged?.edge ? dragged.box : boxOf(chosen), true));
    boxes.at(-1).classList.add("selected");
    for (const edge of Object.keys(view)) boxes.at(-1).append(Object.assign(make("div", `handle ${edge}`), { edge }));
  }
  if (dragged && !dragged.edge) boxes.push(lay(make("div", "box drawn"), dragged.box, view));
  $("boxes").replaceChildren(...boxes);
  stackNames(boxes);
  drawAxes(view);
  Object.assign($("seen").style, { left: percent(view.begin_s / lengthOf()), width: percent((view.end_s - view.begin_s) / lengthOf()) });
  $("facts").replaceChildren(...(chosen ? facts(chosen) : []));
  $("progress").textContent = more ? `Zoom in to see ${count(more)} weaker boxes` : "Drag to draw a missed call. The wheel zooms.";
}

/** Where several classes have boxed one call, their names go one above the other. The chosen box's stays in place. */
function stackNames(boxes) {
  const names = boxes.map((box) => box.querySelector(".name")).filter((name) => name?.textContent).reverse();
  const placed = [];
  for (const [name, { left, right, top }] of names.map((one) => [one, one.getBoundingClientRect()])) {
    let y = top;
    while (placed.some((other) => other.left < right && left < other.right && Math.abs(other.y - y) < NAME_PX)) y--;
    placed.push({ left, right, y });
    name.style.translate = `0 ${y - top}px`;
  }
}

function boxElement(card, box, isNamed) {
  const element = lay(make("div", "box", make("span", "name", isNamed ? card.label : "")), box, view);
  element.dataset.state = card.state;
  return element;
}

function facts(card) {
  const state = make("span", "", verdictText(card) || "unreviewed");
  state.dataset.state = card.state;
  const pairs = [["Score", card.score?.toFixed(2)], ["", card.site], ["", card.time], ...measures(card)];
  const known = pairs.filter(([, value]) => value).map(([name, value]) => make("span", "", make("span", "note", name), ` ${value}`));
  return [make("b", "", card.label), state, ...known];
}

async function save(name, body) {
  try {
    [chosen] = (await change(name, body, scene())).cards;
  } finally {
    dragged = undefined;
    draw();
    refresh();
  }
}

function pointAt(event) {
  const { left, bottom, width, height } = stage.getBoundingClientRect();
  const between = (from, to, share) => from + (to - from) * clamp(share, 0, 1);
  return {
    s: between(view.begin_s, view.end_s, (event.clientX - left) / width),
    hz: between(view.low_hz, view.high_hz, (bottom - event.clientY) / height),
  };
}

/** The smallest box at the point, or within a few pixels of it. */
function cardAt({ s, hz }) {
  const near_s = LEAST_DRAG_PX * (view.end_s - view.begin_s) / stage.clientWidth;
  const holds = (box) => box.begin_s - near_s <= s && s <= box.end_s + near_s && box.low_hz <= hz && hz <= box.high_hz;
  const area = (box) => (box.end_s - box.begin_s) * (box.high_hz - box.low_hz);
  const under = cards.filter((card) => holds(boxOf(card))).sort((one, other) => area(boxOf(one)) - area(boxOf(other)));
  return under[(under.findIndex((card) => isSame(card, chosen)) + 1) % under.length];
}

const spanning = ({ begin_s, end_s, low_hz, high_hz }) => ({
  begin_s: Math.min(begin_s, end_s), end_s: Math.max(begin_s, end_s),
  low_hz: Math.min(low_hz, high_hz), high_hz: Math.max(low_hz, high_hz),
});

stage.onpointerdown = (down) => {
  if (down.button || fault.textContent) return;
  const { edge } = down.target, from = pointAt(down);
  stage.setPointerCapture(down.pointerId);
  stage.onpointermove = (event) => {
    if (!dragged && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < LEAST_DRAG_PX) return;
    const to = pointAt(event), unit = edge?.endsWith("_s") ? "s" : "hz";
    const box = edge
      ? { ...boxOf(chosen), [edge]: Math.max(0, boxOf(chosen)[edge] + to[unit] - from[unit]) }
      : { begin_s: from.s, end_s: to.s, low_hz: from.hz, high_hz: to.hz };
    dragged = { edge, box: spanning(box) };
    draw();
  };
  stage.onpointerup = async () => {
    stage.onpointermove = stage.onpointerup = null;
    if (dragged?.edge) return save("judge", { refs: [chosen.ref], box: dragged.box });
    const box = dragged?.box, choice = box && await chooseClass("Which class is this call?", { first: here().label });
    if (choice) return save("draw", { ...placed(box), label: choice.name });
    if (!box && !edge) chosen = cardAt(from) ?? chosen;
    dragged = undefined;
    draw();
  };
};

function zoom(factor, [from, to], about) {
  about ??= chosen && within(chosen.box) ? (boxOf(chosen)[from] + boxOf(chosen)[to]) / 2 : (view[from] + view[to]) / 2;
  look({ ...view, [from]: about + (view[from] - about) * factor, [to]: about + (view[to] - about) * factor });
}

function scroll(share, [from, to]) {
  const step = share * (view[to] - view[from]);
  look({ ...view, [from]: view[from] + step, [to]: view[to] + step });
}

const TIME = ["begin_s", "end_s"], BAND = ["low_hz", "high_hz"];
const centre = (s) => scroll((s - (view.begin_s + view.end_s) / 2) / (view.end_s - view.begin_s), TIME);

stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { deltaX, deltaY } = event, factor = 2 ** (clamp(deltaY, -150, 150) / 300);
  if (event.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) scroll((deltaX || deltaY) / stage.clientWidth, TIME);
  else if (event.ctrlKey) zoom(factor, BAND, pointAt(event).hz);
  else zoom(factor, TIME, pointAt(event).s);
}, { passive: false });

$("whole").onpointerdown = $("whole").onpointermove = (event) => {
  if (event.buttons !== 1) return;
  $("whole").setPointerCapture(event.pointerId);
  centre(lengthOf() * event.offsetX / $("whole").clientWidth);
};

async function step(direction) {
  const [card] = (await ask("beside", () => ({ refs: [(chosen ?? opened).ref], step: direction }))).cards;
  if (!card) return;
  chosen = card;
  const box = boxOf(card);
  if (box.low_hz < view.low_hz || box.high_hz > view.high_hz) {
    const { low_hz, high_hz } = viewAround(card);
    look({ ...view, low_hz: Math.min(low_hz, view.low_hz), high_hz: Math.max(high_hz, view.high_hz) });
  }
  if (box.begin_s < view.begin_s || box.end_s > view.end_s) centre((box.begin_s + box.end_s) / 2);
  draw();
}

function toggleBand() {
  const isWhole = view.high_hz - view.low_hz >= topOf(opened), { low_hz, high_hz } = viewAround(chosen ?? opened);
  look({ ...view, ...(isWhole ? { low_hz, high_hz } : { low_hz: 0, high_hz: topOf(opened) }) });
}

export const resize = () => look(view);

export const keys = [
  ...verdictKeys(() => chosen, (said) => save("judge", { refs: [chosen.ref], ...said })),
  { keys: [" "], name: "Play", help: "Play the box", does: () => play(opened, chosen && within(chosen.box) ? soundOf(chosen) : view, stage, view) },
  { keys: ["Shift+ "], name: "Play all", help: "Play all that is shown", does: () => play(opened, view, stage, view) },
  moreKey(() => chosen),
  { keys: ["n"], name: "Next box", repeats: true, does: () => step(1) },
  { keys: ["p"], help: "Previous box", repeats: true, does: () => step(-1) },
  { keys: ["+", "="], name: "Zoom in", help: "Zoom in, as the wheel does. Ctrl and the wheel zoom the band.", repeats: true, does: () => zoom(0.5, TIME) },
  { keys: ["-"], name: "Out", help: "Zoom out", repeats: true, does: () => zoom(2, TIME) },
  { keys: ["ArrowLeft"], help: "Scroll back, as Shift and the wheel do", repeats: true, does: () => scroll(-0.25, TIME) },
  { keys: ["ArrowRight"], name: "Scroll", help: "Scroll on", repeats: true, does: () => scroll(0.25, TIME) },
  { keys: ["ArrowUp"], help: "Higher frequencies", repeats: true, does: () => scroll(0.25, BAND) },
  { keys: ["ArrowDown"], help: "Lower frequencies", repeats: true, does: () => scroll(-0.25, BAND) },
  { keys: ["b"], name: "Whole band", help: "All frequencies, or those of the call", does: toggleBand },
  { keys: ["h"], help: "Hide the other boxes, or show them", does: () => stage.classList.toggle("bare") },
  { keys: ["Escape"], name: "Back", help: "Back to the grid", does: leave },
];
