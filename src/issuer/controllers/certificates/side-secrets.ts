// The two Secrets that may stand beside a Certificate's own: that of its next key, and that of a key that it displaced.
import { IssuanceError } from '../../../api/problem.ts';
import { HOUR, SECOND } from '../../../base/clock.ts';
import { ApiError, retryAfterOf } from '../../../kube/errors.ts';
import { keyOf } from '../../../kube/names.ts';
import { holdsCaKey } from '../../lifecycle/claim.ts';
import { isSameKind, keySpecOf, publicKeyOf } from '../../lifecycle/keys.ts';
import type { PlanInput } from '../../lifecycle/plan.ts';
import {
  encodeStaged,
  ownerOf,
  pendingSecretOf,
  previousSecretOf,
  readStaged,
  type Staged,
  type StoredCertificate,
} from '../../stores/decode-certificate.ts';
import { changesData } from '../../stores/encode-certificate.ts';
import { annotationsOf, checkClaim } from '../../stores/format.ts';
import { DeniedError, SecretStore } from '../../stores/secret-store.ts';
import { type Contents, PermanentError } from '../../stores/store.ts';
import { referenceTo } from './items.ts';
import { type Job, tell } from './job.ts';

/** Where a certificate waits, with its key, until its root is trusted. */
export interface Stage {
  staged?: Staged;
  /** One that is not `durable` stays in memory. False if the Secret has changed since it was read. */
  save(staged: Staged, durable: boolean): Promise<boolean>;
  /** The key that was stored for a CertificateRequest, if it still fits. `requestId` is that of `cainjector rotate`. */
  keyFor(requestId: string | undefined): string | undefined;
  /** False if the Secret has changed since it was read. */
  saveKey(key: string, requestId: string | undefined): Promise<boolean>;
  discard(): Promise<void>;
}

/** The `cainjector rotate` request that a stored key was made for. A key from before it may have leaked. */
const KEY_FOR = 'cainjector/key-for';
const RECHECK = 30 * SECOND;
/** Time enough before a certificate expires to publish a new root, and for Pods to load what it signs. */
const LAST_CALL = HOUR;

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
 * The stage is `NAME-cainjector-next` where signing again would give another root. Where that Secret is refused, as by
 * a full quota, the key waits in memory. A restart then only costs a new one, since nothing is signed with it yet.
 */
export async function readStage(
  job: Job,
  { stored, signer, reissue }: Pick<PlanInput, 'stored' | 'signer' | 'reissue'>,
): Promise<Stage> {
  const { context, item, secret, memory } = job;
  const { signal, clock } = context;
  const { apiVersion, kind, name, uid = '' } = referenceTo(item);
  const owner = ownerOf(secret);
  const store = new SecretStore(context, pendingSecretOf(secret), 'Opaque', [{ apiVersion, kind, name, uid }]);
  const isUsed = !signer.ca || signer.needsStoredKey;
  const mayExist =
    (stored ?? signer.needsStoredKey) &&
    (isUsed ? reissue || !memory.hasNoNextKey : stored?.state?.next && !memory.hasNoNextKey);
  const snapshot = mayExist ? await store.read(signal) : store.snapshotOf(undefined);
  if (mayExist) memory.hasNoNextKey = !snapshot.object;
  const notOurs = whyNotOurs(store.name, snapshot.contents, { owner, role: 'ca' });
  // The Certificate that had the Secret before may have left its key here.
  const isAnothers = snapshot.object?.metadata.ownerReferences?.some((each) => each.name !== name);
  const own = notOurs || isAnothers ? undefined : snapshot.contents;
  const write = async (contents: Contents): Promise<boolean> => {
    memory.hasNoNextKey = false;
    if (!isAnothers) return snapshot.replace(contents, signal);
    return (await snapshot.remove(signal)) && store.create(contents, signal);
  };
  const remember = (staged: Staged, cause?: string): true => {
    memory.staged = staged;
    const message = `The renewal goes on with its next key in memory, and starts again after a restart. ${cause}`;
    if (cause) tell(job, 'Warning', 'NextKeyNotStored', message);
    return true;
  };
  return {
    staged: memory.staged ?? (own && readStaged(own, clock.now())),
    async save(staged, durable) {
      memory.staged = undefined;
      if (!durable) return remember(staged);
      if (notOurs) return remember(staged, notOurs);
      return write(encodeStaged(staged, owner)).catch((error: unknown) => {
        if (!(error instanceof ApiError) || retryAfterOf(error) > 0) throw error;
        return remember(staged, error.message);
      });
    },
    keyFor(requestId) {
      const key = own?.annotations[KEY_FOR] === (requestId ?? '') ? own.files['tls.key'] : undefined;
      // After a crash, it may be the one that is served by now.
      const isServed =
        key && publicKeyOf(key)?.equals(publicKeyOf(stored?.files['tls.key'] ?? Buffer.of()) ?? Buffer.of());
      return key && !isServed && isSameKind(keySpecOf(key), job.spec.key) ? key.toString() : undefined;
    },
    saveKey(key, requestId = '') {
      if (notOurs)
        throw new IssuanceError('WriteFailed', `Its next key cannot be stored. ${notOurs}`, {
          recheckAt: clock.now() + RECHECK,
        });
      const annotations = { ...annotationsOf({ owner, role: 'ca' }), [KEY_FOR]: requestId };
      return write({ files: { 'tls.key': Buffer.from(key) }, annotations });
    },
    async discard() {
      memory.staged = undefined;
      if (snapshot.object) memory.hasNoNextKey = notOurs !== undefined || (await snapshot.remove(signal));
    },
  };
}

