// Backlore's extension for Pi. `backlore integrations ai-cli setup` writes this file anew.
// It only passes Pi's events to the `backlore` program, in the shape that Claude Code's hooks have.
import { execFile } from "node:child_process";

const [PROGRAM, ...STORE] = ["backlore"];
const TIMEOUT_MS = 5000;
const RECORDED_TOOLS = ["write", "edit", "bash"];
const DEBUG = ["BACKLORE_DEBUG", "TRIX_DEBUG", "MEMORIX_PI_DEBUG"].some(
  (name) => !/^(0|false|no|off|)$/i.test(process.env[name] ?? ""),
);

export default function backlore(pi) {
  let working = true;

  // Resolves to what the program printed, or to null when it failed.
  function run(words, cwd, input = "") {
    return new Promise((resolve) => {
      if (!working) return resolve(null);
      const options = { cwd, timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
      const child = execFile(PROGRAM, [...STORE, ...words], options, (error, stdout) => {
        // A hook that has started always exits 0, so any other ending but a timeout means that it cannot start.
        if (error && !error.killed && (input || typeof error.code === "string")) working = false;
        if (error && DEBUG) console.error(`backlore: ${error.message}`);
        resolve(error ? null : stdout);
      });
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  function hook(words, hook_event_name, ctx, fields = {}) {
    const session = ctx.sessionManager;
    const payload = { session_id: session.getSessionId(), transcript_path: session.getSessionFile() ?? null };
    // The folder goes in the payload alone: it may be gone by now, and the program must still start.
    return run(words, "/", JSON.stringify({ hook_event_name, cwd: ctx.cwd, ...payload, ...fields }));
  }

  // Pi shows a handler's exception to the user.
  function on(name, handler) {
    pi.on(name, (event, ctx) =>
      handler(event, ctx).catch((error) => {
        if (DEBUG) console.error(`backlore: ${error.message}`);
      }),
    );
  }

  // It returns nothing, because Pi takes a handler's result for a change to the event.
  async function capture(name, ctx) {
    await hook(["capture-session-hook", "--async"], name, ctx);
  }

  on("before_agent_start", async ({ prompt }, ctx) => {
    const output = await hook(["inject-context-hook", "--briefing"], "UserPromptSubmit", ctx, { prompt });
    const content = output && JSON.parse(output).hookSpecificOutput?.additionalContext;
    if (content) return { message: { customType: "backlore-memory", content, display: false } };
  });
  on("tool_result", async ({ toolName }, ctx) => {
    if (RECORDED_TOOLS.includes(toolName)) await capture("PostToolUse", ctx);
  });
  on("agent_end", (_, ctx) => capture("Stop", ctx));
  on("session_before_compact", (_, ctx) => capture("PreCompact", ctx));
  on("session_shutdown", (_, ctx) => capture("SessionEnd", ctx));

  pi.registerCommand("mem", {
    description: "Search what earlier sessions know: /mem QUERY",
    async handler(query, ctx) {
      const found = await run(["inject-context", ...(query.trim() ? ["--", query] : [])], ctx.cwd);
      const text = found === null ? "Backlore did not answer. Run: backlore doctor" : found.trim() || "Nothing found.";
      if (ctx.hasUI) ctx.ui.notify(text, "info");
      else console.log(text);
    },
  });
}
