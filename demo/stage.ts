import type { ControlPlane, Controller, KubeObject, TestCertificate, WebhookServer } from '../harness/index.ts';

/** What the acts share. Each finds what earlier ones left here. */
export interface Stage {
  cluster: ControlPlane;
  /** The CA that signs the webhook's certificate, and the Secret that holds it. */
  ca: TestCertificate;
  secret: KubeObject;
  /** The HTTPS server, and the ValidatingWebhookConfiguration that points at it. */
  server: WebhookServer;
  configuration: KubeObject;
  /** The running cainjector. An act that needs other flags stops it and puts its own here. */
  controller: Controller;
  /** A webhook whose key pair comes from a Certificate. */
  operator: { server: WebhookServer; configuration: KubeObject; certificate: KubeObject; secret: KubeObject };
}

/** One step of the demo. It throws if what it shows is not so. What it starts ends with the demo. */
export interface Act {
  title: string;
  play(stage: Stage): Promise<void>;
}
