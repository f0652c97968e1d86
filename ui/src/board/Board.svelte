<!-- The Sessions screen: the toolbar, and the sessions as a board or as a list. -->
<script lang="ts">
  import { onDestroy } from "svelte";
  import type { Status } from "../bindings/Status";
  import { installation } from "../lib/installation.svelte";
  import { Remembered } from "../lib/remembered.svelte";
  import { route } from "../lib/route.svelte";
  import SessionTable from "../list/SessionTable.svelte";
  import { cursor } from "../triage/cursor.svelte";
  import Columns from "./Columns.svelte";
  import Toolbar from "./Toolbar.svelte";
  import Welcome from "./Welcome.svelte";

  const { status }: { status: Status } = $props();

  const view = new Remembered<"board" | "list">("view", "board", ["board", "list"]);

  // The cursor follows only into its own session's page. A teardown still sees the previous route.
  onDestroy(() => queueMicrotask(() => route.sessionId === cursor.id || cursor.clear()));
</script>

<main>
  {#if installation.info?.is_first_run}<Welcome />{/if}
  <Toolbar bind:view={view.current} />
  {#if view.current === "list"}
    <SessionTable />
  {:else}
    <Columns {status} />
  {/if}
</main>

<style>
  main {
    flex-direction: column;
    gap: 10px;
    padding-top: 10px;
  }
</style>
