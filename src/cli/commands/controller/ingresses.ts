// Certificates for Ingresses and Gateways. It is loaded only with --enable-ingress-certificates.
import { printable } from '../../../base/text.ts';
import { CertificateIssuer } from '../../../issuer/controllers/certificates/certificate-issuer.ts';
import { IngressCertificates } from '../../../issuer/controllers/ingresses/ingress-certificates.ts';
import { ingressSettingsFrom } from '../../flags/ingress-flags.ts';
import type { StartFeature } from './wiring.ts';

export const start: StartFeature = (runtime) => {
  const { values, settings, client, listerWatcher, clock, manager } = runtime;
  const { scope, fieldManager } = settings;
  const printed = new Map<string, string>();
  return new IngressCertificates(
    manager,
    { ...ingressSettingsFrom(values), client, listerWatcher, clock, scope, fieldManager },
    manager.component(CertificateIssuer),
    (owner, lines) => {
      const text = lines.map((line) => `${printable(`${owner}: ${line}`)}\n`).join('');
      if (text !== printed.get(owner)) runtime.print(text);
      printed.set(owner, text);
    },
  );
};
