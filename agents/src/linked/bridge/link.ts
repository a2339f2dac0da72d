// A bridge's end of the link, for an agent that runs its plugins on Node or Bun. `docs/agents.md` has the protocol.
//
// It decides nothing, reports no draft's text, and lets no error of its own reach the agent.

import { spawn, type ChildProcess, type ChildProcessByStdio } from 'node:child_process'
import type { Socket } from 'node:net'
import { createInterface } from 'node:readline'
import type { Readable, Writable } from 'node:stream'

import type { RequestError, Window } from './replies.ts'

export type State = 'idle' | 'busy' | 'dialog' | 'asking'
export type Prompter = 'user' | 'unpark' | 'agent'

/** What holds until it is said again, and so is repeated on a new link, in this order. */
type Standing =
  | { type: 'conversation'; id: string; folder?: string; prompted_at?: string }
  | { type: 'model'; provider: string; name: string }
  | { type: 'draft'; present: boolean }
  | { type: 'state'; state: State }

/** What has happened, and so is kept for a link that comes back. */
type Happening =
  | { type: 'prompt'; text: string; by: Prompter }
  | { type: 'text'; text: string }
  | { type: 'answer'; calls_tool: boolean }
  | { type: 'tool_result' }
  | ({ type: 'retry'; next_at?: string } & RequestError)
  | ({ type: 'stop'; id?: string; subagent?: boolean } & RequestError)
  | { type: 'stop_elsewhere' | 'rewound' }
  | { type: 'turn_end'; interrupted: boolean }

/** What is of use only to the session that is there now. */
type Remark =
  | { type: 'hello'; version: number; can: Record<string, boolean> }
  | { type: 'pong' }
  | { type: 'refused'; id: number }
  | { type: 'prompted' }
  | { type: 'ask'; id: number; missed: boolean }
  | { type: 'stepped'; id: number; answered: boolean; aborted: boolean; windows: Window[] }

export type Order =
  | { type: 'welcome' | 'ping' | 'bye' }
  | { type: 'submit'; id: number; text: string; conversation?: string }
  | { type: 'show'; text: string | null }
  | { type: 'go' | 'end'; id: number }
  | { type: 'wait'; id: number; ask_again_ms: number }

export type Agent = {
  /** Starts a turn, in the conversation that the session has, if any. False if the text has not gone in, and never will. */
  submit: (text: string, conversation: string | undefined) => Promise<boolean>
  show?: (text: string | null) => void
  /** Hears each order, and `undefined` when the link has gone. */
  steps?: { hear: (order: Order | undefined) => void }
}

const VERSION = 1
const STANDING_ORDER = ['conversation', 'model', 'draft', 'state'] as const
/** The waits before a link that broke is opened again. After the last, only a new prompt opens one. */
const RETRY_MS = [200, 1000, 5000]
const LASTING_MS = 60_000
const OPENS_MS = 5000
const MAX_KEPT = 500
/** A line may be 64 KiB, and a character takes six bytes at most. */
const PIECE = 8000
/** Only an answer's end is passed on to a caller, and a prompt's start says whose it is. */
const MAX_ANSWER = 64 * PIECE
const PROMPT_START = 100

export function ignore(): void {}

/** For a hook, whose error would fail the user's prompt. */
export function harmless<Given extends unknown[]>(hook: (...given: Given) => unknown): (...given: Given) => Promise<void> {
  return (...given) => new Promise(settle => settle(hook(...given))).then(ignore, ignore)
}

function start(): ChildProcessByStdio<Writable, Readable, null> | undefined {
  try {
    const child = spawn(process.env.UNPARK_PROGRAM ?? '', ['bridge'], { stdio: ['pipe', 'pipe', 'ignore'] }).on('error', ignore)
    return child.pid === undefined ? undefined : child
  } catch {
    return undefined
  }
}

export class Link {
  readonly #agent: Agent
  readonly #standing = new Map<Standing['type'], Standing>()
  #kept: Happening[] = []
  #child: ChildProcess | undefined
  #retry: NodeJS.Timeout | undefined
  #isWelcome = false
  #isClosed = false
  #opening = Promise.resolve()

  constructor(agent: Agent) {
    this.#agent = agent
  }

  get isWelcome(): boolean {
    return this.#isWelcome
  }

  /** Whether a session may yet answer. */
  get isHopeful(): boolean {
    return this.#child !== undefined || this.#retry !== undefined
  }

