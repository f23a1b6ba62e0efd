import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiRequest, generateId, sendRequest, sleep } from "../api";
import { Legend, LineChart, type Series } from "../charts";
import { formatCount, formatInteger } from "../format";
import { useAction, useRequest } from "../hooks";
import type { Claim, Drop, Page } from "../types";
import { AsyncContent, Badge, bindValue, Card, CurlCommand, EmptyState, ErrorMessage, Field, Select, Stats, Table } from "../ui";

const pollIntervalMs = 250;
const chartWindowMs = 60_000;
const maxCells = 200;
const maxSimulatedClaims = 20_000;
const batchCount = 40;

export function DropDetail({ id }: { id: string }) {
  const loadState = useRequest<Drop>({ path: ["v1", "drops", id] }, pollIntervalMs);
  return (
    <AsyncContent loadState={loadState}>
      {(drop) => (
        <>
          <Card title={drop.title ?? drop.id} aside={<Badge state={drop.state} />}>
            <div class="stack drop-detail">
              <div class="controls drop-summary">
                <Stats
                  stats={{
                    Remaining: formatInteger(drop.remaining),
                    Held: formatInteger(drop.claimed - drop.redeemed),
                    Redeemed: formatInteger(drop.redeemed),
                    Waiting: formatInteger(drop.waiting),
                  }}
                />
                {drop.data?.practice === true && <ClaimSimulator drop={drop} />}
              </div>
              <UnitGrid drop={drop} />
              <ClaimChart drop={drop} />
              <p class="muted">{formatSettings(drop)}</p>
            </div>
          </Card>
          <Claims id={id} />
        </>
      )}
    </AsyncContent>
  );
}

const formatSettings = (drop: Drop) =>
  [
    formatCount(drop.quantity, "unit"),
    drop.place && `at ${drop.place}`,
    drop.opens_at && `opens ${new Date(drop.opens_at).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" })}`,
    drop.hold_seconds && `held for ${formatCount(drop.hold_seconds, "second")}`,
    drop.waitlist ? "with a waitlist" : "no waitlist",
  ]
    .filter(Boolean)
    .join(" · ");

/** One cell for each unit, or for each equal range of units if there are more than maxCells. */
function UnitGrid({ drop }: { drop: Drop }) {
  const cellCount = Math.min(drop.quantity, maxCells);
  const getUnitState = (unit: number) => (unit < drop.redeemed ? "redeemed" : unit < drop.claimed ? "held" : "");
  return (
    <div class="unit-grid" aria-hidden="true">
      {Array.from({ length: cellCount }, (_, i) => (
        <span key={i} class={getUnitState(((i + 1) * drop.quantity) / cellCount - 1)} />
      ))}
    </div>
  );
}

function ClaimChart({ drop }: { drop: Drop }) {
  const [samples, setSamples] = useState<(Drop & { atMs: number })[]>([]);
  useEffect(() => {
    setSamples((previous) => {
      const [last, atMs] = [previous.at(-1), Date.now()];
      // Add no samples while a drop that is not open is unchanged, so that its sell-out stays in the chart.
      const isUnchanged = last && drop.state !== "open" && last.claimed === drop.claimed && last.waiting === drop.waiting;
      return isUnchanged && previous.length > 1
        ? previous
        : [...previous.slice(0, -1).filter((m) => m.atMs > atMs - chartWindowMs), ...previous.slice(-1), { ...drop, atMs }];
    });
  }, [drop]);
  const startMs = samples[0]?.atMs ?? 0;
  const spanMs = Math.max((samples.at(-1)?.atMs ?? 0) - startMs, 10_000);
  const buildSeries = (name: string, colorClass: string, field: "claimed" | "waiting"): Series => ({
    name,
    colorClass,
    points: samples.map((sample) => [(sample.atMs - startMs) / spanMs, sample[field]]),
  });
  const series = [buildSeries("Claimed", "drops", "claimed"), buildSeries("Waiting", "feed", "waiting")];
  return (
    <>
      <LineChart
        label={`${drop.claimed} of ${drop.quantity} claimed, drawn over time`}
        series={series}
        limit={drop.quantity}
        ticks={[0, 0.5, 1].map((fraction) => new Date(startMs + fraction * spanMs).toLocaleTimeString("en-GB"))}
      />
      <Legend entries={[...series, { name: "Quantity", colorClass: "dashed" }]} />
    </>
  );
}

