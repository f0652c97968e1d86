<script lang="ts">
  import { BarController, BarElement, CategoryScale, Chart, Legend, LinearScale, Tooltip } from "chart.js";
  import { format, parseISO } from "date-fns";
  import { MediaQuery } from "svelte/reactivity";
  import type { SpendRow } from "../bindings/SpendRow";
  import { money } from "../format";
  import { store } from "../store.svelte";
  import { grouped } from "./totals";

  Chart.register(BarController, BarElement, CategoryScale, Legend, LinearScale, Tooltip);

  const COLOURS = ["--ember", "--idle", "--parked", "--live"];

  const { rows, days }: { rows: SpendRow[]; days: string[] } = $props();

  const isLight = new MediaQuery("prefers-color-scheme: light");
  const agents = $derived((store.status?.agents ?? []).map(({ id }) => id).join());
  let chart = $state.raw<Chart<"bar", number[], string>>();

  function colour(name: string): string {
    return getComputedStyle(document.body).getPropertyValue(name);
  }

  function create(canvas: HTMLCanvasElement): () => void {
    // A canvas does not follow the theme by itself.
    void isLight.current;
    Chart.defaults.color = colour("--dim");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const created = new Chart<"bar", number[], string>(canvas, {
      type: "bar",
      data: { datasets: [] },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        datasets: { bar: { borderRadius: 2, maxBarThickness: 48 } },
        scales: {
          x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 10 } },
          y: {
            stacked: true,
            border: { display: false },
            grid: { color: colour("--line") },
            ticks: { maxTicksLimit: 5, format: { style: "currency", currency: "USD" } },
          },
        },
        locale: "en-US",
        plugins: {
          legend: { align: "end", labels: { usePointStyle: true, boxHeight: 7 } },
          tooltip: { callbacks: { label: ({ dataset, parsed }) => `${dataset.label}: ${money(parsed.y, false)}` } },
        },
      },
    });
    chart = created;
    return () => created.destroy();
  }

  $effect(() => {
    if (!chart) return;
    const pattern = days[0]?.slice(0, 4) === days.at(-1)?.slice(0, 4) ? "MMM d" : "MMM d, yyyy";
    chart.data.labels = days.map((day) => format(parseISO(day), pattern));
    // Sets are changed in place, so that an agent hidden through the legend stays hidden.
    const sets = chart.data.datasets;
    agents.split(",").forEach((agent, index) => {
      const own = grouped(
        rows.filter((row) => row.agent === agent),
        (row) => row.key,
      );
      const usd = Object.fromEntries(own.map((group) => [group.key, group.usd]));
      const set = (sets[index] ??= { data: [], backgroundColor: colour(COLOURS[index % COLOURS.length] ?? "") });
      set.label = store.agentName({ agent });
      set.data = days.map((day) => usd[day] ?? 0);
    });
    chart.update();
  });
</script>

<div><canvas aria-label="Spend by day" {@attach create}></canvas></div>

<style>
  div {
    position: relative;
    height: 250px;
  }
</style>