/** Copies a Secret's certificate and key before a takeover, over an earlier leaf's. False if it must be tried again. */
export async function keepPrevious(job: Job, stored: StoredCertificate): Promise<boolean> {
  const { files, served } = stored;
  const { context, secret } = job;
  const { signal, clock } = context;
  const store = new SecretStore(context, previousSecretOf(secret), 'Opaque');
  const claim = { owner: ownerOf(secret), role: 'leaf' } as const;
  const copy = {
    files: Object.fromEntries(['tls.crt', 'tls.key', 'ca.crt'].map((name) => [name, files[name]])),
    annotations: annotationsOf(claim),
  };
  const takenOver = `Secret ${keyOf(secret)} holds a key that is not this Certificate's, and is taken over.`;
  try {
    // RBAC that goes by names allows the first copy, since `create` cannot be limited.
    if (!(await store.create(copy, signal))) {
      const snapshot = await store.read(signal);
      const { contents } = snapshot;
      const losesCa = contents && holdsCaKey(contents) && changesData(contents, copy);
      const obstacle = losesCa
        ? `${store.name} holds the key of a CA that was displaced before. Back it up, and delete it.`
        : whyNotOurs(store.name, contents, claim);
      if (obstacle) {
        const message = `The key in Secret ${keyOf(secret)} cannot be kept. ${obstacle}`;
        throw new IssuanceError('SecretConflict', message, { recheckAt: clock.now() + RECHECK });
      }
      if (!(await snapshot.replace(copy, signal))) return false;
    }
    tell(
      job,
      'Normal',
      'TakenOver',
      `${takenOver} That key is kept in ${store.name}. Delete it when nothing needs it.`,
    );
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
    // A quota or a policy has refused the copy. That is worth a wait, unless the key is a leaf's and of no further use.
    const isSpent = served && served.leaf.notAfter - clock.now() < LAST_CALL && !holdsCaKey(stored);
    if (!(error instanceof DeniedError || isSpent)) {
      const fix = `Make room for it. Or back up Secret ${keyOf(secret)} and delete it, which fails calls until its Pods reload.`;
      const message = `The key in Secret ${keyOf(secret)} must be kept before a takeover. ${error.message} ${fix}`;
      throw new IssuanceError('WriteFailed', message, { recheckAt: clock.now() + RECHECK });
    }
    tell(job, 'Warning', 'TakenOver', `${takenOver} That key cannot be kept. ${error.message}`);
  }
  return true;
}
