// Just enough of the tools and commands that the plugin calls by name to show when it calls them.
// It has no policy: nothing is dropped or summarised unless the host asks.

const HEADER = [
  "<user-profile>\n- Prefers tabs.\n</user-profile>",
  `<project-memory>\n- The key is sk-proj-${"a1B2c3D4".repeat(5)}\n</project-memory>`,
].join("\n");

export function fold(pi, store, runChild) {
  const queued = new Set();
  const dropped = new Set();
  const idOf = (ctx) => ctx.sessionManager.getSessionId();
  const summaries = store.prepare("SELECT sequence FROM compartments WHERE session_id = ?");
  const summarised = (ctx) => summaries.all(idOf(ctx)).at(-1)?.sequence ?? 0;
  const report = (text, level) => pi.appendEntry("s", { title: "/ctx-wrapup", text, level });

  pi.on("context", ({ messages }, ctx) => {
    messages.forEach(({ content: [part] }, at) => {
      const isDropped = dropped.has(String(at));
      if (part?.text) part.text = isDropped ? `[dropped §${at}§]` : `§${at}§ ${part.text}`;
    });
    return { messages: [{ role: "user", content: HEADER }, ...messages.slice(summarised(ctx))] };
  });
  pi.registerTool({
    name: "ctx_reduce",
    description: "Queues drops.",
    parameters: { type: "object", properties: {} },
    execute(_id, { drop }) {
      for (const tag of drop.split(",")) queued.add(tag);
      return { content: "Queued." };
    },
  });
  pi.registerCommand("ctx-flush", {
    handler() {
      for (const tag of queued) dropped.add(tag);
    },
  });
  pi.registerCommand("ctx-wrapup", {
    async handler(_, ctx) {
      const kept = ctx.sessionManager.getBranch().slice(0, -4);
      if (kept.length <= summarised(ctx)) return report("Nothing to wrap up.", "success");
      const prompt = `Messages ${summarised(ctx) + 1}-${kept.length}:`;
      report(`Chunk 1: ${prompt}`, "info");
      const { events } = await runChild({ prompt, flags: ["--system-prompt", "# Historian"] });
      if (events.at(-1).messages.at(-1).stopReason !== "stop") return report("Partial.", "error");
      const insert = store.prepare("INSERT INTO compartments VALUES (?, ?, ?)");
      insert.run(idOf(ctx), kept.length, kept.at(-1).id);
      report("Wrapped up.", "success");
    },
  });
}
