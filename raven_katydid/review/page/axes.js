// The scales beside a recording.

import { $, hertz, make, percent } from "./dom.js";

function ticks(from, to, most, side, text) {
  const least = (to - from) / most, power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const labels = [];
  for (let number = Math.ceil(from / step); number * step <= to; number++) {
    labels.push(make("span", "", text(number * step, step)));
    labels.at(-1).style[side] = percent((number * step - from) / (to - from));
  }
  return labels;
}

export function drawAxes({ begin_s, end_s, low_hz, high_hz }) {
  const time = (s, step) => `${s.toFixed(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)))} s`;
  $("times").replaceChildren(...ticks(begin_s, end_s, 14, "left", time));
  $("frequencies").replaceChildren(...ticks(low_hz, high_hz, 12, "bottom", hertz));
}
