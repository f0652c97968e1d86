<!-- A session's errors, budget warnings and refusals, with the buttons that resolve them. -->
<script lang="ts">
  import type { Session } from "../../bindings/Session";
  import { dialogs } from "../../lib/dialogs.svelte";
  import { withRemedy } from "../../lib/moves";
  import { editPrice } from "../../settings/editor.svelte";
  import { store } from "../../lib/store.svelte";
  import { budgetWarning, overageWarning, payerWarning, refusalToShow } from "./problems";
  import RemedyButtons from "./RemedyButtons.svelte";

  interface Props {
    session: Session;
    /**
     * Whether the problems are on the session's own screen rather than on its card. A card omits
     * the daily budget's warning, which a banner shows.
     */
    expanded?: boolean;
    /** Whether to leave out the session's error, because the conversation already ends with it. */
    hidesError?: boolean;
  }

  const { session, expanded = false, hidesError = false }: Props = $props();

  const refusal = $derived(refusalToShow(session, store.refusalOf(session)));
  const budget = $derived(
    budgetWarning(session, expanded ? null : store.status?.day_budget?.message),
  );
  const overage = $derived(overageWarning(session));
  const payer = $derived(payerWarning(session));

  /**
   * Retries after the user has chosen which account is billed. A session that never started cannot
   * be restored, so its refusal is dismissed and its message waits to be sent again.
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
{#if budget && budget !== refusal?.message}
  <p class="accent" role="alert" data-budget>{budget}</p>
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
{#if overage}<p class="accent" role="alert" data-overage>{overage}</p>{/if}
{#if payer}<p class="accent" role="alert" data-payer>{payer}</p>{/if}
{#if refusal}<p class="danger" role="alert" data-reason={refusal.code}>{refusal.message}</p>{/if}
<RemedyButtons
  remedies={refusal?.remedies ?? []}
  onremedy={(remedy) => store.runAction(withRemedy(store.lastRestore(session), remedy))}
  onfolder={() => dialogs.open("folder", session)}
  onhome={() => dialogs.open("home", session)}
  payer={{ agent: session.agent, onchosen: tryAgain }}
/>

<style>
  .danger {
    max-height: 14em;
    overflow: var(--scrolling);
    font-size: 12px;
  }
</style>
