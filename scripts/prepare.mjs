// npm runs this after `npm ci`, before `npm pack`, and in its temporary clone when it installs from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = realpathSync(fileURLToPath(new URL('..', import.meta.url)));
const { npm_config_global, npm_config_global_prefix, npm_execpath, _PACOTE_NO_PREPARE_ } = process.env;

// To prepare its clone, npm runs `npm install` there, and passes --global on to it by mistake. That leaves out the
// build's tools, and replaces the directory that npm is about to fill with a link to the clone, which it then deletes.
if (npm_config_global === 'true' && _PACOTE_NO_PREPARE_) {
  const flags = ['--global=false', `--prefix=${root}`, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  execFileSync(process.execPath, [npm_execpath, 'ci', ...flags], { stdio: 'inherit' });
  const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const destination = join(npm_config_global_prefix, modules, 'cainjector');
  if (existsSync(destination) && realpathSync(destination) === root) {
    unlinkSync(destination);
    mkdirSync(destination);
  }
}

await import('./build.mjs');
