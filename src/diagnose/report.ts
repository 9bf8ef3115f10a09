import { keyOf } from '../kube/names.ts';
import type { InjectionResult } from './injection/assess.ts';
import { Examiner } from './examiner.ts';
import type { Finding, Remark } from './finding.ts';
import type { Subject } from './subject.ts';
import type { CheckContext } from './context.ts';

export interface Report {
  findings: Finding[];
  objects: number;
  /** The calls whose certificate the API server verifies, and how many of them passed a handshake. */
  servers: number;
  verified: number;
}

/** Adds what each suspect's servers show to the remarks on the suspect itself. */
export async function report(
  suspects: readonly Subject[],
  appraisals: Map<Subject, InjectionResult>,
  world: CheckContext,
  remarksOn: (suspect: Subject, appraisal: InjectionResult | undefined) => Remark[],
): Promise<Report> {
  const examiner = new Examiner(world);
  let verified = 0;
  async function findingsOf(suspect: Subject): Promise<Finding[]> {
    const appraisal = appraisals.get(suspect);
    const ofServers = suspect.callees.map(async (callee): Promise<Remark[]> => {
      const examination = await examiner.examine(suspect, callee, appraisal);
      if (examination.verified) verified++;
      return examination.remarks.map((each) => ({
        ...each,
        message: callee.prefix + each.message,
        pointer: callee.pointer,
      }));
    });
    const remarks = [...remarksOn(suspect, appraisal), ...(await Promise.all(ofServers)).flat()];
    // Two keys of one missing Secret have one problem.
    const distinct = new Map(remarks.map((each) => [each.message, each])).values();
    return [...distinct].map(({ pointer = '', ...rest }) => ({
      ...rest,
      kind: suspect.kind.kind,
      name: keyOf(suspect),
      place: suspect.placeOf?.(pointer),
    }));
  }
  const findings = (await Promise.all(suspects.map(findingsOf))).flat();
  const servers = suspects.flatMap(({ callees }) => callees).filter(({ bundle }) => bundle).length;
  return { findings, objects: suspects.length, servers, verified };
}
