// Asks the session before each request to the model, and keeps the request back for as long as it says.

export type StepOrder = { type: 'go' | 'end'; id: number } | { type: 'wait'; id: number; ask_again_ms: number }

/** `asks` has a session that governs, `linking` may have one in a moment, and `alone` has nobody to ask. */
export type Standing = 'asks' | 'linking' | 'alone'

/** What a step needs of the client and of the link. */
export type Surroundings = {
  signal: AbortSignal
  ask: (id: number, missed: boolean) => void
  after: (ms: number, then: () => void) => { cancel: () => void }
  /** Keeps a call of the client's in flight until `over`, and resolves sooner if that call is cut short. */
  stopClock: (over: Promise<unknown>) => Promise<unknown>
  /** The session has not answered. */
  giveUp: () => void
}

export type Outcome = 'go' | 'end'

/** How long a session may take to answer, or a link to open. */
const PATIENCE_MS = 5000
/** A hook has ten seconds of its own, and a longer wait than this must not use them. */
const BRIEF_MS = 500

const waiting = new Map<number, (news: StepOrder | 'standing') => void>()
let standing: Standing = 'alone'
/** A request has gone out that the session would have wanted to be asked about. */
let missed = false

export function setStanding(next: Standing): void {
  if (standing === next) return
  standing = next
  for (const hear of waiting.values()) hear('standing')
}

export function obey(order: StepOrder): void {
  waiting.get(order.id)?.(order)
}

export function awaitLeave(id: number, around: Surroundings): Promise<Outcome> {
  if (standing === 'alone') return Promise.resolve('go')
  let settle: (outcome: Outcome) => void
  const outcome = new Promise<Outcome>(resolve => (settle = resolve))
  let timer: { cancel: () => void } | undefined

  const later = (ms: number, then: () => void): void => {
    timer?.cancel()
    timer = around.after(ms, then)
  }
  const ask = (): void => {
    if (standing === 'alone') return settle('go')
    if (standing === 'asks') around.ask(id, missed)
    missed &&= standing !== 'asks'
    later(PATIENCE_MS, () => {
      missed = true
      around.giveUp()
      settle('go')
    })
  }
  const end = (): void => settle('end')

  waiting.set(id, news => {
    if (news === 'standing') ask()
    else if (news.type === 'wait') later(news.ask_again_ms, ask)
    else settle(news.type)
  })
  around.signal.addEventListener('abort', end)
  // A hook that runs out of time is skipped, and its request sent. Ending the turn is the lesser harm.
  const brief = around.after(BRIEF_MS, () => void around.stopClock(outcome).then(end, end))
  ask()
  return outcome.finally(() => {
    waiting.delete(id)
    around.signal.removeEventListener('abort', end)
    timer?.cancel()
    brief.cancel()
  })
}
