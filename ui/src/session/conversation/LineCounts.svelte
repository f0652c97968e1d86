<!-- The numbers of added and removed lines. -->
<script lang="ts">
  const { added, removed }: { added: number; removed: number } = $props();
</script>

<span><span class="added">+{added}</span> <span class="danger">−{removed}</span></span>

<style>
  span {
    flex: none;
    font-size: 12px;
  }

  .added {
    color: var(--live);
  }
</style>
