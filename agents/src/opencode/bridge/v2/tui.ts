// Shows a conversation that the bridge has begun for a task, if the window has none open.

import type { Plugin } from '@opencode/plugin/tui'

async function setup({ client, data, ui, renderer }: Plugin.Context): Promise<Plugin.Cleanup> {
  const show = (sessionID: string): void => {
    // A draft would not come along.
    const isUntouched = ui.router.current().type === 'home' && !renderer.currentFocusedEditor?.plainText
    if (isUntouched) ui.router.navigate({ type: 'session', sessionID })
    else ui.toast.show({ message: 'unpark has begun a session for a task or a prompt' })
  }
  const stop = data.on('session.created', ({ data: { sessionID, metadata } }) => {
    if (metadata?.unpark === process.pid) show(sessionID)
  })
  // A task may have been quicker than the window.
  const recent = await client.session.list({ limit: 20, order: 'desc' }).catch(() => undefined)
  const begun = recent?.data.find(it => it.metadata?.unpark === process.pid && it.time.created > performance.timeOrigin)
  if (begun !== undefined) show(begun.id)
  return stop
}

export default { id: 'unpark', setup } satisfies Plugin.Definition
