// The roots of a Certificate whose issuer is external: those that came back, and those of `cainjector/ca-sources`.
import type { IssuanceWarning } from '../../../api/problem.ts';
import { CA_SOURCES, SOURCES } from '../../../base/annotations.ts';
import { parseSources } from '../../../injector/sources/parse.ts';
import { resolveSources } from '../../../injector/sources/resolve.ts';
import type { SourceSettings } from '../../../injector/sources/source.ts';
import { distrusted } from '../../../injector/distrust.ts';
import { CONFIG_MAP_TARGETS } from '../../../injector/targets/kinds.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import type { CertificateAndKey } from '../../../pki/certificate-and-key.ts';
import { casOf, choosePath, isReadable, type IssuedChain, pathsFrom, signed } from '../../lifecycle/chain.ts';
import type { Assignment } from '../certificates/context.ts';

export interface CaSources {
  certificates: readonly Certificate[];
  /** A source is missing, damaged or not read yet, so a root that is not here may still be wanted. */
  partial: boolean;
  pending?: boolean;
  warning?: IssuanceWarning;
}

/** Undefined without the annotation. It has the rules of a ConfigMap's sources, in the Certificate's namespace. */
export function readCaSources({ context, item }: Assignment, settings: SourceSettings): CaSources | undefined {
  if (item.caSources === undefined) return undefined;
  const sources = parseSources({ [SOURCES]: item.caSources });
  if (!Array.isArray(sources)) {
    const message = sources.message.replace(SOURCES, CA_SOURCES);
    return { certificates: [], partial: true, warning: { reason: 'InvalidAnnotation', message } };
  }
  const target = { namespace: item.namespace, kind: CONFIG_MAP_TARGETS };
  const resolved = resolveSources(sources, target, context.get, settings, context.clock.now());
  if (!resolved) return { certificates: [], partial: true, pending: true };
  const { certificates, results, partial, problem } = resolved;
  const dropped = distrusted(undefined, results, undefined);
  return {
    certificates: certificates.filter((each) => isReadable(each) && !dropped.has(each.sha256)),
    partial,
    warning: problem && { reason: 'CASourceUnusable', message: `${CA_SOURCES}: ${problem.message}` },
  };
}

/** For finding a path, which takes no key. */
export function withoutKey(certificate: Certificate): CertificateAndKey {
  return { ...certificate, key: '', isCa: false, hosts: [] };
}

/** The chain from a certificate, through those that were `sent` with it, to one of the `anchors` if there is a way. */
export function chainAmong(
  leaf: CertificateAndKey,
  sent: readonly Certificate[],
  anchors: readonly Certificate[],
  now: number,
): IssuedChain {
  const chain = choosePath(pathsFrom(leaf, [...anchors, ...sent]), now);
  const isAnchor = ({ sha256 }: Certificate): boolean => anchors.some((each) => each.sha256 === sha256);
  return signed(chain.root, chain.root) || casOf(chain).some(isAnchor) ? chain : { ...chain, rootless: true };
}
