// unpark's bridge for OpenCode 1: it tells its session what OpenCode is doing, and does as that session says.

import type { Hooks, PluginInput, PluginModule } from '@opencode-ai/plugin'
import type { AssistantMessage, Event, Part, Session, UserMessage } from '@opencode-ai/sdk/v2'

import { harmless, ignore } from '../../../linked/bridge/link.ts'
import { Reply, timeOf, type RequestError } from '../../../linked/bridge/replies.ts'
import { once, Turns, type Ending, type Options } from '../turns.ts'

type Client = PluginInput['client']
type Home = { client: Client; folder: string }
type Prompt = Parameters<NonNullable<Hooks['chat.message']>>[1]
type Choice = Partial<Pick<UserMessage, 'agent' | 'model'>>
type Retry = { message: string; next_at?: string }

/** A conversation's last prompt is among this many of its last messages, or its last answer says as much. */
const RECENT = 200
const WINDOW_OPENS_MS = 8000
const loadedAt = Date.now()

/** OpenCode starts a plugin anew for each folder, and after a change of settings. They all share one link. */
const turns: Turns = new Turns({ submit })
/** How each conversation's turn will have ended, if nothing more comes. An Esc may leave no error. */
const endings = new Map<string, Ending>()
/** The answer under way, with its texts and its calls by their parts. */
let step: { message: string; texts: Map<string, string>; calls: Map<string, 'running' | 'over'> } | undefined
/** Tells of a prompt, once work on it has begun. A plugin may add a message that asks for no reply. */
let untold: { message: UserMessage; tell: () => void } | undefined
/** The latest message that is a compaction's, and so no answer. */
let summary: string | undefined
let revertedTo: string | undefined
let home: Home | undefined
/** The model and the agent of the last prompt, which the next one keeps. */
let choice: Choice = {}
let submitted: string | undefined
let retry: Retry | undefined

async function submit(text: string, session: string | undefined): Promise<boolean> {
  if (home === undefined || turns.isBusy) return false
  const { client } = home
  if (turns.id === undefined && session !== undefined) await open(client, { session })
  const id = turns.id ?? (await client.session.create({ throwOnError: true })).data.id
  if (turns.id === undefined) {
    await showSession(client, id).catch(ignore)
    // The window may not be listening yet, and nothing says when it is.
    const left = WINDOW_OPENS_MS - (Date.now() - loadedAt)
    if (left > 0) setTimeout(harmless(() => turns.id === id && showSession(client, id)), left).unref()
  }
  submitted = text
  const { agent, model } = choice
  const body = { agent, model, variant: model?.variant, parts: [{ type: 'text' as const, text }] }
  return (await client.session.promptAsync({ path: { id }, body })).error === undefined
}

function showSession(client: Client, sessionID: string): Promise<unknown> {
  // The client's types are older than the server that it speaks to.
  return client.tui.publish({ body: { type: 'tui.session.select', properties: { sessionID } } as never })
}

function choose(next: Choice): void {
  choice = next
  if (next.model) turns.link.set({ type: 'model', provider: next.model.providerID, name: next.model.modelID })
}

async function open(client: Client, options: Options): Promise<void> {
  const [providerID, ...name] = options.model?.split('/') ?? []
  choice = { agent: options.agent ?? undefined, model: providerID ? { providerID, modelID: name.join('/') } : undefined }
  const all = options.latest ? (await client.session.list()).data : undefined
  const latest = all?.filter(it => it.parentID === undefined).toSorted((a, b) => b.time.updated - a.time.updated)[0]
  const id = options.session ?? latest?.id
  if (id === undefined) return
  const session = (await client.session.get({ path: { id }, throwOnError: true })).data
  const recent = (await client.session.messages({ path: { id }, query: { limit: RECENT } })).data ?? []
  const messages = recent.map(it => it.info) as (UserMessage | AssistantMessage)[]
  const [prompt, answer] = [messages.findLast(it => it.role === 'user'), messages.findLast(it => it.role === 'assistant')]
  if (turns.id !== undefined) return
  turns.opened({ id, folder: session.directory, promptedAt: prompt?.time.created })
  revertedTo = session.revert?.messageID
  if (prompt) choose(prompt)
  else if (answer) choose({ agent: answer.agent, model: { providerID: answer.providerID, modelID: answer.modelID } })
}

function errorOf(error: NonNullable<AssistantMessage['error']>): RequestError {
  if (error.name !== 'APIError') return new Reply().error(`${'message' in error.data ? error.data.message : error.name}`)
  const { message, statusCode, responseHeaders, responseBody } = error.data
  return new Reply().head(statusCode, responseHeaders).error(message, responseBody)
}

