// pi exits if an extension fails to load. This one cannot, and unpark notices a bridge that never links.

import type { ExtensionAPI } from '@earendil-works/pi-coding-agent'

export default async function unpark(pi: ExtensionAPI): Promise<void> {
  await import('./bridge.ts').then(bridge => bridge.register(pi)).catch(() => {})
}
