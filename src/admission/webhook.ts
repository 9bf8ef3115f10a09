// The admission webhook for CertificateRequests: its listener, its certificate and its readiness.
import { setFlagsFromString } from 'node:v8';
import type { SignerNames } from '../api/signer-names.ts';
import { SECOND } from '../base/clock.ts';
import type { Component, Manager } from '../runtime/manager.ts';
import { setKeyPair } from '../serving/key-files.ts';
import { bind, type ListenAddress } from '../serving/listener.ts';
import type { MetricRegistry } from '../serving/registry.ts';
import { Approvers } from './approvers.ts';
import { AdmissionServer } from './server.ts';
import { ServingCertificate, type ServingSettings } from './serving-certificate.ts';

export interface WebhookSettings extends Omit<ServingSettings, 'use'> {
  address: ListenAddress;
  names: SignerNames;
  metrics: MetricRegistry;
}

/** Resolves once it listens, which is before it has written anything. `start` begins the work on its certificate. */
export async function openWebhook(manager: Manager, settings: WebhookSettings): Promise<{ start(): Component }> {
  const { address, client, names, metrics } = settings;
  const { clock, log, signal } = manager;
  // The API server waits for each review. V8's baseline compiler, which is otherwise off, shortens that for about 1 MB.
  setFlagsFromString('--sparkplug');
  const server = new AdmissionServer({ approvers: new Approvers(client, names, clock), metrics, clock, log });
  await bind(server.https, address, '--webhook-listen-address', signal);
  return {
    start() {
      const certificate = new ServingCertificate(manager, {
        ...settings,
        use: (pair) => setKeyPair(server.https, pair),
      });
      metrics.gauge(
        'cainjector_admission_certificate_expiration_timestamp_seconds',
        "When the certificate that this replica's webhook serves expires.",
        [],
        () => (certificate.served ? [[{}, certificate.served.notAfter / SECOND]] : []),
      );
      return { notReady: () => certificate.notReady(), linger: () => server.linger(signal) };
    },
  };
}
