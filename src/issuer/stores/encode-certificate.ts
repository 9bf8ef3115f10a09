// What a Certificate's Secret must hold: cert-manager's keys, annotations and label, and our own state.
import { OPTIONAL_FILES } from '../../api/certificate-spec.ts';
import { CERTIFICATE_NAME, DISTRUST } from '../../base/annotations.ts';
import { type Certificate, distinct, toBundle } from '../../pki/certificate.ts';
import { crossSign } from '../../pki/cross-sign.ts';
import type { SubjectName } from '../../pki/names.ts';
import { certificatesIn, derOf, x509Of } from '../lifecycle/chain.ts';
import { crossChain } from '../lifecycle/cross-certificates.ts';
import { distrustAnnotation } from '../lifecycle/distrust.ts';
import { encodeKey } from '../lifecycle/keys.ts';
import { isOutside } from '../lifecycle/outside.ts';
import { profileOf } from '../lifecycle/profile.ts';
import { issuedFor } from '../lifecycle/reissue.ts';
import { type RootChange, rootsFor, succeedsItself } from '../lifecycle/roots.ts';
import {
  COMMON_NAME,
  CROSS_FILE,
  issuerAnnotations,
  PART_OF_CERT_MANAGER,
  STATE,
  writeState,
} from './decode-certificate.ts';
import { keystoresFor, type Passwords } from './keystores.ts';
import { ROTATION_RESPONSE, type RotationResponse, writeResponse } from './rotation-request.ts';
import type { Contents } from './store.ts';

export interface SecretWrite extends RootChange {
  /** The Certificate's. */
  name: string;
  /** The Certificate's `status.revision`. */
  revision: number;
  response?: RotationResponse;
  passwords?: Passwords;
}

type Files = Contents['files'];

const SUBJECT_ANNOTATIONS: Record<Exclude<keyof SubjectName, 'commonName' | 'serialNumber'>, string> = {
  organizations: 'cert-manager.io/subject-organizations',
  organizationalUnits: 'cert-manager.io/subject-organizationalunits',
  countries: 'cert-manager.io/subject-countries',
  provinces: 'cert-manager.io/subject-provinces',
  localities: 'cert-manager.io/subject-localities',
  postalCodes: 'cert-manager.io/subject-postalcodes',
  streetAddresses: 'cert-manager.io/subject-streetaddresses',
};

