import { useState } from "preact/hooks";
import { sendRequest } from "../api";
import { formatAge, formatCompact, getOwnProperty, getStringField } from "../format";
import { useAction, useLoad } from "../hooks";
import { Icon } from "../icons";
import { buildLink } from "../route";
import type { Page, Post, Profiles } from "../types";
import { AsyncContent, ErrorMessage } from "../ui";

interface UserProps {
  user: string;
  profiles?: Profiles;
}

export const getDisplayName = ({ user, profiles }: UserProps) => getStringField(getOwnProperty(profiles, user), "name") ?? user;

export function Avatar(props: UserProps) {
  const hue = [...props.user].reduce((hash, character) => (hash * 31 + character.charCodeAt(0)) % 360, 7);
  const initials = getDisplayName(props)
    .split(/[\s_-]+/, 2)
    .map(([first]) => first);
  return (
    <span class="avatar" style={{ "--hue": hue }} aria-hidden="true">
      {initials.join("").toUpperCase()}
    </span>
  );
}

export const UserLink = (props: UserProps) => (
  <a class="user-link" dir="auto" href={buildLink("feed", { user: props.user })}>
    {getDisplayName(props)}
  </a>
);

export const PostContent = ({ post, profiles }: { post: Post; profiles?: Profiles }) => (
  <div class="media-object">
    <Avatar user={post.author} profiles={profiles} />
    <header>
      <UserLink user={post.author} profiles={profiles} />
      {post.original && <small class="caption">reposted</small>}
      <time dateTime={post.created_at}>{formatAge(post.created_at)}</time>
    </header>
    <p dir="auto">{post.text}</p>
  </div>
);

interface Props {
  post: Post;
  viewer: string;
  profiles: Profiles;
  onChange: (posts: Post[]) => void;
}

export function PostCard({ post, viewer, profiles, onChange }: Props) {
  const [showComments, setShowComments] = useState(false);
  const { error, createHandler } = useAction();
  const path = ["v1", "posts", post.id];
  const toggleLike = createHandler(async () => {
    await sendRequest({ method: post.liked ? "DELETE" : "PUT", path: [...path, "likes", viewer] });
    onChange([await sendRequest<Post>({ path, query: { viewer } })]);
  });
  return (
    <article class="post">
      <PostContent post={post} profiles={profiles} />
      <div class="post-details">
        {post.original && (
          <blockquote>
            <PostContent post={post.original} profiles={profiles} />
          </blockquote>
        )}
        <footer class="caption">
          <button type="button" class="like" aria-label={`Like (${post.likes})`} aria-pressed={!!post.liked} onClick={toggleLike}>
            <Icon name="like" />
            {formatCompact(post.likes)}
          </button>
          <button
            type="button"
            aria-label={`Comments (${post.comments})`}
            aria-expanded={showComments}
            onClick={() => setShowComments(!showComments)}
          >
            <Icon name="comment" />
            {formatCompact(post.comments)}
          </button>
          <span title="Reposts">
            <Icon name="repost" />
            {formatCompact(post.reposts)}
          </span>
          {post.score !== undefined && <span class="score">score {post.score.toFixed(2)}</span>}
        </footer>
        <ErrorMessage error={error} />
        {showComments && <Comments post={post} viewer={viewer} />}
      </div>
    </article>
  );
}

function Comments({ post, viewer }: { post: Post; viewer: string }) {
  const request = { path: ["v1", "posts", post.id, "comments"], query: { viewer, profiles: true } };
  const comments = useLoad(String(post.comments), (signal) => sendRequest<Page<Post>>(request, signal));
  return (
    <AsyncContent loadState={comments}>
      {({ items, next, profiles }) => (
        <div class="comments">
          {items.map((comment) => (
            <PostContent key={comment.id} post={comment} profiles={profiles} />
          ))}
          {items.length === 0 && <p class="muted">No comments yet.</p>}
          {next && <p class="muted">These are the first {items.length}.</p>}
        </div>
      )}
    </AsyncContent>
  );
}
