// Lists cert-manager's kinds, and the objects that ask for Certificates, from a cluster or from manifests alike.
import { CERTIFICATES, type IssuerRef } from '../../api/certificate.ts';
import {
  asksForCertificates,
  INGRESS_KINDS,
  INGRESS_RESOURCES,
  type IngressObject,
  type IngressSettings,
  inheriting,
  issuerAnnotationsOf,
  readIngress,
} from '../../api/ingress.ts';
import { misspellings } from '../../api/ingress-annotations.ts';
import { type CertManagerKind, type IssuerObject, readIssuer, RESOURCES } from '../../api/issuer.ts';
import { SignerNames } from '../../api/signer-names.ts';
import { type Condition, conditionOf, statusTime } from '../../api/status.ts';
import { quote } from '../../base/text.ts';
import { namespacesOf } from '../../injector/sources/scope.ts';
import { discover } from '../../kube/discovery.ts';
import { keyOf, type ObjectName } from '../../kube/names.ts';
import type { KubeObject, Resource } from '../../kube/resource.ts';
import { lookUp } from '../../kube/watch/lister-watcher.ts';
import type { ClusterContext } from '../context.ts';
import { type Code, ignoredBy, type Severity } from '../finding.ts';
import { reportedHealth } from '../health.ts';
import { notChecked } from '../injection/status.ts';
import type { ManifestIndex } from '../inputs/manifests/manifest-index.ts';
import { type CertificateFacts, type IssuerFacts, toCertificate, toIssuer } from '../inputs/objects.ts';
import type { ReportedFinding } from '../report.ts';
import { CERTIFICATE_SHAPE, ISSUER_SHAPE, whyUndecodable } from '../undecodable.ts';

/** Which object a finding is about. */
export type About = Pick<ReportedFinding, 'kind' | 'name' | 'place'>;

export function findingAbout(about: About, severity: Severity, code: Code, message: string): ReportedFinding {
  return { ...about, severity, code, message };
}

export interface KindLister {
  is: 'cluster' | 'manifests';
  /** What it does not have does not exist. */
  complete: boolean;
  /** A `NotChecked` for each kind that could not be listed, and each ListenerSet whose Gateway is not known. */
  unlisted: ReportedFinding[];
  /** The signer name of all issuers of this kind. From manifests it is a guess. */
  signerOf(issuerRef: IssuerRef): Promise<string | undefined>;
  /** Undefined if the kind cannot be listed. One that is not served has no objects. */
  list<T>(
    kind: string,
    resource: Resource,
    read: (object: KubeObject, about: About) => T | undefined,
    name?: string,
  ): Promise<T[] | undefined>;
}

export function clusterLister(context: ClusterContext): KindLister {
  const { client, settings, signal } = context;
  const unlisted: ReportedFinding[] = [];
  return {
    is: 'cluster',
    complete: true,
    unlisted,
    signerOf: (issuerRef) =>
      new SignerNames(client, context.clock).of(issuerRef, '', signal).then(
        (names) => names?.[0],
        () => undefined,
      ),
    async list(kind, resource, read, name) {
      const served = await discover(client, resource, signal).catch((error: Error) => error);
      if (!served) return [];
      const found =
        served instanceof Error
          ? served
          : await lookUp(
              context,
              { resource, name, ...(served.namespaced && namespacesOf(settings.scope)) },
              (object) =>
                object.metadata.deletionTimestamp ? undefined : read(object, { kind, name: keyOf(object.metadata) }),
            );
      if (!(found instanceof Error)) return found;
      // An empty name would fail `--strict`, for callers who may read all that a call depends on.
      const message = notChecked('This kind was', found, name ? 'get' : 'list', resource);
      unlisted.push(findingAbout({ kind, name: '*' }, 'info', 'NotChecked', message));
      return undefined;
    },
  };
}

export function manifestLister(index: Pick<ManifestIndex, 'all'>, complete: boolean): KindLister {
  return {
    is: 'manifests',
    complete,
    unlisted: [],
    signerOf: ({ kind, group }) => Promise.resolve(`${(kind || 'Issuer').toLowerCase()}s.${group}/*`),
    list: (kind, resource, read, name) =>
      Promise.resolve(
        index.all(resource).flatMap(({ object, placeOf }) => {
          if (name && object.metadata.name !== name) return [];
          // Charts put a namespace on cluster-scoped objects too.
          const key = kind === 'ClusterIssuer' ? object.metadata.name : keyOf(object.metadata);
          const item = read(object, {
            kind,
            name: key,
            place: placeOf(kind in INGRESS_RESOURCES ? '/metadata/annotations' : '/spec'),
          });
          return item === undefined ? [] : [item];
        }),
      ),
  };
}

interface Surveyed {
  about: About;
  ignored: string[];
}

interface CertManagerObject extends Surveyed {
  /** Only a condition for its present spec. */
  ready?: Condition;
  undecodable?: string;
}

export interface SurveyedCertificate extends CertificateFacts, CertManagerObject {
  isIssuing: boolean;
  createdAt: number;
  notAfter?: number;
  renewalTime?: number;
}

export type SurveyedIssuer = IssuerObject & IssuerFacts & CertManagerObject;
export type SurveyedIngress = IngressObject & Surveyed;

/** Objects of one kind. A manifest with no namespace stands for any. */
export class ByName<T extends ObjectName> {
  readonly all: T[];
  /** The kind could be listed. */
  readonly listed: boolean;
  readonly #byKey: Map<string, T>;
  readonly #byName: Map<string, T>;

