// Searches for paths from a leaf to a bundle, in Go's order and within Go's limit, since both decide the result.
import { quote } from '../../base/text.ts';
import { type Certificate, decodePem, distinct } from '../certificate.ts';
import { parseX509 } from '../parse/x509.ts';
import {
  criticalExtensionError,
  dateError,
  dependsOnBuild,
  keyError,
  nameIn,
  type Parsed,
  parseError,
  through,
  untrusted,
  unusable,
  usageError,
  type VerifyError,
} from './errors.ts';
import { checkConstraints } from './name-constraints.ts';
import { checkSignature, refusedSignature } from './signature.ts';

export interface Path {
  /** From the leaf's signer up to the certificate in the bundle. */
  signers: Certificate[];
  /** Why some API servers may refuse this path all the same. */
  unjudged?: string;
}

export interface SearchResult {
  paths: Path[];
  /** Why the likeliest path fails. Undefined when no signer was found at all. */
  error?: VerifyError;
  /** The last certificate whose signer was looked for, leaving out roots that the server sent. */
  last: Parsed;
}

const MAX_SIGNATURE_CHECKS = 100;
const KEY_CERT_SIGN = 0x0400;
const EMPTY = Buffer.alloc(0);
const REISSUE = 'Reissue it from a CA that the API server accepts';

export function parse(certificate: Certificate): Parsed {
  const x509 = parseX509(decodePem(certificate));
  if (!x509) throw new Error(`the certificate ${certificate.sha256} was not made by parseCertificate`);
  return Object.assign(x509, { certificate });
}

/** Go tries first the signers whose key identifier is the one asked for, and last those that have another. */
function keyIdRank({ authorityKeyId = EMPTY }: Parsed, { subjectKeyId = EMPTY }: Parsed): number {
  if (authorityKeyId.equals(subjectKeyId)) return 0;
  return authorityKeyId.length === 0 || subjectKeyId.length === 0 ? 1 : 2;
}

/** Go ends a loop at the same name, key and alternative names, even in another certificate. */
function isOnPath(candidate: Parsed, path: readonly Parsed[]): boolean {
  for (const { subject, publicKey, altNames } of path) {
    if (!subject.der.equals(candidate.subject.der) || !publicKey.der.equals(candidate.publicKey.der)) continue;
    if (!altNames || !candidate.altNames) return altNames === candidate.altNames;
    if (altNames.der.equals(candidate.altNames.der)) return true;
  }
  return false;
}

/** Versions 1 and 2 have no extensions to say that they are a CA. Go takes the bundle's word for it, and only that. */
function authorityError({ version, basicConstraints, keyUsage }: Parsed, isAnchor: boolean): VerifyError | undefined {
  if (version < 3 && !isAnchor) {
    const fix = 'Make it again with basicConstraints=critical,CA:TRUE, or put it in the bundle';
    return untrusted(`is a version ${version} certificate, and so no CA`, fix);
  }
  const maySign = (version < 3 || basicConstraints?.isCa) && (keyUsage === 0 || keyUsage & KEY_CERT_SIGN);
  return maySign ? undefined : untrusted('is no CA, or may not sign certificates', REISSUE);
}

/** The rules that Go applies only to a whole path, which starts at the leaf. */
function judgePath(
  path: readonly Parsed[],
  kubernetesMinor: number,
  checkUsage: typeof usageError,
): Path | VerifyError {
  const signers = path.slice(1);
  let unjudged: string | undefined;
  for (const [index, signer] of signers.entries()) {
    const names = path.slice(0, index + 1).flatMap(({ altNames }) => altNames ?? []);
    const result = signer.nameConstraints ? checkConstraints(signer.nameConstraints, names) : {};
    const error =
      result.barred === undefined
        ? checkUsage(signer)
        : untrusted(`may not sign for ${quote(result.barred)}`, 'Reissue it without that name, or from another CA');
    if (error) return through('depends on', signer.certificate, error);
    unjudged ??= dependsOnBuild(signer, kubernetesMinor);
    if (signer.publicKey.type === 'ml-dsa' && checkSignature(path[index] ?? signer, signer) === undefined) {
      unjudged ??= `depends on ${nameIn(signer.subject.text)}, whose ML-DSA signature takes Node 24 to check.`;
    }
    if (result.unjudged) {
      unjudged ??= `depends on ${nameIn(signer.subject.text)}, whose name constraints Go's releases apply differently.`;
    }
  }
  // Go ignores the policies of the certificate in the bundle.
  if (path.slice(0, -1).some(({ requiresPolicy, policyMappings }) => requiresPolicy || policyMappings)) {
    unjudged ??= 'is under policy constraints or policy mappings, which are not judged here.';
  }
  return { signers: signers.map(({ certificate }) => certificate), unjudged };
}

