// unpark's bridge for OpenCode 2: it tells its session what OpenCode is doing, and does as that session says.

import type { Plugin } from '@opencode/plugin'
import type { SessionHooks } from '@opencode/plugin/promise/session'

import { harmless, ignore, type Link } from '../../../linked/bridge/link.ts'
import { Reply, timeOf, type RequestError } from '../../../linked/bridge/replies.ts'
import { Steps } from '../../../linked/bridge/steps.ts'
import { once, Turns, type Options } from '../turns.ts'

type Context = Plugin.Context
type Event = ReturnType<Context['event']['subscribe']> extends AsyncIterable<infer Each> ? Each : never
type Model = { providerID: string; id: string; variant?: string }
type Failure = Extract<Event, { type: 'session.execution.failed' }>['data']['error']

const MAX_HEARD = 1000
const SHUTS_DOWN_MS = 10_000
/** Most frames are a few letters of an answer, and not worth parsing twice. */
const TELLING_FRAME = /"(error|response\.failed|rate_limits)"/

/** OpenCode starts a plugin anew for each folder, and after a change of settings. They all share one link. */
const steps: Steps = new Steps(() => turns.link)
const turns: Turns = new Turns({ submit, steps })
const contexts = new Set<Context>()
/** The reply to each conversation's latest request. */
const replies = new Map<string, Reply>()
const shutdowns = new Map<string, NodeJS.Timeout>()
const heard = new Set<string>()
const calls = new Set<string>()
let texts: string[] = []
/** The wait that a conversation is in. */
let retry: { of: string; report: Parameters<Link['tell']>[0] } | undefined
/** That of the conversation that is followed. */
let model: Model | undefined
/** The user has declined a request or dismissed a question, and no request has gone out since. */
let hasDeclined = false
let hasStarted = false

async function submit(text: string, session: string | undefined): Promise<boolean> {
  const ctx = [...contexts].at(-1)
  if (ctx === undefined || turns.isBusy) return false
  // By this, `tui.ts` in the window's process knows a conversation to show, and the hook a prompt of unpark's.
  const metadata = { unpark: process.ppid }
  const sessionID = turns.id ?? session ?? (await ctx.session.create({ metadata })).id
  // One with no model of its own would follow the default, wherever that has gone.
  if (model !== undefined && (await ctx.session.get({ sessionID })).model === undefined) {
    await ctx.session.switchModel({ sessionID, model })
  }
  await ctx.session.prompt({ sessionID, text, metadata })
  return true
}

function reportModel(sessionID: string, used: Model | undefined): void {
  if (used === undefined || sessionID !== turns.id) return
  model = used
  turns.link.set({ type: 'model', provider: used.providerID, name: used.id })
}

async function open(ctx: Context, { session: named, latest }: Options): Promise<void> {
  const directory = ctx.location.directory
  const listed = latest ? await ctx.session.list({ directory, parentID: null, limit: 1, order: 'desc' }) : undefined
  const sessionID = named ?? listed?.data[0]?.id
  if (sessionID === undefined) return
  const session = await ctx.session.get({ sessionID })
  const messages = await ctx.session.context({ sessionID })
  const prompt = messages.findLast(message => message.type === 'user')
  turns.opened({ id: sessionID, folder: session.location.directory, promptedAt: prompt?.time.created })
  reportModel(sessionID, session.model ?? messages.findLast(message => message.type === 'assistant')?.model)
}

function errorOf(sessionID: string, { message, status, response }: Failure): RequestError {
  const error = (replies.get(sessionID) ?? new Reply()).error(message, response?.body)
  return { ...error, status: status ?? error.status }
}

function isOfTurn(kind: string): boolean {
  return kind === 'primary' || kind === 'compaction'
}

function answer(callsTool: boolean): void {
  turns.link.answer(texts.join('\n'), callsTool)
  texts = []
}

function replyTo(sessionID: string): Reply {
  const reply = replies.get(sessionID) ?? new Reply()
  replies.set(sessionID, reply)
  return reply
}

/** Events lag behind hooks, so one may be of the request before. Only a request that has had its reply can be over. */
function endStep(sessionID: string, isCertain: boolean): void {
  const reply = replies.get(sessionID)
  if (reply !== undefined || isCertain) steps.end(sessionID, reply?.isRefusal === false ? 'answered' : 'failed', reply?.windows ?? [])
}

/** Of the conversation that is followed. */
function hearTurn(event: Event): void {
  switch (event.type) {
    case 'session.step.started':
      texts = []
      return
    case 'session.text.ended':
      return void texts.push(event.data.text)
    case 'session.tool.called':
      calls.add(event.data.id)
      return answer(true)
    case 'session.tool.success':
    case 'session.tool.failed':
      return calls.delete(event.data.id) ? turns.link.tell({ type: 'tool_result' }) : undefined
    case 'session.step.ended':
      return texts.length > 0 || event.data.finish !== 'tool-calls' ? answer(false) : undefined
  }
}

