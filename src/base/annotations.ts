/** Annotations on a target. The first four name its sources, and the first of them that it carries decides. */
export const SOURCES = 'cainjector/sources';
export const INJECT_FROM_SECRET = 'cert-manager.io/inject-ca-from-secret';
export const INJECT_FROM = 'cert-manager.io/inject-ca-from';
export const INJECT_API_SERVER = 'cert-manager.io/inject-apiserver-ca';
export const ROTATION = 'cainjector/rotation';
export const RETAIN = 'cainjector/retain';
export const KEY = 'cainjector/key';
/** On a target, or on a source's Secret or ConfigMap. */
export const DISTRUST = 'cainjector/distrust';
/** Written by the controller: when each retained certificate left the source. */
export const RETIRED = 'cainjector/retired';
/** Written by the controller: which of several sources gave each certificate. */
export const ORIGINS = 'cainjector/origins';

export const SOURCE_ANNOTATIONS = [SOURCES, INJECT_FROM_SECRET, INJECT_FROM, INJECT_API_SERVER] as const;
export const TARGET_ANNOTATIONS = [...SOURCE_ANNOTATIONS, ROTATION, RETAIN, KEY, DISTRUST, RETIRED, ORIGINS] as const;

/** Annotations on a source. */
export const ALLOW_INJECTION = 'cert-manager.io/allow-direct-injection';
export const CERTIFICATE_NAME = 'cert-manager.io/certificate-name';
/** A Secret that our own issuers wrote has one of these two. */
export const ISSUER_MARKS = ['cainjector/owner', 'cainjector/certificate-state'];

/** On a Warning Event: the source was refused because its namespace is over its budget. */
export const OVER_BUDGET_EVENT = 'cainjector/over-budget';

/** On a Certificate or an annotated Service: how long a new root is in `ca.crt` before it signs. */
export const CA_OVERLAP = 'cainjector/ca-overlap';

/** `"true"` on a Certificate asks for restarts. `"false"` on a workload opts out of all. */
export const RESTART = 'cainjector/restart';
/** Written by the controller: a workload's last restarts, and when a Certificate's Secret last gained something. */
export const RESTARTS = 'cainjector/restarts';
export const RESTART_STATE = 'cainjector/restart-state';

/** The key that holds the CA, in a source or a ConfigMap target, unless another is named. */
export const DEFAULT_KEY = 'ca.crt';
/** On a Certificate of an external issuer that gives no CA: where its roots are, as in `SOURCES`. */
export const CA_SOURCES = 'cainjector/ca-sources';
