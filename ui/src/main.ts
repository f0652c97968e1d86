import "@fontsource-variable/inter";
import "./styles.css";
import { mount } from "svelte";
import App from "./App.svelte";
import { loadBackups } from "./lib/draftBackup";
import { applyZoom } from "./lib/zoom";

void applyZoom();
void loadBackups().finally(() => mount(App, { target: document.body }));