  /** Settles once the session is there, or is not to be had. */
  open(): Promise<void> {
    if (!this.isHopeful && !this.#isClosed) this.#connect(0)
    return this.#opening
  }

  close(): void {
    this.#isClosed = true
    clearTimeout(this.#retry)
    this.#child?.stdin?.end()
    this.#lose()
  }

  set(fact: Standing): void {
    if (JSON.stringify(this.#standing.get(fact.type)) === JSON.stringify(fact)) return
    this.#standing.set(fact.type, fact)
    if (this.#isWelcome) this.say(fact)
    else if (fact.type === 'conversation') this.#kept = []
  }

  tell(fact: Happening): void {
    if (this.#isWelcome) this.say(fact)
    else this.#kept = [...this.#kept.slice(-MAX_KEPT), fact]
  }

  prompt(text: string, by: Prompter): void {
    void this.open()
    // A session that has been told to leave the agent alone has heard nothing meanwhile.
    const conversation = this.#standing.get('conversation')
    if (conversation !== undefined && this.#isWelcome) this.say(conversation)
    this.tell({ type: 'prompt', text: text.slice(0, PROMPT_START), by })
  }

  answer(text: string, callsTool: boolean): void {
    const characters = Array.from(text.slice(-MAX_ANSWER))
    for (let at = 0; at < characters.length; at += PIECE) {
      this.tell({ type: 'text', text: characters.slice(at, at + PIECE).join('') })
    }
    this.tell({ type: 'answer', calls_tool: callsTool })
  }

  say(line: Standing | Happening | Remark): void {
    // Half of a surrogate pair is no text, and would have the link cut.
    const json = JSON.stringify(line, (_, value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value))
    this.#child?.stdin?.write(`${json}\n`)
  }

  #connect(tries: number): void {
    const [child, began] = [start(), Date.now()]
    ;[this.#child, this.#retry] = [child, undefined]
    if (child === undefined) return
    let isDismissed = false
    this.#opening = new Promise(settle => {
      const patience = setTimeout(settle, OPENS_MS)
      const opened = (): void => settle(clearTimeout(patience))
      const closed = (): void => {
        opened()
        if (this.#child !== child) return
        this.#lose()
        const used = Date.now() - began > LASTING_MS ? 0 : tries
        const wait = isDismissed ? undefined : RETRY_MS[used]
        if (wait !== undefined) this.#retry = setTimeout(() => this.#connect(used + 1), wait).unref()
        this.#agent.steps?.hear(undefined)
      }
      child.on('close', harmless(closed))
      child.stdin.on('error', ignore)
      createInterface(child.stdout).on('line', line => {
        if (this.#child !== child) return
        try {
          const order: Order = JSON.parse(line)
          isDismissed ||= order.type === 'bye'
          this.#obey(order)
          if (order.type === 'welcome') opened()
        } catch {
          child.kill()
        }
      })
    })
    // The link must not keep a run alive that is over.
    for (const handle of [child, child.stdin, child.stdout] as Partial<Pick<Socket, 'unref'>>[]) handle.unref?.()
    const { show, steps } = this.#agent
    const can = { turns: true, report: true, submit: true, show: show !== undefined, hold: steps !== undefined }
    this.say({ type: 'hello', version: VERSION, can })
  }

  #lose(): void {
    if (this.#isWelcome && !this.#isClosed) this.#agent.show?.(null)
    ;[this.#child, this.#retry, this.#isWelcome] = [undefined, undefined, false]
  }

  #obey(order: Order): void {
    if (order.type === 'welcome') this.#catchUp()
    if (order.type === 'ping') this.say({ type: 'pong' })
    if (order.type === 'show') this.#agent.show?.(order.text)
    if (order.type === 'submit') void this.#submit(order.id, order.text, order.conversation)
    this.#agent.steps?.hear(order)
  }

  #catchUp(): void {
    this.#isWelcome = true
    const [conversation, ...others] = STANDING_ORDER.map(type => this.#standing.get(type))
    for (const fact of [conversation, ...this.#kept.splice(0), ...others]) if (fact !== undefined) this.say(fact)
  }

  async #submit(id: number, text: string, conversation: string | undefined): Promise<void> {
    if (!(await this.#agent.submit(text, conversation).catch(() => false))) this.say({ type: 'refused', id })
  }
}