/** The certificates of one source that may have signed another. Only those of a fitting name are parsed. */
class Pool {
  readonly #certificates: readonly Certificate[];
  readonly #byName = new Map<string, Parsed[]>();

  constructor(certificates: readonly Certificate[]) {
    this.#certificates = certificates;
  }

  /** Those whose subject reads like the issuer, in any encoding and case. The likeliest come first. */
  namesakes(child: Parsed): Parsed[] {
    const fold = (name: string): string => name.toLowerCase().replace(/ +/g, ' ');
    const name = fold(child.issuer.text);
    const found =
      this.#byName.get(name) ?? distinct(this.#certificates.filter(({ subject }) => fold(subject) === name)).map(parse);
    this.#byName.set(name, found);
    return found.toSorted((a, b) => keyIdRank(child, a) - keyIdRank(child, b));
  }
}

export function findPaths(
  leaf: Parsed,
  sent: readonly Certificate[],
  bundle: readonly Certificate[],
  now: number,
  kubernetesMinor: number,
  checkUsage = usageError,
): SearchResult {
  const [anchors, intermediates] = [new Pool(bundle), new Pool(sent)];
  const paths: Path[] = [];
  /** Of a signer whose signature is good, and of one that only looks like the signer. */
  let certain: VerifyError | undefined;
  let likely: VerifyError | undefined;
  let checks = 0;
  let last = leaf;

  function consider(path: Parsed[], child: Parsed, parent: Parsed, isAnchor: boolean): void {
    const ofParent = (error: VerifyError): VerifyError => through('depends on', parent.certificate, error);
    const ofChild = (error: VerifyError): VerifyError =>
      child === leaf ? error : through('depends on', child.certificate, error);
    const suspect = (error: VerifyError): void => {
      if (keyIdRank(child, parent) < 2) likely ??= error;
    };

    // Go does not see these two kinds at all, so they do not count against its limit.
    const unparsable = parseError(parent.certificate, kubernetesMinor);
    if (unparsable) return suspect(ofParent(unparsable));
    if (!parent.subject.der.equals(child.issuer.der)) {
      const text = `names its issuer ${nameIn(child.issuer.text)} in another string type or spelling than that CA does`;
      const fix = "Make it again with the bytes of the CA's subject as its issuer, as openssl x509 -CA does";
      return suspect(ofChild(unusable(`${text}, and Go compares the bytes`, fix)));
    }
    if (++checks > MAX_SIGNATURE_CHECKS || isOnPath(parent, path)) return;

    const badKey = keyError(parent, kubernetesMinor);
    if (badKey) return suspect(ofParent(badKey));
    const refused = refusedSignature(child);
    if (refused) return suspect(ofChild(unusable(refused.why, `Make it again with SHA-256 (${refused.how})`)));
    if (checkSignature(child, parent) === false) return;

    const tooDeep = path.length - 1 > (parent.basicConstraints?.pathLength ?? Infinity);
    const error =
      authorityError(parent, isAnchor) ??
      criticalExtensionError(parent) ??
      dateError(parent, now, 'Renew that CA, and reissue the certificate.') ??
      (tooDeep ? untrusted('allows fewer intermediates', REISSUE) : undefined);
    if (error) certain ??= ofParent(error);
    else if (!isAnchor) extend([...path, parent], parent);
    else {
      const judged = judgePath([...path, parent], kubernetesMinor, checkUsage);
      if ('signers' in judged) paths.push(judged);
      else certain ??= judged;
    }
  }

  function extend(path: Parsed[], child: Parsed): void {
    if (!child.issuer.der.equals(child.subject.der)) last = child;
    for (const parent of anchors.namesakes(child)) consider(path, child, parent, true);
    for (const parent of intermediates.namesakes(child)) consider(path, child, parent, false);
  }

  extend([leaf], leaf);
  const overLimit = untrusted(
    `has more possible signers than the ${MAX_SIGNATURE_CHECKS} that Go tries, and none of those leads to the bundle`,
    'See that the bundle holds its CA, and remove the old CAs of that name',
  );
  return { paths, last, error: certain ?? (checks > MAX_SIGNATURE_CHECKS ? overLimit : likely) };
}
