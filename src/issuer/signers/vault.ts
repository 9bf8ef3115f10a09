// A `vault` issuer has Vault's PKI engine sign. It never waits for Vault: it answers with what is known, and wakes the caller.
import { createHash } from 'node:crypto';
import { readVaultSpec } from '../../api/vault.ts';
import { keyOf } from '../../kube/names.ts';
import type { SignerType } from './signer.ts';
import { readCredentials } from './vault/credentials.ts';
import { VaultOrder, WAITING } from './vault/order.ts';
import { VaultSession } from './vault/session.ts';

function digest(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64');
}

export const vault: SignerType = (fields) => {
  const spec = readVaultSpec(fields);
  return async (access) => {
    const { client, clock, issuer, namespace } = access;
    const credentials = await readCredentials(spec, access);
    // A change of the spec or of a Secret starts afresh, with no backoff.
    const id = `vault ${keyOf(issuer)} ${digest(spec, credentials)}`;
    const getSession = (): VaultSession =>
      access.share(
        id,
        (changed, signal) => new VaultSession(spec, credentials, { client, clock, issuer, namespace, changed, signal }),
      );
    return {
      readiness: () => getSession().readiness(),
      sign(request) {
        const session = getSession();
        const readiness = session.readiness();
        if (!readiness) return WAITING;
        if (readiness.problem) {
          const message = `Its issuer is not ready. ${readiness.problem.message}`;
          return { is: 'failed', problem: { reason: 'IssuerNotReady', message } };
        }
        const { publicKey, profile, validity, replaces } = request;
        const asked = digest(publicKey, profile, validity.notAfter - validity.notBefore, replaces);
        const order = access.share(`${id} ${asked}`, (changed, signal) => new VaultOrder(clock, changed, signal));
        return order.answer(session, request);
      },
    };
  };
};
