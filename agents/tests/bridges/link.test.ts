import assert from 'node:assert/strict'
import { test } from 'node:test'

import { Link } from '../../src/linked/bridge/link.ts'
import { Reply } from '../../src/linked/bridge/replies.ts'
import { Steps } from '../../src/linked/bridge/steps.ts'
import { brief, session } from './session.ts'

async function linked(t, submit = async () => true) {
  const unpark = await session(t)
  const steps = new Steps(() => link)
  const link = new Link({ submit, steps })
  link.set({ type: 'state', state: 'idle' })
  link.set({ type: 'conversation', id: 'one' })
  await link.open()
  assert.equal(brief(await unpark.said()), 'hello conversation idle')
  return { unpark, link, steps }
}

test('what happens while the link is broken is told on the next one', async t => {
  const { unpark, link, steps } = await linked(t)
  const lost = new Promise(settle => t.mock.method(steps, 'hear', settle))
  unpark.breakLink()
  await lost
  link.tell({ type: 'stop', message: 'no' })
  assert.equal((await unpark.next('hello')).can.turns, true)
  assert.equal(brief(await unpark.said()), 'conversation stop idle')
})

test('an answer of any length and any letters goes in lines that the session takes', async t => {
  const { unpark, link } = await linked(t)
  const text = `${'\u0001'.repeat(7999)}🙂${'é'.repeat(50_000)}`
  link.answer(`${text}\ud83d`, false)
  const lines = await unpark.said()
  assert.ok(lines.every(line => line.bytes < 64 << 10))
  assert.equal(lines.map(line => line.text ?? '').join(''), `${text}\ufffd`)
})

test('a text that the agent throws at is refused', async t => {
  const { unpark } = await linked(t, () => Promise.reject(new Error('no model')))
  unpark.order({ type: 'submit', id: 7, text: 'go on' })
  assert.equal((await unpark.next('refused')).id, 7)
})

test('a held request is asked for again on a new link', async t => {
  const { unpark, steps } = await linked(t)
  const outcome = steps.ask('main')
  unpark.order({ type: 'wait', id: (await unpark.next('ask')).id, ask_again_ms: 3_600_000 })
  unpark.breakLink()
  unpark.order({ type: 'go', id: (await unpark.next('ask')).id })
  assert.equal(await outcome, 'go')
})

test('a session that does not answer holds nothing, and is told so later', async t => {
  const { unpark, steps } = await linked(t)
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const outcome = steps.ask('main')
  t.mock.timers.tick(5000)
  assert.deepEqual([await outcome, await steps.ask('main')], ['go', 'go'])
  await unpark.said()
  void steps.ask('main')
  assert.equal((await unpark.next('ask')).missed, true)
})

test('with no unpark at all, nothing waits and nothing throws', async () => {
  for (const program of ['', '/nonesuch']) {
    process.env.UNPARK_PROGRAM = program
    const steps = new Steps(() => link)
    const link = new Link({ submit: async () => true, steps })
    await link.open()
    link.prompt('work', 'user')
    assert.equal(await steps.ask('main'), 'go')
  }
})

test('windows come from headers or from a frame, and no other header is passed on', () => {
  const reset = { resets_at: '2027-01-15T08:00:00.000Z' }
  const anthropic = { 'Anthropic-Ratelimit-Unified-5h-Utilization': '0.29', 'anthropic-ratelimit-unified-5h-reset': '1800000000' }
  const error = new Reply().head(429, { ...anthropic, 'set-cookie': 'secret' }).error('no')
  assert.deepEqual(error.windows, [{ kind: 'five_hour', used_percent: 29, ...reset }])
  assert.doesNotMatch(JSON.stringify(error), /secret/)

  const reply = new Reply()
  reply.frame({ type: 'codex.rate_limits', rate_limits: { secondary: { used_percent: 7, window_minutes: 10_080, reset_at: 18e8 } } })
  assert.deepEqual(reply.windows, [{ kind: 'seven_day', used_percent: 7, ...reset }])
  const headers = { 'x-codex-primary-used-percent': 100, 'x-codex-primary-window-minutes': 300, 'x-codex-primary-reset-at': 18e8, cookie: 'secret' }
  reply.frame({ type: 'error', status: 429, error: { type: 'usage_limit_reached' }, headers })
  assert.deepEqual(reply.error('no'), {
    message: 'no',
    status: 429,
    headers: {},
    body: '{"error":{"type":"usage_limit_reached"}}',
    windows: [{ kind: 'five_hour', used_percent: 100, ...reset }],
  })
})
