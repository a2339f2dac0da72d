// unpark's bridge: it tells its session what Claude Code is doing, and does as that session says.
//
// Only a step waits for unpark, and no draft's text is reported. `unpark bridge` carries the lines to the session
// and back.

import type { EngineInterface, HttpResponse, On, Register, SessionRateLimit, SessionState } from 'claude-code'

import { offerLater, serveLater } from './later.ts'
import { PROGRAM } from './program.ts'
import { holdSteps, obey, reportAborted, setStanding, type StepOrder, type StepReport } from './steps.ts'
import { windowsOf, type Window } from './windows.ts'

type Report =
  | StepReport
  | { type: 'state'; state: 'idle' | 'busy' | 'dialog' | 'asking' }
  | { type: 'draft'; present: boolean }
  | { type: 'typing' }
  | { type: 'prompted' }
  | { type: 'windows'; windows: Window[] }
  | { type: 'retrying'; resets_at: string }
  | { type: 'pong' }
  | { type: 'refused'; id: number }

type Order =
  | StepOrder
  | { type: 'welcome'; holds?: boolean }
  | { type: 'ping' }
  | { type: 'submit'; id: number; text: string }
  | { type: 'silence' }
  | { type: 'show'; text: string | null }
  | { type: 'bye' }

const VERSION = 1
const ARGV = [PROGRAM, 'bridge']
/** The waits before a link that broke is opened again. After the last, only a new turn opens one. */
const RETRY_MS = [200, 1000, 5000]
/** A link that has lasted this long earns those tries anew. */
const LASTING_MS = 60_000
const LOST = 'the link to unpark is broken; `unpark status` says whether the resume stands'
const UNHELD = 'unpark does not answer, so nothing is held for quota until it does'
const RESUMED = 'unpark has resumed this conversation already, so nothing is lost'
const SILENCED = 'this resume has been cancelled, paused or sent elsewhere by unpark'

let send: ((line: string) => void) | undefined
let link: (() => void) | undefined
let showUnheld: (() => void) | undefined
let isLinking = false
let isShowing = false
let isUnheld = false
let wasWelcome = false
/** No call disarms the client's own wait for a reset. While this is set, its prompt is dropped, with this reason. */
let whyNotContinue: string | undefined

function report(fact: Report): void {
  send?.(`${JSON.stringify(fact)}\n`)
}

function reportState({ status, waitingFor }: SessionState): void {
  const waiting = waitingFor === 'dialog open' ? 'dialog' : 'asking'
  report({ type: 'state', state: status === 'waiting' ? waiting : status })
}

function reportWindows(limits: SessionRateLimit[]): void {
  report({ type: 'windows', windows: windowsOf(limits) })
}

function reportDraft(text: string): void {
  report({ type: 'draft', present: text !== '' })
}

async function reportAll($: EngineInterface): Promise<void> {
  reportWindows((await $.session.usage()).rateLimits)
  reportDraft((await $.prompt.read()).text)
}

function hello(canReport: boolean): string {
  const can = { submit: true, silence: true, show: true, report: canReport, hold: canReport }
  return `${JSON.stringify({ type: 'hello', version: VERSION, can })}\n`
}

function show($: EngineInterface, text: string | null): void {
  // With no screen, each call is a line of the run's output.
  if (text === null && !isShowing) return
  isShowing = text !== null
  isUnheld = text === UNHELD
  $.ui.status(text ?? undefined)
}

function ignore(): void {}

/** What the session sends, in pieces. Where a child's input cannot be held open, the handshake is all that it gets. */
async function* openLink($: EngineInterface): AsyncGenerator<string> {
  let token
  try {
    token = (await $.process.open({ argv: ARGV })).token
  } catch (error) {
    // Older clients have no such call, and a module may not test for one.
    if (!(error instanceof TypeError)) throw error
    setStanding('alone')
    for await (const piece of $.process.spawn({ argv: ARGV, input: hello(false) })) {
      if (piece.stream === 'stdout') yield piece.text
    }
    return
  }
  send = text => void $.process.send({ token, text }).catch(ignore)
  try {
    send(hello(true))
    for (let piece = await $.process.read({ token }); 'stream' in piece; piece = await $.process.read({ token })) {
      if (piece.stream === 'stdout' && 'text' in piece) yield piece.text
    }
  } finally {
    send = undefined
    $.process.close({ token }).catch(ignore)
  }
}

async function submit($: EngineInterface, id: number, text: string): Promise<void> {
  const before = whyNotContinue
  whyNotContinue = RESUMED
  const entered = await $.prompt.submit({ text, asUser: true }).then(result => result.drop === undefined, ignore)
  if (entered) return
  if (whyNotContinue === RESUMED) whyNotContinue = before
  report({ type: 'refused', id })
}

