import { defineConfig } from 'vitest/config';

const MINUTE = 60_000;

export default defineConfig({
  test: {
    include: ['test/cluster/*.test.ts'],
    globalSetup: 'test/cluster/global-setup.ts',
    // The tests of a file run side by side, since they mostly wait for a kubelet.
    fileParallelism: false,
    maxConcurrency: 3,
    testTimeout: 20 * MINUTE,
    hookTimeout: 10 * MINUTE,
  },
});
