// A Certificate with no `cainjector/ca-overlap` of its own has that of the nearest Certificate above it.
import type { IssuerName } from '../../api/issuer.ts';
import { attempt } from '../../api/problem.ts';
import { certificatesAbove } from '../../issuer/lifecycle/ca-graph.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Facts, Issuance } from '../facts.ts';
import type { Inputs, Lookup } from '../inputs/inputs.ts';
import type { CertificateFacts } from '../inputs/objects.ts';
import { existing, writersOf } from '../issuance.ts';
import { unneededCas } from './leftovers.ts';

/** Infinity if a read has failed that may work next time, so that nothing leaves early meanwhile. */
async function overlapAbove(
  start: IssuerName,
  inputs: Inputs,
  clusterResourceNamespace: string,
): Promise<number | undefined> {
  let hasFailed = false;
  const read = async <T>(lookup: Lookup<T>): Promise<T | undefined> => {
    const found = await lookup;
    hasFailed ||= found instanceof Error && !hasStatus(found, 403);
    return existing(found);
  };
  const { value: above = [] } = await attempt(() =>
    certificatesAbove<CertificateFacts, IssuerName>(start, {
      issuerOf: (certificate) => certificate.issuer,
      async certificateOf(issuer) {
        const namespace = issuer.namespace || clusterResourceNamespace;
        const name = (await read(inputs.issuer(issuer)))?.caSecretName;
        const secret = name ? await read(inputs.secret({ namespace, name })) : undefined;
        const writer = writersOf(secret?.annotations ?? {}).find(({ kind }) => kind === 'Certificate');
        const certificate = writer && (await read(inputs.certificate({ namespace, name: writer.name })));
        return certificate?.secretName === name ? certificate : undefined;
      },
    }),
  );
  return above.find(({ overlap }) => overlap !== undefined)?.overlap ?? (hasFailed ? Infinity : undefined);
}

/** It reads nothing unless a leftover CA could leave. */
export async function withInheritedOverlaps(
  facts: Facts,
  inputs: Inputs,
  clusterResourceNamespace: string,
): Promise<Facts> {
  if (!unneededCas(facts)) return facts;
  const issuances = facts.issuances.map(async (issuance): Promise<Issuance> => {
    if (issuance.kind !== 'Certificate') return issuance;
    const { certificate } = issuance;
    if (certificate.overlap !== undefined || !certificate.issuer) return issuance;
    const overlap = await overlapAbove(certificate.issuer, inputs, clusterResourceNamespace);
    return { ...issuance, certificate: { ...certificate, overlap } };
  });
  return { ...facts, issuances: await Promise.all(issuances) };
}
