// The plan's windows, as the link carries them.

import type { SessionRateLimit } from 'claude-code'

export type Window = { kind: string; used_percent: number; resets_at?: string }

export function windowsOf(limits: SessionRateLimit[]): Window[] {
  return limits.map(it => ({ kind: it.kind, used_percent: it.percentUsed, resets_at: it.resetsAt }))
}