/** A command of the user's has a tool's part too, and so has a call that a failed request has left half written. */
function partChanged(part: Part): void {
  if (part.type === 'step-start' && part.messageID !== summary) step = { message: part.messageID, texts: new Map(), calls: new Map() }
  if (part.messageID !== step?.message) return
  const { texts, calls } = step
  const answer = (callsTool: boolean): void => {
    turns.link.answer([...texts.values()].join('\n'), callsTool)
    texts.clear()
    retry = undefined
  }
  if (part.type === 'text' && part.time?.end !== undefined) texts.set(part.id, part.text)
  if (part.type === 'step-finish' && (texts.size > 0 || calls.size === 0)) answer(false)
  if (part.type !== 'tool') return
  const { status } = part.state
  if (!calls.has(part.id) && (status === 'running' || status === 'completed')) {
    calls.set(part.id, 'running')
    answer(true)
  }
  if (calls.get(part.id) === 'running' && status !== 'running') {
    calls.set(part.id, 'over')
    turns.link.tell({ type: 'tool_result' })
  }
}

function sessionChanged({ id, parentID, revert }: Session): void {
  turns.created(id, parentID)
  if (id !== turns.id) return
  if (revert !== undefined && revert.messageID !== revertedTo) turns.rewound(id)
  revertedTo = revert?.messageID
}

function hear(event: Event): void {
  switch (event.type) {
    case 'session.created':
    case 'session.updated':
      return sessionChanged(event.properties.info)
    case 'permission.asked':
    case 'question.asked':
      return turns.asked(event.properties.id, event.properties.sessionID)
    case 'permission.replied':
    case 'question.replied':
    case 'question.rejected':
      return turns.answered(event.properties.requestID)
    case 'message.updated': {
      const { info } = event.properties
      if (info.role !== 'assistant') return
      if (info.summary) summary = info.id
      return untold?.message.id === info.parentID ? untold?.tell() : undefined
    }
    case 'message.part.updated': {
      const { part } = event.properties
      if (part.type === 'step-start') endings.set(part.sessionID, 'interrupted')
      if (part.type === 'step-finish') endings.set(part.sessionID, 'answered')
      return part.sessionID === turns.id ? partChanged(part) : undefined
    }
    case 'session.error': {
      const { sessionID, error } = event.properties
      if (sessionID === undefined || error === undefined) return
      if (untold?.message.sessionID === sessionID) untold.tell()
      endings.set(sessionID, error.name === 'MessageAbortedError' ? 'interrupted' : { error: errorOf(error) })
      // A prompt may fail before any work has begun, and then no status follows.
      return sessionID === turns.id && !turns.isBusy ? end(sessionID) : undefined
    }
    case 'session.status': {
      const { sessionID, status } = event.properties
      if (status.type === 'busy') return turns.began(sessionID)
      if (status.type === 'idle') return end(sessionID)
      endings.set(sessionID, 'interrupted')
      if (!turns.owns(sessionID)) return
      retry = { message: new Reply().error(status.message).message, next_at: timeOf(status.next) }
      return turns.link.tell({ type: 'retry', ...retry })
    }
  }
}

function end(id: string): void {
  turns.ended(id, endings.get(id) ?? 'answered')
  endings.delete(id)
  if (id !== turns.id) return
  retry = step = undefined
}

function prompted(from: Home, { message, parts }: Prompt): void {
  const id = message.sessionID
  const own = parts.filter(part => part.type !== 'text' || !(part.synthetic || part.ignored))
  if (turns.isSubagent(id) || own.length === 0) return
  const text = own.find(part => part.type === 'text')?.text ?? ''
  const by = text === submitted ? 'unpark' : 'user'
  if (by === 'unpark') submitted = undefined
  const isQueued = turns.isWorking(id)
  const tell = (): void => {
    untold = undefined
    if (id !== turns.id) retry = step = undefined
    turns.prompted({ id, folder: from.folder }, text, by)
    home = from
    choose(message)
    if (!isQueued) endings.set(id, 'interrupted')
    // The prompt waits in OpenCode's queue, and the retry goes on.
    if (retry !== undefined) turns.link.tell({ type: 'retry', ...retry })
  }
  if (by === 'unpark' || isQueued) tell()
  else untold = { message, tell }
}

async function server({ client, directory: folder }: PluginInput, options: Options = {}): Promise<Hooks> {
  // The server answers no call until its plugins have started.
  if (home === undefined) void open(client, options).catch(ignore).then(() => turns.ready())
  if (home === undefined || home.folder === folder) home = { client, folder }
  await turns.link.open()
  return {
    event: harmless(({ event }) => hear(event as Event)),
    'chat.message': harmless((_, prompt) => prompted({ client, folder }, prompt)),
  }
}

export default once<PluginModule>({ id: 'unpark', server })
