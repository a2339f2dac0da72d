// What the bridges of both of OpenCode's lines do alike.
//
// A window can have many conversations, and each can have subagents. The one that was prompted last is followed.

import { Link, type Agent, type Prompter } from '../../linked/bridge/link.ts'
import { timeOf, type RequestError } from '../../linked/bridge/replies.ts'

/** What unpark has read from the command line. */
export type Options = { session?: string | null; latest?: boolean; model?: string | null; agent?: string | null }
export type Opened = { id: string; folder: string; promptedAt?: number }
export type Ending = { error: RequestError } | 'answered' | 'interrupted'

/** OpenCode may load a plugin's files again, and a second bridge would know nothing of the conversation. */
export function once<Bridge>(bridge: Bridge): Bridge {
  const known: Record<symbol, Bridge | undefined> = globalThis as never
  return (known[Symbol.for('unpark.bridge')] ??= bridge)
}

export class Turns {
  readonly link: Link
  id: string | undefined
  readonly #working = new Set<string>()
  /** A prompt has gone in, or work has begun, and no end has been told. */
  #isInTurn = false
  #isReady = false
  /** The permission prompts and the questions that are open. Any of them has the user's attention. */
  readonly #questions = new Map<string, string>()
  readonly #parents = new Map<string, string>()

  constructor(agent: Agent) {
    this.link = new Link(agent)
  }

  get isBusy(): boolean {
    return this.id !== undefined && this.isWorking(this.id)
  }

  isWorking(id: string): boolean {
    return this.#working.has(id)
  }

  /** The one that the command line names. A prompt may have overtaken it. */
  opened(conversation: Opened): void {
    if (this.id === undefined) this.#turnTo(conversation)
  }

  /** Until it is known which conversation is open, the agent is not idle. */
  ready(): void {
    this.#isReady = true
    this.#reportState()
  }

  created(id: string, parent: string | undefined): void {
    if (parent !== undefined) this.#parents.set(id, parent)
  }

  isSubagent(id: string): boolean {
    return this.#parents.has(id)
  }

  /** Whether it is the conversation that is followed, or works for that. */
  owns(id: string): boolean {
    const parent = this.#parents.get(id)
    return id === this.id || (parent !== undefined && this.owns(parent))
  }

  prompted(conversation: Opened, text: string, by: Prompter): void {
    if (conversation.id !== this.id) this.#turnTo(conversation)
    if (by === 'user') this.link.say({ type: 'prompted' })
    this.link.prompt(text, by)
    this.#isInTurn = true
  }

  began(id: string): void {
    this.#working.add(id)
    this.#isInTurn ||= id === this.id
    this.#reportState()
  }

  ended(id: string, ending: Ending): void {
    this.#working.delete(id)
    for (const [question, asker] of this.#questions) if (asker === id) this.#questions.delete(question)
    if (id === this.id && this.#isInTurn) {
      this.#isInTurn = false
      if (typeof ending === 'string') this.link.tell({ type: 'turn_end', interrupted: ending === 'interrupted' })
      else this.link.tell({ type: 'stop', ...ending.error })
    } else if (id !== this.id && typeof ending !== 'string') {
      if (this.owns(id)) this.link.tell({ type: 'stop', ...ending.error, subagent: true })
      else if (!this.isSubagent(id)) this.link.tell({ type: 'stop_elsewhere' })
    }
    this.#reportState()
  }

  rewound(id: string): void {
    if (id === this.id) this.link.tell({ type: 'rewound' })
  }

  asked(question: string, asker: string): void {
    this.#questions.set(question, asker)
    this.#reportState()
  }

  answered(question: string): void {
    this.#questions.delete(question)
    this.#reportState()
  }

  #turnTo({ id, folder, promptedAt }: Opened): void {
    ;[this.id, this.#isInTurn] = [id, this.#working.has(id)]
    this.link.set({ type: 'conversation', id, folder, prompted_at: timeOf(promptedAt) })
    this.#reportState()
  }

  #reportState(): void {
    const isAsking = [...this.#questions.values()].some(asker => this.owns(asker))
    if (this.#isReady) this.link.set({ type: 'state', state: isAsking ? 'asking' : this.isBusy ? 'busy' : 'idle' })
  }
}
