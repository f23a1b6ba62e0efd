import { useState } from "preact/hooks";
import { ApiError, type ApiRequest, generateId, sendRequest } from "../api";
import { formatInteger } from "../format";
import { useAction, useRequest } from "../hooks";
import { setParams } from "../route";
import type { Drop, Page, ViewProps } from "../types";
import { AsyncContent, Badge, Card, Checkbox, CurlCommand, EmptyState, ErrorMessage, Field, Header, Meter } from "../ui";
import { DropDetail } from "./drop-detail";

const listRequest: ApiRequest = { path: ["v1", "drops"], query: { limit: 100 } };

export function Drops({ params }: ViewProps) {
  const list = useRequest<Page<Drop>>(listRequest, 1000);
  const drops = list.value?.items ?? [];
  // The default is chosen once, so that the view does not switch when that drop sells out.
  const [defaultId, setDefaultId] = useState<string>();
  if (!defaultId && drops[0]) setDefaultId((drops.find(({ state }) => state === "open") ?? drops[0]).id);
  const id = params.drop ?? defaultId;
  return (
    <>
      <Header title="Drops" description="Limited offers, allocated in request order and never oversold." />
      <CurlCommand request={id ? { path: ["v1", "drops", id] } : listRequest} />
      <div class="columns">
        <div class="stack">
          {id ? (
            <DropDetail key={id} id={id} />
          ) : (
            <AsyncContent loadState={list}>
              {() => (
                <div class="card">
                  <EmptyState icon="drops" title="No drops yet">
                    Create a practice drop with the form, simulate claims, and watch it sell out.
                  </EmptyState>
                </div>
              )}
            </AsyncContent>
          )}
        </div>
        <div class="stack">
          {drops.length > 0 && (
            <Card title={list.value?.next ? `First ${drops.length} drops` : "All drops"}>
              <ul class="rows">
                {drops.map((drop) => (
                  <li key={drop.id}>
                    <button
                      type="button"
                      class="flex-row"
                      aria-pressed={drop.id === id}
                      onClick={() => setParams({ drop: drop.id })}
                    >
                      <span class="grow">
                        <strong dir="auto">{drop.title ?? drop.id}</strong>
                        <small class="caption">
                          {formatInteger(drop.claimed)} of {formatInteger(drop.quantity)} claimed
                        </small>
                        <Meter fraction={drop.claimed / drop.quantity} />
                      </span>
                      <Badge state={drop.state} />
                    </button>
                  </li>
                ))}
              </ul>
            </Card>
          )}
          <NewDropForm onCreated={list.reload} />
        </div>
      </div>
    </>
  );
}

const createDefaultForm = () => ({
  id: `drop-${generateId().slice(0, 4)}`,
  title: "",
  quantity: "100",
  hold: "",
  place: "",
  opens: "",
  waitlist: true,
  practice: true,
});

function NewDropForm({ onCreated }: { onCreated: () => void }) {
  const [form, setForm] = useState(createDefaultForm);
  const { error, createHandler } = useAction();
  const renderField = (label: string, name: Exclude<keyof typeof form, "waitlist" | "practice">, attributes: object) => (
    <Field label={label}>
      <input
        name={name}
        value={form[name]}
        onInput={(e) => setForm({ ...form, [name]: e.currentTarget.value })}
        {...attributes}
      />
    </Field>
  );
  const path = ["v1", "drops", form.id];
  const body = {
    quantity: Number(form.quantity),
    title: form.title || undefined,
    hold_seconds: form.hold ? Number(form.hold) : undefined,
    place: form.place || undefined,
    opens_at: form.opens ? new Date(form.opens) : undefined,
    waitlist: form.waitlist,
    data: form.practice ? { practice: true } : undefined,
  };
  const request: ApiRequest = { method: "PUT", path, body };
  const createDrop = createHandler(async () => {
    // A PUT would replace a drop that has this id.
    const existing = await sendRequest({ path }).catch((error) => {
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
    });
    if (existing) throw new Error(`There is already a drop with the id ${form.id}. Choose another.`);
    await sendRequest(request);
    setParams({ drop: form.id });
    setForm(createDefaultForm());
    onCreated();
    scrollTo(0, 0);
  });
  return (
    <Card title="New drop">
      <form class="stack new-drop" onSubmit={createDrop}>
        <div class="field-grid">
          {renderField("Title", "title", { placeholder: "Free coffee" })}
          {renderField("Id", "id", { required: true })}
          {renderField("Quantity", "quantity", { type: "number", min: "0", required: true })}
          {renderField("Hold, in seconds", "hold", { type: "number", min: "1", placeholder: "No limit" })}
          {renderField("Place id", "place", { placeholder: "None" })}
          {renderField("Opens (blank is now)", "opens", { type: "datetime-local" })}
        </div>
        <Checkbox label="Keep a waitlist" value={form.waitlist} onChange={(waitlist) => setForm({ ...form, waitlist })} />
        <Checkbox
          label="Practice: allow simulated claims"
          value={form.practice}
          onChange={(practice) => setForm({ ...form, practice })}
        />
        <ErrorMessage error={error} />
        <button class="primary" type="submit">
          Create drop
        </button>
        <CurlCommand request={request} />
      </form>
    </Card>
  );
}
