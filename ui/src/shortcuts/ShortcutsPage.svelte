<script lang="ts">
  import { COMMANDS, keysOf, OPEN_PALETTE } from "../lib/commands.svelte";

  const GROUPS: Record<string, (string | undefined)[][]> = {
    Anywhere: [OPEN_PALETTE, ...COMMANDS].filter(({ key }) => key).map((command) => [keysOf(command), command.label]),
    "On the board": [
      ["Arrows", "Go from card to card"],
      ["Enter", "Open it"],
      ["R", "Restore or wake it"],
      ["P", "Park it, or restore it with no process"],
      ["C", "Close it"],
      ["X, Ctrl+click", "Select it. A key or a drag then moves all that are selected"],
      ["Shift+X, Shift+click", "Select as far as this one"],
      ["Esc", "Select none, or cancel a drag"],
      ["/", "Filter the cards"],
    ],
    "In a session": [
      ["Enter, Shift+Enter", "Send, or start a new line"],
      ["↑, ↓", "Bring back an earlier prompt"],
      ["Tab", "Take the file or command that is suggested"],
      ["Esc", "Interrupt the turn"],
      ["Ctrl+F", "Find in the conversation"],
    ],
  };
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (It scrolls, and has nothing else to take the focus.) -->
<main class="document" data-page="shortcuts" tabindex="0">
  <h1>Keyboard shortcuts</h1>
  {#each Object.entries(GROUPS) as [name, keys] (name)}
    <section class="box stack">
      <h2>{name}</h2>
      <dl>
        {#each keys as [key, effect] (key)}
          <dt><code>{key}</code></dt>
          <dd>{effect}</dd>
        {/each}
      </dl>
    </section>
  {/each}
</main>

<style>
  dl {
    display: grid;
    grid-template-columns: 190px 1fr;
    gap: 5px;
  }
</style>
