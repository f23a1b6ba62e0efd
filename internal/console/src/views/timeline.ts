import { useEffect, useState } from "preact/hooks";
import { type ApiRequest, sendRequest, subscribeToEvents } from "../api";
import { useRequest } from "../hooks";
import type { Post, Profiles, Timeline, User } from "../types";

// A high-volume stream must not grow the page without bound.
const maxStreamedPosts = 200;

interface TimelineState {
  posts: Post[];
  profiles: Profiles;
  next: string | null;
  /** The number of streamed posts that are not in posts. */
  hiddenCount: number;
}

/** Loads a timeline and subscribes to its stream. A ranked timeline keeps its order and only counts new posts. */
export function useTimeline(request: ApiRequest) {
  const firstPage = useRequest<Timeline>(request);
  const [state, setState] = useState<TimelineState>();
  const [isConnected, setIsConnected] = useState(false);
  const updateState = (getChanges: (state: TimelineState) => Partial<TimelineState>) =>
    setState((previous) => previous && { ...previous, ...getChanges(previous) });

  useEffect(() => {
    const page = firstPage.value;
    setState(page && { posts: page.items, profiles: page.profiles ?? {}, next: page.next, hiddenCount: 0 });
    if (!page) return;
    let streamedCount = 0;
    const controller = new AbortController();
    const onPost = (post: Post) => {
      if (request.query?.order === "ranked" || ++streamedCount > maxStreamedPosts)
        return updateState(({ hiddenCount }) => ({ hiddenCount: hiddenCount + 1 }));
      updateState(({ posts }) => ({ posts: [post, ...posts.filter(({ id }) => id !== post.id)] }));
      // Stream events do not include profiles.
      void loadProfile(post.author);
    };
    const requestedUsers = new Set(Object.keys(page.profiles ?? {}));
    const loadProfile = async (user: string) => {
      if (requestedUsers.has(user)) return;
      requestedUsers.add(user);
      const { data } = await sendRequest<User>({ path: ["v1", "users", user] }).catch(() => ({ data: undefined }));
      if (data) updateState(({ profiles }) => ({ profiles: { ...profiles, [user]: data } }));
    };
    void subscribeToEvents(
      { path: [...request.path, "stream"], query: { cursor: page.newer } },
      controller.signal,
      onPost,
      setIsConnected,
    );
    return () => controller.abort();
  }, [firstPage.value]);

  const updatePosts = (changed: Post[], newProfiles?: Profiles) =>
    updateState(({ posts, profiles }) => ({
      posts: posts.map((post) => ({ ...post, ...changed.find(({ id }) => id === post.id), score: post.score })),
      profiles: { ...profiles, ...newProfiles },
    }));

  // The stream does not report likes or comments, so the first page's counts are polled.
  const polled = useRequest<Timeline>(request, 3000);
  useEffect(() => updatePosts(polled.value?.items ?? [], polled.value?.profiles), [polled.value]);

  async function loadNextPage() {
    const cursor = state?.next;
    const page = await sendRequest<Timeline>({ ...request, query: { ...request.query, cursor } });
    updateState(({ posts, profiles, next }) =>
      next === cursor ? { posts: [...posts, ...page.items], profiles: { ...profiles, ...page.profiles }, next: page.next } : {},
    );
  }

  return {
    loadState: { ...firstPage, value: state, error: firstPage.error ?? polled.error },
    isConnected,
    updatePosts,
    loadNextPage,
  };
}
