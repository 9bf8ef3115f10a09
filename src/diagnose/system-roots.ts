import { readFile } from 'node:fs/promises';
import { rootCertificates } from 'node:tls';
import { messageOf } from '../base/text.ts';
import { readField } from '../pki/field.ts';
import type { Trust } from '../pki/verify/verify.ts';

/** Our stand-in for the roots of the API server's machine: the file in `SSL_CERT_FILE`, as for Go, else Mozilla's. */
export async function readSystemRoots(file: string | undefined): Promise<Trust> {
  const what = "the system's roots, which count since there is no caBundle";
  try {
    const pem = file ? await readFile(file) : Buffer.from(rootCertificates.join('\n'));
    return { what, anchors: readField(pem).certificates };
  } catch (error) {
    throw new Error(`cannot read SSL_CERT_FILE: ${messageOf(error)}. Correct or unset it.`, { cause: error });
  }
}
