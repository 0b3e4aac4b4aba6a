// What the grid and the recording share: the keys for verdicts, and how much to show around a call.

import { chooseClass } from "./chooser.js";

const CYCLES_SHOWN = 3000, LONGEST_LEAD_S = 0.1;

/** `judge` takes the request's verdict or classes. `selected` gives the card. */
export function verdictKeys(selected, judge) {
  const give = (verdict) => () => selected() && judge({ verdict });
  async function relabel() {
    const card = selected();
    if (!card) return;
    const advice = "Enter chooses. Shift+Enter keeps its present class too.";
    const choice = await chooseClass("Which class is it?", { without: card.label, advice });
    const kept = card.classes.length ? card.classes : [card.label];
    if (choice) await judge({ classes: [...(choice.isAlso ? kept : []), choice.name] });
  }
  return [
    { keys: ["c"], name: "Confirm", does: give("confirmed") },
    { keys: ["f"], name: "False", does: give("false") },
    { keys: ["u"], name: "Unsure", does: give("unsure") },
    { keys: ["a"], name: "Another class", does: relabel },
    { keys: ["Delete", "Backspace"], help: "Take its verdict away, or remove a box that you drew", does: give("unreviewed") },
  ];
}

/** One that came without a band gets the whole of its recording's. */
export function boxOf(card) {
  const { begin_s, end_s, low_hz, high_hz } = card.box;
  const hasBand = high_hz > (low_hz ?? 0);
  return { begin_s, end_s, low_hz: hasBand ? Math.max(0, low_hz ?? 0) : 0, high_hz: hasBand ? high_hz : topOf(card) };
}

export const topOf = (card) => card.top_hz || 1.5 * card.box.high_hz || 24000;

/** A short call gets enough time around it to show its rhythm, and a lower one more. `wider` multiplies the time. */
export function viewAround(card, wider = 1) {
  const box = boxOf(card), length = box.end_s - box.begin_s;
  const fitted = Math.max(length * (1.15 + 2 / (1 + 3 * Math.sqrt(length))), CYCLES_SHOWN / Math.max(box.high_hz, 4000));
  const margin = Math.max(0.05 * length, (wider * fitted - length) / 2);
  const band = Math.max(0.35 * (box.high_hz - box.low_hz), 0.2 * box.high_hz);
  const high_hz = Math.min(topOf(card), box.high_hz + band);
  return {
    begin_s: Math.max(0, box.begin_s - margin),
    end_s: box.end_s + margin,
    low_hz: Math.max(0, Math.min(box.low_hz, high_hz) - band),
    high_hz,
  };
}

/** The call, with a moment before and after it. */
export function soundOf(card, wider = 1) {
  const box = boxOf(card), view = viewAround(card, wider), lead_s = wider * LONGEST_LEAD_S;
  return { ...box, begin_s: Math.max(view.begin_s, box.begin_s - lead_s), end_s: Math.min(view.end_s, box.end_s + lead_s) };
}

export const isSame = (card, other) => String(card?.ref) === String(other?.ref);
