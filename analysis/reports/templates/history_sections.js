
// Each function draws one section for the rows that pass the filters.
const GROUP_NAMES = { project: "Project", model: "Model", client: "Client", user: "Person", month: "Month" };
const MOST_BARS = 400;
const MOST_SERIES = 5;
const FEWEST_FOR_A_RATE = 20;

function drawFigures(view) {
  const spent = spentIn(view.spending), went = outcomesOf(view.sessions);
  const [first, last] = spanOf(view.sessions.length ? view.sessions : view.history);
  const sessions = counted(went.sessions, "session");
  byId("headline").textContent = spent.cost ? `${dollars(spent.cost)} for ${sessions}${went.commits ? ` and ${counted(went.commits, "commit")}` : ""}` : sessions;
  const dates = first <= last ? dateRange(Math.max(first, view.from), Math.min(last, view.to)) : "Nothing passes these filters";
  if (store.sessions.length || store.history.length) byId("span").textContent = facts(dates, state.project, state.client, state.user);
  fill(
    "figures",
    view.spending.length
      ? figure("Cost", dollars(spent.cost), spent.unpriced_requests ? `${counted(spent.unpriced_requests, "request")} unpriced` : "at list prices")
      : figure("Cost", "–", "no tokens recorded"),
    figure("Sessions", whole(went.sessions), `${whole(went.sessions_with_commits)} led to commits`),
    figure("Cost for each commit", went.cost_per_commit === null ? "–" : dollars(went.cost_per_commit), `${counted(went.commits, "commit")} made`),
    figure("Prompts that correct", percent(went.corrections, went.prompts), `${whole(went.corrections)} of ${whole(went.prompts)}`),
    figure("Commands that failed", percent(went.failed_commands, went.commands), `${whole(went.failed_commands)} of ${whole(went.commands)}`),
    figure("Memories", whole(went.stored + sum(view.history, "stored")), byId("errors") && `and ${counted(view.lessons.length, "lesson")}`),
  );
}

// The chosen dates, else the latest days with any activity, beside as many days before them.
function drawChanges(view) {
  const [first, last] = spanOf(view.sessions);
  if (first > last) return fill("changes", empty("No sessions."));
  const to = state.to ? view.to : state.from ? spanOf(store.sessions)[1] : last;
  const from = state.from ? view.from : to - data.recent_days + 1;
  const days = to - from + 1;
  const now = select(state, from, to), then = select(state, from - days, from - 1);
  const isKnown = !data.since || from - days >= dayOf(data.since);
  const [spent, spentThen] = [now, then].map((each) => spentIn(each.spending).cost);
  const [went, wentThen] = [now, then].map((each) => outcomesOf(each.sessions));
  const moved = (value, was, format) => (!isKnown || was === null || value === null ? "" : format(value) === format(was) ? ", as before" : `, ${value > was ? "up" : "down"} from ${format(was)}`);
  const lines = [["Cost was ", el("b", dollars(spent)), moved(spent, spentThen, dollars), ", over ", el("b", counted(went.sessions, "session")), moved(went.sessions, wentThen.sessions, whole), "."]];
  for (const by of ["project", "model"].filter((name) => !state[name])) {
    const [costs, earlier] = [now, then].map((each) => new Map(breakdown(each.spending, by, spentIn).map((row) => [row.name, row.cost])));
    const change = (name) => (costs.get(name) ?? 0) - (isKnown ? (earlier.get(name) ?? 0) : 0);
    const names = [...new Set([...costs.keys(), ...earlier.keys()])].sort((one, other) => Math.abs(change(other)) - Math.abs(change(one)));
    const [name] = names;
    if (names.length < 2 || !change(name)) continue;
    const verb = !isKnown ? "cost most" : `${change(name) > 0 ? "rose" : "fell"} most`;
    lines.push([`The ${by} that ${verb}: `, el("b", name), `, ${dollars(costs.get(name) ?? 0)}`, isKnown && ` against ${dollars(earlier.get(name) ?? 0)}`, "."]);
  }
  if (went.cost_per_commit !== null) {
    lines.push(["A commit cost ", el("b", dollars(went.cost_per_commit)), moved(went.cost_per_commit, wentThen.cost_per_commit, dollars), "."]);
  }
  for (const [words, count, total] of [["of commands failed", "failed_commands", "commands"], ["of prompts corrected the assistant", "corrections", "prompts"]]) {
    const [rate, was] = [went, wentThen].map((each) => (each[total] >= FEWEST_FOR_A_RATE ? each[count] / each[total] : null));
    if (rate !== null) lines.push([el("b", percent(rate, 1)), ` ${words} (${whole(went[count])} of ${whole(went[total])})`, moved(rate, was, (each) => percent(each, 1)), "."]);
  }
  const learnt = now.lessons.filter((lesson) => spanOf(lesson.sessions)[0] >= from).length;
  if (learnt) lines.push([el("b", counted(learnt, "new lesson")), ", and ", counted(went.stored, "session"), " kept in memory."]);
  const [error] = recurring(now);
  if (error) lines.push([el("b", counted(error.sessions.length, "session")), " met ", button(".link", () => showError(error), el("code.clamped", error.error))]);
  const against = isKnown ? `, against the ${days === 1 ? "day" : `${whole(days)} days`} before` : ". This report does not reach back far enough to compare";
  fill("changes", el("p.hint", dateRange(from, to) + against), el("ul.changes", lines.map((line) => el("li", line))));
}

