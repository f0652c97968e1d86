<script lang="ts">
  import { onMount } from "svelte";
  import { doctor } from "../api";
  import type { Check } from "../bindings/Check";
  import { Latest } from "../latest.svelte";
  import Findings from "../parts/Findings.svelte";
  import { shell } from "../shell.svelte";
  import { store } from "../store.svelte";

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
      <Findings checks={checks.value} />
    {:else}
      <p class={checks.error ? "bad" : "dim"}>{checks.error ?? "Asking the agents, and checking Smoor's own data…"}</p>
    {/if}
  </section>
  <p class="dim">
    Smoor {store.status?.version}, process {store.status?.pid}. The log is <code>{shell.about?.log}</code>, and holds no
    prompts.
  </p>
</main>
