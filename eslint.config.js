import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

// Text from a trace must stay text, so nothing may parse HTML.
const htmlSinks = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property }));

export default typescript.config(
  js.configs.recommended,
  { rules: { 'max-len': ['error', 120], 'no-restricted-properties': ['error', ...htmlSinks] } },
  { files: ['ui/**/*.ts'], extends: [typescript.configs.strict] },
  { files: ['**/*.js'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
