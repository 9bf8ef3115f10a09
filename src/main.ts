#!/usr/bin/env node
import { start } from './cli/start.ts';

await start('cainjector', () => import('./cli/commands/controller/command.ts'));
