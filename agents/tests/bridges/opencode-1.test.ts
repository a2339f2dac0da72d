// The events are in the order in which OpenCode 1.19.5 sends them. A process has one bridge, so the cases share it.

import assert from 'node:assert/strict'
import { test } from 'node:test'

import plugin from '../../src/opencode/bridge/v1/index.ts'
import { brief, session } from './session.ts'

const model = { providerID: 'anthropic', modelID: 'big', variant: 'high' }
const refusal = { name: 'APIError', data: { message: 'no', statusCode: 429, responseHeaders: { 'retry-after': '900' } } }

test('OpenCode 1', async t => {
  const [unpark, sent] = [await session(t), []]
  const client = {
    session: {
      get: async () => ({ data: { directory: '/project' } }),
      messages: async () => ({ data: [{ info: { role: 'user', agent: 'plan', model, time: { created: 1 } } }] }),
      promptAsync: async request => (sent.push(request), {}),
    },
  }
  const hooks = await plugin.server({ client, directory: '/project' }, { session: 'one' })
  const emit = (type, properties, sessionID = 'one') => hooks.event({ event: { type, properties: { sessionID, ...properties } } })
  const status = (type, id) => emit('session.status', { status: { type, message: 'no', next: 1 } }, id)
  const part = fields => emit('message.part.updated', { part: { sessionID: 'one', messageID: 'm', ...fields } })
  const prompt = (sessionID = 'one') => hooks['chat.message']({}, { message: { id: 'p', sessionID, model }, parts: [{ type: 'text', text: 'work' }] })
  const tells = async (expected, ...steps) => {
    for (const step of steps) await step()
    assert.equal(brief(await unpark.said()), expected)
  }
  const [busy, idle, fails] = [() => status('busy'), () => status('idle'), () => emit('session.error', { error: refusal })]
  const call = state => () => part({ type: 'tool', id: 'c', state: { status: state } })
  const step = () => part({ type: 'step-start' })
  const note = () => hooks['chat.message']({}, { message: { sessionID: 'one' }, parts: [{ type: 'text', ignored: true }] })
  const undo = () => emit('session.updated', { info: { id: 'one', revert: { messageID: 'm' } } })
  const answers = () => emit('message.updated', { info: { role: 'assistant', parentID: 'p' } })
  const TOLD = 'prompted conversation prompt'

  await t.test('a reopened conversation is resumed on the model and the agent of its last prompt', async () => {
    await tells('hello conversation model idle')
    unpark.order({ type: 'submit', id: 1, text: 'go on', conversation: 'one' })
    await tells('')
    assert.deepEqual(sent, [{ path: { id: 'one' }, body: { agent: 'plan', model, variant: 'high', parts: [{ type: 'text', text: 'go on' }] } }])
  })
  await t.test('an error and its two idles are one stop', () => tells(`busy ${TOLD} stop idle`, prompt, busy, answers, fails, idle, idle))
  await t.test('a prompt that fails before any work is a stop', () => tells(`${TOLD} stop`, prompt, fails))
  await t.test('an Esc in a retry is an interrupt', () => tells(`busy ${TOLD} retry interrupted idle`, prompt, busy, answers, () => status('retry'), idle))
  await t.test('an error that work follows is none', () => {
    const parts = [{ type: 'step-start' }, { type: 'text', id: 't', text: 'done', time: { end: 1 } }, { type: 'step-finish', reason: 'stop' }]
    return tells(`busy ${TOLD} text answer turn_end idle`, prompt, busy, answers, fails, ...parts.map(it => () => part(it)), idle)
  })
  await t.test('a call that a failed request has left half written is no answer', () => {
    return tells(`busy ${TOLD} stop idle`, prompt, busy, answers, step, call('pending'), call('error'), fails, idle, call('error'))
  })
  await t.test("a command of the user's is no answer", () =>
    tells('busy turn_end idle', busy, () => part({ type: 'tool', id: 's', state: { status: 'running' } }), idle))
  await t.test("a plugin's message that starts no work is no prompt", async () => {
    await tells('', () => prompt('helper'))
    await tells('busy turn_end idle', busy, note, idle)
  })
  await t.test("a compaction's summary is no answer", () =>
    tells(
      'busy turn_end idle',
      busy,
      () => emit('message.updated', { info: { id: 's', role: 'assistant', parentID: 'c', summary: true } }),
      () => part({ type: 'step-start', messageID: 's' }),
      () => part({ type: 'step-finish', messageID: 's' }),
      idle,
    ))
  await t.test('an undo is told once', () => {
    return tells('rewound', undo, undo)
  })
  await t.test("a subagent's question blocks, its prompt is not the user's, and its error is a stop of its own", () =>
    tells(
      'asking stop idle',
      () => emit('session.created', { info: { id: 'sub', parentID: 'one' } }),
      () => prompt('sub'),
      () => emit('permission.asked', { id: 'p' }, 'sub'),
      () => emit('session.error', { error: refusal }, 'sub'),
      () => status('idle', 'sub'),
    ))
  await t.test('a stop of a conversation that has been left is told of', () =>
    tells(`busy ${TOLD} conversation ${TOLD} stop_elsewhere`, prompt, busy, answers, () => prompt('two'), () => status('busy', 'two'), answers, fails, idle))
})
