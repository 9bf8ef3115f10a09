// The types of an ACME solver. Only cert-manager acts on one, so they are here to be stored whole and to decode.
import {
  anyJson,
  boolean,
  duration,
  each,
  int32,
  int64,
  list,
  map,
  object,
  quantity,
  secretKey,
  serviceAccount,
  string,
  stringMap,
  strings,
} from './fields.mjs';

const metadata = object(each(stringMap, 'labels annotations'));
const requirements = list(object({ ...each(string, 'key operator'), values: strings() }));
const labelSelector = object({ matchLabels: stringMap(), matchExpressions: requirements });
const nodeTerm = object({ matchExpressions: requirements, matchFields: requirements });

const podTerm = object({
  labelSelector,
  namespaceSelector: labelSelector,
  topologyKey: string(),
  ...each(strings, 'namespaces matchLabelKeys mismatchLabelKeys'),
});

const affinity = (required, preferred) =>
  object({
    requiredDuringSchedulingIgnoredDuringExecution: required,
    preferredDuringSchedulingIgnoredDuringExecution: list(object({ weight: int32(), ...preferred })),
  });

const podAffinity = affinity(list(podTerm), { podAffinityTerm: podTerm });

const podTemplate = object({
  metadata,
  spec: object({
    ...each(string, 'priorityClassName serviceAccountName'),
    nodeSelector: stringMap(),
    affinity: object({
      nodeAffinity: affinity(object({ nodeSelectorTerms: list(nodeTerm) }), { preference: nodeTerm }),
      podAffinity,
      podAntiAffinity: podAffinity,
    }),
    tolerations: list(object({ ...each(string, 'key operator value effect'), tolerationSeconds: int64() })),
    imagePullSecrets: list(object({ name: string() })),
    resources: object({ requests: map(quantity()), limits: map(quantity()) }),
    securityContext: object({
      ...each(int64, 'runAsUser runAsGroup fsGroup'),
      runAsNonRoot: boolean(),
      supplementalGroups: list(int64()),
      fsGroupChangePolicy: string(),
      seLinuxOptions: object(each(string, 'user role type level')),
      seccompProfile: object(each(string, 'type localhostProfile')),
      sysctls: list(object(each(string, 'name value'))),
    }),
  }),
});

const http01 = object({
  ingress: object({
    ...each(string, 'ingressClassName class name serviceType'),
    ingressTemplate: object({ metadata }),
    podTemplate,
  }),
  gatewayHTTPRoute: object({
    serviceType: string(),
    labels: stringMap(),
    parentRefs: list(object({ ...each(string, 'group kind namespace name sectionName'), port: int32() })),
    podTemplate,
  }),
});

const dns01 = object({
  cnameStrategy: string(),
  acmeDNS: object({ host: string(), accountSecretRef: secretKey() }),
  akamai: object({
    serviceConsumerDomain: string(),
    ...each(secretKey, 'accessTokenSecretRef clientSecretSecretRef clientTokenSecretRef'),
  }),
  azureDNS: object({
    ...each(string, 'clientID subscriptionID tenantID resourceGroupName hostedZoneName environment zoneType'),
    clientSecretSecretRef: secretKey(),
    managedIdentity: object(each(string, 'clientID resourceID tenantID')),
  }),
  cloudDNS: object({ ...each(string, 'project hostedZoneName'), serviceAccountSecretRef: secretKey() }),
  cloudflare: object({ email: string(), ...each(secretKey, 'apiKeySecretRef apiTokenSecretRef') }),
  digitalocean: object({ tokenSecretRef: secretKey() }),
  rfc2136: object({
    ...each(string, 'nameserver protocol tsigAlgorithm tsigKeyName'),
    tsigSecretSecretRef: secretKey(),
  }),
  route53: object({
    ...each(string, 'accessKeyID hostedZoneID region role'),
    ...each(secretKey, 'accessKeyIDSecretRef secretAccessKeySecretRef'),
    auth: object({ kubernetes: object({ serviceAccountRef: serviceAccount() }) }),
  }),
  webhook: object({ ...each(string, 'groupName solverName'), config: anyJson() }),
});

export const solver = object({
  selector: object({ matchLabels: stringMap(), ...each(strings, 'dnsNames dnsZones') }),
  waitInsteadOfSelfCheck: duration(),
  http01,
  dns01,
});
