#!/usr/bin/env node
import { start } from './cli/start.ts';

// A bare `kubectl cainjector` must not start a controller with the caller's credentials.
await start('kubectl cainjector', () => import('./cli/commands/plugin-help.ts'));
