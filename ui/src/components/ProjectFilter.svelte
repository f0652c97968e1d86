<!-- A button that opens a searchable list of projects. Its value is a project's path, or null. -->
<script lang="ts">
  import Check from "@lucide/svelte/icons/check";
  import ChevronDown from "@lucide/svelte/icons/chevron-down";
  import { Command, Popover } from "bits-ui";
  import type { ProjectSummary } from "../bindings/ProjectSummary";
  import { containsWords, count, plural } from "../lib/format";
  import { installation } from "../lib/installation.svelte";
  import { projects } from "../lib/projects.svelte";

  let { value = $bindable() }: { value: string | null } = $props();

  const ALL_PROJECTS = "All projects";

  let isOpen = $state(false);
  let text = $state("");
  const label = $derived(value === null ? ALL_PROJECTS : projects.nameOf(value));
  // A word such as "code" can be in every path, so the projects with a matching name come first.
  const matches = $derived([
    ...new Set([
      ...projects.list.filter(({ name }) => containsWords(name, text)),
      ...projects.list.filter(({ path }) => containsWords(path, text)),
    ]),
  ]);

  function reset(): void {
    text = "";
    void projects.refresh();
  }

  function choose(path: string | null): void {
    value = path;
    isOpen = false;
  }
</script>

{#snippet tick(path: string | null)}
  <span class="tick">
    {#if path === value}<Check aria-label="Chosen" role="img" />{/if}
  </span>
{/snippet}

{#snippet option({ name, path, sessions, exists }: ProjectSummary)}
  <Command.Item class="row" value={path} title={path} onSelect={() => choose(path)}>
    {@render tick(path)}
    <span class="grow">
      <bdi class="name one-line">{name}</bdi>
      <bdi class="path one-line dim">
        {exists ? "" : "Missing: "}{installation.abbreviateHome(path)}
      </bdi>
    </span>
    <span class="dim" title={plural(sessions, "session")}>{count(sessions)}</span>
  </Command.Item>
{/snippet}

<Popover.Root bind:open={isOpen} onOpenChange={(opens) => opens && reset()}>
  <Popover.Trigger>
    {#snippet child({ props })}
      <button {...props} aria-label="Project: {label}" title={value} data-project-filter>
        <bdi class="grow one-line">{label}</bdi><ChevronDown />
      </button>
    {/snippet}
  </Popover.Trigger>
  <Popover.Portal>
    <Popover.Content align="start" sideOffset={4} collisionPadding={8}>
      {#snippet child({ wrapperProps, props })}
        <div {...wrapperProps}>
          <div {...props} class="popup" role="dialog" aria-label="Choose a project">
            <Command.Root label="Find a project" shouldFilter={false} vimBindings={false} loop>
              <Command.Input name="project" placeholder="Find a project" bind:value={text} />
              <Command.List aria-label="Projects" tabindex={0}>
                <Command.Viewport>
                  {#if text.trim() === ""}
                    <Command.Item class="row" value={ALL_PROJECTS} onSelect={() => choose(null)}>
                      {@render tick(null)}{ALL_PROJECTS}
                    </Command.Item>
                  {/if}
                  {#each matches as project (project.path)}{@render option(project)}{/each}
                </Command.Viewport>
              </Command.List>
            </Command.Root>
            {#if projects.error}
              <p class="danger" role="alert">{projects.error}</p>
            {:else if !projects.isLoaded}
              <p class="dim">Loading projects…</p>
            {:else if matches.length === 0 && text.trim() !== ""}
              <p class="dim">No project has this name or path.</p>
            {/if}
          </div>
        </div>
      {/snippet}
    </Popover.Content>
  </Popover.Portal>
</Popover.Root>

<style>
  button {
    display: inline-flex;
    align-items: center;
    gap: 5px;
    min-width: 0;
    max-width: 240px;
    padding-inline: 10px 7px;
    background: var(--page);
    font-weight: normal;
    text-align: left;
  }

  button :global(.lucide) {
    color: var(--dim);
  }

  .popup {
    width: min(340px, 100vw - 16px);
  }

  .popup > :global([data-command-root]) {
    padding: 2px;
  }

  .popup :global([role="listbox"]) {
    max-height: min(360px, 55vh);
    margin-top: 6px;
    overflow-y: var(--scrolling);
  }

  .popup :global([role="option"]) {
    gap: 6px;
    padding: 4px 10px 4px 6px;
    border-radius: 6px;
  }

  .popup :global([aria-selected="true"]) {
    background: var(--hover);
  }

  .tick {
    flex: none;
    width: 16px;
  }

  .name,
  .path {
    display: block;
    text-align: left;
  }

  .path {
    font-size: 11px;
  }
</style>
