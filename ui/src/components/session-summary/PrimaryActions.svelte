<!-- The button for the most likely next step of a session, on its card or row. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { dialogs } from "../../lib/dialogs.svelte";
  import { goToExternal } from "../../lib/sessionMenu";
  import { store } from "../../lib/store.svelte";
  import { withdrawMessages } from "../../lib/withdraw";
  import { cursor } from "../../triage/cursor.svelte";
  import MoveButton from "../MoveButton.svelte";
  import ContinueButton from "./ContinueButton.svelte";
  import { refusalOf } from "./liveSummary.svelte";
  import PromptActions from "./PromptActions.svelte";

  const { session }: { session: Session } = $props();

  const { id, prompts, queued } = $derived(session);
  const refusal = $derived(refusalOf(session));
  const needsDecision = $derived(
    (refusal?.remedies.length ?? 0) > 0 ||
      (session.attention === "budget" && session.budget_block !== null),
  );
  /** Whether a restore needs another folder, and nothing more serious stands in its way. */
  const needsFolder = $derived(
    session.pid === null &&
      session.phase === null &&
      (refusal ? refusal.code === "folder_missing" : session.folder_missing),
  );
  // The details of an open session have these buttons, and more.
  const isInDetails = $derived(
    cursor.isOpen(id) && (prompts.length > 0 || queued.length > 0 || needsDecision),
  );
</script>

{#snippet action(label: string, onclick: () => unknown)}
  <button class="compact" {onclick}>{label}</button>
{/snippet}

<span class="row">
  {#if isInDetails}
    <!-- Nothing. -->
  {:else if prompts[0]}
    {#key prompts[0].id}<PromptActions {session} prompt={prompts[0]} />{/key}
  {:else if session.external}
    {#if session.attention_kind === "blocked"}{@render action("Go there", () =>
        goToExternal(id),
      )}{/if}
  {:else if queued.some((message) => message.waits_for === "confirmation")}
    {@render action("Send", () => store.runAction({ type: "confirm", id }))}
  {:else if queued.length > 0}
    {@render action("Withdraw", () => withdrawMessages(session))}
  {:else if needsFolder}
    {@render action("Locate…", () => dialogs.open("folder", session))}
  {:else if needsDecision}
    {@render action("Resolve…", () => cursor.open(session))}
  {:else if session.can_continue && session.state !== "closed"}
    <ContinueButton {session} isCompact />
  {:else if session.state !== "live"}
    <MoveButton {session} to={session.state === "idle" ? "parked" : "idle"} isCompact />
  {/if}
</span>

<style>
  span {
    flex: none;
    gap: 4px;
  }
</style>
