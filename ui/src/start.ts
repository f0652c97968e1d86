import { mount } from "svelte";
import App from "./App.svelte";
import { glimpse } from "./glimpse";
import { route } from "./route.svelte";
import { store } from "./store.svelte";

const first = glimpse();
// A session's own page may be for one that is left out.
if (first && route.sessionId === null) store.show(first);
// All in one task, so that no frame shows the gap.
document.body.replaceChildren();
document.body.inert = false;
mount(App, { target: document.body });
