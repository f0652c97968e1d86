<!--
  The Settings screen, which edits config.toml and follows changes that are made in an editor.
-->
<script lang="ts">
  import { onDestroy, untrack } from "svelte";
  import KeepWarmSettings from "../components/KeepWarmSettings.svelte";
  import SettingRow from "../components/SettingRow.svelte";
  import { installation } from "../lib/installation.svelte";
  import { DIAGNOSTICS, SHORTCUTS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import { setZoom, zoom, ZOOM_LEVELS } from "../lib/zoom";
  import ChoiceSetting from "./ChoiceSetting.svelte";
  import { settings } from "./editor.svelte";
  import FolderList from "./FolderList.svelte";
  import PriceTable from "./PriceTable.svelte";
  import TextSetting from "./TextSetting.svelte";
  import { valueAt } from "./values";

  const THEMES = { system: "System", light: "Light", dark: "Dark" };
  const PAYERS = { ask: "Ask me", subscription: "Subscription", api_key: "API key" };
  const SCOPES = {
    all: "All sessions",
    hosted: "Sessions started or restored in Smoor",
    off: "Nothing (vault off)",
  };

  const file = $derived(settings.file);
  const revision = $derived(store.status?.settings_revision);
  const isConnected = $derived(store.connectionError === null);

  $effect(() => {
    void revision;
    if (isConnected) void settings.load();
  });

  // Text that could not be saved without an engine is saved once there is an engine again.
  $effect(() => {
    if (isConnected) untrack(() => settings.saveFields());
  });

  // A shortcut or the tray can leave this screen while a field still has the focus.
  onDestroy(() => settings.saveFields());
</script>

<main class="document" data-page="settings">
  <div class="row">
    <h1 class="grow">Settings</h1>
    <a class="link" href={SHORTCUTS}>Keyboard shortcuts</a>
    <a class="link" href={DIAGNOSTICS}>Diagnostics</a>
  </div>
  {#if !file || !store.status}
    <p class={settings.loadError ? "danger" : "dim"}>{settings.loadError ?? "Loading settings…"}</p>
  {:else if file.values === null}
    <p class="box">
      <code>{file.path}</code> cannot be read. Fix the file in a text editor, and this page will update
      automatically.
    </p>
  {:else}
    <p class="dim">
      Changes are saved to <code>{installation.abbreviateHome(file.path)}</code>, which you can also
      edit directly. Leave a field empty to use its default.
    </p>
    <section class="box stack">
      <h2>Window</h2>
      <ChoiceSetting
        key="theme"
        options={THEMES}
        label="Theme"
        hint="System follows your desktop's light or dark theme."
      />
      <SettingRow
        label="Zoom"
        hint="Ctrl with + or − zooms on any screen, and Ctrl+0 returns to 100%."
      >
        {#snippet children(aria)}
          <select name="zoom" {...aria} bind:value={() => zoom.current, setZoom}>
            {#each ZOOM_LEVELS as percent (percent)}<option value={percent}>
                {percent}%
              </option>{/each}
          </select>
        {/snippet}
      </SettingRow>
      <TextSetting
        key="editor.command"
        label="Editor command"
        hint="The program that Open in editor starts, such as code or nvim."
        placeholder="Automatic"
      />
      <SettingRow
        label="Start in the tray at login"
        hint="Smoor then watches your sessions without opening a window."
      >
        {#snippet children(aria)}
          <input
            type="checkbox"
            name="start_at_login"
            {...aria}
            bind:checked={
              () => installation.info?.starts_at_login ?? false, installation.setStartAtLogin
            }
          />
        {/snippet}
      </SettingRow>
    </section>
    <section class="box stack">
      <h2>Sessions</h2>
      <TextSetting
        key="pool.max_processes"
        kind="number"
        label="Maximum running agents"
        hint="At this limit, an idle session is parked to make room for the next."
      />
      <TextSetting
        key="pool.park_after"
        label="Park idle sessions after"
        hint="A duration such as 45m or 2h, or 0 for never."
      />
      <TextSetting
        key="pool.close_after"
        label="Close parked sessions after"
        hint="A duration such as 12h or 7d, or 0 for never."
      />
      <TextSetting
        key="pool.probe_every"
        label="Health check interval"
        hint="An agent that misses three checks counts as crashed."
      />
      <TextSetting
        key="terminal.detach_key"
        label="Detach key"
        hint="Leaves a terminal session running and returns to your shell. A Ctrl key, such as ctrl+q."
      />
    </section>
    <section class="box stack">
      <h2>Keep-warm</h2>
      <KeepWarmSettings policy={store.status.keep_warm} />
    </section>
    <section class="box stack">
      <h2>Budgets (US dollars)</h2>
      <TextSetting
        key="budget.session_usd"
        kind="number"
        label="Budget per session"
        hint="Applies to each session that has no budget of its own."
        placeholder="None"
      />
      <TextSetting
        key="budget.day_usd"
        kind="number"
        label="Daily budget"
        hint="Counts all sessions since midnight."
        placeholder="None"
      />
    </section>
    <section class="box stack">
      <h2>Notifications</h2>
      <ChoiceSetting
        key="notifications.needs_you"
        label="Notify when a session needs you"
        hint="An agent asks for permission, or asks a question."
      />
      <ChoiceSetting
        key="notifications.finished"
        label="Notify when a session finishes"
        hint="A turn has ended with a reply."
      />
      <ChoiceSetting
        key="notifications.failed"
        label="Notify when a session fails"
        hint="A turn has ended with an error, or an agent has crashed."
      />
      <ChoiceSetting
        key="notifications.limits"
        label="Notify about limits"
        hint="A budget or an account's usage limit is near, or has been reached."
      />
    </section>
    <section class="box stack">
      <h2>Vault</h2>
      <ChoiceSetting
        key="vault.scope"
        options={SCOPES}
        label="Keep copies of"
        hint="The copies are in {installation.abbreviateHome(file.vault)}."
      />
      <TextSetting
        key="vault.max_size"
        label="Maximum vault size"
        hint="A size such as 500 MB or 10 GB."
      />
    </section>
    {#each store.status.agents as { id, name } (id)}
      <section class="box stack">
        <h2>{name}</h2>
        <TextSetting
          key="agents.{id}.path"
          label="{name} executable"
          hint="Needed only if Smoor does not find {name} by itself."
          placeholder="Detect automatically"
        />
        {#if valueAt(file.defaults, `agents.${id}.pay_with`) !== undefined}
          <ChoiceSetting
            key="agents.{id}.pay_with"
            options={PAYERS}
            label="{name} billing"
            hint="Applies if both a subscription and an API key are available."
          />
        {/if}
        <FolderList
          key="agents.{id}.homes"
          label="Extra {name} folders"
          hint="Smoor also reads the sessions in these folders, such as those of a second account."
        />
      </section>
    {/each}
    <section class="box stack">
      <h2>Custom prices (US dollars per million tokens)</h2>
      <PriceTable />
    </section>
  {/if}
</main>

<style>
  main.document {
    padding-inline: max(16px, 50% - 380px);
  }
</style>
