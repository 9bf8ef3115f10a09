// The part of `ws` that port-forward uses.
declare module 'ws' {
  import type { EventEmitter } from 'node:events';
  import type { ClientRequestArgs } from 'node:http';

  export default class WebSocket extends EventEmitter {
    constructor(url: string, protocol: string, options: ClientRequestArgs & { maxPayload: number });
    pause(): void;
    resume(): void;
    terminate(): void;
  }
}
