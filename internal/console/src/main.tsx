import { type ComponentType, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiRequest, fetchResponse, session } from "./api";
import { useAction, useRequest, useWindowEvent } from "./hooks";
import { Icon, type IconName } from "./icons";
import { buildLink, consumeKeyFromUrl, getCurrentRoute } from "./route";
import type { Settings, ViewProps } from "./types";
import { AsyncContent, bindValue, ErrorMessage, Field } from "./ui";
import { Drops } from "./views/drops";
import { Feed } from "./views/feed";
import { Overview } from "./views/overview";
import { Places } from "./views/places";
import { Rankings } from "./views/rankings";

interface View {
  id: IconName;
  title: string;
  Page: ComponentType<ViewProps>;
}

const defaultView: View = { id: "overview", title: "Overview", Page: Overview };
const views: View[] = [
  defaultView,
  { id: "feed", title: "Feed", Page: Feed },
  { id: "places", title: "Places", Page: Places },
  { id: "drops", title: "Drops", Page: Drops },
  { id: "rankings", title: "Rankings", Page: Rankings },
];

const settingsRequest: ApiRequest = { path: ["console", "settings"] };
const keyRejectedError = new Error("The server does not accept that key. Enter the current admin key.");

const Brand = () => (
  <div class="brand flex-row">
    <img src="console/icon.svg" alt="" />
    Throng
  </div>
);

function SignIn({ isKeyRejected }: { isKeyRejected: boolean }) {
  const [key, setKey] = useState("");
  const { error, createHandler } = useAction();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  const signIn = createHandler(async () => {
    await fetchResponse(settingsRequest, undefined, key.trim());
    session.setKey(key.trim());
  });
  return (
    <main class="sign-in">
      <Brand />
      <form class="card stack" onSubmit={signIn}>
        <h1>Open the console</h1>
        <Field label="Admin key">
          <input ref={input} type="password" autocomplete="off" required {...bindValue(key, setKey)} />
        </Field>
        <ErrorMessage error={error ?? (isKeyRejected ? keyRejectedError : undefined)} />
        <button class="primary" type="submit">
          Continue
        </button>
        <p class="muted">
          The key is <code>THRONG_ADMIN_KEY</code>, or the file <code>admin.key</code> in the data directory. It is kept until
          this tab closes.
        </p>
      </form>
    </main>
  );
}

function Console({ route }: { route: ReturnType<typeof getCurrentRoute> }) {
  const settings = useRequest<Settings>(settingsRequest);
  const view = views.find(({ id }) => id === route.view) ?? defaultView;
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${view.title} · Throng`;
    scrollTo(0, 0);
  }, [view]);
  return (
    <div class="app-layout">
      <button type="button" class="skip-link" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="sidebar stack">
        <Brand />
        <nav aria-label="Views">
          {views.map(({ id, title }) => (
            <a key={id} class={id} href={buildLink(id)} aria-current={id === view.id ? "page" : undefined}>
              <Icon name={id} />
              {title}
            </a>
          ))}
        </nav>
        <div class="sidebar-footer">
          <a href="docs">
            <Icon name="docs" />
            API docs
          </a>
          <button type="button" onClick={() => session.setKey(null)}>
            <Icon name="lock" />
            Sign out
          </button>
          <small>
            <span>{settings.value?.version}</span>
            <a href="console/licences.txt">Licenses</a>
          </small>
        </div>
      </header>
      <main ref={main} tabIndex={-1} class={`stack ${view.id}`}>
        <AsyncContent loadState={settings}>{(value) => <view.Page params={route.params} settings={value} />}</AsyncContent>
      </main>
    </div>
  );
}

function App() {
  const [route, setRoute] = useState(getCurrentRoute);
  const [key, setKey] = useState(session.getKey);
  const [isKeyRejected, setIsKeyRejected] = useState(false);
  useWindowEvent("hashchange", () => {
    consumeKeyFromUrl();
    setRoute(getCurrentRoute());
  });
  useWindowEvent("throng:key", () => {
    setKey(session.getKey());
    setIsKeyRejected(false);
  });
  useWindowEvent("throng:unauthorized", () => {
    session.setKey(null);
    setIsKeyRejected(true);
  });
  return key ? <Console key={key} route={route} /> : <SignIn isKeyRejected={isKeyRejected} />;
}

consumeKeyFromUrl();
render(<App />, document.body);