/** One record, as Go's encoding/csv writes it. */
function csv(values: readonly string[]): string {
  return values.map((value) => (/[,"\r\n]|^\s|^\\\.$/.test(value) ? `"${value.replaceAll('"', '""')}"` : value)).join();
}

function nameAnnotations(certificate: Certificate): Contents['annotations'] {
  const { subject, dnsNames, ipAddresses, uris, emailAddresses } = profileOf(certificate);
  const lists = Object.entries(SUBJECT_ANNOTATIONS).map(([attribute, annotation]) => {
    const values = subject[attribute as keyof SubjectName];
    return [annotation, values && csv(values)] as const;
  });
  return {
    [COMMON_NAME]: subject.commonName?.at(-1) ?? '',
    'cert-manager.io/alt-names': csv(dnsNames),
    'cert-manager.io/ip-sans': csv(ipAddresses),
    'cert-manager.io/uri-sans': csv(uris),
    'cert-manager.io/email-sans': csv(emailAddresses) || undefined,
    'cert-manager.io/subject-serialnumber': subject.serialNumber?.at(-1),
    ...Object.fromEntries(lists),
  };
}

/** When one root replaces another, the old key signs it. Those under it get that certificate from their CA's Secret. */
function crossCertificatesFor(write: SecretWrite, roots: readonly Certificate[], now: number): Certificate[] {
  const { is, stored, signer, chain } = write;
  const made = is === 'new' && stored?.served && succeedsItself(write) && crossSign(chain.root, stored.served.leaf);
  const own = [...(stored?.cross ?? []), ...certificatesIn(stored?.files[CROSS_FILE])];
  return crossChain(chain.root, distinct([...(made ? [made] : []), ...(signer?.ca?.cross ?? []), ...own]), roots, now);
}

/** What is stored stays as it is laid out, unless the cross-certificates at its end change. */
function pairFor({ is, spec, stored, chain }: SecretWrite, cross: readonly Certificate[]): Files {
  if (is === 'new' || !stored) {
    return {
      'tls.crt': Buffer.from(toBundle([chain.leaf, ...chain.intermediates, ...cross])),
      'tls.key': Buffer.from(encodeKey(chain.leaf.key, spec.keyEncoding)),
    };
  }
  const isSame = toBundle(cross) === toBundle(stored.cross);
  const certificates = isSame ? stored.files['tls.crt'] : Buffer.from(toBundle(distinct([...stored.sent, ...cross])));
  return { 'tls.crt': certificates, 'tls.key': stored.files['tls.key'] };
}

function removing(keys: readonly string[] = []): Record<string, undefined> {
  return Object.fromEntries(keys.map((key) => [key, undefined]));
}

/** The keys to set in the Secret and, as undefined, to remove. All others stay. */
export async function encodeSecret(write: SecretWrite, now: number): Promise<Contents> {
  const { spec, stored, chain, next, response } = write;
  const { issuerRef, secretTemplate } = spec;
  const state = stored?.state;
  const isNew = write.is === 'new';
  const openRenewal = write.renewRequested === state?.renewed ? undefined : write.renewRequested;
  const isAdopted = !state || stored.annotations[CERTIFICATE_NAME] !== write.name;
  const { roots, ...history } = rootsFor(write, now);
  const isCa = Boolean(x509Of(chain.leaf).basicConstraints?.isCa);
  const crossCertificates = crossCertificatesFor(write, roots, now);
  const [kept, cross] = isCa ? [crossCertificates, []] : [[], crossCertificates];
  const pair = pairFor(write, cross);

  const keystores = await keystoresFor(write, pair['tls.crt'], roots);
  const optional: Files = { ...keystores.files };
  const { 'tls.crt': certificates, 'tls.key': key } = pair;
  if (key && spec.outputFormats.includes('DER')) optional['key.der'] = derOf(key.toString());
  if (key && certificates && spec.outputFormats.includes('CombinedPEM'))
    optional['tls-combined.pem'] = Buffer.concat([key, Buffer.from('\n'), certificates]);

  const templated = { ...removing(state?.annotations), ...secretTemplate.annotations };
  const distrust = distrustAnnotation(write, { ...stored?.annotations, ...templated }[DISTRUST]);

  return {
    files: {
      ...removing(state?.files?.filter((name) => OPTIONAL_FILES.includes(name))),
      ...pair,
      ...optional,
      [CROSS_FILE]: kept.length > 0 ? Buffer.from(toBundle(kept)) : undefined,
      // Another writer's layout of the same certificates stays.
      ...(toBundle(roots) !== toBundle(stored?.published ?? []) && { 'ca.crt': Buffer.from(toBundle(roots)) }),
    },
    labels: {
      // The store would add its own label to a new Secret.
      ...(!stored && removing(['app.kubernetes.io/managed-by'])),
      ...removing(state?.labels),
      ...secretTemplate.labels,
      [PART_OF_CERT_MANAGER]: 'true',
    },
    annotations: {
      ...templated,
      ...(distrust && { [DISTRUST]: distrust }),
      ...nameAnnotations(chain.leaf),
      ...(write.is !== 'unfit' && issuerAnnotations(issuerRef)),
      ...(response && { [ROTATION_RESPONSE]: writeResponse(response) }),
      [CERTIFICATE_NAME]: write.name,
      [STATE]: writeState({
        certificate: isNew || isAdopted || state.certificate ? write.name : undefined,
        revision: isNew ? Math.max(write.revision, state?.revision ?? 0) + 1 : state?.revision,
        issuedFor: write.is === 'unfit' ? state?.issuedFor : issuedFor(spec, write.signer),
        received: isNew ? (write.signer && isOutside(write.signer) ? now : undefined) : state?.received,
        next: next?.sha256,
        ...history,
        left: isCa ? history.left : undefined,
        cross: cross.map(({ sha256 }) => sha256),
        renewed: (isNew && write.renewRequested) || state?.renewed,
        renewing: next && (next.sha256 === state?.next ? state.renewing : openRenewal),
        foreignKey: (write.is === 'unfit' && write.keyOrigin === 'foreign') || undefined,
        keystores: keystores.digest,
        files: Object.keys(optional),
        labels: Object.keys(secretTemplate.labels),
        annotations: Object.keys(secretTemplate.annotations),
      }),
    },
  };
}

export function changesData(stored: Contents | undefined, wanted: Contents): boolean {
  return Object.entries(wanted.files).some(([name, bytes]) => {
    const present = stored?.files[name];
    return bytes && present ? !bytes.equals(present) : bytes !== present;
  });
}

export function changesAnything(stored: Contents | undefined, wanted: Contents): boolean {
  const differs = (part: 'annotations' | 'labels'): boolean => {
    const present = new Map(Object.entries(stored?.[part] ?? {}));
    return Object.entries(wanted[part] ?? {}).some(([key, value]) => present.get(key) !== value);
  };
  return changesData(stored, wanted) || differs('annotations') || differs('labels');
}
