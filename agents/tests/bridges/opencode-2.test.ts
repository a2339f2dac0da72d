// The events are in an order in which OpenCode 2.2.5 has sent them. A process has one bridge, so the cases share it.

import assert from 'node:assert/strict'
import { PassThrough } from 'node:stream'
import { test } from 'node:test'

import plugin from '../../src/opencode/bridge/v2/index.ts'
import { brief, session } from './session.ts'

const sessionID = 'one'
const request = { sessionID, kind: 'primary', model: { providerID: 'anthropic', id: 'big' } }

test('OpenCode 2', async t => {
  const [unpark, hooks, calls, events] = [await session(t), {}, [], new PassThrough({ objectMode: true })]
  const note = name => async input => (calls.push([name, input.sessionID]), { id: 'new' })
  const ctx = {
    options: {},
    location: { directory: '/project' },
    event: { subscribe: () => events },
    session: {
      hook: async (name, hook) => (hooks[name] = hook),
      get: async () => ({ location: { directory: '/project' } }),
      create: note('create'),
      prompt: note('prompt'),
      interrupt: note('interrupt'),
      switchModel: async ({ model }) => calls.push(['switchModel', model.id]),
    },
  }
  const emit = (type, data) => events.write({ id: crypto.randomUUID(), type, data: { sessionID, ...data } })
  const reply = (status, headers) => hooks['http.response']({ ...request, response: new Response(null, { status, headers }) })

  await t.test('the server that all windows share gets no bridge', async () => {
    await plugin.setup(ctx)
    assert.deepEqual(hooks, {})
    process.argv.push('--stdio')
    await plugin.setup(ctx)
    assert.equal(brief(await unpark.said()), 'hello idle')
  })
  await t.test('a conversation is begun only if the session has none', async () => {
    for (const conversation of ['old', undefined]) {
      unpark.order({ type: 'submit', id: 1, text: 'go on', conversation })
      await unpark.said()
    }
    assert.deepEqual(calls.splice(0), [['prompt', 'old'], ['create', undefined], ['prompt', 'new']])
  })
  await t.test('late word of the request before does not let a held one go', async () => {
    await hooks.prompt({ sessionID, prompt: { text: 'work' } })
    emit('session.execution.started')
    const first = hooks['model.request'](request)
    unpark.order({ type: 'go', id: (await unpark.next('ask')).id })
    await first
    await reply(200, { 'anthropic-ratelimit-unified-5h-utilization': '0.99' })
    let isOut = false
    const second = hooks['model.request'](request).then(() => (isOut = true))
    const [stepped, ask] = [await unpark.next('stepped'), await unpark.next('ask')]
    emit('session.step.streamed')
    assert.deepEqual([await unpark.said(), isOut, stepped.answered, stepped.windows[0].used_percent], [[], false, true, 99])
    unpark.order({ type: 'end', id: ask.id })
    await second
    assert.deepEqual([brief(await unpark.said()), calls], ['stepped', [['interrupt', sessionID]]])
  })
  await t.test('a shutdown is no interrupt, and a stop has the headers that only the hook sees', async () => {
    emit('session.execution.interrupted', { reason: 'shutdown' })
    await reply(429, { 'retry-after': '900' })
    emit('session.execution.failed', { error: { message: 'no', status: 429, response: { body: '{}' } } })
    const said = await unpark.said()
    assert.deepEqual([brief(said), said[0].headers, said[0].body], ['stop idle', { 'retry-after': '900' }, '{}'])
  })
  await t.test('a resume keeps the model of a conversation that has none of its own', async () => {
    calls.length = 0
    unpark.order({ type: 'submit', id: 2, text: 'go on', conversation: sessionID })
    await unpark.said()
    assert.deepEqual(calls, [['switchModel', 'big'], ['prompt', sessionID]])
  })
  await t.test('a decline is an interrupt, though OpenCode calls it a shutdown', async () => {
    emit('session.execution.started')
    emit('permission.asked', { id: 'p' })
    emit('permission.replied', { requestID: 'p', reply: 'reject' })
    emit('session.execution.interrupted', { reason: 'shutdown' })
    assert.equal(brief(await unpark.said()), 'busy asking busy interrupted idle')
  })
})
