// The Certificates that are annotated `cainjector/restart: "true"`, and the record that each keeps of its Secret.
import { CERTIFICATES, readCertificate } from '../api/certificate.ts';
import { RESTART_STATE } from '../base/annotations.ts';
import type { Log } from '../base/log.ts';
import { stringAt } from '../base/json.ts';
import { messageOf } from '../base/text.ts';
import { excludedBy, namespacesOf, type Scope } from '../injector/sources/scope.ts';
import { pointerTo } from '../injector/targets/path.ts';
import { keyOf, type NamespacedName, parseNamespacedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/resource.ts';
import type { Query } from '../kube/watch/list.ts';
import { asksForRestarts, type Gains, nextGains, readGains, writeGains } from './gains.ts';
import type { TlsSecret } from './need.ts';
import { readTlsSecret, type SurveyContext } from './survey.ts';

export interface RestartingCertificate extends NamespacedName {
  secretName: string;
  /** It changes when the Certificate is issued again. */
  issuance: string;
  /** The record on the object. */
  stored?: Gains;
}

export function certificateQueries(scope: Scope): Query[] {
  if (scope.onlySources.length === 0) return [{ resource: CERTIFICATES, ...namespacesOf(scope) }];
  const names = [...new Set(scope.onlySources)].flatMap((key) => parseNamespacedName(key) ?? []);
  return names.filter((name) => !excludedBy(scope, name)).map((name) => ({ resource: CERTIFICATES, ...name }));
}

export function toRestartingCertificate(object: KubeObject, scope: Scope): RestartingCertificate | undefined {
  if (!asksForRestarts(object)) return undefined;
  const { namespace, name, secret } = readCertificate(object);
  if (!secret || excludedBy(scope, secret)) return undefined;
  const issuance = `${secret.name} ${stringAt(object, 'status', 'notAfter')}`;
  return { namespace, name, secretName: secret.name, issuance, stored: readGains(object) };
}

/** Follows one Certificate's Secret. The record is kept in memory too, so one that cannot be stored still works for a term. */
export class GainTracker {
  /** No Pod is left that is older than the gain at this time. */
  settledFor?: number;
  #gains?: Gains;
  #refusal?: string;

  constructor(public certificate: RestartingCertificate) {}

  /** Undefined while the Secret is missing, empty, or another Certificate's. */
  async read(context: SurveyContext): Promise<{ secret: TlsSecret; gains: Gains } | undefined> {
    const { namespace, name, secretName, stored } = this.certificate;
    const secret = await readTlsSecret(context, namespace, secretName);
    if (secret?.certificate !== name) return undefined;
    const gains = (this.#gains = nextGains(this.#gains ?? stored, secret, context.clock.now()));
    return gains && { secret, gains };
  }

  async store({ client, signal }: SurveyContext, log: Log): Promise<void> {
    const { certificate } = this;
    const { namespace, name, stored } = certificate;
    const value = this.#gains && writeGains(this.#gains);
    if (!value || value === (stored && writeGains(stored))) return;
    try {
      const path = pointerTo('/metadata/annotations', RESTART_STATE);
      await client.patch({ resource: CERTIFICATES, namespace, name }, [{ op: 'add', path, value }], { signal });
      certificate.stored = this.#gains;
    } catch (error) {
      signal.throwIfAborted();
      const message = `Certificate ${keyOf(certificate)} cannot be given its ${RESTART_STATE}: ${messageOf(error)}. A change of its Secret while no controller runs may be missed.`;
      if (message !== this.#refusal) log.warn((this.#refusal = message));
    }
  }
}
