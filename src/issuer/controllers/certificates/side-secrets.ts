// The two Secrets that may stand beside a Certificate's own: that of its next key, and that of a key that it displaced.
import { ApiError, retryAfterOf } from '../../../kube/errors.ts';
import { keyOf, type NamespacedName } from '../../../kube/names.ts';
import { annotationsOf, checkClaim } from '../../stores/format.ts';
import { DeniedError, SecretStore } from '../../stores/secret-store.ts';
import { type Contents, PermanentError } from '../../stores/store.ts';
import { type IssuerContext, secretDependency } from './context.ts';
import type { Memory } from './memory.ts';
import { IssuanceError } from '../../../api/problem.ts';
import { type CertificateItem, referenceTo } from './items.ts';
import {
  encodePending,
  ownerOf,
  type Pending,
  pendingSecretOf,
  previousSecretOf,
  readPending,
} from '../../stores/decode-certificate.ts';

/** Where a self-signed Certificate's next key waits until its certificate is trusted. */
export interface NextKey {
  pending?: Pending;
  /** False if the Secret has changed since it was read. */
  save(pending: Pending): Promise<boolean>;
  discard(): Promise<void>;
}

function whyNotOurs(
  name: string,
  contents: Contents | undefined,
  claim: Parameters<typeof checkClaim>[2],
): string | undefined {
  try {
    if (contents) checkClaim(name, contents, claim);
    return undefined;
  } catch (error) {
    if (error instanceof PermanentError) return error.message;
    throw error;
  }
}

/**
 * Where that Secret is refused, as by a full quota, the key waits in memory. A restart then only costs a new one, since
 * nothing is signed with it yet. `needed` says that a renewal is under way.
 */
export async function readNextKey(
  context: IssuerContext,
  item: CertificateItem,
  secret: NamespacedName,
  memory: Memory,
  needed: boolean,
): Promise<NextKey> {
  const { signal, reporter } = context;
  const { apiVersion, kind, name, uid = '' } = referenceTo(item);
  const [where, owner] = [pendingSecretOf(secret), ownerOf(secret)];
  const store = new SecretStore(context, where, 'Opaque', [{ apiVersion, kind, name, uid }]);
  if (needed) context.depend(secretDependency(context, where));
  const snapshot = await store.read(signal);
  const notOurs = whyNotOurs(store.name, snapshot.contents, { owner, role: 'ca' });
  // The Certificate that had the Secret before may have left its key here.
  const isAnothers = snapshot.object?.metadata.ownerReferences?.some((each) => each.name !== name);
  const write = async (pending: Pending): Promise<boolean> => {
    const contents = encodePending(pending, owner);
    if (!isAnothers) return snapshot.replace(contents, signal);
    return (await snapshot.remove(signal)) && store.create(contents, signal);
  };
  const remember = (pending: Pending, cause: string): true => {
    memory.pending = pending;
    const message = `The renewal goes on with its next key in memory, and starts again after a restart. ${cause}`;
    reporter.event(referenceTo(item), 'Warning', { reason: 'NextKeyNotStored', message });
    return true;
  };
  return {
    pending:
      memory.pending ?? (snapshot.contents && !notOurs && !isAnothers ? readPending(snapshot.contents) : undefined),
    async save(pending) {
      memory.pending = undefined;
      if (notOurs) return remember(pending, notOurs);
      return write(pending).catch((error: unknown) => {
        if (!(error instanceof ApiError) || retryAfterOf(error) > 0) throw error;
        return remember(pending, error.message);
      });
    },
    async discard() {
      memory.pending = undefined;
      if (!notOurs) await snapshot.remove(signal);
    },
  };
}

/** Copies a Secret's certificate and key before a takeover, over those of any earlier one. False if it must be tried again. */
export async function keepPrevious(
  context: IssuerContext,
  item: CertificateItem,
  secret: NamespacedName,
  { files }: Contents,
): Promise<boolean> {
  const { signal, reporter } = context;
  const store = new SecretStore(context, previousSecretOf(secret), 'Opaque');
  const claim = { owner: ownerOf(secret), role: 'leaf' } as const;
  const copy = {
    files: Object.fromEntries(['tls.crt', 'tls.key', 'ca.crt'].map((name) => [name, files[name]])),
    annotations: annotationsOf(claim),
  };
  const tell = (type: 'Normal' | 'Warning', outcome: string): void => {
    const message = `Secret ${keyOf(secret)} holds a key that is not this Certificate's, and is taken over. ${outcome}`;
    reporter.event(referenceTo(item), type, { reason: 'TakenOver', message });
  };
  try {
    // RBAC that goes by names allows the first copy, since `create` cannot be limited.
    if (!(await store.create(copy, signal))) {
      const snapshot = await store.read(signal);
      const notOurs = whyNotOurs(store.name, snapshot.contents, claim);
      if (notOurs) {
        context.depend(secretDependency(context, previousSecretOf(secret)));
        throw new IssuanceError('SecretConflict', `The key in Secret ${keyOf(secret)} cannot be kept. ${notOurs}`);
      }
      if (!(await snapshot.replace(copy, signal))) return false;
    }
    tell('Normal', `That key is kept in ${store.name}. Delete it when nothing needs it.`);
  } catch (error) {
    if (!(error instanceof DeniedError)) throw error;
    tell('Warning', `That key cannot be kept. ${error.message}`);
  }
  return true;
}
