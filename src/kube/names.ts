/** A cluster-scoped object has no namespace. */
export interface ObjectName {
  namespace?: string;
  name: string;
}

export type NamespacedName = Required<ObjectName>;

const LABEL = /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/;

export function isNamespaceName(text: string): boolean {
  return text.length <= 63 && LABEL.test(text);
}

/** A DNS subdomain: the rule for the names of Secrets, ConfigMaps, Certificates, Leases and API groups. */
export function isObjectName(text: string): boolean {
  return text.length <= 253 && text.split('.').every((label) => LABEL.test(label));
}

/** A legal key of a Secret or a ConfigMap. */
export function isDataKey(text: string): boolean {
  return /^[-.\w]{1,253}$/.test(text) && text !== '.' && !text.startsWith('..');
}

/** Reads `NS/NAME`; undefined unless both parts are legal. */
export function parseNamespacedName(text: string): NamespacedName | undefined {
  const [namespace = '', name = '', ...rest] = text.split('/');
  return rest.length === 0 && isNamespaceName(namespace) && isObjectName(name) ? { namespace, name } : undefined;
}

/** `NS/NAME`, or `NAME` for a cluster-scoped object. */
export function keyOf({ namespace, name }: ObjectName): string {
  return namespace ? `${namespace}/${name}` : name;
}
