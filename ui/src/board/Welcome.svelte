<!-- The first-run panel: the first step, the agents that were found, and where copies are kept. -->
<script lang="ts">
  import CircleCheck from "@lucide/svelte/icons/circle-check";
  import CircleDashed from "@lucide/svelte/icons/circle-dashed";
  import { onMount } from "svelte";
  import type { Check } from "../bindings/Check";
  import { call } from "../lib/api";
  import { installation } from "../lib/installation.svelte";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { go, NEW_SESSION, SETTINGS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { settings } from "../settings/editor.svelte";

  const checks = new LatestReply<Check[]>();

  /** Each agent, with the step that sets it up, or else its installation and any advice. */
  const agents = $derived(
    (store.status?.agents ?? []).flatMap(({ id, name }) => {
      const own = checks.value?.filter(({ agent }) => agent === id) ?? [];
      const setup = own.find(({ needs_setup }) => needs_setup);
      const shown = setup
        ? [setup]
        : own.filter(({ level }, index) => index === 0 || level !== "fine");
      return own.length > 0 ? [{ name, isReady: !setup, shown }] : [];
    }),
  );
  const needsSetUp = $derived(checks.value !== null && !agents.some(({ isReady }) => isReady));

  function check(): void {
    checks.value = null;
    void checks.load(() => call({ type: "doctor" }));
  }

  onMount(() => {
    check();
    void settings.load();
  });
</script>

<section class="box stack" data-welcome>
  <div class="row">
    <p class="grow">
      <b>Welcome to Smoor.</b>
      {needsSetUp
        ? "First, set up one of these agents. You need only one."
        : "Start a session, or restore one of your past sessions from Closed."}
    </p>
    {#if needsSetUp}
      <button class="primary" onclick={check}>Check again</button>
    {:else}
      <button class="primary" onclick={() => go(NEW_SESSION)}>Start a session</button>
    {/if}
    <button onclick={installation.dismissWelcome}>Got it</button>
  </div>
  {#each agents as { name, isReady, shown } (name)}
    <div class="agent">
      {#if isReady}<CircleCheck color="var(--live)" />{:else}<CircleDashed
          color="var(--dim)"
        />{/if}
      <span>{name} is {isReady ? "ready" : "not set up"}</span>
      <div class="dim">
        {#each shown as { level, message }, index (index)}
          <p class={{ danger: level === "problem" }}>{message}</p>
        {/each}
      </div>
    </div>
  {:else}
    <p class="dim">{checks.error ?? "Looking for your agents…"}</p>
  {/each}
  <p class="dim">
    Smoor keeps a compressed copy of each conversation in
    <code>{installation.abbreviateHome(settings.file?.vault ?? "")}</code>, so you can restore it
    even if the original is damaged or the agent deletes it. Nothing leaves this computer. You can
    limit these copies or turn them off in <a class="link" href={SETTINGS}>Settings</a>.
  </p>
</section>

<style>
  section {
    flex: none;
    max-height: 45%;
    overflow: var(--scrolling);
    overflow-wrap: anywhere;
  }

  .agent {
    display: grid;
    grid-template-columns: auto 165px 1fr;
    align-items: start;
    gap: 6px;
    line-height: 17px;
  }
</style>
