<!-- A session's errors, budget warnings and refusals, with the buttons that resolve them. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { dialogs } from "../../lib/dialogs.svelte";
  import { payerName } from "../../lib/format";
  import { withRemedy } from "../../lib/moves";
  import { editPrice } from "../../settings/editor.svelte";
  import { store } from "../../lib/store.svelte";
  import RemedyButtons from "./RemedyButtons.svelte";

  interface Props {
    session: Session;
    /** Whether messages are shown in full, as on the session's screen, or shortened for a card. */
    expanded?: boolean;
    /** Whether to leave out the session's error, because the conversation already ends with it. */
    hidesError?: boolean;
  }

  const { session, expanded = false, hidesError = false }: Props = $props();

  const refusal = $derived.by(() => {
    const { verdict } = session;
    const failed = verdict && !verdict.restorable && session.phase === null;
    return store.refusalOf(session) ?? (failed ? { ...verdict, code: verdict.reason } : null);
  });
  const budgetWarning = $derived.by(() => {
    const { budget, budget_alert, budget_block, state } = session;
    const isNearOrOver = budget && budget.level !== "within" && state !== "closed";
    // A card does not repeat the daily budget's message, which a banner above the board shows.
    const isInBanner = !expanded && budget_block?.message === store.status?.day_budget?.message;
    return (
      budget_alert ??
      (isInBanner ? null : budget_block?.message) ??
      (isNearOrOver ? budget.message : null)
    );
  });
  // Every remedy restores the session, so none applies while the session is running or moving.
  const remedies = $derived(
    session.pid === null && session.phase === null ? (refusal?.remedies ?? []) : [],
  );

  /**
   * Retries after the user has chosen a payer. A session that never started cannot be restored, so
   * its refusal is dismissed and its message waits to be sent again.
   */
  function tryAgain(): void {
    void store.runAction(
      session.is_new ? { type: "acknowledge", id: session.id } : store.lastRestore(session),
    );
  }
</script>

{#if session.error && !hidesError}
  <p class="danger" role="alert" style:white-space={expanded ? "pre-line" : null}>
    {session.error}
  </p>
{/if}
{#if budgetWarning && budgetWarning !== refusal?.message}
  <p class="accent" role="alert" data-budget>{budgetWarning}</p>
{/if}
{#if session.budget?.level === "over" && session.state !== "closed"}
  <p><button onclick={() => dialogs.open("budget", session)}>Raise budget…</button></p>
{/if}
{#if session.budget_block?.remedies.includes("allow_unpriced")}
  <p class="row wrap">
    <button onclick={() => editPrice(session.unpriced_models[0] ?? session.model ?? "")}>
      Add price…
    </button>
    <button onclick={() => store.runAction({ type: "allow_unpriced", id: session.id })}>
      Continue without counting cost
    </button>
  </p>
{/if}
{#if session.in_overage}
  <p class="accent" role="alert" data-overage>
    Your subscription has reached its limit. Extra usage is being billed.
  </p>
{/if}
{#if session.payer && session.former_payer}
  <p class="accent" role="alert" data-payer>
    This session is now billed to {payerName(session.payer)} instead of {payerName(
      session.former_payer,
    )}.
  </p>
{/if}
{#if refusal}
  <p
    class={["danger", { shortened: !expanded }]}
    role="alert"
    data-reason={refusal.code}
    title={refusal.message}
  >
    {refusal.message}
  </p>
{/if}
<RemedyButtons
  {remedies}
  onremedy={(remedy) => store.runAction(withRemedy(store.lastRestore(session), remedy))}
  onfolder={() => dialogs.open("folder", session)}
  onhome={() => dialogs.open("home", session)}
  payer={{ agent: session.agent, onchosen: tryAgain }}
/>

<style>
  .danger {
    max-height: 14em;
    overflow: auto;
    font-size: 12px;
  }

  .shortened {
    display: -webkit-box;
    overflow: hidden;
    -webkit-box-orient: vertical;
    -webkit-line-clamp: 6;
    line-clamp: 6;
  }
</style>
