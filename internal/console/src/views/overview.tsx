import { type ApiRequest, fetchResponse } from "../api";
import { BarChart, Legend, Lines } from "../charts";
import { formatBytes, formatCompact, formatDuration, formatInteger, formatPercent } from "../format";
import { useLoad } from "../hooks";
import { Icon } from "../icons";
import {
  computeHitRatio,
  computeRates,
  estimateLatency,
  getDomain,
  groupSamples,
  parseScrape,
  type Sample,
  type Scrape,
  sumMetric,
  sumRequests,
} from "../metrics";
import { buildLink } from "../route";
import { AsyncContent, Card, CurlCommand, EmptyState, Header, Meter, Stats, Table } from "../ui";

const request: ApiRequest = { path: ["metrics"] };
const chartSeconds = 60;
const averagedSeconds = 10;

const domains = [
  { colorClass: "feed", name: "Feed", description: "Timelines, live and ranked" },
  { colorClass: "places", name: "Places", description: "What is near and open" },
  { colorClass: "drops", name: "Drops", description: "First come, never oversold" },
  { colorClass: "rankings", name: "Rankings", description: "What is popular, and when" },
] as const;

interface MetricsHistory {
  /** The scrapes of the last averagedSeconds, oldest first. */
  scrapes: Scrape[];
  /** For each second in the chart, the request rate of each domain. */
  seconds: number[][];
}

let metricsHistory: MetricsHistory = { scrapes: [], seconds: [] };

async function pollMetrics(signal: AbortSignal): Promise<MetricsHistory> {
  const scrape = parseScrape(await (await fetchResponse(request, signal)).text(), performance.now());
  const previous = metricsHistory.scrapes.at(-1);
  if (previous && scrape.atMs - previous.atMs < chartSeconds * 1000) {
    const samplesByDomain = groupSamples(computeRates(previous, scrape), getDomain);
    const domainRates = domains.map(({ colorClass }) => sumRequests(samplesByDomain.get(colorClass) ?? []));
    // Polling stops while another view is open; each missed second gets the average rate.
    const newSeconds = Array.from({ length: Math.round((scrape.atMs - previous.atMs) / 1000) }, () => domainRates);
    metricsHistory = {
      scrapes: [...metricsHistory.scrapes.filter(({ atMs }) => atMs > previous.atMs - (averagedSeconds - 1) * 1000), scrape],
      seconds: [...metricsHistory.seconds, ...newSeconds].slice(-chartSeconds),
    };
  } else {
    metricsHistory = { scrapes: [scrape], seconds: [] };
  }
  return metricsHistory;
}

export function Overview() {
  const loadState = useLoad("metrics", pollMetrics, 1000);
  return (
    <>
      <Header title="Overview" description={`This node's traffic, averaged over the last ${averagedSeconds} seconds.`} />
      <CurlCommand request={request} />
      <AsyncContent loadState={loadState}>{(value) => <Traffic {...value} />}</AsyncContent>
    </>
  );
}

