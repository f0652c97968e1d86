<!--
  The search box in the header. Enter opens the best result, and the down arrow moves to the
  results.
-->
<script lang="ts">
  import { BOARD, go, SEARCH } from "../lib/route.svelte";
  import { bestResult, query } from "./query.svelte";

  function onkeydown(event: KeyboardEvent): void {
    if (event.isComposing) return;
    bestResult.isWanted = event.key === "Enter";
    if (event.key === "Escape") {
      query.text = "";
      go(BOARD);
    } else if (event.key === "Enter") {
      go(SEARCH);
    } else if (event.key === "ArrowDown") {
      event.preventDefault();
      go(SEARCH);
      document.querySelector<HTMLElement>("[data-hit]")?.focus();
    }
  }
</script>

<label>
  <input
    name="search"
    aria-label="Search conversations"
    placeholder="Search conversations"
    spellcheck="false"
    onfocus={(event) => event.currentTarget.select()}
    bind:value={query.text}
    oninput={() => go(SEARCH)}
    onclick={() => query.text && go(SEARCH)}
    {onkeydown}
  />
  <span class="dim">Ctrl K</span>
</label>

<style>
  label {
    position: relative;
    display: block;
    max-width: 330px;
  }

  label input {
    padding-right: 52px;
    text-overflow: ellipsis;
  }

  span {
    position: absolute;
    top: 8px;
    right: 10px;
  }
</style>
