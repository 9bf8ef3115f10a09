import { keyOf } from '../../kube/names.ts';
import type { Certificate } from '../../pki/certificate.ts';
import { parse } from '../../pki/verify/paths.ts';
import { covers, nameIn } from '../../pki/verify/verify.ts';
import type { PresentedChain, ServerFacts } from '../facts.ts';
import { type Finding, finding } from '../finding.ts';
import { whoPresents } from './presenter.ts';

const KUBELET_PORT = 10250;
/** A kubelet's certificate is signed for its node, or self-signed as NODE@TIME. */
const KUBELET_SUBJECT = /CN=(system:node:|[^,]+@\d{9,}$)/;

function haveSomethingInCommon(one: Certificate, other: Certificate): boolean {
  const [a, b] = [parse(one), parse(other)];
  return (
    (a.issuer.text !== '' && a.issuer.text === b.issuer.text) ||
    (one.subject !== '' && one.subject === other.subject) ||
    (a.altNames?.dns ?? []).some((name) => name !== 'localhost' && covers(other, name))
  );
}

function isKubelet({ chain: [leaf], peers }: PresentedChain): boolean {
  return KUBELET_SUBJECT.test(leaf.subject) && peers.every(({ port, pod }) => port === KUBELET_PORT || !pod);
}

/** Neither its names nor its signer fit, and it is a kubelet's or is unlike the certificate in the Secret. */
export function isWrongServer(presented: PresentedChain, { intended, server }: ServerFacts): boolean {
  const codes = presented.verdict.errors.map(({ code }) => code);
  if (!codes.includes('NameMismatch') || !codes.includes('UnknownAuthority')) return false;
  if (isKubelet(presented)) return true;
  const [stored] = intended?.chain ?? [];
  return stored !== undefined && covers(stored, server.host) && !haveSomethingInCommon(presented.chain[0], stored);
}

/** Something else than the webhook answers. What is wrong with its certificate is then beside the point. */
export function wrongServer(server: ServerFacts): Finding[] {
  const { intended } = server;
  return server.presented
    .filter((presented) => isWrongServer(presented, server))
    .map((presented) => {
      const start = `${whoPresents(presented, server)} a certificate for ${nameIn(presented.chain[0].subject)}`;
      const unlike = intended ? `, which has nothing in common with the one in Secret ${keyOf(intended.secret)}` : '';
      const cause = isKubelet(presented)
        ? `A kubelet answers there: on the host's network, port ${KUBELET_PORT} is the kubelet's. ` +
          "Give the webhook another port, and make that the Service's targetPort."
        : "Another server answers there. Correct the Service's selector or targetPort, or have the Pods serve that Secret.";
      return finding('error', 'WrongServer', `${start}${unlike}. ${cause}`);
    });
}
