// Go's rules have changed within the supported range of Kubernetes. Each number is the first Kubernetes 1.x whose every
// build has that Go release's rules. Late patches of older ones have its code too, but keep their GODEBUG defaults.
export const GO_1_22 = 30;
export const GO_1_23 = 32;
export const GO_1_24 = 33;
export const GO_1_25 = 35;
export const GO_1_26 = 36;
export const GO_1_27 = 38;

/** What newer API servers refuse to parse. */
export interface RefusedByNewer {
  /** The first Kubernetes 1.x that always does. */
  fromMinor: number;
  /** With the fix. It completes a sentence whose subject is the certificate. */
  why: string;
}

export function refusedFrom(fromMinor: number, what: string, fix: string): RefusedByNewer {
  return { fromMinor, why: `${what}, which Kubernetes refuses from 1.${fromMinor}. Make it again ${fix}` };
}
