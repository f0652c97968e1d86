<script lang="ts">
  import type { State } from "../bindings/State";
  import { count as grouped, STATE_NAMES } from "../format";

  const { state, count }: { state: State; count: number | null } = $props();
</script>

<h2 class="row">
  <i class={state}></i>
  {STATE_NAMES[state]}
  <span class="dim">{count === null ? "" : grouped(count)}</span>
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
