// A view and its settings are stored in the URL fragment, as #/places?radius=500, so that links and reloads keep them.
import { session } from "./api";

export type Params = Record<string, string | undefined>;

export function getCurrentRoute(): { view: string; params: Params } {
  const [, view = "", search] = /^#\/([^?]*)(.*)$/.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(search)) };
}

export function buildLink(view: string, params: Params = {}): string {
  const search = String(new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []))));
  return `#/${view}${search && `?${search}`}`;
}

export function setParams(changes: Params) {
  const { view, params } = getCurrentRoute();
  location.replace(buildLink(view, { ...params, ...changes }));
}

/** Moves the key of a #key= link out of the address bar and the tab's history. */
export function consumeKeyFromUrl() {
  if (!location.hash.startsWith("#key=")) return;
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  history.replaceState(null, "", location.pathname + location.search);
  session.setKey(key);
}
