// What a provider's reply says of the plan, as the link carries it.

export type Window = { kind: string; used_percent: number; resets_at?: string }
export type Headers = Record<string, string>
export type RequestError = { message: string; status?: number; headers?: Headers; body?: string; windows?: Window[] }

/** A window of the ChatGPT plan, as a WebSocket's frame has it. */
type PlanWindow = { used_percent?: number; window_minutes?: number; reset_at?: number }
type Frame = {
  type?: string
  status?: number
  headers?: Headers
  rate_limits?: { primary?: PlanWindow; secondary?: PlanWindow }
}

const MAX_TEXT = 4000
const CLAUDE_WINDOWS = { '5h': 'five_hour', '7d': 'seven_day' }
const KINDS: Record<number, string> = { 300: 'five_hour', 10_080: 'seven_day' }

/** `undefined` for what is no time. */
export function timeOf(milliseconds: number | undefined): string | undefined {
  const isPlausible = milliseconds !== undefined && milliseconds > 0 && milliseconds < Date.UTC(9000)
  return isPlausible ? new Date(milliseconds).toISOString() : undefined
}

function windowOf(kind: string, percent: number, reset: number): Window[] {
  return Number.isFinite(percent) ? [{ kind, used_percent: percent, resets_at: timeOf(reset * 1000) }] : []
}

function planWindow(window: PlanWindow | undefined): Window[] {
  const minutes = window?.window_minutes
  if (!minutes) return []
  return windowOf(KINDS[minutes] ?? `${minutes}_minute`, Number(window.used_percent), Number(window.reset_at))
}

function windowsOf(headers: Headers): Window[] {
  const number = (name: string): number => Number.parseFloat(headers[name] ?? '')
  const claude = Object.entries(CLAUDE_WINDOWS).flatMap(([name, kind]) => {
    const prefix = `anthropic-ratelimit-unified-${name}`
    return windowOf(kind, Math.round(number(`${prefix}-utilization`) * 1000) / 10, number(`${prefix}-reset`))
  })
  const chatGpt = ['x-codex-primary', 'x-codex-secondary'].flatMap(prefix =>
    planWindow({
      used_percent: number(`${prefix}-used-percent`),
      window_minutes: number(`${prefix}-window-minutes`),
      reset_at: number(`${prefix}-reset-at`),
    }),
  )
  return [...claude, ...chatGpt]
}

/** All that has been seen of the reply to one request. */
export class Reply {
  windows: Window[] = []
  #status: number | undefined
  #headers: Headers = {}
  #body: string | undefined

  get isRefusal(): boolean {
    return this.#status !== undefined || this.#body !== undefined
  }

  /** No header is kept that could hold a secret. */
  head(status: number | undefined, headers: Headers = {}): this {
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), `${value}`] as const)
    this.windows = windowsOf(Object.fromEntries(named))
    this.#headers = Object.fromEntries(named.filter(([name]) => /^retry-after|ratelimit/.test(name)))
    this.#status = Number.isInteger(status) && Number(status) >= 400 && Number(status) < 600 ? status : undefined
    return this
  }

  /** An event of the reply's stream. Over a WebSocket, these stand in for the status and the headers. */
  frame(data: unknown): void {
    const frame: Frame = typeof data === 'object' && data !== null ? data : {}
    if (frame.rate_limits) this.windows = [frame.rate_limits.primary, frame.rate_limits.secondary].flatMap(planWindow)
    if (frame.type !== 'error' && frame.type !== 'response.failed') return
    if (frame.status !== undefined) this.head(frame.status, frame.headers)
    const { error, response } = frame as { error?: unknown; response?: { error?: unknown } }
    this.#body = JSON.stringify({ error: error ?? response?.error ?? { ...frame, headers: undefined } })
  }

  error(message: string, body = this.#body): RequestError {
    const [status, headers, windows] = [this.#status, this.#headers, this.windows]
    return { message: message.slice(0, MAX_TEXT), status, headers, body: body?.slice(0, MAX_TEXT), windows }
  }
}
