import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type ApiRequest, formatCurlCommand, session } from "./api";
import type { LoadState } from "./hooks";
import { Icon, type IconName } from "./icons";

interface ParentProps {
  children?: ComponentChildren;
}

export const Header = ({ title, description, children }: ParentProps & { title: string; description: string }) => (
  <header class="page-header">
    <div>
      <h1>{title}</h1>
      <p>{description}</p>
    </div>
    {children}
  </header>
);

export const Card = ({ title, aside, children }: ParentProps & { title: string; aside?: ComponentChildren }) => (
  <section class="card">
    <header class="flex-row">
      <h2 dir="auto">{title}</h2>
      {aside && <div class="card-aside flex-row caption">{aside}</div>}
    </header>
    {children}
  </section>
);

export function CurlCommand({ request }: { request: ApiRequest }) {
  const [copyStatus, setCopyStatus] = useState("");
  const command = formatCurlCommand(request);
  useEffect(() => setCopyStatus(""), [command]);
  const createCopyHandler = (key?: string | null) => () =>
    navigator.clipboard.writeText(formatCurlCommand(request, key)).then(
      () => setCopyStatus("Copied"),
      () => setCopyStatus("Not allowed"),
    );
  return (
    <div class="curl-command flex-row">
      <code>{command}</code>
      {isSecureContext && (
        <div class="flex-row">
          <span role="status">{copyStatus}</span>
          <button type="button" onClick={createCopyHandler()}>
            Copy
          </button>
          <button type="button" onClick={createCopyHandler(session.getKey())}>
            Copy with key
          </button>
        </div>
      )}
    </div>
  );
}

export const ErrorMessage = ({ error, retry }: { error?: Error; retry?: () => void }) =>
  error ? (
    <div class="error-message flex-row" role="alert">
      <Icon name="alert" />
      <span>{error.message}</span>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  ) : null;

/** Shows a load's error, and its value once there is one. */
export function AsyncContent<T>({ loadState, children }: { loadState: LoadState<T>; children: (value: T) => ComponentChildren }) {
  return (
    <>
      <ErrorMessage error={loadState.error} retry={loadState.reload} />
      {loadState.value !== undefined ? children(loadState.value) : !loadState.error && <p class="loading muted">Loading…</p>}
    </>
  );
}

export const EmptyState = ({ icon, title, children }: ParentProps & { icon: IconName; title: string }) => (
  <div class="empty-state">
    <Icon name={icon} />
    <h3>{title}</h3>
    <p class="muted">{children}</p>
  </div>
);

/** Returns the props of a controlled input. */
export const bindValue = (value: string, setValue: (value: string) => void) => ({
  value,
  onInput: (event: { currentTarget: HTMLInputElement }) => setValue(event.currentTarget.value),
});

export const Field = ({ label, children }: ParentProps & { label: string }) => (
  // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
  <label class="field">
    <span class="caption">{label}</span>
    {children}
  </label>
);

interface SettingProps<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
}

type TextSettingProps = SettingProps<string> & Partial<Record<"name" | "list" | "placeholder", string>>;

/** Calls onChange on Enter or blur. It holds the draft in its own state, because polling re-renders its parent. */
export function TextSetting({ label, value, onChange, ...rest }: TextSettingProps) {
  const [draft, setDraft] = useState(value);
  // useEffect runs after paint, and would overwrite text typed in between.
  useLayoutEffect(() => setDraft(value), [value]);
  return (
    <Field label={label}>
      <input
        type="text"
        {...rest}
        {...bindValue(draft, setDraft)}
        autocapitalize="none"
        spellcheck={false}
        onChange={(event) => onChange(event.currentTarget.value)}
      />
    </Field>
  );
}

export const Select = ({ label, value, onChange, options }: SettingProps<string> & { options: [string, string][] }) => (
  <Field label={label}>
    <select name={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
      {options.map(([id, name]) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </select>
  </Field>
);

export const Checkbox = ({ label, value, onChange }: SettingProps<boolean>) => (
  <label class="checkbox flex-row">
    <input type="checkbox" name={label} checked={value} onChange={(event) => onChange(event.currentTarget.checked)} />
    {label}
  </label>
);

type SegmentedControlProps<T extends string> = SettingProps<T> & { options: Record<T, string> };

export const SegmentedControl = <T extends string>({ label, value, onChange, options }: SegmentedControlProps<T>) => (
  <fieldset class="segmented-control" aria-label={label}>
    {(Object.entries(options) as [T, string][]).map(([id, name]) => (
      <button key={id} type="button" value={id} aria-pressed={id === value} onClick={() => onChange(id)}>
        {name}
      </button>
    ))}
  </fieldset>
);

export const Badge = ({ state }: { state: string }) => <span class={`badge ${state}`}>{state.replace("_", " ")}</span>;

export const Meter = ({ fraction }: { fraction: number }) => (
  <span class="meter">
    <span style={{ width: `${Math.min(Math.max(fraction || 0, 0), 1) * 100}%` }} />
  </span>
);

export const Stats = ({ stats }: { stats: Record<string, string> }) => (
  <dl class="stats">
    {Object.entries(stats).map(([name, value]) => (
      <div key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </div>
    ))}
  </dl>
);

export const Table = ({ columns, children, ...rest }: ParentProps & { columns: string[]; class?: string }) => (
  <table {...rest}>
    <thead>
      <tr>
        {columns.map((name) => (
          <th key={name}>{name}</th>
        ))}
      </tr>
    </thead>
    <tbody>{children}</tbody>
  </table>
);