function drawTimeline(view) {
  const measure = state.measure || (sum(store.spending, "cost") ? "cost" : store.sessions.length ? "sessions" : "git");
  const rows = { cost: view.spending.filter((row) => row.day !== null), git: view.history.filter((row) => row.commits) }[measure] ?? view.sessions;
  const valueOf = (own) => (measure === "sessions" ? own.length : sum(own, measure === "cost" ? "cost" : "commits"));
  const dayIn = (row) => Math.max(row.day, view.from);
  const [first, last] = spanOf(rows.map((row) => ({ day: dayIn(row) })));
  const lengths = { day: 1, week: 7, month: 30 };
  const fits = (name, bars) => name === "month" || (last - first) / lengths[name] < bars;
  const period = state.period && fits(state.period, MOST_BARS) ? state.period : Object.keys(lengths).find((name) => fits(name, 45));
  each("[data-set=period]", (choice) => (choice.disabled = !fits(choice.value, MOST_BARS)));
  each("[data-set=measure][value=git]", (choice) => (choice.hidden = !sum(store.history, "commits")));
  press("measure", measure);
  press("period", period);
  if (!valueOf(rows)) return fill("timeline", empty("Nothing to show."));

  const chosen = state.by && state.by !== "month" ? state.by : state.project ? "model" : "project";
  const by = measure === "git" && chosen !== "user" ? "project" : chosen;
  const groups = breakdown(rows, by, (own) => ({ value: valueOf(own) })).filter((group) => group.value).sort((one, other) => other.value - one.value);
  const names = groups.slice(0, MOST_SERIES).map((group) => group.name);
  const seriesOf = (row) => (names.indexOf(row[by] ?? NONE) + MOST_SERIES + 1) % (MOST_SERIES + 1);
  const format = measure === "cost" ? dollars : whole;
  const periods = grouped(rows, (row) => PERIODS[period](dayIn(row)));
  const stacks = [];
  for (let next = PERIODS[period](first); next <= last; ) {
    const start = next, own = periods.get(start) ?? [];
    next = period === "month" ? PERIODS.month(start + 31) : start + lengths[period];
    const range = { from: isoOf(start), to: isoOf(next - 1) };
    const parts = Array.from(grouped(own, seriesOf), ([at, each]) => [at, valueOf(each)]).filter(([, value]) => value).sort();
    stacks.push({
      label: period === "month" ? monthName(start) : shortDate(start),
      parts: parts.map(([at, value]) => [`s${at}`, value]),
      description: [`${dateRange(start, next - 1)}: ${format(valueOf(own))}`, ...parts.map(([at, value]) => `${names[at] ?? "others"}: ${format(value)}`)].join("\n"),
      onclick: () => set({ ...range, period: "" }),
    });
  }
  const keys = groups.length > MOST_SERIES ? [...names, `${groups.length - MOST_SERIES} more`] : names;
  fill(
    "timeline",
    measure === "cost" ? chart(stacks, (cost) => (cost && cost < 1 ? cents(cost) : `$${compact(cost)}`), 0.01) : chart(stacks, compact, 1),
    el("p.legend", keys.map((name, at) => el("span", el(`span.dot.s${at}`), name))),
  );
}

