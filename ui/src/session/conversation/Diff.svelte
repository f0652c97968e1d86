<!--
  The diff of one file, optionally under the file's name. Every line is drawn in full, because the
  user may be asked to approve the diff. Syntax colour is added once the diff comes into view.
-->
<script lang="ts">
  import type { FileChange } from "../../bindings/FileChange";
  import { relativePath } from "../../lib/format";
  import { diffLines, firstChangedLine, type DiffLine } from "./diffLines";
  import OpenFileButton from "./OpenFileButton.svelte";
  import type { Token } from "./syntax";

  interface Props {
    change: FileChange;
    folder: string | null;
    isNamed: boolean;
    /** The session whose file this is. With it, the file's name has a button that opens the file. */
    sessionId?: string;
  }

  const { change, folder, isNamed, sessionId }: Props = $props();

  const SIGNS: Partial<Record<DiffLine["kind"], string>> = { added: "+", removed: "-", gap: "⋯" };

  // A prompt's change is a new object after each update of its session, but these values are equal.
  const { path, diff, is_numbered } = $derived(change);
  const lines = $derived(diffLines({ diff, is_numbered }));
  const highestNumber = $derived(
    lines.reduce((highest, { number }) => Math.max(highest, number ?? 0), 0),
  );
  const numberWidth = $derived(highestNumber === 0 ? 0 : String(highestNumber).length + 1);
  let tokens = $state.raw<Map<DiffLine, Token[]>>();

  function highlightWhenVisible(element: HTMLElement): () => void {
    void [lines, path];
    const observer = new IntersectionObserver(async (entries) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      const { highlightDiff } = await import("./syntax");
      if (element.isConnected) tokens = highlightDiff(lines, path);
    });
    observer.observe(element);
    return () => observer.disconnect();
  }
</script>

<div data-diff {@attach highlightWhenVisible}>
  {#if isNamed}
    <p class="row name">
      <span class="grow">
        <code data-text>{relativePath(folder, path)}</code>
        <span class="dim">{change.remark}</span>
      </span>
      {#if sessionId}<OpenFileButton {sessionId} {path} line={firstChangedLine(change)} />{/if}
    </p>
  {/if}
  <div class="lines" style:--number-width="{numberWidth}ch">
    {#each lines as line, index (index)}
      {const isCode = $derived(line.kind !== "gap" && line.kind !== "note")}
      <code class={line.kind} data-line={line.number}>
        <span class="sign">{SIGNS[line.kind] ?? " "}</span><span
          data-text={isCode ? "" : undefined}
        >
          {#each tokens?.get(line) ?? [] as { text, classes }, position (position)}<span
              class={classes}
            >
              {text}
            </span>{:else}{line.text}{/each}
        </span>
      </code>
    {/each}
  </div>
</div>

<style>
  .name {
    margin-bottom: 4px;
    overflow-wrap: anywhere;
  }

  /* On the page's own background, the tints would leave too little contrast for syntax colours. */
  .lines {
    border-radius: 4px;
    background: var(--card);
  }

  .lines code {
    position: relative;
    display: block;
    padding-left: calc(var(--number-width) + 2ch);
    white-space: pre-wrap;
    overflow-wrap: anywhere;
    tab-size: 4;
  }

  [data-line]::before {
    position: absolute;
    left: 0;
    width: calc(var(--number-width) - 0.5ch);
    color: var(--dim);
    text-align: right;
    content: attr(data-line);
  }

  .sign {
    display: inline-block;
    width: 2ch;
    margin-left: -2ch;
    text-align: center;
    -webkit-user-select: none;
    user-select: none;
  }

  .added {
    background: color-mix(in srgb, var(--live) 8%, transparent);
  }

  .added .sign {
    color: var(--live);
  }

  .removed {
    background: color-mix(in srgb, var(--danger) 8%, transparent);
  }

  .removed .sign {
    color: var(--danger);
  }

  .gap,
  .note {
    color: var(--dim);
  }
</style>
