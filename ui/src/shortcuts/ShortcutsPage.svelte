<!-- The Keyboard shortcuts screen. -->
<script lang="ts">
  import { COMMANDS, OPEN_PALETTE, shortcutOf } from "../lib/commands.svelte";

  const GROUPS: Record<string, (string | undefined)[][]> = {
    Anywhere: [OPEN_PALETTE, ...COMMANDS]
      .filter(({ key }) => key)
      .map((command) => [shortcutOf(command), command.label]),
    "On the board": [
      ["Arrows", "Move between cards"],
      ["Enter", "Open the session"],
      ["R", "Restore or wake the session"],
      ["P", "Park the session, or restore a closed session as parked"],
      ["C", "Close the session"],
      ["X, Ctrl+click", "Select the card. Shortcuts and dragging then apply to all selected cards"],
      ["Shift+X, Shift+click", "Extend the selection to this card"],
      ["Esc", "Clear the selection, or cancel a drag"],
      ["/", "Filter sessions"],
    ],
    "In a session": [
      ["Enter, Shift+Enter", "Send the message, or start a new line"],
      ["↑, ↓", "Browse your earlier messages"],
      ["Tab", "Accept the suggested file or command"],
      ["Esc", "Stop the current turn"],
      ["Ctrl+F", "Find in the conversation"],
    ],
  };
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (The keyboard must be able to scroll it.) -->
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
