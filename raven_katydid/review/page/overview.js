// The table of classes.

import { chooseClass } from "./chooser.js";
import { $, clamp, count, make, percent } from "./dom.js";
import { change } from "./history.js";
import { go, linkTo } from "./route.js";
import { ask } from "./server.js";

let classes = [], at = 0;

export const detectionsOf = (counts) => Object.values(counts).reduce((sum, some) => sum + some);

export async function show() {
  ({ classes } = await ask("overview"));
  $("classes").replaceChildren(...classes.map(row));
  select(at);
  const sum = (of) => count(classes.reduce((total, { counts }) => total + of(counts), 0));
  $("progress").textContent = `${sum((counts) => detectionsOf(counts) - counts.unreviewed)} of ${sum(detectionsOf)} reviewed`;
}

function placeOf({ name, counts, added }) {
  return { label: name, show: counts.unreviewed ? "" : added && !detectionsOf(counts) ? "added" : "all" };
}

function button(text, title, does) {
  const onclick = (event) => (event.stopPropagation(), event.target.blur(), does());
  return Object.assign(make("button", "", text), { title, onclick });
}

function bar(...parts) {
  const pieces = parts.map(([from, to, kind]) => {
    const piece = make("div", kind);
    Object.assign(piece.style, { left: percent(from), width: kind ? "" : percent(to - from) });
    return piece;
  });
  return make("td", "", make("div", "bar", ...pieces));
}

function row(one, number) {
  const { name, counts, added, precision, formerly } = one;
  const total = detectionsOf(counts), reviewed = total - counts.unreviewed, whole = (share) => Math.round(100 * share);
  const link = Object.assign(make("a", "", name), { href: linkTo(placeOf(one)), onclick: (event) => event.preventDefault() });
  const separate = (old) => change("separate", { old }, { place: {} }).then(show);
  const states = ["confirmed", "false", "relabelled", "unsure"].map((state) => {
    const cell = make("td", "", counts[state] ? count(counts[state]) : "");
    cell.dataset.state = state;
    return cell;
  });
  const [share, low, high] = precision ?? [];
  const element = make("tr", "",
    make("td", "text", link, ...formerly.map((old) => button(`was ${old} ✕`, `Make ${old} a class of its own again`, () => separate(old)))),
    make("td", "", count(total)),
    make("td", "", count(reviewed)),
    bar([0, total && reviewed / total]),
    ...states,
    make("td", "", added ? count(added) : ""),
    make("td", "", ...(precision ? [`${whole(share)}% `, make("span", "note", `(${whole(low)} to ${whole(high)})`)] : ["–"])),
    precision ? bar([low, high], [share, share, "mark"]) : make("td"),
    make("td", "", button("Rename", "Rename it, or merge it into another class", () => (select(number), rename()))),
  );
  element.onclick = () => (select(number), open());
  return element;
}

function select(number) {
  at = clamp(number, 0, classes.length - 1);
  [...$("classes").children].forEach((element, own) => element.classList.toggle("selected", own === at));
  $("classes").children[at]?.scrollIntoView({ block: "nearest" });
}

const open = () => classes[at] && go(placeOf(classes[at]));

async function rename() {
  const old = classes[at]?.name;
  const options = { without: old, isNewFirst: true, wording: (name) => `Merge into ${name}` };
  const choice = old && await chooseClass(`A new name for ${old}, or the class to merge it into`, options);
  if (!choice) return;
  await change("rename", { old, new: choice.name }, { place: {} });
  await show();
  select(classes.findIndex(({ name }) => name === choice.name));
}

export const keys = [
  { keys: ["ArrowDown"], help: "Next class", repeats: true, does: () => select(at + 1) },
  { keys: ["ArrowUp"], help: "Previous class", repeats: true, does: () => select(at - 1) },
  { keys: ["Enter"], name: "Review this class", does: open },
  { keys: ["r"], name: "Rename or merge", does: rename },
];
