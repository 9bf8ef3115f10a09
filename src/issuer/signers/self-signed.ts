import { signed } from '../lifecycle/chain.ts';
import { readUrls } from './issuer-urls.ts';
import type { Signer, SignerType } from './signer.ts';

export const SELF_SIGNER: Signer = {
  sign: (request) => ({ is: 'signed', certificate: request.signHere(), cas: [] }),
  isCurrent: ({ leaf }) => signed(leaf, leaf),
  makesRoots: true,
};

export const selfSigned: SignerType = (fields) => {
  const crl = readUrls(fields.only(['crlDistributionPoints']), 'crlDistributionPoints');
  return () => ({
    ...SELF_SIGNER,
    sign: (request) => ({ is: 'signed', certificate: request.signHere(undefined, { crl }), cas: [] }),
  });
};
