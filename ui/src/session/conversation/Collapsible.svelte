<!-- A one-line heading that expands. The content is drawn only while it is expanded. -->
<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import ChevronRight from "@lucide/svelte/icons/chevron-right";
  import type { Snippet } from "svelte";
  import type { Role } from "../../bindings/Role";

  interface Props {
    role: Role;
    isOpen: boolean;
    ontoggle: () => void;
    heading: Snippet;
    /** Buttons to show at the end of the heading's line. */
    actions?: Snippet;
    children: Snippet;
  }

  const { role, isOpen, ontoggle, heading, actions, children }: Props = $props();
</script>

<div class="fold" data-role={role}>
  <div class="heading">
    <button class="row" type="button" aria-expanded={isOpen} onclick={ontoggle}>
      {#if isOpen}<ChevronDown color="var(--dim)" />{:else}<ChevronRight color="var(--dim)" />{/if}
      {@render heading()}
    </button>
    {@render actions?.()}
  </div>
  {#if isOpen}<div class="inside stack">{@render children()}</div>{/if}
</div>

<style>
  .fold {
    border: 1px solid var(--line);
    border-radius: 8px;
    font-size: 13px;
  }

  .heading {
    display: flex;
    align-items: center;
  }

  button {
    flex: 1;
    min-width: 0;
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
