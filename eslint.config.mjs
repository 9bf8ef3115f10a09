import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const BELOW_ISSUER = ['base', 'kube', 'pki', 'api', 'serving', 'runtime', 'injector'];
const BELOW_DIAGNOSE = [...BELOW_ISSUER, 'issuer', 'workloads', 'bundles'];

// Imports point one way. Each folder of src/ may import only from the folders listed for it.
const layers = {
  base: [],
  pki: ['base'],
  kube: ['base'],
  api: ['base', 'kube', 'pki'],
  serving: ['base', 'kube'],
  workloads: ['base', 'kube'],
  runtime: ['base', 'kube', 'serving'],
  injector: ['base', 'kube', 'pki', 'api', 'serving', 'runtime'],
  issuer: BELOW_ISSUER,
  admission: [...BELOW_ISSUER, 'issuer'],
  bundles: [...BELOW_ISSUER, 'issuer'],
  diagnose: BELOW_DIAGNOSE,
  restarts: [...BELOW_DIAGNOSE, 'diagnose'],
  rotation: [...BELOW_DIAGNOSE, 'diagnose', 'restarts'],
};

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
      'no-restricted-syntax': [
        'error',
        {
          selector: 'ImportDeclaration[source.value=/^node:/] > ImportNamespaceSpecifier',
          message: 'Import names. The bundle would hold only those that the Node which builds it has.',
        },
      ],
    },
  },
  Object.entries(layers).map(([folder, allowed]) => ({
    files: [`src/${folder}/**/*.ts`],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: ['cli', ...Object.keys(layers)]
            .filter((other) => other !== folder && !allowed.includes(other))
            .map((other) => ({ regex: `^(\\.\\./)+${other}/`, message: `${folder}/ must not import from ${other}/.` })),
        },
      ],
    },
  })),
);
