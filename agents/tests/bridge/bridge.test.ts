// Runs the bridge in Claude Code's own engine, with the hooks below in place of the client and of unpark.

import { expect, mock, test } from 'claude-code/testing'

const CONTINUATION = { text: 'Your claude.ai usage limit has reset.', origin: { kind: 'auto-continuation' }, wait: false }

async function start($, on, { env = {}, refuses = false } = {}) {
  const world = { links: 0, said: [], shown: [], entered: [], clock: mock.clock(on) }
  let answerRead
  mock.env(on, env)
  on('session.start', (_, e) => ({ cwd: e.cwd }))
  on('turn.start', (_, e) => ({ turnId: e.turnId }))
  on('turn.complete', () => ({ text: '' }))
  on('session.usage', () => ({ value: { rateLimits: [{ kind: 'five_hour', percentUsed: 40 }] } }))
  on('prompt.read', () => ({ value: { text: 'a private thought', cursor: 0 } }))
  on('ui.status', (_, e) => ({ value: void world.shown.push(e.text) }))
  on('prompt.submit', (_, e) => (refuses ? { drop: 'no' } : (world.entered.push(e.text), { text: e.text })))
  on('prompt.edit', (_, e) => ({ text: e.text + e.inputText, cursor: 0 }))
  on('prompt.change', (_, e) => ({ text: e.text }))
  on('session.state', (_, e) => ({ status: e.status }))
  on('http.fetch', () => ({ value: world.response }))
  on('process.open', () => ({ value: { token: `link-${++world.links}` } }))
  on('process.send', (_, e) => ({ value: void world.said.push(JSON.parse(e.text)) }))
  on('process.close', () => ({ value: undefined }))
  on('process.read', () => new Promise(resolve => (answerRead = value => resolve({ value }))))
  world.gives = async piece => (answerRead(piece), world.clock.settle())
  world.order = order => world.gives({ stream: 'stdout', text: `${JSON.stringify(order)}\n` })
  world.breaks = () => world.gives({ exit: { code: 1 } })
  await $.session.start({ cwd: '/', surface: 'terminal', isInteractive: true })
  await world.clock.settle()
  return world
}

test('it shakes hands, and says that there is a draft but not what it is', async ($, on) => {
  const world = await start($, on)
  await world.order({ type: 'welcome', version: 1 })
  await world.order({ type: 'ping' })
  expect(world.said).toEqual([
    { type: 'hello', version: 1, can: { submit: true, silence: true, show: true, report: true, hold: true } },
    { type: 'windows', windows: [{ kind: 'five_hour', used_percent: 40 }] },
    { type: 'draft', present: true },
    { type: 'pong' },
  ])
})

test('an order may come in pieces, and one that it does not know is passed over', async ($, on) => {
  const world = await start($, on)
  await world.gives({ stream: 'stdout', text: '{"type":"dance"}\n{"type":"submit","id":1,' })
  await world.gives({ stream: 'stdout', text: '"text":"go on"}\n' })
  expect(world.entered).toEqual(['go on'])
})

test('a text that the client drops is reported', async ($, on) => {
  const world = await start($, on, { refuses: true })
  await world.order({ type: 'submit', id: 7, text: 'go on' })
  expect(world.said.at(-1)).toEqual({ type: 'refused', id: 7 })
})

test("a text replaces the client's own continuation, unless its turn fails", async ($, on) => {
  const world = await start($, on)
  await world.order({ type: 'submit', id: 1, text: 'first' })
  await $.prompt.submit(CONTINUATION)
  expect(world.entered).toEqual(['first'])

  await world.order({ type: 'submit', id: 2, text: 'second' })
  await $.turn.complete({ reason: 'error', answer: '', durationMs: 1, isAborted: false, turnId: 't' })
  await $.prompt.submit(CONTINUATION)
  expect(world.entered).toEqual(['first', 'second', CONTINUATION.text])
})

