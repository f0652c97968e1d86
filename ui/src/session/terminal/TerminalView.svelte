<!--
  An agent's own terminal UI, above a status line. While the terminal has the focus, the keys go to
  the agent. The status line holds the focus when the keys are to be Smoor's, and Enter there goes
  back into the terminal.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import { on } from "svelte/events";
  import type { Session } from "../../bindings/Session";
  import { FILES_DROPPED_EVENT, type DroppedFiles } from "../../components/message-field/images";
  import { errorMessage } from "../../lib/api";
  import { escapeControlChars } from "../../lib/controlChars";
  import { openLink } from "../../lib/shell";
  import { store } from "../../lib/store.svelte";
  import { theme } from "../../lib/theme.svelte";
  import { toast } from "../../lib/toast.svelte";
  import { cursor } from "../../triage/cursor.svelte";
  import { Attachment } from "./attachment.svelte";
  import type { Emulator } from "./emulator";
  import { emulatorClass } from "./loadEmulator.svelte";

  interface Props {
    session: Session;
    /** Whether this is the active pane's terminal, which receives the files dropped on the window. */
    isActive: boolean;
    /** Called when the terminal goes on with another session, as after /clear. */
    onmoved: (id: string) => void;
  }

  const { session, isActive, onmoved }: Props = $props();

  const id = untrack(() => session.id);
  let host: HTMLElement;
  let statusLine: HTMLElement;
  let emulator = $state.raw<Emulator | null>(null);
  let attachment = $state.raw<Attachment | null>(null);
  /** The number of times that the terminal was attached again after an attachment had ended. */
  let reattachments = $state(0);
  let hasFocus = $state(false);
  let hasStatusFocus = $state(false);
  let hoveredLink = $state<string | null>(null);
  /** The text that the agent has asked to copy. It reaches the clipboard only if the user agrees. */
  let offeredText = $state<string | null>(null);
  /** Whether the terminal was asked to take the focus before the emulator had loaded. */
  let wantsFocus = false;

  const isConnected = $derived(store.connectionError === null);
  const enginePid = $derived(store.status?.pid);
  const isAwake = $derived(session.pid !== null || session.phase === "starting");

  $effect(() => {
    const Loaded = emulatorClass();
    return Loaded ? untrack(() => createEmulator(Loaded)) : undefined;
  });

  $effect(() => emulator?.setTheme(theme.isDark));

  $effect(() => {
    // An attachment tells the engine the theme's colours, which the agent's next process then uses.
    void [enginePid, reattachments, theme.isDark];
    if (!emulator || !isConnected) return;
    const opened = new Attachment(id, emulator, (successor) => onmoved(successor));
    attachment = opened;
    return () => {
      attachment = null;
      opened.close();
    };
  });

  // An attachment ends when the agent exits, and a restore starts the agent again.
  $effect(() => {
    if (isAwake) untrack(() => attachment?.ending && (reattachments += 1));
  });

  // The keys that go through the waiting sessions must stay Smoor's, or a Y would answer the agent.
  $effect(() => {
    if (cursor.reveal?.id === id) statusLine.focus();
  });

  /** Sends the keys to the agent from now on. */
  export function focus(): void {
    wantsFocus = emulator === null;
    (emulator ?? statusLine).focus();
  }

  /** Takes the focus without sending the keys to the agent. */
  export function focusStatusLine(): void {
    statusLine.focus();
  }

  function createEmulator(Loaded: typeof Emulator): () => void {
    const created = new Loaded(host, {
      oninput: (bytes) => attachment?.write(bytes),
      onresize: (size) => attachment?.resize(size),
      onkey: () => (offeredText = null),
      onleave: focusStatusLine,
      oncopy: () => void copy(created.selection || offeredText),
      oncopyrequest: (text) => (offeredText = text),
      onlinkhover: (address) => (hoveredLink = address),
      onlinkopen: (address) => void open(address),
    });
    emulator = created;
    if (wantsFocus && document.activeElement === statusLine) created.focus();
    return () => created.dispose();
  }

  async function open(address: string): Promise<void> {
    store.commandError = errorMessage(await openLink(address));
  }

  async function copy(text: string | null): Promise<void> {
    if (!text) return toast.show("Nothing is selected. Hold Shift and drag to select text.");
    dismissOffer();
    await navigator.clipboard.writeText(text);
    toast.show("Copied.");
  }

  function dismissOffer(): void {
    offeredText = null;
    focus();
  }

  function onfocusin(): void {
    hasFocus = true;
    cursor.clear();
  }

  function onStatusKey(event: KeyboardEvent): void {
    if (event.key !== "Enter" || event.repeat || event.target !== statusLine) return;
    event.preventDefault();
    focus();
  }

  function listenForDrops(): () => void {
    return on(window, FILES_DROPPED_EVENT, (event) => {
      const { images, paths } = (event as CustomEvent<DroppedFiles>).detail;
      if (!isActive || document.querySelector("dialog[open]")) return;
      if (images.length > 0) toast.show("To add an image here, copy it and press Ctrl+V.");
      emulator?.paste(paths.join(" "));
      focus();
    });
  }
