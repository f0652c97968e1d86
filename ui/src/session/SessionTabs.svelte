<!-- The tabs in a session's header. In a narrow pane, they show only their icons. -->
<script lang="ts">
  import MessageSquare from "@lucide/svelte/icons/message-square";
  import SquareTerminal from "@lucide/svelte/icons/square-terminal";
  import type { Tab } from "./tabs";

  const { current, onchoose }: { current: Tab; onchoose: (tab: Tab) => void } = $props();

  const SHORTCUT = "Ctrl+`";
  const TABS = [
    { tab: "chat", label: "Chat", Icon: MessageSquare },
    { tab: "terminal", label: "Terminal", Icon: SquareTerminal },
  ] as const;
</script>

<span class="row" role="group" aria-label="View">
  {#each TABS as { tab, label, Icon } (tab)}
    <button
      aria-label={label}
      aria-pressed={tab === current}
      title="{label} ({SHORTCUT})"
      data-tab={tab}
      onclick={() => onchoose(tab)}
    >
      <Icon /><span class="label">{label}</span>
    </button>
  {/each}
</span>

<style>
  .row {
    gap: 2px;
  }

  button {
    height: 28px;
    padding-inline: 9px;
    border-color: transparent;
    color: var(--dim);
    font-weight: normal;
  }

  [aria-pressed="true"] {
    background: var(--hover);
    color: var(--text);
  }

  @container (width < 560px) {
    button {
      padding-inline: 6px;
    }

    .label {
      display: none;
    }
  }
</style>
