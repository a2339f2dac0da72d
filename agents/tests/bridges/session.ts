// A session for a bridge to link to: `UNPARK_PROGRAM` is a script that passes lines to a socket of the test's.

import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { createInterface } from 'node:readline'

export async function session(test) {
  const folder = mkdtempSync('/tmp/unpark')
  const relay = `const socket = require('net').connect('${folder}/socket').on('close', () => process.exit())
    process.stdin.pipe(socket).pipe(process.stdout)`
  writeFileSync(`${folder}/unpark`, `#!${process.execPath}\n${relay}`, { mode: 0o700 })
  process.env.UNPARK_PROGRAM = `${folder}/unpark`
  const lines = []
  let socket
  let wake
  const order = line => socket.write(`${JSON.stringify(line)}\n`)
  const server = createServer(link => {
    socket = link
    order({ type: 'welcome', version: 1, holds: true })
    createInterface(link).on('line', line => {
      lines.push({ ...JSON.parse(line), bytes: Buffer.byteLength(line) })
      wake?.()
    })
  })
  await once(server.listen(`${folder}/socket`), 'listening')
  test.after(() => {
    order({ type: 'bye' })
    socket.end()
    server.close()
    rmSync(folder, { recursive: true })
  })

  /** Takes the lines up to the next of this type. */
  async function upTo(type) {
    while (!lines.some(line => line.type === type)) await new Promise(settle => (wake = settle))
    return lines.splice(0, lines.findIndex(line => line.type === type) + 1)
  }
  return {
    order,
    breakLink: () => socket.destroy(),
    next: async type => (await upTo(type)).at(-1),
    /** All that the bridge has said since the last look. */
    async said() {
      order({ type: 'ping' })
      return (await upTo('pong')).slice(0, -1)
    },
  }
}

/** Each line's type, or the state that it gives. */
export const brief = lines => lines.map(line => line.state ?? (line.interrupted ? 'interrupted' : line.type)).join(' ')
