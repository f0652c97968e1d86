// The two kinds of list in the settings: custom prices and folders.

import type { RowFormat } from "./listField.svelte";
import { asText, fromText, type TextKind, type Values } from "./values";

export const PRICE_COLUMNS: { key: string; label: string; kind: TextKind; example?: string }[] = [
  { key: "model", label: "Model", kind: "text" },
  { key: "input", label: "Input", kind: "number" },
  { key: "output", label: "Output", kind: "number" },
  { key: "cache_read", label: "Cache read", kind: "number" },
  { key: "cache_write_5m", label: "5-min write", kind: "number" },
  { key: "cache_write_1h", label: "1-hour write", kind: "number" },
  { key: "since", label: "Start date", kind: "text", example: "yyyy-mm-dd" },
];

const isBlank = (cell: string): boolean => cell.trim() === "";

export const PRICE_ROW: RowFormat = {
  cellsOf: (price) => PRICE_COLUMNS.map(({ key }) => asText((price as Values)[key])),
  itemOf: (cells) =>
    Object.fromEntries(
      PRICE_COLUMNS.map(({ key, kind }, column) => [key, fromText(cells[column] ?? "", kind)]),
    ),
  identityOf: (cells) => `${cells[0]} ${cells.at(-1)}`,
  missingIn: ([model = "", input = "", output = ""]) =>
    [model, input, output].some(isBlank)
      ? "Enter a model, an input price and an output price to save this row."
      : null,
};

export const FOLDER_ROW: RowFormat = {
  cellsOf: (folder) => [asText(folder)],
  itemOf: ([folder = ""]) => folder.trim(),
  identityOf: ([folder = ""]) => folder,
  missingIn: ([folder = ""]) => (isBlank(folder) ? "Enter a folder, or remove this row." : null),
};
