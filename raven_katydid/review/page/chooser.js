// Asking for a class: type a few letters of one that exists, or the whole name of a new one.

import { $, clamp, make } from "./dom.js";
import { ask } from "./server.js";

/** Resolves to {name, isAlso}, or to nothing if the user backs out. `isNewFirst` makes Enter take the name as typed. */
export function chooseClass(question, { first, without, advice = "", isNewFirst = false, wording = (name) => name }) {
  const dialog = $("chooser"), typed = $("typed");
  let names = [], choices = [], at = 0;
  const known = ask("overview").then(({ classes }) => {
    names = classes.map(({ name }) => name).sort((one, other) => (other === first) - (one === first));
    list();
  });

  function list() {
    const text = typed.value.trim(), lower = (name) => name.toLowerCase();
    const alike = names.filter((name) => name !== without && lower(name).includes(lower(text)));
    const same = alike.filter((name) => lower(name) === lower(text));
    const begun = alike.filter((name) => lower(name).startsWith(lower(text)));
    const fresh = text && !same.length && text !== without ? [text] : [];
    choices = [...new Set([...same, ...(isNewFirst ? fresh : []), ...begun, ...alike, ...fresh])];
    select(isNewFirst && !text ? -1 : 0);
  }

  function select(number) {
    at = number;
    $("choices").replaceChildren(...choices.map((name, own) => {
      const text = names.includes(name) ? wording(name) : `New name: ${name}`;
      return Object.assign(make("li", own === at ? "selected" : "", text), { onclick: (event) => finish(name, event) });
    }));
    $("choices").children[at]?.scrollIntoView({ block: "nearest" });
  }

  let resolve;
  function finish(name, event) {
    resolve({ name, isAlso: event.shiftKey });
    dialog.close();
  }

  typed.oninput = list;
  typed.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    await known;
    if (step) select(clamp(at + step, 0, choices.length - 1));
    else if (choices[at]) finish(choices[at], event);
  };
  $("question").textContent = question;
  $("advice").textContent = advice;
  typed.value = "";
  list();
  dialog.showModal();
  return new Promise((done) => {
    resolve = done;
    dialog.onclose = () => dialog.open || done();
  });
}
