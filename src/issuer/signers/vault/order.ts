// One certificate that is asked of Vault. It keeps the answer for the reconcile that comes for it, and paces the retries.
import type { IssuanceProblem } from '../../../api/problem.ts';
import { backoff } from '../../../base/backoff.ts';
import { type Clock, HOUR, MINUTE, SECOND } from '../../../base/clock.ts';
import { at, listAt, stringAt } from '../../../base/json.ts';
import { messageOf } from '../../../base/text.ts';
import type { Certificate } from '../../../pki/certificate.ts';
import { certificatesIn } from '../../lifecycle/chain.ts';
import type { SignerAnswer, SigningRequest } from '../signer.ts';
import { VaultError } from './http.ts';
import { isRefusal, type VaultSession } from './session.ts';

export const WAITING: SignerAnswer = { is: 'pending', message: 'Waiting for Vault to sign it.', isBrief: true };

/** As cert-manager sends them. A role that does not take the names from the CSR takes them from here. */
function parametersOf(request: SigningRequest): Record<string, string> {
  const { profile, validity } = request;
  return {
    csr: request.csr(),
    common_name: profile.subject.commonName?.at(-1) ?? '',
    alt_names: [...profile.dnsNames, ...profile.emailAddresses].join(),
    ip_sans: profile.ipAddresses.join(),
    uri_sans: profile.uris.join(),
    ttl: `${Math.round((validity.notAfter - validity.notBefore) / SECOND)}s`,
    exclude_cn_from_sans: 'true',
  };
}

function readSigned(answer: unknown): { certificate: Certificate; cas: Certificate[] } {
  const data = at(answer, 'data');
  const read = (...texts: unknown[]): Certificate[] =>
    certificatesIn(Buffer.from(texts.filter((text) => typeof text === 'string').join('\n')));
  const [certificate] = read(stringAt(data, 'certificate'));
  const cas = read(at(data, 'issuing_ca'), ...listAt(data, 'ca_chain'));
  if (certificate && cas.length > 0) return { certificate, cas };
  throw new VaultError(
    "Vault's answer lacks a certificate or its CA. spec.vault.path must be one that signs, such as pki/sign/ROLE.",
  );
}

function problemOf(error: unknown): IssuanceProblem {
  if (!(error instanceof VaultError && isRefusal(error))) return { reason: 'VaultError', message: messageOf(error) };
  const fix =
    error.status === 403
      ? 'If spec.vault.path is right, as pki/sign/ROLE is, grant the login "update" on that path, in a Vault policy.'
      : "Check the issuer's spec.vault.path, and what that role allows.";
  return { reason: 'CannotSign', message: `${error.message} ${fix}` };
}

export class VaultOrder {
  #answer = WAITING;
  /** When Vault may be asked again. Infinity while it is being asked. */
  #dueAt = 0;
  #attempts = 0;

  constructor(
    private readonly clock: Clock,
    private readonly changed: () => void,
    private readonly signal: AbortSignal,
  ) {}

  /** The last answer. It stands while Vault is asked again, so that the status does not flap. */
  answer(session: VaultSession, request: SigningRequest): SignerAnswer {
    if (this.clock.now() >= this.#dueAt) void this.#ask(session, parametersOf(request));
    const [answer, recheckAt] = [this.#answer, this.#dueAt];
    if (answer.is === 'failed') return { ...answer, problem: { ...answer.problem, recheckAt } };
    return { ...answer, recheckAt };
  }

  async #ask(session: VaultSession, parameters: Record<string, string>): Promise<void> {
    const attempts = ++this.#attempts;
    let wait: number;
    this.#dueAt = Infinity;
    try {
      this.#answer = { is: 'signed', ...readSigned(await session.post(parameters, this.signal)) };
      // This order outlives its answer only if that is refused. Each further attempt leaves a certificate in Vault.
      wait = backoff(attempts, MINUTE, HOUR);
    } catch (error) {
      this.#answer = { is: 'failed', problem: problemOf(error) };
      wait = backoff(attempts, SECOND, isRefusal(error) ? 5 * MINUTE : 30 * SECOND);
    }
    this.#dueAt = this.clock.now() + wait;
    this.changed();
  }
}
