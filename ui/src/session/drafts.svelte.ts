/** By session, so that a draft survives a look at another. */
export const drafts = $state<Record<string, string>>({});
