import type { Data } from "./types";

const integerFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const formatInteger = (n: number) => integerFormat.format(n);
export const formatCompact = (n: number) => compactFormat.format(n);
export const formatCount = (n: number, noun: string) => `${formatInteger(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sumValues = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);
export const formatPercent = (fraction?: number) => (fraction === undefined ? "–" : `${formatCompact(fraction * 100)}%`);
export const formatDistance = (meters: number) =>
  meters < 1000 ? `${formatInteger(meters)} m` : `${formatKilometers(meters)} km`;
const formatKilometers = (meters: number) =>
  meters < 100_000 ? formatCompact(Math.round(meters / 100) / 10) : formatInteger(meters / 1000);

export function formatDuration(seconds?: number): string {
  if (seconds === undefined) return "–";
  if (seconds < 1e-3) return `${formatInteger(seconds * 1e6)} µs`;
  return seconds < 1 ? `${formatCompact(Math.round(seconds * 1e4) / 10)} ms` : `${formatCompact(seconds)} s`;
}

export const formatBytes = (n: number) =>
  n < 2 ** 20 ? `${formatInteger(n / 2 ** 10)} KiB` : `${formatInteger(n / 2 ** 20)} MiB`;

export function formatAge(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h` : new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
}

/** data is application-defined, so field may have any type. */
export function getStringField(data: Data | undefined, field: string): string | undefined {
  const value = data?.[field];
  return typeof value === "string" && value ? value : undefined;
}

/** Ignores the prototype, because an application-defined id may be "constructor". */
export const getOwnProperty = <T>(record: Record<string, T> | undefined, id: string) =>
  record && Object.hasOwn(record, id) ? record[id] : undefined;
