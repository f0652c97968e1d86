<!-- The diff of one file, optionally under the file's name. -->
<script lang="ts">
  import type { FileChange } from "../../bindings/FileChange";
  import { relativePath } from "../../lib/format";
  import { diffRuns } from "./rows";

  const {
    change,
    folder,
    isNamed,
  }: { change: FileChange; folder: string | null; isNamed: boolean } = $props();

  const runs = $derived(diffRuns(change.diff));
  const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed" };
</script>

<div data-diff>
  {#if isNamed}
    <p class="name">
      <code>{relativePath(folder, change.path)}</code> <span class="dim">{change.remark}</span>
    </p>
  {/if}
  <pre>{#each runs as run, index (index)}{#if !run.startsWith("@")}<span
          class={LINE_CLASSES[run.charAt(0)]}>{run}</span
        >{:else if index > 0}<span class="dim">⋯</span>{/if}{/each}</pre>
</div>

<style>
  .name {
    margin-bottom: 4px;
    overflow-wrap: anywhere;
  }

  pre span {
    display: block;
  }

  .added {
    background: color-mix(in srgb, var(--live) 9%, transparent);
    color: var(--live);
  }

  .removed {
    background: color-mix(in srgb, var(--danger) 9%, transparent);
    color: var(--danger);
  }
</style>
