// The targets and sources that an injector is measured on.
import {
  base64,
  caSecret,
  certificate,
  certificateSecret,
  fromCertificate,
  fromSecret,
  INJECT_FROM_CERTIFICATE,
  INJECT_FROM_SECRET,
  makeCa,
  TARGET_KINDS,
  type Api,
  type KubeObject,
  type TestCertificate,
} from '../harness/index.ts';
import { TARGET_LABEL, type Expectation } from './arrivals.ts';
import { inParallel, range } from './parallel.ts';
import { schemaOfSize } from './schema.ts';

export interface Source {
  secret: KubeObject;
  /** What a target carries to read it. */
  annotations: Record<string, string>;
  /** The CA that it holds after a reset. */
  cert: string;
  /** The CA that it was made with. */
  ca: TestCertificate;
  /** The name of the Service that its targets call. It exists only where a scenario creates it. */
  service: string;
}

export interface Target {
  object: KubeObject;
  source: Source;
}

const [VALIDATING, MUTATING, API_SERVICE, CRD] = Object.values(TARGET_KINDS);

/** Of 20 targets, 7 are of each webhook kind, 5 are CRDs and 1 is an APIService. */
const MIX = [
  ...range(5).flatMap(() => [VALIDATING, MUTATING, CRD]),
  VALIDATING,
  MUTATING,
  API_SERVICE,
  VALIDATING,
  MUTATING,
];
const TARGET_SCHEMA_BYTES = 5_000;

export function buildTarget(index: number, { annotations, service }: Source): KubeObject {
  const clientConfig = { service: { namespace: 'default', name: service, port: 443 } };
  const name = `operator-${index}`;
  const object = MIX[index % MIX.length]({
    name,
    annotations,
    clientConfig,
    labels: { [TARGET_LABEL]: 'true' },
    webhooks: 2,
  });
  const rule = { apiGroups: [`${name}.example.com`], apiVersions: ['v1'], resources: ['widgets'] };
  for (const webhook of object.webhooks ?? []) webhook.rules = [{ ...rule, operations: ['CREATE', 'UPDATE'] }];
  for (const version of object.spec?.versions ?? [])
    version.schema = { openAPIV3Schema: schemaOfSize(TARGET_SCHEMA_BYTES) };
  return object;
}

/** Every other source is a Certificate with its Secret; the rest are Secrets alone. */
export async function createSource(api: Api, index: number): Promise<Source> {
  const ca = await makeCa();
  const { cert } = ca;
  const name = `source-${index}`;
  const common = { ca, cert, service: name };
  if (index % 2 === 0) {
    const secret = await api.apply(caSecret(cert, { name }));
    return { secret, annotations: fromSecret(secret), ...common };
  }
  const request = certificate({ name });
  // Its Secret is written here, so its issuer is one that no controller answers for.
  request.spec.issuerRef = { group: 'bench.example.com', name: 'external' };
  const owner = await api.apply(request);
  return { secret: await api.apply(certificateSecret(owner, cert)), annotations: fromCertificate(owner), ...common };
}

export function setCa(api: Api, { secret }: Source, cert: string): Promise<KubeObject> {
  return api.patch(secret, { data: { 'ca.crt': base64(cert) } });
}

/** The JSON patch that sets each bundle of a target, and nothing else. */
export function bundlePatch({ kind, webhooks }: KubeObject, pem: string): object[] {
  const holders = webhooks?.map((_: unknown, index: number) => `/webhooks/${index}/clientConfig`) ?? [
    kind === 'APIService' ? '/spec' : '/spec/conversion/webhook/clientConfig',
  ];
  return holders.map((holder: string) => ({ op: 'add', path: `${holder}/caBundle`, value: base64(pem) }));
}

export class Workload {
  readonly sources: Source[] = [];
  readonly targets: Target[] = [];
  readonly #api: Api;

  constructor(api: Api) {
    this.#api = api;
  }

  /** Adds sources, and targets on them. `sourceOf` maps a new target's number to that of a new source. */
  async add(targets: number, sources: number, sourceOf = (target: number) => target % sources): Promise<void> {
    const [firstSource, firstTarget] = [this.sources.length, this.targets.length];
    await inParallel(range(sources), async (index) => {
      this.sources[firstSource + index] = await createSource(this.#api, firstSource + index);
    });
    await inParallel(range(targets), async (index) => {
      const source = this.sources[firstSource + sourceOf(index)];
      const object = await this.#api.create(buildTarget(firstTarget + index, source));
      this.targets[firstTarget + index] = { object, source };
    });
  }

  /** Each target with this certificate, by default that of its own source. */
  expecting(cert?: string): Expectation[] {
    return this.targets.map(({ object, source }) => [object, cert ?? source.cert]);
  }

  /** As before any injector ran: no bundle, and no trace of one in `managedFields`. */
  async reset(): Promise<void> {
    await inParallel(this.sources, (source) => setCa(this.#api, source, source.cert));
    await inParallel(this.targets, async ({ object }) => {
      await this.#api.patch(object, [
        ...bundlePatch(object, ''),
        { op: 'add', path: '/metadata/annotations', value: object.metadata.annotations },
        { op: 'add', path: '/metadata/managedFields', value: object.metadata.managedFields },
      ]);
    });
  }

  /** Makes every target read this source. */
  async pointAllAt({ annotations }: Source): Promise<void> {
    const only = { [INJECT_FROM_SECRET]: null, [INJECT_FROM_CERTIFICATE]: null, ...annotations };
    await inParallel(this.targets, ({ object }) => this.#api.annotate(object, only));
  }
}
