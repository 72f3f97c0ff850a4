import { config } from '@n8n/node-cli/eslint';

// n8n's rules, less those that demand the MIT licence, an author's address and a homepage. Stepstore has none of these.
const rules = {
  'n8n-nodes-base/community-package-json-license-not-default': 'off',
  'n8n-nodes-base/community-package-json-author-missing': 'off',
  '@n8n/community-nodes/valid-author': 'off',
  '@n8n/community-nodes/require-homepage': 'off',
};

export default [...config, { rules }];
