<!-- The first-run panel. It shows which agents were found, and where Smoor keeps its copies. -->
<script lang="ts">
  import { onMount } from "svelte";
  import type { Check } from "../bindings/Check";
  import type { SettingsFile } from "../bindings/SettingsFile";
  import CheckTable from "../components/CheckTable.svelte";
  import { call } from "../lib/api";
  import { installation } from "../lib/installation.svelte";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { SETTINGS } from "../lib/route.svelte";

  const checks = new LatestReply<Check[]>();
  const file = new LatestReply<SettingsFile>();

  onMount(() => {
    void checks.load(() => call({ type: "doctor" }));
    void file.load(() => call({ type: "settings" }));
  });
</script>

<section class="box stack" data-welcome>
  <p class="row">
    <b class="grow">Welcome to Smoor</b><button
      class="primary"
      onclick={installation.dismissWelcome}
    >
      Got it
    </button>
  </p>
  {#if checks.value}
    <CheckTable checks={checks.value.filter((check) => check.agent)} />
  {:else}
    <p class="dim">{checks.error ?? "Looking for your agents…"}</p>
  {/if}
  <p>
    Your past sessions appear under Closed as Smoor reads them. Smoor keeps a compressed copy of
    each conversation in <code>{file.value?.vault}</code>, so you can restore it even if the
    original is damaged or the agent deletes it. Nothing leaves this computer. You can limit these
    copies or turn them off in <a class="link" href={SETTINGS}>Settings</a>.
  </p>
</section>

<style>
  section {
    flex: none;
    max-height: 45%;
    overflow: auto;
  }
</style>
