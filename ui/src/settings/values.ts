// Converts between the Settings screen's fields and the values in config.toml. Only the engine
// validates values.

export type Values = Record<string, unknown>;
export type SettingKind = "text" | "number" | "switch";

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
 * Parses a field's text. Empty text becomes null, which restores the default. Text that is not a
 * valid number is passed on, so that the engine refuses it with a reason.
 */
export function fromText(text: string, kind: SettingKind): unknown {
  // The engine's messages quote example values as TOML does, and the user may copy the quotes.
  const trimmed = text.trim().replace(/^"([^"]*)"$/, "$1");
  if (trimmed === "") return null;

  return kind === "number" ? (parseAmount(trimmed) ?? trimmed) : trimmed;
}

/**
 * Parses a number that may have a dollar sign or a decimal comma. A comma that could also separate
 * thousands, as in "1,000", is not guessed at.
 */
function parseAmount(text: string): number | null {
  const digits = text.replace(/^\$\s*/, "");
  const hasDecimalComma = /^(\d+,\d{1,2}|0,\d+)$/.test(digits);
  const amount = Number(hasDecimalComma ? digits.replace(",", ".") : digits);
  return digits !== "" && Number.isFinite(amount) ? amount : null;
}
