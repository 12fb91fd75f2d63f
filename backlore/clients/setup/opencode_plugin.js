// Backlore's plugin for OpenCode. `backlore integrations ai-cli setup` writes this file anew.
// It only passes OpenCode's events to the `backlore` program, in the shape that Claude Code's hooks have.
import { existsSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

// OpenCode calls everything that a plugin exports, so this is the only export.
export const Backlore = async ({ directory, project }) => {
  const { capture, context } = runner();
  const subagents = new Set();
  const active = new Set();
  const compacted = new Set();

  const payload = (hook_event_name, session_id, fields) => ({ hook_event_name, session_id, cwd: directory, ...fields });
  const captureAs = (name, id) => capture(payload(name, id, { transcript_path: transcript(project, id) }));

  return {
    "chat.message": quiet(async ({ sessionID }, { message, parts }) => {
      active.add(sessionID);
      const prompt = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
      if (!prompt || subagents.has(sessionID)) return;
      const source = compacted.delete(sessionID) ? "compact" : undefined;
      const text = await context(payload("UserPromptSubmit", sessionID, { prompt, source }));
      // Parts are sorted by id, so this one follows the prompt.
      const id = `${parts.at(-1).id}b`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    }),
    "tool.execute.after": quiet(async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || !result.metadata?.exit) return;
      const text = await context(payload("PostToolUseFailure", sessionID, { tool_input: args, error: result.output }));
      if (text) result.output += `\n\n${text}`;
    }),
    event: quiet(async ({ event: { type, properties } }) => {
      if (type.startsWith("session.") && properties.info?.parentID) subagents.add(properties.info.id);
      // The next prompt deletes what was undone, and with it the record of the undo.
      if (type === "session.updated" && properties.info?.revert) await captureAs("Undo", properties.info.id);
      if (type === "session.idle") await captureAs("Stop", properties.sessionID);
      if (type === "session.compacted") {
        compacted.add(properties.sessionID);
        await captureAs("PreCompact", properties.sessionID);
      }
    }),
    dispose: quiet(async () => {
      await Promise.all([...active].map((id) => captureAs("SessionEnd", id)));
    }),
  };
};

// A session in the database that was written last, or the session's own file where there is no database.
function transcript(project, id) {
  const root = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");
  const { OPENCODE_DB } = process.env;
  const names = OPENCODE_DB ? [OPENCODE_DB] : readdirSync(root).filter((name) => /^opencode.*\.db$/.test(name));
  const written = (path) => Math.max(0, ...[path, `${path}-wal`].filter(existsSync).map((it) => statSync(it).mtimeMs));
  const [database] = names.map((name) => resolve(root, name)).sort((a, b) => written(b) - written(a));
  return database ? `${database}#${id}` : join(root, "storage", "session", project.id, `${id}.json`);
}
