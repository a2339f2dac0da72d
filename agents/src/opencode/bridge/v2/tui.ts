// Shows a conversation that the bridge has begun for a task, if the window has none open.

import type { Plugin } from '@opencode/plugin/tui'

function setup({ data, ui, renderer }: Plugin.Context): Plugin.Cleanup {
  return data.on('session.created', ({ data: { sessionID, metadata } }) => {
    // A draft would not come along, and a dialog has the keyboard in place of the box.
    const isUntouched = ui.router.current().type === 'home' && renderer.currentFocusedEditor?.plainText === ''
    if (metadata?.unpark && isUntouched) ui.router.navigate({ type: 'session', sessionID })
    else if (metadata?.unpark) ui.toast.show({ message: 'unpark has begun a session for a task or a prompt' })
  })
}

export default { id: 'unpark', setup } satisfies Plugin.Definition