</script>

<div
  class="screen"
  data-terminal={attachment?.isAttached ? "attached" : "detached"}
  {onfocusin}
  onfocusout={() => (hasFocus = false)}
  {@attach listenForDrops}
>
  <div class="host" bind:this={host}></div>
</div>
<!-- svelte-ignore a11y_no_noninteractive_element_interactions -->
<div
  class="status row dim"
  role="group"
  aria-label="Terminal status"
  tabindex="-1"
  data-terminal-status
  bind:this={statusLine}
  onkeydown={onStatusKey}
  onfocus={() => (hasStatusFocus = true)}
  onblur={() => (hasStatusFocus = false)}
>
  {#if !isConnected}
    Reconnect to use this terminal.
  {:else if attachment?.ending}
    <span class="grow" role="status">{attachment.ending}</span>
    <button class="compact" onclick={() => (reattachments += 1)}>Attach again</button>
  {:else if attachment?.inputError}
    <span class="grow danger" role="alert">{attachment.inputError}</span>
  {:else if hoveredLink !== null}
    <span class="grow one-line">Ctrl+click opens {escapeControlChars(hoveredLink)}</span>
  {:else if offeredText !== null}
    <span class="grow one-line accent" role="status">
      {store.agentName(session)} offers to copy:
      <bdi>{escapeControlChars(offeredText.slice(0, 200))}</bdi>
    </span>
    <button class="compact" title="Ctrl+Shift+C" onclick={() => copy(offeredText)}>Copy</button>
    <button class="compact" onclick={dismissOffer}>Dismiss</button>
  {:else if hasFocus}
    <span class="one-line">Keys go to {store.agentName(session)}. F6 leaves the terminal.</span>
  {:else}
    <span class={["one-line", { accent: session.prompts.length > 0 }]}>
      {hasStatusFocus
        ? "Press Enter to type in the terminal."
        : "Click the terminal to type in it."}
    </span>
  {/if}
</div>

<style>
  .screen {
    position: relative;
    flex: 1;
    min-height: 0;
    margin-inline: 1px;
    /* These are the backgrounds in `colours.ts`. */
    background: light-dark(var(--card), var(--page));
  }

  /* The emulator's size follows this element's, so the emulator must not be able to change that. */
  .host {
    position: absolute;
    inset: 6px 0 4px 10px;
    overflow: hidden;
    isolation: isolate;
  }

  .host :global(.xterm) {
    height: 100%;
  }

  .host :global(.xterm .xterm-viewport) {
    overflow: hidden;
    background: none;
  }

  .host :global(.xterm textarea) {
    outline: 0;
  }

  .status {
    flex: none;
    min-height: 32px;
    padding: 2px 12px;
    border-top: 1px solid var(--line);
    border-radius: 0 0 12px 12px;
    outline-offset: -2px;
  }
</style>
