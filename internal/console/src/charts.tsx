// Charts stretch to their container. Their labels are HTML, so that text keeps its size on a phone.
import type { ComponentChildren } from "preact";
import { formatCompact, sumValues } from "./format";

export interface Series {
  name: string;
  /** A class that sets --accent. */
  colorClass: string;
  /** x runs from 0 to 1. */
  points: [x: number, y: number][];
}

/** Returns the smallest round number that is at least n and whose half is also round. */
function roundUpAxisMax(n: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= n) ?? 10);
}

interface Axes {
  label: string;
  ticks: string[];
}

const ChartFrame = ({ label, ticks, maxY, children }: Axes & { maxY: number; children: ComponentChildren }) => (
  <div class="chart" role="img" aria-label={label}>
    <div class="y-axis">
      {[1, 0.5, 0].map((fraction) => (
        <span key={fraction}>{formatCompact(maxY * fraction)}</span>
      ))}
    </div>
    <div class="plot">{children}</div>
    <div class="x-axis">
      {ticks.map((tick, i) => (
        <span key={i}>{tick}</span>
      ))}
    </div>
  </div>
);

const getMaxY = (series: Series[]) => Math.max(0, ...series.flatMap(({ points }) => points.map(([, y]) => y)));

export const Lines = ({ series, maxY = getMaxY(series) * 1.1 || 1 }: { series: Series[]; maxY?: number }) => (
  <svg class="lines" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
    {series.map(({ name, colorClass, points }) => {
      const coordinates = points.map(([x, y]) => `${x},${1 - y / maxY}`).join(" ");
      return (
        points.length > 0 && (
          <g key={name} class={colorClass}>
            <polygon points={`${points[0]?.[0]},1 ${coordinates} ${points.at(-1)?.[0]},1`} />
            <polyline points={coordinates} />
          </g>
        )
      );
    })}
  </svg>
);

export function LineChart({ series, limit, ...axes }: Axes & { series: Series[]; limit?: number }) {
  const maxY = roundUpAxisMax(Math.max(getMaxY(series), limit ?? 0));
  return (
    <ChartFrame {...axes} maxY={maxY}>
      {limit !== undefined && <div class="limit" style={{ bottom: `${(limit / maxY) * 100}%` }} />}
      <Lines series={series} maxY={maxY} />
    </ChartFrame>
  );
}

interface Bar {
  title: string;
  /** Stacked from the bottom. */
  segments: { colorClass: string; value: number }[];
}

export function BarChart({ bars, ...axes }: Axes & { bars: Bar[] }) {
  const totals = bars.map(({ segments }) => sumValues(segments.map(({ value }) => Math.max(value, 0))));
  const maxY = roundUpAxisMax(Math.max(0, ...totals));
  return (
    <ChartFrame {...axes} maxY={maxY}>
      <div class="bars">
        {bars.map(({ title, segments }, i) => (
          <div key={i} title={title}>
            {segments.map(({ colorClass, value }, j) => (
              <span key={j} class={colorClass} style={{ height: `${(Math.max(value, 0) / maxY) * 100}%` }} />
            ))}
          </div>
        ))}
      </div>
    </ChartFrame>
  );
}

export const Legend = ({ entries }: { entries: { name: string; colorClass: string }[] }) => (
  <ul class="legend caption">
    {entries.map(({ name, colorClass }) => (
      <li key={name}>
        <span class={`swatch ${colorClass}`} />
        {name}
      </li>
    ))}
  </ul>
);
