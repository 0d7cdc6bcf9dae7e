// The shapes of what the console's server takes and gives. Times are RFC 3339.

export interface Site {
  target: { stack: string; account: string; region: string } | { state: string };
  read_only: boolean;
}

export interface Refused {
  at: string;
  errors: string[];
}

export interface Durable {
  binding: string;
  type: string;
  backlog: number;
  truncated: boolean;
  oldest_age_seconds: number | null;
}

export interface Destination {
  binding: string | null;
  paused: boolean;
  failing: boolean;
  holding: boolean;
  last_error: string | null;
  last_error_at: string | null;
}

export interface Route {
  route: string;
  state: string;
  delivery_mode: string | null;
  paused: boolean;
  owner: string | null;
  oldest_age_seconds: number | null;
  source: { queue: string; waiting: number; in_flight: number } | null;
  durables: Durable[];
  destinations: Destination[];
  blocked_keys: { key: string; error: string }[];
}

export interface Binding {
  id: string;
  processors: string[];
  senders: string[];
}

export interface Diagram {
  receiver: string;
  topics: string[];
  processors: string[];
  bindings: Binding[];
  archive: { retention: string; keys: string[] } | null;
}

export interface Routes {
  status: {
    config: { revisions: { revision: number; activated_at: string }[]; refused: Refused | null };
    routes: Route[];
    errors: string[];
  };
  diagrams: Record<string, Diagram | undefined> | null;
}

export interface Group {
  route: string;
  binding: string | null;
  reason: string;
  count: number;
  oldest: string;
  newest: string;
  error: string;
}

export interface Census {
  groups: Group[];
  /** Null until a count has ended. */
  counted_at: string | null;
  /** How far the count that is under way has come. */
  counting: number | null;
  error: string | null;
}

export interface Filter {
  ids?: string[];
  route?: string;
  binding?: string;
  reason?: string;
}

export interface Message {
  message_id: string;
  sent_at: string;
  subject: string | null;
  group_id: string | null;
  headers: Record<string, string>;
  body: string | null;
  body_base64?: string;
}

export interface DeadLetter extends Message {
  id: string;
  route: string;
  binding: string | null;
  processor: string | null;
  reason: string;
  error: string;
  attempts: number;
  redrives: number;
  failed_at: string;
}

export interface HistoryEvent {
  at: string;
  by: string;
  outcome: string;
  binding?: string;
  subscriber?: string;
  part?: string;
  replay?: string;
  attempts?: number;
  repeats?: number;
  error?: string;
  body?: string;
}

export interface Sighting {
  place: string;
  binding: string | null;
  location: string | null;
  part?: string;
}

export interface Found {
  route: string;
  message_id: string;
  message: Message | null;
  keys: Record<string, string[]>;
  events: HistoryEvent[];
  waiting: Sighting[];
}

export interface Findings {
  messages: Found[];
  complete_to: string | null;
  truncated: boolean;
  searched_waiting: boolean;
  hints?: string[];
}

export interface Revision {
  revision: number;
  activated_at: string;
  changes: { name: string; change: string; diff: string; owner: string | null; by: string | null }[] | null;
}

/** The counts of a redrive, a purge or a replay. Each has only its own. */
export interface Tally {
  matched?: number;
  redriven?: number;
  replayed?: number;
  purged?: number;
  filtered?: number;
  failed?: number;
  deferred?: number;
  expired?: number;
  waiting?: number;
  unreadable?: number;
  overtaken?: boolean;
  busy?: boolean;
  ended?: boolean;
  cursor?: string | null;
  error?: string | null;
  hints?: string[];
}

export interface Task {
  id: number;
  kind: "redrive" | "purge" | "replay" | "count";
  title: string;
  done: number;
  expected: number | null;
  stopped: boolean;
  result: Tally | null;
  error: string | null;
}

export interface Order {
  title: string;
  expected?: number;
  options: object;
}

type Nothing = Record<string, never>;

/** By the call's name: what it takes, and what it gives. */
export interface Calls {
  site: [Nothing, Site];
  routes: [Nothing, Routes];
  census: [{ afresh?: boolean }, Census];
  "dead-letters": [{ filter: Filter; cursor?: string }, { entries: DeadLetter[]; cursor: string | null }];
  try: [{ id: string; body?: string }, { lines: string[]; goes_through: boolean }];
  find: [{ sought: string; since?: string; before?: string }, Findings];
  config: [Nothing, { revisions: Revision[]; truncated: boolean; refused: Refused | null }];
  pause: [{ what: { route: string; binding?: string }; paused: boolean }, { paused: boolean }];
  redrive: [Order, { id: number }];
  purge: [Order, { id: number }];
  replay: [Order, { id: number }];
  count: [Order, { id: number }];
  tasks: [{ dismiss?: number }, Task[]];
}

/** What a page is drawn with. `signal` is aborted when the operator leaves it. */
export interface Visit {
  params: URLSearchParams;
  readOnly: boolean;
  signal: AbortSignal;
}
