import type { IDataObject, INodeType, INodeTypeDescription, ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';
import { NodeConnectionTypes } from 'n8n-workflow';

import { collectionField, numberField, optionsField } from './fields';
import { maxAttemptsField } from './resources/collection';
import { rateFields } from './resources/rateLimit';
import { scopeFields, scopeInput } from './scope';
import { Failure, type Page, Server } from './server';
import { Consumer, pause } from './trigger/consumer';
import { Queue, type Settings } from './trigger/queue';

const atLeast = (minValue: number) => ({ typeOptions: { minValue } });

const settingFields = [
  {
    ...numberField('Parallel Executions', 'concurrency', 1, 'How many items are worked on at once'),
    ...atLeast(1),
  },
  { ...maxAttemptsField, ...atLeast(1) },
  {
    ...numberField(
      'Retry Delay (Seconds)',
      'retrySeconds',
      10,
      'The wait after a failed execution. It doubles each time.',
    ),
    ...atLeast(0),
  },
  {
    ...numberField(
      'Lease (Seconds)',
      'leaseSeconds',
      60,
      'How soon an item is delivered again if n8n crashes. The lease is renewed for as long as the execution runs.',
    ),
    ...atLeast(1),
  },
  {
    ...numberField(
      'Longest Execution (Seconds)',
      'maxRunSeconds',
      86400,
      'After this long, the lease is no longer renewed, and the item is delivered again',
    ),
    ...atLeast(1),
  },
];

export class StepstoreTrigger implements INodeType {
  description: INodeTypeDescription = {
    displayName: 'Stepstore Trigger',
    name: 'stepstoreTrigger',
    icon: { light: 'file:../../icons/stepstore.svg', dark: 'file:../../icons/stepstore.dark.svg' },
    group: ['trigger'],
    version: 1,
    subtitle: '={{$parameter["collection"]}}',
    // The editor shows this above the actions too.
    description: 'Keep keys, queues, locks and stores, and start a workflow for each item of a queue',
    eventTriggerDescription: 'Waiting for an item in the collection',
    activationMessage: 'Each item of the collection will now start an execution.',
    defaults: { name: 'Stepstore Trigger' },
    inputs: [],
    outputs: [NodeConnectionTypes.Main],
    credentials: [{ name: 'stepstoreApi', required: true }],
    properties: [
      ...scopeFields('project', ['run', 'otherRun']),
      collectionField,
      {
        displayName:
          'An item is removed when its execution succeeds, and tried again if it fails. A test run only looks at an item. If the workflow pauses, as for an approval or a wait of over a minute, end it with the Acknowledge operation.',
        name: 'notice',
        type: 'notice',
        default: '',
      },
      optionsField(...settingFields, {
        displayName: 'Rate Limit',
        name: 'rateLimit',
        type: 'fixedCollection',
        default: { values: { name: '', calls: 100, perSeconds: 60 } },
        description: 'Start no more executions than this limit allows',
        options: [{ displayName: 'Values', name: 'values', values: rateFields }],
      }),
    ],
  };

  async trigger(this: ITriggerFunctions): Promise<ITriggerResponse> {
    const server = await Server.of(this);
    const caller = { project: server.project, workflow: this.getWorkflow().id };
    const scope = scopeInput(caller, (name) => this.getNodeParameter(name));
    const queue = new Queue({ scope, collection: this.getNodeParameter('collection') as string }, settings(this));
    if (this.getMode() === 'manual') return preview(this, server, queue);

    const consumer = new Consumer(this, server, queue);
    await consumer.start();
    return { closeFunction: () => consumer.stop() };
  }
}

function settings(context: ITriggerFunctions): Settings {
  const options = context.getNodeParameter('options') as IDataObject;
  const numbers = settingFields.map((field) => [field.name, Number(options[field.name] ?? field.default)]);
  const rate = (options.rateLimit as { values?: IDataObject } | undefined)?.values;
  const rateLimit = rate && { name: rate.name, limit: rate.calls, perSeconds: rate.perSeconds };
  return { ...Object.fromEntries(numbers), rateLimit };
}

/** A test in the editor may run only part of the workflow. Its success must not remove an item, so it takes none. */
function preview(context: ITriggerFunctions, server: Server, queue: Queue): ITriggerResponse {
  const stopping = new AbortController();
  return {
    closeFunction: async () => stopping.abort(),
    async manualTriggerFunction() {
      do {
        const found = await server.call<{ items: Page }>(queue.peek());
        if (found instanceof Failure) throw found.forNode(context.getNode());
        const [item] = found.items.nodes;
        if (item) return context.emit([[{ json: { ...item, receipt: 'test' } }]]);
      } while (await pause(1, stopping.signal));
    },
  };
}
