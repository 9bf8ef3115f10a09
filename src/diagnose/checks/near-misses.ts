// For manifests. What they lack may well exist, unless they hold something that is all but it.
import { INJECT_FROM_SECRET } from '../../base/annotations.ts';
import { quote } from '../../base/text.ts';
import { keyOf } from '../../kube/names.ts';
import type { Facts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import type { Similar } from '../inputs/manifests/similar.ts';
import { annotationPointer } from '../subject.ts';

export function nearMisses({ subject, sources }: Facts, similar: Similar): Finding[] {
  const hosts = subject.servers.map(({ host }) => host);
  const ofSources = sources.flatMap(({ kind, name, secret }) => {
    if (kind !== 'Certificate' || secret) return [];
    const near = similar.certificate(name, hosts);
    const instead = near
      ? `${quote(keyOf({ namespace: near.namespace || name.namespace, name: near.name }))}. If that is meant, name it in the annotation.`
      : similar.hasSecret(name) && `a Secret of that name. If that is meant, use ${INJECT_FROM_SECRET}.`;
    const message = `The files hold no Certificate ${keyOf(name)}, but ${instead}`;
    return instead ? [finding('warning', 'SourceNotFound', message, annotationPointer(subject))] : [];
  });
  const ofServices = subject.servers.flatMap(({ service, prefix, pointer }) => {
    const near = service && similar.service(service);
    if (!near) return [];
    const found = keyOf({ namespace: near.namespace ?? service.namespace, name: near.name });
    const message = `The files hold no Service ${keyOf(service)}, but ${quote(found)}. Spell both alike.`;
    return [finding('warning', 'ServiceMissing', prefix + message, pointer)];
  });
  return [...ofSources, ...ofServices];
}
