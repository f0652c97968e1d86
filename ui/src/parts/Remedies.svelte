<script lang="ts">
  import type { ComponentProps } from "svelte";

  import type { Remedy } from "../bindings/Remedy";
  import type { Consent } from "../moves";
  import ChoosePayer from "./ChoosePayer.svelte";

  interface Props {
    remedies: Remedy[];
    onconsent: (remedy: Consent) => void;
    onfolder?: () => void;
    onhome?: () => void;
    payer?: ComponentProps<typeof ChoosePayer>;
  }

  const { remedies, onconsent, onfolder, onhome, payer }: Props = $props();

  const LABELS: Record<Consent, string> = {
    from_vault: "Take the vault's copy",
    repair: "Repair a copy",
    accept: "Accept what is left",
    start_work: "Let it start the work",
    ignore_invalid_settings: "Start without that file",
  };

  function isConsent(remedy: Remedy): remedy is Consent {
    return remedy in LABELS;
  }
</script>

{#if payer && remedies.includes("choose_payer")}
  <ChoosePayer {...payer} />
{:else if remedies.length > 0}
  <p class="row">
    {#each remedies as remedy (remedy)}
      {#if isConsent(remedy)}
        <button type="button" onclick={() => onconsent(remedy)}>{LABELS[remedy]}</button>
      {:else if remedy === "choose_home" && onhome}
        <button type="button" onclick={onhome}>Choose home…</button>
      {:else if (remedy === "choose_folder" || remedy === "trust_folder") && onfolder}
        <button type="button" onclick={onfolder}>Choose folder…</button>
      {/if}
    {/each}
  </p>
{/if}

<style>
  p {
    flex-wrap: wrap;
  }
</style>
