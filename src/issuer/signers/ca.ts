// A `ca` issuer signs with the certificate and key in a Secret.
import { IssuanceError } from '../../api/problem.ts';
import { keyOf } from '../../kube/names.ts';
import { toBundle } from '../../pki/certificate.ts';
import type { IssuerUrls } from '../../pki/sign.ts';
import { casOf, signed } from '../lifecycle/chain.ts';
import { hasKey } from '../lifecycle/claim.ts';
import { readDistrusted } from '../stores/rotation-request.ts';
import { readCa } from './ca-secret.ts';
import { readUrls } from './issuer-urls.ts';
import type { HeldCa, Signer, SignerType } from './signer.ts';

export function signerWith(held: HeldCa, urls?: IssuerUrls): Signer {
  const { chain } = held;
  const cas = [chain.leaf, ...casOf(chain)];
  return {
    ca: held,
    sign: (request) => ({ is: 'signed', certificate: request.signHere(chain.leaf, urls), cas }),
    isCurrent: (served) => signed(chain.leaf, served.leaf) && toBundle(casOf(served)) === toBundle(cas),
  };
}

export const ca: SignerType = (fields) => {
  fields.only(['secretName', 'crlDistributionPoints', 'ocspServers', 'issuingCertificateURLs']);
  const name = fields.secretName('secretName');
  const urls = {
    crl: readUrls(fields, 'crlDistributionPoints'),
    ocsp: readUrls(fields, 'ocspServers'),
    caIssuers: readUrls(fields, 'issuingCertificateURLs'),
  };
  return async (access) => {
    const secret = keyOf({ namespace: access.namespace, name });
    const lineage = await access.readLineage();
    const contents = await access.readSecret(name);
    if (lineage.issuedBy && !hasKey(contents)) {
      const fact = `Secret ${secret} ${contents ? 'has no key' : 'does not exist'}.`;
      const message = `${fact} Certificate ${keyOf(lineage.issuedBy)} has not been issued yet; its status says why.`;
      throw new IssuanceError('ErrGetKeyPair', message, { expected: true, mayArrive: true });
    }
    if (!contents) {
      const where = access.isClusterIssuer ? ' The namespace is that of --cluster-resource-namespace.' : '';
      const message = `Secret ${secret} does not exist. Create it, or a Certificate with isCA: true that names it.${where}`;
      throw new IssuanceError('ErrGetKeyPair', message, { ...access.whileArriving, mayArrive: true });
    }
    const distrusted = [...readDistrusted(lineage.rootAnnotations), ...access.distrusted];
    return signerWith({ ...readCa(secret, contents, distrusted, access.now), ...lineage }, urls);
  };
};
