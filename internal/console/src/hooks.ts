import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiRequest, sendRequest, sleep } from "./api";

export interface LoadState<T> {
  value?: T;
  error?: Error;
  reload: () => void;
}

/** Loads when key changes, and then every intervalMs. The previous value is kept until the next one loads. */
export function useLoad<T>(key: string, load: (signal: AbortSignal) => Promise<T>, intervalMs?: number): LoadState<T> {
  const [state, setState] = useState<{ value?: T; error?: Error }>({});
  const [reloadCount, setReloadCount] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    (async () => {
      for (let hasLoaded = false; !signal.aborted; await sleep(intervalMs ?? 0)) {
        if (hasLoaded && document.hidden) continue;
        try {
          const value = await load(signal);
          hasLoaded = true;
          if (!signal.aborted) setState({ value });
        } catch (error) {
          // Discard a value that was loaded for a previous key.
          if (!signal.aborted) setState(({ value }) => ({ value: hasLoaded ? value : undefined, error: error as Error }));
          if (intervalMs) await sleep(2000);
        }
        if (!intervalMs) return;
      }
    })();
    return () => controller.abort();
  }, [key, intervalMs, reloadCount]);
  return { ...state, reload: () => setReloadCount((n) => n + 1) };
}

export const useRequest = <T>(request: ApiRequest, intervalMs?: number) =>
  useLoad(JSON.stringify(request), (signal) => sendRequest<T>(request, signal), intervalMs);

/** Runs one write at a time, and keeps its error for display. */
export function useAction() {
  const [error, setError] = useState<Error>();
  const [isBusy, setBusy] = useState(false);
  const isRunning = useRef(false);
  const createHandler = (action: () => Promise<unknown>) => async (event?: Event) => {
    event?.preventDefault();
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    setError(undefined);
    await action().catch(setError);
    isRunning.current = false;
    setBusy(false);
  };
  return { error, isBusy, createHandler };
}

export function useWindowEvent(name: string, listener: () => void) {
  useLayoutEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  }, [name, listener]);
}
