// Playing a call, with a line that runs across its picture.

import { make, percent } from "./dom.js";
import { fetched, stretchUrl } from "./server.js";

const audio = new Audio();
const line = make("div", "playhead");
let turn = 0;

export function stop() {
  turn++;
  audio.pause();
  line.remove();
}

/** `picture` shows `view`. If something is playing, this only stops it. */
export async function play(card, stretch, picture, view) {
  const wasPlaying = line.isConnected;
  stop();
  if (wasPlaying) return;
  const own = turn;
  const response = await fetched(stretchUrl("sound", card, stretch));
  const sound = await response.blob(), slowing = Number(response.headers.get("Slowing"));
  if (own !== turn) return;
  URL.revokeObjectURL(audio.src);
  audio.src = URL.createObjectURL(sound);
  await audio.play().catch((error) => own === turn && Promise.reject(error));
  line.replaceChildren(make("span", "", slowing > 1 ? `slowed ${slowing}×` : ""));
  (function follow() {
    if (own !== turn) return;
    if (audio.ended) return stop();
    const at_s = stretch.begin_s + audio.currentTime / slowing;
    line.style.left = percent((at_s - view.begin_s) / (view.end_s - view.begin_s));
    if (!line.isConnected) picture.append(line);
    requestAnimationFrame(follow);
  })();
}
