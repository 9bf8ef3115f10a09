// Who may approve or deny a request: those with the verb `approve` on its signer. The API server is asked.
import { GROUP, issuerRefOf } from '../api/certificate.ts';
import type { SignerNames } from '../api/signer-names.ts';
import { type Clock, SECOND } from '../base/clock.ts';
import { at } from '../base/json.ts';
import { printable, quote } from '../base/text.ts';
import type { Client } from '../kube/client/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { AdmissionRequest, Requester } from './review.ts';

/** A permission that is taken away still works for this long. One that is granted works at once. */
const REMEMBERED = 10 * SECOND;
const MAX_REMEMBERED = 256;
const MAX_KEY = 4096;

export class Approvers {
  /** Until when, by user and signer. */
  readonly #allowed = new Map<string, number>();

  constructor(
    private readonly client: Client,
    private readonly names: SignerNames,
    private readonly clock: Clock,
  ) {}

  /** Undefined if the user may. Each refusal ends with the words by which cert-manager's clients know it. */
  async whyNot({ user, namespace, oldObject }: AdmissionRequest, signal: AbortSignal): Promise<string | undefined> {
    const issuerRef = issuerRefOf(at(oldObject, 'spec'));
    const issuer = printable(`{${issuerRef.name} ${issuerRef.kind} ${issuerRef.group}}`);
    const names = await this.names.of(issuerRef, namespace, signal);
    if (!names)
      return `Install the CRD of its issuer first. spec.issuerRef: Forbidden: referenced signer resource does not exist: ${issuer}`;
    const keys = names.map((name) => JSON.stringify([user, name]));
    if (keys.some((key) => this.clock.monotonic() < (this.#allowed.get(key) ?? 0))) return undefined;
    for (const name of names) {
      if (!(await this.#mayApprove(user, name, signal))) continue;
      const key = JSON.stringify([user, name]);
      if (this.#allowed.size >= MAX_REMEMBERED) this.#allowed.clear();
      if (key.length <= MAX_KEY) this.#allowed.set(key, this.clock.monotonic() + REMEMBERED);
      return undefined;
    }
    return (
      `This takes a ClusterRole with the verb approve on signers.${GROUP}, for the name ${quote(names[1])}. status.conditions: ` +
      `Forbidden: user ${JSON.stringify(user.username ?? '')} does not have permissions to set approved/denied conditions for issuer ${issuer}`
    );
  }

  async #mayApprove({ username: user, ...rest }: Requester, name: string, signal: AbortSignal): Promise<boolean> {
    const resourceAttributes = { verb: 'approve', group: GROUP, version: '*', resource: 'signers', name };
    const body = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SubjectAccessReview',
      spec: { user, ...rest, resourceAttributes },
    };
    try {
      const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
      return at(await this.client.json({ method: 'POST', path, body, signal }), 'status', 'allowed') === true;
    } catch (cause) {
      if (!hasStatus(cause, 403)) throw cause;
      throw new Error('RBAC denies asking who may approve. Grant cainjector create on subjectaccessreviews', { cause });
    }
  }
}
