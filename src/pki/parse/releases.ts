// Go's rules have changed within the supported range of Kubernetes. Each number is the first Kubernetes 1.x whose every
// build has that Go release's rules. Late patches of older ones have its code too, but keep their GODEBUG defaults.
export const GO_1_22 = 30;
export const GO_1_23 = 32;
export const GO_1_24 = 33;
export const GO_1_25 = 35;
export const GO_1_26 = 36;
export const GO_1_27 = 38;
/** The first Kubernetes 1.x that outlives Go 1.26, so that its late patches have Go 1.27's parser. */
export const MAYBE_GO_1_27 = 36;

/** What newer API servers refuse to parse. */
export interface RefusedByNewer {
  /** The first Kubernetes 1.x that always does. */
  fromMinor: number;
  /** The first in which some builds do. Default: any. */
  maybeFromMinor?: number;
  /** With the fix. It completes a sentence whose subject is the certificate. */
  why: string;
}

export function refusedFrom(fromMinor: number, what: string, fix: string): RefusedByNewer {
  const maybeFromMinor = fromMinor === GO_1_27 ? MAYBE_GO_1_27 : undefined;
  return {
    fromMinor,
    maybeFromMinor,
    why: `${what}, which Kubernetes refuses from 1.${fromMinor}. Make it again ${fix}`,
  };
}
