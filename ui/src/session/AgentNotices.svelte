<!--
  The notices that the agent has reported outside the conversation, as its terminal would show them.
-->
<script lang="ts">
  import type { Session } from "../bindings/Session";
  import { store } from "../lib/store.svelte";

  const { session }: { session: Session } = $props();

  const notices = $derived(session.notices.filter(({ kind }) => kind !== "retry"));
</script>

{#if notices.length > 0}
  <div class="row inset" data-notices>
    <ul class="grow" aria-label="Notices from the agent">
      {#each notices as { kind, text } (kind + text)}<li
          class={kind === "warning" ? "accent" : "dim"}
        >
          {text}
        </li>{/each}
    </ul>
    <button onclick={() => store.runAction({ type: "dismiss_notices", id: session.id })}>
      {notices.length > 1 ? `Dismiss all ${notices.length}` : "Dismiss"}
    </button>
  </div>
{/if}

<style>
  div {
    align-items: flex-start;
  }

  ul {
    max-height: 30vh;
    margin: 0;
    padding: 0;
    overflow: var(--scrolling);
    list-style: none;
  }

  li {
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }

  li + li {
    margin-top: 4px;
  }
</style>
