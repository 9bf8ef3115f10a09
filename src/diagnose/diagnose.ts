// From the facts about one object to its findings. Pure.
import { distinctBy } from '../base/lists.ts';
import type { Validity } from '../pki/sign.ts';
import { apiServiceUnavailable } from './checks/api-service.ts';
import { blocksItself } from './checks/blocks-itself.ts';
import { bundleAlone } from './checks/bundle.ts';
import { bundleGrowing } from './checks/bundle-growing.ts';
import { noEndpoints } from './checks/endpoints.ts';
import { firstToExpire } from './checks/expiry.ts';
import { handshakeFailed } from './checks/handshake.ts';
import { injection } from './checks/injection.ts';
import { issuers } from './checks/issuers.ts';
import { networkPolicyBlocks } from './checks/network-policy.ts';
import { noBundle } from './checks/no-bundle.ts';
import { notChecked } from './checks/not-checked.ts';
import { obstacles } from './checks/obstacle.ts';
import { placeholder } from './checks/placeholder.ts';
import { plaintextPort } from './checks/plaintext-port.ts';
import { presentedCertificate } from './checks/presented-certificate.ts';
import { apiServerCannotReach } from './checks/probe.ts';
import { selectorTooWide } from './checks/selector.ts';
import { serviceRoute } from './checks/service.ts';
import { staleServer } from './checks/stale-server.ts';
import { storedCertificate } from './checks/stored-certificate.ts';
import { subPathMount } from './checks/sub-path.ts';
import { wrongServer } from './checks/wrong-server.ts';
import type { Check, Facts, ServerCheck } from './facts.ts';
import type { Finding } from './finding.ts';
import { serviceOf } from './route.ts';
import type { Server } from './server.ts';
import { endpointStates, type ServerState, stateOf } from './state.ts';

/** A cause comes before its effects. `BlocksItself` is first, since it can make the API server refuse any other fix. */
const CHECKS: Check[] = [blocksItself, issuers, noBundle, injection, placeholder, bundleGrowing];
const SERVER_CHECKS: ServerCheck[] = [
  serviceRoute,
  plaintextPort,
  noEndpoints,
  selectorTooWide,
  networkPolicyBlocks,
  apiServerCannotReach,
  handshakeFailed,
  obstacles,
  wrongServer,
  staleServer,
  presentedCertificate,
  storedCertificate,
  bundleAlone,
  subPathMount,
  apiServiceUnavailable,
  notChecked,
];

export interface ServerResult {
  server: Server;
  state: ServerState;
  /** The state of each of its Pods. */
  endpoints: ServerState[];
  /** The first to expire along any chain that it presented, the CA that signs for it included. */
  expiring?: Validity;
  /** Every finding that says why it is not verified was ignored. */
  excused: boolean;
  /** A handshake went through a port-forward, and no probe showed that the network carries the call. */
  networkUnseen: boolean;
}

export interface Diagnosis {
  findings: Finding[];
  servers: ServerResult[];
}

function explainsState({ severity, code }: Finding): boolean {
  return severity !== 'warning' || code === 'Unreachable' || code === 'ClientCertificateRequired';
}

/** `ignore` adds to the codes that the object's annotation silences, or its Service's. `extra` runs after the object's checks. */
export function diagnose(facts: Facts, ignore: readonly string[] = [], extra: readonly Check[] = []): Diagnosis {
  const isIgnored = ({ code }: Finding): boolean => ignore.includes(code) || facts.subject.ignored.includes(code);
  const own = [...CHECKS, ...extra].flatMap((check) => check(facts));
  const ownErrors = own.filter(({ severity }) => severity === 'error');
  const ownIgnored = ownErrors.every(isIgnored);
  const perServer = facts.servers.map((each) => {
    const { server } = each;
    const findings = SERVER_CHECKS.flatMap((check) => check(each, facts)).map((found) => ({
      ...found,
      message: server.prefix + found.message,
      pointer: server.pointer,
    }));
    const isSilenced = (found: Finding): boolean =>
      isIgnored(found) || (serviceOf(each.route)?.ignored.includes(found.code) ?? false);
    const causes = findings.filter(explainsState);
    const excused = causes.length + ownErrors.length > 0 && ownIgnored && causes.every(isSilenced);
    const networkUnseen =
      !each.probe && each.peers.some(({ handshake }) => handshake.is === 'done' && handshake.forwarded);
    const expiring = firstToExpire(
      each.presented.flatMap(({ chain, verdict: { signer } }) => (signer ? [chain[0], signer] : chain)),
    );
    const [state, endpoints] = [stateOf(each, facts), endpointStates(each, facts)];
    return {
      findings: findings.filter((found) => !isSilenced(found)),
      result: { server, state, endpoints, expiring, excused, networkUnseen },
    };
  });
  const all = [...own.filter((each) => !isIgnored(each)), ...perServer.flatMap(({ findings }) => findings)];
  // Two keys of one missing Secret have one problem.
  return { findings: distinctBy(({ message }) => message, all), servers: perServer.map(({ result }) => result) };
}
