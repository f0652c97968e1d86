<script lang="ts">
  import type { FileChange } from "../../bindings/FileChange";
  import { within } from "../../lib/format";
  import { runsOf } from "./rows";

  const { change, folder, isNamed }: { change: FileChange; folder: string | null; isNamed: boolean } = $props();

  const runs = $derived(runsOf(change.diff));
  const KINDS: Record<string, string> = { "+": "added", "-": "removed" };
</script>

<div data-diff>
  {#if isNamed}
    <p class="name"><code>{within(folder, change.path)}</code> <span class="dim">{change.remark}</span></p>
  {/if}
  <pre>{#each runs as run, index (index)}{#if !run.startsWith("@")}<span class={KINDS[run.charAt(0)]}>{run}</span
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
    background: color-mix(in srgb, var(--bad) 9%, transparent);
    color: var(--bad);
  }
</style>
