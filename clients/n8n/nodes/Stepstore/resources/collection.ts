import type { INodeProperties } from 'n8n-workflow';

import type { Resource } from '../action/operation';
import { collectionField, numberField, optionsField, textField, valueFields, waitField } from '../fields';
import { scopeFields } from '../scope';

export const ITEM = 'id value attempts addedAt group itemKey';

// The project is where a workflow that adds items meets the one whose trigger takes them.
const collectionFields = [...scopeFields('project'), collectionField];
const takeFields = [numberField('Count', 'count', 1, 'The most items to take'), waitField(0, 'the first item')];
const delayField = numberField('Delay (Seconds)', 'delaySeconds', 60, 'How long until the item can be taken');
const leaseField = numberField(
  'Lease (Seconds)',
  'leaseSeconds',
  300,
  'How long from now until the item goes back to the queue, unless it is acknowledged',
);
const receiptField: INodeProperties = {
  ...textField('Receipt', 'receipt', 'The receipt that came with the leased item'),
  required: true,
};

export const maxAttemptsField = numberField(
  'Max Attempts',
  'maxAttempts',
  5,
  'An item that has been delivered this often is set aside as dead',
);

export const collection: Resource = {
  name: 'Collection (Queue)',
  operations: {
    add: {
      name: 'Add',
      action: 'Add an item to a collection',
      description: 'Add an item at the back of a queue',
      fields: [
        ...collectionFields,
        ...valueFields,
        optionsField(
          delayField,
          {
            displayName: 'Due At',
            name: 'dueAt',
            type: 'dateTime',
            default: '',
            description: 'When the item can first be taken',
          },
          textField('Group', 'group', 'Items of one group are handed out one at a time, in order'),
          textField('Item Key', 'itemKey', 'Replace the value of a waiting item that has this key, if there is one'),
        ),
      ],
      call(item) {
        const { dueAt, ...options } = item.options();
        const items = [{ value: item.value(), dueAt: item.moment(dueAt), ...options }];
        const args = { ...item.target('collection'), items };
        return { effect: 'write', field: 'addItems', args, list: 'items', select: `${ITEM} dueAt` };
      },
    },
    take: {
      name: 'Take',
      action: 'Take items from a collection',
      description: 'Remove items from the front for good, and return them',
      fields: [...collectionFields, ...takeFields],
      call: (item) => ({
        effect: 'write',
        field: 'shiftCollection',
        args: { ...item.target('collection'), count: item.get('count'), waitSeconds: item.get('waitSeconds') },
        select: ITEM,
      }),
    },
    lease: {
      name: 'Lease',
      action: 'Lease items from a collection',
      description: 'Return items from the front, which go back unless they are acknowledged in time',
      fields: [...collectionFields, ...takeFields, leaseField, optionsField(maxAttemptsField)],
      call: (item) => ({
        effect: 'hold',
        field: 'leaseFromCollection',
        args: {
          ...item.target('collection'),
          count: item.get('count'),
          waitSeconds: item.get('waitSeconds'),
          leaseSeconds: item.get('leaseSeconds'),
          ...item.options(),
        },
        select: `${ITEM} receipt leasedUntil`,
      }),
    },
    acknowledge: {
      name: 'Acknowledge',
      action: 'Acknowledge a leased item',
      description: 'Remove a leased item for good, because its work is done',
      fields: [...collectionFields, receiptField],
      call: (item) => ({
        effect: 'unkeyed',
        field: 'ackItems',
        args: { ...item.target('collection'), receipts: [item.get('receipt')] },
        list: 'receipts',
      }),
      output: (acknowledged: boolean) => ({ acknowledged }),
    },
    release: {
      name: 'Release',
      action: 'Release a leased item',
      description: 'Put a leased item back in its old place',
      fields: [...collectionFields, receiptField, optionsField(delayField)],
      call: (item) => ({
        effect: 'unkeyed',
        field: 'releaseItem',
        args: { ...item.target('collection'), receipt: item.get('receipt'), ...item.options() },
      }),
      output: (released: boolean) => ({ released }),
    },
    extend: {
      name: 'Extend Lease',
      action: 'Extend the lease of an item',
      description: 'Keep a leased item for longer',
      fields: [...collectionFields, receiptField, leaseField],
      call: (item) => ({
        effect: 'unkeyed',
        field: 'extendLease',
        args: { ...item.target('collection'), receipt: item.get('receipt'), leaseSeconds: item.get('leaseSeconds') },
      }),
      output: (extended: boolean) => ({ extended }),
    },
    count: {
      name: 'Count',
      action: 'Count the items of a collection',
      description: 'Count the items in each state, without taking any',
      fields: collectionFields,
      call: (item) => ({
        effect: 'read',
        field: 'collection',
        args: item.target('collection'),
        select: 'name ready delayed blocked leased dead',
      }),
    },
  },
};
