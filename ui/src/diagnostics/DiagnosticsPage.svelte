<script lang="ts">
  import { onMount } from "svelte";
  import { doctor } from "../lib/api";
  import type { Check } from "../bindings/Check";
  import { Latest } from "../lib/latestReply.svelte";
  import CheckTable from "../components/CheckTable.svelte";
  import { shell } from "../lib/installation.svelte";
  import { store } from "../lib/store.svelte";

  const checks = new Latest<Check[]>();

  function check(): void {
    checks.value = null;
    void checks.ask(doctor);
  }

  onMount(check);
</script>

<main class="document" data-page="diagnostics">
  <div class="row">
    <h1 class="grow">Diagnostics</h1>
    <button onclick={check}>Check again</button>
    <button onclick={shell.openLog}>Open the log</button>
  </div>
  <section class="box">
    {#if checks.value}
      <CheckTable checks={checks.value} />
    {:else}
      <p class={checks.error ? "bad" : "dim"}>{checks.error ?? "Asking the agents, and checking Smoor's own data…"}</p>
    {/if}
  </section>
  <p class="dim">
    Smoor {store.status?.version}, process {store.status?.pid}. The log is <code>{shell.about?.log}</code>, and holds no
    prompts.
  </p>
</main>
