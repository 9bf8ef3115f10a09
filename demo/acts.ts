import { certificates } from './acts/certificates.ts';
import { controlPlane } from './acts/control-plane.ts';
import { diagnosis } from './acts/diagnosis.ts';
import { injection } from './acts/injection.ts';
import { issuer } from './acts/issuer.ts';
import { leakedKey } from './acts/leaked-key.ts';
import { metrics } from './acts/metrics.ts';
import { rotation } from './acts/rotation.ts';
import { untrustedWebhook } from './acts/untrusted-webhook.ts';
import type { Act } from './stage.ts';

/** The demo, in order. Each act finds what earlier ones left on the `Stage`, and throws if what it shows is not so. */
export const ACTS: Act[] = [
  controlPlane,
  untrustedWebhook,
  diagnosis,
  injection,
  rotation,
  metrics,
  issuer,
  certificates,
  leakedKey,
];
