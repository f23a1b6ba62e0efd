/** One request. The same value is sent and shown as a curl command, so the two cannot differ. */
export interface ApiRequest {
  method?: "POST" | "PUT" | "DELETE";
  /** Unescaped segments. */
  path: string[];
  /** Empty and false values are omitted. */
  query?: Record<string, string | number | boolean | null | undefined>;
  body?: unknown;
}

export class ApiError extends Error {
  constructor(
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

const keyStorageName = "throng.key";

export const session = {
  getKey: () => sessionStorage.getItem(keyStorageName),
  setKey(key: string | null) {
    if (key) sessionStorage.setItem(keyStorageName, key);
    else sessionStorage.removeItem(keyStorageName);
    dispatchEvent(new Event("throng:key"));
  },
};

// A browser normalizes the segments "", "." and "..", so the request would reach another resource.
const findInvalidSegment = (request: ApiRequest) => request.path.find((segment) => /^\.{0,2}$/.test(segment));

function buildUrl({ path, query = {} }: ApiRequest): string {
  const parameters = Object.entries(query).filter(([, value]) => value || value === 0);
  const search = new URLSearchParams(parameters.map(([name, value]) => [name, String(value)]));
  return new URL(path.map(encodeURIComponent).join("/") + (parameters.length ? `?${search}` : ""), location.href).href;
}

const quoteForShell = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Without a key, the command refers to $THRONG_ADMIN_KEY. */
export function formatCurlCommand(request: ApiRequest, key?: string | null): string {
  if (findInvalidSegment(request) !== undefined) return "# An id cannot be empty, . or ..";
  const args = ["curl", ...(request.method ? ["-X", request.method] : []), quoteForShell(buildUrl(request))];
  args.push("-H", key ? quoteForShell(`Authorization: Bearer ${key}`) : '"Authorization: Bearer $THRONG_ADMIN_KEY"');
  if (request.body !== undefined) args.push("-d", quoteForShell(JSON.stringify(request.body)));
  return args.join(" ");
}

/** Returns a successful response, or throws an ApiError. */
export async function fetchResponse(request: ApiRequest, signal?: AbortSignal, key = session.getKey()): Promise<Response> {
  const id = findInvalidSegment(request);
  if (id !== undefined) throw new ApiError("invalid", `"${id}" cannot be an id`);
  // A header holds bytes, and the server reads them as UTF-8.
  const headers = { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key ?? ""))}` };
  const response = await fetch(buildUrl(request), {
    method: request.method,
    body: JSON.stringify(request.body),
    headers,
    signal,
  }).catch(() => {
    throw new ApiError("unreachable", "The server is not responding. Check that it is still running.");
  });
  if (response.ok) return response;
  if (response.status === 401 && key === session.getKey()) dispatchEvent(new Event("throng:unauthorized"));
  const problem: { code?: string; detail?: string } = await response.json().catch(() => ({}));
  throw new ApiError(problem.code ?? "unknown", problem.detail ?? `The server responded with status ${response.status}.`);
}

export async function sendRequest<T>(request: ApiRequest, signal?: AbortSignal): Promise<T> {
  const response = await fetchResponse(request, signal);
  return response.status === 204 ? (undefined as T) : response.json();
}

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Generates an id that makes a retry idempotent. crypto.randomUUID is unavailable on plain HTTP. */
export const generateId = () => Array.from(crypto.getRandomValues(new Uint32Array(2)), (n) => n.toString(36)).join("");

/** Reads server-sent events until signal aborts, reconnecting after a failure. EventSource cannot set Authorization. */
export async function subscribeToEvents<T>(
  request: ApiRequest,
  signal: AbortSignal,
  onEvent: (event: T) => void,
  onConnectionChange: (isConnected: boolean) => void,
) {
  let cursor = request.query?.cursor;
  while (!signal.aborted) {
    try {
      const response = await fetchResponse({ ...request, query: { cursor } }, signal);
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      onConnectionChange(true);
      let partialEvent = "";
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        const events = (partialEvent + chunk.value).split("\n\n");
        partialEvent = events.pop() ?? "";
        for (const lines of events.map((event) => event.split("\n"))) {
          const getField = (prefix: string) => lines.find((line) => line.startsWith(prefix))?.slice(prefix.length);
          const data = getField("data: ");
          if (data) onEvent(JSON.parse(data));
          cursor = getField("id: ") ?? cursor;
        }
      }
    } catch {
      // The next attempt resumes from the cursor.
    }
    if (signal.aborted) return;
    onConnectionChange(false);
    await sleep(2000);
  }
}
