import "@fontsource-variable/inter";
import { mount } from "svelte";
import App from "./App.svelte";
import { glimpse } from "./glimpse";
import { route } from "./route.svelte";
import { store } from "./store.svelte";
import "./styles.css";

const first = glimpse();
// A session's own page may be for one that is left out.
if (first && route.sessionId === null) store.show(first);
mount(App, { target: document.body });
