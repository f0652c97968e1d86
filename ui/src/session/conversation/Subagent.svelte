<!-- A subagent's own conversation, from its end. -->
<script lang="ts">
  import { untrack } from "svelte";
  import { SvelteSet } from "svelte/reactivity";
  import { page } from "../../lib/api";
  import type { Page } from "../../bindings/Page";
  import type { Session } from "../../bindings/Session";
  import type { Which } from "../../bindings/Which";
  import { rowsOf } from "./rows";
  import ConversationRow from "./ConversationRow.svelte";

  const { session, name }: { session: Session; name: string } = $props();

  const toggled = new SvelteSet<string>();
  let pages = $state.raw<Page[]>([]);
  let problem = $state<string | null>(null);
  const [first] = $derived(pages);
  const rows = $derived(rowsOf(pages.flatMap((page) => page.entries)));
  /** Each request of the subagent's moves it. */
  const cost = $derived(session.cost_usd);

  async function load(which: Which): Promise<void> {
    const outcome = await page(session.id, which, name);
    problem = "error" in outcome ? outcome.error.message : null;
    if ("error" in outcome) return;
    pages = [...pages, outcome.ok].sort((a, b) => a.start - b.start);
    if (outcome.ok === pages.at(-1) && !outcome.ok.is_last) await load(onwards());
  }

  function onwards(): Which {
    const last = pages.at(-1);
    return last ? { from: last.end } : "last";
  }

  $effect(() => {
    void [cost, name];
    untrack(() => void load(onwards()));
  });
</script>

<section class="stack" aria-label="The subagent's conversation" data-subagent>
  {#if first && first.start > 0}
    <button type="button" onclick={() => load({ before: first.start })}>Show earlier</button>
  {/if}
  {#each rows as row (row.entry.id)}
    {const id = $derived(row.entry.id)}
    <ConversationRow {row} {session} isToggled={toggled.has(id)} ontoggle={() => toggled.delete(id) || toggled.add(id)} />
  {/each}
  {#if problem}<p class="dim">{problem}</p>{/if}
</section>

<style>
  section {
    padding-left: 12px;
    border-left: 2px solid var(--parked);
  }
</style>
