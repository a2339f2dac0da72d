// unpark's bridge: it tells its session what pi is doing, and does as that session says.
//
// pi loads it anew for each conversation, so each has a link of its own.

import type { ExtensionAPI, ExtensionContext, MessageEndEvent } from '@earendil-works/pi-coding-agent'

import { harmless, Link, type Prompter } from '../../linked/bridge/link.ts'
import { Reply, timeOf, type RequestError } from '../../linked/bridge/replies.ts'
import { Steps } from '../../linked/bridge/steps.ts'

type Message = MessageEndEvent['message']
type Content = Extract<Message, { role: 'user' | 'assistant' }>['content']

const THREAD = 'main'
/** pi does not say that it will retry. If it will not, it has settled by this time. */
const SETTLES_MS = 300

function textOf(content: Content): string {
  return typeof content === 'string' ? content : content.flatMap(part => (part.type === 'text' ? part.text : [])).join('\n')
}

class Bridge {
  readonly steps: Steps = new Steps(() => this.link)
  readonly link: Link
  readonly #pi: ExtensionAPI
  ctx: ExtensionContext
  dialogs = 0
  #reply = new Reply()
  /** Where the turn's own request is. pi makes others through the same events, to keep a cache warm. */
  request: 'none' | 'due' | 'asked' | 'out' = 'none'
  /** The text that was submitted last, until pi has taken it in. */
  #submitted: string | undefined
  #prompter: Prompter = 'user'
  /** The error that the turn ends in unless more follows, and the first of the entries that pi has made of it. */
  #error: RequestError | undefined
  #errorEntry: string | undefined
  #retry: NodeJS.Timeout | undefined
  /** The user has pressed a key since that error. */
  #mayHaveEscaped = false

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    ;[this.#pi, this.ctx] = [pi, ctx]
    const show = (text: string | null): void => this.ctx.ui.setStatus('unpark', text === null ? undefined : `unpark: ${text}`)
    this.link = new Link({ submit: async text => this.#submit(text), show, steps: this.steps })
  }

  start(): Promise<void> {
    const { sessionManager: session, cwd, ui } = this.ctx
    const prompt = session.getEntries().findLast(entry => entry.type === 'message' && entry.message.role === 'user')
    const promptedAt = timeOf(Date.parse(prompt?.timestamp ?? ''))
    this.link.set({ type: 'conversation', id: session.getSessionId(), folder: cwd, prompted_at: promptedAt })
    this.reportModel(this.ctx.model)
    this.reportState()
    this.reportDraft()
    ui.onTerminalInput(() => {
      this.#mayHaveEscaped = true
      // The box has the key only after its listeners.
      return void setImmediate(harmless(() => this.reportDraft()))
    })
    return this.link.open()
  }

  reportModel(model: ExtensionContext['model']): void {
    if (model !== undefined) this.link.set({ type: 'model', provider: model.provider, name: model.id })
  }

  reportState(isBusy = !this.ctx.isIdle()): void {
    const [waiting, free] = isBusy ? (['asking', 'busy'] as const) : (['dialog', 'idle'] as const)
    this.link.set({ type: 'state', state: this.dialogs > 0 ? waiting : free })
  }

  reportDraft(): void {
    this.link.set({ type: 'draft', present: this.ctx.ui.getEditorText() !== '' })
  }

  #submit(text: string): boolean {
    if (!this.ctx.isIdle()) return false
    this.#submitted = text
    this.#pi.sendUserMessage(text)
    return true
  }

  input(text: string, isFromExtension: boolean): void {
    const isOurs = isFromExtension && text === this.#submitted
    this.#prompter = isOurs ? 'unpark' : isFromExtension ? 'agent' : 'user'
    if (isOurs) this.#submitted = undefined
    if (!isFromExtension) this.link.say({ type: 'prompted' })
  }

  get reply(): Reply | undefined {
    return this.request === 'out' ? this.#reply : undefined
  }

  async beforeRequest(): Promise<void> {
    if (this.request !== 'due') return
    this.request = 'asked'
    this.stopWaiting()
    this.steps.end(THREAD, 'failed', this.#reply.windows)
    this.#reply = new Reply()
    const abort = (): void => this.steps.end(THREAD, 'aborted', [])
    const { signal } = this.ctx
    signal?.addEventListener('abort', abort)
    const outcome = await this.steps.ask(THREAD)
    signal?.removeEventListener('abort', abort)
    this.request = 'out'
    if (outcome === 'end') this.ctx.abort()
    if (outcome === 'go' && this.#error) this.link.tell({ type: 'retry', ...this.#error, next_at: timeOf(Date.now()) })
  }

  messageEnded(message: Message): void {
    if (message.role === 'user') {
      this.#error = this.#errorEntry = undefined
      this.link.prompt(textOf(message.content), this.#prompter)
      this.reportDraft()
    }
    if (message.role === 'toolResult') this.link.tell({ type: 'tool_result' })
    if (message.role !== 'assistant') return
    this.request = 'none'
    const how = message.stopReason === 'error' ? 'failed' : message.stopReason === 'aborted' ? 'aborted' : 'answered'
    this.steps.end(THREAD, how, this.#reply.windows)
    if (how === 'failed') {
      const error = (this.#error = this.#reply.error(message.errorMessage ?? ''))
      this.#mayHaveEscaped = false
      this.#retry = setTimeout(() => this.link.tell({ type: 'retry', ...error }), SETTLES_MS)
    } else if (how === 'answered') {
      this.#error = this.#errorEntry = undefined
      this.link.answer(textOf(message.content), message.stopReason === 'toolUse')
    }
  }

  entryMade(id: string): void {
    if (this.#error) this.#errorEntry ??= id
  }

  /** It is what failed, if the prompt that called for it was too long. */
  compactionFailed(message: string | undefined): void {
    if (this.#error && message !== undefined) this.#error = this.#reply.error(message)
    this.#mayHaveEscaped = false
  }

  stopWaiting(): void {
    clearTimeout(this.#retry)
  }

  settled(saysAborted: boolean): void {
    this.stopWaiting()
    // An Esc that cancels a retry is no abort to pi. Before a retry, though, it takes the error out of the context.
    const wasToRetry = this.#error !== undefined && this.ctx.sessionManager.getLeafEntry()?.type === 'context_edit'
    const aborted = saysAborted || (wasToRetry && this.#mayHaveEscaped)
    this.steps.end(THREAD, aborted ? 'aborted' : 'failed', [])
    if (this.#error && !aborted) this.link.tell({ type: 'stop', ...this.#error, id: this.#errorEntry })
    else this.link.tell({ type: 'turn_end', interrupted: aborted })
    this.#error = this.#errorEntry = undefined
    this.reportState(false)
    this.reportDraft()
  }
}

export function register(pi: ExtensionAPI): void {
  let bridge: Bridge | undefined
  pi.on('session_start', (_, ctx) => {
    bridge?.link.close()
    bridge = new Bridge(pi, ctx)
    return bridge.start()
  })
  // A turn that is cut short from here on has died, and was not interrupted by the user.
  pi.on('session_shutdown', () => {
    bridge?.stopWaiting()
    bridge?.link.close()
    bridge = undefined
  })
  pi.on('model_select', event => bridge?.reportModel(event.model))
  pi.on('input', event => void bridge?.input(event.text, event.source === 'extension'))
  pi.on('agent_start', () => bridge?.reportState(true))
  pi.on('turn_start', () => void (bridge && (bridge.request = 'due')))
  // It would spend what the hold is there to save.
  pi.on('cache_warming_decision', () => (bridge?.request === 'asked' ? { action: 'stop' } : undefined))
  pi.on('before_provider_request', () => bridge?.beforeRequest())
  pi.on('after_provider_response', event => void bridge?.reply?.head(event.status, event.headers))
  pi.on('provider_stream_event', event => bridge?.reply?.frame(event.data))
  pi.on('message_end', event => void bridge?.messageEnded(event.message))
  pi.on('turn_end', event => void bridge?.entryMade(event.messageEntryId))
  pi.on('session_tree', () => bridge?.link.tell({ type: 'rewound' }))
  pi.on('agent_settled', event => bridge?.settled(event.aborted))

  const countDialog = (change: number): void => {
    if (bridge !== undefined) bridge.dialogs = Math.max(0, bridge.dialogs + change)
    bridge?.reportState()
  }
  pi.on('ui_prompt_start', () => countDialog(1))
  pi.on('ui_prompt_end', () => countDialog(-1))

  // It counts as idle only once these events have been handled.
  const compacted = (): void => void setImmediate(harmless(() => bridge?.reportState()))
  pi.on('session_before_compact', () => {
    bridge?.stopWaiting()
    bridge?.reportState(true)
  })
  pi.on('session_compact', compacted)
  pi.on('session_compact_failed', event => {
    bridge?.compactionFailed(event.errorMessage)
    compacted()
  })
}
