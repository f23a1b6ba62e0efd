import type { ApiRequest } from "../api";
import { formatInteger, getStringField } from "../format";
import { useRequest } from "../hooks";
import { type Params, setParams } from "../route";
import type { Page, Ranking, TopPage, ViewProps } from "../types";
import { AsyncContent, Card, CurlCommand, EmptyState, Field, Header, Meter, SegmentedControl, Select, TextSetting } from "../ui";
import { History } from "./history";

const periods = { trending: "Trending", day: "Day", week: "Week", month: "Month", "7d": "7 days", "30d": "30 days", all: "All" };

export function Rankings({ params }: ViewProps) {
  const list = useRequest<Page<Ranking>>({ path: ["v1", "rankings"], query: { limit: 1000 } }, 5000);
  return (
    <>
      <Header title="Rankings" description="Exact leaderboards for any day, week or month, and what is trending now." />
      <AsyncContent loadState={list}>
        {({ items }) => {
          const ranking = items.find(({ id }) => id === params.ranking) ?? items[0];
          return ranking ? <Leaderboard key={ranking.id} rankings={items} ranking={ranking} params={params} /> : <NoRankings />;
        }}
      </AsyncContent>
    </>
  );
}

const NoRankings = () => (
  <>
    <CurlCommand request={{ method: "PUT", path: ["v1", "rankings", "menu"], body: { weights: { view: 1, order: 5 } } }} />
    <div class="card">
      <EmptyState icon="rankings" title="No rankings yet">
        The command above creates one. Then send it events, or load a file with{" "}
        <code>throng import events FILE --ranking menu</code>.
      </EmptyState>
    </div>
  </>
);

function Leaderboard({ rankings, ranking, params }: { rankings: Ranking[]; ranking: Ranking; params: Params }) {
  const { period = "7d", date = "", group = "" } = params;
  const usesDate = period !== "all" && period !== "trending";
  const request: ApiRequest = { path: ["v1", "rankings", ranking.id, "top"], query: { period, date: usesDate && date, group } };
  const top = useRequest<TopPage>(request, 2000);
  const entry = top.value?.items.find(({ item }) => item === params.item) ?? top.value?.items[0];
  const today = new Date().toLocaleDateString("sv", { timeZone: ranking.time_zone }); // Swedish dates are ISO 8601
  return (
    <>
      <CurlCommand request={request} />
      <div class="card controls">
        <Select
          label="Ranking"
          value={ranking.id}
          options={rankings.map(({ id }) => [id, id])}
          onChange={(ranking) => setParams({ ranking, item: "", group: "" })}
        />
        <SegmentedControl label="Period" value={period} options={periods} onChange={(period) => setParams({ period })} />
        <Field label="Date">
          <input
            key={ranking.id}
            type="date"
            max="9999-12-31"
            defaultValue={date || today}
            onChange={(e) => setParams({ date: e.currentTarget.value })}
          />
        </Field>
        <TextSetting label="Group" name="group" placeholder="All" value={group} onChange={(group) => setParams({ group })} />
      </div>
      <div class="columns leaderboard">
        <Card title="Top items" aside={top.value?.period.replace("/", " to ")}>
          <AsyncContent loadState={top}>
            {({ items }) =>
              items.length === 0 ? (
                <EmptyState icon="rankings" title="No events in this period">
                  Choose another date, or All.
                </EmptyState>
              ) : (
                <ol class="rows">
                  {items.map(({ item, rank, score, data }) => (
                    <li key={item}>
                      <button
                        type="button"
                        class="flex-row"
                        aria-pressed={item === entry?.item}
                        onClick={() => setParams({ item })}
                      >
                        <span class="position">{rank}</span>
                        <span class="grow">
                          <strong dir="auto">{getStringField(data, "name") ?? item}</strong>
                          <Meter fraction={score / (items[0]?.score ?? 0)} />
                        </span>
                        <span class="item-score">{Math.abs(score) < 10 ? Number(score.toFixed(2)) : formatInteger(score)}</span>
                      </button>
                    </li>
                  ))}
                </ol>
              )
            }
          </AsyncContent>
        </Card>
        {entry && <History ranking={ranking} entry={entry} to={date || today} group={group} />}
      </div>
    </>
  );
}
