// Where the user is, kept in the address so that reloading and the Back button work.

export const here = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const linkTo = (place) => `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;

/** Note a move within the present screen. */
export const note = (place) => history.replaceState(null, "", linkTo(place));

let show;
export const onRoute = (shows) => (show = shows);

/** `scene` is handed to the screen. */
export function go(place, scene) {
  if (linkTo(place) !== linkTo(here())) history.pushState(null, "", linkTo(place));
  return show(scene);
}