test("it drops one continuation of the client's when told to, also after a text that was refused", async ($, on) => {
  const world = await start($, on, { refuses: true })
  await world.order({ type: 'silence' })
  await world.order({ type: 'submit', id: 1, text: 'go on' })
  expect((await $.prompt.submit(CONTINUATION)).drop).toContain('cancelled, paused')
  expect((await $.prompt.submit(CONTINUATION)).drop).toBe('no')
})

test("that order outlasts a turn that fails, and ends at the user's prompt", async ($, on) => {
  const world = await start($, on)
  await world.order({ type: 'silence' })
  await $.turn.complete({ reason: 'error', answer: '', durationMs: 1, isAborted: false, turnId: 't' })
  await $.prompt.submit(CONTINUATION)
  await world.order({ type: 'silence' })
  await $.prompt.submit({ text: 'mine', origin: { kind: 'composer' }, wait: false })
  await $.prompt.submit(CONTINUATION)
  expect(world.entered).toEqual(['mine', CONTINUATION.text])
})

test('a link that breaks takes its promise off the screen, and is tried three times and then at each turn', async ($, on) => {
  const world = await start($, on)
  await world.order({ type: 'show', text: 'parked' })
  const breaksAndRests = async () => (await world.breaks(), world.clock.advance(10_000))
  await breaksAndRests().then(breaksAndRests).then(breaksAndRests).then(breaksAndRests)
  expect(world.links).toBe(4)
  expect(world.shown.at(-1)).toContain('the link to unpark is broken')

  await $.turn.start({ text: 'go', turnId: 't' })
  await world.clock.settle()
  expect(world.links).toBe(5)
  expect(world.shown.at(-1)).toBe(undefined)
})

test('a link that is ended on purpose is not opened again by itself', async ($, on) => {
  const world = await start($, on)
  await world.order({ type: 'bye' })
  await world.clock.advance(60_000)
  expect(world.links).toBe(1)
})

test('it reports edits and states, and nothing of their text', async ($, on) => {
  const world = await start($, on)
  await $.prompt.edit({ origin: { kind: 'composer' }, text: '', cursor: 0, start: 0, end: 0, inputText: 'secret' })
  await $.prompt.change({ origin: { kind: 'clear' }, text: '', cursor: 0 })
  await $.session.state({ status: 'waiting', waitingFor: 'dialog open' })
  await $.session.state({ status: 'waiting', waitingFor: 'sandbox request' })
  await world.clock.settle()
  expect(world.said.slice(1)).toEqual([
    { type: 'typing' },
    { type: 'draft', present: true },
    { type: 'draft', present: false },
    { type: 'state', state: 'dialog' },
    { type: 'state', state: 'asking' },
  ])
})

// Only a plugin can make a request here.
const REQUESTER = {
  name: 'requester',
  register(on) {
    on('turn.start', async ($, e, next) => (await $.http.fetch('http://127.0.0.1:9/v1/messages?beta=true'), next(e)))
  },
}

test('under the watchdog, a retry is reported only if a limit caused it', { plugins: [REQUESTER] }, async ($, on) => {
  const world = await start($, on, { env: { CLAUDE_CODE_RETRY_WATCHDOG: '1' } })
  const headers = { 'anthropic-ratelimit-unified-status': 'rejected', 'anthropic-ratelimit-unified-reset': '1798236028' }
  const retriesAfter = async status => {
    world.response = { status, ok: false, headers, text: '' }
    await $.turn.start({ text: 'go', turnId: 't' })
    const message = { type: 'system', name: 'api_error', content: [] }
    await $.session.append({ message, door: 'notice', origin: { kind: 'engine' }, uuid: `row-${status}` })
    await world.clock.settle()
  }
  await retriesAfter(429)
  await retriesAfter(529)
  expect(world.said.slice(1)).toEqual([{ type: 'retrying', resets_at: '2026-12-25T22:00:28.000Z' }])
})
