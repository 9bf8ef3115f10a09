import type { SourceSettings } from './sources/source.ts';
import type { ExtraTarget, TargetKind } from './targets/kinds.ts';

export type RotationMode = 'merge' | 'replace';

/** How an old certificate leaves a bundle. */
export interface BundlePolicy {
  rotation: RotationMode;
  /** In `merge`: how long it stays after it left the source. Until it expires, when absent. */
  retain?: number;
}

/** All that decides what is injected where. The controller, `--once`, `--dry-run` and `status` share it. */
export interface Settings extends SourceSettings {
  kinds: readonly TargetKind[];
  extraTargets: readonly ExtraTarget[];
  targetSelector?: string;
  /** Looks at the targets of this name alone. */
  targetName?: string;
  /** Whether large kinds may first be listed from the API server's cache. Not for a run that vouches for all targets. */
  cachedLists?: boolean;
  /** For targets whose annotations do not say. */
  policy: BundlePolicy;
  fieldManager: string;
}
