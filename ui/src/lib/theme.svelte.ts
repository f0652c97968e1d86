// The window's theme. `styles.css` chooses its colours by the root element's `data-theme`, which
// the shell sets before the page is first painted.

import { MediaQuery } from "svelte/reactivity";
import type { Theme } from "../bindings/Theme";
import { setWindowTheme } from "./shell";

const root = document.documentElement;
const isDesktopDark = new MediaQuery("prefers-color-scheme: dark");
let chosen = $state(root.dataset.theme ?? "system");

export const theme = {
  /** Whether the dark colours are in use. Only what cannot use CSS, such as a canvas, needs this. */
  get isDark(): boolean {
    return chosen === "system" ? isDesktopDark.current : chosen === "dark";
  },
  apply(choice: Theme): void {
    if (choice === chosen) return;
    root.dataset.theme = chosen = choice;
    void setWindowTheme(choice);
  },
};
