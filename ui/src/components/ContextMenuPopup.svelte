<!-- Shows the right-click menu while it is open. -->
<script lang="ts">
  import { DropdownMenu } from "bits-ui";
  import { contextMenu } from "../lib/contextMenu.svelte";
  import MenuItems from "./MenuItems.svelte";

  $effect(() => {
    document.body.classList.add("has-context-menu");
    return () => document.body.classList.remove("has-context-menu");
  });
</script>

{#each contextMenu.current ? [contextMenu.current] : [] as menu (menu)}
  <DropdownMenu.Root open onOpenChange={() => contextMenu.close()}>
    <DropdownMenu.Portal to={menu.container}>
      <DropdownMenu.Content
        class="popup"
        aria-label="Actions"
        data-context-menu
        customAnchor={{ getBoundingClientRect: () => menu.anchor }}
        side="right"
        align="start"
        sideOffset={2}
        collisionPadding={8}
        preventScroll={false}
      >
        <MenuItems items={menu.items} />
      </DropdownMenu.Content>
    </DropdownMenu.Portal>
  </DropdownMenu.Root>
{/each}

<style>
  /* The system draws a tooltip above the page, where it would cover the menu. */
  :global(.has-context-menu [data-session] [title]:not(button)) {
    pointer-events: none;
  }
</style>
