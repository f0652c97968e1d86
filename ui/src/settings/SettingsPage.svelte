<!--
  The Settings screen, which edits config.toml and follows changes that are made in an editor.
-->
<script lang="ts">
  import type { SettingsFile } from "../bindings/SettingsFile";
  import KeepWarmSettings from "../components/KeepWarmSettings.svelte";
  import { call } from "../lib/api";
  import { installation } from "../lib/installation.svelte";
  import { LatestReply } from "../lib/latestReply.svelte";
  import { DIAGNOSTICS, PRICES, route, SHORTCUTS } from "../lib/route.svelte";
  import { store } from "../lib/store.svelte";
  import FolderList from "./FolderList.svelte";
  import PriceTable from "./PriceTable.svelte";
  import Setting from "./Setting.svelte";
  import { valueAt } from "./values";

  const SCOPES = {
    all: "All sessions",
    hosted: "Sessions started or restored in Smoor",
    off: "Nothing (vault off)",
  };

  const PAYERS = { ask: "Ask me", subscription: "Subscription", api_key: "API key" };

  const latest = new LatestReply<SettingsFile>();
  const file = $derived(latest.value);
  const revision = $derived(store.status?.settings_revision);

  $effect(() => {
    void revision;
    void latest.load(() => call({ type: "settings" }));
  });
</script>

<main class="document" data-page="settings">
  <div class="row">
    <h1 class="grow">Settings</h1>
    <a class="link" href={SHORTCUTS}>Keyboard shortcuts</a>
    <a class="link" href={DIAGNOSTICS}>Diagnostics</a>
  </div>
  {#if !file || !store.status}
    <p class={latest.error ? "danger" : "dim"}>{latest.error ?? "Loading settings…"}</p>
  {:else if file.values === null}
    <p class="box">
      <code>{file.path}</code> cannot be read. Fix the file in a text editor, and this page will update
      automatically.
    </p>
  {:else}
    <p class="dim">
      Changes are saved to <code>{file.path}</code>, which you can also edit directly. Leave a field
      empty to use its default.
    </p>
    <section class="box stack">
      <h2>Sessions</h2>
      <Setting {file} key="pool.max_processes" kind="number" label="Maximum running agents" />
      <Setting {file} key="pool.park_after" label="Park idle sessions after (0 for never)" />
      <Setting {file} key="pool.close_after" label="Close parked sessions after (0 for never)" />
      <Setting {file} key="pool.probe_every" label="Health check interval" />
      <Setting {file} key="editor.command" label="Editor command" placeholder="Automatic" />
    </section>
    <section class="box stack">
      <h2>Keep-warm</h2>
      <KeepWarmSettings policy={store.status.keep_warm} />
    </section>
    <section class="box stack">
      <h2>Budgets (US dollars)</h2>
      <Setting
        {file}
        key="budget.session_usd"
        kind="number"
        label="Budget per session"
        placeholder="None"
      />
      <Setting {file} key="budget.day_usd" kind="number" label="Daily budget" placeholder="None" />
    </section>
    <section class="box stack">
      <h2>Notifications and startup</h2>
      <Setting
        {file}
        key="notifications.needs_you"
        kind="switch"
        label="Notify when a session needs you"
      />
      <Setting
        {file}
        key="notifications.finished"
        kind="switch"
        label="Notify when a session finishes"
      />
      <Setting
        {file}
        key="notifications.failed"
        kind="switch"
        label="Notify when a session fails"
      />
      <Setting
        {file}
        key="notifications.limits"
        kind="switch"
        label="Notify when nearing a budget or usage limit"
      />
      <label class="row">
        <span class="grow">Start in the tray at login</span>
        <input
          type="checkbox"
          name="start_at_login"
          bind:checked={
            () => installation.info?.starts_at_login ?? false, installation.setStartAtLogin
          }
        />
      </label>
    </section>
    <section class="box stack">
      <h2>Vault</h2>
      <Setting {file} key="vault.scope" options={SCOPES} label="Keep copies of" />
      <Setting {file} key="vault.max_size" label="Maximum vault size" />
      <p class="dim">The vault keeps a copy of each conversation in <code>{file.vault}</code>.</p>
    </section>
    <section class="box stack">
      <h2>Agents</h2>
      {#each store.status.agents as { id, name } (id)}
        <Setting
          {file}
          key="agents.{id}.path"
          label="{name} executable"
          placeholder="Detect automatically"
        />
        <FolderList {file} key="agents.{id}.homes" label="Extra {name} folders" />
        {#if valueAt(file.defaults, `agents.${id}.pay_with`) !== undefined}
          <Setting
            {file}
            key="agents.{id}.pay_with"
            options={PAYERS}
            label="{name} billing, if both a subscription and an API key are available"
          />
        {/if}
      {/each}
    </section>
    <section
      class="box stack"
      {@attach (section) => void (route.is(PRICES) && section.scrollIntoView())}
    >
      <h2>Custom prices (US dollars per million tokens)</h2>
      <PriceTable {file} />
    </section>
  {/if}
</main>
