// What a Bundle's copies hold. Equal certificates and an equal spec give equal bytes. Pure.
import { hash } from 'node:crypto';
import { BUNDLE_LABEL, type BundleSpec, type CopyTemplate, HASH_ANNOTATION } from '../api/bundle.ts';
import { apiVersionOf, CONFIG_MAPS, type KubeObject, type Resource, SECRETS } from '../kube/resource.ts';
import type { Selector } from '../kube/labels.ts';
import { type Certificate, toBundle } from '../pki/certificate.ts';
import { type CopyKind, ownerReferenceTo, signatureAfter } from './copy.ts';

/** The API server's limit on the values of a ConfigMap or a Secret, taken together. */
export const MAX_COPY_BYTES = 1024 * 1024;

/** The copies of one kind. */
export interface WantedCopy {
  name: string;
  /** The object to apply, as JSON. It names no namespace, so all requests share it. */
  json: Buffer;
  signature: string;
}

export interface BundleContent {
  certificates: readonly Certificate[];
  namespaces: Selector;
  copies: Partial<Record<CopyKind, WantedCopy>>;
  /** What the values of a ConfigMap or a Secret take; 0 if there is neither. */
  bytes: number;
}

/**
 * What trust-manager's hash leaves out, though it changes a copy's bytes: the profile, and which format a key has.
 * Both are empty in the usual case, where the profile is the default and each key's extension tells its format.
 */
function unusualFormats({ jks, pkcs12 }: BundleSpec): string[] {
  return [
    pkcs12?.password && pkcs12.profile !== 'LegacyRC2' ? pkcs12.profile : '',
    jks && !jks.key.endsWith('.jks') ? `jks:${jks.key}` : '',
    pkcs12 && !/\.(p12|pfx|pkcs12)$/.test(pkcs12.key) ? `pkcs12:${pkcs12.key}` : '',
  ];
}

/** As trust-manager computes it, so that a move rewrites as little as it can. */
function hashOf(pem: string, spec: BundleSpec, { annotations, labels }: CopyTemplate): string {
  const pairs = [annotations, labels].flatMap((map) =>
    Object.keys(map)
      .sort()
      .map((key) => `${key}${map[key]}`),
  );
  const parts = [pem, spec.jks?.password ?? '', spec.pkcs12?.password ?? '', ...pairs, ...unusualFormats(spec)];
  return hash('sha256', parts.join(''));
}

/** `clusterTrustBundles` is that resource, if the cluster serves it. */
export async function contentOf(
  bundle: KubeObject,
  spec: BundleSpec,
  held: readonly Certificate[],
  clusterTrustBundles: Resource | undefined,
): Promise<BundleContent> {
  const certificates = held.toSorted((one, other) => (one.sha256 < other.sha256 ? -1 : 1));
  const pem = toBundle(certificates).trimEnd();
  const stores = spec.jks || spec.pkcs12 ? (await import('./truststores.ts')).truststoresOf(spec, certificates) : [];
  const binary = Object.fromEntries(stores.map(([key, bytes]) => [key, bytes.toString('base64')]));

  const wanted = (
    kind: CopyKind,
    resource: Resource,
    name: string,
    template: CopyTemplate,
    fields: object,
  ): WantedCopy => {
    const metadata = {
      name,
      labels: { ...template.labels, [BUNDLE_LABEL]: bundle.metadata.name },
      annotations: { ...template.annotations, [HASH_ANNOTATION]: hashOf(pem, spec, template) },
      ownerReferences: [ownerReferenceTo(bundle)],
    };
    const object = { apiVersion: apiVersionOf(resource), kind, metadata, ...fields };
    return { name, json: Buffer.from(JSON.stringify(object)), signature: signatureAfter(object) };
  };
  const { configMap, secret, clusterTrustBundle } = spec;
  const { name } = bundle.metadata;
  const copies: BundleContent['copies'] = {};
  if (configMap) {
    const binaryData = stores.length > 0 ? binary : undefined;
    copies.ConfigMap = wanted('ConfigMap', CONFIG_MAPS, name, configMap, {
      data: { [configMap.key]: pem },
      binaryData,
    });
  }
  if (secret) {
    const data = { [secret.key]: Buffer.from(pem).toString('base64'), ...binary };
    copies.Secret = wanted('Secret', SECRETS, name, secret, { data });
  }
  if (clusterTrustBundle && clusterTrustBundles) {
    const [template, fields] = [{ key: '', labels: {}, annotations: {} }, { spec: { trustBundle: `${pem}\n` } }];
    copies.ClusterTrustBundle = wanted('ClusterTrustBundle', clusterTrustBundles, clusterTrustBundle, template, fields);
  }
  const bytes = configMap || secret ? stores.reduce((sum, [, { length }]) => sum + length, pem.length) : 0;
  return { certificates, namespaces: spec.namespaces, copies, bytes };
}
