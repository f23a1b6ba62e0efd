import { useState } from "preact/hooks";
import { formatCompact, formatCount, formatDistance } from "../format";
import { useRequest } from "../hooks";
import { setParams } from "../route";
import type { Page, Place, Ranking, ViewProps } from "../types";
import { AsyncContent, Badge, Card, Checkbox, CurlCommand, EmptyState, Header, Select, TextSetting } from "../ui";
import { getOpenStatus, PlaceMap } from "./map";

const radii = [100, 250, 500, 1000, 2000, 5000, 20_000, 50_000];
const limit = 100;

export function Places(props: ViewProps) {
  const sample = useRequest<Page<Place>>({ path: ["v1", "places"], query: { limit: 200 } });
  return (
    <>
      <Header title="Places" description="The nearest places to a point. Click the map to search from there." />
      <AsyncContent loadState={sample}>{({ items }) => <Search {...props} sample={items} />}</AsyncContent>
    </>
  );
}

/** Centers on the place with the most neighbors, and sets a radius only if it has at least 3. */
function getInitialSearch(sample: Place[]) {
  const countNeighbors = (a: Place) => sample.filter((b) => Math.hypot(a.lat - b.lat, a.lon - b.lon) < 0.005).length;
  const [densest] = sample
    .map((place) => ({ ...place, neighborCount: countNeighbors(place) }))
    .sort((a, b) => b.neighborCount - a.neighborCount);
  return {
    center: densest ? `${densest.lat.toFixed(3)}, ${densest.lon.toFixed(3)}` : "20, 0",
    radius: densest && densest.neighborCount >= 3 ? "500" : "any",
  };
}

function Search({ params, settings, sample }: ViewProps & { sample: Place[] }) {
  const [initial] = useState(() => getInitialSearch(sample));
  const [selected, setSelected] = useState<string>();
  // The parameter is spelled "centre" in existing links.
  const { centre: center = initial.center, radius = initial.radius, category = "", ranking = "", open_now, has_drop } = params;
  const [lat, lon] = center.trim().split(/[\s,]+/);
  const meters = radius === "any" ? undefined : Number(radius);
  const request = {
    path: ["v1", "nearby"],
    query: { lat, lon, radius: meters, category, open_now, has_drop, ranking, period: ranking && "7d", limit },
  };
  const results = useRequest<Page<Place>>(request);
  const rankings = useRequest<Page<Ranking>>({ path: ["v1", "rankings"], query: { limit: 100 } }).value?.items ?? [];
  const categories = [...new Set(sample.flatMap((place) => place.categories ?? []))].sort();
  const setCenter = (value: string) => setParams({ centre: value });
  const createFlagSetter = (name: string) => (isChecked: boolean) => setParams({ [name]: isChecked ? "true" : "" });
  const summary = results.value && `${results.value.next ? "First " : ""}${formatCount(results.value.items.length, "place")}`;
  return (
    <>
      <CurlCommand request={request} />
      <div class="card controls">
        <TextSetting label="Latitude, longitude" name="center" value={center} onChange={setCenter} />
        <Select
          label="Radius"
          value={radius}
          options={[...radii.map((r): [string, string] => [String(r), formatDistance(r)]), ["any", "Any distance"]]}
          onChange={(radius) => setParams({ radius })}
        />
        <TextSetting
          label="Category"
          name="category"
          placeholder="Any"
          list="categories"
          value={category}
          onChange={(category) => setParams({ category })}
        />
        <datalist id="categories">
          {categories.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <Select
          label="Sort by"
          value={ranking}
          options={[["", "Distance"], ...rankings.map(({ id }): [string, string] => [id, `7-day score in ${id}`])]}
          onChange={(ranking) => setParams({ ranking, radius: ranking && !meters ? "50000" : radius })}
        />
        <Checkbox label="Open now" value={!!open_now} onChange={createFlagSetter("open_now")} />
        <Checkbox label="Has a drop" value={!!has_drop} onChange={createFlagSetter("has_drop")} />
      </div>
      <div class="columns search">
        <PlaceMap
          settings={settings}
          lat={Number(lat) || 0}
          lon={Number(lon) || 0}
          radius={meters}
          places={results.value?.items}
          selected={selected}
          onSelect={setSelected}
          onMove={(lat, lon) => setCenter(`${lat.toFixed(5)}, ${lon.toFixed(5)}`)}
        />
        <Card title="Results" aside={<span role="status">{summary}</span>}>
          <AsyncContent loadState={results}>
            {({ items }) =>
              items.length > 0 ? (
                <ul class="rows">
                  {items.map((place) => (
                    <Result key={place.id} place={place} selected={place.id === selected} onSelect={setSelected} />
                  ))}
                </ul>
              ) : sample.length > 0 ? (
                <EmptyState icon="places" title="Nothing matches">
                  Widen the radius, or clear a filter.
                </EmptyState>
              ) : (
                <EmptyState icon="places" title="No places yet">
                  Load a CSV or GeoJSON file with <code>throng import places FILE</code>.
                </EmptyState>
              )
            }
          </AsyncContent>
        </Card>
      </div>
    </>
  );
}

const Result = ({ place, selected, onSelect }: { place: Place; selected: boolean; onSelect: (id: string) => void }) => (
  <li>
    <button type="button" class="flex-row" aria-pressed={selected} onClick={() => onSelect(place.id)}>
      <span class="grow">
        <strong dir="auto">{place.name ?? place.id}</strong>
        <small class="caption">
          {[formatDistance(place.distance ?? 0), ...(place.categories ?? [])].join(" · ")}
          {place.score !== undefined && ` · score ${formatCompact(place.score)}`}
        </small>
      </span>
      <Badge state={getOpenStatus(place)} />
    </button>
  </li>
);
