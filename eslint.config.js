import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build/', 'tests/release/*/'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
];
