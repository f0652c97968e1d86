<!-- The Diagnostics screen, which runs the same checks as `smoorctl doctor`. -->
<script lang="ts">
  import { onMount } from "svelte";
  import type { Check } from "../bindings/Check";
  import CheckTable from "./CheckTable.svelte";
  import { call } from "../lib/api";
  import { installation } from "../lib/installation.svelte";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { store } from "../lib/store.svelte";

  const checks = new LatestReply<Check[]>();

  function check(): void {
    checks.value = null;
    void checks.load(() => call({ type: "doctor" }));
  }

  onMount(check);
</script>

<main class="document" data-page="diagnostics">
  <div class="row">
    <h1 class="grow">Diagnostics</h1>
    <button onclick={check}>Check again</button>
    <button onclick={installation.openLog}>Open log</button>
  </div>
  <section class="box">
    {#if checks.value}
      <CheckTable checks={checks.value} />
    {:else}
      <p class={checks.error ? "danger" : "dim"}>
        {checks.error ?? "Checking your agents and Smoor's data…"}
      </p>
    {/if}
  </section>
  <p class="dim">
    Smoor {store.status?.version}, process {store.status?.pid}. The log is at
    <code>{installation.info?.log}</code>. It does not contain your prompts.
  </p>
</main>
