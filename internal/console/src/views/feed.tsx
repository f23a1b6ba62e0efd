import { useState } from "preact/hooks";
import { type ApiRequest, generateId, sendRequest } from "../api";
import { formatCount, formatInteger, getStringField } from "../format";
import { useAction, useRequest } from "../hooks";
import { setParams } from "../route";
import type { Page, Post, StoryGroup, User, ViewProps } from "../types";
import {
  AsyncContent,
  Badge,
  Card,
  CurlCommand,
  EmptyState,
  ErrorMessage,
  Header,
  SegmentedControl,
  Stats,
  TextSetting,
} from "../ui";
import { Avatar, getDisplayName, PostCard, PostContent, UserLink } from "./post";
import { useTimeline } from "./timeline";

export function Feed({ params }: ViewProps) {
  // Until a user is chosen, show the author of the oldest post.
  const oldest = useRequest<Page<Post>>({ path: ["v1", "posts"], query: { limit: 1 } });
  const user = params.user ?? (oldest.value && (oldest.value.items[0]?.author ?? "ada"));
  const order = params.order ?? "latest";
  const buildTimelineRequest = (user: string) => ({ path: ["v1", "users", user, "timeline"], query: { order, profiles: true } });
  return (
    <>
      <Header title="Feed" description="Any user's home timeline, as their app would get it.">
        <div class="controls">
          {user && <TextSetting label="User" name="user" value={user} onChange={(user) => setParams({ user })} />}
          <SegmentedControl
            label="Order"
            value={order}
            options={{ latest: "Latest", ranked: "Ranked" }}
            onChange={(order) => setParams({ order })}
          />
        </div>
      </Header>
      {user ? (
        <>
          <CurlCommand request={buildTimelineRequest(user)} />
          <div class="columns" key={user}>
            <div class="stack">
              <Composer author={user} />
              <Posts key={order} user={user} request={buildTimelineRequest(user)} />
            </div>
            <div class="stack">
              <Profile user={user} />
              <Stories user={user} />
              <Following user={user} />
            </div>
          </div>
        </>
      ) : (
        <AsyncContent loadState={oldest}>{() => null}</AsyncContent>
      )}
    </>
  );
}

function Composer({ author }: { author: string }) {
  const createDraft = () => ({ id: generateId(), text: "" });
  const [draft, setDraft] = useState(createDraft);
  const { error, createHandler } = useAction();
  const request: ApiRequest = { method: "POST", path: ["v1", "posts"], body: { ...draft, author } };
  const submitPost = createHandler(async () => {
    await sendRequest(request);
    setDraft(createDraft());
  });
  return (
    <form class="card stack" onSubmit={submitPost}>
      <div class="composer">
        <textarea
          aria-label="New post"
          placeholder={`Post as ${author}…`}
          dir="auto"
          rows={1}
          required
          value={draft.text}
          onInput={(event) => setDraft({ id: generateId(), text: event.currentTarget.value })}
        />
        <button class="primary" type="submit">
          Post
        </button>
      </div>
      <ErrorMessage error={error} />
      {draft.text && <CurlCommand request={request} />}
    </form>
  );
}

function Posts({ user, request }: { user: string; request: ApiRequest }) {
  const { loadState, isConnected, updatePosts, loadNextPage } = useTimeline(request);
  const { error, createHandler } = useAction();
  const hiddenCount = loadState.value?.hiddenCount ?? 0;
  const status = (
    <>
      {hiddenCount > 0 && (
        <button type="button" class="small" onClick={loadState.reload}>
          Show {formatCount(hiddenCount, "new post")}
        </button>
      )}
      {loadState.value && <Badge state={isConnected ? "live" : "connecting"} />}
    </>
  );
  return (
    <Card title="Timeline" aside={status}>
      <AsyncContent loadState={loadState}>
        {({ posts, profiles, next }) => (
          <div class="posts">
            {posts.map((post) => (
              <PostCard key={post.id} post={post} viewer={user} profiles={profiles} onChange={updatePosts} />
            ))}
            {posts.length === 0 && (
              <EmptyState icon="feed" title="No posts yet">
                Write a post above, or load some with <code>throng import posts FILE</code>. New ones appear as they are written.
              </EmptyState>
            )}
            <ErrorMessage error={error} />
            {next && (
              <button type="button" class="load-more" onClick={createHandler(loadNextPage)}>
                Older posts
              </button>
            )}
          </div>
        )}
      </AsyncContent>
    </Card>
  );
}

// The side cards show no errors: the timeline request fails for the same reasons and shows the error.

function Profile({ user }: { user: string }) {
  const { value } = useRequest<User>({ path: ["v1", "users", user] }, 3000);
  if (!value) return null;
  const userProps = { user, profiles: { [user]: value.data ?? {} } };
  return (
    <section class="card profile stack">
      <div class="media-object">
        <Avatar {...userProps} />
        <h2 dir="auto">{getDisplayName(userProps)}</h2>
        <p class="muted" dir="auto">
          {getStringField(value.data, "bio") ?? user}
        </p>
      </div>
      <Stats
        stats={{
          Posts: formatInteger(value.posts),
          Followers: formatInteger(value.followers),
          Following: formatInteger(value.following),
        }}
      />
    </section>
  );
}

const useUserList = <T,>(user: string, list: string, limit: number, intervalMs?: number) =>
  useRequest<Page<T>>({ path: ["v1", "users", user, list], query: { limit, profiles: true } }, intervalMs);

function Stories({ user }: { user: string }) {
  const { value } = useUserList<StoryGroup>(user, "stories", 3, 15_000);
  if (!value?.items.length) return null;
  return (
    <Card title="Stories">
      <div class="stack stories">
        {value.items
          .flatMap(({ stories }) => stories.slice(-1))
          .map((story) => (
            <PostContent key={story.id} post={story} profiles={value.profiles} />
          ))}
      </div>
    </Card>
  );
}

function Following({ user }: { user: string }) {
  const { value } = useUserList<{ user: string }>(user, "following", 6);
  if (!value?.items.length) return null;
  return (
    <Card title="Recently followed">
      <ul class="user-list">
        {value.items.map(({ user }) => (
          <li key={user} class="flex-row">
            <Avatar user={user} profiles={value.profiles} />
            <UserLink user={user} profiles={value.profiles} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
