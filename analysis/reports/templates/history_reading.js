
// The lists of errors, lessons and memories, and the dialog that opens one of them whole.
const isSession = (row) => row.kind === "session";
const titleOf = (row) => row.title || row.id;
const commandLine = (label, command) => el(`p.ran.${label}`, el("span", label), el("code", command));

function errorParts(error) {
  return [
    commandLine("failed", error.command),
    error.fix && commandLine("passed", error.fix),
    el("p.hint", facts(error.project, `last on ${longDate(error.day)}`, error.fix && `the fix worked in ${counted(error.fix_sessions, "session")}`)),
  ];
}

function drawErrors(view) {
  const errors = recurring(view);
  const draw = (error) =>
    el("li", el("span.count", el("b", whole(error.sessions.length)), "sessions"), el("div", button(".link.title", () => showError(error), el("code", error.error)), errorParts(error)));
  fill("errors", errors.length ? rowList(errors, 5, draw) : empty("No error came back in a second session."));
}

function description(row) {
  const seen = row.isLesson ? row.sessions.length > 1 && `learnt in ${row.sessions.length} sessions` : row.cost && dollars(row.cost);
  const tags = row.isLesson ? [row.kind.replace("_", " "), row.standing && "standing", row.status === "accepted" && "accepted"] : [!isSession(row) && row.kind];
  return el(
    "p.hint",
    tags.filter(Boolean).map((tag, at) => el(at ? "span.tag" : "span.tag.kept", tag)),
    facts(row.project, row.client, row.author && `by ${row.author}`, row.day !== null && longDate(row.day), seen),
  );
}

function listed(row, query) {
  const opener = button(row.isLesson ? ".link.lesson" : ".link.title", () => set({ open: row.id }), marked(row.isLesson ? row.text : titleOf(row), query));
  const lines = row.isLesson || !row.text ? [] : row.text.split("\n").filter((line) => line && line !== row.title);
  const line = lines.find((each) => wordsOf(query ?? "").some((word) => folded(each).includes(word))) ?? lines.at(-1);
  return el("li", el("b.score", row.score.toFixed(1)), el("div", opener, line && el("p.clamped", marked(line, query)), description(row)));
}

function drawFound(view) {
  const lists = {
    lessons: matching(view.lessons, state.q),
    memories: matching([...view.sessions.filter((session) => session.stored), ...view.memories], state.q),
    sessions: matching(view.sessions, state.q),
  };
  const list = !byId("errors") ? "sessions" : state.list || (Object.keys(lists).find((name) => lists[name].length) ?? "lessons");
  each("[data-set=list]", (choice) => (choice.textContent = `${(choice.dataset.name ??= choice.textContent)} ${whole(lists[choice.value].length)}`));
  each("[data-set=order][value=cost]", (choice) => (choice.disabled = list === "lessons"));
  const order = (list === "lessons" && state.order === "cost") || !state.order ? "score" : state.order;
  press("list", list);
  press("order", order);
  const rows = [...lists[list]].sort((one, other) => (other[order] ?? -1) - (one[order] ?? -1));
  fill("found", rows.length ? rowList(rows, 8, (row) => listed(row, state.q)) : empty(state.q ? "Nothing here has all of these words." : "Nothing here."));
}

function showDialog(title, ...children) {
  const dialog = byId("opened");
  fill("opened", button("", () => dialog.close(), "Close"), Object.assign(el("h2", title), { id: "opened-title" }), ...children);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

const part = (heading, rows) => rows.length > 0 && [el("h3", heading), ...rowList(rows, 8, (row) => listed(row))];
const inTerminal = (command) => el("p.hint", "In a terminal: ", el("code", `backlore ${command}`));

// A line of a session's summary starts with a label, as in "Decision (turn 12): ".
const summary = (text) =>
  text.split("\n").map((line) => {
    const [, label, rest] = line.match(/^([^:]{1,40}: )?(.*)$/s);
    return el("p", el("b", label), marked(rest));
  });

function showError(error) {
  showDialog(el("code", error.error), errorParts(error), part(`Met ${counted(error.times, "time")}, in these sessions`, error.sessions));
}

function showRow(row) {
  if (row.isLesson) {
    const where = `show ${row.session_id}${row.turn ? ` --turn ${row.turn}` : ""}`;
    return showDialog("Lesson", el("p.whole", marked(row.text)), description(row), part("Learnt in", row.sessions), inTerminal(`show ${row.id}`), inTerminal(where));
  }
  const figures = isSession(row) && [
    figure("Cost", row.cost === null && !row.unpriced_requests ? "–" : dollars(row.cost), row.model),
    figure("Prompts", whole(row.prompts), counted(row.corrections, "correction")),
    figure("Commands", whole(row.commands), `${whole(row.failed_commands)} failed`),
    figure("Commits", whole(row.commits), row.traced_commits ? `${whole(row.commits_on_main)} on main` : ""),
    figure("Score", row.score.toFixed(1), row.stored ? "a memory" : "not a memory"),
  ];
  showDialog(
    titleOf(row),
    description(row),
    figures && el("dl.figures", figures),
    row.text === null ? el("p.note", "This summary was left out to keep the page small.") : row.text && (isSession(row) ? summary(row.text) : el("p.whole", marked(row.text))),
    part("Lessons", store.lessons.filter((lesson) => lesson.sessions.includes(row))),
    row.files?.length > 0 && [el("h3", "Files changed"), el("p.whole.hint", row.files.join("\n"))],
    inTerminal(`show ${row.id}`),
  );
}
