import { createPrivateKey, type KeyObject } from 'node:crypto';

/** One reconcile uses a key half a dozen times, and OpenSSL 3 takes longer to read it than to sign with it. */
const MAX_REMEMBERED = 64;
const recent = new Map<string, KeyObject>();

/** Throws unless the text holds an unencrypted private key. */
export function privateKeyOf(pem: string): KeyObject {
  const key = recent.get(pem) ?? createPrivateKey(pem);
  recent.delete(pem);
  recent.set(pem, key);
  const [oldest = ''] = recent.keys();
  if (recent.size > MAX_REMEMBERED) recent.delete(oldest);
  return key;
}
