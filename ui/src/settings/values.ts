// Converts between the Settings screen's fields and the values in config.toml. Only the engine
// validates values.

export type Values = Record<string, unknown>;
export type TextKind = "text" | "number";

/** Returns the value at a dotted key, such as "pool.max_processes". */
export function valueAt(values: Values, key: string): unknown {
  return key
    .split(".")
    .reduce<unknown>((table, name) => (table as Values | undefined)?.[name], values);
}

/** Builds the nested `configure` patch that sets a dotted key to `value`. */
export function patchOf(key: string, value: unknown): Values {
  return key.split(".").reduceRight<unknown>((inner, name) => ({ [name]: inner }), value) as Values;
}

export function asText(value: unknown): string {
  return String(value ?? "");
}

/**
 * Converts a field's text to a value. Empty text becomes null, which restores the default, and a
 * plain number is saved without quotes. Any other text, such as "$3", is for the engine to parse.
 */
export function fromText(text: string, kind: TextKind): unknown {
  // The engine's messages quote example values as TOML does, and the user may copy the quotes.
  const trimmed = text.trim().replace(/^"([^"]*)"$/, "$1");
  if (trimmed === "") return null;
  return kind === "number" && /^\d{1,15}(\.\d+)?$/.test(trimmed) ? Number(trimmed) : trimmed;
}
