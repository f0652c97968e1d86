<!--
  The small marks of a session: where it runs, whether it skips permission checks or is pinned, and
  a button that opens the warnings, messages and notes that its one line has no room for.
-->
<script lang="ts">
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import ChevronUp from "@lucide/svelte/icons/chevron-up";
  import Flame from "@lucide/svelte/icons/flame";
  import Info from "@lucide/svelte/icons/info";
  import Mail from "@lucide/svelte/icons/mail";
  import Pin from "@lucide/svelte/icons/pin";
  import CircleAlert from "@lucide/svelte/icons/circle-alert";
  import type { Session } from "../../bindings/Session";
  import { plural } from "../../lib/format";
  import TerminalMark from "../../session/terminal/TerminalMark.svelte";
  import { cursor } from "../../triage/cursor.svelte";
  import LocationTag from "../LocationTag.svelte";
  import NoChecksTag from "../NoChecksTag.svelte";
  import { agentWarnings, overageWarning, payerWarning } from "../problems/problems";
  import { budgetWarningOf, cacheLineOf, refusalOf } from "./liveSummary.svelte";

  const { session }: { session: Session } = $props();

  const isOpen = $derived(cursor.isOpen(session.id));
  const cache = $derived(cacheLineOf(session));
  /**
   * The badge for the most important thing in the session's details, such as a warning. Its `kind`
   * is null if there are no details.
   */
  const { Icon, title, kind } = $derived.by(() => {
    const warnings = [budgetWarningOf(session), overageWarning(session), payerWarning(session)]
      .concat(agentWarnings(session))
      .filter(Boolean);
    if (warnings.length > 0)
      return { Icon: CircleAlert, title: warnings.join("\n"), kind: "warning" };
    const pending = session.queued.length + session.unsent.length + session.held.length;
    if (pending > 0) return { Icon: Mail, title: plural(pending, "unsent message"), kind: "queue" };
    const notes = session.verdict?.notes ?? [];
    if (notes.length > 0) return { Icon: Info, title: notes.join("\n"), kind: "notes" };
    if (session.warm.next_ping_at && cache) return { Icon: Flame, title: cache, kind: "warm" };
    const hasMore =
      cache ||
      session.attention ||
      session.activity ||
      session.holds.length > 0 ||
      refusalOf(session);
    return { Icon: ChevronDown, title: "Show details", kind: hasMore ? "more" : null };
  });
</script>

<TerminalMark {session} />
<LocationTag {session} />
<NoChecksTag {session} />
{#if session.kept}
  <span class="pin" role="img" aria-label="Pinned" title="Pinned"><Pin /></span>
{/if}
{#if kind}
  <!-- The keyboard opens the details by moving to the session, so Tab passes over this button. -->
  <button
    tabindex="-1"
    aria-label={isOpen ? "Hide details" : title}
    aria-expanded={isOpen}
    title={isOpen ? "Hide details" : title}
    data-badge={kind}
    onclick={() => (isOpen ? cursor.close() : cursor.open(session))}
  >
    {#if isOpen}<ChevronUp />{:else}<Icon />{/if}
  </button>
{/if}

<style>
  .pin {
    display: inline-flex;
    color: var(--dim);
  }

  button {
    margin: -3px;
    padding: 3px;
    border: 0;
    color: var(--dim);
    font-size: 12px;
  }

  button:hover {
    background: var(--hover);
  }

  [data-badge="warning"] {
    color: var(--accent);
  }

  :global([data-session]:not(:hover)) [data-badge="more"][aria-expanded="false"] {
    opacity: 0;
  }
</style>
