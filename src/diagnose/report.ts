import { keyOf } from '../kube/names.ts';
import type { Diagnosis } from './diagnose.ts';
import type { Finding } from './finding.ts';
import type { Subject } from './subject.ts';

export interface ReportedFinding extends Omit<Finding, 'pointer'> {
  kind: string;
  /** `NAME` or `NS/NAME`; empty for a whole kind. */
  name: string;
  /** `FILE:LINE`, for a manifest. */
  place?: string;
}

/** The result of one `check`. */
export interface CheckReport {
  findings: ReportedFinding[];
  objects: number;
  /** The calls whose certificate the API server verifies, and how many of them passed every handshake. */
  servers: number;
  verified: number;
  /** Of the others, those whose findings were all ignored. */
  excused: number;
  /** Whether a server was verified through a port-forward alone. */
  networkUnseen: boolean;
}

export function toReport(results: readonly (readonly [Subject, Diagnosis])[]): CheckReport {
  const servers = results.flatMap(([, diagnosis]) => diagnosis.servers).filter(({ server }) => server.bundle);
  return {
    findings: results.flatMap(([subject, { findings }]) =>
      findings.map(({ pointer = '', ...rest }) => ({
        ...rest,
        kind: subject.kind.kind,
        name: keyOf(subject),
        place: subject.placeOf?.(pointer),
      })),
    ),
    objects: results.length,
    servers: servers.length,
    verified: servers.filter(({ state }) => state === 'verified').length,
    excused: servers.filter(({ state, excused }) => state !== 'verified' && excused).length,
    networkUnseen: servers.some(({ state, networkUnseen }) => state === 'verified' && networkUnseen),
  };
}
