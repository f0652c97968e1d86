// Kept small, since it runs before the first frame.

import "@fontsource-variable/inter";
import "./styles.css";

const start = (): Promise<unknown> => import("./start");

// What the page came with is the board, and no other page.
if (!["", "#/"].includes(location.hash)) document.body.replaceChildren();

if (document.body.firstElementChild) requestAnimationFrame(() => setTimeout(start));
else void start();