// A name is a link that filters the page by it.
function nameColumn(by) {
  const filterBy = (name) => (by === "month" ? { from: `${name}-01`, to: isoOf(PERIODS.month(dayOf(`${name}-01`) + 31) - 1) } : { [by]: name });
  return [GROUP_NAMES[by], ({ name }) => (by === "model" ? name : button(".link", () => set(filterBy(name)), name)), (row) => row.name];
}

function drawTables(view) {
  const by = state.by || (state.project ? "model" : "project");
  const sortedBy = by === "month" ? 0 : 1;
  const total = spentIn(view.spending);
  press("by", by);
  const spending = [
    nameColumn(by),
    ["Cost", (row) => dollars(row.cost) + (row.cost !== null && row.unpriced_requests ? "+" : ""), (row) => row.cost],
    ["Share", (row) => (row.cost === null ? "" : share(row.cost, total.cost)), (row) => row.cost],
    ...(total.subagent_cost ? [numberColumn("Of it subagents", "subagent_cost", (cost) => (cost ? dollars(cost) : "–"))] : []),
    numberColumn("Output tokens", "output_tokens", compact),
    numberColumn("Input", "input_tokens", compact),
    numberColumn("Cache writes", "cache_write_tokens", compact),
    numberColumn("Cache reads", "cache_read_tokens", compact),
  ];
  fill("spending", view.spending.length ? table(spending, breakdown(view.spending, by, spentIn), sortedBy) : empty("No tokens were recorded."));
  const unpriced = new Set(view.spending.filter((row) => row.unpriced_requests).map((row) => row.model ?? "(not named)"));
  byId("unpriced").textContent = unpriced.size ? `A cost with + leaves out models that have no price: ${[...unpriced].join(", ")}.` : "";
  const outcomes = [
    nameColumn(by),
    numberColumn("Sessions", "sessions"),
    rateColumn("Corrected", "corrections", "prompts"),
    rateColumn("Interrupted", "interruptions", "prompts"),
    rateColumn("Commands failed", "failed_commands", "commands"),
    rateColumn("Led to commits", "sessions_with_commits", "sessions"),
    ...(sum(view.sessions, "traced_commits") ? [rateColumn("On main", "commits_on_main", "traced_commits"), numberColumn("Reverted", "commits_reverted")] : []),
    numberColumn("Cost a commit", "cost_per_commit", (cost) => (cost === null ? "–" : dollars(cost))),
  ];
  fill("outcomes", view.sessions.length ? table(outcomes, breakdown(view.sessions, by, outcomesOf), sortedBy) : empty("No sessions."));
}

function drawScores(view) {
  const threshold = Number(byId("threshold").value);
  const bins = grouped(view.sessions, (session) => Math.min(Math.floor(session.score * 2), 19));
  const reaching = (sessions) => sessions.filter((session) => session.score >= threshold).length;
  const stacks = Array.from({ length: 20 }, (_, at) => {
    const own = bins.get(at) ?? [];
    const parts = [["s0", reaching(own)], ["s5", own.length - reaching(own)]];
    return { label: String(at / 2), parts, description: `${at / 2} to ${at / 2 + 0.5}: ${counted(own.length, "session")}` };
  });
  fill("scores", chart(stacks, compact, 1, 4));
  byId("cut").textContent = threshold.toFixed(1);
  byId("reach").textContent = `${whole(reaching(view.sessions))} of ${counted(view.sessions.length, "session")} reach it`;
}

function drawCommonest(view) {
  const search = (name) => () => {
    set({ q: name, list: "sessions" });
    byId("found").parentNode.scrollIntoView({ block: "center" });
  };
  const topics = commonest(view.sessions, "topics");
  const files = commonest(view.sessions, "files");
  for (const [id, heading, rows] of [["topics", "Topic", topics], ["files", "File", files]]) {
    const cell = ({ name, project }) => {
      const cut = id === "files" ? name.lastIndexOf("/") + 1 : 0;
      return [button(".link", search(name), name.slice(cut)), id === "files" && el("span.hint", facts(project, name.slice(0, cut)))];
    };
    fill(id, rows.length ? table([[heading, cell, (row) => row.name], numberColumn("Sessions", "count")], rows, 1, id === "files" ? 4 : 7) : empty("None."));
  }
}
