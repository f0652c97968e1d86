<!-- What is wrong with a session, and the ways past it. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { asking } from "../../lib/dialogs.svelte";
  import { PAYERS } from "../../lib/format";
  import { withRemedy } from "../../lib/moves";
  import { go, PRICES } from "../../lib/route.svelte";
  import { store } from "../../lib/store.svelte";
  import RemedyButtons from "./RemedyButtons.svelte";

  const { session, roomy = false }: { session: Session; roomy?: boolean } = $props();

  const refusal = $derived.by(() => {
    const { verdict } = session;
    const failed = verdict && !verdict.restorable && session.phase === null;
    return store.refusalOf(session) ?? (failed ? { ...verdict, code: verdict.reason } : null);
  });
  const overrun = $derived.by(() => {
    const { budget, budget_alert, budget_block, state } = session;
    const isNearOrOver = budget && budget.level !== "within" && state !== "closed";
    // The banner above the board already says that the day's budget is spent.
    const isInBanner = !roomy && budget_block?.message === store.status?.day_budget?.message;
    return budget_alert ?? (isInBanner ? null : budget_block?.message) ?? (isNearOrOver ? budget.message : null);
  });
  // Each remedy is a restore, which a running session has no use for.
  const remedies = $derived(session.pid === null && session.phase === null ? (refusal?.remedies ?? []) : []);

  /** A session that has not begun cannot be restored. Its message waits to be sent again. */
  function tryAgain(): void {
    void store.act(session.is_new ? { type: "acknowledge", id: session.id } : store.lastRestore(session));
  }
</script>

{#if session.error}
  <p class="bad" role="alert" style:white-space={roomy ? "pre-line" : null}>{session.error}</p>
{/if}
{#if overrun && overrun !== refusal?.message}
  <p class="ember" role="alert" data-budget>{overrun}</p>
{/if}
{#if session.budget?.level === "over" && session.state !== "closed"}
  <p><button onclick={() => (asking.about = { kind: "budget", session })}>Raise the budget…</button></p>
{/if}
{#if session.budget_block?.remedies.includes("allow_unpriced")}
  <p class="row wrap">
    <button onclick={() => go(PRICES)}>Add a price…</button>
    <button onclick={() => store.act({ type: "allow_unpriced", id: session.id })}>Go on uncounted</button>
  </p>
{/if}
{#if session.in_overage}
  <p class="ember" role="alert" data-overage>Your subscription is past its limit, and is paying for extra usage.</p>
{/if}
{#if session.payer && session.former_payer}
  <p class="ember" role="alert" data-payer>
    This is now paid by {PAYERS[session.payer]}, and no longer by {PAYERS[session.former_payer]}.
  </p>
{/if}
{#if refusal}
  <p class="bad" role="alert" data-reason={refusal.code} title={refusal.message}>
    {roomy ? refusal.message : refusal.message.split("\n")[0]}
  </p>
{/if}
<RemedyButtons
  {remedies}
  onconsent={(remedy) => store.act(withRemedy(store.lastRestore(session), remedy))}
  onfolder={() => (asking.about = { kind: "folder", session })}
  onhome={() => (asking.about = { kind: "home", session })}
  payer={{ agent: session.agent, onchosen: tryAgain }}
/>

<style>
  .bad {
    max-height: 14em;
    overflow: auto;
    font-size: 12px;
  }
</style>
