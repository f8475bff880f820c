// Light or dark: the system's choice, until the user makes one.

/** @import {State} from "./state.js" */

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {State} state */
export function toggleTheme(state) {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  state.announce("theme");
}

/** @param {State} state */
export function followSystemTheme(state) {
  const follow = () => {
    document.documentElement.dataset.theme = systemIsDark.matches ? "dark" : "light";
    state.announce("theme");
  };
  systemIsDark.addEventListener("change", follow);
  follow();
}
