import { svelte } from "@sveltejs/vite-plugin-svelte";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [svelte({ configFile: false })],
  server: { port: 5183, strictPort: true, fs: { allow: [".", "../icons"] } },
  build: {
    // The content security policy allows no font from a data: URL.
    assetsInlineLimit: 0,
    // The styles are small, so one file saves each lazily loaded screen a request.
    cssCodeSplit: false,
    license: { fileName: "licenses.md" },
  },
});
