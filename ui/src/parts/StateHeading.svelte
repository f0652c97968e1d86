<script lang="ts">
  import type { State } from "../bindings/State";
  import { STATE_NAMES } from "../format";

  const { state, count }: { state: State; count: number | null } = $props();
</script>

<h2 class="row">
  <i style:background="var(--{state})"></i>
  {STATE_NAMES[state]}
  <span class="dim">{count?.toLocaleString("en-US")}</span>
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

  span {
    font-weight: 400;
  }
</style>
