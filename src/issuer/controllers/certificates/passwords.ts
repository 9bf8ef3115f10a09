// Reads the passwords of a Certificate's keystores.
import { KEYSTORE_FORMATS, type KeystoreFormat, MAX_PASSWORD } from '../../../api/certificate-spec.ts';
import { IssuanceError } from '../../../api/problem.ts';
import { quote } from '../../../base/text.ts';
import { keyOf } from '../../../kube/names.ts';
import type { Passwords } from '../../stores/keystores.ts';
import { readSecret } from './context.ts';
import type { Job } from './job.ts';

async function readPassword({ context, item, spec }: Job, format: KeystoreFormat): Promise<string | undefined> {
  const password = spec[format]?.password;
  if (typeof password !== 'object') return password;
  const secret = { namespace: item.namespace, name: password.name };
  const bytes = (await readSecret(context, secret)).contents?.files[password.key];
  if (Buffer.isBuffer(bytes) && bytes.length > 0 && bytes.length <= MAX_PASSWORD) return bytes.toString();
  throw new IssuanceError(
    'PasswordNotFound',
    `Secret ${keyOf(secret)} has no keystore password of 1 to ${MAX_PASSWORD} bytes under the key ${quote(password.key)}. ` +
      `Create it, or correct spec.keystores.${format}.passwordSecretRef.`,
  );
}

export async function readPasswords(job: Job): Promise<Passwords> {
  const passwords: Passwords = {};
  for (const format of KEYSTORE_FORMATS) passwords[format] = await readPassword(job, format);
  return passwords;
}
