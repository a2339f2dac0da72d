// The events are in the order in which pi 1.10.0 sends them.

import assert from 'node:assert/strict'
import { test } from 'node:test'

import { register } from '../../src/pi/bridge/bridge.ts'
import { brief, session } from './session.ts'

async function started(t) {
  const [unpark, handlers] = [await session(t), {}]
  const pi = { sent: [], draft: '', leaf: 'message', idle: true, press: () => {} }
  pi.emit = (type, event = {}) => handlers[type]?.(event, ctx)
  const ctx = {
    cwd: '/project',
    model: { provider: 'anthropic', id: 'big' },
    isIdle: () => pi.idle,
    sessionManager: { getSessionId: () => 'one', getEntries: () => [], getLeafEntry: () => ({ type: pi.leaf }) },
    ui: { getEditorText: () => pi.draft, setStatus() {}, onTerminalInput: listener => (pi.press = listener) },
  }
  register({ on: (type, handler) => (handlers[type] = handler), sendUserMessage: text => pi.sent.push(text) })
  await pi.emit('session_start')
  assert.equal(brief(await unpark.said()), 'hello conversation model draft idle')
  return { unpark, pi }
}

function prompt(pi, text, source = 'interactive') {
  pi.emit('input', { text, source })
  pi.emit('agent_start')
  pi.emit('message_end', { message: { role: 'user', content: [{ type: 'text', text }] } })
}

async function fail(unpark, pi, entry) {
  pi.emit('turn_start')
  const request = pi.emit('before_provider_request')
  unpark.order({ type: 'go', id: (await unpark.next('ask')).id })
  await request
  pi.emit('after_provider_response', { status: 429, headers: { 'retry-after': '900' } })
  pi.emit('message_end', { message: { role: 'assistant', content: [], stopReason: 'error', errorMessage: 'no' } })
  pi.emit('turn_end', { messageEntryId: entry })
}

test('its retries are one stop, with the headers, under the first of its entries', async t => {
  const { unpark, pi } = await started(t)
  prompt(pi, 'work')
  await fail(unpark, pi, 'first')
  await unpark.next('retry')
  await fail(unpark, pi, 'second')
  pi.press('a')
  pi.emit('agent_settled', { aborted: false })
  const stop = await unpark.next('stop')
  assert.deepEqual([stop.id, stop.status, stop.headers], ['first', 429, { 'retry-after': '900' }])
})

test('an Esc that cancels a retry is an interrupt, though pi does not call it one', async t => {
  const { unpark, pi } = await started(t)
  prompt(pi, 'work')
  await fail(unpark, pi, 'first')
  pi.leaf = 'context_edit'
  pi.press('\x1b')
  pi.emit('agent_settled', { aborted: false })
  assert.equal(brief(await unpark.said()), 'stepped interrupted idle')
})

test("a request that warms the cache is no step, and none is made while the turn's own is held", async t => {
  const { unpark, pi } = await started(t)
  await pi.emit('before_provider_request')
  assert.deepEqual([await unpark.said(), pi.emit('cache_warming_decision')], [[], undefined])
  pi.emit('turn_start')
  const request = pi.emit('before_provider_request')
  const { id } = await unpark.next('ask')
  assert.deepEqual(pi.emit('cache_warming_decision'), { action: 'stop' })
  unpark.order({ type: 'go', id })
  await request
})

test('a text goes in only between turns, and is known again', async t => {
  const { unpark, pi } = await started(t)
  unpark.order({ type: 'submit', id: 1, text: 'the task' })
  await unpark.said()
  for (const [text, by] of [['from an extension', 'agent'], ['the task', 'unpark']]) {
    prompt(pi, text, 'extension')
    assert.equal((await unpark.next('prompt')).by, by)
  }
  pi.idle = false
  unpark.order({ type: 'submit', id: 2, text: 'too late' })
  assert.deepEqual([(await unpark.next('refused')).id, pi.sent], [2, ['the task']])
})

test('of a draft it says only that there is one, and a dialog is no idleness', async t => {
  const { unpark, pi } = await started(t)
  pi.draft = 'a private thought'
  pi.press('t')
  assert.deepEqual(Object.keys(await unpark.next('draft')), ['type', 'present', 'bytes'])
  pi.emit('ui_prompt_start')
  pi.emit('ui_prompt_end')
  assert.equal(brief(await unpark.said()), 'dialog idle')
})
