// The program with one more type of issuer: a CA on the network, which takes its time and may fail.
import { SIGNER_TYPES } from '../../../src/issuer/signers/types.ts';
import type { SignerType } from '../../../src/issuer/signers/signer.ts';
import { readField } from '../../../src/pki/field.ts';

const remote: SignerType = (fields) => {
  const url = fields.required('server');
  return () => ({
    async sign({ publicKey, profile }, signal) {
      const body = JSON.stringify({ publicKey: publicKey.toString('base64'), hosts: profile.dnsNames });
      const response = await fetch(url, { method: 'POST', body, signal });
      const text = await response.text();
      if (response.status === 202) return { is: 'pending', message: text, recheckAt: Date.now() + 100 };
      if (!response.ok) return { is: 'failed', problem: { reason: 'CannotSign', message: text, fault: true } };
      const [certificate, ...cas] = readField(Buffer.from(text)).certificates;
      return { is: 'signed', certificate, cas };
    },
  });
};

// The CRD knows no type of our own making, so this one takes the place of Vault.
SIGNER_TYPES.vault = remote;

await import('../../../src/main.ts');
