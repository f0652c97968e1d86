<!--
  A subagent's own conversation. The last page loads first, and earlier pages load on request.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import { SvelteSet } from "svelte/reactivity";
  import type { Page } from "../../bindings/Page";
  import type { PageSelector } from "../../bindings/PageSelector";
  import type { Session } from "../../bindings/Session";
  import { call, errorMessage } from "../../lib/api";
  import ConversationRow from "./ConversationRow.svelte";
  import { rowsOf } from "./rows";

  const { session, name }: { session: Session; name: string } = $props();

  const toggled = new SvelteSet<string>();
  let pages = $state.raw<Page[]>([]);
  let problem = $state<string | null>(null);
  const [first] = $derived(pages);
  const rows = $derived(rowsOf(pages.flatMap((page) => page.entries)));
  /** The session's cost changes with each of the subagent's requests, so it signals new entries. */
  const cost = $derived(session.cost_usd);

  async function load(which: PageSelector): Promise<void> {
    const outcome = await call({ type: "page", id: session.id, subagent: name, which });
    problem = errorMessage(outcome);
    if ("error" in outcome) return;
    pages = [...pages, outcome.ok].sort((a, b) => a.start - b.start);
    if (outcome.ok === pages.at(-1) && !outcome.ok.is_last) await load(nextPage());
  }

  function nextPage(): PageSelector {
    const last = pages.at(-1);
    return last ? { from: last.end } : "last";
  }

  $effect(() => {
    void [cost, name];
    untrack(() => void load(nextPage()));
  });
</script>

<section class="stack" aria-label="Subagent conversation" data-subagent>
  {#if first && first.start > 0}
    <button type="button" onclick={() => load({ before: first.start })}>
      Show earlier messages
    </button>
  {/if}
  {#each rows as row (row.entry.id)}
    {const id = $derived(row.entry.id)}
    <ConversationRow
      {row}
      {session}
      isToggled={toggled.has(id)}
      ontoggle={() => toggled.delete(id) || toggled.add(id)}
    />
  {/each}
  {#if problem}<p class="dim">{problem}</p>{/if}
</section>

<style>
  section {
    padding-left: 12px;
    border-left: 2px solid var(--parked);
  }
</style>
