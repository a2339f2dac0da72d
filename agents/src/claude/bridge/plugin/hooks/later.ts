// `/later`: hands what the user has typed to `unpark later`, and shows them its answer.

import type { EngineInterface, On } from 'claude-code'

import { PROGRAM } from './program.ts'

const NOT_THE_USER = '/later takes a task only from the user.'
const NO_ANSWER = 'unpark did not answer. `unpark queue` shows whether the task is queued.'

export async function offerLater($: EngineInterface): Promise<void> {
  await $.command.register({
    name: 'later',
    description: 'Queue a task for when this agent is free, or list the queue',
    argumentHint: '[task]',
    immediate: true,
  })
}

async function answer($: EngineInterface, text: string): Promise<string> {
  const { stdout, stderr } = await $.process.run([PROGRAM, 'later'], { stdin: text })
  return `${stdout}${stderr}`.trim().replace(/^unpark: /, '')
}

export function serveLater(on: On): void {
  on('command.run', { command: 'later' }, async ($, e) => {
    // `bridge` is the client's name for the user's phone.
    const isUsers = e.origin.kind === 'composer' || e.origin.kind === 'bridge'
    const text = isUsers ? await answer($, e.args).catch(() => NO_ANSWER) : NOT_THE_USER
    // Logged, since a command's own output is not drawn until the turn ends, which in a hold is hours away.
    for (const line of text.split('\n')) $.ui.log(line)
    return {}
  })
}
