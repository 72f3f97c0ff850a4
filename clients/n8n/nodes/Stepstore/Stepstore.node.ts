import type { IExecuteFunctions, INodeExecutionData, INodeType, INodeTypeDescription } from 'n8n-workflow';
import { NodeConnectionTypes } from 'n8n-workflow';

import { execute } from './action/execute';
import { properties, type Resource } from './action/operation';
import { collection } from './resources/collection';
import { counter } from './resources/counter';
import { key } from './resources/key';
import { list } from './resources/list';
import { lock } from './resources/lock';
import { rateLimit } from './resources/rateLimit';
import { store } from './resources/store';
import { getEntryFields, searchStores } from './resources/storeFields';

export const resources: Record<string, Resource> = { key, list, counter, collection, lock, rateLimit, store };

export class Stepstore implements INodeType {
  description: INodeTypeDescription = {
    displayName: 'Stepstore',
    name: 'stepstore',
    icon: { light: 'file:../../icons/stepstore.svg', dark: 'file:../../icons/stepstore.dark.svg' },
    group: ['transform'],
    version: 1,
    subtitle: '={{$parameter["operation"] + ": " + $parameter["resource"]}}',
    description: 'Remember values between executions, queue work, and take turns with locks and rate limits',
    defaults: { name: 'Stepstore' },
    usableAsTool: true,
    inputs: [NodeConnectionTypes.Main],
    outputs: [NodeConnectionTypes.Main],
    credentials: [{ name: 'stepstoreApi', required: true }],
    properties: properties(resources),
  };

  methods = { listSearch: { searchStores }, resourceMapping: { getEntryFields } };

  async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
    const { operations } = resources[this.getNodeParameter('resource', 0)];
    return [await execute(this, operations[this.getNodeParameter('operation', 0)])];
  }
}
