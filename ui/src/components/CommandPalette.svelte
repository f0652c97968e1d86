<!-- The command palette, which runs a command or opens a session by name. -->
<script lang="ts">
  import { Command as List } from "bits-ui";
  import { tick } from "svelte";
  import type { Session } from "../bindings/Session";
  import { COMMANDS, palette, shortcutOf, type Command } from "../lib/commands.svelte";
  import { performMove } from "../lib/dialogs.svelte";
  import { endsComposition } from "../lib/ime";
  import { containsWords, folderAndBranch, stateName } from "../lib/format";
  import { moveTo } from "../lib/moves";
  import { NO_FILTER, PagedBoard } from "../lib/pagedBoard.svelte";
  import { go, route, sessionPage } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";

  /** A command in the list. Its key is unique, even if two sessions have the same title. */
  interface Choice extends Command {
    key: string;
  }

  const SESSIONS_LISTED = 30;

  /** The palette has a copy of the board to itself, because its filter is not the board's. */
  const board = new PagedBoard(SESSIONS_LISTED);
  let text = $state("");
  const current = $derived(store.sessions.get(route.sessionId ?? ""));
  const commands = $derived(
    [...(current ? moveCommands(current) : []), ...COMMANDS].filter(({ label }) =>
      containsWords(label, text),
    ),
  );
  const sessions = $derived(board.matching([...board.open, ...board.closed]));
  const listed: Choice[] = $derived([
    ...commands.map((command) => ({ ...command, key: command.label })),
    ...sessions.slice(0, SESSIONS_LISTED).map(openCommand),
  ]);
  const firstKey = $derived(listed[0]?.key ?? "");
  /**
   * The key of the highlighted command. The highlight returns to the top whenever another command
   * comes first.
   */
  let selectedKey = $derived(firstKey);

  $effect(() => board.setPaging({ filter: { ...NO_FILTER, text: text.trim() } }));
  $effect(() => (store.connectionError ? undefined : board.follow()));

  function moveCommands(session: Session): Command[] {
    const moves = (["idle", "parked", "closed"] as const).flatMap(
      (target) => moveTo(session, target) ?? [],
    );
    const distinct = moves.filter(({ verb }, index) => verb !== moves[index - 1]?.verb);
    return distinct.map((move) => ({
      label: `${move.verb} this session`,
      run: () => performMove(session, move),
    }));
  }

  function openCommand(session: Session): Choice {
    return {
      key: session.id,
      label: session.title,
      hint: `${stateName(session.state)} · ${folderAndBranch(session)}`,
      run: () => go(sessionPage(session.id)),
    };
  }

  /** Opens the dialog and focuses the text field. By default, the list would get the focus. */
  function show(dialog: HTMLDialogElement): void {
    dialog.showModal();
    dialog.querySelector("input")?.focus();
  }

  /** Makes Enter wait for the sessions that match what was typed, if they are still on their way. */
  async function deferEarlyEnter(event: KeyboardEvent): Promise<void> {
    if (event.key !== "Enter" || endsComposition(event) || commands.length > 0) return;
    if (board.isSettled()) return;
    event.stopPropagation();
    await board.settled();
    if (palette.isOpen && listed[0]) await choose(listed[0]);
  }

  async function choose(command: Command): Promise<void> {
    palette.isOpen = false;
    await tick();
    command.run();
  }
</script>

<dialog
  aria-label="Command palette"
  onclose={() => (palette.isOpen = false)}
  onkeydowncapture={deferEarlyEnter}
  {@attach show}
>
  <List.Root
    class="stack"
    label="Search commands and sessions"
    shouldFilter={false}
    vimBindings={false}
    bind:value={selectedKey}
    loop
  >
    <List.Input placeholder="Search commands and sessions" bind:value={text} />
    <List.List tabindex={0}>
      <List.Viewport>
        {#each listed as command (command.key)}
          <List.Item class="row" value={command.key} onSelect={() => choose(command)}>
            <span class="grow one-line" dir="auto">{command.label}</span>
            <span class="hint one-line">{command.hint ?? shortcutOf(command)}</span>
          </List.Item>
        {/each}
      </List.Viewport>
    </List.List>
    {#if listed.length === 0 && board.isSettled()}<p class="dim">
        No matching commands or sessions. To search conversations, close this and press Ctrl+K.
      </p>{/if}
  </List.Root>
</dialog>

<style>
  dialog {
    margin-top: 12vh;
    padding: 10px;
  }

  dialog :global([role="listbox"]) {
    max-height: 50vh;
    overflow-y: var(--scrolling);
  }

  dialog :global([role="option"]) {
    padding: 7px 10px;
    border-radius: 7px;
    cursor: default;
  }

  dialog :global([aria-selected="true"]) {
    background: var(--line);
  }

  .hint {
    max-width: 45%;
    font-size: 12px;
  }
</style>