function Traffic({ scrapes, seconds }: MetricsHistory) {
  const [first, last] = [scrapes[0], scrapes.at(-1)];
  if (!first || !last) return null;
  const recentRates = computeRates(first, last);
  const currentSamples = [...last.samples.values()];
  const samplesByDomain = groupSamples(recentRates, getDomain);
  // The x axis grows from 20 to 60 seconds, so that the chart is not mostly blank at first.
  const span = Math.max(2 * Math.ceil(seconds.length / 2), 20);
  const padded: number[][] = [...Array(span - seconds.length).fill([]), ...seconds];
  const buildPoints = (domainIndex: number) =>
    seconds.map((second, i): [number, number] => [i / (seconds.length - 1 || 1), second[domainIndex] ?? 0]);
  return (
    <>
      <div class="domain-cards">
        {domains.map(({ colorClass, name, description }, domainIndex) => (
          <a key={colorClass} class={`card domain-card ${colorClass}`} href={buildLink(colorClass)}>
            <h2 class="flex-row">
              <Icon name={colorClass} />
              {name}
            </h2>
            <p class="muted">{description}</p>
            <p>
              <strong>{formatRate(sumRequests(samplesByDomain.get(colorClass) ?? []))}</strong>{" "}
              <span class="muted">per second</span>
            </p>
            <Lines series={[{ name, colorClass, points: buildPoints(domainIndex) }]} />
          </a>
        ))}
      </div>
      <Card title="Requests" aside={<Legend entries={[...domains]} />}>
        <Stats
          stats={{
            "Requests per second": formatRate(sumRequests(recentRates)),
            "Median latency": formatDuration(estimateLatency(recentRates, 0.5)),
            "99th percentile": formatDuration(estimateLatency(recentRates, 0.99)),
            "Cache hit ratio": formatPercent(computeHitRatio(recentRates)),
            "Errors per second": formatRate(sumMetric(recentRates, "throng_errors_total")),
            Memory: formatBytes(sumMetric(currentSamples, "process_resident_memory_bytes")),
          }}
        />
        <BarChart
          label="Requests per second, over time"
          ticks={[`${span} s ago`, `${span / 2} s`, "now"]}
          bars={padded.map((second) => ({
            title: second.map((value, domainIndex) => `${domains[domainIndex]?.name} ${formatInteger(value)}`).join(", "),
            segments: domains.map(({ colorClass }, domainIndex) => ({ colorClass, value: second[domainIndex] ?? 0 })),
          }))}
        />
      </Card>
      <div class="columns">
        <Routes recentRates={recentRates} />
        <Caches recentRates={recentRates} currentSamples={currentSamples} />
      </div>
    </>
  );
}

const formatRate = (perSecond: number) => formatCompact(Math.round(perSecond * 10) / 10);

function Routes({ recentRates }: { recentRates: Sample[] }) {
  const routes = [...groupSamples(recentRates, (s) => s.labels.route)].filter(([, samples]) => sumRequests(samples) > 0);
  routes.sort(([, a], [, b]) => sumRequests(b) - sumRequests(a));
  return (
    <Card title="Busiest routes">
      {routes.length === 0 ? (
        <EmptyState icon="overview" title="No recent requests">
          Requests to this node appear here within a second. For sample traffic, run <code>throng serve --demo</code>.
        </EmptyState>
      ) : (
        <Table class="routes" columns={["Route", "Rate", "Median", "99th"]}>
          {routes.slice(0, 8).map(([route, samples]) => (
            <tr key={route}>
              <td>
                <code>{route}</code>
              </td>
              <td>{formatRate(sumRequests(samples))}/s</td>
              <td>{formatDuration(estimateLatency(samples, 0.5))}</td>
              <td>{formatDuration(estimateLatency(samples, 0.99))}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function Caches({ recentRates, currentSamples }: { recentRates: Sample[]; currentSamples: Sample[] }) {
  const getCacheName = ({ labels }: Sample) => labels.cache;
  const lookups = groupSamples(recentRates, getCacheName);
  const sizes = Array.from(groupSamples(currentSamples, getCacheName), ([name, samples]) => ({
    name,
    size: sumMetric(samples, "throng_cache_bytes"),
  }));
  sizes.sort((a, b) => b.size - a.size);
  return (
    <Card title="Largest caches">
      <Table columns={["Cache", "Hits", "Size"]}>
        {sizes.slice(0, 8).map(({ name, size }) => {
          const fraction = computeHitRatio(lookups.get(name) ?? []);
          return (
            <tr key={name}>
              <td>
                <code>{name}</code>
              </td>
              <td class="hit-ratio">
                {formatPercent(fraction)} <Meter fraction={fraction ?? 0} />
              </td>
              <td>{formatBytes(size)}</td>
            </tr>
          );
        })}
      </Table>
    </Card>
  );
}
