<!-- The icon of a kind of attention. Each kind has its own shape as well as its own colour. -->
<script lang="ts">
  import CircleCheck from "@lucide/svelte/icons/circle-check";
  import Hand from "@lucide/svelte/icons/hand";
  import TriangleAlert from "@lucide/svelte/icons/triangle-alert";
  import type { Session } from "../../bindings/Session";

  const { kind }: { kind: Session["attention_kind"] } = $props();

  const ICONS = {
    blocked: { Icon: Hand, name: "Blocked" },
    stopped: { Icon: TriangleAlert, name: "Stopped" },
    finished: { Icon: CircleCheck, name: "Finished" },
  };
  const icon = $derived(kind && ICONS[kind]);
</script>

{#if icon}
  <span role="img" aria-label={icon.name} title={icon.name} style:color="var(--{kind})">
    <icon.Icon />
  </span>
{/if}

<style>
  span {
    display: inline-flex;
    flex: none;
  }
</style>
