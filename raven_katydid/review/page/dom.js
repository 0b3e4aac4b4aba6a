// Elements, and numbers as text. Whatever the user has named only ever becomes a text node.

export const $ = (id) => document.getElementById(id);

export function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children);
  return element;
}

export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${100 * share}%`;
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const short = (number) => String(Number(number.toPrecision(3)));
export const seconds = (s) => (s < 1 ? `${short(1000 * s)} ms` : `${short(s)} s`);
export const hertz = (hz) => (hz < 1000 ? `${Math.round(hz)} Hz` : `${short(hz / 1000)} kHz`);

const MEASURES = {
  duration_s: ["Duration", seconds],
  peak_hz: ["Peak frequency", hertz],
  bandwidth_hz: ["90% bandwidth", (hz) => `↕ ${hertz(hz)}`],
  snr_db: ["Signal to noise", (db) => `${Math.round(db)} dB`],
  pulses: ["", (pulses) => `${count(pulses)} pulses`],
  pulse_rate_hz: ["Pulse rate", (rate) => `${short(rate)}/s`],
};

/** Pairs of a name and a value, for what could be measured. */
export function measures(card) {
  const values = { ...card.measured };
  values.duration_s ??= card.box.end_s - card.box.begin_s;
  if (values.pulses <= 1) delete values.pulses;
  return Object.entries(MEASURES)
    .filter(([key]) => values[key] != null)
    .map(([key, [name, shown]]) => [name, shown(values[key])]);
}

export function verdictText(card) {
  if (card.state === "relabelled") return `→ ${card.classes.join(", ")}`;
  const others = card.classes.filter((name) => name !== card.label).map((name) => ` + ${name}`);
  return { confirmed: `✓ confirmed${others.join("")}`, false: "✗ false", unsure: "? unsure" }[card.state] ?? "";
}

/** Lay `element` over `box`, in a parent that shows `view`. */
export function lay(element, box, view) {
  const width = view.end_s - view.begin_s, height = view.high_hz - view.low_hz;
  Object.assign(element.style, {
    left: percent((box.begin_s - view.begin_s) / width),
    width: percent((box.end_s - box.begin_s) / width),
    bottom: percent((box.low_hz - view.low_hz) / height),
    height: percent((box.high_hz - box.low_hz) / height),
  });
  return element;
}
