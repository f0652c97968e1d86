<script lang="ts">
  import { onMount } from "svelte";
  import { doctor, settingsFile } from "../lib/api";
  import type { AgentInfo } from "../bindings/AgentInfo";
  import type { Check } from "../bindings/Check";
  import type { SettingsFile } from "../bindings/SettingsFile";
  import { Latest } from "../lib/latestReply.svelte";
  import CheckTable from "../components/CheckTable.svelte";
  import { SETTINGS } from "../lib/route.svelte";
  import { shell } from "../lib/installation.svelte";

  const { agents }: { agents: AgentInfo[] } = $props();

  const checks = new Latest<Check[]>();
  const file = new Latest<SettingsFile>();

  onMount(() => void Promise.all([checks.ask(doctor), file.ask(settingsFile)]));
</script>

<section class="box stack" data-welcome>
  <p class="row">
    <b class="grow">Welcome to Smoor</b><button class="primary" onclick={shell.welcomed}>Got it</button>
  </p>
  {#if checks.value}
    <CheckTable
      checks={checks.value.filter(({ topic }) =>
        agents.some(({ name }) => topic.startsWith(name) && !topic.endsWith("home")),
      )}
    />
  {:else}
    <p class="dim">{checks.error ?? "Looking for your agents…"}</p>
  {/if}
  <p>
    Your past sessions appear under Closed as they are read. Smoor keeps a compressed copy of each conversation in
    <code>{file.value?.vault}</code>, so that it outlasts damage and the agent's own clean-up. Nothing leaves this
    machine.
    <a class="link" href={SETTINGS}>Settings</a> can limit the copies or turn them off.
  </p>
</section>

<style>
  section {
    flex: none;
    max-height: 45%;
    overflow: auto;
  }
</style>
