/** A kubeconfig's cluster. Its paths are absolute. */
export interface Cluster {
  server: string;
  caFile?: string;
  /** In base64. */
  caData?: string;
  skipTLSVerify?: boolean;
  tlsServerName?: string;
  proxyUrl?: string;
  disableCompression?: boolean;
  /** The extension `client.authentication.k8s.io/exec`, for the credential plugin. */
  execConfig?: unknown;
}

export interface ExecConfig {
  apiVersion?: string;
  command: string;
  args: string[];
  env: Record<string, string>;
  installHint?: string;
  provideClusterInfo: boolean;
  interactiveMode?: string;
}

export interface Impersonation {
  user?: string;
  uid?: string;
  groups: string[];
  extra: Record<string, string[]>;
}

/** A kubeconfig's user. Its paths are absolute, and its data is in base64. */
export interface User {
  token?: string;
  tokenFile?: string;
  username?: string;
  password?: string;
  certFile?: string;
  certData?: string;
  keyFile?: string;
  keyData?: string;
  exec?: ExecConfig;
  authProvider?: Record<string, unknown>;
  impersonate?: Impersonation;
}

/** Where the API server is, and who we are to it. */
export interface RestConfig {
  server: URL;
  proxy?: URL;
  cluster: Cluster;
  user: User;
  /** The context's namespace, or the Pod's. */
  namespace?: string;
  /** Where to find the system's roots: `SSL_CERT_FILE` and the like. */
  env?: Environment;
}

export type Environment = Record<string, string | undefined>;