function hear(event: Event): void {
  if ('sessionID' in event.data && event.data.sessionID === turns.id) hearTurn(event)
  switch (event.type) {
    case 'session.created':
      return turns.created(event.data.sessionID, event.data.parentID)
    case 'session.model.selected':
      return reportModel(event.data.sessionID, event.data.model)
    case 'permission.asked':
      return turns.asked(event.data.id, event.data.sessionID)
    case 'form.created':
      return turns.asked(event.data.form.id, event.data.form.sessionID)
    case 'permission.replied':
      hasDeclined ||= event.data.reply === 'reject'
      return turns.answered(event.data.requestID)
    case 'form.replied':
    case 'form.cancelled':
      hasDeclined ||= event.type === 'form.cancelled'
      return turns.answered(event.data.id)
    case 'session.step.streamed':
      return endStep(event.data.sessionID, false)
    case 'session.retry.scheduled': {
      const { sessionID, error, at } = event.data
      endStep(sessionID, true)
      if (!turns.owns(sessionID)) return
      retry = { of: sessionID, report: { type: 'retry', ...errorOf(sessionID, error), next_at: timeOf(at) } }
      return turns.link.tell(retry.report)
    }
    case 'session.revert.staged':
      return turns.rewound(event.data.sessionID)
    case 'session.execution.started':
      clearTimeout(shutdowns.get(event.data.sessionID))
      return turns.began(event.data.sessionID)
    case 'session.execution.succeeded':
      endStep(event.data.sessionID, true)
      return turns.ended(event.data.sessionID, 'answered')
    case 'session.execution.failed':
      endStep(event.data.sessionID, true)
      return turns.ended(event.data.sessionID, { error: errorOf(event.data.sessionID, event.data.error) })
    case 'session.execution.interrupted': {
      const { sessionID, reason } = event.data
      // A turn that a shutdown cuts short has died. OpenCode gives that reason for others too, as for a decline.
      if (reason !== 'shutdown' || hasDeclined) return interrupted(sessionID)
      return void shutdowns.set(sessionID, setTimeout(harmless(interrupted), SHUTS_DOWN_MS, sessionID).unref())
    }
  }
}

function interrupted(sessionID: string): void {
  retry = undefined
  steps.end(sessionID, 'aborted', [])
  turns.ended(sessionID, 'interrupted')
}

async function listen(ctx: Context): Promise<void> {
  const hearSafely = harmless(hear)
  for await (const event of ctx.event.subscribe()) {
    // Each folder's plugin may hear the same event.
    if (heard.has(event.id)) continue
    if (heard.add(event.id).size > MAX_HEARD) heard.delete(heard.values().next().value ?? '')
    void hearSafely(event)
  }
}

async function prompted(ctx: Context, { sessionID, prompt, metadata }: SessionHooks['prompt']): Promise<void> {
  const { parentID, location } = await ctx.session.get({ sessionID })
  if (parentID !== undefined) return turns.created(sessionID, parentID)
  if (sessionID !== turns.id) model = undefined
  turns.prompted({ id: sessionID, folder: location.directory }, prompt.text, metadata?.unpark ? 'unpark' : 'user')
  // The prompt waits in OpenCode's queue, and the retry goes on.
  if (retry?.of === sessionID) turns.link.tell(retry.report)
}

async function beforeRequest(ctx: Context, { sessionID, kind, model: used }: SessionHooks['model.request']): Promise<void> {
  if (!isOfTurn(kind)) return
  if (kind === 'primary') reportModel(sessionID, used)
  hasDeclined = false
  if (retry?.of === sessionID) retry = undefined
  endStep(sessionID, true)
  replies.delete(sessionID)
  const outcome = turns.owns(sessionID) ? await steps.ask(sessionID) : 'go'
  if (outcome === 'end') await ctx.session.interrupt({ sessionID: turns.id ?? sessionID })
}

function replied({ sessionID, kind, response }: SessionHooks['http.response']): void {
  if (isOfTurn(kind)) replyTo(sessionID).head(response.status, Object.fromEntries(response.headers))
}

function received({ sessionID, kind, frame }: SessionHooks['experimental.ws.receive']): void {
  if (isOfTurn(kind)) replyTo(sessionID).frame(TELLING_FRAME.test(frame) ? JSON.parse(frame) : undefined)
}

async function setup(ctx: Context): Promise<Plugin.Cleanup | undefined> {
  // The server that all windows share must not speak for one of them.
  if (!process.argv.includes('--stdio')) return undefined
  listen(ctx).catch(ignore)
  await ctx.session.hook('prompt', harmless(event => prompted(ctx, event)))
  await ctx.session.hook('model.request', harmless(event => beforeRequest(ctx, event)))
  await ctx.session.hook('http.response', harmless(replied))
  await ctx.session.hook('experimental.ws.receive', harmless(received))
  contexts.add(ctx)
  if (!hasStarted) void open(ctx, ctx.options).catch(ignore).then(() => turns.ready())
  hasStarted = true
  await turns.link.open()
  return () => void contexts.delete(ctx)
}

export default once<Plugin.Plugin>({ id: 'unpark', setup })
