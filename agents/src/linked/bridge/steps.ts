// Asks the session before each request to the model, and keeps the request back for as long as it says.

import type { Link, Order } from './link.ts'
import type { Window } from './replies.ts'

/** `end` is the session's word, and `aborted` the agent's. */
export type Outcome = 'go' | 'end' | 'aborted'
type Waiting = { settle: (outcome: Outcome) => void; timer?: NodeJS.Timeout }

/** How long a session may take to answer, or a link to come back. */
const PATIENCE_MS = 5000

export class Steps {
  readonly #link: () => Link
  readonly #waiting = new Map<number, Waiting>()
  /** By what the agent calls a thread, the step whose end the session has yet to hear of. */
  readonly #open = new Map<string, number>()
  #lastId = 0
  /** A request has gone out that the session would have wanted to be asked about. */
  #missed = false
  /** It has failed to answer, and is not waited for again until it speaks. */
  #isStuck = false

  constructor(link: () => Link) {
    this.#link = link
  }

  async ask(thread: string): Promise<Outcome> {
    const id = ++this.#lastId
    this.#open.set(thread, id)
    const outcome = await new Promise<Outcome>(settle => {
      this.#waiting.set(id, { settle })
      this.#ask(id)
    })
    clearTimeout(this.#waiting.get(id)?.timer)
    this.#waiting.delete(id)
    // Before the turn is ended, which would pass for the user's Esc.
    if (outcome === 'end') this.end(thread, 'failed', [])
    return outcome
  }

  end(thread: string, how: 'answered' | 'failed' | 'aborted', windows: Window[]): void {
    const id = this.#open.get(thread)
    // Word of an earlier request's end may come late.
    if (id === undefined || (this.#waiting.has(id) && how !== 'aborted')) return
    this.#open.delete(thread)
    this.#waiting.get(id)?.settle('aborted')
    this.#link().say({ type: 'stepped', id, answered: how === 'answered', aborted: how === 'aborted', windows })
  }

  hear(order: Order | undefined): void {
    this.#isStuck &&= order === undefined
    if (order === undefined || order.type === 'welcome') for (const id of this.#waiting.keys()) this.#ask(id)
    else if (order.type === 'wait') this.#later(order.id, order.ask_again_ms, () => this.#ask(order.id))
    else if (order.type === 'go' || order.type === 'end') this.#waiting.get(order.id)?.settle(order.type)
  }

  #ask(id: number): void {
    const link = this.#link()
    if (this.#isStuck || !link.isHopeful) return this.#waiting.get(id)?.settle('go')
    this.#later(id, PATIENCE_MS, () => {
      this.#missed = this.#isStuck = true
      this.#ask(id)
    })
    if (!link.isWelcome) return
    link.say({ type: 'ask', id, missed: this.#missed })
    this.#missed = false
  }

  #later(id: number, ms: number, then: () => void): void {
    const step = this.#waiting.get(id)
    clearTimeout(step?.timer)
    if (step !== undefined) step.timer = setTimeout(then, ms)
  }
}
