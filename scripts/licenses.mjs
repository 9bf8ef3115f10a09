// The libraries are bundled into dist/, so their licences must travel with it.
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

function noticeOf(directory) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const files = readdirSync(directory).filter((file) => /^(licen[cs]e|copying|notice|copyrightnotice)\b/i.test(file));
  const texts = files.sort().map((file) => readFileSync(join(directory, file), 'utf8').trim());
  if (texts.length === 0) {
    if (license !== 'MIT' || !author) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
    texts.push(`Copyright ${author.name ?? author}. It declares the MIT License, whose text this file has elsewhere.`);
  }
  return [`${name} ${version}${license ? ` (${license})` : ''}`, ...texts].join('\n\n');
}

/** The name, version and licence text of each package that has code in a build, by esbuild's metafile. */
export function thirdPartyLicenses(root, { outputs }) {
  const inputs = Object.values(outputs).flatMap(({ inputs }) => Object.keys(inputs));
  const directories = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = new Set([...directories].map((directory) => noticeOf(resolve(root, directory))));
  const heading = 'cainjector contains the following packages.';
  return `${[heading, ...[...notices].sort()].join(`\n\n${'='.repeat(80)}\n`)}\n`;
}
