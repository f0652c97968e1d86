// Between the fields of the page and the values of config.toml. Whether one makes sense is the engine's to say.

export type Values = Record<string, unknown>;
export type Kind = "text" | "number" | "list" | "switch";

/** `key` has dots, as in "pool.max_processes". */
export function valueAt(values: Values, key: string): unknown {
  return key.split(".").reduce<unknown>((table, name) => (table as Values | undefined)?.[name], values);
}

export function patchOf(key: string, value: unknown): Values {
  return key.split(".").reduceRight<unknown>((inner, name) => ({ [name]: inner }), value) as Values;
}

export function asText(value: unknown): string {
  return Array.isArray(value) ? value.join("; ") : String(value ?? "");
}

/** Nothing stands for the default. What is no number is passed on, to be refused with the reason. */
export function fromText(text: string, kind: Kind): unknown {
  // The engine's advice has the file's quotes.
  const trimmed = text.trim().replace(/^"([^"]*)"$/, "$1");
  if (trimmed === "") return null;
  if (kind === "list")
    return trimmed
      .split(";")
      .map((item) => item.trim())
      .filter(Boolean);
  return kind === "number" && Number.isFinite(Number(trimmed)) ? Number(trimmed) : trimmed;
}
