import "@fontsource-variable/inter";
import "./styles.css";
import { mount } from "svelte";
import App from "./App.svelte";
import { applyZoom } from "./lib/zoom";

void applyZoom();
mount(App, { target: document.body });
