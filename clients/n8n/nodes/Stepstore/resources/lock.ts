import type { INodeProperties } from 'n8n-workflow';

import type { Resource } from '../action/operation';
import { failField, numberField, optionsField, textField, waitField } from '../fields';
import { scopeFields } from '../scope';
import { Failure } from '../server';

const lockFields: INodeProperties[] = [
  ...scopeFields('workflow'),
  { ...textField('Lock', 'name', 'The name of the lock. It needs no creating.'), required: true },
];
const tokenField = { ...textField('Lock Token', 'lockToken', 'The lockToken that Acquire returned'), required: true };
const holdField = numberField('Hold For (Seconds)', 'ttlSeconds', 300, 'How long from now until the lock frees itself');
const failIfLostField = {
  ...failField,
  displayName: 'Fail If Lock Was Lost',
  description: 'Whether it is an error that the lock has expired or was broken. If not, the output says so.',
};

const lost = () =>
  new Failure('LOCK_LOST', 'The lock has expired or was broken, so another execution may have held it');

export const lock: Resource = {
  name: 'Lock',
  operations: {
    acquire: {
      name: 'Acquire',
      action: 'Acquire a lock',
      description: 'Become the holder of a lock, so that other executions have to wait',
      fields: [
        ...lockFields,
        holdField,
        waitField(30, 'the lock'),
        failField,
        optionsField(numberField('Slots', 'slots', 1, 'How many holders the lock may have at once')),
      ],
      call: (item) => ({
        effect: 'hold',
        field: 'acquireLock',
        args: {
          ...item.target('name'),
          ttlSeconds: item.get('ttlSeconds'),
          waitSeconds: item.get('waitSeconds'),
          holder: item.origin.run && `n8n execution ${item.origin.run}`,
          ...item.options(),
        },
        select: 'acquired lockToken fence expiresAt',
      }),
      unmet: ({ acquired }: { acquired: boolean }) =>
        !acquired && new Failure('TIMED_OUT', 'The lock is still held by someone else'),
    },
    renew: {
      name: 'Renew',
      action: 'Renew a lock',
      description: 'Keep a lock for longer',
      fields: [...lockFields, tokenField, holdField, failIfLostField],
      call: (item) => ({
        effect: 'unkeyed',
        field: 'renewLock',
        args: { ...item.target('name'), lockToken: item.get('lockToken'), ttlSeconds: item.get('ttlSeconds') },
      }),
      output: (renewed: boolean) => ({ renewed }),
      unmet: (renewed: boolean) => !renewed && lost(),
    },
    release: {
      name: 'Release',
      action: 'Release a lock',
      description: 'Free a lock for the next execution',
      fields: [...lockFields, tokenField, failIfLostField],
      call: (item) => ({
        effect: 'unkeyed',
        field: 'releaseLock',
        args: { ...item.target('name'), lockToken: item.get('lockToken') },
      }),
      output: (released: boolean) => ({ released }),
      unmet: (released: boolean, repeat) => !released && !repeat && lost(),
    },
  },
};
