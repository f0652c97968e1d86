<!-- A one-line heading that expands. The content is drawn only while it is expanded. -->
<script lang="ts">
  import type { Snippet } from "svelte";
  import type { Role } from "../../bindings/Role";

  interface Props {
    role: Role;
    isOpen: boolean;
    ontoggle: () => void;
    heading: Snippet;
    children: Snippet;
  }

  const { role, isOpen, ontoggle, heading, children }: Props = $props();
</script>

<div class="fold" data-role={role}>
  <button class="row" type="button" aria-expanded={isOpen} onclick={ontoggle}>
    <span class="dim" aria-hidden="true">{isOpen ? "▾" : "▸"}</span>
    {@render heading()}
  </button>
  {#if isOpen}<div class="inside stack">{@render children()}</div>{/if}
</div>

<style>
  .fold {
    border: 1px solid var(--line);
    border-radius: 8px;
    font-size: 13px;
  }

  button {
    width: 100%;
    padding: 4px 10px;
    border: 0;
    font-size: 12px;
    font-weight: normal;
    text-align: left;
  }

  .inside {
    gap: 8px;
    padding: 8px 10px;
    border-top: 1px solid var(--line);
  }
</style>
