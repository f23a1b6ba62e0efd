import { useState } from "preact/hooks";
import { BarChart, Legend } from "../charts";
import { formatInteger, getOwnProperty, getStringField, sumValues } from "../format";
import { useRequest } from "../hooks";
import type { Page, PeriodScore, RankedItem, Ranking } from "../types";
import { AsyncContent, Card, CurlCommand, EmptyState, SegmentedControl, Stats } from "../ui";

const dayMs = 86_400_000;
const colorClasses = ["rankings", "feed", "places", "drops"];
const formatIsoDate = (ms: number) => new Date(ms).toISOString().slice(0, 10);

function formatIsoWeek(ms: number): string {
  const thursday = new Date(ms + (3 - ((new Date(ms).getUTCDay() + 6) % 7)) * dayMs);
  const year = thursday.getUTCFullYear();
  return `${year}-W${String(Math.floor((thursday.getTime() - Date.UTC(year)) / dayMs / 7) + 1).padStart(2, "0")}`;
}

const periodOptions = {
  day: { days: 30, formatPeriod: formatIsoDate },
  week: { days: 84, formatPeriod: formatIsoWeek },
  month: { days: 365, formatPeriod: (ms: number) => formatIsoDate(ms).slice(0, 7) },
};

interface Props {
  ranking: Ranking;
  entry: RankedItem;
  /** The last day shown. */
  to: string;
  group: string;
}

export function History({ ranking, entry, to, group }: Props) {
  const [period, setPeriod] = useState<keyof typeof periodOptions>("day");
  const { days, formatPeriod } = periodOptions[period];
  const dates = Array.from({ length: days }, (_, i) => (Date.parse(to) || Date.now()) - (days - 1 - i) * dayMs);
  // The response omits periods without events, and the chart must show those gaps.
  const periods = [...new Set(dates.map(formatPeriod))];
  const request = {
    path: ["v1", "rankings", ranking.id, "items", entry.item, "history"],
    query: { period, from: formatIsoDate(dates[0] ?? 0), to, group, limit: 100 },
  };
  const history = useRequest<Page<PeriodScore>>(request, 3000);
  const kinds = Object.entries(ranking.weights).map(([kind, weight], i) => ({
    kind,
    weight,
    name: `${kind} × ${weight}`,
    colorClass: colorClasses[i % colorClasses.length] ?? "",
  }));
  const options = { day: "Days", week: "Weeks", month: "Months" };
  return (
    <Card
      title={getStringField(entry.data, "name") ?? entry.item}
      aside={<SegmentedControl<typeof period> label="History by" value={period} options={options} onChange={setPeriod} />}
    >
      <div class="stack history">
        <AsyncContent loadState={history}>
          {({ items }) =>
            items.length === 0 ? (
              <EmptyState icon="rankings" title="No events in these dates">
                The chart covers the {days} days up to {to}. Choose an earlier date or a longer period.
              </EmptyState>
            ) : (
              <>
                <Stats
                  stats={{
                    Rank: `#${entry.rank}`,
                    [`Best ${period}`]: formatInteger(Math.max(...items.map(({ score }) => score))),
                    "Total in chart": formatInteger(sumValues(items.map(({ score }) => score))),
                  }}
                />
                <BarChart
                  label={`Score by ${period}`}
                  ticks={[periods[0], periods[periods.length >> 1], periods.at(-1)].map(String)}
                  bars={periods.map((name) => {
                    const periodScore = items.find(({ period }) => period === name);
                    return {
                      title: `${name}: ${formatInteger(periodScore?.score ?? 0)}`,
                      segments: kinds.map(({ kind, weight, colorClass }) => ({
                        colorClass,
                        value: weight * (getOwnProperty(periodScore?.counts, kind) ?? 0),
                      })),
                    };
                  })}
                />
                <Legend entries={kinds} />
              </>
            )
          }
        </AsyncContent>
        <CurlCommand request={request} />
      </div>
    </Card>
  );
}
