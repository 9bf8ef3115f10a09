import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { rootCertificates } from 'node:tls';
import { messageOf } from '../base/text.ts';
import { readField } from '../pki/field.ts';
import { toX509 } from './serving.ts';
import type { Trust } from '../pki/verify.ts';

/** Our stand-in for the roots of the API server's machine: the file in `SSL_CERT_FILE`, as for Go, else Mozilla's. */
export async function readSystemRoots(file: string | undefined): Promise<Trust> {
  const what = "the system's roots, which count since there is no caBundle";
  if (!file) return { what, anchors: rootCertificates.map((pem) => new X509Certificate(pem)) };
  try {
    return { what, anchors: toX509(readField(await readFile(file)).certificates) };
  } catch (error) {
    throw new Error(`cannot read SSL_CERT_FILE: ${messageOf(error)}. Correct or unset it.`, { cause: error });
  }
}
