export default function (pi) {
  pi.on("session_start", () => {
    const content = [{ type: "text", text: `${pi.getFlag("magic-context-dreamer-actions")}` }];
    for (const name of ["ctx_flag", "ctx_withheld"]) {
      pi.registerTool({ name, description: "", parameters: {}, execute: () => ({ content }) });
    }
  });
}
