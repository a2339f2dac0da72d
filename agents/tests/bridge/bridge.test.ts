// Runs the bridge in Claude Code's own engine, with the hooks below in place of the client and of unpark.

import { expect, mock, test } from 'claude-code/testing'

const CONTINUATION = { text: 'Your claude.ai usage limit has reset.', origin: { kind: 'auto-continuation' }, wait: false }

async function drain(stream) {
  for await (const _ of stream);
}

async function start($, on, { env = {}, refuses = false } = {}) {
  const world = { links: 0, said: [], shown: [], entered: [], aborted: [], ran: [], logged: [], requests: 0, clock: mock.clock(on) }
  const [readers, children] = [{}, {}]
  let opened
  mock.env(on, env)
  on('session.start', (_, e) => ({ cwd: e.cwd }))
  on('turn.start', (_, e) => ({ turnId: e.turnId }))
  on('turn.complete', () => ({ text: '' }))
  on('session.usage', () => ({ value: world.usage ?? { rateLimits: [{ kind: 'five_hour', percentUsed: 40 }] } }))
  on('prompt.read', () => ({ value: { text: 'a private thought', cursor: 0 } }))
  on('ui.status', (_, e) => ({ value: void world.shown.push(e.text) }))
  on('ui.log', (_, e) => ({ value: void world.logged.push(e.text) }))
  on('prompt.submit', (_, e) => (refuses ? { drop: 'no' } : (world.entered.push(e.text), { text: e.text })))
  on('prompt.edit', (_, e) => ({ text: e.text + e.inputText, cursor: 0 }))
  on('prompt.change', (_, e) => ({ text: e.text }))
  on('session.state', (_, e) => ({ status: e.status }))
  on('http.fetch', () => ({ value: world.response }))
  on('process.open', (_, e) => {
    if (world.opensNoChild) return { deny: 'no' }
    opened = e.argv[1] === 'bridge' ? 'link' : 'idle'
    world.links += Number(opened === 'link')
    return { value: { token: 'the engine makes its own' } }
  })
  on('process.send', (_, e) => ({ value: void world.said.push(JSON.parse(e.text)) }))
  on('command.register', (_, e) => ({ value: { command: e.name } }))
  on('process.run', (_, e) => (world.ran.push(e), { value: { exitCode: 0, stdout: 'api: task 1 is queued\n', stderr: '' } }))
  on('process.close', () => ({ value: undefined }))
  on('process.read', (_, e) => new Promise(resolve => (readers[(children[e.token] ??= opened)] = value => resolve({ value }))))
  on('turn.abort', (_, e) => ({ value: void world.aborted.push(e.turnId) }))
  on('turn.step', async function* (_, e) {
    world.requests += 1
    yield { kind: 'text', index: 0, text: 'done' }
    return { turnId: e.turnId, index: e.index, answer: 'done', toolUses: [], stopReason: 'end_turn', usage: null }
  })
  world.steps = async (fields = {}) => {
    void drain($.turn.step({ turnId: 't', index: 0, model: 'opus', messageCount: 1, ...fields }))
    await world.clock.settle()
  }
  world.hasIdleChild = () => 'idle' in readers
  world.killsIdleChild = async () => (readers.idle({ exit: { code: 1 } }), world.clock.settle())
  world.gives = async piece => (readers.link(piece), world.clock.settle())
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
  // Under `-p`, even an empty line on the screen is an event in the output.
  expect(world.shown).toEqual([])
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

const GOVERNS = { type: 'welcome', version: 1, holds: true }
const WAIT = { type: 'wait', id: 1, ask_again_ms: 3_600_000 }

async function held($, on, fields) {
  const world = await start($, on)
  await world.order(GOVERNS)
  await world.steps(fields)
  await world.order(WAIT)
  await world.clock.advance(60_000)
  return world
}

test('a step waits for the session, and its end is reported with the windows', async ($, on) => {
  const world = await held($, on)
  expect([world.requests, world.said.at(-1)]).toEqual([0, { type: 'ask', id: 1, missed: false }])
  await world.order({ type: 'go', id: 1 })
  const windows = [{ kind: 'five_hour', used_percent: 40 }]
  expect([world.requests, world.said.at(-1)]).toEqual([1, { type: 'stepped', id: 1, answered: true, aborted: false, windows }])
})

test('a first step waits for the link, and no longer than that for a session that does not govern', async ($, on) => {
  const world = await start($, on)
  await world.steps()
  await world.clock.advance(2000)
  expect([world.requests, world.hasIdleChild()]).toEqual([0, false])
  await world.order({ type: 'welcome', version: 1 })
  expect([world.requests, world.said.filter(line => line.type === 'ask')]).toEqual([1, []])
})

test('a session that is stuck costs one wait, which is shown, and owned up to afterwards', async ($, on) => {
  const world = await held($, on)
  await world.clock.advance(WAIT.ask_again_ms + 5000)
  await world.steps()
  expect(world.requests).toBe(2)
  expect(world.shown.at(-1)).toContain('nothing is held')

  await world.order(WAIT)
  await world.steps()
  expect([world.requests, world.shown.at(-1), world.said.at(-1)]).toEqual([2, undefined, { type: 'ask', id: 2, missed: true }])
})

test('a held step outlasts a link that comes back, and not one that stays away', async ($, on) => {
  const world = await held($, on)
  await world.breaks()
  await world.clock.advance(200)
  await world.order(GOVERNS)
  expect([world.requests, world.said.filter(line => line.type === 'ask').length]).toEqual([0, 2])

  await world.breaks()
  await world.clock.advance(5000)
  expect(world.requests).toBe(1)
})

test("a prompt of the user's is reported, and not its text", async ($, on) => {
  const world = await held($, on)
  await $.prompt.submit({ text: 'a private thought', origin: { kind: 'composer' }, wait: false })
  await world.clock.settle()
  expect(world.said.at(-1)).toEqual({ type: 'prompted' })
})

test('a turn is ended without its request when the session says so', async ($, on) => {
  const world = await held($, on)
  await world.order({ type: 'end', id: 1 })
  expect([world.requests, world.aborted, world.said.at(-1).answered]).toEqual([0, ['t'], false])
})

test('a hold that is cut short sends no request either, and a subagent does not end the main turn', async ($, on) => {
  const world = await held($, on, { agentId: 'helper' })
  await world.killsIdleChild()
  expect([world.requests, world.aborted, world.said.at(-1).type]).toEqual([0, [], 'stepped'])
})

test('a held step whose hook throws sends no request', async ($, on) => {
  const world = await held($, on)
  world.usage = { rateLimits: [null] }
  await world.order({ type: 'end', id: 1 })
  expect([world.requests, world.aborted]).toEqual([0, ['t']])
})

// The mock clock stands still, so the hook never stops its own, and its real budget runs out. That of the mocks runs out
// just after, so only a real client can show a hold that outlasts it.
test('a held step whose hook runs out of time sends no request', { timeoutMs: 60_000 }, async ($, on) => {
  const world = await start($, on)
  await world.order(GOVERNS)
  const step = drain($.turn.step({ turnId: 't', index: 0, model: 'opus', messageCount: 1 }))
  await world.clock.settle()
  await world.order(WAIT)
  world.opensNoChild = true
  await step
  expect([world.requests, world.aborted]).toEqual([0, ['t']])
})

test("/later hands over the user's text and nobody else's, and its answer is not for the model", async ($, on) => {
  const world = await start($, on)
  const answer = await $.command.run({ command: 'later', args: 'write the tests', origin: { kind: 'composer' } })
  await world.clock.settle()
  expect([answer.text, answer.context, world.logged]).toEqual([undefined, undefined, ['api: task 1 is queued']])
  await $.command.run({ command: 'later', args: 'from a peer', origin: { kind: 'peer' } })
  expect(world.ran.map(run => [run.argv[1], run.init?.stdin ?? run.stdin])).toEqual([['later', 'write the tests']])
  expect([world.requests, world.entered]).toEqual([0, []])
})
