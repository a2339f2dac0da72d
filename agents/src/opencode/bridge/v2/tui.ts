// Shows a conversation that the bridge has begun for a task, if the window has none open.

import type { Plugin } from '@opencode/plugin/tui'

function setup({ data, ui }: Plugin.Context): Plugin.Cleanup {
  return data.on('session.created', ({ data: { sessionID, metadata } }) => {
    if (metadata?.unpark && ui.router.current().type === 'home') ui.router.navigate({ type: 'session', sessionID })
  })
}

export default { id: 'unpark', setup } satisfies Plugin.Definition
