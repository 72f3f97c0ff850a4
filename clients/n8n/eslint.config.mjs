import { config } from '@n8n/node-cli/eslint';

// n8n's rules, less the one that demands the MIT licence: Stepstore has not been given a licence.
export default [...config, { rules: { 'n8n-nodes-base/community-package-json-license-not-default': 'off' } }];
