import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CODES } from '../../src/diagnose/finding.ts';

const ROOT = join(import.meta.dirname, '../..');
const DOCS = readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? [`docs/${name}`] : []));
const PAGES = ['README.md', 'CHANGELOG.md', 'SECURITY.md', 'charts/cainjector/README.md', ...DOCS];

const prose = (page: string) => readFileSync(join(ROOT, page), 'utf8').replace(/```[^]*?```/g, '');

/** As GitHub makes them. */
function anchorsOf(page: string) {
  return [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const links = [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, file)) || (anchor !== '' && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README links to every page', () => {
  expect(DOCS.filter((page) => !prose('README.md').includes(`(${page})`))).toEqual([]);
});

test('the troubleshooting page explains every code', () => {
  const [, byCode] = prose('docs/troubleshooting.md').split('## By code');
  const entries = byCode.match(/^### .*|^\|[^|]*\|/gm)!.join();
  expect(CODES.filter((code) => !new RegExp(`\\b${code}\\b`).test(entries))).toEqual([]);
});

test('the link of every alert leads to a heading', () => {
  const rules = readFileSync(join(ROOT, 'config/prometheus/alerts.yaml'), 'utf8');
  const links = [...rules.matchAll(/runbook_url: '?([^#]+)#(\w+)/g)];
  expect(links).toHaveLength(rules.match(/- alert:/g)!.length);
  expect(links.filter(([, page, anchor]) => !anchorsOf(page).includes(anchor)).map(([link]) => link)).toEqual([]);
});
