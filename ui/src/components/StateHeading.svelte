<!-- The heading of a column or a list: a coloured dot, the state's name and a count. -->
<script lang="ts">
  import type { State } from "../bindings/State";
  import { count as formatCount, stateName } from "../lib/format";

  const { state, count }: { state: State; count: number | null } = $props();
</script>

<h2 class="row">
  <i class={state}></i>
  {stateName(state)}
  <span class="dim">{count === null ? "" : formatCount(count)}</span>
</h2>

<style>
  h2 {
    padding: 2px 4px;
  }

  i {
    width: 8px;
    height: 8px;
    border-radius: 50%;
  }

  .live {
    background: var(--live);
  }

  .idle {
    background: var(--idle);
  }

  .parked {
    background: var(--parked);
  }

  .closed {
    background: var(--closed);
  }

  span {
    font-weight: 400;
  }
</style>
