<!-- A label and its value on one line. Nothing is drawn if the value is empty. -->
<script lang="ts">
  const { name, value }: { name: string; value: string | number | null | false } = $props();
</script>

{#if value}
  <p><span class="dim">{name}</span><span>{value}</span></p>
{/if}

<style>
  p {
    display: flex;
    align-items: baseline;
    justify-content: space-between;
    gap: 12px;
    text-align: right;
    overflow-wrap: anywhere;
  }

  .dim {
    flex: none;
  }
</style>
