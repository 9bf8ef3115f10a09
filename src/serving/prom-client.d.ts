// prom-client's collectors one by one. Its default set would also sample the event loop a hundred times a second.
declare module 'prom-client/lib/metrics/*' {
  import type { Registry } from 'prom-client';
  export default function register(registry: Registry, config: object): void;
}
