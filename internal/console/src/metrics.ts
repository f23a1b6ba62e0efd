/// <reference lib="es2024.collection" />
// Computes rates, latencies and cache hit ratios from two scrapes of /metrics.
import { sumValues } from "./format";

export interface Sample {
  name: string;
  labels: Record<string, string>;
  value: number;
}

export interface Scrape {
  atMs: number;
  samples: Map<string, Sample>;
}

const samplePattern = /^((throng_\w+|process_resident_memory_bytes)(?:\{.*\})?) (\S+)$/gm;

export function parseScrape(text: string, atMs: number): Scrape {
  const samples = new Map<string, Sample>();
  for (const [, series = "", name = "", value] of text.matchAll(samplePattern)) {
    const labels = Object.fromEntries(Array.from(series.matchAll(/(\w+)="([^"]*)"/g), ([, label, text]) => [label, text]));
    // Omit the console's own polling.
    if (labels.route !== "GET /metrics") samples.set(series, { name, labels, value: Number(value) });
  }
  return { atMs, samples };
}

/** Returns each counter's increase per second. A counter that a restart reset has the rate 0. */
export function computeRates(from: Scrape, to: Scrape): Sample[] {
  const seconds = (to.atMs - from.atMs) / 1000 || 1;
  return Array.from(to.samples, ([series, sample]) => ({
    ...sample,
    value: Math.max(sample.value - (from.samples.get(series)?.value ?? 0), 0) / seconds,
  }));
}

export const sumMetric = (samples: Sample[], name: string) =>
  sumValues(samples.filter((s) => s.name === name).map((s) => s.value));
export const sumRequests = (samples: Sample[]) => sumMetric(samples, "throng_request_seconds_count");

export function groupSamples(samples: Sample[], getKey: (sample: Sample) => string | undefined): Map<string, Sample[]> {
  const groups = Map.groupBy(samples, getKey);
  groups.delete(undefined);
  return groups as Map<string, Sample[]>;
}

/** Interpolates within a bucket, as Prometheus's histogram_quantile does. */
export function estimateLatency(samples: Sample[], quantile: number): number | undefined {
  const buckets = Array.from(
    groupSamples(samples, (s) => (s.name === "throng_request_seconds_bucket" ? s.labels.le : undefined)),
    ([bound, group]) => ({ bound: Number(bound.replace("Inf", "Infinity")), count: sumValues(group.map((s) => s.value)) }),
  ).sort((a, b) => a.bound - b.bound);
  const targetCount = quantile * (buckets.at(-1)?.count ?? 0);
  if (targetCount === 0) return undefined;
  let previous = { bound: 0, count: 0 };
  for (const bucket of buckets.filter(({ bound }) => Number.isFinite(bound))) {
    if (bucket.count >= targetCount)
      return (
        previous.bound + ((bucket.bound - previous.bound) * (targetCount - previous.count)) / (bucket.count - previous.count)
      );
    previous = bucket;
  }
  return previous.bound;
}

export function computeHitRatio(samples: Sample[]): number | undefined {
  const name = "throng_cache_lookups_total";
  const hits = samples.filter((s) => s.labels.result === "hit");
  return sumMetric(samples, name) > 0 ? sumMetric(hits, name) / sumMetric(samples, name) : undefined;
}

export function getDomain({ labels: { route } }: Sample): string | undefined {
  if (!route || route.endsWith("/tokens")) return undefined;
  if (route.includes("/rankings")) return "rankings";
  if (/\/(drops|claims)/.test(route)) return "drops";
  return /\/(places|nearby|within|holidays)/.test(route) ? "places" : "feed";
}
