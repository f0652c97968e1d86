<!--
  A subagent's own conversation. The last page loads first. Earlier pages load on request, or when
  one of their rows is to be shown.
-->
<script lang="ts">
  import { untrack } from "svelte";
  import type { Page } from "../../bindings/Page";
  import type { PageSelector } from "../../bindings/PageSelector";
  import type { Session } from "../../bindings/Session";
  import { call, errorMessage } from "../../lib/api";
  import ConversationBlock from "./ConversationBlock.svelte";
  import type { Folds } from "./folds.svelte";
  import { rowsOf } from "./rows";
  import { blocksOf } from "./runs";

  interface Props {
    session: Session;
    name: string;
    folds: Folds;
    /** The key of the row of the call that started the subagent. */
    parentKey: string;
  }

  const { session, name, folds, parentKey }: Props = $props();

  let pages = $state.raw<Page[]>([]);
  let problem = $state<string | null>(null);
  /**
   * The latest load of the subagent's conversation. Each load waits for the previous one, so that
   * no page is loaded twice.
   */
  let loading = Promise.resolve();
  const start = $derived(pages[0]?.start ?? 0);
  const blocks = $derived(blocksOf(rowsOf(pages.flatMap((page) => page.entries))));
  const revealedOffset = $derived(folds.revealedInside(parentKey)?.offset ?? Infinity);
  /** The session's cost changes with each of the subagent's requests, so it signals new entries. */
  const cost = $derived(session.cost_usd);

  $effect(() => {
    void [cost, name];
    const offset = revealedOffset;
    untrack(() => loadFrom(offset));
  });

  /** Loads every page from the one that contains `offset` to the end of the conversation. */
  function loadFrom(offset: number): void {
    loading = loading.then(async () => {
      let page;
      do {
        const last = pages.at(-1);
        page = await load(last ? { from: last.end } : "last");
        if (page && page.end > page.start) pages = [...pages, page];
      } while (page && !page.is_last);
      while (page && start > offset) {
        page = await load({ before: start });
        if (page) pages = [page, ...pages];
      }
    });
  }

  async function load(which: PageSelector): Promise<Page | null> {
    const outcome = await call({ type: "page", id: session.id, subagent: name, which });
    problem = errorMessage(outcome);
    return "ok" in outcome ? outcome.ok : null;
  }
</script>

<section class="stack" aria-label="Subagent conversation" data-subagent>
  {#if start > 0}
    <button type="button" onclick={() => loadFrom(start - 1)}>Show earlier messages</button>
  {/if}
  {#each blocks as block, index (block.id)}
    <ConversationBlock {block} {session} {folds} {parentKey} isLast={index === blocks.length - 1} />
  {/each}
  {#if problem}<p class="dim">{problem}</p>{/if}
</section>

<style>
  section {
    padding-left: 12px;
    border-left: 2px solid var(--parked);
  }
</style>
