// One namespace that goes to every limit, and past it.
import { randomBytes, randomInt } from 'node:crypto';
import { configMap, makeCa, nameOf, namespace, ref, type Api, type KubeObject } from '../harness/index.ts';
import type { Options } from './options.ts';
import { inParallel, range } from './parallel.ts';

const NAMESPACE = 'tenant';

/** Makes bundles in which no certificate occurs twice. Only the serial differs, since no injector checks a signature. */
async function bundleMaker(): Promise<(certificates: number) => string> {
  const { der, x509 } = await makeCa();
  const serial = der.indexOf(Buffer.from(x509.serialNumber, 'hex'));
  const another = (): string => {
    randomBytes(8).copy(der, serial + 1);
    return `-----BEGIN CERTIFICATE-----\n${der.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`;
  };
  return (certificates) => range(certificates).map(another).join('');
}

const reading = (sources: KubeObject[]): Record<string, string> => ({
  'cainjector/sources': sources.map((source) => `configmap:${nameOf(source)}`).join(','),
});

const certManagerObject = (kind: string, name: string, spec: KubeObject): KubeObject => ({
  apiVersion: 'cert-manager.io/v1',
  kind,
  metadata: { name, namespace: NAMESPACE },
  spec,
});

export class Tenant {
  /** What it consists of, for the report. */
  readonly parts: string[] = [];
  readonly #api: Api;
  #bundleOf!: (certificates: number) => string;
  #busySource!: KubeObject;
  #largeSources: KubeObject[] = [];

  constructor(api: Api) {
    this.#api = api;
  }

  async moveIn({ sized }: Options): Promise<void> {
    const bundleOf = (this.#bundleOf = await bundleMaker());
    const inTenant = (data: Record<string, string>, annotations?: Record<string, string>): KubeObject =>
      configMap(data, { namespace: NAMESPACE, annotations });
    const add = async (count: number, what: string, build: (index: number) => KubeObject): Promise<KubeObject[]> => {
      const made: KubeObject[] = [];
      const create = async (index: number) => {
        const { apiVersion, kind, metadata } = await this.#api.create(build(index));
        made.push({ apiVersion, kind, metadata: { name: metadata.name, namespace: NAMESPACE } });
      };
      await inParallel(range(sized(count)), create, 4);
      this.parts.push(`${made.length.toLocaleString('en')} ${what}`);
      return made;
    };
    await this.#api.create(namespace(NAMESPACE));

    // The oldest targets are served first, so those that can be served come before those that cannot.
    this.#busySource = await this.#api.create(inTenant({ 'ca.crt': bundleOf(1) }));
    const busy = () => inTenant({}, { ...reading([this.#busySource]), 'cainjector/rotation': 'replace' });
    await add(2_856, 'ConfigMap targets on a source that keeps changing', busy);
    const large = (this.#largeSources = await add(255, 'sources of 900 certificates', () =>
      inTenant({ 'ca.crt': bundleOf(900) }),
    ));
    await add(32, 'targets on one of those', (index) => inTenant({}, reading([large[index]])));
    await add(16, 'on 32 of them', (index) =>
      inTenant({}, reading([...large, ...large].slice(16 * index, 16 * index + 32))),
    );
    await add(96, 'that hold 900 certificates of their own', () =>
      inTenant({ 'ca.crt': bundleOf(900) }, reading([this.#busySource])),
    );
    await add(100, 'past the limit on targets', busy);

    await add(1_000, 'annotated Services', (index) => ({
      ...ref('Service'),
      metadata: {
        name: `service-${index}`,
        namespace: NAMESPACE,
        annotations: { 'cainjector/serving-secret': `service-${index}` },
      },
      spec: { clusterIP: 'None', ports: [{ port: 443 }] },
    }));
    await this.#api.create(certManagerObject('Issuer', 'self-signed', { selfSigned: {} }));
    await add(1_100, 'Certificates of 4 KiB, one in ten with a 4,096-bit key', (index) =>
      certManagerObject('Certificate', `certificate-${index}`, {
        secretName: `certificate-${index}`,
        issuerRef: { name: 'self-signed' },
        privateKey: { size: index % 10 === 0 ? 4096 : 2048 },
        dnsNames: range(70).map(() => `${randomBytes(20).toString('hex')}.example.com`),
      }),
    );
  }

  /** Makes each of its many targets need a write, and replaces one large source. */
  async change(): Promise<void> {
    await this.#api.patch(this.#busySource, { data: { 'ca.crt': this.#bundleOf(1) } });
    const large = this.#largeSources[randomInt(this.#largeSources.length)];
    await this.#api.patch(large, { data: { 'ca.crt': this.#bundleOf(900) } });
  }
}
