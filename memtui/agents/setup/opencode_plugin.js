// Gives OpenCode's agent this project's memories, by passing its events to `memtui hook`.
import { spawn } from "node:child_process"

const HOOK = ["memtui", "hook"]
const TOOLS = []
const TIMEOUT_MS = 10000

// Resolves to the text for the agent. Any failure, such as memtui not being installed, gives none.
function ask(event) {
  return new Promise((resolve) => {
    const options = { cwd: event.cwd, stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS }
    const child = spawn(HOOK[0], HOOK.slice(1), options)
    let output = ""
    child.on("error", () => resolve(""))
    child.on("close", () => resolve(output))
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk))
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
    .then((output) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => "")
}

export const Memtui = async ({ directory }) => {
  const send = (name, session, fields) => ask({ hook_event_name: name, session_id: session, cwd: directory, ...fields })
  const rules = new Map()
  const rulesOf = (session, source) => {
    if (!rules.has(session)) rules.set(session, send("SessionStart", session, { source }))
    return rules.get(session)
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await rulesOf(sessionID, "resume"))
      if (text) system.push(text)
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (typed.length === 0) return
      await rulesOf(sessionID, "resume")
      const text = await send("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") })
      const id = `${parts.at(-1).id}m`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!TOOLS.includes(tool)) return
      const response = { output: tool === "bash" ? result.output : "", exit_code: result.metadata?.exit }
      const text = await send("PostToolUse", sessionID, { tool_name: tool, tool_input: args, tool_response: response })
      if (text) result.output += `\n\n${text}`
    },

    event: async ({ event }) => {
      const source = { "session.created": "startup", "session.compacted": "compact" }[event.type]
      if (!source) return
      const session = event.properties.sessionID ?? event.properties.info.id
      if (source === "compact") rules.delete(session)
      await rulesOf(session, source)
    },
  }
}
