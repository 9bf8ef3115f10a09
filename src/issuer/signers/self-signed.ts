import { signed } from '../lifecycle/chain.ts';
import type { Signer, SignerType } from './signer.ts';

export const SELF_SIGNER: Signer = {
  sign: (request) => ({ is: 'signed', certificate: request.signHere(), cas: [] }),
  isCurrent: ({ leaf }) => signed(leaf, leaf),
  makesRoots: true,
};

export const selfSigned: SignerType = (fields) => {
  fields.only([], ['crlDistributionPoints']);
  return () => SELF_SIGNER;
};
