
// Filters and sums the page's tables. Nothing in this file touches the page.
const DAY = 86400000;
const NONE = "(none)";
const SPENT = ["cost", "subagent_cost", "unpriced_requests", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"];
const COUNTED = ["stored", "prompts", "corrections", "interruptions", "commands", "failed_commands", "commits", "traced_commits", "commits_on_main", "commits_reverted"];
const store = { sessions: [], spending: [], history: [], memories: [], lessons: [], failures: [], errors: [] };

async function load() {
  let tables = data.tables;
  if (data.gzip) {
    const text = atob(data.gzip);
    const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
    tables = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }
  for (const [name, columns] of Object.entries(tables)) {
    const keys = Object.keys(columns);
    store[name] = columns[keys[0]].map((_, at) => {
      const row = {};
      for (const key of keys) row[key] = columns[key][at];
      return row;
    });
  }
  // `words` holds a session's title, text, topics and files, and then the texts of its lessons, in their order.
  for (const session of store.sessions) {
    [session.title, session.text, session.topics, session.files] = session.words?.splice(0, 4) ?? [];
    session.kind = "session";
  }
  for (const lesson of store.lessons) {
    lesson.isLesson = true;
    lesson.text ??= store.sessions[lesson.session_id].words.shift();
    lesson.sessions = lesson.sessions.map((at) => store.sessions[at]);
    lesson.session_id = store.sessions[lesson.session_id]?.id ?? lesson.session_id;
  }
  for (const memory of store.memories) memory.stored = 1;
  store.lessons.sort((one, other) => other.score - one.score || other.day - one.day);
}

// A day is a number, already in the zone where the report was made, so these use UTC throughout.
const isoOf = (day) => new Date(day * DAY).toISOString().slice(0, 10);
const dayOf = (iso) => Date.parse(iso) / DAY;
const PERIODS = {
  day: (day) => day,
  week: (day) => day - ((day + 3) % 7),
  month: (day) => day - new Date(day * DAY).getUTCDate() + 1,
};

function spanOf(rows) {
  const span = [Infinity, -Infinity];
  for (const row of rows) {
    if (row.day === null) continue;
    span[0] = Math.min(span[0], row.day);
    span[1] = Math.max(span[1], row.last_day ?? row.day);
  }
  return span;
}

// A session counts if it was active on any of the days. A cost counts on the day it was run up.
function select(filter, from, to) {
  const names = ["project", "client", "user"].filter((name) => filter[name]);
  const isOurs = (row) => names.every((name) => (row[name] ?? NONE) === filter[name]);
  const passes = (row) => (row.last_day ?? row.day) >= from && row.day <= to && isOurs(row);
  const sessions = store.sessions.filter(passes);
  return {
    from,
    to,
    sessions,
    spending: store.spending.filter(passes),
    history: store.history.filter(passes),
    memories: store.memories.filter(passes),
    lessons: store.lessons.filter((lesson) => (lesson.sessions.length ? lesson.sessions.some(passes) : passes(lesson))),
    failures: store.failures.filter((row) => row.day >= from && row.day <= to && isOurs(store.sessions[row.session])),
  };
}

function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(row);
  }
  return groups;
}

function sum(rows, name) {
  let total = 0;
  for (const row of rows) total += row[name];
  return total;
}

const sums = (rows, names) => Object.fromEntries(names.map((name) => [name, sum(rows, name)]));

// The cost is null when nothing in the rows has a price.
function spentIn(rows) {
  const spent = sums(rows, SPENT);
  return { ...spent, cost: rows.length && rows.every((row) => row.cost === null) ? null : spent.cost };
}

function outcomesOf(sessions) {
  const priced = sessions.filter((session) => !session.unpriced_requests && session.cost !== null);
  const commits = sum(priced, "commits");
  return {
    ...sums(sessions, COUNTED),
    sessions: sessions.length,
    sessions_with_commits: sessions.filter((session) => session.commits).length,
    cost_per_commit: commits ? sum(priced, "cost") / commits : null,
  };
}

function breakdown(rows, by, summarise) {
  const groups = grouped(rows, by === "month" ? (row) => PERIODS.month(row.day) : (row) => row[by] ?? NONE);
  return Array.from(groups, ([key, own]) => ({ name: by === "month" ? isoOf(key).slice(0, 7) : key, ...summarise(own) }));
}

function recurring(view) {
  return Array.from(grouped(view.failures, (row) => row.error), ([at, rows]) => ({
    ...store.errors[at],
    at,
    sessions: Array.from(new Set(rows.map((row) => store.sessions[row.session]))),
    times: sum(rows, "times"),
    day: spanOf(rows)[1],
  }))
    .filter((error) => error.sessions.length > 1)
    .sort((one, other) => other.sessions.length - one.sessions.length || one.at - other.at);
}

// How many of the rows have each name in one of their lists.
// Each name gets its counter once, because looking names up on every filter would be most of the page's work.
const counters = { topics: new Map(), files: new Map() };
function commonest(rows, list) {
  const all = counters[list], own = `${list}Counters`, found = [];
  for (const row of rows) {
    row[own] ??= (row[list] ?? []).map((name) => {
      const key = list === "files" ? `${row.project}\n${name}` : name;
      return all.get(key) ?? all.set(key, { name, project: row.project, seenIn: null, count: 0 }).get(key);
    });
    for (const counter of row[own]) {
      if (counter.seenIn !== found) found.push(Object.assign(counter, { seenIn: found, count: 0 }));
      counter.count++;
    }
  }
  return found;
}

const folded = (text) => text.normalize("NFKC").toLowerCase();
const wordsOf = (query) => folded(query).split(/\s+/).filter(Boolean);

function matching(rows, query) {
  const words = wordsOf(query);
  if (!words.length) return rows;
  return rows.filter((row) => {
    row.searched ??= folded([row.id, row.kind, row.title, row.text, row.project, row.author, row.topics, row.files].join("\n"));
    return words.every((word) => row.searched.includes(word));
  });
}