  constructor(items: T[] | undefined) {
    this.all = items ?? [];
    this.listed = items !== undefined;
    this.#byKey = new Map(this.all.map((item) => [keyOf(item), item]));
    this.#byName = new Map(this.all.map((item) => [item.name, item]));
  }

  find(name: ObjectName): T | undefined {
    return this.#byKey.get(keyOf(name)) ?? (name.namespace ? this.#byKey : this.#byName).get(name.name);
  }
}

export interface Survey extends Pick<KindLister, 'is' | 'complete'> {
  /** The built-in issuer serves CertificateRequests, or is assumed to. */
  servesRequests: boolean;
  certificates: ByName<SurveyedCertificate>;
  issuers: Record<'Issuer' | 'ClusterIssuer', ByName<SurveyedIssuer>>;
  /** Those that ask for Certificates. */
  ingresses: SurveyedIngress[];
  /** About those that do not ask, and seem to have meant to. */
  misspelt: ReportedFinding[];
}

export function surveyedCertificate(object: KubeObject, about: About): SurveyedCertificate {
  return {
    ...toCertificate(object),
    ...reportedHealth(object, 'current spec'),
    permitted: conditionOf(object, 'Permitted'),
    about,
    undecodable: whyUndecodable(object.spec, CERTIFICATE_SHAPE),
    isIssuing: conditionOf(object, 'Issuing')?.status === true,
    createdAt: Date.parse(object.metadata.creationTimestamp ?? ''),
    notAfter: statusTime(object, 'notAfter'),
    renewalTime: statusTime(object, 'renewalTime'),
  };
}

async function listIssuers(
  lister: KindLister,
  kind: Exclude<CertManagerKind, 'Certificate'>,
): Promise<ByName<SurveyedIssuer>> {
  const read = (object: KubeObject, about: About): SurveyedIssuer => ({
    ...readIssuer(object),
    ...toIssuer(object),
    ...(kind === 'ClusterIssuer' && { namespace: '' }),
    kind,
    about,
    ready: reportedHealth(object, 'current spec').ready,
    undecodable: whyUndecodable(object.spec, ISSUER_SHAPE),
  });
  // Files may give one name several times, as overlays do. The last is found, so that is one that needs cert-manager.
  const rank = ({ problem }: SurveyedIssuer): number => Number(problem?.reason === 'Unsupported');
  return new ByName((await lister.list(kind, RESOURCES[kind], read))?.sort((one, other) => rank(one) - rank(other)));
}

async function listIngresses(
  lister: KindLister,
  settings: IngressSettings,
): Promise<Pick<Survey, 'ingresses' | 'misspelt'>> {
  const handedDown = new Map<string, Record<string, string>>();
  const asking: SurveyedIngress[][] = [];
  const misspelt: ReportedFinding[] = [];
  // In turn, since a ListenerSet may ask through its Gateway.
  for (const kind of INGRESS_KINDS) {
    const found = await lister.list(kind, INGRESS_RESOURCES[kind], (object, about) => {
      if (kind === 'Gateway') handedDown.set(keyOf(object.metadata), issuerAnnotationsOf(object));
      const own = readIngress(kind, object, settings);
      const gateway = own.parent && (handedDown.get(keyOf(own.parent)) ?? handedDown.get(own.parent.name));
      const ingress = gateway ? inheriting(own, gateway) : own;
      const asks = asksForCertificates(kind, ingress.annotations, settings);
      const ignored = ignoredBy(object.metadata.annotations);
      if (asks) return { ...ingress, about, ignored };
      if (own.parent && !gateway && !lister.complete && own.secrets.length > 0) {
        const message = `Its Gateway ${quote(keyOf(own.parent))} is not among the files, and may name an issuer for it. Add it.`;
        lister.unlisted.push(findingAbout(about, 'info', 'NotChecked', message));
      }
      for (const message of ignored.includes('InvalidAnnotation') ? [] : misspellings(object.metadata.annotations))
        misspelt.push(findingAbout(about, 'warning', 'InvalidAnnotation', message));
      return undefined;
    });
    asking.push(found ?? []);
  }
  return { ingresses: asking.flat(), misspelt };
}

export async function takeSurvey(
  lister: KindLister,
  settings: IngressSettings,
  servesRequests = false,
): Promise<Survey> {
  const [certificates, Issuer, ClusterIssuer, ingresses] = await Promise.all([
    lister.list('Certificate', CERTIFICATES, surveyedCertificate),
    listIssuers(lister, 'Issuer'),
    listIssuers(lister, 'ClusterIssuer'),
    listIngresses(lister, settings),
  ]);
  const { is, complete } = lister;
  return {
    is,
    complete,
    servesRequests,
    certificates: new ByName(certificates),
    issuers: { Issuer, ClusterIssuer },
    ...ingresses,
  };
}

export function issuersIn({ issuers }: Survey): SurveyedIssuer[] {
  return [...issuers.Issuer.all, ...issuers.ClusterIssuer.all];
}

export function objectsIn(survey: Survey): number {
  return survey.certificates.all.length + issuersIn(survey).length + survey.ingresses.length;
}

/** Undefined for an external issuer. `unknown` if it may exist where we cannot look. */
export function issuerFor(
  { issuer }: CertificateFacts,
  survey: Survey,
): SurveyedIssuer | 'missing' | 'unknown' | undefined {
  if (!issuer) return undefined;
  const issuers = survey.issuers[issuer.kind];
  return issuers.find(issuer) ?? (issuers.listed && survey.complete ? 'missing' : 'unknown');
}
