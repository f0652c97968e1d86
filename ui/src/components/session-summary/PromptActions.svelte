<!--
  The buttons for a prompt on a closed-up card or row. Allow is offered only while the line beside
  it shows the whole command. Any other prompt gets a button that opens the card. The component must
  be keyed by the prompt's id.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import type { Prompt } from "../../bindings/Prompt";
  import type { Session } from "../../bindings/Session";
  import OpenTerminalButton from "../../session/terminal/OpenTerminalButton.svelte";
  import { Settling } from "../../triage/clickGuard.svelte";
  import { cursor } from "../../triage/cursor.svelte";
  import { answerDraftOf } from "../prompts/answerDraft.svelte";
  import { visibleCommands } from "./liveSummary.svelte";
  import { fitsOneLine } from "./summary";

  const { session, prompt }: { session: Session; prompt: Prompt } = $props();

  const draft = untrack(() => answerDraftOf(session.id, prompt));
  const canAllow = $derived(fitsOneLine(prompt) && visibleCommands.has(session.id));
  const arrival = new Settling(() => prompt.id);
  const openLabel = $derived.by(() => {
    if (prompt.kind === "question") return "Answer";
    if (prompt.is_plan) return "Read plan";
    return prompt.changes.length > 0 ? "Show diff" : "Show";
  });
</script>

{#if prompt.kind === "terminal"}
  <OpenTerminalButton sessionId={session.id} isCompact />
{:else if canAllow}
  <button
    class="compact primary"
    disabled={!arrival.isSettled}
    data-allow
    onclick={() => draft.send("allow")}
  >
    Allow
  </button>
{:else}
  <button class="compact show" onclick={() => cursor.open(session)}>{openLabel}</button>
{/if}
{#if fitsOneLine(prompt)}
  <button class="compact" disabled={!arrival.isSettled} onclick={() => draft.send("deny")}>
    Deny
  </button>
{/if}

<style>
  /* Allow and Show are equally wide, so that which one is drawn cannot change what is clipped. */
  button:first-of-type {
    min-width: 52px;
  }

  .show {
    border-color: var(--blocked);
    color: var(--blocked);
  }
</style>