/** Serves one link to its end. True if the session ended it on purpose. */
async function serve($: EngineInterface): Promise<boolean> {
  let rest = ''
  let holds = false
  for await (const text of openLink($)) {
    const lines = (rest + text).split('\n')
    rest = lines.pop() ?? ''
    for (const line of lines) {
      const order: Order = JSON.parse(line)
      if (order.type === 'welcome' || order.type === 'bye' || isUnheld) show($, null)
      if (order.type === 'welcome') holds = order.holds === true && send !== undefined
      wasWelcome ||= holds
      setStanding(holds ? 'asks' : 'alone')
      if (order.type === 'go' || order.type === 'wait' || order.type === 'end') obey(order)
      if (order.type === 'welcome') reportAll($).catch(ignore)
      if (order.type === 'ping') report({ type: 'pong' })
      if (order.type === 'submit') submit($, order.id, order.text).catch(ignore)
      if (order.type === 'silence') whyNotContinue = SILENCED
      if (order.type === 'show') show($, order.text)
      if (order.type === 'bye') return true
    }
  }
  return false
}

async function stayLinked($: EngineInterface, tries = 0): Promise<void> {
  const opened = Date.now()
  isLinking = true
  const isDismissed = await serve($).catch(() => false)
  if (isShowing && !isUnheld) show($, LOST)
  const used = Date.now() - opened > LASTING_MS ? 0 : tries
  const wait = isDismissed ? undefined : RETRY_MS[used]
  // A step that is held outlasts a link that comes back. One that was never welcomed has nothing to wait for.
  wasWelcome &&= wait !== undefined
  setStanding(wasWelcome && !isUnheld ? 'linking' : 'alone')
  if (wait === undefined) isLinking = false
  else $.clock.after(wait, () => void stayLinked($, used + 1).catch(ignore))
}

/** When the limit that refused this request lifts. */
function resetOf({ status, headers }: HttpResponse): string | undefined {
  const seconds = Number(headers['anthropic-ratelimit-unified-reset'])
  const isLimit = status === 429 && headers['anthropic-ratelimit-unified-status'] === 'rejected'
  return isLimit && seconds > 0 ? new Date(seconds * 1000).toJSON() ?? undefined : undefined
}

/** The watchdog leaves no record, and a limit on one model has no window, so only the reply's headers name the reset. */
function watchRetries(on: On): void {
  let reset: string | undefined
  on('http.fetch', { url: /\/v1\/messages(\?|$)/ }, async ($, e, next) => {
    const answer = await next(e)
    reset = answer.value && resetOf(answer.value)
    return answer
  })
  on('session.append', { message: { name: 'api_error' } }, ($, e, next) => {
    if (reset !== undefined) report({ type: 'retrying', resets_at: reset })
    return next(e)
  })
}

export const register: Register = on => {
  holdSteps(on, report, () => showUnheld?.())
  serveLater(on)
  on('session.start', async ($, e, next) => {
    showUnheld = () => show($, UNHELD)
    link = () => {
      setStanding('linking')
      stayLinked($).catch(ignore)
    }
    if (await $.env.get('CLAUDE_CODE_RETRY_WATCHDOG')) watchRetries(on)
    link()
    await offerLater($).catch(ignore)
    return next(e)
  })
  on('turn.start', ($, e, next) => {
    if (!isLinking) {
      show($, null)
      link?.()
    }
    return next(e)
  })
  on('turn.complete', ($, e, next) => {
    if (e.reason === 'error' && e.agentId === undefined && whyNotContinue === RESUMED) whyNotContinue = undefined
    reportAborted(e.turnId, report)
    return next(e)
  })
  // A typed prompt does disarm the wait.
  on('prompt.submit', { origin: { kind: 'composer' } }, ($, e, next) => {
    whyNotContinue = undefined
    report({ type: 'prompted' })
    return next(e)
  })
  on('prompt.submit', { origin: { kind: 'auto-continuation' }, text: /usage limit/i }, ($, e, next) => {
    const drop = whyNotContinue
    whyNotContinue = undefined
    return drop === undefined ? next(e) : { drop }
  })
  on('session.measure', ($, e, next) => {
    reportWindows(e.rateLimits)
    return next(e)
  })
  on('prompt.edit', async ($, e, next) => {
    const box = await next(e)
    report({ type: 'typing' })
    reportDraft(box.text)
    return box
  })
  // A client refuses a whole module that names an event it lacks, so the newer events are heard by pattern.
  on('session.*', { status: ['idle', 'busy', 'waiting'] }, ($, e, next) => {
    if (next.is('session.state', e)) reportState(e)
    return next(e)
  })
  on('prompt.*', { origin: { kind: ['history', 'clear', 'undo', 'engine'] } }, ($, e, next) => {
    if (next.is('prompt.change', e)) reportDraft(e.text)
    return next(e)
  })
}