/** Sends about 30% more claims than there are remaining units, in 40 batches 100 ms apart. */
function ClaimSimulator({ drop }: { drop: Drop }) {
  const { error, isBusy, createHandler } = useAction();
  const isMounted = useRef(true);
  useEffect(
    () => () => {
      isMounted.current = false;
    },
    [],
  );
  const simulateClaims = createHandler(async () => {
    const claimCount = Math.min(Math.ceil(drop.remaining * 1.3) + 5, maxSimulatedClaims);
    const runId = generateId().slice(0, 4);
    const countClaimsBefore = (batch: number) => Math.round((claimCount * (1 - Math.cos((Math.PI * batch) / batchCount))) / 2);
    for (let batch = 0; batch < batchCount && isMounted.current; batch++) {
      const firstIndex = countClaimsBefore(batch);
      const items = Array.from({ length: countClaimsBefore(batch + 1) - firstIndex }, (_, i) => ({
        drop: drop.id,
        user: `guest-${runId}-${firstIndex + i}`,
      }));
      if (items.length > 0) await sendRequest({ method: "POST", path: ["v1", "batch", "claims"], body: { items } });
      await sleep(100);
    }
  });
  return (
    <>
      <button type="button" class="primary simulate-claims" disabled={drop.state !== "open" && !isBusy} onClick={simulateClaims}>
        {isBusy ? "Sending…" : "Simulate claims"}
      </button>
      <ErrorMessage error={error} />
    </>
  );
}

const states = ["held", "redeemed", "waiting", "released", "expired"];
const stateOptions = ["", ...states].map((state): [string, string] => [state, state || "All"]);

function Claims({ id }: { id: string }) {
  const [user, setUser] = useState("");
  const [state, setState] = useState("");
  const [resultText, setResultText] = useState("");
  const { error, createHandler } = useAction();
  const path = ["v1", "drops", id];
  const claims = useRequest<Page<Claim>>({ path: [...path, "claims"], query: { state, limit: 10 } }, 2000);
  const claimRequest: ApiRequest = { method: "PUT", path: [...path, "claims", user] };
  const createSubmitHandler = (request: ApiRequest) =>
    createHandler(async () => {
      setResultText("");
      setResultText(describeClaim(await sendRequest<Claim>(request)));
      claims.reload();
    });
  const createRedeemHandler = (position: number, code?: string) =>
    createSubmitHandler({ method: "POST", path: [...path, "redemptions"], body: { code, reference: `console-${position}` } });
  return (
    <Card title="Claims">
      <div class="stack claims">
        <form class="controls" onSubmit={createSubmitHandler(claimRequest)}>
          <Field label="Claim for a user">
            <input name="claimant" required placeholder="User id" autocapitalize="none" {...bindValue(user, setUser)} />
          </Field>
          <button type="submit">Claim</button>
          <Select label="Show" value={state} onChange={setState} options={stateOptions} />
        </form>
        {user && <CurlCommand request={claimRequest} />}
        <ErrorMessage error={error} />
        <p role="status" class="claim-result">
          {resultText}
        </p>
        <AsyncContent loadState={claims}>
          {({ items, next }) =>
            items.length === 0 ? (
              <EmptyState icon="drops" title={`No ${state} claims`}>
                Claims are listed in order of position.
              </EmptyState>
            ) : (
              <>
                <Table columns={["Position and user", "Code", "State", "Action"]}>
                  {items.map(({ position, user, code, state }) => (
                    <tr key={position}>
                      <td>
                        <span class="position">{position}</span> <bdi>{user ?? "(erased)"}</bdi>
                      </td>
                      <td>
                        <code>{code}</code>
                      </td>
                      <td>
                        <Badge state={state} />
                      </td>
                      <td>
                        {state === "held" && (
                          <button type="button" class="small" onClick={createRedeemHandler(position, code)}>
                            Redeem
                          </button>
                        )}
                      </td>
                    </tr>
                  ))}
                </Table>
                {next && <p class="muted">These are the first {items.length}.</p>}
              </>
            )
          }
        </AsyncContent>
      </div>
    </Card>
  );
}

function describeClaim({ user, position, state, code, ahead }: Claim): string {
  const detail = state === "waiting" ? `with ${formatInteger(ahead ?? 0)} ahead` : `with the code ${code}`;
  return `${user} is at position ${formatInteger(position)}: ${state}, ${detail}.`;
}
