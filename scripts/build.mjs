// Bundles the program into dist/. Each command is a chunk of its own, loaded only when it runs.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { thirdPartyLicenses } from './licenses.mjs';

const root = new URL('..', import.meta.url);
const { version } = JSON.parse(readFileSync(new URL('package.json', root), 'utf8'));

/**
 * Importing one of Node's modules evaluates all its lazy exports, and so loads what is never used: on Node 24,
 * `node:http` brings a whole WebSocket client. So each of our files gets a module of its own in between, of which only
 * the names that it imports stay in the bundle. Packages import whole namespaces, so they get `require`'s object.
 */
const lazyBuiltIns = {
  name: 'lazy-built-ins',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:/ }, ({ kind, path, importer }) => {
      if (kind !== 'import-statement') return { path, external: true };
      const isOurs = importer.endsWith('.ts');
      return { path, namespace: 'built-in', suffix: isOurs ? `?${relative(fileURLToPath(root), importer)}` : '' };
    });
    bundler.onLoad({ filter: /^/, namespace: 'built-in' }, ({ path, suffix }) => {
      if (!suffix) return { contents: `module.exports = require('${path}');` };
      const exports = Object.keys(process.getBuiltinModule(path)).map(
        (name) => `export const ${name} = /* @__PURE__ */ (() => process.getBuiltinModule('${path}').${name})();`,
      );
      return { contents: exports.join('\n') };
    });
  },
};

/**
 * prom-client's index also loads its cluster and Pushgateway support, and with them `child_process` and `https`. Its
 * CPU metric loads OpenTelemetry, for exemplars, which are off. Importing anything that is left out fails the build.
 */
const slimPromClient = {
  name: 'slim-prom-client',
  setup(bundler) {
    const classes = ['Counter', 'Gauge', 'Histogram', 'Registry'];
    const index = classes.map(
      (name) => `export { default as ${name} } from 'prom-client/lib/${name.toLowerCase()}.js';`,
    );
    bundler.onResolve({ filter: /^(prom-client|@opentelemetry\/api)$/ }, ({ path }) => ({ path, namespace: 'slim' }));
    bundler.onLoad({ filter: /^/, namespace: 'slim' }, ({ path }) => ({
      contents: path === 'prom-client' ? index.join('\n') : '',
      resolveDir: fileURLToPath(root),
    }));
  },
};

/** Drops the import of a package that nothing in the bundle uses, which esbuild would keep for its side effects. */
const withoutPackages = {
  name: 'without-packages',
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path }) =>
      kind === 'entry-point' ? undefined : { path, external: true, sideEffects: false },
    );
  },
};

const common = {
  absWorkingDir: fileURLToPath(root),
  outdir: 'dist',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
};

rmSync(new URL('dist', root), { recursive: true, force: true });
const { metafile } = await build({
  ...common,
  entryPoints: { cainjector: 'src/main.ts', 'kubectl-cainjector': 'src/kubectl-plugin.ts' },
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  // V8 keeps the source text in memory. Names stay, so that a stack trace can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  define: { CAINJECTOR_VERSION: JSON.stringify(version) },
  // An ES module has no `require` of its own.
  banner: {
    js: "const require=id=>process.getBuiltinModule(id)??process.getBuiltinModule('module').createRequire(import.meta.url)(id);",
  },
  plugins: [lazyBuiltIns, slimPromClient],
  metafile: true,
});
writeFileSync(new URL('dist/THIRD-PARTY-LICENSES.txt', root), thirdPartyLicenses(fileURLToPath(root), metafile));

// `cainjector/tls` runs in other people's programs, so it is one readable file that imports only Node's modules.
await build({ ...common, entryPoints: ['src/tls.ts'], plugins: [withoutPackages] });
copyFileSync(new URL('src/serving/tls-types.d.ts', root), new URL('dist/tls.d.mts', root));

// For https://esbuild.github.io/analyze/: node scripts/build.mjs meta.json
if (process.argv[2]) writeFileSync(process.argv[2], JSON.stringify(metafile));
