<script lang="ts">
  import { BarController, BarElement, CategoryScale, Chart, Legend, LinearScale, Tooltip } from "chart.js";
  import { MediaQuery } from "svelte/reactivity";
  import { signed } from "../lib/format";

  Chart.register(BarController, BarElement, CategoryScale, Legend, LinearScale, Tooltip);

  const COLOURS = ["--ember", "--idle", "--parked", "--live"];

  interface Props {
    name: string;
    labels: string[];
    /** In dollars. */
    series: { label: string; data: number[] }[];
    stacked: boolean;
  }

  const { name, labels, series, stacked }: Props = $props();

  const isLight = new MediaQuery("prefers-color-scheme: light");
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
          x: { stacked, grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 10 } },
          y: {
            stacked,
            border: { display: false },
            grid: { color: colour("--line") },
            ticks: { maxTicksLimit: 5, format: { style: "currency", currency: "USD" } },
          },
        },
        locale: "en-US",
        plugins: {
          legend: { align: "end", labels: { usePointStyle: true, boxHeight: 7 } },
          tooltip: { callbacks: { label: ({ dataset, parsed }) => `${dataset.label}: ${signed(parsed.y ?? 0)}` } },
        },
      },
    });
    chart = created;
    return () => created.destroy();
  }

  $effect(() => {
    if (!chart) return;
    chart.data.labels = labels;
    // Sets are changed in place, so that one hidden through the legend stays hidden.
    const sets = chart.data.datasets;
    sets.length = Math.min(sets.length, series.length);
    series.forEach((one, index) => {
      sets[index] = Object.assign(
        sets[index] ?? { backgroundColor: colour(COLOURS[index % COLOURS.length] ?? "") },
        one,
      );
    });
    chart.update();
  });
</script>

<div><canvas aria-label={name} {@attach create}></canvas></div>

<style>
  div {
    position: relative;
    height: 250px;
  }
</style>
