import type {
  IAuthenticateGeneric,
  Icon,
  ICredentialTestRequest,
  ICredentialType,
  INodeProperties,
} from 'n8n-workflow';

export class StepstoreApi implements ICredentialType {
  name = 'stepstoreApi';

  displayName = 'Stepstore API';

  icon: Icon = { light: 'file:../icons/stepstore.svg', dark: 'file:../icons/stepstore.dark.svg' };

  documentationUrl = 'https://docs.n8n.io/credentials/add-edit-credentials/';

  properties: INodeProperties[] = [
    {
      displayName: 'Server URL',
      name: 'url',
      type: 'string',
      required: true,
      default: '',
      placeholder: 'e.g. https://stepstore.example.com',
      description: 'The address at which n8n reaches the Stepstore server',
    },
    {
      displayName: 'Token',
      name: 'token',
      type: 'string',
      typeOptions: { password: true },
      required: true,
      default: '',
      hint: 'Make one with <code>stepstore token create n8n --role workflow</code>',
    },
    {
      displayName: 'Project',
      name: 'project',
      type: 'string',
      required: true,
      default: 'n8n',
      hint: 'The Stepstore project that these workflows belong to. It needs no creating.',
    },
    {
      displayName: 'Editor URL',
      name: 'editorUrl',
      type: 'string',
      default: '',
      placeholder: 'e.g. https://n8n.example.com',
      hint: "Optional. Entries link to their execution at this address, or else at that of n8n's webhooks.",
    },
  ];

  authenticate: IAuthenticateGeneric = {
    type: 'generic',
    properties: { headers: { Authorization: '=Bearer {{$credentials.token.trim()}}' } },
  };

  test: ICredentialTestRequest = {
    request: {
      method: 'POST',
      baseURL: '={{$credentials.url.trim().replace(/(\\/graphql)?\\/*$/, "")}}',
      url: '/graphql',
      body: { query: '{ viewer { name } }' },
    },
  };
}
