import { svelte } from "@sveltejs/vite-plugin-svelte";
import { defineConfig } from "vite";

const page = {
  // The prerendered board needs its styles before any script has asked for them.
  cssCodeSplit: false,
  license: { fileName: "licenses.md" },
};

/** One plain script beside the page, for an engine that has no modules and none of a browser's globals. */
const prerender = {
  emptyOutDir: false,
  license: { fileName: "licenses-prerender.md" },
  minify: true,
  rolldownOptions: {
    treeshake: { moduleSideEffects: false },
    output: { format: "iife", name: "prerender" },
  },
} as const;

export default defineConfig(({ isSsrBuild }) => ({
  plugins: [svelte({ configFile: false })],
  server: { port: 5183, strictPort: true, fs: { allow: [".", "../icons"] } },
  ssr: isSsrBuild ? { noExternal: true } : {},
  build: {
    // The content security policy allows no font from a data: URL.
    assetsInlineLimit: 0,
    ...(isSsrBuild ? prerender : page),
  },
}));
