<!--
  A prompt that can be answered only in the session's terminal. The keys that answer other prompts
  open the terminal instead, and leave the keyboard with Smoor.
-->
<script lang="ts">
  import type { Prompt } from "../../bindings/Prompt";
  import { isPlainKey, keyName } from "../../lib/keyEvents";
  import { cursor } from "../../triage/cursor.svelte";
  import { openTerminal } from "./actions";
  import OpenTerminalButton from "./OpenTerminalButton.svelte";

  interface Props {
    sessionId: string;
    prompt: Prompt;
    /** Whether the prompt is inside a card or a row. */
    isCompact: boolean;
  }

  const { sessionId, prompt, isCompact }: Props = $props();

  function onWindowKey(event: KeyboardEvent): void {
    const hasKeys = cursor.promptOf(sessionId) === prompt.id;
    if (!hasKeys || !isPlainKey(event) || !/^[yn1-9]$/.test(keyName(event))) return;
    event.preventDefault();
    openTerminal(sessionId);
  }
</script>

<svelte:window onkeydowncapture={onWindowKey} />

<div
  class={["stack", { box: !isCompact }]}
  role="group"
  aria-label={prompt.title}
  data-prompt={prompt.kind}
>
  <p class="accent">{prompt.title}</p>
  {#if prompt.text}<p class="words" dir="auto">{prompt.text}</p>{/if}
  <p class="row wrap">
    <OpenTerminalButton {sessionId} {isCompact} />
    <span class="dim">This can be answered only in the terminal.</span>
  </p>
</div>

<style>
  div {
    overflow-wrap: anywhere;
  }

  .box {
    border-color: var(--blocked);
    font-size: 13px;
  }

  .words {
    white-space: pre-wrap;
  }
</style>
