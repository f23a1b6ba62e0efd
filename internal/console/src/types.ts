// The parts of the API's responses that the console reads.
import type { FeatureCollection } from "geojson";
import type { Params } from "./route";

export type Data = Record<string, unknown>;
export type Profiles = Record<string, Data>;

export interface Settings {
  version: string;
  tile_url?: string;
  tile_credit?: string;
  outlines?: FeatureCollection;
}

export interface Page<T> {
  items: T[];
  next: string | null;
  profiles?: Profiles;
}

export interface User {
  data?: Data;
  followers: number;
  following: number;
  posts: number;
}

export interface Post {
  id: string;
  author: string;
  text?: string;
  created_at: string;
  original?: Post;
  likes: number;
  comments: number;
  reposts: number;
  liked?: boolean;
  score?: number;
}

export interface Timeline extends Page<Post> {
  newer: string;
}

export interface StoryGroup {
  stories: Post[];
}

export interface Place {
  id: string;
  name?: string;
  lat: number;
  lon: number;
  categories?: string[];
  hours?: string;
  distance?: number;
  score?: number;
  open?: boolean | null;
}

export interface Drop {
  id: string;
  title?: string;
  place?: string;
  opens_at?: string;
  hold_seconds?: number;
  waitlist?: boolean;
  data?: Data;
  quantity: number;
  claimed: number;
  redeemed: number;
  remaining: number;
  waiting: number;
  state: "scheduled" | "open" | "sold_out" | "closed";
}

export interface Claim {
  user?: string;
  position: number;
  state: "waiting" | "held" | "redeemed" | "released" | "expired";
  code?: string;
  ahead?: number;
}

export interface Ranking {
  id: string;
  weights: Record<string, number>;
  time_zone: string;
}

export interface RankedItem {
  score: number;
  rank: number;
  item: string;
  data?: Data;
}

export interface TopPage extends Page<RankedItem> {
  period: string;
}

export interface PeriodScore {
  score: number;
  counts: Record<string, number>;
  period: string;
}

export interface ViewProps {
  params: Params;
  settings: Settings;
}
