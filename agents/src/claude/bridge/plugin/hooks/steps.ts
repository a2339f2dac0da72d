// Asks the session before each request to the model, and keeps the request back for as long as it says.

import type { EngineInterface, On, TurnStepChunk, TurnStepInput, TurnStepResult } from 'claude-code'

import { windowsOf, type Window } from './windows.ts'

export type StepOrder = { type: 'go' | 'end'; id: number } | { type: 'wait'; id: number; ask_again_ms: number }

export type StepReport =
  | { type: 'ask'; id: number; missed: boolean }
  | { type: 'stepped'; id: number; answered: boolean; aborted: boolean; windows: Window[] }

/** `asks` has a session that governs, `linking` may have one in a moment, and `alone` has nobody to ask. */
type Standing = 'asks' | 'linking' | 'alone'
type Outcome = 'go' | 'end'
type Timer = { cancel: () => void }
type Reporter = (fact: StepReport) => void

/** How long a session may take to answer, or a link to open. */
const PATIENCE_MS = 5000
/** A hook has only seconds of its own, and a longer wait than this must not use them. */
const BRIEF_MS = 500
/** It lives until its input is closed. */
const IDLE = ['/bin/sh', '-c', 'read line']
/** No call stops a subagent, and one that simply ends is reported to the model as having succeeded. */
const UNFINISHED = '[unpark] This agent was stopped while it was held for quota. Its work is not finished.'

const waiting = new Map<number, (news: StepOrder | 'standing') => void>()
/** The steps whose end the session has yet to hear of. */
const unreported = new Map<number, { turn: string; key: string }>()
/** By their keys, the steps that must not go out. A hook that throws has reported its end by the time that this is needed. */
const held = new Map<string, { id: number; turn: string }>()
let standing: Standing = 'alone'
let lastId = 0
/** A request has gone out that the session would have wanted to be asked about. */
let missed = false

export function setStanding(next: Standing): void {
  if (standing === next) return
  standing = next
  for (const hear of waiting.values()) hear('standing')
}

export function obey(order: StepOrder): void {
  const step = unreported.get(order.id)
  if (step !== undefined && order.type === 'go') held.delete(step.key)
  else if (step !== undefined) held.set(step.key, { id: order.id, turn: step.turn })
  waiting.get(order.id)?.(order)
}

async function reportEnd($: EngineInterface, id: number, answered: boolean, signal: AbortSignal, report: Reporter): Promise<void> {
  const usage = await $.session.usage().catch(() => {})
  if (usage === undefined || signal.aborted || !unreported.delete(id)) return
  report({ type: 'stepped', id, answered, aborted: false, windows: windowsOf(usage.rateLimits) })
}

/** The client takes no call from a hook that it has aborted, so this waits for the end of the turn. */
export function reportAborted(turn: string, report: Reporter): void {
  for (const [key, step] of held) if (step.turn === turn) held.delete(key)
  for (const [id] of [...unreported].filter(([, step]) => step.turn === turn)) {
    unreported.delete(id)
    report({ type: 'stepped', id, answered: false, aborted: true, windows: [] })
  }
}

/** A hook's time stands still while a call of its own is in flight. This ends before `over` if that call is cut short. */
async function stopClock($: EngineInterface, over: Promise<unknown>): Promise<void> {
  const { token } = await $.process.open({ argv: IDLE })
  await Promise.race([over, $.process.read({ token })]).finally(() => $.process.close({ token }).catch(() => {}))
}

function awaitAnswer($: EngineInterface, id: number, signal: AbortSignal, report: Reporter, onSilence: () => void): Promise<Outcome> {
  let settle: (outcome: Outcome) => void
  const outcome = new Promise<Outcome>(resolve => (settle = resolve))
  let beginWait: () => void
  const waitHasBegun = new Promise<void>(resolve => (beginWait = resolve))
  let timer: Timer | undefined
  let brief: Timer | undefined

  const later = (ms: number, then: () => void): void => {
    timer?.cancel()
    timer = $.clock.after(ms, then)
  }
  const giveUp = (): void => {
    missed = true
    onSilence()
    setStanding('alone')
  }
  const ask = (): void => {
    if (standing === 'alone') return settle('go')
    later(PATIENCE_MS, giveUp)
    if (standing !== 'asks') return
    report({ type: 'ask', id, missed })
    missed = false
  }
  const end = (): void => settle('end')
  const wait = (ms: number): void => {
    later(ms, ask)
    beginWait()
  }
  // A call counts as this hook's only if it descends from here, and `wait` is called by the link.
  void waitHasBegun.then(() => (brief = $.clock.after(BRIEF_MS, () => void stopClock($, outcome).then(end, end))))

  waiting.set(id, news => {
    if (news === 'standing') ask()
    else if (news.type === 'wait') wait(news.ask_again_ms)
    else settle(news.type)
  })
  signal.addEventListener('abort', end)
  ask()
  return outcome.finally(() => {
    waiting.delete(id)
    timer?.cancel()
    brief?.cancel()
  })
}

function keyOf(e: TurnStepInput): string {
  return `${e.turnId} ${e.agentId} ${e.index}`
}

async function* endTurn($: EngineInterface, e: TurnStepInput, id: number, signal: AbortSignal, report: Reporter): AsyncGenerator<TurnStepChunk, TurnStepResult> {
  // First, since ending the turn aborts this hook, and that would pass for the user's Esc.
  await reportEnd($, id, false, signal, report)
  const unsent = { turnId: e.turnId, index: e.index, answer: '', toolUses: [], stopReason: null, usage: null }
  if (signal.aborted) return unsent
  if (e.agentId === undefined) {
    await $.turn.abort({ turnId: e.turnId }).catch(() => {})
    return unsent
  }
  yield { kind: 'text', index: 0, text: UNFINISHED }
  yield { kind: 'stop', stopReason: 'end_turn', usage: null }
  return { ...unsent, answer: UNFINISHED, stopReason: 'end_turn' }
}

export function holdSteps(on: On, report: Reporter, onSilence: () => void): void {
  on('turn.step', async function* ($, e, next) {
    if (standing === 'alone') return yield* next(e)
    const id = ++lastId
    let answered = false
    unreported.set(id, { turn: e.turnId, key: keyOf(e) })
    try {
      if ((await awaitAnswer($, id, next.signal, report, onSilence)) === 'end') return yield* endTurn($, e, id, next.signal, report)
      const result = yield* next(e)
      answered = result.stopReason !== null
      return result
    } finally {
      await reportEnd($, id, answered, next.signal, report)
    }
  }).catch(async function* ($, e, next) {
    // The client sends the request of a hook that has failed, or run out of time, unless this answers for it.
    const step = held.get(keyOf(e))
    return yield* step === undefined || next.called ? next(e) : endTurn($, e, step.id, next.signal, report)
  })
}
