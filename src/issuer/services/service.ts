// A Service, as the issuer sees it.
import { SECOND } from '../../base/clock.ts';
import type { Leadership } from '../../kube/leadership.ts';
import type { NamespacedName } from '../../kube/names.ts';
import type { Metrics, Sample } from '../../serving/metrics.ts';
import { isServingSecretName } from '../stores/secret-store.ts';
import type { PermanentError } from '../stores/store.ts';

export const SERVING_SECRET = 'cainjector/serving-secret';

export interface Trouble {
  reason: PermanentError['reason'] | 'InvalidAnnotation' | 'SourceNotAllowed' | 'ClockSkew' | 'Pending';
  message: string;
}

export interface ServiceStatus extends NamespacedName {
  secret: string;
  /** Absent when the certificate is ready. */
  trouble?: Trouble;
  expiry?: number;
  renewal?: number;
}

export function serviceHosts({ namespace, name }: NamespacedName): string[] {
  return [name, `${name}.${namespace}`, `${name}.${namespace}.svc`, `${name}.${namespace}.svc.cluster.local`];
}

const LABELS = ['namespace', 'service', 'secret'] as const;
type Label = (typeof LABELS)[number];

function labelsOf({ namespace, name, secret }: ServiceStatus): Record<Label, string> {
  // An annotation that is no name may hold anything, and be of any size.
  return { namespace, service: name, secret: isServingSecretName(secret) ? secret : '' };
}

/** Only the leader reads the Secrets, so only the leader has these series. */
export function exportIssuerGauges(statuses: () => ServiceStatus[], leadership: Leadership, metrics: Metrics): void {
  const present = (): ServiceStatus[] => (leadership.term() ? statuses() : []);
  metrics.gauge(
    'cainjector_issuer_ready',
    "Whether a Service's certificate is in place and has no problem.",
    [...LABELS, 'reason'],
    () => present().map((status) => [{ ...labelsOf(status), reason: status.trouble?.reason ?? '' }, +!status.trouble]),
  );
  for (const [date, help] of [
    ['expiry', "When a Service's certificate expires."],
    ['renewal', "When a Service's certificate is due to be replaced."],
  ] as const) {
    metrics.gauge(`cainjector_issuer_certificate_${date}_timestamp_seconds`, help, [...LABELS], () =>
      present().flatMap((status): Sample<Label>[] => {
        const time = status[date];
        return time === undefined ? [] : [[labelsOf(status), Math.floor(time / SECOND)]];
      }),
    );
  }
}
