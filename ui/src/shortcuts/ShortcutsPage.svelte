<!-- The Keyboard shortcuts screen. -->
<script lang="ts">
  import { COMMANDS, OPEN_PALETTE, shortcutOf } from "../lib/commands.svelte";
  import { store } from "../lib/store.svelte";

  const GROUPS: Record<string, (string | undefined)[][]> = {
    Anywhere: [
      ...[OPEN_PALETTE, ...COMMANDS]
        .filter(({ key }) => key)
        .map((command) => [shortcutOf(command), command.label]),
      ["Ctrl++, Ctrl+−, Ctrl+0", "Zoom in, zoom out, or return to the normal size"],
      ["Esc", "Close what is open"],
    ],
    "On a request, after Ctrl+J": [
      ["Y", "Allow the command or edit, approve the plan, or submit your replies"],
      ["N", "Deny the command or edit, reject the plan, or skip the question"],
      ["1 to 9", "Choose an option. This answers a single question at once"],
      ["Space", "Show the next part of a long request, or go to the next question"],
      ["Tab", "Go to the request's buttons and fields"],
    ],
    "On the board and in the list": [
      ["Arrows, Home, End", "Move between sessions"],
      ["Enter", "Open the session"],
      ["Space", "Show the session's request or details"],
      ["R", "Restore or wake the session"],
      ["P", "Park the session, or restore a closed session as parked"],
      ["C", "Close the session"],
      [
        "X, Ctrl+click",
        "Select the session. Keys and dragging then apply to all selected sessions",
      ],
      ["Shift+X, Shift+click", "Extend the selection to this session"],
      ["Esc", "Hide the details, clear the selection, or cancel a drag"],
      ["/", "Filter sessions. Enter or ↓ goes to the first match, and Esc clears the text"],
    ],
    "In a session": [
      ["Enter, Shift+Enter", "Send the message, or start a new line"],
      ["↑, ↓", "Browse your earlier messages"],
      ["Tab", "Accept the suggested file or command"],
      ["Esc in the message box", "Stop the turn"],
      ["Ctrl+F", "Find in the conversation. Enter goes to an earlier match, Shift+Enter a later"],
      ["Home, End", "Go to the start or the end of the conversation"],
      ["Ctrl+E", "Open in editor"],
      ["Ctrl+B", "Show or hide the session list"],
      ["Ctrl+I", "Show or hide the details"],
      ["Ctrl+click, Ctrl+Enter", "Open a session from the session list side by side"],
      ["F6", "Go to the other pane"],
      ["Ctrl+\\", "Close the active pane"],
    ],
  };
  const TERMINAL_GROUP = {
    "In a terminal, where all other keys go to the agent": [
      ["F6", "Leave the terminal, so that Smoor's shortcuts work. Enter goes back in"],
      ["Ctrl+`", "Go from the Terminal tab to the Chat tab, or back"],
      ["Shift+Enter", "Start a new line"],
      ["Shift+drag", "Select text while the agent uses the mouse"],
      ["Ctrl+Shift+C", "Copy the selection, or the text that the agent offers to copy"],
      ["Ctrl+Shift+V", "Paste"],
      ["Ctrl+click", "Open a web link"],
      ["Ctrl++, Ctrl+−, Ctrl+0", "Zoom"],
    ],
  };

  const groups = $derived({ ...GROUPS, ...(store.status?.hosts_terminals && TERMINAL_GROUP) });
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex (The keyboard must be able to scroll it.) -->
<main class="document" data-page="shortcuts" tabindex="0">
  <h1>Keyboard shortcuts</h1>
  {#each Object.entries(groups) as [name, keys] (name)}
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
